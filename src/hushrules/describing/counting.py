"""Table 1's counts.

Each column has a table with a line for each value and one for its gaps, split into groups by the
target, of which the last holds the rows that lack it. A count is opened as the same step that a
rule or a hypothesis would give it, since two roundings of one count together are finer than either.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import Indices, Integers, bits_for, starts
from hushrules.base.calculator import Margin
from hushrules.privacy.rounding import Ladder
from hushrules.privacy.spread import Spread
from hushrules.statistics.cells import cell_margins
from hushrules.statistics.counts import open_all_hold, open_counts, spread_margin
from hushrules.statistics.joint import Joint
from hushrules.statistics.site import Site
from hushrules.study.settings import Study
from hushrules.study.table import Table, is_known

Mask = NDArray[np.bool_]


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
        """The column of each line."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def span(self, name: str) -> slice:
        place = self.names.index(name)
        return slice(self.gaps[place] + 1 - self.sizes[place], self.gaps[place] + 1)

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


async def open_table(study: Study, joint: Joint, layout: Layout, rows: int) -> Integers:
    """Secret inputs: the sites' counts, of at most `rows` rows in all.

    Output and all that it reveals: the counts, laid out as by `with_totals`, and None for one that
    is withheld.
    """
    spread = Spread.of(study.privacy, len(joint.holders))
    totals = cache(lambda site: layout.with_totals(own_cells(layout, site)))
    is_shown, is_rounded = await _open_spread(joint, layout, totals, spread)
    table = np.full(is_shown.shape, None, object)
    if is_rounded.any():
        counts = await joint.sum(lambda site: totals(site)[is_rounded], bits_for(rows))
        ladder = Ladder.of_counts(study.privacy)
        steps = await open_counts(joint.calculator, "counts", "Table 1", counts, ladder, rows)
        table[is_rounded] = [int(step.low) for step in steps]
    if (unspread := is_shown & ~is_rounded).any():
        enough = await spread_margin(
            joint, lambda site: totals(site)[unspread], Spread(spread.cap, spread.cap)
        )
        about = "which counts without the spread are under min_rows"
        is_few = await open_all_hold(
            joint, "counts", about, Margin(-1 - enough.values, enough.bits)
        )
        table[unspread] = np.where(is_few, 0, np.full(len(is_few), None))
    return table


async def _open_spread(
    joint: Joint, layout: Layout, totals: Callable[[Site], Indices], spread: Spread
) -> tuple[Mask, Mask]:
    """Which counts the table has a place for, and which of those it gives.

    Nothing more is asked of a column or a group that lacks the spread. A count of gaps needs none,
    since the total less the known values would give it.
    """
    has_spread = np.zeros((layout.lines + len(layout.names), 1 + layout.groups), bool)
    place, group = np.ogrid[: len(has_spread), : 1 + layout.groups]
    is_known_line, is_gap = place >= layout.lines, np.isin(place, layout.gaps)

    async def ask(about: str, asked: Mask) -> None:
        if spread.cap and asked.any():
            margins = await cell_margins(joint, lambda site: totals(site)[asked], spread)
            has_spread[asked] = await open_all_hold(joint, "spread", about, *margins)
        else:
            has_spread[asked] = True

    await ask("whether each column's known values have the spread", is_known_line & (group == 0))
    columns = has_spread[layout.lines :, 0]
    is_kept = np.append(columns[layout.owners], columns)[:, None]
    await ask("whether each of their values has", is_kept & ~is_known_line & ~is_gap & (group == 0))
    groups = has_spread[layout.span(layout.target) if layout.target else slice(0), 0][:-1]
    is_shown = is_kept & np.array([True, *groups, False])
    await ask("whether each of those has within each group", is_shown & ~is_gap & (group > 0))
    return is_shown, has_spread | (is_shown & is_gap)
