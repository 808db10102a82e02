"""The rules as the pages list them: numbered, with their lift and their marks."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from hushrules.report.lift import Lift, published_lift
from hushrules.rules.result import Result
from hushrules.rules.rule import Rule, Term


class Extension(NamedTuple):
    """A rule is rule number `shorter` with the `added` conditions, and its P is no higher."""

    shorter: int
    added: tuple[Term, ...]


class RuleRow(NamedTuple):
    number: int
    rule: Rule
    lift: Lift
    columns: tuple[str, ...]
    extension: Extension | None


def rule_rows(result: Result) -> list[RuleRow]:
    extensions = _idle_extensions(result.rules)
    return [
        RuleRow(
            number,
            rule,
            published_lift(rule, result.settings.privacy.digits),
            tuple(column for column, _ in (*rule.conditions, rule.target)),
            extensions.get(number),
        )
        for number, rule in enumerate(result.rules, 1)
    ]


def _idle_extensions(rules: Sequence[Rule]) -> dict[int, Extension]:
    """By rule number, each rule that adds conditions to another without raising P."""
    # Looking up by first condition spares comparing every pair among thousands of rules.
    starting_with: defaultdict[tuple[Term, Term], list[tuple[int, Rule]]] = defaultdict(list)
    for number, rule in enumerate(rules, 1):
        starting_with[rule.target, rule.conditions[0]].append((number, rule))
    extensions = {}
    for number, rule in enumerate(rules, 1):
        conditions = set(rule.conditions)
        as_good = [
            (other_number, other)
            for term in rule.conditions
            for other_number, other in starting_with[rule.target, term]
            if other.p >= rule.p and conditions > set(other.conditions)
        ]
        if as_good:
            shorter, best = max(as_good, key=lambda found: (found[1].p, -found[0]))
            added = tuple(term for term in rule.conditions if term not in best.conditions)
            extensions[number] = Extension(shorter, added)
    return extensions
