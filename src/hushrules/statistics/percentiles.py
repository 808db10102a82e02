"""Joint percentiles, found from the sites' counts of values below public guesses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import gcd

import numpy as np

from hushrules.base.arrays import Floats, Indices, Integers, bits_for
from hushrules.base.calculator import CHEAP_BATCH, Calculator, Margin, Secret
from hushrules.statistics.exact import float_at
from hushrules.statistics.guessing import open_largest
from hushrules.statistics.joint import Joint

# Decades in rising order, each as the decimal just below it: a whole number and an exponent.
_EXPONENTS = range(-324, 101)
_DECADES = [(-10, e) for e in reversed(_EXPONENTS)] + [(1, e) for e in _EXPONENTS]


@dataclass(frozen=True)
class _Ranks:
    """A secret rank in a column for each search. The rank is ⌈scaled / scale⌉."""

    joint: Joint
    columns: list[str]
    scaled: Secret
    scale: int
    bits: int

    @classmethod
    async def of(
        cls, joint: Joint, columns: Sequence[str], percents: Sequence[int], most: int, margin: int
    ) -> "_Ranks":
        """The q-th of n values has rank ⌈q·n/100⌉, kept at least `margin` from either end."""
        scale = 100 // gcd(100, *percents)  # the smaller, the shorter each comparison
        bits = bits_for(scale * (most + 2 * margin + 1))
        known = await joint.sum(lambda site: site.known(columns)[:, None], bits)
        ranks = known * (np.array(percents) * scale // 100)
        too_low = _positive_part(joint.calculator, scale * margin - ranks, bits)
        too_high = _positive_part(joint.calculator, ranks - scale * (known - margin + 1), bits)
        each = [column for column in columns for _ in percents]
        return cls(joint, each, (ranks + too_low - too_high).reshape(-1, 1), scale, bits)

    def only(self, searches: Indices) -> "_Ranks":
        return replace(
            self, columns=[self.columns[i] for i in searches], scaled=self.scaled[searches]
        )

    async def not_above(self, guesses: Floats, offset: int) -> Margin:
        """Holds where a guess is at most the value of rank + `offset`: too few lie below it."""
        below = await self.joint.sum(lambda site: site.below(self.columns, guesses), self.bits)
        margins = self.joint.calculator.linear(
            lambda rank, count: rank - 1 - self.scale * (count - offset), self.scaled, below
        )
        return Margin(margins, self.bits)

    async def under(self, guesses: Floats, offset: int) -> Margin:
        """Holds where a guess is less than the value of rank + `offset`."""
        return await self.not_above(np.nextafter(guesses, np.inf), offset)

    def radix(self) -> int:
        return min(max(CHEAP_BATCH // max(len(self.columns), 1), 16), 256)


def _positive_part(calculator: Calculator, values: Secret, bits: int) -> Secret:
    return values * calculator.as_integers(calculator.holds(Margin(values, bits)))


def _opposite(margin: Margin) -> Margin:
    return Margin(-1 - margin.values, margin.bits)


async def open_percentiles(
    joint: Joint, kind: str, columns: Sequence[str], percents: Sequence[int], most: int, margin: int
) -> Floats:
    """For each column, these percentiles of all sites' values, exactly as they were read.

    Jointly a column must have from 2·margin − 1 to `most` known values.
    Secret inputs: each site's values, and how many. Output and all that it reveals: the
    percentiles, without who holds them.
    """
    if not columns:
        return np.empty((0, len(percents)))
    ranks = await _Ranks.of(joint, columns, percents, most, margin)

    async def not_passed(places: Integers) -> Margin:
        return await ranks.not_above(float_at(places.astype(np.uint64)), 0)

    found = await open_largest(
        joint.calculator, kind, "percentiles", not_passed, len(ranks.columns), 2**64, ranks.radix()
    )
    return float_at(found.astype(np.uint64)).reshape(len(columns), len(percents))


def rank_margin(min_rows: int) -> int:
    """How far from either end `open_round_percentiles` keeps a rank."""
    return max(min_rows + min_rows // 2, 1)


def values_needed(min_rows: int) -> int:
    """How many known values a column needs for `open_round_percentiles`."""
    return max(2 * (min_rows + min_rows // 2), 1)


async def open_round_percentiles(
    joint: Joint,
    kind: str,
    columns: Sequence[str],
    percents: Sequence[int],
    most: int,
    min_rows: int,
) -> Floats:
    """For each column and percentile, the roundest number within min_rows / 2 ranks of it.

    That is 0 if it lies in this window, and otherwise the least of the decimals with the fewest
    significant digits there. With `min_rows` at 0 it is the percentile itself.
    Secret inputs: each site's values, and how many. Output and all that it reveals: the numbers.
    Each verdict is about the least decimal of some length that reaches the window. Until one lies
    inside, that is also the least that reaches the answer, so the answer implies every verdict.
    """
    if not (min_rows and columns):
        return await open_percentiles(joint, kind, columns, percents, most, 1)
    calculator, half = joint.calculator, min_rows // 2
    everyone = await _Ranks.of(joint, columns, percents, most, rank_margin(min_rows))
    answers = np.zeros(len(everyone.columns))

    zero = answers[:, None]
    inside = _opposite(await everyone.under(zero, -half)), await everyone.not_above(zero, half)
    is_zero = await calculator.open(
        kind, "percentiles: whether each is 0", calculator.holds(*inside)
    )
    searches = np.flatnonzero(~is_zero)
    ranks = everyone.only(searches)

    async def decade_not_passed(places: Integers) -> Margin:
        edges = [[_decimal(*_DECADES[place]) for place in row] for row in places]
        return await ranks.under(np.array(edges), -half)

    decades = await open_largest(
        calculator,
        kind,
        "percentiles",
        decade_not_passed,
        len(searches),
        len(_DECADES),
        ranks.radix(),
    )
    floors = [_DECADES[place] for place in decades]  # the last decimal known to be under the window
    while floors:
        ranks = everyone.only(searches)
        guesses = np.array([[_decimal(whole + up, e) for up in range(11)] for whole, e in floors])
        under, bits = await ranks.under(guesses, -half)
        reached = _opposite(Margin(under[:, 1:], bits))
        is_first, not_past = (
            Margin(under[:, :-1], bits),
            await ranks.not_above(guesses[:, 1:], half),
        )
        verdicts = calculator.holds(reached), calculator.holds(reached, is_first, not_past)
        reaches = await calculator.open(
            kind, "percentiles: which next digits are enough", verdicts[0]
        )
        is_inside = await calculator.open(kind, "percentiles: which is the answer", verdicts[1])
        done, digits = is_inside.any(axis=1), (~reaches).sum(axis=1).tolist()
        answers[searches[done]] = guesses[:, 1:][is_inside]
        searches = searches[~done]
        floors = [
            ((floors[i][0] + digits[i]) * 10, floors[i][1] - 1) for i in np.flatnonzero(~done)
        ]
    return answers.reshape(len(columns), len(percents))


def _decimal(whole: int, exponent: int) -> float:
    return float(f"{whole}e{exponent}")
