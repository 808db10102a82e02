"""What every method settles first: the classes and their rows. Then a kernel's features."""

from typing import NamedTuple

import numpy as np

from hushrules.base.calculator import Margin, Ratios, Secret
from hushrules.collaboration import task
from hushrules.collaboration.features import ClassMask, Space, class_rows
from hushrules.collaboration.scaling import joint_space
from hushrules.collaboration.taking_part import TakingPart
from hushrules.privacy.rounding import Ladder, Step
from hushrules.privacy.spread import Spread
from hushrules.statistics.cells import cell_margins
from hushrules.statistics.counts import open_all_hold, open_counts, open_row_count, open_steps
from hushrules.statistics.joint import COUNT_BITS, Joint, Local
from hushrules.statistics.site import Site
from hushrules.statistics.units import check_units
from hushrules.study.settings import Study


class Footing(NamedTuple):
    """All of it is public."""

    study: Study
    kept: ClassMask
    rows: Step  # that are counted
    # Each site lacks at least this many of the rows. None without `min_rows`, or with one table.
    elsewhere: int | None


class Plan(NamedTuple):
    """A kernel method's footing and features. All of it is public."""

    space: Space
    kept: ClassMask
    elsewhere: int | None
    class_elsewhere: int | None  # likewise of each class's rows; only the secure method asks


async def find_footing(study: Study, joint: Joint) -> tuple[Footing, TakingPart]:
    """Secret inputs: each site's labelled rows, and as `recorded` all of its rows.

    Outputs: the footing, and the rows that take part.
    Reveals nothing else but what `check_units` does. The classes come first, because rows of a
    class that is left out take no part, and so cannot help to hide the others.
    """
    joint.calculator.meter.phase("scaling")
    kept = await _kept_classes(study, joint)
    part = await TakingPart.of(study, joint, kept)
    joint, counted = part.joint, part.counted
    rows = await open_row_count(counted, "the total number of rows of those classes", study.privacy)
    task.check_rows(study, rows)
    elsewhere = None
    if study.privacy.min_rows and len(joint.holders) > 1:
        elsewhere = await _rows_elsewhere(study, joint, int(rows.high))
        task.check_rows_elsewhere(study, elsewhere)
    await check_units(study, joint, int(rows.high))
    return Footing(study, kept, rows, elsewhere), part


async def make_plan(study: Study, joint: Joint) -> Plan:
    """Output: the plan. Reveals nothing else but what `find_footing` and `joint_space` do."""
    (_, kept, rows, elsewhere), part = await find_footing(study, joint)
    space, class_elsewhere = await joint_space(study, part, rows), None
    task.check_features(study, len(space.features))
    if elsewhere and study.collaboration.method == "secure":
        anchors = min(study.collaboration.anchors, room_for_anchors(space, kept, elsewhere))
        class_elsewhere = await _class_rows_elsewhere(space, part.joint, kept, max(anchors, 1))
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
    spread = await cell_margins(joint, counts, Spread.of(study.privacy, len(joint.holders)))
    about = "whether each class, in study order, has enough rows at enough sites"
    kept = await open_all_hold(joint, "classes", about, occurs, *spread)
    task.check_classes(study, kept.sum(), len(joint.holders))
    return kept


async def _fewest_lacked(joint: Joint, counts: Local, most: int) -> Secret:
    """Of some kinds of row, the fewest of one kind that any site lacks. Reveals: nothing."""
    calculator, own = joint.calculator, await joint.each(counts, COUNT_BITS)
    lacked = calculator.linear(lambda n: (n.sum(axis=0) - n).reshape(-1), own, shape=(own.size,))
    shortfall = Ratios(most - lacked, lacked * 0 + 1, COUNT_BITS)
    is_least = calculator.mark_best(shortfall, np.array([own.size]))
    return calculator.quadratic(
        lambda rows, mark: (rows * mark).sum(keepdims=True), lacked, is_least, shape=(1,)
    )


async def _rows_elsewhere(study: Study, joint: Joint, most: int) -> int:
    """Opens the step of the rows outside the largest site, and not which site that is."""
    outside = await _fewest_lacked(joint, Site.rows, most)
    ladder = Ladder(task.ROWS_ELSEWHERE * study.privacy.min_rows, 2)
    about = "the rows outside the largest site"
    (step,) = await open_counts(joint.calculator, "rows elsewhere", about, outside, ladder, most)
    return int(step.low)


async def _class_rows_elsewhere(space: Space, joint: Joint, kept: ClassMask, anchors: int) -> int:
    """Opens the step of the fewest rows of a class that a site lacks, and not which or where.

    The steps end where they no longer limit the anchors, so most runs open only that. None and a
    few share the lowest step, or it would tell a site whether the others have any.
    """
    study, ladder = space.study, Ladder(space.study.privacy.min_rows, 1)
    cells = anchors * task.CELLS_PER_CLASS_SCORE
    enough = ladder.step_of((cells - 1) // space.columns)
    if not enough.low:
        return ladder.unit
    least = await _fewest_lacked(
        joint, lambda site: class_rows(study, site.table)[kept], int(space.rows.high)
    )
    about = "the fewest rows of one class that a site lacks"
    count, most = Ratios(least, least * 0 + 1, COUNT_BITS), int(enough.high)
    (step,) = await open_steps(joint.calculator, "rows elsewhere", about, count, ladder, most)
    return max(int(step.low), ladder.unit)  # only min_sites = 2 lets there be fewer
