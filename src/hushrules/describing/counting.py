"""Table 1's counts.

A site's own gaps shift where the steps of these counts begin for it, so every count that repeats
others is one more edge that it can use. Hence the sites even out such counts, one without the
spread is never opened, those within groups get wide steps, and of a column's known and missing rows
only one is opened if the other follows closely enough.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import Indices, Mask
from hushrules.privacy.rounding import Ladder, Step, site_step, slack
from hushrules.privacy.spread import Spread
from hushrules.statistics.counts import by_part, open_all_hold, open_counts, spread_margin
from hushrules.statistics.evening import evened_bits, evened_spread, joint_moves, line_moves
from hushrules.statistics.joint import Joint, Local
from hushrules.statistics.lines import Layout
from hushrules.statistics.secret_rounding import ROUNDING_BITS, sum_in_steps
from hushrules.statistics.site import Site
from hushrules.study.settings import Study

Steps = NDArray[np.object_]  # each a `Step` or None
_Own = Callable[[Site], Indices]  # a table `with_totals`


def sizes_in(layout: Layout, steps: Steps, rows: Step) -> list[Any]:
    """The step of all rows, and then that of each group or None."""
    return [rows, *(steps[layout.span(layout.target), 0] if layout.target else [None])]


async def open_table(study: Study, joint: Joint, layout: Layout, rows: Step) -> tuple[Mask, Steps]:
    """Secret inputs: the sites' counts, of these `rows` in all.

    Output and all that it reveals: which counts have the spread, and the steps of those that do
    not follow from others. Among thousands of rows, also the step of each kept column's gaps. Both
    are laid out as by `with_totals`.
    """
    totals = cache(lambda site: layout.with_totals(site.table.total(layout.cells)))
    sites = len(joint.holders)
    spread, limit = Spread.of(study.privacy, sites), slack(study.privacy, sites)
    most = int(rows.high) + limit
    moves = cache(lambda site: line_moves(layout, site, totals(site), spread.cap))
    has_spread = await _open_spread(joint, layout, totals, moves, spread)
    steps = np.full(has_spread.shape, None, object)

    async def open_steps(about: str, asked: Mask, ladder: Ladder, own_step: int = 0) -> None:
        if not asked.any():
            return
        bits = ROUNDING_BITS if own_step else evened_bits(joint, most, limit)
        counts = await sum_in_steps(joint, lambda site: totals(site)[asked], own_step, bits)
        if not own_step:
            counts = counts + await joint_moves(joint, lambda site: moves(site)[asked], limit, bits)
        found = await open_counts(joint.calculator, "counts", about, counts, ladder, most)
        steps[asked] = np.fromiter(found, object)

    (is_known_line, is_gap, is_all), narrow = layout.masks, Ladder.of_counts(study.privacy)
    await open_steps("Table 1, in all rows", has_spread & is_all, narrow)
    # Among this few rows no step is cut, so known and missing rows follow from each other closely.
    sizes = sizes_in(layout, steps, rows)
    is_small = [size is not None and size.low < narrow.uncut for size in sizes]
    if not is_small[0]:
        # They need no spread, so each site rounds its own, and a few at one site do not show.
        gaps = is_gap & is_all & has_spread[layout.lines + layout.owners]
        await open_steps("Table 1, gaps in all rows", gaps, narrow, site_step(study.privacy))
    within = has_spread & ~is_all & ~(is_known_line & is_small)
    await open_steps("Table 1, within groups", within, Ladder.of_counts(study.privacy, wide=True))
    return has_spread, steps


async def _open_spread(
    joint: Joint, layout: Layout, totals: _Own, moves: _Own, spread: Spread
) -> Mask:
    """Which counts have the spread, and so may be opened.

    Nothing more is asked within a column, a value or a group that lacks it.
    """
    has_spread = np.zeros((layout.lines + len(layout.names), 1 + layout.groups), bool)
    is_known_line, is_gap, is_all = layout.masks

    async def ask(about: str, *asked: Mask) -> None:
        """With several masks, one verdict is for a count of each together."""

        def picked(table: _Own) -> Local:
            return lambda site: [table(site)[own] for own in asked]

        verdicts = np.ones(asked[0].sum(), bool)
        if spread.cap and len(verdicts):
            margins = await evened_spread(joint, picked(totals), picked(moves), spread)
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
    joint: Joint, layout: Layout, totals: _Own, spread: Spread, asked: Mask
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
