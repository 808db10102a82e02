"""Conjugate gradients on shares, in fixed point: `secure_method.clear_scores`, step for step."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from hushrules.base.arrays import Floats, Integers, bits_for
from hushrules.base.calculator import Margin
from hushrules.base.limits import threshold
from hushrules.collaboration.secure_method import DAMPING_BITS
from protocols.shares.arrays import SecureArray
from protocols.shares.party import Party

POINT = 48  # bits after the point
_SLACK_BITS = 4  # for rounding, on top of bounds that hold in exact arithmetic
_TRUNCATION_BITS = 4  # what Party.truncate needs to spare
_FIRST_GUESS = round(2.9142 * 2**POINT)  # less 2x, this is within 9% of 1/x from ½ to 1
_NEWTON_STEPS = 4  # each squares the error


def fixed(values: Floats) -> Integers:
    return np.vectorize(int, [object])(np.rint(np.ldexp(values, POINT)))


@dataclass(frozen=True)
class Widths:
    """Bit lengths that no tables of at most N rows in all can overflow.

    A row adds at most 1/λ to the trace of the system M, so ‖M‖ ≤ Λ = N/λ + 2. A class's residual
    r starts with rᵀM⁻¹r ≤ 1, and a line search only lowers that. Its direction p is a projection
    of r, so pᵀMp ≤ rᵀMr ≤ Λ². With the damping ε, each quotient is then at most Λ/√ε. Every
    other product has at most three times POINT bits after the point, and is shorter than these.
    """

    divisor: int  # of pᵀMp + ε, with twice POINT bits after the point and no sign
    product: int

    @classmethod
    def of(cls, rows: int, ridge: float) -> "Widths":
        norm = ceil(rows / ridge + 2).bit_length() + _SLACK_BITS
        divisor = 2 * POINT + 2 * norm
        quotient = POINT + norm + DAMPING_BITS // 2
        return cls(divisor, divisor + quotient + 1 + _TRUNCATION_BITS)


async def solve(
    party: Party, system: SecureArray, targets: SecureArray, steps: int, widths: Widths
) -> SecureArray:
    """Approach system⁻¹·targets, all columns at once, in arrays of `widths.product` bits.

    Secret inputs: both arrays. Output: the solution, still secret. Reveals: the shapes and the
    number of steps, which is fixed beforehand.
    """

    def dot(left: SecureArray, right: SecureArray) -> SecureArray:
        return party.quadratic(lambda a, b: (a * b).sum(axis=0), left, right, shape=left.shape[1:])

    def along(vectors: SecureArray, numerators: SecureArray, inverse: SecureArray) -> SecureArray:
        quotients = party.truncate(numerators * inverse, widths.divisor)
        return party.truncate(party.quadratic(np.multiply, vectors, quotients), POINT)

    solution, residual, direction = targets * 0, targets, targets
    for step in range(steps):
        party.meter.progress = f"Step {step + 1} of {steps}."
        image = party.quadratic(np.matmul, system, direction, shape=targets.shape)
        image = party.truncate(image, POINT)
        curvature = dot(direction, image) + (1 << (2 * POINT - DAMPING_BITS))
        inverse = reciprocal(party, curvature, 2 * POINT - DAMPING_BITS - 1, widths.divisor)
        moves = along(np.stack([direction, image]), dot(direction, residual), inverse)
        solution, residual = solution + moves[0], residual - moves[1]
        if step + 1 < steps:
            direction = residual - along(direction, dot(residual, image), inverse)
        await party.settle(solution, direction)
    party.meter.progress = ""
    return solution


def rounded(party: Party, values: SecureArray, shift: int) -> SecureArray:
    """The whole numbers nearest to `values` over 2^shift, with halves going up.

    Truncation alone errs at random, and repeated runs would average that out to a finer value.
    Secret input and output. Reveals: the shape.
    """
    raised, reach = values + (1 << (shift - 1)), threshold(party.count) + 1
    guess = party.truncate(raised, shift)
    offsets = np.arange(1 - reach, reach + 1).astype(object)
    margins = party.linear(
        lambda v, g: v[..., None] - (g[..., None] + offsets) * (1 << shift),
        raised,
        guess,
        shape=(*values.shape, len(offsets)),
    )
    reached = party.as_integers(party.holds(Margin(margins, bits_for(2 * reach << shift))))
    return party.linear(lambda g, r: g + r.sum(axis=-1) - reach, guess, reached, shape=values.shape)


def reciprocal(party: Party, values: SecureArray, low: int, high: int) -> SecureArray:
    """2^(POINT + high) / values, for flat values from 2^low to below 2^high.

    The relative error is a few times 2^-POINT. Secret input and output. Reveals: the shape.
    """
    powers = np.array([1 << power for power in range(low + 1, high)], object)
    margins = party.linear(lambda v: v[:, None] - powers, values, shape=(len(values), len(powers)))
    reached = party.as_integers(party.holds(Margin(margins, high + 1)))
    # Each power that a value reaches halves the factor that brings it just under 2^high.
    halves = (1 << (high - 1)) // powers
    factors = party.linear(lambda r: 2 * halves[0] - r @ halves, reached, shape=values.shape)
    scaled = party.truncate(values * factors, high - POINT)
    estimate = _FIRST_GUESS - scaled * 2
    for _ in range(_NEWTON_STEPS):
        estimate = party.truncate(estimate * ((2 << 2 * POINT) - scaled * estimate), 2 * POINT)
    return estimate * factors
