"""The plot of P against C: its axes, and the colours that tie its points to the rules."""

from collections.abc import Iterable, Sequence
from itertools import count
from math import ceil, cos, dist, sin, sqrt
from typing import NamedTuple

from hushrules.rules.phrases import Columns, Term, term_text
from hushrules.rules.rule import Rule

_COLOURS = 6  # the classes c0 to c5 in page.css
_MOST_NUMBERED = 40  # with more points, numbers would hide each other
_DIAMETER = 17  # of a numbered point
_GOLDEN_ANGLE = 2.39996

Place = tuple[float, float]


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
    places: list[Place]  # where each rule's figures lie
    points: list[Place]  # where it is drawn
    outcomes: dict[Term, int]  # each outcome's position
    colours: dict[Term, int]
    legend: list[str]  # what each colour stands for; empty if there is only one


def rule_plot(rules: Sequence[Rule], columns: Columns) -> RulePlot:
    outcomes = list(dict.fromkeys(rule.target for rule in rules))
    colours, legend = _colour(outcomes, columns)
    c = Axis(_first_tenth(rule.c for rule in rules), 48, 344)
    p = Axis(_first_tenth(rule.p for rule in rules), 300, 16)
    numbered = len(rules) <= _MOST_NUMBERED
    places = [(c.at(rule.c), p.at(rule.p)) for rule in rules]
    return RulePlot(
        c,
        p,
        numbered,
        places,
        _set_apart(places, c, p) if numbered else places,
        {outcome: position for position, outcome in enumerate(outcomes)},
        colours,
        legend,
    )


def _set_apart(places: list[Place], c: Axis, p: Axis) -> list[Place]:
    """Each point at the first free spot on a spiral around its place."""
    points: list[Place] = []
    for x, y in places:
        for turn in count():
            radius, angle = 2 * sqrt(turn), turn * _GOLDEN_ANGLE
            point = round(x + radius * cos(angle), 1), round(y + radius * sin(angle), 1)
            is_inside = c.start <= point[0] <= c.end and p.end <= point[1] <= p.start
            if is_inside and all(dist(point, other) >= _DIAMETER for other in points):
                points.append(point)
                break
    return points


def _first_tenth(shares: Iterable[float]) -> int:
    return min(max(ceil(min(shares, default=0) * 10) - 1, 0), 5)


def _colour(outcomes: list[Term], terms: Columns) -> tuple[dict[Term, int], list[str]]:
    """A colour for each outcome, or failing that for each outcome's column, or one for all."""
    if len(outcomes) <= _COLOURS:
        return {term: i for i, term in enumerate(outcomes)}, [term_text(t, terms) for t in outcomes]
    columns = list(dict.fromkeys(column for column, _ in outcomes))
    if 1 < len(columns) <= _COLOURS:
        return {term: columns.index(term[0]) for term in outcomes}, columns
    return dict.fromkeys(outcomes, 0), []
