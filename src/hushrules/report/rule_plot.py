"""The plot of P against C: its axes, and the colours that tie its points to the rules."""

from collections.abc import Iterable, Sequence
from math import ceil
from typing import NamedTuple

from hushrules.rules.rule import Rule, Term, term_text

_COLOURS = 6  # the classes c0 to c5 in page.css
_MOST_NUMBERED = 40  # with more points, numbers would hide each other


class Axis(NamedTuple):
    """Runs from `first_tenth` tenths to 1, between two coordinates of the picture."""

    first_tenth: int
    start: int
    end: int

    def at(self, share: float) -> float:
        along = (share * 10 - self.first_tenth) / (10 - self.first_tenth)
        return round(self.start + along * (self.end - self.start), 1)

    @property
    def ticks(self) -> list[float]:
        return [tenth / 10 for tenth in range(self.first_tenth, 11)]


class RulePlot(NamedTuple):
    c: Axis
    p: Axis
    numbered: bool
    outcomes: dict[Term, int]  # each outcome's position
    colours: dict[Term, int]
    legend: list[str]  # what each colour stands for; empty if there is only one


def rule_plot(rules: Sequence[Rule]) -> RulePlot:
    outcomes = list(dict.fromkeys(rule.target for rule in rules))
    colours, legend = _colour(outcomes)
    return RulePlot(
        Axis(_first_tenth(rule.c for rule in rules), 48, 344),
        Axis(_first_tenth(rule.p for rule in rules), 300, 16),
        len(rules) <= _MOST_NUMBERED,
        {outcome: position for position, outcome in enumerate(outcomes)},
        colours,
        legend,
    )


def _first_tenth(shares: Iterable[float]) -> int:
    return min(max(ceil(min(shares, default=0) * 10) - 1, 0), 5)


def _colour(outcomes: list[Term]) -> tuple[dict[Term, int], list[str]]:
    """A colour for each outcome, or failing that for each outcome's column, or one for all."""
    if len(outcomes) <= _COLOURS:
        return {term: i for i, term in enumerate(outcomes)}, list(map(term_text, outcomes))
    columns = list(dict.fromkeys(column for column, _ in outcomes))
    if 1 < len(columns) <= _COLOURS:
        return {term: columns.index(term[0]) for term in outcomes}, columns
    return dict.fromkeys(outcomes, 0), []
