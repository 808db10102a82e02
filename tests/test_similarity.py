"""Comparing rules gives exactly what the definition gives, without a step for every pair."""

import random
import sys
from fractions import Fraction

import pytest

from hushrules.rules import similarity
from hushrules.rules.rule import Rule
from hushrules.rules.similarity import Difference, compare_rules
from hushrules.study.settings import Comparison, exact


def likeness(first, second, settings):
    shared = len(set(first.conditions) & set(second.conditions))
    p_weight, c_weight = map(exact, settings.weights)
    return Fraction(2 * shared, len(first.conditions) + len(second.conditions)) * (
        p_weight * (1 - abs(exact(first.p) - exact(second.p)))
        + c_weight * (1 - abs(exact(first.c) - exact(second.c)))
    )


def by_definition(first, second, settings):
    def best(rule, others):
        return max(
            (likeness(rule, o, settings) for o in others if o.target == rule.target), default=0
        )

    sides = [[best(rule, second) for rule in first], [best(rule, first) for rule in second]]
    both, least = sides[0] + sides[1], exact(settings.min_similarity)
    only = (
        tuple(rule for rule, like in zip(rules, side, strict=True) if like < least)
        for rules, side in zip((first, second), sides, strict=True)
    )
    return Difference(float(sum(both) / len(both)) if both else 1.0, *only)


def random_rules(chance, count, targets, terms, digits, longest=3):
    def rule():
        columns = chance.choices(range(terms), k=chance.randint(1, longest))
        p, c = (round(chance.random(), digits) for _ in range(2))
        target = ("y", str(chance.randrange(targets)))
        return Rule(
            tuple((f"x{column}", "a") for column in columns), target, "Some", 1, p, c, 0.5, ()
        )

    return [rule() for _ in range(count)]


@pytest.mark.parametrize("digits", [0, 1, 2, 9, 17])
@pytest.mark.parametrize("weights", [(0.7, 0.3), (1, 1), (0, 0), (1 / 3, 2 / 3), (0.999999999, 1)])
def test_the_answers_are_those_of_the_definition(digits, weights, monkeypatch):
    monkeypatch.setattr(similarity, "_BLOCK_PAIRS", 8)
    chance = random.Random(f"{digits} {weights}")
    for _ in range(12):
        settings = Comparison(chance.choice([0, 0.35, 0.5, 1]), weights)
        first, second = (
            random_rules(chance, chance.choice([0, 1, 20]), 3, 6, digits, chance.choice([1, 3, 10]))
            for _ in range(2)
        )
        second += first[:2]
        assert compare_rules(first, second, settings) == by_definition(first, second, settings)


@pytest.mark.parametrize(("targets", "terms"), [(10, 300), (1, 4)])
def test_the_calls_grow_with_the_rules_and_not_with_their_pairs(targets, terms):
    def calls(count):
        chance, events = random.Random(count), []
        first, second = (random_rules(chance, count, targets, terms, 2) for _ in range(2))
        sys.setprofile(lambda *_: events.append(None))
        try:
            compare_rules(first, second, Comparison())
        finally:
            sys.setprofile(None)
        return len(events)

    assert calls(2000) < 5 * calls(500)
