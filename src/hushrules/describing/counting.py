"""Table 1's counts.

A site's own gaps shift where the steps of these counts begin for it, so every count that repeats
others is one more edge that it can use. Hence the sites even out such counts, one without the
spread is never opened, those within groups get wide steps, and of a column's known and missing rows
only one is opened if the other follows closely enough.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import Mask
from hushrules.describing.verdicts import Verdicts
from hushrules.privacy.rounding import Ladder, Step, site_step, slack
from hushrules.privacy.spread import Spread
from hushrules.statistics.counts import open_counts
from hushrules.statistics.evening import evened_bits, joint_moves, line_moves, moves_within_groups
from hushrules.statistics.joint import Joint
from hushrules.statistics.lines import Layout
from hushrules.statistics.secret_rounding import ROUNDING_BITS, sum_in_steps
from hushrules.study.settings import Study

Steps = NDArray[np.object_]  # each a `Step` or None


def sizes_in(layout: Layout, steps: Steps, rows: Step) -> list[Any]:
    """The step of all rows, and then that of each group or None."""
    return [rows, *(steps[layout.span(layout.target), 0] if layout.target else [None])]


async def open_table(
    study: Study, joint: Joint, layout: Layout, rows: Step
) -> tuple[Mask, Steps, Mask]:
    """Secret inputs: the sites' counts, of these `rows` in all.

    Output and all that it reveals: which counts have the spread, and the steps of those that do
    not follow from others. Among thousands of rows, also the step of each kept column's gaps. Both
    are laid out as by `with_totals`. Last, with groups, the lines that are alike.
    """
    totals = cache(lambda site: layout.with_totals(site.table.total(layout.cells)))
    sites = len(joint.holders)
    spread, limit = Spread.of(study.privacy, sites), slack(study.privacy, sites)
    unit = spread.cap
    most = int(rows.high) + limit + unit
    moves = cache(lambda site: line_moves(layout, site, totals(site), unit))
    verdicts = Verdicts(joint, layout, totals, moves, spread)
    await verdicts.open()
    has_spread, (is_known_line, is_gap, is_all) = verdicts.has_spread, layout.masks
    is_given = (has_spread & ~is_gap & ~is_known_line)[:, 0]
    evened = cache(lambda s: moves_within_groups(layout, totals(s), moves(s), is_given, unit))
    steps = np.full(has_spread.shape, None, object)

    async def open_steps(about: str, asked: Mask, ladder: Ladder, own_step: int = 0) -> None:
        if not asked.any():
            return
        bits = ROUNDING_BITS if own_step else evened_bits(joint, most, limit)
        counts = await sum_in_steps(joint, lambda site: totals(site)[asked], own_step, bits)
        if not own_step:
            moved = await joint_moves(joint, lambda s: evened(s)[0][asked], unit, limit, bits)
            counts = counts + moved
        if (asked & ~is_all).any():
            # Summed by itself, as beside the moves it would take them to the slack and show them.
            blur = await joint_moves(joint, lambda s: evened(s)[1][asked], unit, unit, bits)
            counts = counts + blur
        found = await open_counts(joint.calculator, "counts", about, counts, ladder, most)
        steps[asked] = np.fromiter(found, object)

    narrow = Ladder.of_counts(study.privacy)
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
    return has_spread, steps, verdicts.is_alike
