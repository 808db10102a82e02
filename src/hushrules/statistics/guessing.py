"""Opening a rounded figure and nothing finer, by comparing its secret with public guesses."""

from collections.abc import Awaitable, Callable

import numpy as np

from hushrules.base.arrays import Integers
from hushrules.base.calculator import ONE_STEP_BATCH, Calculator, Margin, Ratios


async def open_largest(
    calculator: Calculator,
    kind: str,
    about: str,
    margins_at: Callable[[Integers], Awaitable[Margin]],
    count: int,
    bound: int,
    radix: int,
) -> Integers:
    """Run `count` searches, each for the largest integer below `bound` whose margin holds.

    `margins_at` gets a row of public guesses for each search. Margins must hold at 0 and never
    again once they fail. Output and all that it reveals: the answers, which imply each verdict.
    """
    if count * bound <= ONE_STEP_BATCH:
        radix = max(bound, 2)
    found, radix = np.zeros(count, object), min(radix, calculator.largest_radix)
    steps = next(steps for steps in range(bound) if radix**steps >= bound)
    radix = next(base for base in range(2, radix + 1) if base**steps >= bound)
    for step in reversed(range(steps if count else 0)):
        strides = np.arange(1, radix, dtype=object) * radix**step
        margin = await margins_at(np.minimum(found[:, None] + strides, bound - 1))
        asked = f"{about}: whether each public guess is reached, step {steps - step} of {steps}"
        verdicts = await calculator.open(kind, asked, calculator.holds(margin))
        found = np.minimum(found + verdicts.sum(axis=1).astype(object) * radix**step, bound - 1)
    return found


async def open_rungs(
    calculator: Calculator,
    kind: str,
    about: str,
    ratios: Ratios,
    rung: Callable[[int], int],
    bound: int,
    radix: int,
) -> Integers:
    """For each of the flat `ratios`, the last index below `bound` whose rising `rung` it reaches.

    Secret inputs: the ratios. Output and all that it reveals: the indices.
    """

    async def reached(guesses: Integers) -> Margin:
        least = np.frompyfunc(rung, 1, 1)(guesses)
        margins = calculator.linear(
            lambda above, below: above[:, None] - below[:, None] * least,
            ratios.numerators,
            ratios.denominators,
            shape=guesses.shape,
        )
        return Margin(margins, ratios.bits)

    count = ratios.numerators.size
    return await open_largest(calculator, kind, about, reached, count, bound, radix)
