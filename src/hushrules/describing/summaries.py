"""From the steps that were opened to each column's counts. All of it is done in the clear."""

from typing import NamedTuple

from hushrules.describing.counting import Layout, Steps
from hushrules.describing.table_one import Summary
from hushrules.privacy.rounding import Ladder, Step
from hushrules.study.settings import Study


class Opened(NamedTuple):
    """The steps of Table 1's counts. A place is 0 for all rows, or 1 more than a group's code."""

    study: Study
    layout: Layout
    steps: Steps
    rows: Step

    def size(self, place: int) -> Step:
        return self.layout.sizes_in(self.steps, self.rows)[place]

    def surely_known(self, name: str, place: int) -> int:
        known, missing = self._known_and_missing(name, place)
        if known or not missing:
            return int(known.low) if known else 0
        return int(self.size(place).low - missing.high + 1)

    def summary(self, name: str, place: int) -> Summary:
        values, size = self.study.columns[name].categories, self.size(place)
        if place and name == self.layout.target:
            counts = dict.fromkeys(values, 0) | {values[place - 1]: int(size.low)}
            return Summary(int(size.low), 0, counts)
        known, missing = self._known_and_missing(name, place)
        if not (known or missing):
            return Summary()
        known_rows, missing_rows = _given(known, size, missing), _given(missing, size, known)
        if len(values) == 1:
            return Summary(known_rows, missing_rows, {values[0]: known_rows})
        rare = self._evidently_rare(name)
        counts = {
            value: int(step.low) if step else 0
            for value, step in zip(values, self.steps[self.layout.span(name), place], strict=False)
            if step or value in rare
        }
        return Summary(known_rows, missing_rows, counts)

    def _known_and_missing(self, name: str, place: int) -> tuple[Step | None, Step | None]:
        layout, column = self.layout, self.layout.names.index(name)
        return self.steps[layout.lines + column, place], self.steps[layout.gaps[column], place]

    def _evidently_rare(self, name: str) -> list[str]:
        """The withheld values, if the others leave so few rows that each can be given as 0."""
        values, (known, _) = self.study.columns[name].categories, self._known_and_missing(name, 0)
        steps = dict(zip(values, self.steps[self.layout.span(name), 0], strict=False))
        given = sum(step.low for step in steps.values() if step)
        if not known or known.high - given > Ladder.of_counts(self.study.privacy, True).width:
            return []
        return [value for value, step in steps.items() if not step]


def _given(step: Step | None, whole: Step, rest: Step | None) -> int:
    """A count from its own step or, without one, from those of the whole and of the rest."""
    return int(step.low if step else max(whole.low - (rest.low if rest else 0), 0))
