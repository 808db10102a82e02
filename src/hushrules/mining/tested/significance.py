"""One test: Mantel-Haenszel's with a correction for skew, and a floor on the odds ratio.

A site works out three figures for each stratum, and shares their totals. The verdict is three
margins in those totals, so it takes no division and no root.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Context, Decimal
from math import ceil
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import bits_for
from hushrules.base.calculator import Calculator, Margin, Secret
from hushrules.study.terms import GRID, ONE_ROW

LOGARITHMS = Context(prec=30)  # unlike a float's logarithm, this one is the same on every machine


class Evidence(NamedTuple):
    """Totals over the strata, on the grid of GRID."""

    excess: Secret  # U: rows with both the condition and the outcome, beyond chance
    variance: Secret  # V
    skew: Secret  # K


def stratum_evidence(*sums: NDArray[np.int64]) -> NDArray[np.int64]:
    """U, V and K of one stratum from its n, r, a and b, each on the grid of ONE_ROW.

    Every operation is one that IEEE 754 rounds correctly, so all machines get the same integers.
    """
    n, r, a, b = (total / ONE_ROW for total in sums)
    is_testable = n >= 2
    n = np.where(is_testable, n, 2)
    excess = b - a * r / n
    variance = (a * (n - a)) * (r * (n - r)) / (n * n * (n - 1))
    skew = variance * np.maximum((n - 2 * a) * (n - 2 * r) / (n * n), 0)
    return np.rint(np.stack([excess, variance, skew]) * GRID).astype(np.int64) * is_testable


@dataclass(frozen=True)
class Bar:
    """What evidence from at most `rows` rows has to reach."""

    z_hundredths: int
    rows: int
    log_odds: int = 0  # the least effect, on the grid of GRID

    @classmethod
    def of(cls, level: float, rows: int, min_odds_ratio: float) -> "Bar":
        log_odds = round(LOGARITHMS.multiply(LOGARITHMS.ln(Decimal(repr(min_odds_ratio))), GRID))
        return cls(critical_value(level), rows, log_odds)

    @property
    def _largest(self) -> int:
        """Of |U|, V and K. None exceeds a quarter of the rows, but for rounding."""
        return (self.rows // 4 + 1) * GRID + self.rows

    @property
    def _largest_g(self) -> int:
        return self._largest * (
            60_000 * (self._largest + GRID) + (self.z_hundredths**2 + 10_000) * GRID
        )

    @property
    def bits(self) -> int:
        return bits_for(self._largest_g**2 + self._cube_factor * self._largest**3)

    @property
    def _cube_factor(self) -> int:
        return 36 * self.z_hundredths**2 * 10_000 * GRID

    def significant(self, calculator: Calculator, evidence: Evidence) -> list[Margin]:
        """G > 0 and G² ≥ 36·z²·V³, where G = 6V(U − ½) − (z² − 1)·K. Reveals: nothing."""
        skew_factor = (self.z_hundredths**2 - 10_000) * GRID
        # This is G times 10,000·GRID², which makes it whole.
        g = calculator.quadratic(
            lambda u, v, k: v * (u * 60_000 - 30_000 * GRID) - k * skew_factor, *evidence
        )
        v = evidence.variance
        spare = calculator.quadratic(
            lambda g, v, vv: g * g - v * vv * self._cube_factor, g, v, v * v
        )
        return [Margin(g - 1, bits_for(self._largest_g + 1)), Margin(spare, self.bits)]

    def large_enough(self, calculator: Calculator, evidence: Evidence) -> Margin:
        """U ≥ ln(min_odds_ratio)·V, since U/V is Peto's log odds ratio. Reveals: nothing."""
        margin = calculator.linear(lambda u, v: u * GRID - v * self.log_odds, *evidence[:2])
        return Margin(margin, bits_for(self._largest * (GRID + self.log_odds)))


def critical_value(level: float) -> int:
    """The one-sided normal critical value, in hundredths, rounded up."""
    return ceil(-100 * NormalDist().inv_cdf(level))


def layered_level(
    significance: float, length: int, outcomes: Sequence[tuple[int, Sequence[int]]]
) -> float:
    """The level for each rule of this length: its layer's share, over all rules in the layer.

    Each of `outcomes` is a number of outcomes, and how many conditions each other column offers.
    """
    layer = 0
    for count, sizes in outcomes:
        ways = [1] + [0] * length  # to choose 0, 1, … conditions from different columns
        for size in sizes:
            ways[1:] = [more + fewer * size for more, fewer in zip(ways[1:], ways, strict=False)]
        layer += count * ways[length]
    return significance / (2**length * max(layer, 1))
