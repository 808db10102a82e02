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
from hushrules.privacy.rounding import Ladder, Step, site_step
from hushrules.privacy.spread import Spread
from hushrules.statistics.cells import cell_margins
from hushrules.statistics.counts import by_part, open_all_hold, open_counts, spread_margin
from hushrules.statistics.joint import Joint
from hushrules.statistics.secret_rounding import ROUNDING_BITS, sum_in_steps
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


async def open_table(study: Study, joint: Joint, layout: Layout, rows: Step) -> tuple[Mask, Steps]:
    """Secret inputs: the sites' counts, of these `rows` in all.

    Output and all that it reveals: which counts have the spread, and the steps of those that do
    not follow from others. Among thousands of rows, also the step of each kept column's gaps. Both
    are laid out as by `with_totals`.
    """
    totals = cache(lambda site: layout.with_totals(own_cells(layout, site)))
    spread, most = Spread.of(study.privacy, len(joint.holders)), int(rows.high)
    has_spread = await _open_spread(joint, layout, totals, spread)
    steps = np.full(has_spread.shape, None, object)

    async def open_steps(about: str, asked: Mask, ladder: Ladder, own_step: int = 0) -> None:
        if asked.any():
            bits = ROUNDING_BITS if own_step else bits_for(most)
            counts = await sum_in_steps(joint, lambda site: totals(site)[asked], own_step, bits)
            found = await open_counts(joint.calculator, "counts", about, counts, ladder, most)
            steps[asked] = np.fromiter(found, object)

    (is_known_line, is_gap, is_all), narrow = layout.masks, Ladder.of_counts(study.privacy)
    await open_steps("Table 1, in all rows", has_spread & is_all, narrow)
    # Among this few rows no step is cut, so known and missing rows follow from each other closely.
    sizes = layout.sizes_in(steps, rows)
    is_small = [size is not None and size.low < narrow.uncut for size in sizes]
    if not is_small[0]:
        # They need no spread, so each site rounds its own, and a few at one site do not show.
        gaps = is_gap & is_all & has_spread[layout.lines + layout.owners]
        await open_steps("Table 1, gaps in all rows", gaps, narrow, site_step(study.privacy))
    within = has_spread & ~is_all & ~(is_known_line & is_small)
    await open_steps("Table 1, within groups", within, Ladder.of_counts(study.privacy, wide=True))
    return has_spread, steps


async def _open_spread(
    joint: Joint, layout: Layout, totals: Callable[[Site], Indices], spread: Spread
) -> Mask:
    """Which counts have the spread, and so may be opened.

    Nothing more is asked within a column, a value or a group that lacks it.
    """
    has_spread = np.zeros((layout.lines + len(layout.names), 1 + layout.groups), bool)
    is_known_line, is_gap, is_all = layout.masks

    async def ask(about: str, *asked: Mask) -> None:
        """With several masks, one verdict is for a count of each together."""
        verdicts = np.ones(asked[0].sum(), bool)
        if spread.cap and len(verdicts):
            margins = await cell_margins(joint, lambda s: [totals(s)[own] for own in asked], spread)
            verdicts = await open_all_hold(joint, "spread", about, *by_part(margins))
        for own in asked:
            has_spread[own] = verdicts

    def is_well_known() -> Mask:
        return has_spread[layout.lines + layout.owners]

    await ask("whether each column's known values have the spread", is_known_line & is_all)
    is_target = np.array([name == layout.target for name in layout.names])[layout.owners, None]
    # A number's one line would repeat its known rows.
    is_value = ~is_known_line & ~is_gap & ((layout.sizes > 2)[layout.owners, None] | is_target)
    await ask("whether each of their values has", is_value & is_all & is_well_known())
    is_group = np.append(False, has_spread[layout.span(layout.target), 0] if layout.target else [])
    if not is_group.any():
        return has_spread

    is_inside = has_spread[:, :1] & ~is_target & is_group
    asked = is_inside[layout.lines :]
    has_spread[layout.lines :][asked] = await _open_known(joint, layout, totals, spread, asked)

    def by_group(cells: Mask) -> list[Mask]:
        """The lines that have a cell in every group."""
        in_all = cells.sum(axis=1, keepdims=True) == is_group.sum()
        return [in_all & (np.arange(len(is_group)) == group) for group in np.flatnonzero(is_group)]

    # A thin count would follow from its line's others: closely with two groups, and exactly if
    # it is one of gaps that many columns share.
    gaps, values = is_gap & ~is_all & is_well_known(), is_inside & is_value & is_well_known()
    if is_group[1:-1].all():  # or what is left would be a withheld group's
        await ask("whether its gaps have in every group", *by_group(gaps))
    if is_group.sum() == 2:
        await ask("whether each value has in both groups", *by_group(values))
    else:
        await ask("whether each value has in each group", values)
    return has_spread


async def _open_known(
    joint: Joint, layout: Layout, totals: Callable[[Site], Indices], spread: Spread, asked: Mask
) -> Mask:
    """Opens whether the `asked` columns' known rows within groups have the plain spread.

    A site's own gaps must not move the bar from column to column, or many columns would count the
    others' rows. They would move the stricter spread's, so this is the plain one. And a site that
    they leave with under `min_rows` counts as having none.
    """

    def own(site: Site) -> Indices:
        known, gaps = totals(site)[layout.lines :], totals(site)[layout.gaps]
        return np.where((known < spread.cap) & (gaps > 0), 0, known)[asked]

    if not (spread.cap and asked.any()):
        return np.ones(asked.sum(), bool)
    about = "whether each column's known values in each group have the spread"
    return await open_all_hold(joint, "spread", about, await spread_margin(joint, own, spread))
