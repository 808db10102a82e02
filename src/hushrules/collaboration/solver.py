"""Conjugate gradients on shares, in fixed point, and the reference's same steps."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from math import ceil
from typing import TypeAlias

import numpy as np

from hushrules.base.arrays import Floats, Integers
from hushrules.base.calculator import Calculator, Margin, Secret
from hushrules.statistics.secret_rounding import TRUNCATION_BITS, rounded

POINT = 48  # bits after the point
_DAMPING_BITS = 40  # 2^-40 in each divisor makes steps past convergence harmless
_SLACK_BITS = 4  # for rounding, on top of bounds that hold in exact arithmetic
_FIRST_GUESS = round(2.9142 * 2**POINT)  # less 2x, this is within 9% of 1/x from ½ to 1
_NEWTON_STEPS = 4  # each squares the error
_KEPT_BITS = 20  # after the point, before a solution is rounded


def fixed(values: Floats) -> Integers:
    scaled = np.rint(np.ldexp(values, POINT))
    return np.fromiter(map(int, scaled.ravel().tolist()), object).reshape(scaled.shape)


def symmetric(upper: Secret, size: int) -> Secret:
    """The matrix with this upper triangle, in the order of `np.triu_indices`."""
    places, triangle = np.zeros((size, size), np.intp), np.triu_indices(size)
    places[triangle] = places.T[triangle] = np.arange(len(triangle[0]))
    return upper[places]


@dataclass(frozen=True)
class Widths:
    """Bit lengths that no system M with ‖M‖ ≤ Λ can overflow, if each target has rᵀM⁻¹r ≤ 1.

    A line search only lowers that for the residual r. Its direction p is a projection of r, so
    pᵀMp ≤ rᵀMr ≤ Λ². With the damping ε, each quotient is then at most Λ/√ε. Every other product
    has at most three times POINT bits after the point, and is shorter than these.
    """

    divisor: int  # of pᵀMp + ε, with twice POINT bits after the point and no sign
    product: int

    @classmethod
    def of(cls, largest_norm: float) -> "Widths":
        norm = ceil(largest_norm).bit_length() + _SLACK_BITS
        divisor = 2 * POINT + 2 * norm
        quotient = POINT + norm + _DAMPING_BITS // 2
        return cls(divisor, divisor + quotient + 1 + TRUNCATION_BITS)


Solver: TypeAlias = Callable[[Calculator, Secret, Secret, int, Widths], Awaitable[Secret]]


async def solve_in_floats(
    calculator: Calculator, system: Integers, targets: Integers, steps: int, widths: Widths
) -> Integers:
    """The reference for `solve`.

    Each step is an exact line search followed by a projection. Without rounding that is the
    textbook method; with it, no value can grow, and one division serves both.
    """
    matrix, residual = (np.ldexp(part.astype(np.float64), -POINT) for part in (system, targets))
    solution, direction = np.zeros_like(residual), residual
    for _ in range(steps):
        image = matrix @ direction
        curvature = (direction * image).sum(axis=0) + 2.0**-_DAMPING_BITS
        stride = (direction * residual).sum(axis=0) / curvature
        solution = solution + stride * direction
        residual = residual - stride * image
        direction = residual - (residual * image).sum(axis=0) / curvature * direction
    return fixed(solution)


async def solve(
    calculator: Calculator, system: Secret, targets: Secret, steps: int, widths: Widths
) -> Secret:
    """Approach system⁻¹·targets, all columns at once, in arrays of `widths.product` bits.

    Secret inputs: both arrays. Output: the solution, still secret. Reveals: the shapes and the
    number of steps, which is fixed beforehand.
    """
    quadratic, truncate = calculator.quadratic, calculator.truncate

    def dot(left: Secret, right: Secret) -> Secret:
        return quadratic(lambda a, b: (a * b).sum(axis=0), left, right, shape=left.shape[1:])

    def along(vectors: Secret, numerators: Secret, inverse: Secret) -> Secret:
        quotients = truncate(quadratic(np.multiply, numerators, inverse), widths.divisor)
        return truncate(quadratic(np.multiply, vectors, quotients), POINT)

    solution, residual, direction = targets * 0, targets, targets
    for step in range(steps):
        calculator.meter.reach(f"Step {step + 1} of {steps}.", step / steps)
        image = truncate(quadratic(np.matmul, system, direction, shape=targets.shape), POINT)
        curvature = dot(direction, image) + (1 << (2 * POINT - _DAMPING_BITS))
        inverse = _reciprocal(calculator, curvature, 2 * POINT - _DAMPING_BITS - 1, widths.divisor)
        both = calculator.linear(lambda *v: np.stack(v), direction, image, shape=(2, *image.shape))
        moves = along(both, dot(direction, residual), inverse)
        solution, residual = solution + moves[0], residual - moves[1]
        if step + 1 < steps:
            direction = residual - along(direction, dot(residual, image), inverse)
        await calculator.settle(solution, direction)
    calculator.meter.reach("")
    return solution


def _reciprocal(calculator: Calculator, values: Secret, low: int, high: int) -> Secret:
    """2^(POINT + high) / values, for flat values from 2^low to below 2^high.

    The relative error is a few times 2^-POINT. Secret input and output. Reveals: the shape.
    """

    def times(left: Secret, right: Secret) -> Secret:
        return calculator.quadratic(np.multiply, left, right)

    powers = np.array([1 << power for power in range(low + 1, high)], object)
    shape = (*values.shape, len(powers))
    margins = calculator.linear(lambda v: v[:, None] - powers, values, shape=shape)
    reached = calculator.as_integers(calculator.holds(Margin(margins, high + 1)))
    # Each power that a value reaches halves the factor that brings it just under 2^high.
    halves = (1 << (high - 1)) // powers
    factors = calculator.linear(lambda r: 2 * halves[0] - r @ halves, reached, shape=values.shape)
    scaled = calculator.truncate(times(values, factors), high - POINT)
    estimate = _FIRST_GUESS - scaled * 2
    for _ in range(_NEWTON_STEPS):
        correction = (2 << 2 * POINT) - times(scaled, estimate)
        estimate = calculator.truncate(times(estimate, correction), 2 * POINT)
    return times(estimate, factors)


def whole_part(calculator: Calculator, values: Secret, point: int) -> Secret:
    """As `rounded`, for values with this many bits after the point. The last of them are noise."""
    return rounded(calculator, calculator.truncate(values, point - _KEPT_BITS), 1 << _KEPT_BITS)
