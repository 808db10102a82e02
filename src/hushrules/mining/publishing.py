"""Publishing: the one step from a search's secret sums to the counts and figures in the result."""

from collections.abc import Container, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from hushrules.base.arrays import Indices, bits_for
from hushrules.base.calculator import Margin
from hushrules.mining.leads import Found, Goal, Lead
from hushrules.privacy.rounding import Ladder, Step, lopsided_rows, step_factor
from hushrules.privacy.spread import Spread
from hushrules.rules.figures import Counts, rule_from
from hushrules.rules.result import OutcomeCount
from hushrules.rules.rule import Rule
from hushrules.statistics.cells import cell_margins
from hushrules.statistics.counts import open_all_hold, open_counts
from hushrules.statistics.joint import Joint
from hushrules.statistics.site import Site
from hushrules.study.settings import Privacy, Study
from hushrules.study.terms import ONE_ROW, Vocabulary


class Published(NamedTuple):
    outcomes: dict[int, OutcomeCount]  # by goal
    rules: list[Rule]
    counts: list[Counts]  # of each rule
    ladder: Ladder


async def rule_ladder(
    joint: Joint, study: Study, rules: Sequence[Lead], goals: Sequence[Goal], vocabulary: Vocabulary
) -> Ladder:
    """Secret inputs: each site's rows that know a target. Output and all that it reveals: the
    steps of these rules' counts, which can show that one site has nearly all of those rows."""
    outcomes = {vocabulary.column(goals[goal].target) for goal, _ in rules}
    conditions = {vocabulary.column(term) for _, path in rules for term in path}
    factor, if_lopsided = (step_factor(outcomes, conditions, is_so) for is_so in (False, True))
    if if_lopsided > factor and await _open_lopsided(joint, study):
        factor = if_lopsided
    return Ladder.of_counts(study.privacy).times(factor)


async def _open_lopsided(joint: Joint, study: Study) -> bool:
    spread, (many, few) = Spread.of(study.privacy, len(joint.holders)), lopsided_rows(study.privacy)
    if not spread.takes_two_sites:
        return False

    def own(site: Site) -> list[int]:
        rows = site.recorded.rows_knowing(study.target_columns)
        return [rows >= many, min(rows, many)]

    bits = bits_for(many * len(joint.holders))
    sums = await joint.sum(own, bits)
    margins = Margin(sums[:1] - 1, bits), Margin(many + few - 1 - sums[1:], bits)
    about = "whether one site has nearly all of the rows that know a target"
    return bool(await open_all_hold(joint, "rows", about, *margins))


async def spread_out(
    joint: Joint, targets: Sequence[int], vocabulary: Vocabulary, privacy: Privacy
) -> list[int]:
    """Secret inputs: the sites' counts. Output and all that it reveals: the target terms whose
    rows have the spread. No other could have a rule."""
    if not (privacy.min_rows and targets):
        return list(targets)
    spread = Spread.of(privacy, len(joint.holders))
    # The rows without one outcome are published, and may be just those with another.
    margins = await cell_margins(joint, lambda s: s.members(vocabulary, targets), spread, ONE_ROW)
    about = "whether each outcome, in study order, has enough rows at enough sites"
    return list(compress(targets, await open_all_hold(joint, "spread", about, *margins)))


async def publish(
    joint: Joint,
    kind: str,
    found: Found,
    goals: dict[int, Goal],
    vocabulary: Vocabulary,
    ladder: Ladder,
    digits: int,
    rows: Step,
    stood_in: Container[int] = (),
) -> Published:
    """Secret inputs: the rules' sums, and the sites' counts for these goals.

    Output and all that it reveals: the steps of four counts. Those are each goal's rows with and
    without its outcome, and each rule's. Every figure is worked out from the steps in the clear.
    The sums of the rules at the places `stood_in` hold a stand-in for their exceptions.
    """
    joint.calculator.meter.phase("publishing")

    def local(site: Site) -> Indices:
        targets = [goal.target for goal in goals.values()]
        with_it = site.members(vocabulary, targets)
        known = site.known(list(map(vocabulary.column, targets))) * ONE_ROW
        takes_part = [goal.group is None or site.index in goal.group for goal in goals.values()]
        return (np.stack([with_it, known - with_it]) * np.array(takes_part, int)).reshape(-1)

    a, b = found.sums
    secret = np.concatenate([await joint.sum(local, found.bits), b, a - b])
    about = "rows with each outcome, then without; rows that bear out each rule, then exceptions"
    most = int(rows.high)
    steps = iter(await open_counts(joint.calculator, kind, about, secret, ladder, most, ONE_ROW))

    def supported() -> Step:
        """Outcomes and hits are known to have `min_rows` rows, even on the lowest wide step."""
        low, high = next(steps)
        return Step(max(low, ladder.unit), high)

    with_it, without = {goal: supported() for goal in goals}, {goal: next(steps) for goal in goals}
    hits, misses = [supported() for _ in found.rules], [next(steps) for _ in found.rules]
    slacks = [ladder.unit * (place in stood_in) for place in range(len(misses))]

    terms = vocabulary.terms
    outcomes = {
        i: OutcomeCount(terms[goal.target], with_it[i].published, without[i].published)
        for i, goal in goals.items()
    }
    counts = [
        Counts(hit, Step(miss.low, miss.high + slack), with_it[goal], without[goal], slack)
        for (goal, _), hit, miss, slack in zip(found.rules, hits, misses, slacks, strict=True)
    ]
    rules = [
        rule_from(tuple(terms[i] for i in path), outcomes[goal].term, own, digits)
        for (goal, path), own in zip(found.rules, counts, strict=True)
    ]
    return Published(outcomes, rules, counts, ladder)
