"""From the sites' tables to each hypothesis's counts, verdict and odds ratio."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, partial
from itertools import chain

import numpy as np
from msgspec import UNSET
from msgspec.structs import replace

from hushrules.base.arrays import Indices, Mask, bits_for
from hushrules.base.calculator import Margin
from hushrules.mining.hypotheses.local_sums import KIND, local_sums
from hushrules.mining.hypotheses.odds import KIND as ODDS
from hushrules.mining.hypotheses.odds import Odds, least_step, odds_bits, open_odds
from hushrules.mining.hypotheses.repeats import open_idle, open_repeats
from hushrules.mining.tested.significance import Bar, Evidence, critical_value
from hushrules.privacy.rounding import Ladder, hypothesis_factor
from hushrules.privacy.spread import Spread
from hushrules.rules.hypothesis import Arm, Finding, Obstacle, Verdict
from hushrules.rules.rule import Rule
from hushrules.statistics.cells import cell_margins
from hushrules.statistics.counts import by_part, open_all_hold, open_counts, spread_margin
from hushrules.statistics.joint import Joint, Local
from hushrules.statistics.site import Site
from hushrules.statistics.thin_counts import thin_counts
from hushrules.study.settings import Hypothesis, Study
from hushrules.study.terms import ColumnTerms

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
        beside_stand_ins = any(rule.slack for rule in rules)
        evaluation = _Evaluation(study, joint, stated, columns, rows, beside_stand_ins)
        found = await evaluation.run([findings[place] for place in places])
        for place, finding in zip(places, found, strict=True):
            findings[place] = finding
    return tuple(findings)


class _Evaluation:
    """Each step takes the places of the hypotheses that have come so far."""

    def __init__(
        self,
        study: Study,
        joint: Joint,
        stated: Sequence[Hypothesis],
        columns: Mapping[str, ColumnTerms],
        rows: int,
        beside_stand_ins: bool,
    ) -> None:
        self._joint, self._stated, self._columns, self._rows = joint, stated, columns, rows
        self._beside_stand_ins = beside_stand_ins
        self._local = cache(partial(local_sums, stated, dict(columns), study.mining.adjust))
        self._privacy = study.privacy
        self._spread = Spread.of(study.privacy, len(joint.holders))
        cap, needed = self._spread
        # Even with min_sites = 2, or a ratio or a verdict could give the other site's cell away.
        self._cell_spread = Spread(cap, max(needed, min(len(joint.holders), 2) * cap))
        self._level = study.mining.significance / len(study.hypotheses)

    async def run(self, blank: Sequence[Finding]) -> list[Finding]:
        findings = [replace(finding, obstacle="too few rows") for finding in blank]

        def stop(places: Indices, obstacle: Obstacle) -> None:
            for place in places:
                findings[place] = replace(blank[place], obstacle=obstacle)

        if not len(known := await self._known_widely(len(findings))):
            return findings
        stop(known, "not estimable")
        if not len(known := await self._with_wide_margins(known)):
            return findings
        stop(known, "repeat")
        known, is_idle = await self._distinct(known)
        has_thin, meets = await self._open_thin(known), await self._open_meeting(known)
        testable = [*known[meets & ~has_thin], *await self._at_three_sites(known[meets & has_thin])]
        verdicts = await self._open_verdicts(sorted(testable))
        stop(known[is_idle], "idle condition")
        counted = known[~is_idle], has_thin[~is_idle], meets[~is_idle]
        for place, finding in (await self._with_figures(blank, *counted)).items():
            findings[place] = finding
        return [
            replace(own, verdict=verdicts.get(at, "untested")) for at, own in enumerate(findings)
        ]

    async def _distinct(self, places: Indices) -> tuple[Indices, Mask]:
        """Those that repeat no other, and which of them have an idle condition. Such a one gives
        way to any without, so that the simpler of two is evaluated."""
        joint, columns, spread = self._joint, self._columns, self._cell_spread
        is_idle = await open_idle(joint, [self._stated[at] for at in places], columns, spread)
        order = np.argsort(is_idle, kind="stable")
        repeats = await open_repeats(
            joint, [self._stated[at] for at in places[order]], columns, spread
        )
        kept = np.sort(order[~repeats])
        return places[kept], is_idle[kept]

    async def _with_figures(
        self, blank: Sequence[Finding], places: Indices, has_thin: Mask, meets: Mask
    ) -> dict[int, Finding]:
        if not len(places):
            return {}
        factors, slack = self._step_factors(places, has_thin), self._slack(has_thin)
        cells = await self._open_cells(places, factors, has_thin & (slack > 0))
        wanted, findings = meets & ~has_thin, {}
        smallest = np.maximum(cells.min(axis=0), self._cell_spread.needed)
        found = await self._open_odds(places[wanted], smallest[wanted].tolist())
        for place, (a, b, c, d), thin, factor, meet in zip(
            places, cells.T.tolist(), has_thin.tolist(), factors.tolist(), meets, strict=True
        ):
            odds, ladder = found.get(place), Ladder.of_counts(self._privacy).times(factor)
            obstacle: Obstacle = "small cell" if self._spread.cap and meet else "not estimable"
            findings[place] = replace(
                blank[place],
                meeting=Arm.of(a, b, ladder, self._privacy.digits, slack * thin),
                others=Arm.of(c, d, ladder, self._privacy.digits, slack * thin),
                wide_steps=thin,
                step_factor=factor if factor > 1 + thin else UNSET,
                slack=slack * thin or UNSET,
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

    async def _open_thin(self, places: Indices) -> Mask:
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

    def _step_factors(self, places: Indices, has_thin: Mask) -> Indices:
        """A thin count is given all the same, so its table gets wide steps at least."""
        columns = [[name for name, _ in self._stated[place].terms] for place in places]
        naming = Counter(chain.from_iterable(columns) if self._spread.cap else [])
        factors = [hypothesis_factor(max(naming[name] for name in own)) for own in columns]
        return np.maximum(factors, 1 + has_thin)

    def _slack(self, has_thin: Mask) -> int:
        """Thin counts give way to their stand-ins, unless there is just one table with any."""
        is_needed = has_thin.sum() > 1 or self._beside_stand_ins
        return self._spread.cap * (is_needed and self._cell_spread.takes_two_sites)

    async def _open_cells(self, places: Indices, factors: Indices, stands_in: Mask) -> Indices:
        """The four counts of each. Which of them a stand-in is given for stays secret."""
        joint, cells = self._joint, np.zeros((4, len(places)), np.intp)
        about = "rows with the conditions and then without, each with the outcome and then without"
        bits = bits_for(self._rows + self._spread.cap * len(joint.holders))

        def own(site: Site) -> Indices:
            return self._local(site).cells[:, places]

        counts = await joint.sum(own, bits)
        if stands_in.any():
            is_thin, stand_ins = await thin_counts(joint, own, self._spread.cap, bits)
            counts = counts + (stand_ins - counts) * is_thin * stands_in.astype(int)
        for factor in np.unique(factors).tolist():
            alike, ladder = np.flatnonzero(factors == factor), Ladder.of_counts(self._privacy)
            asked = counts[:, alike].reshape(-1)
            steps = await open_counts(
                joint.calculator, KIND, about, asked, ladder.times(factor), self._rows
            )
            cells[:, alike] = np.reshape([int(step.low) for step in steps], (4, -1))
        return cells

    async def _open_meeting(self, places: Indices) -> Mask:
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
