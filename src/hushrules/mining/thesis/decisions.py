"""The adaptive search's questions, answered in the clear or, for `reveal = "decisions"`, on shares.

Secret inputs: every site's local sums. Outputs: the judge's answers. Besides the rules they reveal
whether each examined candidate reaches the coverage floor, the order of first conditions, and each
step's winner. No sum, and no reason why a candidate lost, is opened.
"""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from hushrules.base.arrays import Indices
from hushrules.mining.leads import Goal, Lead, SumRequest, Sums
from hushrules.mining.thesis.checks import Checks
from hushrules.mining.thesis.criteria import brevity
from hushrules.statistics.contests import mark_eligible_best, marked_place
from hushrules.statistics.joint import Joint
from hushrules.statistics.path_sums import TermPath
from hushrules.study.terms import Vocabulary


class Step(NamedTuple):
    """A path, and the terms that may extend it."""

    goal: int
    path: TermPath
    candidates: tuple[int, ...]

    def leads(self) -> list[Lead]:
        return [Lead(self.goal, (*self.path, term)) for term in self.candidates]


class Judge:
    """Keeps the sums of every lead that it finds covering. `kind` is the rules' in the ledger.

    A batch is never empty, and its steps all have candidates and paths of one length.
    """

    def __init__(
        self, joint: Joint, checks: Checks, goals: Sequence[Goal], vocabulary: Vocabulary, kind: str
    ) -> None:
        self._joint = joint
        self._checks = checks
        self._calculator = joint.calculator
        self._goals = goals
        self._vocabulary = vocabulary
        self._kind = kind
        nothing = self._calculator.public([], checks.bits)
        self._kept = Sums(nothing, nothing)
        self._places: dict[Lead, int] = {}

    def sums(self, leads: Sequence[Lead]) -> Sums:
        return self._kept.at(np.array([self._places[lead] for lead in leads], np.intp))

    def roots(self, leads: Sequence[Lead]) -> Sums:
        return self.sums([Lead(lead.goal, ()) for lead in leads])

    def _keep(self, leads: Sequence[Lead], sums: Sums) -> None:
        self._places.update({lead: self._kept.a.size + i for i, lead in enumerate(leads)})
        self._kept = Sums.joined([self._kept, sums])

    async def covering(self, steps: Sequence[Step]) -> list[tuple[int, ...]]:
        """For each step, the candidates that reach the coverage floor."""
        leads, _ = _flattened(steps)
        roots = [Lead(step.goal, ()) for step in steps if not step.path]
        request = SumRequest(self._goals, self._vocabulary)
        cells = [request.cells(leads), request.cells(roots)]
        (sums, spread), (root_sums, _) = await request.share(
            self._joint, cells, self._checks.criteria.spread, self._checks.bits
        )
        self._keep(roots, root_sums)
        verdicts = self._calculator.holds(*self._checks.covers(sums, spread, self.roots(leads)))
        about = f"whether each candidate for condition {len(leads[0].path)} covers enough rows"
        covers = await self._calculator.open("coverage", about, verdicts)
        survivors = np.flatnonzero(covers)
        self._keep([leads[index] for index in survivors], sums.at(survivors))
        return _passing(steps, covers)

    async def first_conditions(self, steps: Sequence[Step]) -> list[list[int]]:
        """For each empty path, the candidates that raise P, in order of falling E."""
        leads, _ = _flattened(steps)
        gains = self._calculator.holds(self._checks.gains(self.sums(leads), self.roots(leads)))
        firsts = _passing(steps, await self._calculator.open("order", "first conditions", gains))
        leads, sizes = _flattened(
            [s._replace(candidates=f) for s, f in zip(steps, firsts, strict=True)]
        )
        sums = self.sums(leads)
        scores = self._checks.scores(sums, self.roots(leads))
        about = "which of two first conditions comes first"
        order = await self._calculator.open_ranking("order", about, scores, sizes)
        ranked = (leads[index].path[0] for index in order)
        return [list(islice(ranked, size)) for size in sizes]

    async def winners(self, steps: Sequence[Step]) -> list[int | None]:
        """For each step, the best candidate that raises P and reaches the needed P, if any."""
        leads, sizes = _flattened(steps)
        length = len(leads[0].path)
        sums, roots = self.sums(leads), self.roots(leads)
        before = self.sums([Lead(goal, path[:-1]) for goal, path in leads])
        margins = self._checks.extends(sums, before, roots, length)
        eligible = self._calculator.as_integers(self._calculator.holds(*margins))
        marks = mark_eligible_best(
            self._calculator, self._checks.scores(sums, roots), eligible, sizes
        )
        about = f"which candidate becomes condition {length} of each path, or 0"
        places = await self._calculator.open(
            "winners", about, marked_place(self._calculator, marks, sizes)
        )
        return [
            step.candidates[place - 1] if place else None
            for step, place in zip(steps, places, strict=True)
        ]

    async def best_prefixes(self, leads: Sequence[Lead]) -> list[int]:
        """For each path, the length of its best prefix with the needed P, or 0."""
        prefixes = [prefix for lead in leads for prefix in lead.prefixes()]
        sizes = np.array([len(lead.path) for lead in leads])
        sums, roots = self.sums(prefixes), self.roots(prefixes)
        margins = self._checks.reaches_need(sums, roots)
        eligible = self._calculator.as_integers(self._calculator.holds(*margins))
        brevities = np.array([brevity(len(prefix.path)) for prefix in prefixes], object)
        marks = mark_eligible_best(
            self._calculator, self._checks.scores(sums, roots, brevities), eligible, sizes
        )
        about = "how many conditions of each path make a rule, or 0"
        return list(
            await self._calculator.open(
                self._kind, about, marked_place(self._calculator, marks, sizes)
            )
        )


def _flattened(steps: Sequence[Step]) -> tuple[list[Lead], Indices]:
    """Every candidate's lead, and how many each step has."""
    sizes = np.array([len(step.candidates) for step in steps], np.intp)
    return [lead for step in steps for lead in step.leads()], sizes


def _passing(steps: Sequence[Step], verdicts: Sequence[bool] | Indices) -> list[tuple[int, ...]]:
    remaining = iter(verdicts)
    return [tuple(term for term in step.candidates if next(remaining)) for step in steps]
