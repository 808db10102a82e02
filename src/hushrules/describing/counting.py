"""Table 1's counts.

Each column has a table with a line for each value and one for its gaps, split into groups by the
target, of which the last holds the rows that lack it. A site's own gaps shift where the steps of
these counts begin for it, so every count that repeats others is one more edge that it can use.
Hence a count without the spread is never opened, those within groups get wide steps, and of a
column's known and missing rows only one is opened if the other follows closely enough.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import Indices, bits_for, starts
from hushrules.privacy.rounding import Ladder, Step
from hushrules.privacy.spread import Spread
from hushrules.statistics.cells import cell_margins
from hushrules.statistics.counts import open_all_hold, open_counts
from hushrules.statistics.joint import Joint
from hushrules.statistics.site import Site
from hushrules.study.settings import Study
from hushrules.study.table import Table, is_known

Mask = NDArray[np.bool_]
Steps = NDArray[np.object_]  # each a `Step` or None


class Layout(NamedTuple):
    """Where each column's lines are. A number has one line for all its values."""

    names: list[str]
    sizes: Indices  # with the line for gaps, which is last
    target: str | None
    groups: int

    @classmethod
    def of(cls, study: Study, target: str | None) -> "Layout":
        sizes = np.array([(len(c.categories) or 1) + 1 for c in study.columns.values()])
        groups = len(study.columns[target].categories) + 1 if target else 1
        return cls(list(study.columns), sizes, target, groups)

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

    def sizes_in(self, steps: Steps, rows: Step) -> list[Any]:
        """The step of all rows, and then that of each group or None."""
        return [rows, *(steps[self.span(self.target), 0] if self.target else [None])]

    def with_totals(self, cells: Indices) -> Indices:
        """Then a line for each column's known values, and first a group of all rows."""
        known = np.add.reduceat(cells, starts(self.sizes)) - cells[self.gaps]
        lines = np.concatenate([cells, known])
        return np.column_stack([lines.sum(axis=1), lines])


def own_cells(layout: Layout, site: Site) -> Indices:
    return site.table.total(partial(_cells, layout))


def _cells(layout: Layout, part: Table) -> Indices:
    def lines(name: str, size: int) -> Indices:
        values = part.columns[name]
        codes = 0 if values.dtype.kind == "f" else values.astype(np.intp)
        return np.where(is_known(values), codes, size - 1)

    groups = lines(layout.target, layout.groups) if layout.target else 0
    tables = [
        np.bincount(lines(name, size) * layout.groups + groups, minlength=size * layout.groups)
        for name, size in zip(layout.names, layout.sizes.tolist(), strict=True)
    ]
    return np.concatenate(tables).reshape(-1, layout.groups)


async def open_table(study: Study, joint: Joint, layout: Layout, rows: Step) -> Steps:
    """Secret inputs: the sites' counts, of these `rows` in all.

    Output: the steps of some counts, laid out as by `with_totals`, and None for the others.
    It also reveals which counts have the spread.
    """
    totals = cache(lambda site: layout.with_totals(own_cells(layout, site)))
    spread, most = Spread.of(study.privacy, len(joint.holders)), int(rows.high)
    has_spread = await _open_spread(joint, layout, totals, spread)
    steps = np.full(has_spread.shape, None, object)

    async def open_steps(about: str, asked: Mask, ladder: Ladder) -> None:
        if asked.any():
            counts = await joint.sum(lambda site: totals(site)[asked], bits_for(most))
            found = await open_counts(joint.calculator, "counts", about, counts, ladder, most)
            steps[asked] = np.fromiter(found, object)

    (is_known_line, is_gap, is_all), narrow = layout.masks, Ladder.of_counts(study.privacy)
    await open_steps("Table 1, in all rows", has_spread & is_all, narrow)

    asked = has_spread & ~is_all
    asked[layout.gaps] = has_spread[layout.lines :]
    # Among this few rows no step is cut, so the difference of two is off by only a few rows.
    is_small = [
        size is not None and size.low < narrow.uncut for size in layout.sizes_in(steps, rows)
    ]
    follows = np.where(is_all, is_gap, is_known_line) & is_small
    wide = Ladder.of_counts(study.privacy, wide=True)
    await open_steps("Table 1, of gaps and within groups", asked & ~follows, wide)
    return steps


async def _open_spread(
    joint: Joint, layout: Layout, totals: Callable[[Site], Indices], spread: Spread
) -> Mask:
    """Which counts of values and of known rows have the spread, and so may be opened.

    Nothing more is asked within a column, a value or a group that lacks it.
    """
    has_spread = np.zeros((layout.lines + len(layout.names), 1 + layout.groups), bool)
    is_known_line, is_gap, is_all = layout.masks

    async def ask(about: str, asked: Mask) -> None:
        if spread.cap and asked.any():
            margins = await cell_margins(joint, lambda site: totals(site)[asked], spread)
            has_spread[asked] = await open_all_hold(joint, "spread", about, *margins)
        else:
            has_spread[asked] = True

    await ask("whether each column's known values have the spread", is_known_line & is_all)
    is_target = np.array([name == layout.target for name in layout.names])
    # A number's one line would repeat its known rows.
    is_split = has_spread[layout.lines :, 0] & ((layout.sizes > 2) | is_target)
    is_value = is_split[layout.owners, None] & ~is_known_line & ~is_gap
    await ask("whether each of their values has", is_value & is_all)
    if not layout.target:
        return has_spread

    is_group = np.append(False, has_spread[layout.span(layout.target), 0])
    is_inside = has_spread[:, :1] & ~is_target[layout.owners, None] & is_group
    await ask("whether each of those has within each group", is_inside)
    if is_group.sum() == 2:  # a value's count in one would give that in the other
        in_both = has_spread[:, is_group].all(axis=1, keepdims=True)
        has_spread[:, is_group] &= is_known_line | in_both
    return has_spread
