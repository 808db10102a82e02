"""The walk: each length's strongest passing conditions, opened as they are found.

Secret inputs: every site's `CandidateSums`. Output: the finds. Reveals: for each choice, which
candidate won if any did, and the order of each length's finds. All of that is in the result. No
sum is opened, nor which check a candidate failed, nor anything about the losers.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby

import numpy as np

from hushrules.base.arrays import Indices, Integers, starts, whole_numbers
from hushrules.base.calculator import Calculator, Margin, Ratios, Secret
from hushrules.mining.leads import Choice, Lead
from hushrules.mining.tested.local_sums import CandidateSums
from hushrules.mining.tested.scope import Scope
from hushrules.mining.tested.significance import Evidence
from hushrules.statistics.cells import cell_margins
from hushrules.statistics.contests import mark_eligible_best, marked_place
from hushrules.statistics.joint import Joint
from hushrules.statistics.site import Site
from hushrules.study.settings import exact
from hushrules.study.terms import ONE_ROW

_BATCH_CANDIDATES = 30_000  # bounds a party's memory


async def search_tested(joint: Joint, scope: Scope) -> list[Lead]:
    """All finds, by length and then by goal. Those that could be extended come strongest first."""
    calculator, settings, vocabulary = joint.calculator, scope.settings, scope.vocabulary
    sides = scope.sides()
    choices = [
        Choice(index, (), side)
        for index, goal in enumerate(scope.goals)
        for side in sides
        if vocabulary.column(side[0]) != vocabulary.column(goal.target)
    ]
    found: list[Lead] = []
    for length in range(1, settings.max_conditions + 1):
        finds: list[Lead] = []
        excess = variance = calculator.public([], scope.bits)
        batches = list(_batches(choices))
        for number, batch in enumerate(batches, 1):
            done = (length - 1 + (number - 1) / len(batches)) / settings.max_conditions
            calculator.meter.reach(f"Condition {length}, part {number} of {len(batches)}.", done)
            winners, own_excess, own_variance = await _open_winners(joint, scope, batch)
            finds += winners
            excess = np.concatenate([excess, own_excess])
            variance = np.concatenate([variance, own_variance])
        if length < settings.max_conditions:
            ratios = scope.strengths(excess, variance)
            finds = [finds[index] for index in await open_order(calculator, finds, ratios)]
            choices = list(_extensions(scope, finds))
        found += finds
    calculator.meter.reach("")
    return found


async def open_order(calculator: Calculator, leads: Sequence[Lead], ratios: Ratios) -> Indices:
    """The indices that list leads by goal, strongest first. Ties go to study order."""
    tied = sorted(range(len(leads)), key=lambda i: (leads[i].goal, sorted(leads[i].path)))
    places = np.array(tied, np.intp)
    sizes = np.unique([lead.goal for lead in leads], return_counts=True)[1]
    about = "which of two finds for one outcome is stronger"
    return places[await calculator.open_ranking("search", about, ratios.at(places), sizes)]


def _extensions(scope: Scope, ranked: Sequence[Lead]) -> Iterator[Choice]:
    """What each rule of each goal's beam may add. No set of conditions is tried twice."""
    for goal, finds in groupby(ranked, lambda find: find.goal):
        beam = [path for _, path in finds][: scope.settings.width]
        for place, path in enumerate(beam):
            apart = ({*earlier} - {*path} for earlier in beam[:place])
            tried = {term for terms in apart if len(terms) == 1 for term in terms}
            candidates = tuple(term for term in scope.goals[goal].pool if term not in tried)
            for term in path:
                candidates = scope.vocabulary.beside(term, candidates)
            if candidates:
                yield Choice(goal, path, candidates)


def _batches(choices: Sequence[Choice]) -> Iterator[list[Choice]]:
    ends = np.cumsum([len(choice.candidates) for choice in choices]) // _BATCH_CANDIDATES
    for _, batch in groupby(zip(ends, choices, strict=True), lambda pair: pair[0]):
        yield [choice for _, choice in batch]


async def _open_winners(
    joint: Joint, scope: Scope, choices: Sequence[Choice]
) -> tuple[list[Lead], Secret, Secret]:
    """Each choice's strongest passing candidate, if it has one, and those rules' secret U and V."""
    calculator, length = joint.calculator, len(choices[0].path) + 1
    coverage, spread = exact(scope.settings.min_coverage), scope.spread
    candidate_sums = cache(
        CandidateSums(scope.goals, scope.vocabulary, scope.settings.adjust, choices)
    )

    def local(site: Site) -> Integers:
        evidence, recorded_b, b, b0 = candidate_sums(site)
        covered = whole_numbers(b) * coverage.denominator - whole_numbers(b0) * coverage.numerator
        capped = np.minimum(recorded_b, spread.cap * ONE_ROW)
        by_test = evidence[:, :length].reshape(3 * length, -1)
        return np.concatenate(
            [whole_numbers(np.vstack([by_test, evidence[:2, -1], capped])), [covered]]
        )

    calculator.meter.phase("sums")
    sums = await joint.sum(local, scope.bits)
    await calculator.settle(sums)
    calculator.meter.phase("checks")
    excess, variance, capped, covered = (sums[row] for row in range(3 * length, 3 * length + 4))
    margins = [
        Margin(covered, scope.coverage_bits),
        scope.has_spread(capped),
        Margin(excess - 1, scope.excess_bits),
    ]
    if scope.beside_counts:
        margins += await cell_margins(joint, lambda site: candidate_sums(site)[1], spread, ONE_ROW)
    for test in range(length):
        evidence = Evidence(sums[test], sums[length + test], sums[2 * length + test])
        margins += scope.bars[length].significant(calculator, evidence)
        margins.append(scope.bars[length].large_enough(calculator, evidence))
    passes = calculator.as_integers(calculator.holds(*margins))

    sizes = np.array([len(choice.candidates) for choice in choices], np.intp)
    marks = mark_eligible_best(calculator, scope.strengths(excess, variance), passes, sizes)
    about = f"for each choice of a condition {length}, the strongest candidate that passes, or 0"
    places = await calculator.open("search", about, marked_place(calculator, marks, sizes))
    winners = [
        Lead(goal, (*path, candidates[place - 1]))
        for (goal, path, candidates), place in zip(choices, places, strict=True)
        if place
    ]
    won = (starts(sizes) + places.astype(np.intp) - 1)[places != 0]
    return winners, excess[won], variance[won]
