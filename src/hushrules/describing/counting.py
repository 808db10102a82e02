"""Table 1's counts, opened so that all of them together leave a small cell its whole step.

Each column has a table with a line for each value and one for its gaps, split into groups by the
target, of which the last holds the rows that lack it. In each group, the loose rows of the cells
without the spread are counted with the largest cell that has it. Every total is then taken from
that table, so none tells more of those rows than the cells do. Only the remainder of a sum of
loose rows ever moves, which keeps each figure within a step of the truth.
"""

from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import Indices, Integers, bits_for, starts, whole_numbers
from hushrules.base.calculator import Margin, Ratios, Secret
from hushrules.privacy.rounding import Ladder
from hushrules.privacy.spread import Spread
from hushrules.statistics.cells import Cells, cell_spread, remainder, sum_cells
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

    def by_column(self, cells: Integers) -> Integers:
        return np.add.reduceat(cells, starts(self.sizes))

    def with_totals(self, cells: Indices) -> Indices:
        """Then a line for each column's known values, and first a group of all rows."""
        lines = np.concatenate([cells, self.by_column(cells) - cells[self.gaps]])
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

    Output: the counts, laid out as by `with_totals`, and None for one that is withheld.
    Also reveals which cells have the spread where their group or their column is left out.
    """
    calculator, spread = joint.calculator, Spread.of(study.privacy, len(joint.holders))
    local = cache(partial(own_cells, layout))
    most = rows + 2 * spread.cap
    strict = cell_spread(study.privacy, len(joint.holders))
    bits = bits_for(most + strict.needed + spread.cap * layout.groups * int(layout.sizes.max()))
    about = "which cells of Table 1 have the spread"
    cells = await sum_cells(joint, "spread", about, local, strict, bits)

    def totals(site: Site) -> Indices:
        return layout.with_totals(local(site))

    has_spread = np.ones((layout.lines + len(layout.names), 1 + layout.groups), bool)
    if spread.cap:
        unasked = has_spread.copy()
        unasked[: layout.lines, 1:] = strict != spread
        has_spread[: layout.lines, 1:] = cells.has_spread
        margin = await spread_margin(joint, lambda site: totals(site)[unasked], spread)
        has_spread[unasked] = await open_all_hold(joint, "spread", "which totals have it", margin)
        figures = _Blunting(joint, layout, cells, spread.cap, bits).figures()
    else:
        figures = await joint.sum(totals, bits)

    is_shown = _shown(layout, has_spread)
    table = np.full(is_shown.shape, None, object)
    ladder, rounded = Ladder.of_counts(study.privacy), is_shown & has_spread
    rounded[layout.gaps] |= rounded[layout.lines :]  # the total less the known would give them
    if rounded.any():
        secret = figures.reshape(-1)[np.flatnonzero(rounded)]
        steps = await open_counts(calculator, "counts", "Table 1", secret, ladder, most)
        lows = [int(step.low) for step in steps]
        table[rounded] = np.maximum(lows, spread.needed * has_spread[rounded]).tolist()
    if (unspread := is_shown & ~rounded).any():
        enough = await spread_margin(
            joint, lambda site: totals(site)[unspread], Spread(spread.cap, spread.cap)
        )
        about = "which counts without the spread are under min_rows"
        is_few = await open_all_hold(
            joint, "counts", about, Margin(-1 - enough.values, enough.bits)
        )
        table[unspread] = np.where(is_few, 0, np.full(len(is_few), None))
    return table


def _shown(layout: Layout, has_spread: Mask) -> Mask:
    """The columns whose known values have the spread, in all rows and in the groups that do."""
    columns = has_spread[layout.lines :, 0]
    groups = has_spread[layout.span(layout.target) if layout.target else slice(0), 0][:-1]
    return np.outer(np.append(columns[layout.owners], columns), [True, *groups, False])


class _Blunting:
    """Moves the loose rows. It reveals nothing, not even which cell is the largest."""

    def __init__(self, joint: Joint, layout: Layout, cells: Cells, unit: int, bits: int) -> None:
        self._calculator, self._layout, self._cells = joint.calculator, layout, cells
        self._unit, self._bits = unit, bits

    def figures(self) -> Secret:
        """Laid out as by `with_totals`."""
        calculator, layout, (counts, _, loose) = self._calculator, self._layout, self._cells
        gained = self._gained()
        sums = calculator.linear(
            lambda *moved: np.stack([rows.sum(axis=1) for rows in moved]),
            *(gained, loose),
            shape=(2, layout.lines),
        )
        net = self._remainder(sums, layout.groups)

        def with_totals(counts: Integers, cells: Integers, net: Integers) -> Integers:
            lines = np.column_stack([counts.sum(axis=1) + net[0] - net[1], cells])
            # A group is as large as the target's own table has it.
            groups = lines[layout.span(layout.target or layout.names[0]), 1:].sum(axis=0)
            rows = np.append(counts[: layout.sizes[0]].sum(), groups)
            return np.concatenate([lines, rows - lines[layout.gaps]])

        shape = (layout.lines + len(layout.names), 1 + layout.groups)
        return calculator.linear(with_totals, counts, counts + gained - loose, net, shape=shape)

    def _gained(self) -> Secret:
        calculator, layout, (counts, has_spread, loose) = (
            self._calculator,
            self._layout,
            self._cells,
        )
        # A group without such a cell hands its loose rows to the first that has one.
        can_host = np.logical_or.reduceat(has_spread, starts(layout.sizes))
        hosts = np.where(can_host, np.arange(layout.groups), can_host.argmax(axis=1)[:, None])

        def handed(loose: Integers) -> Integers:
            rows = np.zeros(hosts.shape, object)
            np.add.at(rows, (np.arange(len(hosts))[:, None], hosts), layout.by_column(loose))
            return rows

        spare = self._remainder(
            calculator.linear(handed, loose, shape=hosts.shape),
            layout.groups * int(layout.sizes.max()),
        )
        eligible = whole_numbers(has_spread * 1)
        sizes = calculator.linear(
            lambda n: (n * eligible).T.reshape(-1), counts, shape=(counts.size,)
        )
        marks = calculator.mark_best(
            Ratios(sizes, sizes * 0 + 1, self._bits), np.tile(layout.sizes, layout.groups)
        )
        return calculator.quadratic(
            lambda marks, spare: (
                marks.reshape(layout.groups, -1).T * spare[layout.owners] * eligible
            ),
            *(marks, spare),
            shape=counts.shape,
        )

    def _remainder(self, sums: Secret, terms: int) -> Secret:
        return remainder(self._calculator, sums, self._unit, terms * (self._unit - 1), self._bits)
