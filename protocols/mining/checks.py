"""The method's checks, contests and figures on shares, for both secure searches."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushrules.mining.thesis.criteria import (
    GAIN_STEPS,
    ONE_ROW,
    Criteria,
    Integers,
    exception_margin,
    published_whole,
)
from hushrules.rules.rule import Figure
from hushrules.study.settings import Privacy
from protocols.primitives import Indices, best_ratio, open_largest, positive_part, starts
from protocols.shares.arrays import SecureArray, bits_for
from protocols.shares.comparison import Margin
from protocols.shares.party import Party

_DIGIT_RADIX = 6  # three steps for two digits, and few comparisons when there are many rules


class Sums(NamedTuple):
    """Secret a and b of some paths. For empty paths: the rows that know the target, and b0."""

    a: SecureArray
    b: SecureArray

    def at(self, index: object) -> "Sums":
        return Sums(self.a[index], self.b[index])

    @staticmethod
    def joined(parts: "list[Sums]") -> "Sums":
        return Sums(*(np.concatenate(side) for side in zip(*parts, strict=True)))


class Checks:
    """Every bit length here follows from the criteria and the public number of rows."""

    def __init__(self, party: Party, criteria: Criteria, privacy: Privacy, rows: int) -> None:
        self.party = party
        self.criteria = criteria
        self._privacy = privacy
        largest = max(rows, 1) * ONE_ROW  # of any a, b or b0
        padded = largest + criteria.least_support
        lift = criteria.min_lift
        self._coverage_bits = bits_for(padded * criteria.min_coverage.denominator)
        self._proportion_bits = bits_for(largest * criteria.min_proportion.denominator)
        self._lift_bits = bits_for(largest**2 * max(lift.numerator, lift.denominator))
        self._gain_bits = bits_for(largest**2 * (GAIN_STEPS + 1) + 1)
        self._exception_bits = bits_for(padded)
        self._digit_bits = bits_for(padded * 10**privacy.digits)
        self.score_bits = bits_for(criteria.largest_score(largest) * (largest + 1) + 1)
        self.bits = max(length for name, length in vars(self).items() if name.endswith("_bits"))

    def shortfall(self, roots: Sums) -> SecureArray:
        """How far θc·b0 falls short of the least support, so that one comparison checks both."""
        least = self.criteria.least_support
        excess = self.party.linear(partial(self.criteria.coverage_margin, least), roots.b)
        return positive_part(self.party, excess, self._coverage_bits)

    def covers(self, sums: Sums, roots: Sums, shortfall: SecureArray) -> Margin:
        margin = self.party.linear(
            lambda b, b0, short: self.criteria.coverage_margin(b, b0) - short,
            sums.b,
            roots.b,
            shortfall,
        )
        return Margin(margin, self._coverage_bits)

    def gains(self, sums: Sums, before: Sums) -> Margin:
        margin = self.party.quadratic(self.criteria.gain_margin, *sums, *before)
        return Margin(margin, self._gain_bits)

    def reaches_need(self, sums: Sums, roots: Sums) -> list[Margin]:
        proportion = self.party.linear(self.criteria.proportion_margin, *sums)
        margins = [Margin(proportion, self._proportion_bits)]
        if self.criteria.lift_binds:
            lift = self.party.quadratic(self.criteria.lift_margin, *sums, roots.b, roots.a)
            margins.append(Margin(lift, self._lift_bits))
        return margins

    def extends(self, sums: Sums, before: Sums, roots: Sums, length: int) -> list[Margin]:
        """What a candidate must pass, coverage aside, to make a path of this length."""
        # A second condition has reached the needed P, so any gain after it does too.
        return [self.gains(sums, before), *(self.reaches_need(sums, roots) if length == 2 else [])]

    def scores(self, sums: Sums, roots: Sums, brevity: Integers | int = 0) -> SecureArray:
        """Numerators over a that order one target's paths by E."""
        score = partial(self.criteria.score, brevity=brevity)
        return self.party.quadratic(score, *sums, roots.b)

    def ratios(
        self, scores: SecureArray, sums: Sums, eligible: SecureArray
    ) -> tuple[SecureArray, SecureArray]:
        """The scores as ratios, with every path that is not eligible at zero."""
        return scores * eligible, self.party.linear(lambda a, e: a + 1 - e, sums.a, eligible)

    def best(
        self, scores: SecureArray, sums: Sums, eligible: SecureArray, sizes: Indices
    ) -> SecureArray:
        """Mark each consecutive group's eligible path of highest E, if it has one."""
        numerators, denominators = (
            side.reshape(-1) for side in self.ratios(scores, sums, eligible)
        )
        marks = best_ratio(self.party, numerators, denominators, self.score_bits, sizes)
        return marks.reshape(eligible.shape) * eligible

    def marked_place(self, marks: SecureArray, sizes: Indices) -> SecureArray:
        """Where in each group its mark is, counting from 1, or 0 if it has none."""
        places = (np.arange(marks.size) - np.repeat(starts(sizes), sizes) + 1).astype(object)
        return self.party.linear(
            lambda m: np.add.reduceat(m.reshape(-1) * places, starts(sizes)),
            marks,
            shape=sizes.shape,
        )

    async def publish(self, rules: Sums, roots: Sums, kind: str) -> list[list[Figure]]:
        """P, C and base of each rule.

        Secret inputs: the rules' sums. Output and all that it reveals: the figures rounded down,
        and which of them are lower bounds.
        """
        party, (min_rows, digits) = self.party, (self._privacy.min_rows, self._privacy.digits)
        party.meter.phase("publishing")
        shape = (rules.a.size, 3)
        parts, wholes = (
            party.linear(lambda *sides: np.stack(sides, axis=1), *sides, shape=shape)
            for sides in ((rules.b, rules.b, roots.b), (rules.a, roots.b, roots.a))
        )
        bounded: NDArray[np.bool_] = np.zeros(shape, bool)
        if min_rows:
            spare = party.linear(partial(exception_margin, min_rows=min_rows), parts, wholes)
            exact = party.holds(Margin(spare, self._exception_bits))
            bounded = ~await party.open(kind, "which of P, C and base are not lower bounds", exact)
            published = partial(published_whole, bounded=bounded, min_rows=min_rows)
            wholes = party.linear(published, parts, wholes)

        def not_above(guesses: Integers) -> Margin:
            margin = party.linear(
                lambda part, whole: (
                    part.reshape(-1, 1) * 10**digits - whole.reshape(-1, 1) * guesses
                ),
                parts,
                wholes,
                shape=guesses.shape,
            )
            return Margin(margin, self._digit_bits)

        steps = await open_largest(
            party, parts.size, 10**digits + 1, not_above, kind, "P, C and base", _DIGIT_RADIX
        )
        rows = zip(steps.reshape(shape), bounded.tolist(), strict=True)
        return [list(map(Figure, *row)) for row in rows]
