"""The method's checks and scores on secret sums, for the adaptive and the oblivious search."""

from functools import partial
from typing import NamedTuple

from hushrules.base.arrays import Integers, bits_for
from hushrules.base.calculator import Calculator, Margin, Ratios, Secret
from hushrules.mining.leads import Sums
from hushrules.mining.thesis.criteria import GAIN_STEPS, Criteria
from hushrules.study.terms import ONE_ROW


class Widths(NamedTuple):
    """The bit length of each margin, from the criteria and a public bound on the rows."""

    coverage: int
    spread: int
    proportion: int
    lift: int
    gain: int
    score: int

    @classmethod
    def of(cls, criteria: Criteria, rows: int) -> "Widths":
        largest = max(rows, 1) * ONE_ROW  # of any a, b or b0
        return cls(
            coverage=bits_for(largest * criteria.min_coverage.denominator),
            spread=bits_for(largest + criteria.spread.needed * ONE_ROW),
            proportion=bits_for(largest * criteria.min_proportion.denominator),
            lift=bits_for(largest**2 * max(criteria.min_lift.as_integer_ratio())),
            gain=bits_for(largest**2 * (GAIN_STEPS + 1) + 1),
            score=bits_for(criteria.largest_score(largest) * (largest + 1) + 1),
        )


class Checks:
    """Nothing here opens anything. `bits` is the length of the arrays that it takes."""

    def __init__(self, calculator: Calculator, criteria: Criteria, rows: int) -> None:
        self.calculator = calculator
        self.criteria = criteria
        self.rows = rows  # at most
        self._widths = Widths.of(criteria, rows)
        self.bits = max(self._widths)

    def reaches_coverage(self, sums: Sums, roots: Sums) -> Margin:
        margin = self.calculator.linear(self.criteria.coverage_margin, sums.b, roots.b)
        return Margin(margin, self._widths.coverage)

    def covers(self, sums: Sums, spread: Secret, roots: Sums) -> list[Margin]:
        """With no `min_rows`, b > 0 is left to `gains`, which a path without rows fails."""
        margins = [self.reaches_coverage(sums, roots)]
        if needed := self.criteria.spread.needed:
            margins.append(Margin(spread - needed * ONE_ROW, self._widths.spread))
        return margins

    def gains(self, sums: Sums, before: Sums) -> Margin:
        margin = self.calculator.quadratic(self.criteria.gain_margin, *sums, *before)
        return Margin(margin, self._widths.gain)

    def reaches_need(self, sums: Sums, roots: Sums) -> list[Margin]:
        proportion = self.calculator.linear(self.criteria.proportion_margin, *sums)
        margins = [Margin(proportion, self._widths.proportion)]
        if self.criteria.lift_binds:
            lift = self.calculator.quadratic(self.criteria.lift_margin, *sums, roots.b, roots.a)
            margins.append(Margin(lift, self._widths.lift))
        return margins

    def extends(self, sums: Sums, before: Sums, roots: Sums, length: int) -> list[Margin]:
        """What a candidate must pass, coverage aside, to make a path of this length."""
        # A second condition has reached the needed P, so any gain after it does too.
        return [self.gains(sums, before), *(self.reaches_need(sums, roots) if length == 2 else [])]

    def scores(self, sums: Sums, roots: Sums, brevity: Integers | int = 0) -> Ratios:
        """Ratios that order one target's paths by E."""
        score = partial(self.criteria.score, brevity=brevity)
        return Ratios(self.calculator.quadratic(score, *sums, roots.b), sums.a, self._widths.score)
