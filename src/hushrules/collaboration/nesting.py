"""An item that lies within another but for a few rows never has more of a class than that one.

Points show the steps of their items' cases. Say that one known person is the only row with an item
and not another. More cases with the first could then only be that person's. So they do not count.
"""

import numpy as np

from hushrules.base.arrays import Indices, bits_for
from hushrules.base.calculator import Ratios, Secret
from hushrules.collaboration.products import Products
from hushrules.privacy.spread import Spread
from hushrules.statistics.counts import spread_margin
from hushrules.statistics.joint import Joint
from hushrules.statistics.site import Site
from hushrules.study.terms import GRID


async def telling_cases(
    joint: Joint, products: Products, size: int, classes: Indices, spread: Spread, bits: int
) -> Secret:
    """Secret inputs: each site's `products` of this many items. Reveals: nothing.

    Output, still secret: for each item and each of the `classes`, the most rows, in steps of
    1/GRID, by which sites count more of that class with it than with an item that nearly holds it.
    """
    calculator, cap = joint.calculator, spread.cap * GRID

    def outside(site: Site) -> Indices:
        """The rows with one item and not another."""
        own = products(site)
        return (own[:size, size, None] - own[:size, :size]) // GRID

    is_outside = calculator.holds(await spread_margin(joint, outside, spread, GRID, bits))
    is_within, found = 1 - calculator.as_integers(is_outside), []
    for place in classes.tolist():

        def excess(site: Site, column: int = size + 1 + place) -> Indices:
            cases = products(site)[:size, column] // GRID
            return np.maximum(cases[:, None] - cases, 0) * (outside(site) < cap)

        rows = (await joint.sum(excess, bits) * is_within).reshape(-1)
        ratios = Ratios(rows, rows * 0 + 1, bits_for((spread.needed + 1) * GRID))
        marks = calculator.mark_best(ratios, np.full(size, size))
        most = calculator.quadratic(
            lambda r, m: (r * m).reshape(size, size).sum(axis=1), rows, marks, shape=(size, 1)
        )
        await calculator.settle(most)
        found.append(most)
    return np.concatenate(found, axis=1)
