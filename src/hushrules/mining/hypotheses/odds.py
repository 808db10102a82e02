"""Opening an odds ratio and the ends of its interval, each as a rung of a public ladder.

With R and S the sums of Mantel and Haenszel, the ratio is R/S, and the variance of its logarithm
is W/(2R²S²), where W = ΣPR·S² + Σ(PS + QR)·RS + ΣQS·R². Every question below is a polynomial in
these, so there is no division, root or logarithm on shares.
"""

from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from functools import cache
from math import ceil, floor
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from hushrules.base.arrays import Integers, bits_for, whole_numbers
from hushrules.base.calculator import Calculator, Margin, Secret
from hushrules.mining.hypotheses.local_sums import ODDS_GRID
from hushrules.mining.tested.significance import LOGARITHMS
from hushrules.statistics.guessing import open_largest

KIND = "odds"

_FINEST_STEP = Fraction(1, 100)  # in the logarithm
_COARSEST_STEP = 3
_WIDENING = Fraction(3, 2)
_WIDENINGS = 16  # enough to go from the finest step past the coarsest
_END = 10**9  # a ladder reaches from about 1/_END to about _END
_RUNG_BITS = 43  # of the numerator and the denominator of a rung, or of a middle between two
_LOG_GRID = 1 << 30
_RADIX = 16


class Odds(NamedTuple):
    """As a `Finding` has them."""

    odds_ratio: float
    odds_interval: tuple[float, float]
    odds_step: float


def odds_bits(rows: int) -> int:
    """For every secret here. No sum exceeds the rows, but for rounding in each stratum."""
    logarithms = 2 * (_LOG_GRID.bit_length() + 7)
    return 6 * bits_for(rows * ODDS_GRID) + 2 * _RUNG_BITS + logarithms


def least_step(min_rows: int, smallest_cell: int) -> Fraction:
    """As far as `min_rows` rows of the smallest cell move the ratio's logarithm."""
    return max(Fraction(min_rows, smallest_cell), _FINEST_STEP) if min_rows else Fraction(0)


@cache
def ladder(step: Fraction) -> list[Decimal]:
    """Decimals of three digits outwards from 1, at least `step` apart in the logarithm.

    Without a step, they are all the decimals of four digits.
    """
    digits = 3 if step else 4
    up, down = (Context(digits, rounding) for rounding in (ROUND_CEILING, ROUND_FLOOR))
    factor = LOGARITHMS.exp(LOGARITHMS.divide(step.numerator, step.denominator))
    above, below, least = [Decimal(1)], [Decimal(1)], up.divide(1, _END)
    while above[-1] < _END:
        above.append(up.multiply(above[-1], factor) if step else up.next_plus(above[-1]))
    while below[-1] > least:
        below.append(down.divide(below[-1], factor) if step else down.next_minus(below[-1]))
    return below[:0:-1] + above


async def open_odds(
    calculator: Calculator,
    sums: Secret,
    steps: Sequence[Fraction],
    min_rows: int,
    level: float,
    rows: int,
) -> list[Odds | None]:
    """Secret inputs: `LocalSums.odds`, added up, with R and S positive.

    Output and all that it reveals: each ladder's step, the rung nearest to the ratio, and the
    nearest others that enclose its interval at the two-sided `level`. None if they are off it.
    """
    bits, (r, s, *by_power) = odds_bits(rows), (sums[index] for index in range(5))
    ss, rs, rr = (calculator.quadratic(np.multiply, *pair) for pair in ((s, s), (r, s), (r, r)))
    above = calculator.quadratic(
        lambda pr, mixed, qs, ss, rs, rr: (pr * ss + mixed * rs + qs * rr) * ODDS_GRID,
        *(*by_power, ss, rs, rr),
    )
    below = calculator.quadratic(lambda rs: 2 * rs * rs, rs)
    if min_rows:
        steps = await _widened(calculator, above, below, steps, min_rows, bits)
    ladders = [ladder(step) for step in steps]
    nearest = await _open_nearest(calculator, r, s, ladders, rows)
    lows, highs = await _open_ends(calculator, (r, s, above, below), ladders, nearest, level, bits)
    return [
        Odds(float(rungs[at]), (float(rungs[low]), float(rungs[high])), float(step))
        if low > 0 and high < len(rungs) - 1 and step <= _COARSEST_STEP
        else None
        for rungs, step, at, low, high in zip(ladders, steps, nearest, lows, highs, strict=True)
    ]


async def _widened(
    calculator: Calculator,
    above: Secret,
    below: Secret,
    steps: Sequence[Fraction],
    min_rows: int,
    bits: int,
) -> list[Fraction]:
    """Each step, widened until it is `min_rows` quarters of the variance, `above`/`below`.

    In one table it is that already. But where the arms hardly meet, the ratio rests on far fewer
    rows than the pooled cells hold.
    """

    async def too_fine(guesses: Integers) -> Margin:
        limits = [
            [ceil(4 * _LOG_GRID * step * _WIDENING ** (guess - 1)) for guess in row]
            for step, row in zip(steps, guesses, strict=True)
        ]
        margins = calculator.linear(
            lambda w, v: w[:, None] * (min_rows * _LOG_GRID) - v[:, None] * whole_numbers(limits),
            *(above, below),
            shape=guesses.shape,
        )
        return Margin(margins - 1, bits)

    about = "how often each ladder's step is widened"
    times = await open_largest(calculator, KIND, about, too_fine, len(steps), _WIDENINGS, _RADIX)
    return [
        min(step * _WIDENING**count, Fraction(_COARSEST_STEP + 1))
        for step, count in zip(steps, times, strict=True)
    ]


async def _open_nearest(
    calculator: Calculator, r: Secret, s: Secret, ladders: list[list[Decimal]], rows: int
) -> list[int]:
    async def reached(guesses: Integers) -> Margin:
        middles = [
            [_middle(rungs, guess).as_integer_ratio() for guess in row]
            for rungs, row in zip(ladders, guesses, strict=True)
        ]
        tops, bottoms = np.moveaxis(whole_numbers(middles), 2, 0)
        margins = calculator.linear(
            lambda r, s: r[:, None] * bottoms - s[:, None] * tops, r, s, shape=guesses.shape
        )
        return Margin(margins, bits_for(rows * ODDS_GRID) + _RUNG_BITS)

    bound = max(map(len, ladders))
    found = await open_largest(
        calculator, KIND, "odds ratios", reached, len(ladders), bound, _RADIX
    )
    # One at an end of its ladder is given up later, but needs a rung on either side until then.
    return [min(max(at, 1), len(rungs) - 2) for at, rungs in zip(found, ladders, strict=True)]


def _middle(rungs: list[Decimal], index: int) -> Fraction:
    """Where the ratios begin that are nearest to this rung."""
    index = min(index, len(rungs) - 1)
    return (Fraction(rungs[index - 1]) + Fraction(rungs[index])) / 2


async def _open_ends(
    calculator: Calculator,
    secrets: tuple[Secret, ...],
    ladders: list[list[Decimal]],
    nearest: list[int],
    level: float,
    bits: int,
) -> tuple[list[int], list[int]]:
    """The first rung below and above each ratio that its interval does not pass.

    The ratio is close to its rung g, so ln(ratio/g) is t = 2(R − gS)/(R + gS) but for a public
    slack. The interval passes a rung at a distance λ from g if z²·variance > (λ ± t − slack)².
    """
    r, s, above, below = secrets
    own = [rungs[at].as_integer_ratio() for rungs, at in zip(ladders, nearest, strict=True)]
    tops, bottoms = whole_numbers(own).T
    gap, total = (r * bottoms - s * tops) * (2 * _LOG_GRID), r * bottoms + s * tops
    gg, gt, tt = (
        calculator.quadratic(np.multiply, *pair)
        for pair in ((gap, gap), (gap, total), (total, total))
    )
    z = round(Fraction(-NormalDist().inv_cdf(level / 2)), 8)
    zz = round((z * _LOG_GRID) ** 2)
    powers = (  # of λ
        calculator.quadratic(lambda w, v, tt, gg: w * tt * zz - v * gg, above, below, tt, gg),
        calculator.quadratic(np.multiply, below, gt),
        calculator.quadratic(np.multiply, below, tt),
    )
    searches = [
        (rungs, at, way) for way in (-1, 1) for rungs, at in zip(ladders, nearest, strict=True)
    ]
    which, ways = (
        np.tile(np.arange(len(ladders)), 2),
        whole_numbers([[way] for *_, way in searches]),
    )

    async def passed(guesses: Integers) -> Margin:
        far = whole_numbers(
            [
                [_distance(rungs, at, way * guess) for guess in row]
                for (rungs, at, way), row in zip(searches, guesses, strict=True)
            ]
        )
        margins = calculator.linear(
            lambda p0, p1, p2: (
                p0[which, None] + p1[which, None] * (2 * ways * far) - p2[which, None] * far**2
            ),
            *powers,
            shape=guesses.shape,
        )
        return Margin(margins - 1, bits)

    about, bound = "their intervals' lower and upper ends", max(map(len, ladders))
    found = await open_largest(calculator, KIND, about, passed, len(searches), bound, _RADIX)
    ends = [at + way * (count + 1) for (_, at, way), count in zip(searches, found, strict=True)]
    return ends[: len(ladders)], ends[len(ladders) :]


def _distance(rungs: list[Decimal], at: int, away: int) -> int:
    """In the logarithm and less the slack, rounded down, so that an interval is never too short."""
    here, there = Fraction(rungs[at]), Fraction(rungs[min(max(at + away, 0), len(rungs) - 1)])
    reach = max(_middle(rungs, at + 1) / here, here / _middle(rungs, at))
    slack = _log(reach) - 2 * (reach - 1) / (reach + 1)
    return floor((abs(_log(there / here)) - slack) * _LOG_GRID)


def _log(value: Fraction) -> Fraction:
    return Fraction(LOGARITHMS.ln(LOGARITHMS.divide(value.numerator, value.denominator)))
