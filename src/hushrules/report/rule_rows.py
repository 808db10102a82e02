"""The rules as the pages list them: numbered, with their lift and their marks."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from hushrules.report.lift import Lift, published_lift
from hushrules.rules.listing import shorter_places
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
    extension: Extension | None  # only in the thesis's search
    refines: tuple[int, Rule] | None  # only in the tested search, and not if it refines a step


def rule_rows(result: Result) -> list[RuleRow]:
    rules = result.rules
    extensions = {} if result.is_tested else _idle_extensions(rules)
    places = shorter_places(rules) if result.is_tested else {}
    return [
        RuleRow(
            number,
            rule,
            published_lift(rule, result.settings.privacy.digits),
            tuple(column for column, _ in rule.terms),
            extensions.get(number),
            (places[rule] + 1, rules[places[rule]]) if rule in places else None,
        )
        for number, rule in enumerate(rules, 1)
    ]


def strongest(rows: Sequence[RuleRow], digits: int) -> RuleRow | None:
    """The rule that says most about its outcome. Of tested rules, each outcome's first does."""
    firsts = {row.rule.target: row for row in reversed(rows)}
    rivals = [row for row in rows if not row.rule.is_tested or firsts[row.rule.target] is row]
    return max(rivals, key=lambda row: _correlation(row.rule, 10**-digits / 2), default=None)


def _correlation(rule: Rule, least: float) -> float:
    """Between conditions and outcome. `least` stands in for a share that was rounded to 0."""
    base = rule.base or least
    meeting = rule.c * base / (rule.p or least)
    gain = rule.p - (rule.expected or base)
    return gain * (meeting / max((1 - meeting) * (1 - base), least**2) / base) ** 0.5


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
