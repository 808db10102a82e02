"""From the sites' tables to each hypothesis's counts, verdict and odds ratio."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from hushrules.base.arrays import Indices, Integers, bits_for, whole_numbers
from hushrules.base.calculator import Margin
from hushrules.mining.hypotheses.local_sums import LocalSums, local_sums
from hushrules.mining.hypotheses.odds import KIND as ODDS
from hushrules.mining.hypotheses.odds import Odds, least_step, odds_bits, open_odds
from hushrules.mining.tested.significance import Bar, Evidence, critical_value
from hushrules.privacy.rounding import Ladder
from hushrules.privacy.spread import Spread
from hushrules.rules.hypothesis import Arm, Finding, Obstacle, Verdict
from hushrules.statistics.cells import cell_spread, sum_cells
from hushrules.statistics.counts import open_all_hold, open_counts, spread_margin
from hushrules.statistics.joint import Joint
from hushrules.statistics.site import Site
from hushrules.study.settings import Study
from hushrules.study.terms import ColumnTerms

KIND = "hypotheses"


async def evaluate(
    study: Study, joint: Joint, columns: Mapping[str, ColumnTerms], rows: int
) -> tuple[Finding, ...]:
    """Secret inputs: the sites' tables of at most `rows` rows in all. Output: the findings.

    Also reveals which of the four counts have the spread, and each ladder's step.
    """
    findings = [Finding(h.conditions, h.target, obstacle="no such term") for h in study.hypotheses]
    places = [
        place
        for place, hypothesis in enumerate(study.hypotheses)
        if all(label in columns[name].conditions for name, label in hypothesis.terms)
    ]
    if places:
        joint.calculator.meter.phase("publishing")
        stated = [study.hypotheses[place] for place in places]
        local = cache(partial(local_sums, stated, dict(columns), study.mining.adjust))
        found = await _Evaluation(study, joint, local, rows).run([findings[p] for p in places])
        for place, finding in zip(places, found, strict=True):
            findings[place] = finding
    return tuple(findings)


class _Evaluation:
    """Each step takes the places of the hypotheses that have come so far."""

    def __init__(
        self, study: Study, joint: Joint, local: Callable[[Site], LocalSums], rows: int
    ) -> None:
        self._joint, self._local, self._rows = joint, local, rows
        self._privacy = study.privacy
        self._spread = cell_spread(study.privacy, len(joint.holders))
        self._level = study.mining.significance / len(study.hypotheses)

    async def run(self, blank: Sequence[Finding]) -> list[Finding]:
        findings = [replace(finding, obstacle="too few rows") for finding in blank]
        if not len(known := await self._known_widely(len(findings))):
            return findings
        cells, has_spread = await self._open_cells(known)
        verdicts = await self._open_verdicts(known)
        is_tested = np.array([verdict != "untested" for verdict in verdicts])
        wanted = is_tested & has_spread.all(axis=0)
        found = await self._open_odds(known[wanted], cells.min(axis=0)[wanted].tolist())
        for place, (a, b, c, d), verdict in zip(known, cells.T.tolist(), verdicts, strict=True):
            odds = found.get(place)
            is_small = self._spread.cap and verdict != "untested"
            obstacle: Obstacle = "small cell" if is_small else "not estimable"
            findings[place] = Finding(
                *(blank[place].conditions, blank[place].target, verdict),
                *(Arm.of(a, b, self._privacy), Arm.of(c, d, self._privacy)),
                odds_ratio=odds.ratio if odds else None,
                odds_interval=odds.interval if odds else None,
                obstacle=None if odds else obstacle,
            )
        return findings

    async def _known_widely(self, count: int) -> Indices:
        if not self._spread.cap:
            return np.arange(count)
        joint, about = self._joint, "whether enough rows at enough sites know each one's columns"
        spread = Spread.of(self._privacy, len(joint.holders))
        margin = await spread_margin(joint, lambda s: self._local(s).cells.sum(axis=0), spread)
        return np.flatnonzero(await open_all_hold(joint, KIND, about, margin))

    async def _open_cells(self, places: Indices) -> tuple[Indices, NDArray[np.bool_]]:
        calculator, spread = self._joint.calculator, self._spread
        most = self._rows + spread.cap
        counts, has_spread, loose = await sum_cells(
            *(self._joint, KIND, "which of the four counts have the spread"),
            *(
                lambda site: self._local(site).cells[:, places],
                spread,
                bits_for(most + spread.needed),
            ),
        )
        moves = np.stack([_moves(own) for own in has_spread.T.tolist()], axis=2)
        moved = calculator.linear(
            lambda counts, loose: (counts + (moves * loose).sum(axis=1)).reshape(-1),
            *(counts, loose),
            shape=(has_spread.size,),
        )
        about = "rows with the conditions and then without, each with the outcome and then without"
        ladder = Ladder.of_counts(self._privacy)
        steps = await open_counts(calculator, KIND, about, moved, ladder, most)
        lows = np.array([int(step.low) for step in steps]).reshape(has_spread.shape)
        return np.maximum(lows, spread.needed * has_spread), has_spread

    async def _open_verdicts(self, places: Indices) -> list[Verdict]:
        """A verdict on an arm of a few rows would give away their outcome, so there is none."""
        joint, calculator = self._joint, self._joint.calculator
        fewest = max(self._spread.cap, 1)
        enough = await spread_margin(
            joint, lambda site: self._local(site).meeting[places], Spread(fewest, fewest)
        )
        meet = await open_all_hold(joint, KIND, "whether the arms meet within the strata", enough)
        verdicts: list[Verdict] = ["untested"] * len(places)
        if not meet.any():
            return verdicts
        bar = Bar(critical_value(self._level / 2), self._rows)
        sums = await joint.sum(lambda site: self._local(site).evidence[..., places[meet]], bar.bits)
        margins = bar.significant(calculator, Evidence(sums[0], sums[1], sums[2]))
        about = "whether each outcome is significantly more common, then whether less"
        more, less = await open_all_hold(joint, KIND, about, *margins)
        for at, is_more, is_less in zip(np.flatnonzero(meet), more, less, strict=True):
            verdicts[at] = "more" if is_more else "less" if is_less else "null"
        return verdicts

    async def _open_odds(self, places: Indices, smallest: list[int]) -> dict[int, Odds | None]:
        """A stratum with one arm or one outcome adds nothing to a ratio, nor to its spread."""
        if not len(places):
            return {}
        joint, fewest, bits = self._joint, self._spread.cap, odds_bits(self._rows)
        sums = await joint.sum(lambda site: self._local(site).odds[:, places], bits)
        capped = await joint.sum(
            lambda site: np.minimum(self._local(site).informative[:, places], fewest), bits
        )
        short = bits_for(fewest * len(joint.holders) + 1)
        margins = [Margin(capped[cell] - self._spread.needed, short) for cell in range(4)]
        margins += [Margin(sums[side] - 1, bits // 6) for side in range(2)]
        about = "whether each odds ratio is finite, and rests on enough rows at enough sites"
        kept = np.flatnonzero(await open_all_hold(joint, ODDS, about, *margins))
        if not len(kept):
            return {}
        steps = [least_step(fewest, smallest[at]) for at in kept]
        found = await open_odds(
            joint.calculator, sums[:, kept], steps, fewest, self._level, self._rows
        )
        return dict(zip(places[kept].tolist(), found, strict=True))


def _moves(has_spread: list[bool]) -> Integers:
    """What each cell gains of each one's loose rows, so that the table keeps its margins.

    A cell with the spread is then its arm's or outcome's total less what is published of another.
    """
    moves = np.zeros((4, 4), int)
    for cell in range(4):
        itself, in_arm, in_outcome, opposite = cell, cell ^ 1, cell ^ 2, cell ^ 3
        for source, sign in ((itself, -1), (in_arm, 1), (in_outcome, 1), (opposite, -1)):
            if not has_spread[source]:
                moves[cell, source] = sign
                break
    return whole_numbers(moves)
