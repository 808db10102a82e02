"""Rows stand for people: which columns may name a person, and each row's key in them."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hushrules.base.spelling import name_key, name_words
from hushrules.reading.cells import MISSING_WORDS
from hushrules.reading.columns.growing import GrowingArray
from hushrules.reading.layout import Layout, column_text
from hushrules.reading.sheet import Batch
from hushrules.reading.sources import Source

PERSON = (
    r"(patient|subject|person|participant|respondent|individual|donor|customer|client|member"
    r"|employee|student|user|applicant|borrower|beneficiary|resident|passenger|record)"
)
_KEY = r"(id|identifier|uuid|guid|key|no|nr|nbr|num|number|code|ref)"
# Column names, in `name_words` form, from the surest sign of a person to the least sure.
PERSON_KEY = re.compile(
    rf"((unique|medical|anon|anonymous|hashed|study|master) )?{PERSON}(en)? ?{_KEY}"
    rf"|(id|no|nr) {PERSON}|(pat|pt|u?subj|cust|emp) ?id|(account|nhs) ?(id|no|number)|mrn|ssn"
)
_PERSON_OR_KIND = re.compile(rf"{PERSON}|(study |case |p)?id")
_FULL_NAME = re.compile(rf"({PERSON} ?|full ?)?name|e ?mail( address)?")
# With these, the first column is the record's key, whatever its name.
_REDCAP_COLUMNS = ("redcap_event_name", "redcap_repeat_instrument", "repeat instrument")

_MAX_KINDS = 10  # as in a column "customer" that holds "new" and "returning"
_MAX_NAMESAKES = 3
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Key(NamedTuple):
    """A column that may name a person."""

    name: str
    is_certain: bool
    is_measured: bool = False  # it starts with fractions
    has_digits: bool = True  # in every cell

    @property
    def columns(self) -> tuple[str, str]:
        """Beside the study's, for its two hashes. The second is 0 where a row names nobody."""
        return f"\0first {name_key(self.name)}", f"\0second {name_key(self.name)}"

    def with_rows(self, later: "Key") -> "Key":
        return self._replace(
            is_measured=self.is_measured or later.is_measured,
            has_digits=self.has_digits and later.has_digits,
        )

    def names_people(self, rows: int, distinct: int, commonest: int) -> bool:
        """Whether the values that repeat in it are people, and not kinds of them."""
        if self.is_certain or self.is_measured:
            return self.is_certain
        if _FULL_NAME.fullmatch(name_words(self.name)):
            is_chance = commonest <= _MAX_NAMESAKES and 10 * distinct >= 9 * rows
            return distinct > _MAX_KINDS and not is_chance
        return distinct > _MAX_KINDS or (distinct > 2 and self.has_digits)


class People:
    """The columns that may name a person, while they are being read."""

    def __init__(self, source: Source, layout: Layout) -> None:
        self._site = source.site
        is_certain = bool(source.site.person) or _is_from_redcap(layout)
        titles = {at: layout.title(at) for at in _positions(source, layout)}
        self.keys = {
            at: Key(name, is_certain or bool(PERSON_KEY.fullmatch(name_words(name))))
            for at, name in titles.items()
        }
        likely = layout.sheet.likely_rows
        self._hashes = {at: [GrowingArray(np.uint64, likely) for _ in "12"] for at in self.keys}

    def add(self, batch: Batch) -> None:
        for at, key in self.keys.items():
            cells = self._cells(batch, at)
            if not key.is_certain:
                known, is_start = cells.drop_nulls(), not self._hashes[at][0].size
                fractions = known.head(1000 * is_start).str.contains(r"^\d+[.,]\d*[1-9]$")
                digits = known.str.contains(r"\d").all()
                self.keys[at] = key.with_rows(Key(key.name, False, fractions.any(), digits))
            for hashes, new in zip(self._hashes[at], _hashed(cells, batch), strict=True):
                hashes.extend(new)

    def columns(self) -> dict[str, NDArray[np.uint64]]:
        return {
            name: hashes.values
            for at, key in self.keys.items()
            for name, hashes in zip(key.columns, self._hashes[at], strict=True)
        }

    def persons(self, batch: Batch, at: int) -> NDArray[np.uint64]:
        """A number for each row's person, which is the same in every file."""
        return _hashed(self._cells(batch, at), batch)[0]

    def _cells(self, batch: Batch, at: int) -> pl.Series:
        """One file may hold as 17.0 the key that another holds as 17."""
        codes = [*MISSING_WORDS, *map(name_key, self._site.column(self.keys[at].name).missing)]
        key = pl.first().cast(pl.String).str.strip_chars().str.to_lowercase().str.strip_suffix(".0")
        return batch.columns[at].to_frame().select(pl.when(~key.is_in(codes)).then(key))[:, 0]


def _hashed(cells: pl.Series, batch: Batch) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
    """Rows that name nobody get first hashes too, which spread them evenly."""
    first, second = cells.hash(1).to_numpy(), cells.hash(2).to_numpy() | np.uint64(1)
    if not cells.has_nulls():
        return first, second
    is_nobody = cells.is_null().to_numpy()
    return np.where(is_nobody, batch.rows * _GOLDEN, first), second * ~is_nobody


def _positions(source: Source, layout: Layout) -> list[int]:
    person = source.site.person
    if person is False:
        return []
    if person is not None:
        if not layout.find(person):
            source.findings.table_problem(
                f"there is no column {column_text(person)}, which the site file gives as person. "
                "Correct it there."
            )
        return layout.find(person)[:1]

    def named(pattern: re.Pattern[str]) -> list[int]:
        return [at for at, name in enumerate(layout.names) if pattern.fullmatch(name_words(name))]

    if _is_from_redcap(layout):
        return named(PERSON_KEY)[:1] or [0]
    # Beside a person's own key, two rows with one name are namesakes.
    keys = [at for at in named(PERSON_KEY) if "record" not in name_key(layout.names[at])]
    return keys or [*named(PERSON_KEY), *named(_PERSON_OR_KIND), *named(_FULL_NAME)]


def _is_from_redcap(layout: Layout) -> bool:
    return any(layout.find(name) for name in _REDCAP_COLUMNS)
