"""How a scorecard's items go together, and which of them only repeat another."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import compress

import numpy as np

from hushrules.base.arrays import Indices, Integers, bits_for, starts
from hushrules.base.calculator import Margin
from hushrules.collaboration.features import labels_of
from hushrules.collaboration.items import Conditions, degrees, item_blocks
from hushrules.collaboration.plan import Footing
from hushrules.privacy.spread import Spread
from hushrules.rules.phrases import Columns
from hushrules.statistics.counts import open_all_hold
from hushrules.statistics.joint import Joint, Local
from hushrules.statistics.lines import Mask
from hushrules.statistics.site import Site
from hushrules.study.table import Table
from hushrules.study.terms import GRID, ONE_ROW

# A site's exact sums: of each item and a constant, times those and then each kept class.
Products = Callable[[Site], Integers]


async def distinct_items(
    footing: Footing, joint: Joint, terms: Columns, items: Sequence[Conditions]
) -> tuple[list[Conditions], Products]:
    """Secret inputs: the sites' rows. Output and all that it reveals: the items that stay.

    Those differ from each earlier one in rows that have the spread. Otherwise the points of the two
    would give those few rows' labels, or round the same cases at two places.
    """
    products = cache(lambda site: site.table.total(partial(_products, footing, terms, items)))
    is_distinct, spread = (
        np.ones(len(items), bool),
        Spread.of(footing.study.privacy, len(joint.holders)),
    )
    if spread.cap and len(items) > 1:
        rows_apart = partial(_rows_apart, terms, items, spread.cap, products)
        is_distinct[1:] = await _open_distinct(joint, rows_apart, len(items), spread)
    lines = np.append(is_distinct, True)
    kept = np.ix_(lines, np.append(lines, [True] * footing.kept.sum()))
    return list(compress(items, is_distinct)), lambda site: products(site)[kept]


def _products(
    footing: Footing, terms: Columns, items: Sequence[Conditions], part: Table
) -> Integers:
    codes, size = np.flatnonzero(footing.kept), len(items) + 1
    total = np.zeros((size, size + len(codes)), np.int64)
    for block in item_blocks(items, part):
        is_of_class = labels_of(footing.study, block) == codes[:, None]
        met = degrees(items, terms, block)
        rows = np.vstack([met, np.full(block.rows, GRID), is_of_class * GRID])
        total += (rows @ rows.T)[:size].astype(np.int64)  # whole numbers below 2^53
    return total


def _rows_apart(
    terms: Columns, items: Sequence[Conditions], cap: int, products: Products, site: Site
) -> Indices:
    """For each item and each earlier one, in how many rows they differ, up to `cap`.

    A row counts by the difference of its degrees. The products give the sum of the squares, which
    is never more, so only the pairs that fall short there need another look at the rows.
    """
    own = products(site)[: len(items), : len(items)]
    squares = own.diagonal()[:, None] + own.diagonal() - 2 * own
    is_close, found = np.tril(squares < cap * ONE_ROW, -1), np.full(own.shape, cap)
    if len(near := np.flatnonzero(is_close.any(axis=0) | is_close.any(axis=1))):
        work = partial(
            _differences, terms, [items[at] for at in near.tolist()], is_close[np.ix_(near, near)]
        )
        found[is_close] = np.minimum(site.table.total(work) // GRID, cap)
    return found[np.tril_indices(len(items), -1)]


def _differences(terms: Columns, items: Sequence[Conditions], pairs: Mask, part: Table) -> Indices:
    total = np.zeros(pairs.sum(), np.intp)
    for block in item_blocks(items, part):
        met = degrees(items, terms, block).astype(np.int32)
        total += np.concatenate(
            [abs(met[others] - own).sum(axis=1) for own, others in zip(met, pairs, strict=True)]
        )
    return total


async def _open_distinct(joint: Joint, rows_apart: Local, count: int, spread: Spread) -> Mask:
    """For each item but the first. Which earlier one it repeats stays secret."""
    calculator, bits = joint.calculator, bits_for(spread.cap * len(joint.holders))
    rows = await joint.sum(rows_apart, max(bits, bits_for(count)))
    is_close = calculator.as_integers(calculator.holds(Margin(spread.needed - 1 - rows, bits)))
    firsts = starts(np.arange(1, count))
    close = calculator.linear(lambda c: np.add.reduceat(c, firsts), is_close, shape=(count - 1,))
    about = "whether each later term and rule differs from every earlier one in enough rows"
    return await open_all_hold(joint, "features", about, Margin(-close, bits_for(count)))
