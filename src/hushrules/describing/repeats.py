"""What nearly repeats another column in Table 1, and so is not split by group."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from hushrules.base.arrays import Floats, Indices, Mask
from hushrules.privacy.spread import Spread
from hushrules.statistics.differences import Apart, open_set_apart, rows_apart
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
    few = spread.cap
    aparts = _between_lines(layout, totals, lines, few), _between_numbers(layout, numbers, few)
    about = "whether each value, number and column's gaps differ from all others in enough rows"
    return ~await open_set_apart(joint, "spread", about, spread, layout.lines, *aparts)


def _pairs(count: int) -> Indices:
    return np.column_stack(np.triu_indices(count, 1))


def _between_lines(layout: Layout, totals: Own, lines: Indices, few: int) -> Apart:
    """Of two alike values neither is spared, as a rule or a hypothesis may count either by group.
    Gaps give way to a value, and to earlier gaps."""
    is_gap = np.isin(lines, layout.gaps)
    pairs = np.append(lines[~is_gap], lines[is_gap]).astype(np.int16)[_pairs(len(lines))]
    pairs = pairs[layout.owners[pairs[:, 0]] != layout.owners[pairs[:, 1]]]
    first, second = pairs.T
    has_gaps = np.isin(second, layout.gaps)

    def apart(site: Site) -> Indices:
        """Lines whose counts are far apart need no second look, which mostly saves the pass."""
        counts = totals(site)[:, 0]
        found, has_rows = abs(counts[first] - counts[second]), counts > 0
        if (is_near := (found <= few) & has_rows[first] & has_rows[second]).any():
            found[is_near] = site.table.total(partial(_lines_apart, layout, pairs[is_near], few))
        return found.clip(max=few + 1).astype(np.int32)

    return Apart(apart, np.stack([second, np.where(has_gaps, second, first)]))


def _lines_apart(layout: Layout, pairs: Indices, few: int, part: Table) -> Indices:
    lines, places = np.unique(pairs, return_inverse=True)
    names = [layout.names[owner] for owner in layout.owners[lines]]
    sets = (
        layout.of_rows(name, part) == line - layout.span(name).start
        for name, line in zip(names, lines, strict=True)
    )
    return rows_apart(sets, places.reshape(pairs.shape), few)


def _between_numbers(layout: Layout, lines: Indices, few: int) -> Apart:
    """A copy of a number, in any unit or reversed, has the same rows beyond each of a site's
    percentiles. The first of two is spared."""
    names, pairs = [layout.names[owner] for owner in layout.owners[lines]], _pairs(len(lines))
    ends = np.arange(4)
    # For each pair: an end of one beside the same end of the other, and then beside its opposite.
    sides = 4 * pairs[:, None, None] + np.stack([np.c_[ends, ends], np.c_[ends, ends[::-1]]])

    def apart(site: Site) -> Indices:
        cuts = {name: site.percentiles(name, (10, 50, 90)) for name in names}
        work = partial(_ends_apart, cuts, sides.reshape(-1, 2), few)
        rows = site.table.total(work).reshape(-1, 2, 4)
        return (rows + rows[..., ::-1]).max(axis=2).min(axis=1)

    return Apart(apart, lines[pairs[:, 1]])


def _ends_apart(cuts: Mapping[str, Floats], pairs: Indices, few: int, part: Table) -> Indices:
    def ends() -> Iterator[Mask]:
        for name, (low, middle, high) in cuts.items():
            values = part.columns[name]
            yield from (values < low, values < middle, values > middle, values > high)

    return rows_apart(ends(), pairs, few)
