"""From finds to rules: the last two thresholds, the marks, and the figures that a test adds.

Secret inputs: every site's `FindSums`. Output: the rules and the steps. Reveals: which finds reach
`min_proportion` and `min_lift`, and for those alone their order, their two marks, what `publish`
and `start_standing_in` open, and the step of the expected count.
"""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from fractions import Fraction
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import Integers
from hushrules.base.calculator import Calculator, Margin, Ratios, Secret
from hushrules.mining.leads import Found, Lead, Sums
from hushrules.mining.publishing import Published, publish, rule_ladder
from hushrules.mining.tested.exceptions import start_standing_in
from hushrules.mining.tested.heterogeneity import sites_differ
from hushrules.mining.tested.local_sums import FindSums
from hushrules.mining.tested.scope import Scope
from hushrules.mining.tested.search import open_order
from hushrules.mining.tested.significance import Evidence
from hushrules.privacy.rounding import Ladder, Step
from hushrules.rules.figures import Counts, with_test_figures
from hushrules.rules.result import Waypoint
from hushrules.statistics.counts import open_steps
from hushrules.statistics.joint import Joint
from hushrules.statistics.site import Site
from hushrules.study.settings import Study, exact
from hushrules.study.terms import GRID, ONE_ROW

_BATCH_CELLS = 400_000  # finds times terms; bounds a party's memory


class _Totals(NamedTuple):
    """The first rows of `FindSums`, summed over the sites."""

    a: Secret
    b: Secret
    known: Secret
    excess: Secret
    variance: Secret

    @classmethod
    def of(cls, sums: Secret) -> "_Totals":
        return cls(*(sums[row] for row in range(_TOTALS)))

    @property
    def by_chance(self) -> Secret:
        """b − U: what b would be if the conditions made no difference within the strata."""
        return self.b - self.excess * GRID


_TOTALS = len(_Totals._fields)
_AGAINST = _TOTALS + 4  # after the four terms for Q


class _Marked(NamedTuple):
    lead: Lead
    reverses_within: tuple[str, ...]
    sites_differ: bool


async def appraise(
    joint: Joint, scope: Scope, finds: Sequence[Lead], study: Study, rows: Step
) -> tuple[Published, list[Waypoint]]:
    calculator, vocabulary = joint.calculator, scope.vocabulary
    marked: list[_Marked] = []
    found_rules: list[Lead] = []
    open_marks = None
    kept = calculator.public(np.zeros((_TOTALS, 0), int), scope.bits)
    batch = max(_BATCH_CELLS // len(vocabulary), 1)
    misses: dict[Site, list[int]] = {site: [] for site in joint.sites}  # of every find

    def local(find_sums: FindSums, site: Site) -> Integers:
        own = find_sums(site, scope.columns, scope.spread.cap)
        misses[site] += (own[0] - own[1]).tolist()
        return own

    for start in range(0, len(finds), batch):
        marked += await open_marks() if open_marks else []
        leads = finds[start : start + batch]
        calculator.meter.phase("sums")
        find_sums = FindSums(scope.goals, vocabulary, scope.settings.adjust, leads)
        sums = await joint.sum(partial(local, find_sums), scope.bits)
        calculator.meter.phase("checks")
        is_rule = await _open_thresholds(calculator, scope, _Totals.of(sums))
        sums = sums[:, np.flatnonzero(is_rule)]
        found_rules += (own := list(compress(leads, is_rule)))
        open_marks = _start_marks(joint, scope, own, sums)
        kept = np.concatenate([kept, sums[:_TOTALS]], axis=1)

    is_kept = list(map(set(found_rules).__contains__, finds))
    stand_in = await start_standing_in(
        joint, scope, found_rules, lambda site: list(compress(misses[site], is_kept))
    )
    totals = _Totals.of(kept)
    ratios = scope.strengths(totals.excess, totals.variance)
    order = await open_order(calculator, found_rules, ratios)
    marked += await open_marks() if open_marks else []  # the last were decided meanwhile
    marked, totals = [marked[index] for index in order], _Totals.of(kept[:, order])
    found = Found([rule.lead for rule in marked], Sums(totals.a, totals.b), scope.bits)
    goals = dict(enumerate(scope.goals))
    digits = study.privacy.digits
    ladder = await rule_ladder(joint, study, found.rules, scope.goals, vocabulary)
    found, thin = await stand_in(found, order)
    published = await publish(joint, "rules", found, goals, vocabulary, ladder, digits, rows, thin)
    expected = await _open_expected(calculator, scope, totals, published.counts, ladder)
    rules = [
        with_test_figures(rule, counts, share, digits, *marks[1:])
        for rule, counts, share, marks in zip(
            published.rules, published.counts, expected, marked, strict=True
        )
    ]
    return published._replace(rules=rules), _steps(scope, finds, set(found.rules))


async def _open_thresholds(calculator: Calculator, scope: Scope, of: _Totals) -> NDArray[np.bool_]:
    """P ≥ min_proportion and P ≥ min_lift · expected."""
    least, lift = exact(scope.settings.min_proportion), exact(scope.settings.min_lift)
    if least == 0 and lift <= 1:  # every find has a positive excess
        return np.ones(of.a.size, bool)
    verdicts = calculator.holds(
        Margin(of.b * least.denominator - of.a * least.numerator, scope.proportion_bits),
        Margin(of.b * lift.denominator - of.by_chance * lift.numerator, scope.lift_bits),
    )
    return await calculator.open("search", "whether each find reaches both thresholds", verdicts)


def _start_marks(
    joint: Joint, scope: Scope, rules: list[Lead], sums: Secret
) -> Callable[[], Awaitable[list[_Marked]]]:
    """Returns a function that opens them."""
    calculator, count = joint.calculator, len(scope.columns)
    is_other = np.ones((count, len(rules)), bool)
    place = {name: index for index, name in enumerate(scope.columns)}
    for index, (goal, path) in enumerate(rules):
        for name in place.keys() & map(scope.vocabulary.column, (scope.goals[goal].target, *path)):
            is_other[place[name], index] = False
    columns, of_rule = is_other.nonzero()
    *against, capped = (sums[_AGAINST + part * count + columns, of_rule] for part in range(4))
    reverses = calculator.holds(
        scope.has_spread(capped), *scope.reversal.significant(calculator, Evidence(*against))
    )
    differ = calculator.holds(
        sites_differ(calculator, sums[_TOTALS:_AGAINST], scope.rows, len(joint.holders))
    )

    async def open_marks() -> list[_Marked]:
        is_reversed = np.zeros_like(is_other)
        about = "for each column and each rule without it, whether the rule reverses within it"
        is_reversed[is_other] = await calculator.open("marks", about, reverses)
        differs = await calculator.open("marks", "whether each rule differs between sites", differ)
        return [
            _Marked(lead, tuple(compress(scope.columns, within)), bool(is_uneven))
            for lead, within, is_uneven in zip(rules, is_reversed.T, differs, strict=True)
        ]

    return open_marks


async def _open_expected(
    calculator: Calculator, scope: Scope, of: _Totals, counts: Sequence[Counts], ladder: Ladder
) -> list[Fraction]:
    """(b − U)/a, opened as the step of that share of the rows that know the outcome.

    `min_rows` of a rule's rows move that count by about b0/a steps. So for a small rule the steps
    are that much wider, or they would show how its rows are split between the sites.
    """
    if not ladder.unit:
        by_chance = await calculator.open("rules", "each rule's rows by chance", of.by_chance)
        return [
            Fraction(max(rows, 1), ONE_ROW) / (own.hits.middle + own.misses.middle)
            for rows, own in zip(by_chance, counts, strict=True)
        ]
    widths = [max(own.with_outcome.low // (own.hits.high + own.misses.high), 1) for own in counts]
    units = np.array(widths, object) * ONE_ROW
    shares = Ratios(of.known * of.by_chance, of.a * units, scope.expected_bits)
    about = "each rule's expected share of all rows"
    steps = await open_steps(calculator, "rules", about, shares, ladder, scope.rows)
    return [
        step.middle * width / (own.with_outcome.middle + own.without_outcome.middle)
        for step, width, own in zip(steps, widths, counts, strict=True)
    ]


def _steps(scope: Scope, finds: Sequence[Lead], rules: set[Lead]) -> list[Waypoint]:
    terms, seen, steps = scope.vocabulary.terms, Counter[tuple[int, int]](), []
    for goal, path in finds:
        seen[goal, len(path)] += 1
        if Lead(goal, path) not in rules:
            rank = seen[goal, len(path)] if len(path) < scope.settings.max_conditions else None
            conditions = tuple(terms[term] for term in path)
            steps.append(Waypoint(conditions, terms[scope.goals[goal].target], rank))
    return steps
