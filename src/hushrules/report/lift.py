"""What the published P and base rate, rounded down or bounded, still say about lift."""

from fractions import Fraction
from math import ceil, floor
from typing import NamedTuple

from hushrules.rules.rule import Rule
from hushrules.study.settings import exact

_CLOSE_ENOUGH = Fraction(11, 10)  # a range narrower than this is shown as one figure


class Lift(NamedTuple):
    sign: str  # "≥", "≤" or nothing
    value: float
    upper: float | None = None  # with `value`, the ends of a range

    @property
    def figure(self) -> str:
        return f"{self.value:.1f}" + (f"–{self.upper:.1f}" if self.upper else "")

    @property
    def text(self) -> str:
        return f"{self.sign} {self.figure}".lstrip()


def published_lift(rule: Rule, digits: int) -> Lift:
    """P over the base rate, or a bound or range where that quotient would mislead."""
    step = Fraction(1, 10**digits)
    p, base = exact(rule.p), exact(rule.base)
    base_is_bound = "base" in rule.lower_bounds
    # The search keeps only rules whose P is above the base rate.
    least = max(p / (1 if base_is_bound else base + step), Fraction(1))
    if "p" in rule.lower_bounds or not base:
        return Lift("≥", floor(least * 10) / 10)
    most = min(p + step, Fraction(1)) / base
    if base_is_bound:
        return Lift("≤", ceil(most * 10) / 10)
    if most > least * _CLOSE_ENOUGH:
        return Lift("", floor(least * 10) / 10, ceil(most * 10) / 10)
    return Lift("", float(p / base))
