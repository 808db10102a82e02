"""Twins: two outcomes, or two finds for one, that the very same rows meet at every site but one.

That site would see the others' rows rounded once for each twin, each time at another place, and
could so count even one. What sets twins apart is that site's alone, so later ones get no figures.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from hushrules.base.arrays import Indices, bits_for
from hushrules.base.calculator import Margin
from hushrules.mining.leads import Lead
from hushrules.privacy.spread import Spread
from hushrules.statistics.counts import open_all_hold
from hushrules.statistics.joint import Joint, Local
from hushrules.statistics.lines import Mask
from hushrules.statistics.path_sums import SumTable, Weighing
from hushrules.statistics.site import Site
from hushrules.study.terms import Vocabulary


def checksums(by_term: SumTable) -> Indices:
    """For each row of sums, modulo 2^64. Other rows of a table would give some term another sum."""
    return by_term @ np.random.default_rng(0).integers(1 << 63, size=by_term.shape[1])


async def _open_twins(
    joint: Joint, kind: str, what: str, own: Local, is_compared: Mask, spread: Spread
) -> list[tuple[int, int]]:
    """Secret inputs: each site's `own` checksums. Output: the twins' places, the later one first.

    Reveals: for each pair that `is_compared`, whether they are twins, but not at which site they
    differ. Nothing is asked where a figure may be one site's anyway.
    """
    later, earlier = np.tril(is_compared, -1).nonzero()
    if spread.needed <= spread.cap or not len(later):
        return []

    def differs(site: Site) -> Mask:
        found = np.asarray(own(site))
        return found[later] != found[earlier]

    bits = bits_for(len(joint.holders))
    sites = await joint.sum(lambda site: differs(site).astype(np.intp), bits)
    about = f"for each pair of {what}, whether the same rows meet both at all sites but one"
    is_twin = await open_all_hold(
        joint, kind, about, Margin(sites - 1, bits), Margin(1 - sites, bits)
    )
    return list(zip(later[is_twin].tolist(), earlier[is_twin].tolist(), strict=True))


async def without_twins(
    joint: Joint, targets: Sequence[int], vocabulary: Vocabulary, spread: Spread
) -> list[int]:
    """The outcomes with at most one earlier twin. A pair stays, since each predicts the other."""
    columns = np.array([vocabulary.column(target) for target in targets])
    if len({*columns}) < 3:
        return list(targets)
    weighings = [Weighing(None, vocabulary.column(target), target, ()) for target in targets]

    def own(site: Site) -> Indices:
        return checksums(site.recorded.path_sums(vocabulary, weighings))

    twins = await _open_twins(joint, "spread", "outcomes", own, columns[:, None] != columns, spread)
    earlier = Counter(later for later, _ in twins)
    return [target for place, target in enumerate(targets) if earlier[place] < 2]


class TwinFinds:
    """Compares finds a batch at a time, each with all earlier ones for its outcome."""

    def __init__(self, joint: Joint, spread: Spread) -> None:
        self._joint, self._spread = joint, spread
        self._checksums = defaultdict[int, dict[Lead, int]](dict)  # by site, which they never leave
        self._seen: list[Lead] = []
        self.first_of: dict[Lead, Lead] = {}  # for each later twin

    def note(self, site: Site, finds: Sequence[Lead], own: Indices) -> None:
        self._checksums[site.index].update(zip(finds, own.tolist(), strict=True))

    async def compare(self, finds: Sequence[Lead]) -> None:
        wanted = {find.goal for find in finds}
        leads = [*(lead for lead in self._seen if lead.goal in wanted), *finds]
        goals = np.array([lead.goal for lead in leads])
        is_compared = goals[:, None] == goals
        is_compared[: len(leads) - len(finds)] = False
        self._seen += finds

        def own(site: Site) -> list[int]:
            return [self._checksums[site.index][lead] for lead in leads]

        twins = await _open_twins(self._joint, "search", "finds", own, is_compared, self._spread)
        self.first_of |= {leads[later]: leads[first] for later, first in reversed(twins)}
