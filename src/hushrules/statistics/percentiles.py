"""Joint percentiles, found from the sites' counts of values below public guesses."""

from collections.abc import Sequence
from math import gcd

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import Floats, Integers, bits_for
from hushrules.base.calculator import CHEAP_BATCH, Calculator, Margin, Secret
from hushrules.statistics.guessing import open_largest
from hushrules.statistics.joint import Joint

_SIGN = np.uint64(1 << 63)


async def open_percentiles(
    joint: Joint,
    kind: str,
    columns: Sequence[str],
    percents: Sequence[int],
    most_values: int,
    margin: int,
) -> Floats:
    """For each column, these percentiles of all sites' values, exactly as they were read.

    The q-th of n values has rank ⌈q·n/100⌉, kept at least `margin` from either end. Jointly a
    column must have from 2·margin − 1 to `most_values` known values.
    Secret inputs: each site's values, and how many. Output and all that it reveals: the
    percentiles, without who holds them.
    """
    calculator, shape = joint.calculator, (len(columns), len(percents))
    if not columns:
        return np.empty(shape)
    # Ranks are kept as fractions with this denominator; the smaller, the shorter each comparison.
    scale = 100 // gcd(100, *percents)
    bits = bits_for(scale * (most_values + margin + 1))
    known = await joint.sum(lambda site: site.known(columns)[:, None], bits)
    ranks = known * (np.array(percents) * scale // 100)
    too_low = positive_part(calculator, scale * margin - ranks, bits)
    too_high = positive_part(calculator, ranks - scale * (known - margin + 1), bits)
    ranks = (ranks + too_low - too_high).reshape(-1, 1)

    async def rank_not_passed(guesses: Integers) -> Margin:
        limits = _float_at(guesses.astype(np.uint64)).reshape(len(columns), -1)
        below = await joint.sum(lambda s: s.below(columns, limits).reshape(guesses.shape), bits)
        return Margin(calculator.linear(lambda r, b: r - 1 - scale * b, ranks, below), bits)

    radix = min(max(CHEAP_BATCH // ranks.size, 16), 256)
    found = await open_largest(
        calculator, kind, "percentiles", rank_not_passed, ranks.size, 1 << 64, radix
    )
    return _float_at(found.astype(np.uint64)).reshape(shape)


def positive_part(calculator: Calculator, values: Secret, bits: int) -> Secret:
    """max(values, 0). Secret input and output. Reveals: the shape."""
    return values * calculator.as_integers(calculator.holds(Margin(values, bits)))


def _float_at(places: NDArray[np.uint64]) -> Floats:
    """All 2^64 floats in rising order. The NaNs at either end count as that end's infinity."""
    floats = np.where(places & _SIGN, places ^ _SIGN, ~places).view(np.float64)
    return np.where(np.isnan(floats), np.where(places & _SIGN, np.inf, -np.inf), floats)
