"""Which of a scorecard's items only repeat a larger one.

Where two items differ in a few rows elsewhere, their points would give those rows' labels, or round
the same cases at two places. So the rows that set them apart need the spread.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from hushrules.base.arrays import Indices, Integers, Mask
from hushrules.collaboration.items import Conditions, degrees, item_blocks
from hushrules.collaboration.products import Products
from hushrules.privacy.rounding import Step
from hushrules.privacy.spread import Spread
from hushrules.rules.phrases import Columns
from hushrules.statistics.differences import Apart, open_set_apart
from hushrules.statistics.joint import Joint
from hushrules.statistics.site import Site
from hushrules.study.settings import Privacy
from hushrules.study.table import Table
from hushrules.study.terms import GRID, ONE_ROW


async def open_distinct(
    joint: Joint,
    privacy: Privacy,
    terms: Columns,
    items: Sequence[Conditions],
    rows: Sequence[Step],
    is_rare: Mask,
    products: Products,
) -> Mask:
    """Secret inputs: the sites' rows. Output and all that it reveals: which items stay.

    Each must differ in enough rows from every item with more `rows`, or as many and an earlier
    place. Which of those it repeats stays secret.
    """
    spread, count = Spread.of(privacy, len(joint.holders)), len(items)
    order = np.argsort([-int(step.low) for step in rows], kind="stable")
    smaller, larger = (order[places] for places in np.tril_indices(count, -1))
    are_rare = is_rare[smaller] & is_rare[larger]
    one, other = smaller[are_rare], larger[are_rare]

    def either_way(site: Site) -> Indices:
        own = products(site)[:count, :count]
        return _rows_apart(terms, items, spread.cap + 1, own, site)[smaller, larger]

    def one_way(site: Site) -> Indices:
        """Two rare values' points show the steps of their cases. More cases in one would be those
        of its rows outside the other, so each needs enough of these too."""
        own = products(site)[:count, :count]
        outside = (own.diagonal()[:, None] - own) // ONE_ROW
        return np.append(outside[one, other], outside[other, one])

    about = "whether each term and rule differs from every larger one in enough rows"
    aparts = Apart(either_way, smaller), Apart(one_way, np.tile(one, 2))
    return await open_set_apart(joint, "features", about, spread, count, *aparts)


def _rows_apart(
    terms: Columns, items: Sequence[Conditions], cap: int, products: Integers, site: Site
) -> Indices:
    """For each pair. A row counts in full if its two degrees differ by half, else in proportion.

    The products give the sum of the squared differences, which is never more. So only the pairs
    that fall short there need another look at the rows.
    """
    squares = products.diagonal()[:, None] + products.diagonal() - 2 * products
    found, is_open = squares // ONE_ROW, np.tril((squares > 0) & (squares < cap * ONE_ROW), -1)
    if near := np.flatnonzero(is_open.any(axis=0) | is_open.any(axis=1)).tolist():
        work = partial(_differences, terms, [items[at] for at in near], is_open[np.ix_(near, near)])
        found[is_open] = site.table.total(work) // GRID
    return np.maximum(found, found.T)


def _differences(terms: Columns, items: Sequence[Conditions], pairs: Mask, part: Table) -> Indices:
    total = np.zeros(pairs.sum(), np.intp)
    for block in item_blocks(items, part):
        met = degrees(items, terms, block).astype(np.int32)
        apart = (abs(met[others] - own) for own, others in zip(met, pairs, strict=True))
        total += np.concatenate([np.minimum(2 * rows, GRID).sum(axis=1) for rows in apart])
    return total
