"""Training a scorecard: ridge regression of the classes on the items' degrees.

The labels enter the regression only as counts of a class among an item's rows, and each of those is
first rounded on shares to its step of `min_rows`. Rounding the points alone would not do. Where two
items differ in one row, as a column's terms and all rows do with a single gap, a difference of
points would give that row's label.
"""

from dataclasses import dataclass
from math import fsum, isqrt

import numpy as np
from msgspec.structs import replace

from hushrules.base.arrays import Floats, Indices, Integers, bits_for
from hushrules.base.calculator import Calculator, Margin, Secret
from hushrules.collaboration.features import labels_of
from hushrules.collaboration.items import degrees, item_blocks
from hushrules.collaboration.model import class_of_interest, class_order, provenance
from hushrules.collaboration.plan import Footing, find_footing
from hushrules.collaboration.scorecard import POINTS, Item, Scorecard
from hushrules.collaboration.scorecard_items import Selection, select_items
from hushrules.collaboration.solver import (
    POINT,
    Solver,
    Widths,
    fixed,
    rounded,
    symmetric,
    whole_part,
)
from hushrules.statistics.joint import Joint
from hushrules.statistics.site import Site
from hushrules.study.settings import Study
from hushrules.study.table import Table
from hushrules.study.terms import GRID, ONE_ROW

_MOST_ITERATIONS = 16  # more would only settle how items that nearly coincide share their points
_RULE_PENALTY = 2  # times a term's: a rule was chosen for fitting these very rows
_BEND_PENALTY = 30
# For each sharpness of the probabilities, how much the points are stretched.
STRETCHES = {1.0: 1.0, 1.1: 1.1, 1.2: 1.2, 1.35: 1.35, 1.75: 1.5, 2.5: 1.75}
_UNGUARDED_STEP = 2.0**-16  # of a coefficient, with min_rows = 0
_FIT_GRID = 1 << 24  # a row's score times its probability is a whole number of these


async def train_scorecard(study: Study, joint: Joint, solver: Solver) -> Scorecard:
    """Secret inputs: each site's labelled rows. Output, to all: the scorecard.

    It also reveals what `find_footing` and `select_items` do. The regression's sums exist only as
    shares, and the messages' sizes depend only on the study and on what is opened.
    """
    footing, joint, counted = await find_footing(study, joint)
    selection = await select_items(footing, joint, counted)
    regression = Regression.of(footing, selection)
    coefficients, counts = await _open_coefficients(regression, joint, solver)
    sharpness = await _open_sharpness(regression, coefficients, counts, joint)
    return _scorecard(regression, coefficients * STRETCHES[sharpness], sharpness)


@dataclass(frozen=True)
class Regression:
    """Its public side. Every figure is the same to the last bit on every machine."""

    footing: Footing
    selection: Selection
    solved: Indices  # the classes that get an equation, as places among the kept ones
    shares: Floats  # of the rows that meet each item
    penalty: Floats  # a matrix
    steps: Floats  # each coefficient is opened as a multiple of its own
    # Each item less its share, and a constant, times these have squares that sum to about 1.
    scales: Floats

    @classmethod
    def of(cls, footing: Footing, selection: Selection) -> "Regression":
        fewest, rows, counts = footing.study.privacy.min_rows, footing.rows, selection.item_rows
        classes = [float(step.middle) for step in selection.class_rows]
        solved = [class_of_interest(classes)] if len(classes) == 2 else range(len(classes))
        met = np.array([float(step.middle) for step in counts])
        penalties = np.array([max(4.0 * fewest, 10) + isqrt(int(4 * n)) for n in met])
        penalties *= [1 if len(item) == 1 else _RULE_PENALTY for item in selection.items]
        penalty = np.diag(penalties) + _bends(selection)
        # No finer than `min_rows` of the item's rows move it, nor than a fifth of as many could
        # where other items leave only the penalty to hold it.
        steps = np.maximum(fewest / (met + penalties), fewest / (5 * penalties))
        spreads = [float(min(step.high, rows.high - step.low)) for step in counts]
        return cls(
            footing,
            selection,
            np.array(solved, np.intp),
            (met / float(rows.middle)).clip(max=1),
            penalty,
            steps if fewest else np.full(len(met), _UNGUARDED_STEP),
            1 / np.sqrt(np.append(spreads + penalty.diagonal(), float(rows.high))),
        )

    @property
    def iterations(self) -> int:
        """The penalties count for less among more rows, so the system is harder to solve."""
        return min(2 + isqrt(isqrt(40 * int(self.footing.rows.high))), _MOST_ITERATIONS)

    @property
    def widths(self) -> Widths:
        """The trace is under three for each row. The rounded counts can lengthen the targets."""
        return Widths.of(3 * len(self.scales) * (self.footing.study.privacy.min_rows + 1))

    def products(self, part: Table) -> Integers:
        """Exact sums over the rows: of each item and a constant, times those and each class."""
        items, codes = self.selection.items, np.flatnonzero(self.footing.kept)[self.solved]
        size = len(items) + 1
        total = np.zeros((size, size + len(codes)), np.int64)
        for block in item_blocks(items, part):
            is_of_class = labels_of(self.footing.study, block) == codes[:, None]
            met = degrees(items, self.selection.terms, block)
            rows = np.vstack([met, np.full(block.rows, GRID), is_of_class * GRID])
            total += (rows @ rows.T)[:size].astype(np.int64)  # whole numbers below 2^53
        return total

    def system(self, products: Integers, with_penalty: bool) -> Floats:
        """A site's part, centred and scaled so that few steps solve the whole."""
        size = len(self.scales)
        gram, centre = products[:, :size] / ONE_ROW, np.append(self.shares, 0)
        gram = gram - np.outer(centre, gram[-1])
        gram = gram - np.outer(gram[:, -1], centre)
        gram += np.pad(self.penalty, (0, 1)) * with_penalty
        return gram * np.outer(self.scales, self.scales)


def _bends(selection: Selection) -> Floats:
    """Penalises a number's middle term for straying from its neighbours, as few rows make it."""
    place = {item: index for index, item in enumerate(selection.items)}
    penalty = np.zeros((len(place), len(place)))
    for name, terms in selection.terms.items():
        own = [place.get(((name, label),), -1) for label in terms.labels]
        for three in (own[start : start + 3] for start in range(len(own) - 2)):
            if -1 not in three and not terms.is_crisp:
                penalty[np.ix_(three, three)] += _BEND_PENALTY * np.outer([1, -2, 1], [1, -2, 1])
    return penalty


async def _open_coefficients(
    regression: Regression, joint: Joint, solver: Solver
) -> tuple[Floats, Secret]:
    """For each item and each solved class. Also the rounded counts behind them, still secret."""
    calculator, fewest = joint.calculator, regression.footing.study.privacy.min_rows
    scales, size = regression.scales, len(regression.scales)
    upper = np.triu_indices(size)
    widths = regression.widths

    def local(site: Site) -> Integers:
        products = site.table.total(regression.products)
        system = regression.system(products, site.index == joint.holders[0])
        return np.append(fixed(system[upper]), (products[:, size:] // GRID).astype(object))

    calculator.meter.phase("sums")
    sums = await joint.sum(local, widths.product)
    await calculator.settle(sums)
    calculator.meter.phase("solving")
    counts = sums[len(upper[0]) :].reshape(size, len(regression.solved))
    if fewest:
        counts = _blurred(calculator, regression, counts)
    # With twice POINT bits after the point, and over √N, as `Widths` asks.
    factors = np.ldexp(scales * scales[-1] / GRID, POINT)[:, None]
    own, common = fixed(factors), fixed(factors * np.append(regression.shares, 0)[:, None])
    targets = calculator.truncate(
        calculator.linear(lambda c: c * own - c[-1] * common, counts), POINT
    )
    system = symmetric(sums[: len(upper[0])], size)
    solution = await solver(calculator, system, targets, regression.iterations, widths)

    to_steps = fixed(scales[:-1] / scales[-1] / regression.steps)[:, None]
    in_steps = calculator.linear(lambda w: w * to_steps, solution[:-1])
    about = "each item's coefficient for each class, or for one of two, in its own steps"
    opened = await calculator.open("points", about, whole_part(calculator, in_steps, 2 * POINT))
    return opened.astype(np.float64) * regression.steps[:, None], counts


def _blurred(calculator: Calculator, regression: Regression, counts: Secret) -> Secret:
    """Each secret count as the middle of its step. Reveals: nothing.

    The steps are those of a rule's published counts, since others would cut them in two. The middle
    of the lowest would be far too many of a rare class, so there it is at most what chance gives.
    """
    rows, (terms, items, _, classes, _) = regression.footing.rows, regression.selection
    unit = regression.footing.study.privacy.min_rows * GRID
    # The middle of the whole numbers 5 to 9 is 7, and that of all from 5 to 10 is 7.5.
    is_whole = [all(terms[n].values or terms[n].is_crisp for n, _ in item) for item in items]
    middles = ((unit - GRID * np.array([*is_whole, True], np.int64)) // 2)[:, None].astype(object)
    totals = [float(classes[place].middle) for place in regression.solved]
    by_chance = (np.outer(np.append(regression.shares, 1), totals) * GRID).astype(np.int64)
    surplus = np.maximum(middles - by_chance.astype(object), 0)
    steps = rounded(calculator, counts - unit // 2, unit)
    is_lowest = calculator.as_integers(calculator.holds(Margin(-steps, bits_for(int(rows.high)))))
    return calculator.linear(lambda s, low: s * unit + middles - low * surplus, steps, is_lowest)


def _scorecard(regression: Regression, coefficients: Floats, sharpness: float) -> Scorecard:
    """The bases are such that the average row's points are each class's share of the rows."""
    footing, selection = regression.footing, regression.selection
    study, order = footing.study, class_order(footing.study, footing.kept)
    if len(regression.solved) == 1:
        coefficients = coefficients * np.where(np.arange(2) == regression.solved, 1, -1)
    points = [[_short(POINTS * value) for value in row] for row in coefficients[:, order].tolist()]
    middles = [selection.class_rows[place].middle for place in order]
    shares = [float(middle / sum(middles)) for middle in middles]
    items = tuple(
        Item(conditions, _short(share), tuple(own))
        for conditions, share, own in zip(selection.items, regression.shares, points, strict=True)
    )
    used = {name for conditions in selection.items for name, _ in conditions}
    return Scorecard(
        **provenance(study, "scorecard", footing.rows, footing.kept),
        min_rows=study.privacy.min_rows,
        shares=tuple(shares),
        base=tuple(
            POINTS * share - fsum(item.share * item.points[place] for item in items)
            for place, share in enumerate(shares)
        ),
        sharpness=sharpness,
        crowded_out=selection.crowded_out,
        terms={n: t for n, t in selection.terms.items() if n in {*used, *study.target_columns}},
        items=items,
    )


def _short(value: float) -> float:
    return float(f"{value:.6g}") + 0.0


async def _open_sharpness(
    regression: Regression, coefficients: Floats, counts: Secret, joint: Joint
) -> float:
    """The penalties make a scorecard too timid. Opens how far it may be sharpened.

    That is until Σ score × probability over the rows reaches Σ score × class, with centred scores.
    The first sum needs no label, and the second follows from the rounded `counts`. The rows' own
    errors would not do: which factor they favour can count the cases in a rare category.
    """
    calculator, card = joint.calculator, _scorecard(regression, coefficients, 1.0)
    cards = [replace(card, sharpness=sharpness) for sharpness in STRETCHES]
    footing = regression.footing
    is_solved = np.isin(class_order(footing.study, footing.kept), regression.solved)

    def with_probabilities(part: Table) -> Indices:
        total = np.zeros(len(cards), np.intp)
        for block in item_blocks(card.items, part):
            excess = card.table_scores(block) - card.shares
            chances = (c.probabilities(excess * STRETCHES[c.sharpness] + c.shares) for c in cards)
            products = [(excess * own)[:, is_solved].sum(axis=1) for own in chances]
            total += np.rint(np.array(products) * _FIT_GRID).sum(axis=1).astype(np.intp)
        return total

    calculator.meter.phase("fitting")
    bits = regression.widths.product
    claimed = await joint.sum(lambda site: site.table.total(with_probabilities), bits)
    centres = [-fsum(own * regression.shares) for own in coefficients.T]
    weights = (
        np.rint(np.vstack([coefficients, centres]) * _FIT_GRID).astype(np.int64).astype(object)
    )
    # The nearest one wins, but with a handicap, or a few rows' chance pattern would raise it.
    # Each further one takes what `min_rows` rows of any item can move, or it would count those.
    one_row = int(np.abs(coefficients).max() * _FIT_GRID)
    ranks = np.arange(len(cards) - 1).astype(object)
    handicaps = card.min_rows * GRID * (_FIT_GRID // 5 + ranks * one_row)
    margins = calculator.linear(
        lambda n, c: (n * weights).sum() - (c[1:] + c[:-1]) * (GRID // 2) - handicaps,
        counts,
        claimed,
        shape=(len(cards) - 1,),
    )
    earned = calculator.as_integers(calculator.holds(Margin(margins, bits)))
    steps = calculator.linear(lambda each: each.sum(keepdims=True), earned, shape=(1,))
    about = f"which of {len(cards)} sharpnesses suits the rounded counts, counting from 0"
    (place,) = await calculator.open("sharpness", about, steps)
    return cards[place].sharpness
