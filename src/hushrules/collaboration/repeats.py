"""Which of a scorecard's items only repeat a larger one.

Where two items differ in a few rows elsewhere, their points would give those rows' labels, or round
the same cases at two places. So the rows that set them apart need the spread.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from hushrules.base.arrays import Indices, Integers, Mask, bits_for, starts
from hushrules.base.calculator import Margin
from hushrules.collaboration.items import Conditions, degrees, is_whole, item_blocks
from hushrules.collaboration.products import Products
from hushrules.collaboration.task import FEW_ROWS
from hushrules.privacy.rounding import Step
from hushrules.privacy.spread import Spread
from hushrules.rules.phrases import Columns
from hushrules.statistics.counts import by_part, open_all_hold
from hushrules.statistics.joint import Joint
from hushrules.statistics.site import Site
from hushrules.study.settings import Privacy
from hushrules.study.table import Table
from hushrules.study.terms import GRID, ONE_ROW


def rare_values(
    items: Sequence[Conditions], rows: Sequence[Step], terms: Columns, min_rows: int
) -> list[bool]:
    return [
        len(item) == 1 and is_whole(item, terms) and step.low < FEW_ROWS * min_rows
        for item, step in zip(items, rows, strict=True)
    ]


async def open_distinct(
    joint: Joint,
    privacy: Privacy,
    terms: Columns,
    items: Sequence[Conditions],
    rows: Sequence[Step],
    products: Products,
) -> Mask:
    """Secret inputs: the sites' rows. Output and all that it reveals: which items stay.

    Each must differ in enough rows from every item with more `rows`, or as many and an earlier
    place. Which of those it repeats stays secret.
    """
    spread, count = Spread.of(privacy, len(joint.holders)), len(items)
    stays = np.ones(count, bool)
    if count < 2 or not spread.cap:
        return stays
    order = np.argsort([-int(step.low) for step in rows], kind="stable")
    smaller, larger = (order[places] for places in np.tril_indices(count, -1))
    is_rare = np.array(rare_values(items, rows, terms, spread.cap))

    # Were the bar at just `min_rows`, the verdict and the two items' steps could pin four rows.
    caps = spread.cap + np.array([[1], [0], [0]])

    def telling_rows(site: Site) -> Indices:
        """Two rare values' points show the steps of their cases. More cases in one would be those
        of its rows outside the other, so each needs enough of these too."""
        own = products(site)[:count, :count]
        apart = _rows_apart(terms, items, spread.cap + 1, own, site)
        outside = (own.diagonal()[:, None] - own) // ONE_ROW
        outside[~np.outer(is_rare, is_rare)] = spread.cap
        found = [apart[smaller, larger], outside[smaller, larger], outside[larger, smaller]]
        return np.minimum(found, caps)

    calculator, bits = joint.calculator, bits_for((spread.cap + 1) * len(joint.holders))
    capped = await joint.sum(telling_rows, max(bits, bits_for(count)))
    needed = caps * (spread.needed // spread.cap)
    is_apart = calculator.holds(*by_part([Margin(capped - needed, bits)]))
    firsts = starts(np.arange(1, count))
    close = calculator.linear(
        lambda apart: np.add.reduceat(1 - apart, firsts),
        calculator.as_integers(is_apart),
        shape=(count - 1,),
    )
    about = "whether each term and rule differs from every larger one in enough rows"
    stays[order[1:]] = await open_all_hold(
        joint, "features", about, Margin(-close, bits_for(count))
    )
    return stays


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
