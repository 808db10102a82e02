"""Noticing a site that records a number column in another unit than the rest."""

from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import Indices, bits_for
from hushrules.base.calculator import Margin, Secret
from hushrules.base.errors import Refusal
from hushrules.base.text import printable
from hushrules.privacy.spread import Spread
from hushrules.statistics.counts import open_all_hold, spread_margin
from hushrules.statistics.joint import Joint
from hushrules.statistics.site import Site
from hushrules.study.parts import Parts, span
from hushrules.study.settings import Study
from hushrules.study.terms import ColumnTerms

_FACTOR = 5
# The joint median can lie between two units and be far from neither, as with g/L and g/dL. So
# sites are also compared with each other, which gives chance more room, and so asks for more.
_PAIR_FACTOR, _PAIR_VALUES = 7, 30
# The joint median is placed between two of these, which are a quarter or so apart.
_EDGES = np.ldexp(np.tile([1, 1.25, 1.6], 70), np.repeat(np.arange(-28, 42), 3))
_SURE = 20  # a sign test's z² that chance does not reach, even among the most sites
_BATCH_COLUMNS = 100  # bounds a party's memory


class UnitsDiffer(Refusal):
    """Unlike other refusals, not one that pooling the tables would cure."""


def _values_needed(study: Study) -> int:
    """For a site's median to count. That of fewer values is too much a matter of chance."""
    return max(2 * study.privacy.min_rows, 10)


async def check_units(study: Study, joint: Joint, most_rows: int) -> None:
    """Refuse a column in which some site's median of positive values is far from the others'.

    Secret inputs: each site's positive values. Output: a bit for each column. Where it is set the
    run ends, and the edges around that joint median are opened, so that a site can tell whether it
    is the cause. Reveals nothing else, and names no site to the others.
    """
    names = study.columns_of_unstated_scale
    for start in range(0, len(names) if len(joint.holders) > 1 else 0, _BATCH_COLUMNS):
        await _check(study, joint, names[start : start + _BATCH_COLUMNS], most_rows)


async def _check(study: Study, joint: Joint, columns: Sequence[str], most_rows: int) -> None:
    calculator, bits = joint.calculator, bits_for(most_rows + len(joint.holders) ** 2 * len(_EDGES))
    # Among many sites, chance alone carries some median far. So a site must pass a sign test too,
    # whose z² grows by one whenever the sites double, or else lie surely to that side of the edge.
    caution = (len(joint.holders) // 8).bit_length()

    def positive_below(site: Site, limits: NDArray[np.float64]) -> Indices:
        with_zero = np.tile(np.append(np.nextafter(0, 1), limits), (len(columns), 1))
        below = site.below(columns, with_zero)
        return below[:, 1:] - below[:, :1]

    def positive(site: Site) -> Indices:
        return positive_below(site, np.array([np.inf]))

    def surplus(site: Site, limits: NDArray[np.float64]) -> Indices:
        """At least zero where the median of the positive values is below the limit."""
        return 2 * positive_below(site, limits) - positive(site)

    def beyond(site: Site, above: float, below: float, values: int) -> NDArray[np.bool_]:
        """Whether the site's median is this far above each edge, and whether this far below."""
        count = positive(site)
        high_doubt = low_doubt = np.sqrt(caution * count)
        if caution:
            at_edge, sure = surplus(site, _EDGES), np.sqrt(_SURE * count)
            high_doubt, low_doubt = high_doubt * (at_edge > -sure), low_doubt * (at_edge < sure)
        sides = [
            surplus(site, _EDGES * above) < -high_doubt,
            surplus(site, _EDGES / below) >= low_doubt,
        ]
        return np.array(sides) & (count >= max(values, _values_needed(study)))

    joint_surplus = await joint.sum(lambda site: surplus(site, _EDGES), bits)
    far = await joint.sum(lambda site: beyond(site, _FACTOR, _FACTOR, 0), bits)
    apart = await joint.sum(lambda site: beyond(site, _PAIR_FACTOR, 1, _PAIR_VALUES), bits)
    is_over = calculator.as_integers(calculator.holds(Margin(joint_surplus, bits)))
    # A site is far from the joint median if it is far above an edge that is over that median, or
    # far below one that is not. Two sites are apart if one is far above an edge and one below it.
    alarms = calculator.quadratic(
        lambda over, far, apart: (over * far[0] + (1 - over) * far[1] + apart[0] * apart[1]).sum(1),
        is_over,
        far,
        apart,
        shape=(len(columns),),
    )
    spread = Spread.of(study.privacy, len(joint.holders))
    spread_out = await spread_margin(joint, lambda site: positive(site)[:, 0], spread)
    about = f"whether some site's unit seems to differ, for {', '.join(columns)}"
    differs = await open_all_hold(joint, "units", about, Margin(alarms - 1, bits), spread_out)
    if differs.any():
        names = list(compress(columns, differs))
        raise await _refusal(study, joint, names, is_over[np.flatnonzero(differs)])


async def _refusal(study: Study, joint: Joint, names: list[str], is_over: Secret) -> Refusal:
    about = "for those columns, whether each edge is over the joint median"
    over_by_column = await joint.calculator.open("units", about, is_over)
    lines = [
        f"Some site's values of {', '.join(names)} are typically {_FACTOR} or more times larger or "
        "smaller than the rest, as when units differ, so no result on them would be right. Each "
        "site that is far from the joint median is told, but most rows may be in the wrong unit, "
        "so all should check theirs. Convert with scale in the site file or, if the difference is "
        "real, give the column a range in the study. Sites with keys may have to --approve the "
        "next run."
    ]
    for name, is_over_median in zip(names, over_by_column.astype(bool), strict=True):
        under, over = (
            _EDGES[~is_over_median].max(initial=0),
            _EDGES[is_over_median].min(initial=np.inf),
        )
        for site in joint.sites:
            own = site.positive_median(name, _values_needed(study))
            if own >= over * 2 or own < under / 2:  # as one of two sites that are apart must be
                verb = "is" if own >= over * _FACTOR or own < under / _FACTOR else "may be"
                lines.append(
                    f"Private to site {site.index}: it {verb} a cause. Its median of {name} is "
                    f"{own:g}, and the joint one is between {under:.3g} and {over:.3g}."
                )
    return UnitsDiffer("\n".join(map(printable, lines)))


def one_sided_notices(study: Study, table: Parts, terms: Mapping[str, ColumnTerms]) -> list[str]:
    """For one site alone: its values lie wholly to one side of the joint middle."""
    notices = []
    for name in study.columns_of_unstated_scale:
        if knots := terms[name].knots:
            known, low, high = span(table, name)
            if known >= _values_needed(study) and not low <= knots[1] <= high:
                notices.append(
                    f"all its values of {name} ({low:g} to {high:g}) lie on one side of the joint "
                    f"middle, {knots[1]:g}. Check that its unit is the same as the other sites'."
                )
    return notices
