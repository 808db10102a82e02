"""The adaptive search's questions, answered in the clear or, for `reveal = "decisions"`, on shares.

Secret inputs: every site's local sums. Outputs: the judge's answers. Besides the rules they reveal
whether each examined candidate reaches the coverage floor, the order of first conditions, and each
step's winner. No sum, and no reason why a candidate lost, is opened.
"""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from hushrules.base.arrays import Indices
from hushrules.mining.leads import Choice, Goal, Lead, SumRequest, Sums
from hushrules.mining.thesis.checks import Checks
from hushrules.mining.thesis.criteria import brevity
from hushrules.statistics.contests import mark_eligible_best, marked_place
from hushrules.statistics.joint import Joint
from hushrules.study.terms import Vocabulary


class Judge:
    """Keeps the sums of every lead that it finds covering. `kind` is the rules' in the ledger.

    A batch is never empty, and its choices all have candidates and paths of one length.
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

    @property
    def kept(self) -> int:
        return len(self._places)

    def forget(self, since: int, but: Sequence[Lead]) -> None:
        """Free the sums that came after there were `since` of them."""
        sums = self.sums(but)
        while self.kept > since:
            self._places.popitem()
        self._kept = self._kept.at(np.s_[:since])
        self._keep(but, sums)

    async def covering(self, choices: Sequence[Choice]) -> list[tuple[int, ...]]:
        """For each choice, the candidates that reach the coverage floor."""
        leads, _ = _flattened(choices)
        roots = [Lead(choice.goal, ()) for choice in choices if not choice.path]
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
        return _passing(choices, covers)

    async def first_conditions(self, choices: Sequence[Choice]) -> list[list[int]]:
        """For each empty path, the candidates that raise P, in order of falling E."""
        leads, _ = _flattened(choices)
        gains = self._calculator.holds(self._checks.gains(self.sums(leads), self.roots(leads)))
        firsts = _passing(choices, await self._calculator.open("order", "first conditions", gains))
        leads, sizes = _flattened(
            [s._replace(candidates=f) for s, f in zip(choices, firsts, strict=True)]
        )
        sums = self.sums(leads)
        scores = self._checks.scores(sums, self.roots(leads))
        about = "which of two first conditions comes first"
        order = await self._calculator.open_ranking("order", about, scores, sizes)
        ranked = (leads[index].path[0] for index in order)
        return [list(islice(ranked, size)) for size in sizes]

    async def winners(self, choices: Sequence[Choice]) -> list[int | None]:
        """For each choice, the best candidate that raises P and reaches the needed P, if any."""
        leads, sizes = _flattened(choices)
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
            choice.candidates[place - 1] if place else None
            for choice, place in zip(choices, places, strict=True)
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


def _flattened(choices: Sequence[Choice]) -> tuple[list[Lead], Indices]:
    """Every candidate's lead, and how many each choice has."""
    sizes = np.array([len(choice.candidates) for choice in choices], np.intp)
    return [lead for choice in choices for lead in choice.leads()], sizes


def _passing(
    choices: Sequence[Choice], verdicts: Sequence[bool] | Indices
) -> list[tuple[int, ...]]:
    remaining = iter(verdicts)
    return [tuple(term for term in choice.candidates if next(remaining)) for choice in choices]
