"""How a scorecard's items go together at a site."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from hushrules.base.arrays import Integers, Mask
from hushrules.collaboration.features import labels_of
from hushrules.collaboration.items import Conditions, degrees, item_blocks
from hushrules.collaboration.plan import Footing
from hushrules.rules.phrases import Columns
from hushrules.statistics.site import Site
from hushrules.study.table import Table
from hushrules.study.terms import GRID

# A site's exact sums: of each item and a constant, times those and then each kept class.
Products = Callable[[Site], Integers]


def item_products(footing: Footing, terms: Columns, items: Sequence[Conditions]) -> Products:
    return cache(lambda site: site.table.total(partial(_products, footing, terms, items)))


def only(products: Products, is_kept: Mask) -> Products:
    """Those of some of the items."""
    gone = np.flatnonzero(~is_kept)
    return cache(lambda site: np.delete(np.delete(products(site), gone, axis=0), gone, axis=1))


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
