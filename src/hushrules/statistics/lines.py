"""A site's rows, counted by column: a line for each value, and one for the gaps.

A number has one line for all its values. A target splits each line into groups, of which the last
holds the rows that lack it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hushrules.base.arrays import Indices, Mask, starts
from hushrules.statistics.site import Site
from hushrules.study.settings import Study
from hushrules.study.table import Table, is_known

Own = Callable[[Site], Indices]  # a site's table `with_totals`


class Layout(NamedTuple):
    """Where each column's lines are in one long table."""

    names: list[str]
    sizes: Indices  # with the line for gaps, which is last
    target: str | None
    groups: int
    numbers: list[str]

    @classmethod
    def of(cls, study: Study, target: str | None) -> "Layout":
        sizes = np.array([(len(c.categories) or 1) + 1 for c in study.columns.values()])
        groups = len(study.columns[target].categories) + 1 if target else 1
        numbers = [name for name, column in study.columns.items() if column.is_number]
        return cls(list(study.columns), sizes, target, groups, numbers)

    @property
    def lines(self) -> int:
        return int(self.sizes.sum())

    @property
    def gaps(self) -> Indices:
        return np.cumsum(self.sizes) - 1

    @property
    def owners(self) -> Indices:
        """The column of each line of a table `with_totals`."""
        columns = np.arange(len(self.sizes))
        return np.append(np.repeat(columns, self.sizes), columns)

    @property
    def masks(self) -> tuple[Mask, Mask, Mask]:
        """In a table `with_totals`: the lines of known values, those of gaps, and all rows."""
        place, group = np.ogrid[: self.lines + len(self.names), : 1 + self.groups]
        return place >= self.lines, np.isin(place, self.gaps), group == 0

    def span(self, name: str) -> slice:
        place = self.names.index(name)
        return slice(self.gaps[place] + 1 - self.sizes[place], self.gaps[place] + 1)

    def place(self, name: str, code: int | None) -> int:
        """In a table `with_totals`: the line of this value, or without one that of all known."""
        return self.lines + self.names.index(name) if code is None else self.span(name).start + code

    def with_totals(self, cells: Indices) -> Indices:
        """Then a line for each column's known values, and first a group of all rows."""
        known = np.add.reduceat(cells, starts(self.sizes)) - cells[self.gaps]
        lines = np.concatenate([cells, known])
        return np.column_stack([lines.sum(axis=1), lines])

    def of_rows(self, name: str, part: Table) -> Indices:
        """Each row's line among those of this column."""
        values, span = part.columns[name], self.span(name)
        codes = 0 if values.dtype.kind == "f" else values.astype(np.intp)
        return np.where(is_known(values), codes, span.stop - span.start - 1)

    def cells(self, part: Table) -> Indices:
        """The rows on each line, by group."""
        groups = self.of_rows(self.target, part) if self.target else 0
        tables = [
            np.bincount(
                self.of_rows(name, part) * self.groups + groups, minlength=size * self.groups
            )
            for name, size in zip(self.names, self.sizes.tolist(), strict=True)
        ]
        return np.concatenate(tables).reshape(-1, self.groups)
