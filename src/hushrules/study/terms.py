"""Terms: the labelled fuzzy sets of each column, and rows' memberships in them."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from hushrules.study.settings import Study

GRID = 1 << 16  # the membership that stands for 1
ONE_ROW = GRID * GRID  # in a sum of products of two memberships

_BLOCK_ROWS = 1 << 13  # temporaries of this size stay in the processor's cache


class ColumnTerms(msgspec.Struct, frozen=True, omit_defaults=True):
    """A number column's knots and labels, or a category column's values.

    A number column with too few known values has neither.
    """

    knots: tuple[float, ...] = ()
    labels: tuple[str, ...] = ()
    fixed: bool = False  # whether the knots are the study's own rather than the data's
    values: tuple[str, ...] = ()
    other: bool = False  # whether the last value gathers all unlisted ones

    @property
    def names(self) -> tuple[str, ...]:
        return self.values or self.labels

    @property
    def is_crisp(self) -> bool:
        """Whether a number column's knots all coincide, leaving below, at and above."""
        return bool(self.knots) and self.knots[0] == self.knots[-1]

    def memberships(self, values: NDArray[Any]) -> NDArray[np.float32]:
        """A row for each term and a column for each of `values`, in whole steps of 1/GRID."""
        if self.values:
            codes = np.arange(len(self.values), dtype=np.int16)
            return (codes[:, None] == values) * np.float32(GRID)
        result = np.zeros((len(self.knots), len(values)), np.float32)
        if self.knots:
            for start in range(0, len(values), _BLOCK_ROWS):
                block = slice(start, start + _BLOCK_ROWS)
                _fill_memberships(result[:, block], values[block], self.knots)
        return result


def _fill_memberships(
    out: NDArray[np.float32], values: NDArray[np.float64], knots: tuple[float, ...]
) -> None:
    # Each term is what the ramp on its right leaves of the ramp on its left.
    left = (values == values) * float(GRID)
    for index, (low, high) in enumerate(pairwise(knots)):
        if low == high:
            # A value on tied knots goes to the outer term, or to `at` if all three are tied.
            stays_left = (index == 0) != (knots[0] == knots[-1])
            right = (values > low if stays_left else values >= low) * float(GRID)
        elif index == 0:
            # It is the first term, not its complement, that rounds halves up.
            right = np.ceil(ramp(values, low, high) * GRID - 0.5)
        else:
            right = np.floor(ramp(values, low, high) * GRID + 0.5)
        np.subtract(left, right, out=out[index], casting="unsafe")
        left = right
    out[-1] = left


def ramp(x: NDArray[np.float64] | float, low: float, high: float) -> NDArray[np.float64]:
    """The S-curve that rises from 0 at `low` to 1 at `high`. It is 0 for a missing value."""
    with np.errstate(over="ignore"):
        t = np.fmin(np.fmax((x - low) / np.float64(high - low), 0.0), 1.0)
    # 2t² up to halfway and 1 - 2(1 - t)² after, without a branch that the processor would miss.
    return np.copysign(2 * np.minimum(t, 1 - t) ** 2, 0.5 - t) + (t > 0.5)


def column_terms(study: Study, knots: Mapping[str, tuple[float, ...]]) -> dict[str, ColumnTerms]:
    """Every column's terms, given the joint `knots` of columns that have none in the study."""
    columns = {}
    for name, column in study.columns.items():
        if name in knots:
            crisp = knots[name][0] == knots[name][-1]
            labels = ("below", "at", "above") if crisp else ("small", "middle", "large")
            columns[name] = ColumnTerms(knots[name], labels)
        elif column.is_number:
            columns[name] = ColumnTerms(column.knots, column.labels, fixed=bool(column.knots))
        else:
            columns[name] = ColumnTerms(values=column.categories, other=column.other)
    return columns


class Vocabulary:
    """All terms, numbered in study order."""

    def __init__(self, columns: Mapping[str, ColumnTerms]) -> None:
        self.columns = dict(columns)
        self.terms = [(name, label) for name in columns for label in columns[name].names]
        self.spans: dict[str, range] = {}
        start = 0
        for name, column in columns.items():
            self.spans[name] = range(start, start := start + len(column.names))

    def __len__(self) -> int:
        return len(self.terms)

    def column(self, term: int) -> str:
        return self.terms[term][0]

    def terms_of(self, columns: Iterable[str]) -> tuple[int, ...]:
        return tuple(sorted(term for name in columns for term in self.spans[name]))

    def beside(self, term: int, pool: Iterable[int]) -> tuple[int, ...]:
        """The terms of `pool` that may join `term` in a rule: those of other columns."""
        span = self.spans[self.column(term)]
        return tuple(other for other in pool if other not in span)
