"""From the sites' tables to each hypothesis's counts, verdict and odds ratio."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial

import numpy as np
from msgspec import UNSET
from msgspec.structs import replace
from numpy.typing import NDArray

from hushrules.base.arrays import Indices
from hushrules.base.calculator import Margin
from hushrules.mining.hypotheses.local_sums import LocalSums, local_sums
from hushrules.mining.hypotheses.odds import KIND as ODDS
from hushrules.mining.hypotheses.odds import Odds, least_step, odds_bits, open_odds
from hushrules.mining.tested.significance import Bar, Evidence, critical_value
from hushrules.privacy.rounding import Ladder, slack
from hushrules.privacy.spread import Spread
from hushrules.rules.hypothesis import Arm, Finding, Obstacle, Verdict
from hushrules.rules.rule import Rule
from hushrules.statistics.cells import cell_margins
from hushrules.statistics.counts import by_part, open_all_hold, open_counts, spread_margin
from hushrules.statistics.evening import evened_bits, joint_moves, repeated, to_steps
from hushrules.statistics.joint import Joint, Local
from hushrules.statistics.site import Site
from hushrules.study.settings import Study
from hushrules.study.terms import ColumnTerms

KIND = "hypotheses"
_SITES_FOR_THIN = 3


async def evaluate(
    study: Study, joint: Joint, columns: Mapping[str, ColumnTerms], rows: int, rules: Sequence[Rule]
) -> tuple[Finding, ...]:
    """Secret inputs: the sites' tables of at most `rows` rows in all.

    Output and all that it reveals: the findings.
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
        is_mined = np.array([_mined_cells(findings[place], rules) for place in places]).T
        found = await _Evaluation(study, joint, local, rows, is_mined).run(
            [findings[p] for p in places]
        )
        for place, finding in zip(places, found, strict=True):
            findings[place] = finding
    return tuple(findings)


def _mined_cells(stated: Finding, rules: Sequence[Rule]) -> list[bool]:
    """Which of its four counts a rule on the same columns may give too."""
    columns = {name for name, _ in stated.conditions}
    is_same = [
        {*rule.conditions} == {*stated.conditions}
        for rule in rules
        if rule.target[0] == stated.target[0] and {name for name, _ in rule.conditions} == columns
    ]
    return [any(is_same)] * 2 + [not all(is_same)] * 2


class _Evaluation:
    """Each step takes the places of the hypotheses that have come so far."""

    def __init__(
        self,
        study: Study,
        joint: Joint,
        local: Callable[[Site], LocalSums],
        rows: int,
        is_mined: NDArray[np.bool_],
    ) -> None:
        self._is_mined = is_mined
        self._joint, self._local, self._rows = joint, local, rows
        self._privacy = study.privacy
        self._spread = Spread.of(study.privacy, len(joint.holders))
        cap, needed = self._spread
        # Even with min_sites = 2, or a ratio or a verdict could give the other site's cell away.
        self._cell_spread = Spread(cap, max(needed, min(len(joint.holders), 2) * cap))
        self._level = study.mining.significance / len(study.hypotheses)

    async def run(self, blank: Sequence[Finding]) -> list[Finding]:
        findings = [replace(finding, obstacle="too few rows") for finding in blank]
        if not len(known := await self._known_widely(len(findings))):
            return findings
        for place in known:
            findings[place] = replace(blank[place], obstacle="not estimable")
        if not len(known := await self._with_wide_margins(known)):
            return findings
        has_thin = await self._open_thin(known)
        cells, meets = await self._open_cells(known, has_thin), await self._open_meeting(known)
        testable = [*known[meets & ~has_thin], *await self._at_three_sites(known[meets & has_thin])]
        verdicts = await self._open_verdicts(sorted(testable))
        wanted = meets & ~has_thin
        found = await self._open_odds(known[wanted], cells.min(axis=0)[wanted].tolist())
        for place, (a, b, c, d), thin, meet in zip(
            known, cells.T.tolist(), has_thin.tolist(), meets, strict=True
        ):
            odds, ladder = found.get(place), Ladder.of_counts(self._privacy, thin)
            obstacle: Obstacle = "small cell" if self._spread.cap and meet else "not estimable"
            evened = self._slack(has_thin) * thin
            findings[place] = replace(
                blank[place],
                verdict=verdicts.get(place, "untested"),
                meeting=Arm.of(a, b, ladder, self._privacy.digits, evened),
                others=Arm.of(c, d, ladder, self._privacy.digits, evened),
                wide_steps=thin,
                slack=evened or UNSET,
                **(odds._asdict() if odds else {}),
                obstacle=None if odds else obstacle,
            )
        return findings

    async def _known_widely(self, count: int) -> Indices:
        if not self._spread.cap:
            return np.arange(count)
        joint, about = self._joint, "whether enough rows at enough sites know each one's columns"
        margins = await cell_margins(
            joint, lambda s: self._local(s).cells.sum(axis=0), self._spread
        )
        return np.flatnonzero(await open_all_hold(joint, KIND, about, *margins))

    async def _with_wide_margins(self, places: Indices) -> Indices:
        """Each arm and each outcome needs the spread, as a rule's outcome does.

        Many hypotheses on one rare outcome would otherwise round its few rows at many places.
        """

        def margins(site: Site) -> Indices:
            a, b, c, d = self._local(site).cells[:, places]
            return np.stack([a + b, c + d, a + c, b + d])

        if not self._spread.cap:
            return places
        about = "whether both arms and both outcomes of each have the spread"
        all_four = await self._in_all_four(margins, self._spread)
        return places[await open_all_hold(self._joint, KIND, about, *all_four)]

    async def _open_thin(self, places: Indices) -> NDArray[np.bool_]:
        """Whether any of the four counts lacks the spread.

        Which do is not opened: beside a small cell, a verdict on another would be one more edge.
        """
        if not self._spread.cap:
            return np.zeros(len(places), bool)
        margins = await self._in_all_four(
            lambda s: self._local(s).cells[:, places], self._cell_spread
        )
        about = "whether all four counts of each have the spread"
        return ~await open_all_hold(self._joint, KIND, about, *margins)

    async def _in_all_four(self, counts: Local, spread: Spread) -> list[Margin]:
        return by_part(await cell_margins(self._joint, counts, spread))

    def _slack(self, has_thin: NDArray[np.bool_]) -> int:
        """Of the tables with a thin count. One alone can repeat no other."""
        return slack(self._privacy, len(self._joint.holders)) if has_thin.sum() > 1 else 0

    async def _open_cells(self, places: Indices, has_thin: NDArray[np.bool_]) -> Indices:
        """The four counts. A thin one is given all the same, so its table gets wide steps.

        Several such tables may count the same few rows, so a site evens out what recurs in them.
        Not a count that a rule gives too, since its exact step would tell what was moved.
        """
        joint, cells = self._joint, np.zeros((4, len(places)), np.intp)
        about = "rows with the conditions and then without, each with the outcome and then without"
        limit, in_thin = self._slack(has_thin), np.flatnonzero(has_thin)

        def own(site: Site) -> Indices:
            return self._local(site).cells[:, places]

        def moves(site: Site) -> Indices:
            counts, found = own(site)[:, in_thin], np.zeros_like(own(site))
            recurs = repeated(counts.reshape(-1), np.tile(in_thin, 4)).reshape(counts.shape)
            found[:, in_thin] = to_steps(counts, self._privacy.min_rows) * recurs
            return found * ~self._is_mined[:, places]

        bits = evened_bits(joint, self._rows, limit)
        counts = await joint.sum(own, bits) + await joint_moves(joint, moves, limit, bits)
        for wide in sorted({*has_thin.tolist()}):
            alike, ladder = np.flatnonzero(has_thin == wide), Ladder.of_counts(self._privacy, wide)
            asked = counts[:, alike].reshape(-1)
            steps = await open_counts(
                joint.calculator, KIND, about, asked, ladder, self._rows + limit
            )
            cells[:, alike] = np.reshape([int(step.low) for step in steps], (4, -1))
        return cells

    async def _open_meeting(self, places: Indices) -> NDArray[np.bool_]:
        """A verdict rests on the rows that can be compared, so it is those that need the spread."""
        joint, about = self._joint, "whether the arms meet within the strata"
        spread = self._cell_spread if self._spread.cap else Spread(1, 1)
        margins = await cell_margins(joint, lambda s: self._local(s).meeting[places], spread)
        return await open_all_hold(joint, KIND, about, *margins)

    async def _at_three_sites(self, places: Indices) -> Indices:
        """Of two sites, each knows the other's table to the step, and a borderline verdict could
        then give it a thin cell. Beside two others, it does not know how their rows are split."""
        joint, cap = self._joint, self._spread.cap
        if not len(places) or len(joint.holders) == 1:
            return places
        margin = await spread_margin(
            joint,
            lambda site: self._local(site).cells[:, places].sum(axis=0),
            Spread(cap, _SITES_FOR_THIN * cap),
        )
        about = "whether three sites know the columns of each with a thin count"
        return places[await open_all_hold(joint, KIND, about, margin)]

    async def _open_verdicts(self, places: list[int]) -> dict[int, Verdict]:
        if not places:
            return {}
        joint, bar = self._joint, Bar(critical_value(self._level / 2), self._rows)
        sums = await joint.sum(lambda site: self._local(site).evidence[..., places], bar.bits)
        margins = bar.significant(joint.calculator, Evidence(sums[0], sums[1], sums[2]))
        about = "whether each outcome is significantly more common, then whether less"
        more, less = await open_all_hold(joint, KIND, about, *margins)
        return {
            place: "more" if is_more else "less" if is_less else "null"
            for place, is_more, is_less in zip(places, more, less, strict=True)
        }

    async def _open_odds(self, places: Indices, smallest: list[int]) -> dict[int, Odds | None]:
        """A stratum with one arm or one outcome adds nothing to a ratio, nor to its spread."""
        if not len(places):
            return {}
        joint, fewest, bits = self._joint, self._spread.cap, odds_bits(self._rows)
        sums = await joint.sum(lambda site: self._local(site).odds[:, places], bits)
        margins = [Margin(sums[side] - 1, bits // 6) for side in range(2)]
        if fewest:
            margins += await self._in_all_four(
                lambda s: self._local(s).informative[:, places], self._cell_spread
            )
        about = "whether each odds ratio is finite, and rests on enough rows at enough sites"
        kept = np.flatnonzero(await open_all_hold(joint, ODDS, about, *margins))
        if not len(kept):
            return {}
        steps = [least_step(fewest, smallest[at]) for at in kept]
        found = await open_odds(
            joint.calculator, sums[:, kept], steps, fewest, self._level, self._rows
        )
        return dict(zip(places[kept].tolist(), found, strict=True))
