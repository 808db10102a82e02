"""A rule's lift, saying no more than its rounded or bounded figures do."""

from fractions import Fraction
from math import ceil, floor
from typing import NamedTuple

from hushrules.rules.rule import Rule
from hushrules.study.settings import exact

_CLOSE_ENOUGH = Fraction(11, 10)  # a range narrower than this is shown as one figure


class Lift(NamedTuple):
    sign: str  # "≥", "≤" or nothing
    value: float
    figure: str  # the value, or a range that starts at it

    @property
    def text(self) -> str:
        return f"{self.sign} {self.figure}".lstrip()


def published_lift(rule: Rule, digits: int) -> Lift:
    if rule.lift is None:
        return _from_rates(rule, digits)
    sign, _, figure = rule.lift_text.rpartition(" ")
    if "base" in rule.lower_bounds and not rule.is_tested:
        # Of one lower bound over another, all that is known is that P is above the base rate.
        return Lift("≥", 1, "1.00") if sign else Lift("≤", rule.lift, figure)
    return Lift(sign, rule.lift, figure)


def _from_rates(rule: Rule, digits: int) -> Lift:
    """Format 1 has no lift: P over the base rate, or a bound or range where that would mislead."""
    step = Fraction(1, 10**digits)
    p, base = exact(rule.p), exact(rule.base)
    base_is_bound = "base" in rule.lower_bounds
    # The search keeps only rules whose P is above the base rate.
    least = max(p / (1 if base_is_bound else base + step), Fraction(1))
    low = floor(least * 10) / 10
    if "p" in rule.lower_bounds or not base:
        return Lift("≥", low, f"{low:.1f}")
    most = min(p + step, Fraction(1)) / base
    high = ceil(most * 10) / 10
    if base_is_bound:
        return Lift("≤", high, f"{high:.1f}")
    if most > least * _CLOSE_ENOUGH:
        return Lift("", low, f"{low:.1f}–{high:.1f}")
    return Lift("", float(p / base), f"{float(p / base):.1f}")
