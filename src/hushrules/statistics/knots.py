"""Knots and means: what each partition asks of the data, and the cleartext answers."""

from bisect import bisect_right
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from hushrules.base.limits import MAX_MAGNITUDE

PERCENTILES = {"quantile": (10, 50, 90), "range": (0, 100), "mean": (0, 100)}

# Sums are exact on a grid of 2^-SUM_BITS, once magnitudes under about 1e-103 count as zero.
_SMALLEST_EXPONENT = -340
SUM_BITS = 53 - _SMALLEST_EXPONENT
_CHUNK_ROWS = 1 << 24  # keeps float64 sums of 27-bit halves exact

# A mean is rounded to a decimal with this many significant digits, between 1e-101 and 1e101.
_MEAN_DIGITS = 10
_PER_DECADE = 9 * 10 ** (_MEAN_DIGITS - 1)
MEAN_INDEX_BOUND = 202 * _PER_DECADE  # their indices lie strictly within ± this
MEAN_MAGNITUDE = 100 * int(MAX_MAGNITUDE)


def known_needed(min_rows: int) -> int:
    """How many known values a column needs before anything about it is published."""
    return max(2 * min_rows, 1)


def rank_margin(partition: str, min_rows: int) -> int:
    """How far a knot's rank stays from either end: 1 admits the minimum and maximum."""
    return max(min_rows, 1) if partition == "quantile" else 1


def percentile(ordered: NDArray[np.float64], percent: int, margin: int) -> float:
    count = len(ordered)
    rank = min(max(-(-percent * count // 100), margin), count - margin + 1)
    return float(ordered[rank - 1]) + 0.0  # -0.0 becomes 0.0


def knots_from(partition: str, percentiles: list[float], mean: float | None) -> tuple[float, ...]:
    """A column's three knots from its PERCENTILES and, for that partition, its mean."""
    if partition == "quantile":
        return tuple(percentiles)
    low, high = percentiles
    if partition == "range" or mean is None:
        return low, (low + high) / 2, high
    mean = min(max(mean, low), high)  # rounding may have carried it outside
    return low + (mean - low) / 3, mean, high - (high - mean) / 3


def exact_sum(values: NDArray[np.float64]) -> int:
    """The sum of `values` times 2^SUM_BITS, the same however they are split or ordered."""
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


def rounded_mean(total: int, count: int) -> float:
    """The mean of `count` values with this `exact_sum`, to ten significant digits."""
    indices = range(-MEAN_INDEX_BOUND + 1, MEAN_INDEX_BOUND)
    reached = bisect_right(indices, total, key=lambda index: mean_threshold(index) * count)
    return float(mean_at(indices[reached - 1]))


def mean_at(index: int) -> Fraction:
    """The decimals that a mean can round to, in rising order, with zero at index 0."""
    if index <= 0:
        return -mean_at(-index) if index else Fraction(0)
    decade, step = divmod(index - 1, _PER_DECADE)
    return (10 ** (_MEAN_DIGITS - 1) + step) * Fraction(10) ** (decade - 100 - _MEAN_DIGITS)


def mean_threshold(index: int) -> int:
    """The least mean, on the grid of `exact_sum`, that rounds to `mean_at(index)` or above."""
    return int((mean_at(index - 1) + mean_at(index)) * (1 << (SUM_BITS - 1)))
