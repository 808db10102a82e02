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
from hushrules.statistics.differences import Apart, for_differences, open_set_apart
from hushrules.statistics.joint import Joint
from hushrules.statistics.site import Site
from hushrules.study.settings import Privacy
from hushrules.study.table import Table
from hushrules.study.terms import GRID, ONE_ROW

_SPARE_ROWS = 6  # of the other item, stand for one row outside it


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
    if not spread.cap:
        return np.ones(count, bool)
    order = np.argsort([-int(step.low) for step in rows], kind="stable")
    smaller, larger = (order[places] for places in np.tril_indices(count, -1))
    may_stick_out = ~_are_nested(items)[smaller, larger]
    one, other = smaller[may_stick_out], larger[may_stick_out]

    def either_way(site: Site) -> Indices:
        own = products(site)[:count, :count]
        return _rows_apart(terms, items, spread.cap + 1, own, site)[smaller, larger]

    def one_way(site: Site) -> Indices:
        """More cases with one item than another would be those of its rows outside that one, so it
        needs some of these too. Two rare values need the plain spread, as their points show the
        steps of their cases. Others need half, or so many rows to spare that some will be cases."""
        own = products(site)[:count]
        outside = own[:, count, None] - own[:, :count]
        eased = np.maximum(outside // (ONE_ROW // 2), outside.T // (_SPARE_ROWS * ONE_ROW))
        telling = np.where(np.outer(is_rare, is_rare), outside // ONE_ROW, eased)
        return np.append(telling[one, other], telling[other, one])

    about = "whether each term and rule differs from every larger one in enough rows"
    bars = (
        Apart(either_way, for_differences(spread), smaller),
        Apart(one_way, spread, np.tile(one, 2)),
    )
    return await open_set_apart(joint, "features", about, count, *bars)


def _are_nested(items: Sequence[Conditions]) -> Mask:
    """For each pair, whether one names all of the other's columns, as a rule does its terms'.

    Any row that is then in one and not the other is so by their definitions.
    """
    columns = [{name for name, _ in item} for item in items]
    return np.array([[one <= other or other <= one for other in columns] for one in columns])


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
