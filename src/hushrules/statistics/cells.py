"""The spread of a count whose step may be published as well, by this job or another.

The plain spread would not do there. A site with 6 rows of a count that lacks it knows that the
others have under 5, and if it also sees a step of 10, that they have just 4. So its step must also
begin `min_rows` above every site's own count. Wherever the others may have fewer rows than that, it
does not, and the verdict adds nothing to the step.
"""

import numpy as np

from hushrules.base.arrays import Indices, bits_for
from hushrules.base.calculator import Margin
from hushrules.privacy.spread import Spread
from hushrules.statistics.counts import spread_margin
from hushrules.statistics.joint import Joint, Local
from hushrules.statistics.site import Site


async def cell_margins(
    joint: Joint, counts: Local, spread: Spread, one_row: int = 1, array_bits: int = 0
) -> list[Margin]:
    """All hold for each of the sites' local `counts` that has this spread. Reveals: nothing."""
    margins = [await spread_margin(joint, counts, spread, one_row, array_bits)]
    unit = spread.cap * one_row
    if not spread.takes_two_sites:  # its step then says whether it has the spread
        return margins

    def own(site: Site) -> Indices:
        """Steps past a site's second raise the count and the bar alike, or clear it anyway."""
        steps, rest = np.divmod(np.asarray(counts(site)), unit)
        cut = np.minimum(steps, 2) * unit + rest
        return np.stack([cut, cut > unit, cut > 2 * unit])

    calculator, bits = joint.calculator, bits_for(4 * unit * len(joint.holders))
    sums = await joint.sum(own, bits)
    some_site = Margin(sums[1:] - 1, bits_for(len(joint.holders)))
    reached = calculator.as_integers(calculator.holds(some_site))
    return [*margins, Margin(sums[0] - (reached[0] + reached[1] + 2) * unit, bits)]
