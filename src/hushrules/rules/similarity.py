"""Comparing two sets of rules."""

from collections.abc import Sequence
from fractions import Fraction

import msgspec

from hushrules.rules.rule import Rule
from hushrules.study.settings import Comparison, exact


class Difference(msgspec.Struct, frozen=True):
    """How alike two sets of rules are, from 0 to 1, and the rules with no like in the other."""

    similarity: float
    only_first: tuple[Rule, ...]
    only_second: tuple[Rule, ...]


def compare_rules(
    first: Sequence[Rule], second: Sequence[Rule], settings: Comparison
) -> Difference:
    best_first, best_second = _best(first, second, settings), _best(second, first, settings)
    best = best_first + best_second
    least = exact(settings.min_similarity)
    return Difference(
        float(sum(best) / len(best)) if best else 1.0,
        tuple(rule for rule, like in zip(first, best_first, strict=True) if like < least),
        tuple(rule for rule, like in zip(second, best_second, strict=True) if like < least),
    )


def _best(rules: Sequence[Rule], others: Sequence[Rule], settings: Comparison) -> list[Fraction]:
    return [
        max(
            (_similarity(rule, other, settings) for other in others if other.target == rule.target),
            default=Fraction(0),
        )
        for rule in rules
    ]


def _similarity(first: Rule, second: Rule, settings: Comparison) -> Fraction:
    shared = len(set(first.conditions) & set(second.conditions))
    if not shared:
        return Fraction(0)
    p_weight, c_weight = map(exact, settings.weights)
    return Fraction(2 * shared, len(first.conditions) + len(second.conditions)) * (
        p_weight * (1 - abs(exact(first.p) - exact(second.p)))
        + c_weight * (1 - abs(exact(first.c) - exact(second.c)))
    )
