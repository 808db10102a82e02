"""Finding a person with several rows, in however many parts, and making those rows one.

A person is known by two 64-bit hashes of their key. Parts meet a range of hashes at a time.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hushrules.base.arrays import Indices
from hushrules.reading.findings import quoted
from hushrules.reading.parts import stored
from hushrules.reading.people import Key
from hushrules.study.parts import Parts, joined
from hushrules.study.table import Table, is_known

PLACE = "\0place"  # a column beside the study's: each row's file times 2^32, plus its number there

_SUSPECTS = 32  # far more than can share their first hash by chance

Hashes = NDArray[np.uint64]


class Repeat(NamedTuple):
    key: Key
    places: list[int]  # two rows of the person with the most

    def problem(self, row_name: Callable[[int], str], is_frame: bool) -> str:
        first, second = map(row_name, self.places)
        name = quoted(self.key.name)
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


def find_repeat(table: Parts, keys: Iterable[Key]) -> Repeat | None:
    """In the first of the `keys` that names people, and one of them twice."""
    for key in keys:
        named = table.changed(partial(_sorted_hashes, key))
        groups = [
            named.merged(partial(_tally, key, ends), _commonest)
            for ends in _ranges(named.rows, stored.PART_CELLS // 2)
        ]
        distinct, suspects, counts = zip(*groups, strict=True)
        hashes, rows = np.concatenate(suspects), np.concatenate(counts)
        if len(rows) and key.names_people(named.rows, sum(distinct), int(rows.max())):
            hashes = hashes[np.argsort(-rows, kind="stable")[:_SUSPECTS]]
            if places := table.merged(partial(_rows_of, key, hashes), partial(_two_places, key)):
                return Repeat(key, places)
    return None


def _sorted_hashes(key: Key, part: Table) -> Table:
    first, second = (part.columns[name] for name in key.columns)
    return Table({key.columns[0]: np.sort(first[second != 0])})


def _ranges(rows: int, size: int) -> list[tuple[int, int]]:
    """The least and the greatest hash of each group of about `size` rows."""
    count = rows // size + 1
    return [(low, end - 1) for low, end in pairwise((i << 64) // count for i in range(count + 1))]


def _within(key: Key, ends: tuple[int, int], part: Table) -> Table:
    hashes, (low, high) = part.columns[key.columns[0]], np.array(ends, np.uint64)
    return part.take(np.arange(hashes.searchsorted(low), hashes.searchsorted(high, "right")))


def _tally(key: Key, ends: tuple[int, int], part: Table) -> tuple[Hashes, Indices]:
    return _runs(_within(key, ends, part).columns[key.columns[0]])


def _runs(rising: Hashes) -> tuple[Hashes, Indices]:
    firsts = np.flatnonzero(np.append(True, rising[1:] != rising[:-1])[: len(rising)])
    return rising[firsts], np.diff(firsts, append=len(rising))


def _commonest(tallies: list[tuple[Hashes, Indices]]) -> tuple[int, Hashes, Indices]:
    """How many hashes there are, and the commonest of those that repeat, with their counts."""
    hashes, counts = map(np.concatenate, zip(*tallies, strict=True))
    if len(tallies) > 1:
        distinct, totals = _runs(np.sort(hashes))
        np.add.at(totals, distinct.searchsorted(hashes[counts > 1]), counts[counts > 1] - 1)
        hashes, counts = distinct, totals
    repeating = np.flatnonzero(counts > 1)
    chosen = repeating[np.argsort(-counts[repeating], kind="stable")[:_SUSPECTS]]
    return len(hashes), hashes[chosen], counts[chosen]


def _rows_of(key: Key, suspects: Hashes, part: Table) -> Table:
    first, second = (part.columns[name] for name in key.columns)
    rows = np.flatnonzero(np.isin(first, suspects) & (second != 0))
    return Table(
        {name: part.columns[name][rows[: 2 * _SUSPECTS]] for name in (*key.columns, PLACE)}
    )


def _two_places(key: Key, tables: list[Table]) -> list[int]:
    table = joined(tables)
    firsts = Persons.of(key, table).firsts
    own = table.columns[PLACE][firsts == np.bincount(firsts).argmax()]
    return own[:2].tolist() if len(own) > 1 else []


def together(table: Parts, key: Key, columns: int) -> Parts:
    """The same rows, with all of each person's in one part, and in their order."""
    if isinstance(table, Table):
        return table
    ordered = table.changed(
        lambda part: part.take(np.argsort(part.columns[key.columns[0]], kind="stable"))
    )
    ranges = _ranges(table.rows, max(stored.PART_CELLS // columns, 1))
    return ordered.regrouped([partial(_within, key, ends) for ends in ranges])


@dataclass(frozen=True)
class Persons:
    """Whose each row of one part is. A row that names nobody is a person of its own."""

    firsts: NDArray[np.uint32]  # for each row, the index of its person's first row

    @classmethod
    def of(cls, key: Key, part: Table) -> "Persons":
        hashes = pl.DataFrame(
            [part.columns[name] for name in key.columns], ["a", "b"], orient="col"
        )
        row = pl.col("row")
        first = pl.when(pl.col("b") == 0).then(row).otherwise(row.min().over("a", "b"))
        return cls(hashes.with_row_index("row").select(first).to_series().to_numpy())

    def one_row_each(self, values: NDArray[Any], which: str, blank: int | None) -> NDArray[Any]:
        """Each person's "first" or "last" known value, in the order of their first rows.

        The code `blank` yields to any other, since a box is also blank on forms that lack it.
        """
        known = np.flatnonzero(is_known(values) & (values != blank if blank is not None else True))
        if which == "last":
            known = known[::-1]
        persons, chosen = np.unique(self.firsts[known], return_index=True)
        merged = values.copy()
        merged[persons] = values[known[chosen]]
        return merged[self.is_first_row]

    def filled(self, values: NDArray[Any], which: str) -> NDArray[Any]:
        """With each gap filled by its person's "first" or "last" known value."""
        places = np.cumsum(self.is_first_row)[self.firsts] - 1
        return np.where(is_known(values), values, self.one_row_each(values, which, None)[places])

    def among(self, kept: NDArray[np.bool_]) -> "Persons":
        if kept.all():
            return self
        _, first, places = np.unique(self.firsts[kept], return_index=True, return_inverse=True)
        return Persons(first[places].astype(np.uint32))

    @property
    def is_first_row(self) -> NDArray[np.bool_]:
        return self.firsts == np.arange(len(self.firsts))


def columns_apart(table: Parts, names: list[str]) -> tuple[str, str] | None:
    """Two columns that share no row, as when each form or visit has a row of its own."""
    counts = table.total(lambda part: {n: int(is_known(part.columns[n]).sum()) for n in names})
    if not (filled := sorted((name for name in names if counts[name]), key=counts.__getitem__)):
        return None

    def shared(part: Table) -> dict[str, int]:
        knows = is_known(part.columns[filled[0]])
        return {name: int((knows & is_known(part.columns[name])).any()) for name in filled[1:]}

    return next(
        ((filled[0], name) for name, count in table.total(shared).items() if not count), None
    )
