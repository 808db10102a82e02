"""The method's thresholds and score as integer expressions.

Each takes arrays of Python integers and is at most quadratic in them, so the same code runs on
cleartext sums and on shares of sums. A check passes where its margin is at least zero.

a = Σ w and b = Σ w·y belong to a path. b0 = Σ y and known = Σ 1 belong to its target, so that
P = b/a, C = b/b0 and base = b0/known. All four are on a grid of ONE_ROW.
"""

from dataclasses import dataclass
from fractions import Fraction
from math import lcm

from hushrules.base.arrays import Integers
from hushrules.privacy.rounding import Ladder
from hushrules.privacy.spread import Spread
from hushrules.study.settings import Mining, Privacy, exact

GAIN_STEPS = 10_000  # a condition must raise P by more than one in this many
_BREVITY_TENTHS = {1: 10, 2: 9, 3: 6, 4: 4, 5: 2}


@dataclass(frozen=True)
class Criteria:
    min_proportion: Fraction
    min_coverage: Fraction
    min_lift: Fraction
    weights: tuple[int, ...]  # scaled alike to whole numbers, which keeps the order of E
    max_conditions: int
    spread: Spread
    ladder: Ladder  # the widest on which the rules' counts may be published

    @classmethod
    def of(cls, mining: Mining, privacy: Privacy, tables: int, step_factor: int = 1) -> "Criteria":
        w1, w2, w3 = map(exact, mining.weights)
        weights = (w1, w2, w3 / 10)
        scale = lcm(*(weight.denominator for weight in weights))
        return cls(
            exact(mining.min_proportion),
            exact(mining.min_coverage),
            exact(mining.min_lift),
            tuple(int(weight * scale) for weight in weights),
            mining.max_conditions,
            Spread.of(privacy, tables),
            Ladder.of_counts(privacy).times(step_factor),
        )

    @property
    def lift_binds(self) -> bool:
        """Up to 1, `min_lift` asks for less than the gain over the base rate already does."""
        return self.min_lift > 1

    def coverage_margin(self, b: Integers, b0: Integers) -> Integers:
        """C ≥ θc."""
        return b * self.min_coverage.denominator - b0 * self.min_coverage.numerator

    def proportion_margin(self, a: Integers, b: Integers) -> Integers:
        """P ≥ θp."""
        return b * self.min_proportion.denominator - a * self.min_proportion.numerator

    def lift_margin(self, a: Integers, b: Integers, b0: Integers, known: Integers) -> Integers:
        """P ≥ min_lift · base."""
        return b * (known * self.min_lift.denominator) - a * (b0 * self.min_lift.numerator)

    def gain_margin(
        self, a: Integers, b: Integers, a_before: Integers, b_before: Integers
    ) -> Integers:
        """P > the P before + 0.0001."""
        return b * (a_before * GAIN_STEPS) - a * (b_before * GAIN_STEPS + a_before) - 1

    def score(self, a: Integers, b: Integers, b0: Integers, brevity: Integers | int) -> Integers:
        """A numerator over a that orders the paths of one target as E does.

        It is positive whenever a is, so a score of zero can stand for "not a candidate".
        """
        w1, w2, w3 = self.weights
        return b * (b0 * w1 + a * w2) + a * (b0 * (brevity * w3) + 1)

    def largest_score(self, largest_sum: int) -> int:
        w1, w2, w3 = self.weights
        return (w1 + w2 + brevity(1) * w3 + 1) * largest_sum**2


def brevity(conditions: int) -> int:
    return _BREVITY_TENTHS.get(conditions, 0)
