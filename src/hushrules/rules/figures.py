"""A rule's figures, worked out in the clear from its published counts."""

from fractions import Fraction
from math import sqrt
from typing import NamedTuple

from msgspec.structs import replace

from hushrules.privacy.rounding import Step, rounded_down, rounded_up
from hushrules.rules.rule import FIGURES, Rule, Term, quantify

_Z = 1.959964


class Rate(NamedTuple):
    value: Fraction
    is_lower_bound: bool


class Counts(NamedTuple):
    """Rows that know the outcome's column."""

    hits: Step  # with the conditions and the outcome
    misses: Step  # with the conditions and without the outcome
    with_outcome: Step
    without_outcome: Step
    slack: int = 0  # by how many rows `misses` is wider than a step

    @property
    def p(self) -> Rate:
        return _share(self.hits, self.misses)

    @property
    def c(self) -> Rate:
        if self.hits == self.with_outcome and self.hits.low < self.hits.high:
            return Rate(Fraction(self.hits.low, self.with_outcome.high), True)
        return Rate(self.hits.middle / self.with_outcome.middle, False)

    @property
    def base(self) -> Rate:
        return _share(self.with_outcome, self.without_outcome)


def _share(part: Step, rest: Step) -> Rate:
    """From the middles of the steps, unless the rest may be a handful of rows or none."""
    if rest.low == 0 < rest.high:
        return Rate(Fraction(part.low, part.low + rest.high), True)
    return Rate(part.middle / (part.middle + rest.middle), False)


def rule_from(conditions: tuple[Term, ...], target: Term, counts: Counts, digits: int) -> Rule:
    rates = counts.p, counts.c, counts.base
    p, c, base = (rounded_down(rate.value, digits) for rate in rates)
    bounded = tuple(name for name, rate in zip(FIGURES, rates, strict=True) if rate.is_lower_bound)
    return Rule(
        *(conditions, target, *quantify(p), p, c, base, bounded),
        hits=counts.hits.published,
        misses=counts.misses.published,
        slack=counts.slack or None,
        lift=float(round(counts.p.value / counts.base.value, 2)),
    )


def with_test_figures(
    rule: Rule,
    counts: Counts,
    expected: Fraction,
    digits: int,
    reverses_within: tuple[str, ...],
    sites_differ: bool,
) -> Rule:
    expected = min(expected, Fraction(1))
    # Whichever counts are the true ones, their own interval lies within this one.
    low = _wilson_low(counts.hits.low, counts.misses.high)
    high = 1 - _wilson_low(counts.misses.low, counts.hits.high)
    return replace(
        rule,
        expected=rounded_down(expected, digits),
        lift=float(round(counts.p.value / expected, 2)),
        interval=(rounded_down(low, digits), rounded_up(high, digits)),
        reverses_within=reverses_within,
        sites_differ=sites_differ,
    )


def _wilson_low(hits: int | Fraction, misses: int | Fraction) -> Fraction:
    """The lower end of Wilson's 95% interval for hits / (hits + misses)."""
    if not hits:
        return Fraction(0)
    rows = float(hits + misses)
    root = _Z * sqrt(hits * misses / rows + _Z * _Z / 4)
    return Fraction(max((hits + _Z * _Z / 2 - root) / (rows + _Z * _Z), 0))
