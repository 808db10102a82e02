"""Thin counts: those with too few rows outside one site, and what is published in their place.

Several published counts can hold the same three rows elsewhere. A site's own rows then move each
count's edges to another place, and together those give the three away. A stand-in leaves them out.
"""

from typing import NamedTuple

import numpy as np

from hushrules.base.arrays import Indices, bits_for
from hushrules.base.calculator import Margin, Secret
from hushrules.privacy.spread import Spread
from hushrules.statistics.cells import cell_margins
from hushrules.statistics.joint import Joint, Local
from hushrules.statistics.site import Site


class ThinCounts(NamedTuple):
    """Both are secret integers."""

    is_thin: Secret
    stand_ins: Secret  # a thin count is at least this, and under two steps more


async def thin_counts(
    joint: Joint, counts: Local, step: int, bits: int, one_row: int = 1
) -> ThinCounts:
    """Secret inputs: the sites' local `counts`. Output: which are thin, and their stand-ins.

    A count is thin if it lacks the spread of two sites. Its stand-in is the largest site's own
    count, rounded down to a `step`. Reveals: nothing.
    """
    calculator, unit = joint.calculator, step * one_row

    def own(site: Site) -> Indices:
        steps = np.asarray(counts(site)) // unit
        return np.stack([steps, steps > 0])

    sums, few_bits = await joint.sum(own, bits), bits_for(len(joint.holders) + 2)
    # At most one other site has a whole step of a thin count, and none has two.
    has_second = calculator.as_integers(calculator.holds(Margin(sums[1] - 2, few_bits)))
    margins = await cell_margins(joint, counts, Spread(step, 2 * step), one_row, bits)
    has_spread = calculator.as_integers(calculator.holds(*margins))
    return ThinCounts(1 - has_spread, (sums[0] - has_second) * unit)
