"""Lines of Table 1 that differ from another in just a few rows.

Say that one known person is the only row on a line, or on one line and not another. An edge of a
step can then fall between two counts, and show that person's group. So within the groups, a site
counts such lines alike. Which they are does not depend on the target.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from hushrules.base.arrays import Indices, Mask
from hushrules.privacy.spread import Spread
from hushrules.statistics.counts import open_all_hold, spread_margin
from hushrules.statistics.joint import Joint
from hushrules.statistics.lines import Layout
from hushrules.statistics.site import Site
from hushrules.study.table import Table

Own = Callable[[Site], Indices]  # a table `with_totals`

_BUCKETS = 251
_NO_ROWS = -1  # in place of a line


async def open_alike(
    joint: Joint, layout: Layout, totals: Own, moves: Own, is_shown: Mask, spread: Spread
) -> tuple[Mask, Own]:
    """Secret inputs: the sites' rows. Output: the lines that are alike, and the `moves` for those.

    Reveals: for each value and each column's gaps that `is_shown`, whether enough rows at enough
    sites set it apart from every other of those, and from no rows. If not, it is alike.
    """
    is_alike = np.zeros(layout.lines, bool)
    asked = np.flatnonzero(is_shown & ~layout.is_of_numbers)
    if not (spread.cap and len(asked)):
        return is_alike, moves
    needed = spread.of_differences
    sketches = cache(lambda site: _sketches(layout, site, totals(site)[:, 0], asked, needed.cap))
    margin = await spread_margin(joint, lambda s: _rows_to_nearest(sketches(s)[asked]), needed)
    about = "whether each value, and each column's gaps, differ from all others in enough rows"
    is_alike[asked] = ~await open_all_hold(joint, "spread", about, margin)

    def own(site: Site) -> Indices:
        is_thin = (totals(site) + moves(site))[: layout.lines, 0] < spread.cap
        leaders = _leaders(sketches(site), is_alike & ~is_thin, spread.cap)
        leaders[(is_alike | ~is_shown) & is_thin] = _NO_ROWS
        found = _following(layout, totals(site), moves(site), leaders, is_shown, 2 * spread.cap)
        return np.column_stack([moves(site)[:, 0], found[:, 1:]])

    return is_alike, cache(own)


def _sketches(layout: Layout, site: Site, counts: Indices, asked: Indices, few: int) -> Indices:
    """Each line's rows by bucket. Two lines differ in at least as many rows as their buckets do.

    Lines whose counts are far apart need no second look, which saves the pass among many rows.
    """
    found = np.zeros((layout.lines, _BUCKETS), np.intp)
    found[:, 0] = counts[: layout.lines]
    rising = asked[np.argsort(counts[asked])]
    rising = rising[counts[rising] > 0]
    is_near = np.diff(counts[rising]) < few
    columns = np.unique(layout.owners[[*rising[:-1][is_near], *rising[1:][is_near]]])
    if len(columns):
        lines = np.isin(layout.owners[: layout.lines], columns)
        found[lines] = site.table.total(partial(_by_bucket, layout, columns))
    return found


def _by_bucket(layout: Layout, columns: Indices, part: Table) -> Indices:
    buckets = layout.row_marks(columns, part) % _BUCKETS
    return layout.counted(columns, part, buckets, _BUCKETS)


def _rows_to_nearest(sketches: Indices) -> list[int]:
    def nearest(place: int) -> int:
        apart = abs(sketches - sketches[place]).sum(axis=1)
        apart[place] = sketches[place].sum()  # from no rows
        return apart.min()

    return list(map(nearest, range(len(sketches))))


def _leaders(sketches: Indices, may_follow: Mask, few: int) -> Indices:
    """For each line, the one that it is counted as. Of those that may, no two leaders are near."""
    leaders, leading = np.arange(len(sketches)), list[int]()
    for line in np.flatnonzero(may_follow).tolist():
        if (is_near := abs(sketches[leading] - sketches[line]).sum(axis=1) < few).any():
            leaders[line] = leading[is_near.argmax()]
        else:
            leading.append(line)
    return leaders


def _following(
    layout: Layout, totals: Indices, moves: Indices, leaders: Indices, is_shown: Mask, limit: int
) -> Indices:
    """The moves that take each line to its leader's evened count. None reaches `limit` rows.

    What a column's lines lose joins its largest, or the group's size would give it away.
    """
    moves = moves.copy()
    for known, name in enumerate(layout.names, layout.lines):
        lines = np.arange(layout.lines)[layout.span(name)]
        if not is_shown[lines].any():
            continue
        largest = lines[np.where(is_shown[lines], totals[lines, 0], -1).argmax()]
        gap = lines[-1]
        # Many gaps that are evened out leave the values as they are.
        in_all = moves[lines].sum(axis=0) * (leaders[gap] != _NO_ROWS)
        for line in lines[leaders[lines] != lines]:
            wanted = (
                0 if leaders[line] == _NO_ROWS else totals[leaders[line]] + moves[leaders[line]]
            )
            moves[line] = np.fmod(wanted - totals[line], limit)
        if leaders[largest] in (largest, _NO_ROWS):
            moves[largest] = np.fmod(in_all - moves[lines[lines != largest]].sum(axis=0), limit)
        moves[known] = -moves[gap]
    return moves
