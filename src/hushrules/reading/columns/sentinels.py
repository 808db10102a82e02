"""Codes such as -999, which stand for a missing value but read as numbers."""

import numpy as np
from numpy.typing import NDArray

_NINES = np.array([10.0**digits - 1 for digits in range(2, 10)])
# 999, 998, 997, 888, 777, 999.9 and 999.99, at every length
_POSITIVE = np.concatenate(
    [_NINES, _NINES - 1, _NINES - 2, _NINES / 9 * 8, _NINES / 9 * 7, _NINES + 0.9, _NINES + 0.99]
).round(2)
_CODES = np.concatenate([_POSITIVE, -_POSITIVE, [-9, -8, -7]])
_FEWEST_OTHERS = 10


def sentinel_problem(codes: list[float]) -> str:
    texts = [f"{code:.12g}" for code in codes]
    return (
        f"{' or '.join(texts)} looks like a code for a missing value. In a site file, put missing "
        f"= [{', '.join(texts)}] under the column, or at the top for all columns. If it is a true "
        f'value, put recode = {{ "{texts[0]}" = {texts[0]} }} under the column.'
    )


def is_code(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    return np.isin(values, _CODES)


def sentinels(values: NDArray[np.float64], least: float, most: float) -> list[float]:
    """The usual codes among `values` that lie far from all the others.

    `least` and `most` are the extremes, which spare nearly every column a second look.
    """
    if least not in _CODES and most not in _CODES:
        return []
    are_codes = is_code(values)
    others = values[~are_codes & np.isfinite(values)]
    if len(others) < _FEWEST_OTHERS:
        return []
    low, high = others.min(), others.max()
    has_long_tail = max(-low, high) > 4 * np.median(np.abs(others))
    found = []
    for code, count in zip(*np.unique(values[are_codes], return_counts=True), strict=True):
        gap, edge = max((low - code, low), (code - high, high))
        # One value, or the end of a long tail, may well be far out.
        spans = 1 if count > 1 and not has_long_tail else 5
        is_far = gap > spans * (high - low) and 2 * gap > abs(edge)
        if is_far or (code < 0 <= low and (count > 1 or code < -9)):
            found.append(float(code))
    return found
