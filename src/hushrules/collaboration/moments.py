"""Joint means and deviations from each party's integer sums, and the cleartext answers.

Both are rounded coarsely on purpose. A mean to full precision is a fraction whose denominator,
the number of known values, can be read off it.
"""

from bisect import bisect_right
from collections.abc import Sequence
from fractions import Fraction
from math import ceil, ldexp
from typing import NamedTuple

import numpy as np

from hushrules.collaboration.features import Floats, Source, Space, source_values, sources_of
from hushrules.statistics.knots import known_needed
from hushrules.study.settings import Study
from hushrules.study.table import Table

GRID_BITS = 360  # totals are integers on a grid of 2^-360, and squares on its square

# A deviation has three significant digits, from 1e-100 up. Index 0 stands for a constant.
_PER_DECADE = 900
DEVIATION_INDEX_BOUND = 201 * _PER_DECADE

# A mean is a whole number of its deviation's last digit, and fewer than this many: floats that
# differ do so by 2^-54 of their size, there are under 2^30 rows, and a deviation is under 2^10.
MEAN_INDEX_BOUND = 1 << 82
MEAN_FRACTION_BITS = 16


class Sums(NamedTuple):
    """Of one source's known values. Adding the parties' fields gives the joint ones."""

    known: int
    nonzero: int
    total: int
    squares: int


def own_sums(study: Study, table: Table) -> list[Sums]:
    """For each of the study's sources."""
    return [_sums(source_values(source, study.columns, table)) for source in sources_of(study)]


def _sums(values: Floats) -> Sums:
    known = values[~np.isnan(values)]
    if not (count := len(known)):
        return Sums(0, 0, 0, 0)
    # Measured from the first value, a constant has no spread at all and a large offset costs
    # no precision.
    offsets = known - known[0]
    mean = int(ldexp(known[0], GRID_BITS)) + int(ldexp(offsets.mean(), GRID_BITS))
    spread = int(Fraction(offsets.var() * count) * 4**GRID_BITS)
    return Sums(count, int(np.count_nonzero(known)), count * mean, count * mean**2 + spread)


def supports(source: Source, sums: Sums) -> tuple[int, int]:
    """Two counts. A source is kept if jointly both reach their `supports_needed`."""
    return sums.nonzero, sums.known if source.value is None else sums.known - sums.nonzero


def supports_needed(source: Source, min_rows: int) -> tuple[int, int]:
    # A value that nearly every row has would give away the few rows that lack it.
    return min_rows, known_needed(min_rows) if source.value is None else min_rows


def deviation_at(index: int) -> Fraction:
    return (100 + (index - 1) % _PER_DECADE) * mean_unit(index) if index else Fraction(0)


def mean_unit(deviation_index: int) -> Fraction:
    """What the last digit of that deviation is worth."""
    return Fraction(10) ** ((deviation_index - 1) // _PER_DECADE - 102)


def variance_threshold(index: int) -> int:
    """The least variance, on the grid of squares, whose root rounds to this index or above."""
    if not index:
        return 0
    return ceil(((deviation_at(index - 1) + deviation_at(index)) / 2) ** 2 * 4**GRID_BITS)


def total_in_units(sums: Sums, deviation_index: int) -> int:
    """A party's total in the mean's units, with MEAN_FRACTION_BITS after the point."""
    return round(sums.total / mean_unit(deviation_index) / 2 ** (GRID_BITS - MEAN_FRACTION_BITS))


def moments_at(source: Source, deviation: int, mean: int) -> tuple[Source, float, float]:
    """What `Space.of` takes, from the two indices."""
    return source, float(mean * mean_unit(deviation)), float(deviation_at(deviation))


def clear_space(study: Study, tables: Sequence[Table], min_rows: int) -> Space:
    """The features of these tables of labelled rows, exactly as the parties find them securely."""
    rows = sum(table.rows for table in tables)
    by_party = [own_sums(study, table) for table in tables]
    moments = []
    for source, *parts in zip(sources_of(study), *by_party, strict=True):
        joint = Sums(*map(sum, zip(*parts, strict=True)))
        counts = zip(supports(source, joint), supports_needed(source, min_rows), strict=True)
        if all(count >= needed for count, needed in counts) and (
            deviation := _deviation_index(joint, rows)
        ):
            total = sum(total_in_units(part, deviation) for part in parts)
            weight = joint.known << MEAN_FRACTION_BITS
            moments.append(moments_at(source, deviation, (2 * total + weight) // (2 * weight)))
    return Space.of(study, rows, moments)


def _deviation_index(joint: Sums, rows: int) -> int:
    """Missing values count as the mean, so the spread is divided by all the rows."""
    variance = (joint.known * joint.squares - joint.total**2) // max(joint.known * rows, 1)
    return bisect_right(range(DEVIATION_INDEX_BOUND), variance, key=variance_threshold) - 1
