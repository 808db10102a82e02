"""How finely counts and rates are published: no finer than `min_rows` rows could move them."""

from collections.abc import Collection
from fractions import Fraction
from math import ceil, floor
from typing import NamedTuple

from hushrules.study.settings import Privacy

# What two sites drop in rounding their own counts down never comes near this many steps.
SHARED_STEPS = 4
NARROW_HYPOTHESES = 4  # so many that name one column keep the narrowest steps


class Step(NamedTuple):
    """All that is known of a count: it is at least `low` and, unless exact, below `high`."""

    low: int | Fraction
    high: int | Fraction

    @property
    def middle(self) -> Fraction:
        return Fraction(self.low + self.high, 2)

    @property
    def published(self) -> int | float:
        return int(self.low) if self.low.denominator == 1 else float(self.low)


class Ladder(NamedTuple):
    """The steps of a count: multiples of `unit`, cut to `digits` significant digits."""

    unit: int
    digits: int
    stride: int = 1  # how many of those make one step

    @classmethod
    def of_counts(cls, privacy: Privacy, wide: bool = False) -> "Ladder":
        """Wide steps are pairs of the others, so a count that is opened on both gains no edge.

        They are for counts that overlap so much that the edges of narrow steps would often meet.
        """
        return cls(privacy.min_rows, privacy.digits + 1, 1 + wide)

    def times(self, factor: int) -> "Ladder":
        return self._replace(stride=self.stride * factor)

    @classmethod
    def of_total(cls, privacy: Privacy) -> "Ladder":
        """The total is a sum of other counts, so it gets wider steps. They are never cut."""
        return cls(2 * privacy.min_rows, 10)

    @property
    def width(self) -> int:
        """Of the lowest step."""
        return self.unit * self.stride

    @property
    def uncut(self) -> int:
        """Below this count, all steps are as wide as the lowest."""
        return self.unit * 10**self.digits

    def rung(self, index: int) -> int:
        """Where the step with this index begins."""
        index, uncut = index * self.stride, 10**self.digits
        if index < uncut:
            return index * self.unit
        decade, place = divmod(index - uncut, uncut - uncut // 10)
        return (uncut // 10 + place) * 10 ** (decade + 1) * self.unit

    def index_of(self, count: int) -> int:
        """Which step `count` is on."""
        units, uncut = count // self.unit, 10**self.digits
        if (cut := len(str(units)) - self.digits) <= 0:
            return units // self.stride
        narrow = uncut + (cut - 1) * (uncut - uncut // 10) + units // 10**cut - uncut // 10
        return narrow // self.stride

    def step(self, index: int) -> Step:
        return Step(self.rung(index), self.rung(index + 1))

    def step_of(self, count: int) -> Step:
        return self.step(self.index_of(count))

    def middle(self, count: int) -> Fraction:
        """Of the step that `count` is on. Without steps, the count."""
        return self.step_of(count).middle if self.unit else Fraction(count)


def step_factor(
    outcome_columns: Collection[str], columns: Collection[str], is_lopsided: bool
) -> int:
    """How much wider the steps of rules among these columns must be, lest their edges meet.

    Rules for several columns' outcomes count the same rows in long chains. And a site with nearly
    all rows can alone bring about many rules, each of which counts the others' few again.
    """
    if len({*outcome_columns, *columns}) < 3:
        return 1
    return (2 if len(outcome_columns) > 1 else 1) * (2 if is_lopsided else 1)


def hypothesis_factor(sharing: int) -> int:
    """How much wider a hypothesis's steps must be, among so many that share a column with it.

    Each splits the same rows anew, and the average of n roundings is √n times as fine as one.
    """
    return 1 if sharing <= NARROW_HYPOTHESES else 2 if sharing <= 16 else 4


def site_step(privacy: Privacy) -> int:
    """To which a site rounds a count of its own. One of `min_rows` would tell the others that it
    has at most four, and with a joint count now and then just four."""
    return 2 * privacy.min_rows


def slack(privacy: Privacy, sites: int) -> int:
    """Evening out moves a joint count by fewer rows than this.

    Three sites must never reach it, or one could tell that both others moved all that they can.
    """
    return privacy.min_rows * (3 if sites == 3 else 2)


def lopsided_rows(privacy: Privacy) -> tuple[int, int]:
    """One site has at least the first of these, and all others together under the second."""
    return 40 * privacy.min_rows, 20 * privacy.min_rows


def decimals_for(rate: Fraction, digits: int) -> int:
    """`digits`, or for a rare rate as many as give it two significant digits."""
    if 0 < rate < Fraction(1, 10):
        return max(digits, next(places for places in range(400) if rate * 10**places >= 10))
    return digits


def rounded_down(rate: Fraction, digits: int) -> float:
    scale = 10 ** decimals_for(rate, digits)
    return floor(rate * scale) / scale


def rounded_up(rate: Fraction, digits: int) -> float:
    scale = 10 ** decimals_for(rate, digits)
    return ceil(rate * scale) / scale
