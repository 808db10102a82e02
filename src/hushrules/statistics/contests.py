"""Choosing in secret among groups of ratios, of which only some are eligible."""

import numpy as np

from hushrules.base.arrays import Indices, starts
from hushrules.base.calculator import Calculator, Ratios, Secret


def eligible_only(calculator: Calculator, ratios: Ratios, eligible: Secret) -> Ratios:
    """Positive ratios, with each that is not eligible at zero, over a positive denominator."""
    denominators = calculator.linear(lambda d, e: d + 1 - e, ratios.denominators, eligible)
    return Ratios(ratios.numerators * eligible, denominators, ratios.bits)


def mark_eligible_best(
    calculator: Calculator, ratios: Ratios, eligible: Secret, sizes: Indices
) -> Secret:
    """Mark each consecutive group's first largest eligible ratio, if it has one."""
    above, below, bits = eligible_only(calculator, ratios, eligible)
    marks = calculator.mark_best(Ratios(above.reshape(-1), below.reshape(-1), bits), sizes)
    return marks.reshape(eligible.shape) * eligible


def marked_place(calculator: Calculator, marks: Secret, sizes: Indices) -> Secret:
    """Where in each group its mark is, counting from 1, or 0 if it has none."""
    places = (np.arange(marks.size) - np.repeat(starts(sizes), sizes) + 1).astype(object)
    return calculator.linear(
        lambda m: np.add.reduceat(m.reshape(-1) * places, starts(sizes)), marks, shape=sizes.shape
    )
