"""Opening counts of rows: as the step that each is on, or as whether it has the spread."""

from collections.abc import Callable, Iterable
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import bits_for
from hushrules.base.calculator import CHEAP_BATCH, Calculator, Margin, Ratios, Secret
from hushrules.base.limits import MAX_ROWS
from hushrules.privacy.rounding import Ladder, Step
from hushrules.privacy.spread import Spread
from hushrules.statistics.guessing import open_rungs
from hushrules.statistics.joint import COUNT_BITS, Joint, Local
from hushrules.statistics.site import Site
from hushrules.study.settings import Privacy

_FIRST_STEPS = 1024


async def open_row_count(joint: Joint, about: str, privacy: Privacy) -> Step:
    """Secret inputs: each site's row count. Output and all that it reveals: the total's step."""
    calculator, total = joint.calculator, await joint.sum(Site.rows, COUNT_BITS)
    ladder, most = Ladder.of_total(privacy), MAX_ROWS * len(joint.holders)
    if not ladder.unit:
        return (await open_counts(calculator, "rows", about, total, ladder, most))[0]

    def coarse(index: int) -> int:
        """The first steps one by one and then ever more at once, so a small total is found soon."""
        return min(index, _FIRST_STEPS) << max(index - _FIRST_STEPS, 0)

    async def search(step: Callable[[int], int], bound: int) -> int:
        def rung(index: int) -> int:
            return min(ladder.rung(step(index)), most + 1)  # a higher guess would overflow

        ratio = Ratios(total, total * 0 + 1, bits_for(most + 1))
        return (await open_rungs(calculator, "rows", about, ratio, rung, bound, _FIRST_STEPS))[0]

    place = await search(
        coarse, _FIRST_STEPS + (ladder.index_of(most) // _FIRST_STEPS).bit_length() + 1
    )
    first, end = coarse(place), coarse(place + 1)
    return ladder.step(first + await search(lambda index: first + index, end - first))


async def open_counts(
    calculator: Calculator,
    kind: str,
    about: str,
    counts: Secret,
    ladder: Ladder,
    most: int,
    one_row: int = 1,
) -> list[Step]:
    """Secret inputs: flat counts of at most `most` rows, each of which is worth `one_row`.

    Output and all that it reveals: the step that each is on, or without steps the counts.
    """
    if not ladder.unit:
        exact = (Fraction(count, one_row) for count in await calculator.open(kind, about, counts))
        return [Step(count, count) for count in exact]
    ratios = Ratios(counts, counts * 0 + one_row, bits_for(most * one_row))
    return await open_steps(calculator, kind, about, ratios, ladder, most)


async def open_steps(
    calculator: Calculator, kind: str, about: str, counts: Ratios, ladder: Ladder, most: int
) -> list[Step]:
    """As `open_counts`, for counts that are given as ratios."""
    radix = max(CHEAP_BATCH // max(counts.numerators.size, 1), 6)
    bound = ladder.index_of(most) + 1
    found = await open_rungs(calculator, kind, about, counts, ladder.rung, bound, radix)
    return list(map(ladder.step, found))


async def spread_margin(
    joint: Joint, counts: Local, spread: Spread, one_row: int = 1, array_bits: int = 0
) -> Margin:
    """Holds for each of the sites' local `counts` that has the spread. Reveals: nothing.

    With `array_bits`, its verdicts as integers can meet other arrays of that bit length.
    """
    bits, cap = bits_for(spread.cap * len(joint.holders) * one_row + 1), spread.cap * one_row
    capped = await joint.sum(lambda site: np.minimum(counts(site), cap), array_bits or bits)
    return Margin(capped - spread.needed * one_row, bits)


def by_part(margins: Iterable[Margin]) -> list[Margin]:
    """Splits each along its first axis, so that one verdict can be on all parts together."""
    return [Margin(values[at], bits) for values, bits in margins for at in range(values.shape[0])]


async def open_all_hold(joint: Joint, kind: str, about: str, *margins: Margin) -> NDArray[np.bool_]:
    return await joint.calculator.open(kind, about, joint.calculator.holds(*margins))
