"""Cells of a table of counts, whose totals a site may know exactly.

Rounding each cell is not enough there: a total less the other cells' steps often leaves a small
cell just one value. So a cell without the spread first gives up its last few rows, which the
caller counts with a cell that has it. Tables that differ only in those rows then publish alike.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import whole_numbers
from hushrules.base.calculator import Calculator, Margin, Secret
from hushrules.privacy.spread import Spread
from hushrules.statistics.joint import Joint, Local
from hushrules.study.settings import Privacy


class Cells(NamedTuple):
    counts: Secret
    has_spread: NDArray[np.bool_]
    loose: Secret  # under `spread.cap` rows of each cell without the spread, and 0 of the others


def cell_spread(privacy: Privacy, tables: int) -> Spread:
    """The spread, but even with two sites only where a cell has `min_rows` rows outside each."""
    cap, needed = Spread.of(privacy, tables)
    return Spread(cap, max(needed, min(tables, 2) * cap))


async def sum_cells(
    joint: Joint, kind: str, about: str, local: Local, spread: Spread, bits: int
) -> Cells:
    """Secret inputs: the sites' counts. Reveals: which of their sums have the spread.

    The loose rows are the remainder of the capped sum, not of the count. So where one site has
    most of a cell, what is left of it says nothing of the few rows at the others.
    """
    calculator = joint.calculator
    counts = await joint.sum(local, bits)
    if not spread.cap:
        return Cells(counts, np.ones(counts.shape, bool), counts * 0)
    capped = await joint.sum(lambda site: np.minimum(local(site), spread.cap), bits)
    has_spread = await calculator.open(
        kind, about, calculator.holds(Margin(capped - spread.needed, bits))
    )
    lacking = capped * whole_numbers(~has_spread * 1)
    loose = remainder(calculator, lacking, spread.cap, spread.needed - 1, bits)
    return Cells(counts, has_spread, loose)


def remainder(calculator: Calculator, values: Secret, unit: int, most: int, bits: int) -> Secret:
    """Of secrets from 0 to `most`, by long division. Reveals: nothing."""
    for shift in reversed(range((most // unit).bit_length())):
        fits = calculator.holds(Margin(values - (unit << shift), bits))
        values = values - calculator.as_integers(fits) * (unit << shift)
    return values
