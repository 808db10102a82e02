"""Joint means and deviations, each rounded to a decimal before anything of it is opened."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from math import ceil, log2, sqrt
from typing import NamedTuple

from hushrules.base.arrays import bits_for
from hushrules.base.calculator import Ratios
from hushrules.base.limits import MAX_MAGNITUDE
from hushrules.privacy.rounding import Step
from hushrules.statistics.exact import TOTAL_BITS
from hushrules.statistics.guessing import open_rungs
from hushrules.statistics.joint import Joint
from hushrules.statistics.site import Site, Variable
from hushrules.study.settings import Privacy

_DECADES = 101  # decimals run from 10^-101 to just below 10^101
_DOUBLINGS = 672  # coarse variances run from about 2^-672 to 2^672, as the decimals' squares do
_UNIT_BITS = 16  # after the point, in a site's total of such units


class Decimals(NamedTuple):
    """The decimals with this many significant digits, in rising order, with zero at index 0."""

    digits: int

    @property
    def per_decade(self) -> int:
        return 9 * 10 ** (self.digits - 1)

    @property
    def bound(self) -> int:
        """Indices lie strictly within ± this."""
        return 2 * _DECADES * self.per_decade

    def unit(self, index: int) -> Fraction:
        """What the last digit is worth at a positive index."""
        return Fraction(10) ** ((index - 1) // self.per_decade - _DECADES - self.digits + 1)

    def at(self, index: int) -> Fraction:
        if index <= 0:
            return -self.at(-index) if index else Fraction(0)
        return (10 ** (self.digits - 1) + (index - 1) % self.per_decade) * self.unit(index)

    def least(self, index: int) -> Fraction:
        """The least number that rounds to this index."""
        return (self.at(index - 1) + self.at(index)) / 2


class Scale(NamedTuple):
    mean: float
    deviation: float


async def open_means(joint: Joint, kind: str, columns: Sequence[str], rows: int) -> list[float]:
    """Secret inputs: each site's totals and counts. Output and all that it reveals: the means, to
    ten significant digits."""
    decimals = Decimals(10)
    lowest = 1 - decimals.bound
    bits = bits_for(200 * rows * int(MAX_MAGNITUDE) << TOTAL_BITS)
    totals = await joint.sum(lambda site: [site.moments((c, None)).total for c in columns], bits)
    known = await joint.sum(lambda site: site.known(columns), bits)

    def rung(index: int) -> int:
        return int(decimals.least(index + lowest) * 2**TOTAL_BITS)

    means = Ratios(totals, known, bits)
    found = await open_rungs(joint.calculator, kind, "means", means, rung, 1 - 2 * lowest, 32)
    return [float(decimals.at(index + lowest)) for index in found]


async def open_scales(
    joint: Joint,
    kinds: tuple[str, str],
    variables: Sequence[Variable],
    rows: Step,
    privacy: Privacy,
) -> dict[Variable, Scale]:
    """The deviation of each variable that is not constant, and its mean to the same last place.

    A deviation has two significant digits, or three without `min_rows`. Missing values count as
    the mean, so the spread is divided by all the `rows`. `kinds` are the ledger's for the two.
    Secret inputs: each site's moments. Output and all that it reveals: the rounded figures, and
    which variables are constant. A mean to full precision would show how many values are known.
    """
    decimals = Decimals(2 if privacy.min_rows else 3)
    found = await _open_variances(
        joint, kinds[0], variables, rows, lambda index: decimals.least(index) ** 2, decimals.bound
    )
    varying = {variable: index for variable, index in zip(variables, found, strict=True) if index}
    units = {variable: decimals.unit(index) for variable, index in varying.items()}
    means = await _open_means_in(joint, kinds[1], units, int(rows.high))
    return {
        variable: Scale(float(mean * units[variable]), float(decimals.at(index)))
        for (variable, index), mean in zip(varying.items(), means, strict=True)
    }


async def open_coarse_scales(
    joint: Joint,
    kinds: tuple[str, str],
    known: Mapping[Variable, Step],
    rows: Step,
    privacy: Privacy,
) -> dict[Variable, Scale]:
    """As `open_scales`, but so coarsely that a column of two values hides how many rows have each.

    Each of the two needs `min_rows` rows. As many again at most double the variance, so that is its
    step. A mean's step is at least what they could move it by, among the `known` values.
    """

    def least(index: int) -> Fraction:
        # The 3 keeps the edges away from 1/4, which 0 and 1 reach only when evenly split.
        return 3 * Fraction(2) ** (index - _DOUBLINGS)

    found = await _open_variances(joint, kinds[0], list(known), rows, least, 2 * _DOUBLINGS)
    deviations, units = {}, {}
    for (variable, values), index in zip(known.items(), found, strict=True):
        if index:
            lowest = sqrt(least(index))
            widest_gap = lowest * sqrt(4 * rows.middle / privacy.min_rows)
            move = max(widest_gap * privacy.min_rows / values.low, lowest / 16)
            units[variable] = Fraction(2) ** ceil(log2(move))
            deviations[variable] = float(f"{lowest * 2**0.25:.2g}")
    means = await _open_means_in(joint, kinds[1], units, int(rows.high))
    return {
        variable: Scale(float(mean * unit), deviations[variable])
        for (variable, unit), mean in zip(units.items(), means, strict=True)
    }


async def _open_variances(
    joint: Joint,
    kind: str,
    variables: Sequence[Variable],
    rows: Step,
    least: Callable[[int], Fraction],
    bound: int,
) -> list[int]:
    """The last index whose `least` variance each reaches.

    Searches by known·squares − total² ≥ variance·rows·known.
    """
    if not variables:
        return []

    def rung(index: int) -> int:
        return ceil(least(index) * 4**TOTAL_BITS * rows.middle)

    bits = bits_for(int(rows.high) * rung(bound))
    sums = await joint.sum(lambda site: list(map(site.moments, variables)), bits)
    known, total, squares = sums[:, 0], sums[:, 2], sums[:, 3]
    spread = joint.calculator.quadratic(lambda n, t, q: n * q - t * t, known, total, squares)
    variances, about = Ratios(spread, known, bits), "deviations"
    # These comparisons are long, so a small radix saves more than its extra rounds cost.
    return list(await open_rungs(joint.calculator, kind, about, variances, rung, bound, 4))


async def _open_means_in(
    joint: Joint, kind: str, units: dict[Variable, Fraction], rows: int
) -> list[int]:
    """Searches by total ≥ (mean − ½)·known, in each variable's unit."""
    if not units:
        return []

    # A mean is a whole number of its deviation's last digit, and fewer than this many: floats that
    # differ do so by 2^-54 of their size, one such row of n gives a deviation 1/√n of that, and a
    # deviation is under 2^10 of its last digits.
    most = 1 << 66 + (rows.bit_length() + 1) // 2

    def totals(site: Site) -> list[int]:
        grid = 2 ** (TOTAL_BITS - _UNIT_BITS)
        return [round(site.moments(v).total / unit / grid) for v, unit in units.items()]

    def rung(index: int) -> int:
        return (2 * (index - most) - 1) << (_UNIT_BITS - 1)

    bits = bits_for(4 * rows * most << _UNIT_BITS)
    known = await joint.sum(lambda site: [site.moments(v).known for v in units], bits)
    means = Ratios(await joint.sum(totals, bits), known, bits)
    found = await open_rungs(joint.calculator, kind, "means", means, rung, 2 * most, 16)
    return list(found - most)
