"""Floats as exact integers, so that no sum depends on how its values are split or ordered."""

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import Floats

# Totals are exact on a grid of 2^-TOTAL_BITS, once magnitudes under about 1e-103 count as zero.
_SMALLEST_EXPONENT = -340
TOTAL_BITS = 53 - _SMALLEST_EXPONENT

_LIMB_BITS = 18
_CHUNK_ROWS = 1 << 14  # keeps float64 sums of the limbs' products exact
_SIGN = np.uint64(1 << 63)


def exact_sums(values: Floats) -> tuple[int, int]:
    """The sum of `values` times 2^TOTAL_BITS, and that of their squares times 4^TOTAL_BITS."""
    total = squares = 0
    for start in range(0, len(values), _CHUNK_ROWS):
        fractions, exponents = np.frexp(values[start : start + _CHUNK_ROWS])
        fractions[exponents < _SMALLEST_EXPONENT] = 0
        shifts = np.maximum(exponents - _SMALLEST_EXPONENT, 0).astype(np.intp)
        # A mantissa is high·2^36 + middle·2^18 + low.
        low, high = np.modf(fractions * 2.0 ** (53 - 2 * _LIMB_BITS))
        low, middle = np.modf(low * 2.0**_LIMB_BITS)
        low *= 2.0**_LIMB_BITS
        total += _sum_of_limbs([low + middle * 2.0**_LIMB_BITS, high], 2 * _LIMB_BITS, shifts, 1)
        products = [
            low**2,
            2 * low * middle,
            2 * low * high + middle**2,
            2 * middle * high,
            high**2,
        ]
        squares += _sum_of_limbs(products, _LIMB_BITS, shifts, 2)
    return total, squares


def _sum_of_limbs(limbs: list[Floats], bits: int, shifts: NDArray[np.intp], power: int) -> int:
    total = 0
    for place, limb in enumerate(limbs):
        sums = np.bincount(shifts, weights=limb)
        for shift in np.flatnonzero(sums).tolist():
            total += int(sums[shift]) << power * shift + place * bits
    return total


def float_at(places: NDArray[np.uint64]) -> Floats:
    """All 2^64 floats in rising order. The NaNs at either end count as that end's infinity."""
    floats = np.where(places & _SIGN, places ^ _SIGN, ~places).view(np.float64)
    return np.where(np.isnan(floats), np.where(places & _SIGN, np.inf, -np.inf), floats)
