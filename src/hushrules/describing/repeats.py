"""Which lines of Table 1 nearly repeat another column's, and so are not split by group."""

from functools import partial

import numpy as np

from hushrules.base.arrays import Indices, Mask
from hushrules.privacy.spread import Spread
from hushrules.statistics.differences import Apart, for_differences, open_set_apart, rows_apart
from hushrules.statistics.joint import Joint
from hushrules.statistics.lines import Layout, Own
from hushrules.statistics.site import Site
from hushrules.study.table import Table


async def open_alike(
    joint: Joint, layout: Layout, totals: Own, asked: Mask, spread: Spread
) -> Mask:
    """Secret inputs: the sites' rows, but not their groups. Output and all that it reveals: which
    `asked` lines too few rows set apart from another. Which one that is stays secret.

    Of columns with alike gaps the first is spared, as no other job counts those by group.
    """
    lines = np.flatnonzero(asked)
    pairs = lines[np.column_stack(np.triu_indices(len(lines), 1))]
    pairs = pairs[layout.owners[pairs[:, 0]] != layout.owners[pairs[:, 1]]]
    is_of_gaps = np.isin(pairs, layout.gaps).all(axis=1)
    owners = np.stack([pairs[:, 1], np.where(is_of_gaps, pairs[:, 1], pairs[:, 0])])

    def apart(site: Site) -> Indices:
        """Lines whose counts are far apart need no second look, which mostly saves the pass."""
        first, second = totals(site)[:, 0][pairs.T]
        found = abs(first - second)
        if (is_near := (found <= spread.cap) & (first > 0) & (second > 0)).any():
            found[is_near] = site.table.total(partial(_rows_apart, layout, pairs[is_near]))
        return found

    about = "whether each value, and each column's gaps, differ from all others in enough rows"
    bar = Apart(apart, for_differences(spread), owners)
    return ~await open_set_apart(joint, "spread", about, layout.lines, bar)


def _rows_apart(layout: Layout, pairs: Indices, part: Table) -> Indices:
    lines, places = np.unique(pairs, return_inverse=True)
    names = [layout.names[owner] for owner in layout.owners[lines]]
    sets = (
        layout.of_rows(name, part) == line - layout.span(name).start
        for name, line in zip(names, lines, strict=True)
    )
    return rows_apart(sets, places.reshape(pairs.shape))
