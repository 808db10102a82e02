"""Rounding that opens nothing."""

import numpy as np

from hushrules.base.arrays import bits_for
from hushrules.base.calculator import Calculator, Margin, Secret
from hushrules.base.limits import MAX_PARTIES, threshold
from hushrules.privacy.rounding import SHARED_STEPS
from hushrules.statistics.joint import Joint, Local

TRUNCATION_BITS = 4  # what `truncate` needs to spare
_ROUNDED_BITS = 64  # of the values that `rounded` takes
ROUNDING_BITS = 2 * _ROUNDED_BITS + TRUNCATION_BITS  # are enough for its arrays
_REACH = threshold(MAX_PARTIES) + 2  # how far a truncated quotient can be off


def rounded(calculator: Calculator, values: Secret, unit: int) -> Secret:
    """The whole numbers nearest to `values` over `unit`, with halves going up.

    Truncation alone errs at random, and repeated runs would average that out to a finer value.
    Secret input and output. Reveals: the shape.
    """
    raised = values + unit // 2
    guess = calculator.truncate(raised * ((1 << _ROUNDED_BITS) // unit), _ROUNDED_BITS)
    offsets = np.arange(1 - _REACH, _REACH + 1).astype(object)
    margins = calculator.linear(
        lambda v, g: v[..., None] - (g[..., None] + offsets) * unit,
        raised,
        guess,
        shape=(*values.shape, len(offsets)),
    )
    reached = calculator.as_integers(calculator.holds(Margin(margins, bits_for(2 * _REACH * unit))))
    return calculator.linear(
        lambda g, r: g + r.sum(axis=-1) - _REACH, guess, reached, shape=values.shape
    )


async def sum_in_steps(
    joint: Joint, counts: Local, step: int, bits: int = ROUNDING_BITS, shared: int = SHARED_STEPS
) -> Secret:
    """The sum of the sites' local `counts`, too low by less than `shared` steps. Reveals: nothing.

    Each site rounds its own down, so that its rows cannot move the edges at which the others' are
    rounded. What that drops is added up too, and counts only `shared` steps at a time.
    """
    if not step:
        return await joint.sum(counts, bits)
    parts = await joint.sum(lambda site: np.divmod(counts(site), step), bits)
    unit = shared * step
    return parts[0] * step + rounded(joint.calculator, parts[1] - unit // 2, unit) * unit
