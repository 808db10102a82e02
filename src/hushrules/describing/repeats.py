"""What nearly repeats another column in Table 1, and so is not split by group."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from hushrules.base.arrays import Floats, Indices, Mask
from hushrules.privacy.spread import Spread
from hushrules.statistics.differences import Apart, for_differences, open_set_apart, rows_apart
from hushrules.statistics.joint import Joint
from hushrules.statistics.lines import Layout, Own
from hushrules.statistics.site import Site
from hushrules.study.table import Table


async def open_alike(
    joint: Joint, layout: Layout, totals: Own, lines: Indices, numbers: Indices, spread: Spread
) -> Mask:
    """Secret inputs: the sites' rows, but not their groups. `numbers` are those columns' lines.

    Output and all that it reveals: which of those and of the other `lines` too few rows set apart
    from another. Which one that is stays secret.
    """
    needed = for_differences(spread)
    bars = _between_lines(layout, totals, lines, needed), _between_numbers(layout, numbers, needed)
    about = "whether each value, number and column's gaps differ from all others in enough rows"
    return ~await open_set_apart(joint, "spread", about, layout.lines, *bars)


def _pairs(count: int) -> Indices:
    return np.column_stack(np.triu_indices(count, 1))


def _between_lines(layout: Layout, totals: Own, lines: Indices, needed: Spread) -> Apart:
    """Of two alike values neither is spared, as a rule or a hypothesis may count either by group.
    Of alike gaps the first is."""
    pairs = lines[_pairs(len(lines))]
    pairs = pairs[layout.owners[pairs[:, 0]] != layout.owners[pairs[:, 1]]]
    (first, second), is_of_gaps = pairs.T, np.isin(pairs, layout.gaps).all(axis=1)

    def apart(site: Site) -> Indices:
        """Lines whose counts are far apart need no second look, which mostly saves the pass."""
        counts = totals(site)[:, 0][pairs]
        found = np.ptp(counts, axis=1)
        if (is_near := (found < needed.cap) & counts.all(axis=1)).any():
            found[is_near] = site.table.total(partial(_lines_apart, layout, pairs[is_near]))
        return found

    return Apart(apart, needed, np.stack([second, np.where(is_of_gaps, second, first)]))


def _lines_apart(layout: Layout, pairs: Indices, part: Table) -> Indices:
    lines, places = np.unique(pairs, return_inverse=True)
    names = [layout.names[owner] for owner in layout.owners[lines]]
    sets = (
        layout.of_rows(name, part) == line - layout.span(name).start
        for name, line in zip(names, lines, strict=True)
    )
    return rows_apart(sets, places.reshape(pairs.shape))


def _between_numbers(layout: Layout, lines: Indices, needed: Spread) -> Apart:
    """A copy of a number, in any unit or reversed, has the same rows beyond each of a site's
    percentiles. The first of two is spared."""
    names, pairs = [layout.names[owner] for owner in layout.owners[lines]], _pairs(len(lines))
    ends = np.arange(4)
    # For each pair: an end of one beside the same end of the other, and then beside its opposite.
    sides = 4 * pairs[:, None, None] + np.stack([np.c_[ends, ends], np.c_[ends, ends[::-1]]])

    def apart(site: Site) -> Indices:
        cuts = {name: site.percentiles(name, (10, 50, 90)) for name in names}
        rows = site.table.total(partial(_ends_apart, cuts, sides.reshape(-1, 2))).reshape(-1, 2, 4)
        return (rows + rows[..., ::-1]).max(axis=2).min(axis=1)

    return Apart(apart, needed, lines[pairs[:, 1]])


def _ends_apart(cuts: Mapping[str, Floats], pairs: Indices, part: Table) -> Indices:
    def ends() -> Iterator[Mask]:
        for name, (low, middle, high) in cuts.items():
            values = part.columns[name]
            yield from (values < low, values < middle, values > middle, values > high)

    return rows_apart(ends(), pairs)
