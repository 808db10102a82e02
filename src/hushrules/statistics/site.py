"""A site's role: turning its rows into local sums, which are all that ever leaves it."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np

from hushrules.base.arrays import Floats, Indices
from hushrules.statistics.path_sums import PathSummer
from hushrules.study.table import Table, is_known
from hushrules.study.terms import GRID, Vocabulary

# Totals are exact on a grid of 2^-TOTAL_BITS, once magnitudes under about 1e-103 count as zero.
_SMALLEST_EXPONENT = -340
TOTAL_BITS = 53 - _SMALLEST_EXPONENT
_CHUNK_ROWS = 1 << 24  # keeps float64 sums of 27-bit halves exact

Variable = tuple[str, int | None]  # a number column, or one code of a category as 0 and 1


class Moments(NamedTuple):
    """Of a variable's known values. Adding the sites' fields gives the joint ones."""

    known: int
    nonzero: int
    total: int  # on the grid of TOTAL_BITS
    squares: int  # on the square of that grid


class Site:
    """The table of the party with this index. A party without data has one without rows."""

    def __init__(self, index: int, table: Table, recorded: "Site | None" = None) -> None:
        self.index = index
        self.table = table
        self.recorded = recorded or self  # the same site before its table was changed
        self.strata = cache(self._strata)
        self.moments = cache(self._moments)
        self.commonest = cache(self._commonest)
        self.summer = cache(lambda vocabulary: PathSummer(table, vocabulary, index))
        self._sorted = cache(lambda column: np.sort(_known(table.columns[column])))

    def rows(self) -> list[int]:
        return [self.table.rows]

    def has(self, columns: Sequence[str]) -> list[bool]:
        return [name not in self.table.absent for name in columns]

    def known(self, columns: Sequence[str]) -> Indices:
        return np.array([is_known(self.table.columns[name]).sum() for name in columns], np.intp)

    def rows_knowing(self, columns: Sequence[str]) -> int:
        """How many rows have a value in any of these columns."""
        knows = np.zeros(self.table.rows, bool)
        for name in columns:
            knows |= is_known(self.table.columns[name])
        return int(knows.sum())

    def members(self, vocabulary: Vocabulary, terms: Sequence[int]) -> Indices:
        """The rows that belong to each term, on the grid of ONE_ROW."""
        by_term: dict[int, int] = {}
        for name in {vocabulary.column(term) for term in terms}:
            column, values = vocabulary.columns[name], self.table.columns[name]
            if column.values:
                sums = np.bincount(values[is_known(values)], minlength=len(column.values)) * GRID
            else:
                sums = self.table.memberships(name, column).sum(axis=1, dtype=np.int64)
            by_term.update(zip(vocabulary.plain[name], sums.tolist(), strict=True))
        return np.array([by_term[term] for term in terms], np.int64) * GRID

    def below(self, columns: Sequence[str], limits: Floats) -> Indices:
        """How many values of each column lie below each limit in its row of `limits`."""
        rows = zip(columns, limits, strict=True)
        return np.array([np.searchsorted(self._sorted(name), row) for name, row in rows])

    def positive_median(self, column: str, needed: int) -> float:
        """The lower median of the positive values, or NaN if there are fewer than `needed`."""
        values = self._sorted(column)
        values = values[values > 0]
        return float(values[(len(values) - 1) // 2]) if len(values) >= needed else np.nan

    def _commonest(self, column: str) -> int:
        """How many rows have the value that is commonest here."""
        counts = np.unique(_known(self.table.columns[column]), return_counts=True)[1]
        return int(counts.max(initial=0))

    def _strata(self, vocabulary: Vocabulary, adjust: tuple[str, ...]) -> list[Indices]:
        """The rows of each combination of these columns' values, deciles and gaps."""
        keys = np.zeros(self.table.rows, np.intp)
        for name in adjust:
            terms, values = vocabulary.columns[name], self.table.columns[name]
            bands = values if terms.values else np.searchsorted(terms.deciles, values)
            count = len(terms.values) or len(terms.deciles) + 1
            keys = keys * (count + 1) + np.where(is_known(values), bands, count)
        order = np.argsort(keys, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)

    def _moments(self, variable: Variable) -> Moments:
        column, code = variable
        values = self.table.columns[column]
        if code is not None:
            ones = int((values == code).sum())
            return Moments(len(values), ones, ones << TOTAL_BITS, ones << 2 * TOTAL_BITS)
        if not (count := len(values := _known(values))):
            return Moments(0, 0, 0, 0)
        # Measured from the first value, a constant has no spread at all and a large offset costs
        # no precision.
        spread = int(Fraction((values - values[0]).var() * count) * 4**TOTAL_BITS)
        total = exact_sum(values)
        return Moments(count, int(np.count_nonzero(values)), total, total**2 // count + spread)


def _known(values: Floats) -> Floats:
    return values[is_known(values)]


def exact_sum(values: Floats) -> int:
    """The sum of `values` times 2^TOTAL_BITS, the same however they are split or ordered."""
    total = 0
    for start in range(0, len(values), _CHUNK_ROWS):
        fractions, exponents = np.frexp(values[start : start + _CHUNK_ROWS])
        counts = exponents >= _SMALLEST_EXPONENT
        shifts = exponents[counts] - _SMALLEST_EXPONENT
        high, low = np.divmod(np.ldexp(fractions[counts], 53), 2.0**26)
        for half, offset in ((high, 26), (low, 0)):
            sums = np.bincount(shifts, weights=half)
            total += sum(int(sums[shift]) << int(shift + offset) for shift in np.flatnonzero(sums))
    return total
