"""A site's role: turning its rows into local sums, which are all that ever leaves it.

The functions of a `part` give integers that add up. Whatever does not add up comes afterwards.
"""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from math import prod
from typing import NamedTuple

import numpy as np

from hushrules.base.arrays import Floats, Indices
from hushrules.statistics.exact import TOTAL_BITS, exact_sums
from hushrules.statistics.path_sums import PathSummer, SumTable, Weighing
from hushrules.statistics.ranks import Ranks
from hushrules.study.parts import Parts
from hushrules.study.table import Table, is_known
from hushrules.study.terms import GRID, ColumnTerms, Vocabulary

_STRATA_CELLS = 1 << 22  # sums that one pass over the parts works out

Variable = tuple[str, int | None]  # a number column, or one code of a category as 0 and 1


class Moments(NamedTuple):
    """Of a variable's known values. Adding the sites' fields gives the joint ones."""

    known: int
    nonzero: int
    total: int  # on the grid of TOTAL_BITS
    squares: int  # on the square of that grid


class Site:
    """The table of the party with this index. A party without data has one without rows."""

    def __init__(self, index: int, table: Parts, recorded: "Site | None" = None) -> None:
        self.index = index
        self.table = table
        self.recorded = recorded or self  # the same site before its table was changed
        self._ranks = Ranks(table)
        self.commonest = cache(self._ranks.commonest)
        self.moments = cache(lambda variable: table.total(partial(_moments, variable)))
        self._strata = cache(lambda fixed: np.flatnonzero(table.total(partial(_sizes, fixed))))

    def rows(self) -> list[int]:
        return [self.table.rows]

    def has(self, columns: Sequence[str]) -> list[bool]:
        return [name not in self.table.absent for name in columns]

    def known(self, columns: Sequence[str]) -> Indices:
        return self.table.total(partial(_known, columns))

    def rows_knowing(self, columns: Sequence[str]) -> int:
        """How many rows have a value in any of these columns."""
        return self.table.total(partial(_rows_knowing, columns))

    def members(self, vocabulary: Vocabulary, terms: Sequence[int]) -> Indices:
        """The rows that belong to each term, on the grid of ONE_ROW."""
        return self.table.total(partial(_members, vocabulary, terms))

    def below(self, columns: Sequence[str], limits: Floats) -> Indices:
        """How many values of each column lie below each limit in its row of `limits`."""
        return self._ranks.below(columns, limits)

    def percentiles(self, column: str, percents: Sequence[int]) -> Floats:
        """NaN if it has no values."""
        if not (known := self.known([column])[0]):
            return np.full(len(percents), np.nan)
        return self._ranks.values_at(column, [known * percent // 100 for percent in percents])

    def positive_median(self, column: str, needed: int) -> float:
        """The lower median of the positive values, or NaN if there are fewer than `needed`."""
        others, known = self.below([column], np.array([[np.nextafter(0, 1), np.inf]]))[0].tolist()
        if known - others < needed:
            return np.nan
        return float(self._ranks.values_at(column, [(others + known - 1) // 2])[0])

    def path_sums(self, vocabulary: Vocabulary, weighings: Sequence[Weighing]) -> SumTable:
        """For each weighing, Σ weight·m for every term m, and last for m = 1."""
        return self.table.total(partial(_path_sums, self.index, vocabulary, weighings, (), [0]))[0]

    def by_stratum(
        self, vocabulary: Vocabulary, weighings: Sequence[Weighing], adjust: Sequence[str]
    ) -> Iterator[SumTable]:
        """The same for each combination here of the `adjust` columns' values, deciles and gaps."""
        fixed = tuple((name, vocabulary.columns[name]) for name in adjust)
        strata = self._strata(fixed) if fixed else [0]
        together = max(_STRATA_CELLS // max(len(weighings) * (len(vocabulary) + 1), 1), 1)
        for start in range(0, len(strata), together):
            some = strata[start : start + together]
            yield from self.table.total(
                partial(_path_sums, self.index, vocabulary, weighings, fixed, some)
            )


Fixed = tuple[tuple[str, ColumnTerms], ...]  # the columns that make the strata


def _known(columns: Sequence[str], part: Table) -> Indices:
    counts = {name: np.count_nonzero(is_known(part.columns[name])) for name in set(columns)}
    return np.array([counts[name] for name in columns], np.intp)


def _rows_knowing(columns: Sequence[str], part: Table) -> int:
    knows = np.zeros(part.rows, bool)
    for name in columns:
        knows |= is_known(part.columns[name])
    return int(knows.sum())


def _members(vocabulary: Vocabulary, terms: Sequence[int], part: Table) -> Indices:
    by_term: dict[int, int] = {}
    for name in {vocabulary.column(term) for term in terms}:
        column, values = vocabulary.columns[name], part.columns[name]
        if column.values:
            sums = np.bincount(values[is_known(values)], minlength=len(column.values)) * GRID
        else:
            sums = part.memberships(name, column).sum(axis=1, dtype=np.int64)
        by_term.update(zip(vocabulary.plain[name], sums.tolist(), strict=True))
    return np.array([by_term[term] for term in terms], np.int64) * GRID


def _moments(variable: Variable, part: Table) -> Moments:
    column, code = variable
    values = part.columns[column]
    if code is not None:
        ones = int((values == code).sum())
        return Moments(len(values), ones, ones << TOTAL_BITS, ones << 2 * TOTAL_BITS)
    values = values[is_known(values)]
    return Moments(len(values), int(np.count_nonzero(values)), *exact_sums(values))


def _path_sums(
    party: int,
    vocabulary: Vocabulary,
    weighings: Sequence[Weighing],
    fixed: Fixed,
    strata: Sequence[int] | Indices,
    part: Table,
) -> SumTable:
    target = weighings[0].column if weighings else next(iter(vocabulary.columns))
    summer = part.once(vocabulary, lambda: PathSummer(part, vocabulary, target))
    rows = _rows_by_stratum(fixed, part)
    return summer(party, weighings, [rows[stratum] for stratum in strata], (fixed, *strata))


def _sizes(fixed: Fixed, part: Table) -> Indices:
    return np.array([len(rows) for rows in _rows_by_stratum(fixed, part)])


def strata_of_rows(fixed: Fixed, part: Table) -> tuple[Indices, int]:
    """Each row's stratum, and how many there could be, so that all parts number them alike."""
    keys = np.zeros(part.rows, np.intp)
    counts = [len(terms.values) or len(terms.deciles) + 1 for _, terms in fixed]
    for (name, terms), count in zip(fixed, counts, strict=True):
        values = part.columns[name]
        bands = values if terms.values else np.searchsorted(terms.deciles, values)
        keys = keys * (count + 1) + np.where(is_known(values), bands, count)
    return keys, prod(count + 1 for count in counts)


def _rows_by_stratum(fixed: Fixed, part: Table) -> list[Indices]:
    def split() -> list[Indices]:
        keys, count = strata_of_rows(fixed, part)
        sizes = np.bincount(keys, minlength=count)
        return np.split(np.argsort(keys, kind="stable"), np.cumsum(sizes)[:-1])

    return part.once(fixed, split) if fixed else [np.arange(part.rows)]
