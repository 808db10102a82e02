"""Evening out: a site rounds a count of its own that it would otherwise contribute again and again.

Say that three of its rows lack twenty columns. Each column's published count then rounds those
three at another place, and together they give the number away. So the site counts them as none, in
all twenty. The counts that repeat nothing stay exact.
"""

from functools import partial

import numpy as np

from hushrules.base.arrays import Indices, Mask, bits_for
from hushrules.base.calculator import Margin, Secret
from hushrules.privacy.spread import Spread
from hushrules.statistics.cells import cell_margins
from hushrules.statistics.counts import spread_margin
from hushrules.statistics.joint import Joint, Local
from hushrules.statistics.lines import Layout
from hushrules.statistics.site import Site
from hushrules.study.table import Table

_MANY_COLUMNS = 6  # fewer that only nearly repeat each other say too little about their common rows


async def joint_moves(joint: Joint, moves: Local, unit: int, slack: int, bits: int) -> Secret:
    """Secret inputs: the sites' local `moves`. Output: their sum, still secret. Reveals: nothing.

    Whole multiples of `slack` are taken off it, so that many sites move a count no further than
    a few. Each move is under `unit` rows, so only so many multiples can be reached.
    """
    if not slack:
        return 0
    calculator, total = joint.calculator, await joint.sum(moves, bits)
    multiples = slack * np.arange(1, len(joint.holders) * (unit - 1) // slack + 1).astype(object)
    if not len(multiples):
        return total
    width = evened_bits(joint, 0, slack)

    def reached(way: int) -> Secret:
        shape = (*total.shape, len(multiples))
        margins = calculator.linear(lambda t: way * t[..., None] - multiples, total, shape=shape)
        return calculator.as_integers(calculator.holds(Margin(margins, width)))

    return calculator.linear(
        lambda t, up, down: t - slack * (up - down).sum(axis=-1),
        total,
        reached(1),
        reached(-1),
        shape=total.shape,
    )


def evened_bits(joint: Joint, most: int, slack: int) -> int:
    """Enough for `joint_moves`, and for counts of at most `most` rows that it has moved."""
    return bits_for(most + 2 * slack * len(joint.holders))


def to_steps(counts: Indices, unit: int) -> Indices:
    """What takes each count under `unit` to 0, and others to the nearest step plus one.

    From a whole step, the site would hear from a verdict whether the others have under `unit` rows.
    """
    return np.where(counts < unit, 0, (counts - 1 + unit // 2) // unit * unit + 1) - counts


async def evened_spread(
    joint: Joint, counts: Local, moves: Local, spread: Spread, one_row: int = 1
) -> list[Margin]:
    """As `cell_margins`, but of the evened counts, or the verdict would be one more edge.

    A few rows at each of many sites would then count for nothing. So it also suffices that the
    exact counts have the plain spread with two sites to spare.
    """

    def evened(site: Site) -> Indices:
        own = np.asarray(counts(site))
        moved = np.maximum(own + np.multiply(moves(site), one_row), 0)
        return np.where(own < spread.cap * one_row, np.minimum(own, moved), moved)

    calculator, margins = joint.calculator, await cell_margins(joint, evened, spread, one_row)
    ample = Spread(spread.cap, spread.needed + 2 * spread.cap)
    if not 0 < ample.needed <= spread.cap * len(joint.holders):
        return margins
    ways = [margins, [await spread_margin(joint, counts, ample, one_row)]]
    first, second = (calculator.as_integers(calculator.holds(*way)) for way in ways)
    return [Margin(first + second - 1, bits_for(1))]


def _repeated(marks: Indices, owners: Indices) -> Mask:
    """Which of the flat `marks` another owner has too."""
    found, holders = np.unique(np.unique([marks, owners], axis=1)[0], return_counts=True)
    return np.isin(marks, found[holders > 1])


def line_moves(layout: Layout, site: Site, totals: Indices, unit: int) -> Indices:
    """For a site's table `with_totals`: of a line that has the very same rows as one of another
    column, and otherwise of those of its rows that are odd in many columns.

    What leaves a category's line joins its commonest value, or that would give the rest away.
    """
    moves = np.zeros_like(totals)
    if not unit:
        return moves
    of_all, of_odd = to_steps(totals, unit), to_steps(_odd_rows(layout, site, totals, unit), unit)
    in_any, in_categories = _repeated_lines(layout, site, totals[:, 0], unit)
    for known, name in enumerate(layout.names, layout.lines):
        span = layout.span(name)
        gap, commonest = span.stop - 1, span.start + totals[span][:-1, 0].argmax()
        if name != layout.target:  # its values' counts are mining's outcomes
            is_moved = in_categories[span] | in_categories[commonest]
            is_moved[-1] |= in_categories[known]
            moves[span] = np.where(is_moved[:, None], of_all[span], of_odd[span])
            moves[commonest] = 0
            moves[commonest] = -np.fmod(moves[span].sum(axis=0), unit)
        moves[gap] = of_all[gap] if in_any[gap] or in_any[known] else of_odd[gap]
        moves[known] = -moves[gap]
    return moves


def moves_within_groups(
    layout: Layout, totals: Indices, moves: Indices, is_given: Mask, unit: int
) -> Indices:
    """Two tables: `moves`, as they are once the given values keep their own rows, and a blur.

    A rule or a hypothesis gives those values' counts within groups exactly, and beside it a moved
    row would show. Only what leaves the other lines still joins the commonest value. The blur then
    rounds that count, so that it can be a row or two off in any group.
    """
    found, blur = moves.copy(), np.zeros_like(moves)
    for span in map(layout.span, layout.names):
        if len(given := span.start + np.flatnonzero(is_given[span])):
            commonest = given[totals[given, 0].argmax()]
            joining = np.fmod(moves[given, 1:].sum(axis=0), unit)
            found[given, 1:], found[commonest, 1:] = 0, joining
            if joining.any():
                blur[commonest, 1:] = to_steps(totals[commonest, 1:] + joining, unit)
    return np.stack([found, blur])


def _odd_rows(layout: Layout, site: Site, totals: Indices, unit: int) -> Indices:
    """On each small line, the rows that are on many such lines.

    A stray row or two keep those lines from being the very same, but would not hide these.
    """
    counts = totals[: layout.lines, 0]
    is_small = (counts > 0) & (counts < 3 * unit) & (counts * 10 <= site.table.rows)
    if len(np.unique(layout.owners[: layout.lines][is_small])) < _MANY_COLUMNS:
        return np.zeros_like(totals)
    cells = site.table.total(partial(_cells_of_odd_rows, layout, is_small))
    return layout.with_totals(cells * is_small[:, None])


def _cells_of_odd_rows(layout: Layout, is_small: Mask, part: Table) -> Indices:
    on_small = (is_small[layout.span(name)][layout.of_rows(name, part)] for name in layout.names)
    return layout.cells(part.take(sum(on_small, np.zeros(part.rows, np.intp)) >= _MANY_COLUMNS))


def _repeated_lines(layout: Layout, site: Site, counts: Indices, unit: int) -> tuple[Mask, Mask]:
    """The lines whose rows are those of a line of any other column, and of another category.

    Only some of a site's rows can repeat: a column that it lacks or has in full hides no few.
    """
    rows, owners = site.table.rows, layout.owners
    alike = np.flatnonzero(_repeated(counts, owners) & (counts > 0) & (counts < max(rows, unit)))
    in_any, in_categories = np.zeros((2, len(counts)), bool)
    if len(alike):  # among many rows there seldom are, which saves the pass
        marks = site.table.total(partial(_marks, layout, np.unique(owners[alike])))
        of_categories = alike[layout.sizes[owners[alike]] > 2]
        in_any[alike] = _repeated(marks[alike], owners[alike])
        in_categories[of_categories] = _repeated(marks[of_categories], owners[of_categories])
    return in_any, in_categories


def _marks(layout: Layout, columns: Indices, part: Table) -> Indices:
    """A checksum of the rows on each line of these columns, however they are ordered or split.

    Each line has a fixed random number, each row the sum of its lines', and each mark that of its
    rows', modulo 2^64. Two marks agree if their lines share as many rows with every line.
    """
    numbers = np.random.default_rng(0).integers(1 << 63, size=layout.lines)
    of_rows, marks = np.zeros(part.rows, np.intp), np.zeros(layout.lines, np.intp)
    names = [layout.names[place] for place in columns]
    for name in names:
        of_rows += numbers[layout.span(name)][layout.of_rows(name, part)]
    for name in names:
        np.add.at(marks[layout.span(name)], layout.of_rows(name, part), of_rows)
    return layout.with_totals(marks[:, None])[:, 0]
