"""The study's strength formula as a ratio of integers, the same in the clear and on shares."""

from functools import reduce
from math import gcd, lcm
from operator import add, mul

from hushrules.base.arrays import bits_for
from hushrules.base.calculator import Ratios, Secret
from hushrules.study.strength import Polynomial, parse_strength
from hushrules.study.terms import GRID

_Terms = dict[tuple[int, int], int]


class Ranking:
    def __init__(self, formula: str, largest: int) -> None:
        """`largest` bounds |U| and V, on the grid of GRID."""
        self._above, self._below = map(_on_the_grid, parse_strength(formula))
        above, below = (_value(side, largest, largest) for side in (self._above, self._below))
        self.bits = bits_for(above * (below + 1))  # a candidate that fails gets 1 added below

    def __call__(self, excess: Secret, variance: Secret) -> Ratios:
        """The strengths of whole rules, up to a public factor. Reveals: nothing."""
        above, below = (_value(side, excess, variance) for side in (self._above, self._below))
        return Ratios(above, below, self.bits)


def _on_the_grid(polynomial: Polynomial) -> _Terms:
    """The smallest whole coefficients for a U and V that are GRID times their true values."""
    scaled = {powers: factor / GRID ** sum(powers) for powers, factor in polynomial.items()}
    common = lcm(*(factor.denominator for factor in scaled.values()))
    whole = {powers: int(factor * common) for powers, factor in scaled.items()}
    return {powers: factor // gcd(*whole.values()) for powers, factor in whole.items()}


def _value(terms: _Terms, u: Secret, v: Secret) -> Secret:
    def term(power_of_u: int, power_of_v: int, factor: int) -> Secret:
        if not (factors := [u] * power_of_u + [v] * power_of_v):
            return v * 0 + factor
        return reduce(mul, factors if factor == 1 else [*factors, factor])

    return reduce(add, (term(*powers, factor) for powers, factor in terms.items()))
