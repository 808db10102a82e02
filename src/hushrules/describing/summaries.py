"""From the steps that were opened to each column's counts. All of it is done in the clear."""

from itertools import compress
from typing import Any, NamedTuple

from hushrules.base.arrays import Mask
from hushrules.describing.counting import Steps, sizes_in
from hushrules.describing.table_one import KNOTS, Summary
from hushrules.privacy.rounding import Step
from hushrules.statistics.lines import Layout
from hushrules.study.settings import Study


class Opened(NamedTuple):
    """The steps of Table 1's counts. A place is 0 for all rows, or 1 more than a group's code."""

    study: Study
    layout: Layout
    rows: Step
    has_spread: Mask
    steps: Steps
    is_alike: Mask

    def size(self, place: int) -> Step:
        return sizes_in(self.layout, self.steps, self.rows)[place]

    def is_given(self, name: str, place: int) -> bool:
        return self.has_spread[self.layout.place(name, None), place]

    def alike(self, name: str) -> tuple[str | None, ...]:
        lines = [*(self.study.columns[name].categories or [KNOTS]), None]
        return tuple(compress(lines, self.is_alike[self.layout.span(name)]))

    def summary(self, name: str, place: int) -> Summary:
        values, size = self.study.columns[name].categories, int(self.size(place).low)
        if place and name == self.layout.target:
            return Summary(size, 0, dict.fromkeys(values, 0) | {values[place - 1]: size})
        if not self.is_given(name, place):
            return Summary()
        missing, step = self._missing(name, place), self._known(name, place)
        known = int(step.low) if step else None if missing is None else size - missing
        if len(values) == 1:
            return Summary(known, missing, {} if known is None else {values[0]: known})
        counts = {
            value: int(step.low)
            for value, step in zip(values, self.steps[self.layout.span(name), place], strict=False)
            if step
        }
        return Summary(known, missing, counts)

    def _known(self, name: str, place: int) -> Any:
        return self.steps[self.layout.place(name, None), place]

    def _missing(self, name: str, place: int) -> int | None:
        """Gaps that were not opened follow from the total, but not their split by group."""
        if step := self.steps[self.layout.span(name), place][-1]:
            return int(step.low)
        if place:
            return None if self._missing(name, 0) else 0
        return int(max(self.rows.low - self._known(name, 0).low, 0))
