"""Reading a category column: matching each spelling to a value that the study lists."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal

import numpy as np
import polars as pl
from msgspec.structs import replace
from numpy.typing import NDArray

from hushrules.base.spelling import flag_meanings, is_short_code, value_key
from hushrules.base.text import counted, printable
from hushrules.reading.cells import (
    BLANK,
    MISSING_WORDS,
    UNDECODED,
    is_spreadsheet_error,
    parse_number,
    spreadsheet_error,
)
from hushrules.reading.columns.growing import GrowingArray
from hushrules.reading.findings import Findings, listed, quoted
from hushrules.reading.layout import encoding_hint
from hushrules.reading.sheet import Mask, RowNumbers, Sheet
from hushrules.reading.site_file import SiteColumn
from hushrules.reading.totals import is_summary_label
from hushrules.study.settings import OTHER, Column
from hushrules.study.table import MISSING_CODE

_MAX_REMEMBERED = 1000  # unlisted values; a column of identifiers has no end of them
_QUANTITY = re.compile(
    r"[+-]?(?:0|[1-9][0-9]*)(?:\.[0-9]+|,[0-9]{1,2})?(?:e[+-][0-9]{1,3})?|-?\.[0-9]+"
)
_RECODE = "Say what each code is with the column's recode in a site file."

Coding = dict[str, list[str]]  # the codes that have each label


class Spellings:
    """Finds which of some values a cell spells: as text, else as a number, else as a flag."""

    def __init__(self, values: Iterable[str]) -> None:
        self._keys = set(map(value_key, values))
        self._quantities = _unshared((_quantity(key), key) for key in self._keys)
        self._flags = _unshared((says, key) for key, says in flag_meanings(self._keys).items())

    def find(self, key: str) -> str | None:
        if key in self._keys:
            return key
        found = self._quantities.get(_quantity(key)) or self._flags.get(
            flag_meanings([key]).get(key)
        )
        are_letters = found and len(key + found) == 2 and (key + found).isalpha()
        return None if are_letters else found  # f and n may both stand for something else


class Recoder:
    """Applies a site's missing codes and recodes."""

    def __init__(self, own: SiteColumn, labels: Mapping[str, str]) -> None:
        self._has_labels = bool(labels)  # then the code 1 may well be a "no"
        replacements = dict.fromkeys(own.missing, "") | own.recode
        self._replacements = {value_key(old): new for old, new in replacements.items()}
        self._recoded = Spellings(own.recode)
        # Not as flags: that 0 is missing says nothing about "no".
        self._missing_quantities = {_quantity(value_key(code)) for code in own.missing} - {None}

    def has(self, cell: str) -> bool:
        return value_key(cell) in self._replacements or self(cell) != cell

    def __call__(self, cell: str) -> str:
        if not self._replacements:
            return cell
        key = value_key(cell)
        if key in self._replacements:
            return self._replacements[key]
        if _quantity(key) in self._missing_quantities:
            return ""
        found = self._recoded.find(key)
        is_flag = self._has_labels and flag_meanings([key])
        return cell if found is None or is_flag else self._replacements[found]


class CategoryColumn:
    def __init__(
        self,
        name: str,
        column: Column,
        own: SiteColumn,
        sheet: Sheet,
        findings: Findings,
        labels: Mapping[str, str],
    ) -> None:
        self._name = name
        self._column = column
        self._sheet = sheet
        self._findings = findings
        self._recode = Recoder(own, labels)
        self._spellings = Spellings(column.values)
        self._positions = {value_key(value): at for at, value in enumerate(column.values)}
        self._blank = blank_code(column)
        # By code, then for unlisted and for missing values.
        self._marks_data = np.array(
            [value_key(v) != BLANK and not is_summary_label(v) for v in column.values] + [False] * 2
        )
        self._codes = GrowingArray(np.int16, sheet.likely_rows)
        self._unlisted: Counter[str] = Counter()
        self._first_rows: dict[str, int] = {}
        self._reads_codes_as_flags = False
        self._labels: dict[str, str] = {}  # by code, if the column is read by label
        self.codes_by_label: Coding = {}  # if it is not
        self._settle_labels(labels)

    def add(self, cells: pl.Series, rows: RowNumbers) -> Mask:
        """Returns which cells hold a listed value that a totals row would not have."""
        cells = cells.cast(pl.String).fill_null("")
        spellings = cells.unique()
        indices = cells.cast(pl.Enum(spellings)).to_physical().to_numpy()
        meanings = np.array([self._code(spelling) for spelling in spellings], np.int16)
        codes = meanings[indices]
        is_unlisted = codes == len(self._positions)
        if is_unlisted.any():
            self._remember(cells.filter(pl.Series(is_unlisted)), rows[is_unlisted])
        self._codes.extend(codes)
        return self._marks_data[codes]

    def finish(self) -> NDArray[np.int16]:
        codes = self._codes.values
        is_garbled = self._lacks_every_accented_value(codes)
        for text, count in self._unlisted.items():
            if problem := self._problem(text, is_garbled):
                self._findings.cell_problem(self._name, self._first_rows[text], problem, count)
        gathered = [text for text, _ in self._unlisted.most_common() if value_key(text) != OTHER]
        if gathered:
            self._findings.notice(
                f'in column {quoted(self._name)}, "{OTHER}" gathers '
                f"{counted(int(np.count_nonzero(codes == len(self._positions))), 'row')}: "
                f"{listed(gathered)}."
            )
        return codes

    def _settle_labels(self, labels: Mapping[str, str]) -> None:
        """Whether the study lists the file's labels or its codes.

        One choice serves the whole column, or the code 1 with the label "no" would read as yes.
        """
        labels = {_plain_code(c): text for c, text in labels.items() if not self._recode.has(c)}
        recoded = {code: self._recode(text) or " " for code, text in labels.items()}
        spelt = {code: self._spellings.find(value_key(text)) for code, text in recoded.items()}
        values = set(map(_plain_code, self._column.values))
        if len(set(spelt.values()) - {None}) > len(values & labels.keys()):
            self._labels = recoded
            return
        self.codes_by_label = _by_label(labels)
        meanings = {  # a draft puts the code first where labels repeat
            _plain_code(value): text.removeprefix(f"{value}: ")
            for value, text in self._column.meanings.items()
        }
        for _, own, meant in recoded_labels(self.codes_by_label, _by_label(meanings)):
            self._findings.table_problem(
                f"in column {quoted(self._name)}, {quoted(labels[own])} has the code {quoted(own)}"
                f", but {quoted(meant)} in the study's meanings. {_RECODE}"
            )
        unclear = (c for c in labels if spelt[c] not in (None, c) and not meanings)
        if code := next(unclear, ""):
            self._findings.table_problem(
                f"in column {quoted(self._name)}, the code {quoted(code)} has the label "
                f"{quoted(labels[code])}, and the study's values could be either. {_RECODE}"
            )
        if differing := [
            f"{code} is {quoted(labels[code])} here and {quoted(text)} there"
            for code, text in meanings.items()
            if not value_key(labels.get(code, text)).startswith(value_key(text.removesuffix("…")))
        ]:
            self._findings.notice(
                f"in column {quoted(self._name)}, check that the codes mean what they do in the "
                f"study: {printable('; '.join(differing[:3]))}."
            )

    def _code(self, spelling: str) -> int:
        label = self._labels.get(_plain_code(spelling))
        key = value_key(label or self._recode(spelling))
        if not key and not spelling.strip() and self._blank is not None:
            return self._blank
        found = self._spellings.find(key)
        if self._labels and not label and flag_meanings([key]) and not self._recode.has(spelling):
            found = key if found == key else None  # beside 1 for no, a stray 0 is not one too
        if found is None:
            return MISSING_CODE if key in MISSING_WORDS else len(self._positions)
        self._reads_codes_as_flags |= len(key) == 1 and key != found and found.isalpha()
        return self._positions[found]

    def _remember(self, cells: pl.Series, rows: RowNumbers) -> None:
        frame = pl.DataFrame({"text": cells.str.strip_chars(), "row": rows})
        spellings = frame.group_by("text", maintain_order=True).agg(pl.first("row"), pl.len())
        for text, row, count in spellings.iter_rows():
            if text in self._unlisted or len(self._unlisted) < _MAX_REMEMBERED or _is_damaged(text):
                self._unlisted[text] += count
                self._first_rows.setdefault(text, row)

    def _lacks_every_accented_value(self, codes: NDArray[np.int16]) -> bool:
        """The sign of a wrongly guessed encoding, which `other` would otherwise hide."""
        if not self._sheet.guessed_encoding:
            return False
        accented = [at for key, at in self._positions.items() if not key.isascii()]
        return bool(accented) and not np.isin(codes, accented).any()

    def _problem(self, text: str, is_garbled: bool) -> str | None:
        """Why an unlisted value cannot simply go to `other`."""
        if is_spreadsheet_error(text):
            return f"{quoted(text)} {spreadsheet_error(text)}"
        if UNDECODED in text or (self._column.other and is_garbled and not text.isascii()):
            return (
                f"{quoted(text)} seems to be in another encoding. Name the file's encoding in a "
                'site file, as in encoding = "windows-1252", or save the file as UTF-8.'
            )
        if not self._column.other:
            return (
                f"{quoted(text)} is not among the study's values ({listed(self._column.values)}). "
                "Correct or blank the cell, list it under the column's recode or missing in a site "
                "file, or agree to add it, or other = true, to the study."
                + ("" if text.isascii() else encoding_hint(self._sheet))
            )
        if self._reads_codes_as_flags and is_short_code(value_key(text)):
            return (
                f"{quoted(text)} shows that this column holds codes, so a 1 or an n in it may not "
                "be a yes or a no. Say what each means with the column's recode in a site file."
            )
        return None


def blank_code(column: Column) -> int | None:
    """The position of the value that an empty cell has, as in a column of ticks, if any."""
    return next((at for at, value in enumerate(column.values) if value_key(value) == BLANK), None)


def with_labels(own: SiteColumn, labels: Mapping[str, str]) -> SiteColumn:
    """A label under `missing` stands for its code too, unless it could be a code itself."""
    words = {value_key(text) for text in own.missing if not parse_number(text)}
    codes = [code for code, text in labels.items() if value_key(text) in words]
    return replace(own, missing=(*own.missing, *codes))


def check_numbers(
    name: str, own: SiteColumn, labels: Mapping[str, str], findings: Findings
) -> None:
    """Survey tools store a scale from 0 to 10 as the codes 1 to 11, and label those."""
    if own.scale != 1 or own.offset:
        return
    recode = Recoder(own, labels)
    for code, text in labels.items():
        meant, stored = parse_number(text), parse_number(code)
        if meant and stored and meant.value != stored.value and not recode.has(code):
            findings.table_problem(
                f"in column {quoted(name)}, the code {quoted(code)} has the label {quoted(text)}, "
                "and either could be the number. Say what each code is with the column's recode "
                "or offset in a site file."
            )
            return


def recoded_labels(own: Coding, other: Coding) -> Iterator[tuple[str, str, str]]:
    """Each label that the two give to other codes, with a code of each."""
    for label, codes in own.items():
        if label in other and not set(codes) & set(other[label]):
            yield label, codes[0], other[label][0]


def _by_label(labels: Mapping[str, str]) -> Coding:
    coding: Coding = {}
    for code, text in labels.items():
        coding.setdefault(value_key(text), []).append(code)
    return coding


def _plain_code(text: str) -> str:
    return value_key(text).removesuffix(".0")


def _is_damaged(text: str) -> bool:
    return UNDECODED in text or is_spreadsheet_error(text)


def _quantity(key: str) -> Decimal | None:
    """Exact, so that long codes stay apart. A code such as 01 is no quantity."""
    return Decimal(key.replace(",", ".")) if _QUANTITY.fullmatch(key) else None


def _unshared(pairs: Iterable[tuple[object, str]]) -> dict[object, str]:
    """The key for each meaning that just one key has."""
    known = [(meaning, key) for meaning, key in pairs if meaning is not None]
    counts = Counter(meaning for meaning, _ in known)
    return {meaning: key for meaning, key in known if counts[meaning] == 1}
