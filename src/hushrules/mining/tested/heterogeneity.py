"""Cochran's Q: whether a rule's odds ratio differs between the sites by more than chance."""

from bisect import bisect_left
from fractions import Fraction
from math import erfc, exp, gamma, sqrt

from hushrules.base.arrays import bits_for
from hushrules.base.calculator import Calculator, Margin, Secret
from hushrules.mining.tested.significance import LOGARITHMS
from hushrules.study.terms import GRID, ONE_ROW

_LARGEST_LOG_ODDS = 45 * GRID  # of a table with up to 5·10^9 rows


def site_terms(n: int, r: int, a: int, b: int) -> tuple[int, int, int]:
    """h, h·L and h·L² of one site's 2 × 2 table, with h and L on the grid of GRID."""
    if not (0 < r < n and 0 < a < n):
        return 0, 0, 0
    cells = [max(cell, 0) + ONE_ROW // 2 for cell in (b, a - b, r - b, n - a - r + b)]
    odds_ratio = LOGARITHMS.divide(cells[0] * cells[3], cells[1] * cells[2])
    log_odds = round(LOGARITHMS.multiply(LOGARITHMS.ln(odds_ratio), GRID))
    weight = round(GRID / sum(Fraction(ONE_ROW, cell) for cell in cells))
    return weight, weight * log_odds, weight * log_odds**2


def differ_bits(rows: int, sites: int) -> int:
    weight = (rows + sites) * GRID
    return bits_for((weight * _LARGEST_LOG_ODDS) ** 2 + _critical(sites) * weight + 1)


def sites_differ(calculator: Calculator, terms: Secret, rows: int, sites: int) -> Margin:
    """Σh·ΣhL² − (ΣhL)² > χ²·Σh, for `site_terms` summed along the first axis. Reveals: nothing."""
    critical = _critical(sites)
    margin = calculator.quadratic(
        lambda h, hl, hll: h * hll - hl * hl - h * critical - 1, terms[0], terms[1], terms[2]
    )
    return Margin(margin, differ_bits(rows, sites))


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
