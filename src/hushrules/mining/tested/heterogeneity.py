"""Cochran's Q: whether a rule's odds ratio differs between the sites by more than chance."""

from bisect import bisect_left
from fractions import Fraction
from functools import cache
from math import erfc, exp, gamma, sqrt

import numpy as np

from hushrules.base.arrays import bits_for
from hushrules.base.calculator import Calculator, Margin, Secret
from hushrules.mining.tested.significance import LOGARITHMS
from hushrules.study.terms import GRID, ONE_ROW

_LARGEST_LOG_ODDS = 45 * GRID  # of a table with up to 5·10^9 rows


def site_terms(n: int, r: int, a: int, b: int) -> tuple[int, int, int, int]:
    """h, h·L and h·L² of one site's 2 × 2 table, on the grid of GRID, and whether it counts."""
    if not (0 < r < n and 0 < a < n):
        return 0, 0, 0, 0
    cells = [max(cell, 0) + ONE_ROW // 2 for cell in (b, a - b, r - b, n - a - r + b)]
    odds_ratio = LOGARITHMS.divide(cells[0] * cells[3], cells[1] * cells[2])
    log_odds = round(LOGARITHMS.multiply(LOGARITHMS.ln(odds_ratio), GRID))
    weight = round(GRID / sum(Fraction(ONE_ROW, cell) for cell in cells))
    return weight, weight * log_odds, weight * log_odds**2, 1


def differ_bits(rows: int, sites: int) -> int:
    weight = (rows + sites) * GRID
    return bits_for((weight * _LARGEST_LOG_ODDS) ** 2 + _critical(sites) * weight + 1)


def sites_differ(calculator: Calculator, terms: Secret, rows: int, sites: int) -> Margin:
    """Σh·ΣhL² − (ΣhL)² > χ²·Σh, for `site_terms` summed along the first axis. Reveals: nothing.

    The degrees of freedom follow the secret number of sites that count. Otherwise many sites
    without the condition would hide a difference between a few that have it.
    """
    counts = np.arange(3, sites + 1).astype(object)
    rises = np.array([_critical(count) - _critical(count - 1) for count in counts], object)
    shape = (terms.shape[1], len(counts))
    beyond = calculator.linear(lambda counting: counting[:, None] - counts, terms[3], shape=shape)
    reached = calculator.as_integers(calculator.holds(Margin(beyond, bits_for(sites))))
    critical = calculator.linear(lambda r: r @ rises + _critical(2), reached, shape=shape[:1])
    margin = calculator.quadratic(
        lambda h, hl, hll, x: h * hll - hl * hl - h * x - 1, terms[0], terms[1], terms[2], critical
    )
    return Margin(margin, differ_bits(rows, sites))


@cache
def _critical(sites: int) -> int:
    """The 95th percentile of χ², rounded up to a thousandth, on the grid of GRID³."""
    freedom = max(sites - 1, 1)
    thousandths = bisect_left(range(10**6), True, key=lambda t: _tail(t / 1000, freedom) <= 0.05)
    return thousandths * GRID**3 // 1000


def _tail(x: float, freedom: int) -> float:
    """The chance that χ² exceeds x, which has a closed form for whole degrees of freedom."""
    powers = (k / 2 for k in range(freedom % 2, freedom, 2))
    tail = exp(-x / 2) * sum((x / 2) ** power / gamma(power + 1) for power in powers)
    return tail + freedom % 2 * erfc(sqrt(x / 2))
