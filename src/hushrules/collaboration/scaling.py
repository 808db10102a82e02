"""Agreeing on the features, their scales and the classes. Both methods start here."""

import numpy as np

from hushrules.base.calculator import Margin
from hushrules.collaboration import task
from hushrules.collaboration.features import ClassMask, Space, class_rows, variables_of
from hushrules.privacy.rounding import Step
from hushrules.statistics.joint import COUNT_BITS, Joint
from hushrules.statistics.moments import open_scales
from hushrules.statistics.site import Site, Variable
from hushrules.study.settings import Privacy, Study


async def joint_space(study: Study, joint: Joint) -> Space:
    """Secret inputs: each site's labelled rows. Outputs: their total number, which variables are
    kept, and those variables' rounded deviations and means. Reveals nothing else."""
    joint.calculator.meter.phase("scaling")
    total = await joint.sum(Site.rows, COUNT_BITS)
    (rows,) = await joint.calculator.open("rows", "the total number of rows with a label", total)
    task.check_rows(study, rows)
    space = await scaled_space(study, joint, await _well_supported(study, joint), rows)
    task.check_features(study, len(space.features))
    return space


async def scaled_space(study: Study, joint: Joint, variables: list[Variable], rows: int) -> Space:
    return Space.of(
        study,
        rows,
        await open_scales(joint, ("deviations", "means"), variables, Step(rows, rows), Privacy(0)),
    )


async def _well_supported(study: Study, joint: Joint) -> list[Variable]:
    variables, fewest = variables_of(study), study.privacy.min_rows
    is_number = np.array([code is None for _, code in variables])
    counts = await joint.sum(lambda site: [site.moments(v)[:2] for v in variables], COUNT_BITS)
    known, nonzero = counts[:, 0], counts[:, 1]
    # A value that nearly every row has would give away the few rows that lack it.
    spare = joint.calculator.linear(
        lambda k, n: np.where(is_number, k - max(2 * fewest, 1), k - n - fewest), known, nonzero
    )
    enough = joint.calculator.holds(Margin(nonzero - fewest, COUNT_BITS), Margin(spare, COUNT_BITS))
    about = "whether each number column and category value, in study order, has enough rows"
    kept = await joint.calculator.open("features", about, enough)
    return [variable for variable, keep in zip(variables, kept, strict=True) if keep]


async def kept_classes(study: Study, joint: Joint) -> ClassMask:
    """Secret inputs: each site's class counts. Output: which classes have enough rows to be
    learnt, as the model would show anyway. Reveals nothing else."""
    counts = await joint.sum(lambda site: class_rows(study, site.table), COUNT_BITS)
    enough = joint.calculator.holds(Margin(counts - task.class_rows_needed(study), COUNT_BITS))
    about = "whether each class has enough rows to be scored"
    kept = await joint.calculator.open("scores", about, enough)
    task.check_classes(study, kept.sum())
    return kept
