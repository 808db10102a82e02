"""What both methods settle first: the classes, how many rows they rest on, and the features."""

from typing import NamedTuple

import numpy as np

from hushrules.base.calculator import Margin, Ratios
from hushrules.collaboration import task
from hushrules.collaboration.features import ClassMask, Space, class_rows, of_classes
from hushrules.collaboration.scaling import joint_space
from hushrules.privacy.rounding import Ladder
from hushrules.privacy.spread import Spread
from hushrules.statistics.counts import (
    open_all_hold,
    open_counts,
    open_row_count,
    open_steps,
    spread_margin,
)
from hushrules.statistics.joint import COUNT_BITS, Joint
from hushrules.statistics.site import Site
from hushrules.statistics.units import check_units
from hushrules.study.settings import Study


class Plan(NamedTuple):
    """All of it is public."""

    space: Space
    kept: ClassMask
    # Each site lacks at least this many of the rows. None without `min_rows`, or with one table.
    elsewhere: int | None
    # Likewise of each class's rows, for a site that lacks any. Only the secure method asks.
    class_elsewhere: int | None


async def make_plan(study: Study, joint: Joint) -> Plan:
    """Secret inputs: each site's labelled rows. Outputs: the plan, and the step of the row count.

    Reveals nothing else but what `check_units` and `joint_space` do. The classes come first,
    because rows of a class that is left out take no part, and so cannot hide the others.
    """
    joint.calculator.meter.phase("scaling")
    kept = await _kept_classes(study, joint)
    joint = await joint.with_tables(lambda site: of_classes(study, site.table, kept))
    rows = await open_row_count(joint, "the total number of rows of those classes", study.privacy)
    task.check_rows(study, rows)
    elsewhere = class_elsewhere = None
    if study.privacy.min_rows and len(joint.holders) > 1:
        elsewhere = await _rows_elsewhere(study, joint, int(rows.high))
        task.check_rows_elsewhere(study, elsewhere)
    await check_units(study, joint, int(rows.high))
    space = await joint_space(study, joint, rows)
    task.check_features(study, len(space.features))
    if elsewhere and study.collaboration.method == "secure":
        anchors = min(study.collaboration.anchors, room_for_anchors(space, kept, elsewhere))
        class_elsewhere = await _class_rows_elsewhere(space, joint, max(anchors, 1))
    return Plan(space, kept, elsewhere, class_elsewhere)


def room_for_anchors(space: Space, kept: ClassMask, elsewhere: int) -> int:
    """Every score is an equation in the rows that a site lacks, so those set how many there are."""
    numbers = elsewhere * space.columns // task.CELLS_PER_NUMBER
    for_each_class = numbers // (int(kept.sum()) - 1) - len(space.features)
    return min(elsewhere // task.ROWS_PER_ANCHOR, for_each_class)


async def _kept_classes(study: Study, joint: Joint) -> ClassMask:
    def counts(site: Site) -> np.ndarray:
        return class_rows(study, site.table)

    occurs = Margin(await joint.sum(counts, COUNT_BITS) - 1, COUNT_BITS)
    spread = await spread_margin(joint, counts, Spread.of(study.privacy, len(joint.holders)))
    about = "whether each class, in study order, has enough rows at enough sites"
    kept = await open_all_hold(joint, "classes", about, occurs, spread)
    task.check_classes(study, kept.sum(), len(joint.holders))
    return kept


async def _rows_elsewhere(study: Study, joint: Joint, most: int) -> int:
    """Opens the step of the rows outside the largest site, and not which site that is."""
    calculator, sites = joint.calculator, np.array([len(joint.holders)])
    rows = (await joint.each(Site.rows, COUNT_BITS))[:, 0]
    is_largest = calculator.mark_best(Ratios(rows, rows * 0 + 1, COUNT_BITS), sites)
    outside = calculator.quadratic(
        lambda own, mark: (own - own * mark).sum(keepdims=True), rows, is_largest, shape=(1,)
    )
    ladder = Ladder(task.ROWS_ELSEWHERE * study.privacy.min_rows, 2)
    about = "the rows outside the largest site"
    (step,) = await open_counts(calculator, "rows elsewhere", about, outside, ladder, most)
    return int(step.low)


async def _class_rows_elsewhere(space: Space, joint: Joint, anchors: int) -> int:
    """Opens the step of the fewest rows of a class that a site lacks, and not which or where.

    The steps end where they no longer limit the anchors, so most runs open only that.
    """
    study, calculator, most = space.study, joint.calculator, int(space.rows.high)
    ladder = Ladder(study.privacy.min_rows, 1)
    enough = ladder.step(ladder.index_of((anchors * task.CELLS_PER_NUMBER - 1) // space.columns))
    if not enough.low:
        return ladder.unit
    own = await joint.each(lambda site: class_rows(study, site.table), COUNT_BITS)
    lacked = calculator.linear(lambda n: (n.sum(axis=0) - n).reshape(-1), own, shape=(own.size,))
    # A site that has all of a class's rows has none to work out.
    lacks_any = calculator.as_integers(calculator.holds(Margin(lacked - 1, COUNT_BITS)))
    shortfall = (most - lacked) * lacks_any
    is_least = calculator.mark_best(
        Ratios(shortfall, shortfall * 0 + 1, COUNT_BITS), np.array([own.size])
    )
    least = calculator.quadratic(
        lambda rows, mark: (rows * mark).sum(keepdims=True), lacked, is_least, shape=(1,)
    )
    about = "the fewest rows of one class that a site lacks"
    count = Ratios(least, least * 0 + 1, COUNT_BITS)
    (step,) = await open_steps(calculator, "rows elsewhere", about, count, ladder, int(enough.high))
    return max(int(step.low), ladder.unit)  # only min_sites = 2 lets there be fewer
