"""Training a scorecard: ridge regression of the classes on the items' degrees.

The labels enter the regression only as counts of a class among an item's rows, and each of those is
first rounded on shares to its step of `min_rows`. Rounding the points alone would not do. Where two
items differ in one row, as a column's terms and all rows do with a single gap, a difference of
points would give that row's label.
"""

from math import fsum, sqrt

import numpy as np

from hushrules.base.arrays import Floats, Integers, bits_for
from hushrules.base.calculator import Calculator, Margin, Secret
from hushrules.collaboration.items import is_whole, table_lines
from hushrules.collaboration.model import class_order, provenance
from hushrules.collaboration.plan import find_footing
from hushrules.collaboration.products import Products
from hushrules.collaboration.regression import Regression
from hushrules.collaboration.scorecard import POINTS, Item, Scorecard
from hushrules.collaboration.scorecard_items import select_items
from hushrules.collaboration.solver import (
    POINT,
    Solver,
    fixed,
    symmetric,
    whole_part,
)
from hushrules.collaboration.taking_part import TakingPart
from hushrules.statistics.joint import Joint
from hushrules.statistics.secret_rounding import rounded
from hushrules.statistics.site import Site
from hushrules.study.settings import Study
from hushrules.study.terms import GRID

# For each sharpness of the probabilities, how much the points are stretched.
STRETCHES = {1.0: 1.0, 1.1: 1.1, 1.2: 1.2, 1.35: 1.35, 1.75: 1.5, 2.5: 1.75}
_EXPLAINED = (0.1, 0.2, 0.45, 0.55, 0.75)  # from which each sharpness after the first applies


async def train_scorecard(study: Study, joint: Joint, solver: Solver) -> Scorecard:
    """Secret inputs: each site's labelled rows. Output, to all: the scorecard.

    It also reveals what `find_footing` and `select_items` do. The regression's sums exist only as
    shares, and the messages' sizes depend only on the study and on what is opened.
    """
    footing, part = await find_footing(study, joint)
    selection, products = await select_items(footing, part)
    regression = Regression.of(footing, selection)
    coefficients, targets = await _open_coefficients(regression, part, products, solver)
    sharpness = await _open_sharpness(joint.calculator, regression, coefficients, targets)
    return _scorecard(regression, coefficients * STRETCHES[sharpness], sharpness)


async def _open_coefficients(
    regression: Regression, part: TakingPart, products: Products, solver: Solver
) -> tuple[Floats, Secret]:
    """For each item and each solved class. Also the targets of the equations, still secret."""
    joint, calculator, scales = part.joint, part.joint.calculator, regression.scales
    size, widths = len(scales), regression.widths
    upper, root = np.triu_indices(size), sqrt(regression.footing.rows.high)

    def local(site: Site) -> Integers:
        system = regression.system(products(site), site.index == joint.holders[0])
        by_class = products(site)[:, size + 1 + regression.solved] // GRID
        return np.append(fixed(system[upper]), by_class.astype(object))

    calculator.meter.phase("sums")
    sums = await joint.sum(local, widths.product)
    # These stay secret, and left-out rows in them would count against every class.
    lines = [*table_lines(regression.selection.items, regression.selection.terms), None]
    met = await part.sum(lambda s: products(s)[:, size] // GRID, lines, widths.product, GRID, 1)
    await calculator.settle(sums, met)
    calculator.meter.phase("solving")
    counts = np.concatenate(
        [sums[len(upper[0]) :].reshape(size + 1, -1), met.reshape(-1, 1)], axis=1
    )
    if regression.footing.study.privacy.min_rows:
        counts = _blurred(calculator, regression, counts)
    targets = _targets(calculator, regression, counts)
    system = symmetric(sums[: len(upper[0])], size)
    solution = await solver(calculator, system, targets, regression.iterations, widths)

    to_steps = fixed(scales * root / regression.steps)[:, None]
    in_steps = calculator.linear(lambda w: w * to_steps, solution)
    about = "each item's coefficient for each class, or for one of two, in its own steps"
    opened = await calculator.open("points", about, whole_part(calculator, in_steps, 2 * POINT))
    return opened.astype(np.float64) * regression.steps[:, None], targets


def _targets(calculator: Calculator, regression: Regression, counts: Secret) -> Secret:
    """Each item's rows of each solved class beyond chance: scaled, and over √N as `Widths` asks.

    `counts` has a line for each item and then all rows, and a column for each class and then any.
    """
    class_shares = fixed(regression.class_shares[regression.solved])
    factors = np.ldexp(regression.scales / sqrt(regression.footing.rows.high) / GRID, POINT)
    own, common = fixed(factors)[:, None], fixed(factors * regression.shares)[:, None]

    def beyond_chance(counts: Integers) -> Integers:
        excess = counts[:, :-1] * (1 << POINT) - counts[:, -1:] * class_shares
        return excess[:-1] * own - excess[-1] * common

    targets = calculator.linear(beyond_chance, counts, shape=(len(own), len(class_shares)))
    return calculator.truncate(targets, 2 * POINT)


def _blurred(calculator: Calculator, regression: Regression, counts: Secret) -> Secret:
    """Each secret count as the middle of its step. Reveals: nothing.

    The steps are those of a rule's published counts, since others would cut them in two. The middle
    of the lowest would be far too many of a rare class, so there it is at most what chance gives.
    """
    rows, (terms, items, _, classes, *_) = regression.footing.rows, regression.selection
    unit = regression.footing.study.privacy.min_rows * GRID
    # The middle of the whole numbers 5 to 9 is 7, and that of all from 5 to 10 is 7.5.
    wholes = np.array([*(is_whole(item, terms) for item in items), True], np.int64)
    middles = ((unit - GRID * wholes) // 2)[:, None].astype(object)
    totals = [*(float(classes[place].middle) for place in regression.solved), float(rows.middle)]
    by_chance = (np.outer(np.append(regression.shares, 1), totals) * GRID).astype(np.int64)
    surplus = np.maximum(middles - by_chance.astype(object), 0)
    steps = rounded(calculator, counts - unit // 2, unit)
    most = int(rows.high) + regression.footing.study.privacy.min_rows
    is_lowest = calculator.as_integers(calculator.holds(Margin(-steps, bits_for(most))))
    return calculator.linear(lambda s, low: s * unit + middles - low * surplus, steps, is_lowest)


def _scorecard(regression: Regression, coefficients: Floats, sharpness: float) -> Scorecard:
    """The bases are such that the average row's points are each class's share of the rows."""
    footing, selection = regression.footing, regression.selection
    study, order = footing.study, class_order(footing.study, footing.kept)
    if len(regression.solved) == 1:
        coefficients = coefficients * np.where(np.arange(2) == regression.solved, 1, -1)
    points = [[_short(POINTS * value) for value in row] for row in coefficients[:, order].tolist()]
    shares = regression.class_shares[order].tolist()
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
    calculator: Calculator, regression: Regression, coefficients: Floats, targets: Secret
) -> float:
    """The penalties make a scorecard too timid, the more so the better it tells the classes apart.

    So this opens which of `_EXPLAINED` the share of the label's variance reaches that the points
    explain, less what as many would by chance. The only secrets in it are the rounded `targets`.
    """
    rows, shares = float(regression.footing.rows.high), regression.class_shares[regression.solved]
    # Rare values' points ignore each other, so together they would claim the same rows twice.
    coefficients = coefficients * ~np.array(regression.selection.is_rare)[:, None]
    variance = rows * fsum(shares * (1 - shares))
    # With the targets t and the penalty Λ, the squared errors fall by βᵀt + βᵀΛβ.
    penalised = fsum(fsum((np.outer(own, own) * regression.penalty).flat) for own in coefficients.T)
    bars = np.array(_EXPLAINED) + len(coefficients) / rows - penalised / variance
    weights = fixed(coefficients / regression.scales[:, None] * (sqrt(rows) / variance))
    least = fixed(bars) * (1 << POINT)
    margins = calculator.linear(lambda t: (t * weights).sum() - least, targets, shape=least.shape)
    reached = calculator.holds(Margin(margins, regression.widths.product))
    about = f"which of {len(bars)} shares of the variance the points explain, by the rounded counts"
    return [*STRETCHES][(await calculator.open("sharpness", about, reached)).sum()]
