"""Rows stand for people: finding a person who has several, and making them one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hushrules.base.spelling import name_key, name_words
from hushrules.reading.cells import MISSING_WORDS
from hushrules.reading.findings import quoted
from hushrules.reading.layout import Layout, column_text
from hushrules.reading.sheet import Batch, RowNumbers
from hushrules.reading.sources import Source
from hushrules.study.table import is_known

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


@dataclass(frozen=True)
class Repeats:
    """A column in which some person has several rows."""

    column: str
    position: int
    persons: NDArray[np.uint32]  # for each row, the index of its person's first row

    def problem(self, rows: RowNumbers, is_frame: bool) -> str:
        first, second = rows[self.persons == np.bincount(self.persons).argmax()][:2]
        name = quoted(self.column)
        if is_frame:
            remedy = (
                f"Keep one row for each, as with frame.drop_duplicates({name}) in pandas or "
                f"frame.unique({name}) in polars. If every row is to count, or the column names "
                "no person, drop the column from the frame."
            )
        else:
            remedy = (
                f'In a site file, put person = {name} and repeats = "first" or "last", for each '
                'person\'s first or last known values, or "allowed", to count every row. If no '
                "column names a person, put person = false there."
            )
        return (
            f"column {name} has the same person in several rows, such as {first} and {second}, "
            f"so a rule could rest on one person. {remedy}"
        )

    def one_row_each(self, values: NDArray[Any], which: str, blank: int | None) -> NDArray[Any]:
        """Each person's "first" or "last" known value, in the order of their first rows.

        The code `blank` yields to any other, since a box is also blank on forms that lack it.
        """
        known = np.flatnonzero(is_known(values) & (values != blank if blank is not None else True))
        if which == "last":
            known = known[::-1]
        persons, chosen = np.unique(self.persons[known], return_index=True)
        merged = values.copy()
        merged[persons] = values[known[chosen]]
        return merged[self.is_first_row]

    def filled(self, values: NDArray[Any], which: str) -> NDArray[Any]:
        """With each gap filled by its person's "first" or "last" known value."""
        places = np.cumsum(self.is_first_row)[self.persons] - 1
        return np.where(is_known(values), values, self.one_row_each(values, which, None)[places])

    def among(self, kept: NDArray[np.bool_]) -> "Repeats":
        if kept.all():
            return self
        _, first, places = np.unique(self.persons[kept], return_index=True, return_inverse=True)
        return replace(self, persons=first[places].astype(np.uint32))

    @property
    def is_first_row(self) -> NDArray[np.bool_]:
        return self.persons == np.arange(len(self.persons))


class People:
    """The columns that may name a person, while they are being read."""

    def __init__(self, source: Source, layout: Layout) -> None:
        self._site = source.site
        self._layout = layout
        self._is_certain = bool(source.site.person) or _is_from_redcap(layout)
        self._cells: dict[int, list[pl.Series]] = {at: [] for at in _positions(source, layout)}
        self.positions = list(self._cells)

    def add(self, batch: Batch) -> None:
        for at, parts in self._cells.items():
            parts.append(batch.columns[at].cast(pl.String))

    def repeats(self) -> Repeats | None:
        """A row that names nobody is a person of its own."""
        for at, parts in self._cells.items():
            if not parts:
                break
            name = self._layout.title(at)
            codes = [*MISSING_WORDS, *map(name_key, self._site.column(name).missing)]
            key = pl.first().str.strip_chars().str.to_lowercase()
            keys = pl.concat(parts).to_frame().select(pl.when(~key.is_in(codes)).then(key))[:, 0]
            known = keys.drop_nulls()
            if _has_repeats(known) and (self._is_certain or _are_people(name, known)):
                row = pl.col("row")
                first = pl.when(pl.col("key").is_null()).then(row).otherwise(row.min().over("key"))
                persons = keys.to_frame("key").with_row_index("row").select(first).to_series()
                return Repeats(name, at, persons.to_numpy())
        return None


def columns_apart(columns: Mapping[str, NDArray[Any]]) -> tuple[str, str] | None:
    """Two columns that share no row, as when each form or visit has a row of its own."""
    counts = {name: np.count_nonzero(is_known(values)) for name, values in columns.items()}
    filled = sorted((name for name in counts if counts[name]), key=counts.__getitem__)
    for name in filled[1:]:
        if not (is_known(columns[filled[0]]) & is_known(columns[name])).any():
            return filled[0], name
    return None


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


def _has_repeats(keys: pl.Series) -> bool:
    """Sorted hashes clear a table without repeats far sooner than its text can."""
    hashes = np.sort(keys.hash().to_numpy())
    return bool((hashes[1:] == hashes[:-1]).any()) and keys.n_unique() < len(keys)


def _are_people(name: str, cells: pl.Series) -> bool:
    """Whether the values that repeat in the column `name` are people, and not kinds of them."""
    if PERSON_KEY.fullmatch(name_words(name)):
        return True
    if cells.head(1000).str.contains(r"^\d+[.,]\d*[1-9]$").any():  # a measurement
        return False
    counts = cells.unique_counts().to_numpy()
    if _FULL_NAME.fullmatch(name_words(name)):
        is_chance = counts.max() <= _MAX_NAMESAKES and 10 * len(counts) >= 9 * len(cells)
        return len(counts) > _MAX_KINDS and not is_chance
    return len(counts) > _MAX_KINDS or (len(counts) > 2 and cells.str.contains(r"\d").all())
