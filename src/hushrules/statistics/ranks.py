"""The order of one site's numbers. Each part is sorted once, and then only looked into."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from hushrules.base.arrays import Floats, Indices
from hushrules.statistics.exact import float_at
from hushrules.study.parts import Parts
from hushrules.study.table import Table

_MERGED_VALUES = 1 << 22  # of one column, in memory at once


class Ranks:
    def __init__(self, table: Parts) -> None:
        self._table = table
        self._sorted: dict[str, tuple[str, ...]] = {}  # the columns that each was sorted with
        self._parts: dict[tuple[str, ...], Parts] = {}

    def below(self, columns: Sequence[str], limits: Floats) -> Indices:
        """How many values of each column lie below each limit in its row of `limits`."""
        self._sort(columns)
        places = defaultdict(list)
        for place, name in enumerate(columns):
            places[self._sorted[name]].append(place)
        counts = np.zeros(limits.shape, np.intp)
        for together, at in places.items():
            names = [columns[place] for place in at]
            counts[at] = self._parts[together].total(partial(_below, names, limits[at]))
        return counts

    def values_at(self, column: str, ranks: Sequence[int]) -> Floats:
        """The values that have so many before them in rising order, found a byte at a time."""
        found, bytes_ = np.zeros((len(ranks), 1), np.uint64), np.arange(1, 256, dtype=np.uint64)
        for shift in range(56 if ranks else -1, -1, -8):
            below = self.below([column] * len(ranks), float_at(found + (bytes_ << shift)))
            found += (below <= np.array(ranks)[:, None]).sum(1, np.uint64, keepdims=True) << shift
        return float_at(found[:, 0])

    def commonest(self, column: str) -> int:
        """How many rows have the commonest value. Parts are merged a range of values at a time."""
        known = int(self.below([column], np.array([[np.inf]]))[0, 0])
        cuts = np.unique(self.values_at(column, range(_MERGED_VALUES, known, _MERGED_VALUES)))
        parts = self._parts[self._sorted[column]]
        return max(
            parts.merged(partial(_tally, column, ends), _largest_count)
            for ends in pairwise([-np.inf, *cuts, np.inf])
        )

    def _sort(self, columns: Sequence[str]) -> None:
        if new := tuple(name for name in dict.fromkeys(columns) if name not in self._sorted):
            # Missing values come last, where no limit reaches them.
            self._parts[new] = self._table.changed(
                lambda part: Table({name: np.sort(part.columns[name]) for name in new})
            )
            self._sorted.update(dict.fromkeys(new, new))


def _below(columns: Sequence[str], limits: Floats, part: Table) -> Indices:
    rows = zip(columns, limits, strict=True)
    return np.array([part.columns[name].searchsorted(row) for name, row in rows])


def _tally(column: str, ends: tuple[float, float], part: Table) -> tuple[Floats, Indices]:
    values = part.columns[column]
    values = values[slice(*values.searchsorted(ends))]
    firsts = np.flatnonzero(np.diff(values, prepend=-np.inf))
    return values[firsts], np.diff(firsts, append=len(values))


def _largest_count(tallies: list[tuple[Floats, Indices]]) -> int:
    values, counts = map(np.concatenate, zip(*tallies, strict=True))
    if len(tallies) > 1:
        counts = np.bincount(np.unique(values, return_inverse=True)[1], counts)
    return int(counts.max(initial=0))
