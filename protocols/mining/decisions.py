"""`reveal = "decisions"`: the adaptive search's questions, answered on shares.

Secret inputs: every party's local sums. Outputs: the answers of `search.Judge`. Besides the rules
they reveal whether each examined candidate reaches the coverage floor, the order of first
conditions, and each step's winner. No sum, and no reason why a candidate lost, is opened.
"""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from hushrules.mining.thesis.criteria import brevity
from hushrules.mining.thesis.search import Goal, Lead, Step, SumRequest
from hushrules.statistics.path_sums import LocalSums
from hushrules.study.terms import Vocabulary
from protocols.mining.checks import Checks, Sums
from protocols.mining.sharing import share_cells
from protocols.primitives import Indices, open_ranking
from protocols.shares.arrays import SecureArray


class SecureJudge:
    """Implements `search.Judge`. `kind` is what the rules count as in the ledger."""

    def __init__(
        self,
        checks: Checks,
        local: LocalSums,
        goals: Sequence[Goal],
        vocabulary: Vocabulary,
        kind: str,
    ) -> None:
        self._checks = checks
        self._party = checks.party
        self._local = local
        self._goals = goals
        self._vocabulary = vocabulary
        self._kind = kind
        nothing = self._party.public([], checks.bits)
        self._kept = Sums(nothing, nothing)
        self._places: dict[Lead, int] = {}
        self._shortfalls: SecureArray = nothing
        self._shortfall_places: dict[int, int] = {}

    def sums(self, leads: Sequence[Lead]) -> Sums:
        return self._kept.at(np.array([self._places[lead] for lead in leads], np.intp))

    def roots(self, leads: Sequence[Lead]) -> Sums:
        return self.sums([Lead(lead.goal, ()) for lead in leads])

    def _keep(self, leads: Sequence[Lead], sums: Sums) -> None:
        self._places.update({lead: self._kept.a.size + i for i, lead in enumerate(leads)})
        self._kept = Sums.joined([self._kept, sums])

    async def covering(self, steps: Sequence[Step]) -> list[tuple[int, ...]]:
        leads, _ = _spread(steps)
        roots = [Lead(step.goal, ()) for step in steps if not step.path]
        request = SumRequest(self._goals, self._vocabulary)
        cells = [*request.cells(leads), *request.cells(roots)]
        a, b, known, b0 = await share_cells(self._checks, self._local, request, cells)
        if roots:
            self._keep(roots, Sums(known, b0))
            first = self._shortfalls.size
            self._shortfall_places.update({root.goal: first + i for i, root in enumerate(roots)})
            shortfalls = self._checks.shortfall(Sums(known, b0))
            self._shortfalls = np.concatenate([self._shortfalls, shortfalls])

        shortfalls = self._shortfalls[np.array([self._shortfall_places[g] for g, _ in leads])]
        margin = self._checks.covers(Sums(a, b), self.roots(leads), shortfalls)
        about = f"whether each candidate for condition {len(leads[0].path)} covers enough rows"
        covers = await self._party.open("coverage", about, self._party.holds(margin))
        survivors = np.flatnonzero(covers)
        self._keep([leads[index] for index in survivors], Sums(a, b).at(survivors))
        return _passing(steps, covers)

    async def first_conditions(self, steps: Sequence[Step]) -> list[list[int]]:
        leads, _ = _spread(steps)
        gains = self._party.holds(self._checks.gains(self.sums(leads), self.roots(leads)))
        firsts = _passing(steps, await self._party.open("order", "first conditions", gains))
        leads, sizes = _spread(
            [s._replace(candidates=f) for s, f in zip(steps, firsts, strict=True)]
        )
        sums = self.sums(leads)
        scores = self._checks.scores(sums, self.roots(leads))
        order = await open_ranking(
            self._party, scores, sums.a, self._checks.score_bits, sizes,
            "order", "which of two first conditions comes first",
        )  # fmt: skip
        ranked = (leads[index].path[0] for index in order)
        return [list(islice(ranked, size)) for size in sizes]

    async def winners(self, steps: Sequence[Step]) -> list[int | None]:
        leads, sizes = _spread(steps)
        length = len(leads[0].path)
        sums, roots = self.sums(leads), self.roots(leads)
        before = self.sums([Lead(goal, path[:-1]) for goal, path in leads])
        margins = self._checks.extends(sums, before, roots, length)
        eligible = self._party.as_integers(self._party.holds(*margins))
        marks = self._checks.best(self._checks.scores(sums, roots), sums, eligible, sizes)
        about = f"which candidate becomes condition {length} of each path, or 0"
        places = await self._party.open("winners", about, self._checks.marked_place(marks, sizes))
        return [
            step.candidates[place - 1] if place else None
            for step, place in zip(steps, places, strict=True)
        ]

    async def best_prefixes(self, leads: Sequence[Lead]) -> list[int]:
        prefixes = [prefix for lead in leads for prefix in lead.prefixes()]
        sizes = np.array([len(lead.path) for lead in leads])
        sums, roots = self.sums(prefixes), self.roots(prefixes)
        margins = self._checks.reaches_need(sums, roots)
        eligible = self._party.as_integers(self._party.holds(*margins))
        brevities = np.array([brevity(len(prefix.path)) for prefix in prefixes], object)
        marks = self._checks.best(
            self._checks.scores(sums, roots, brevities), sums, eligible, sizes
        )
        about = "how many conditions of each path make a rule, or 0"
        return list(
            await self._party.open(self._kind, about, self._checks.marked_place(marks, sizes))
        )


def _spread(steps: Sequence[Step]) -> tuple[list[Lead], Indices]:
    """Every candidate's lead, and how many each step has."""
    sizes = np.array([len(step.candidates) for step in steps], np.intp)
    return [lead for step in steps for lead in step.leads()], sizes


def _passing(steps: Sequence[Step], verdicts: Sequence[bool] | Indices) -> list[tuple[int, ...]]:
    remaining = iter(verdicts)
    return [tuple(term for term in step.candidates if next(remaining)) for step in steps]
