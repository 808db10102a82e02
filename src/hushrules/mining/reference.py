"""The cleartext miner: the published method's trusted hub, and our reference."""

from collections.abc import Callable, Coroutine, Sequence
from fractions import Fraction
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from hushrules.mining import filling as inference
from hushrules.mining import job as mining
from hushrules.mining.thesis.criteria import (
    Criteria,
    Integers,
    brevity,
    exception_margin,
    published_whole,
)
from hushrules.mining.thesis.search import Goal, Lead, Step, SumRequest, search
from hushrules.rules.result import Filling, Result
from hushrules.rules.rule import Figure
from hushrules.statistics import knots
from hushrules.statistics.path_sums import LocalSums
from hushrules.study.settings import Privacy, Study
from hushrules.study.table import Table, is_known
from hushrules.study.terms import Vocabulary

T = TypeVar("T")
Progress = Callable[[str], None]


def mine_tables(study: Study, tables: Sequence[Table], phase: Progress = lambda _: None) -> Result:
    """Mine the parties' tables pooled. `phase` hears which kind of work starts."""
    return finish(mining.mine(study, ClearHub(tables, study.privacy, phase)))


def finish(job: Coroutine[Any, Any, T]) -> T:
    """Run a job whose hub never waits. It needs no event loop, so it also works inside one."""
    try:
        job.send(None)
    except StopIteration as stop:
        value: T = stop.value
        return value
    raise RuntimeError("the cleartext hub waited for something")


class ClearHub:
    """Sees every table. Implements `mining.Hub`."""

    def __init__(
        self, tables: Sequence[Table], privacy: Privacy, phase: Progress = lambda _: None
    ) -> None:
        self._tables = list(tables)
        self._privacy = privacy
        self._phase = phase

    def _known(self, column: str) -> NDArray[np.float64]:
        values = np.concatenate([table.columns[column] for table in self._tables])
        return values[is_known(values)]

    async def count_rows(self) -> int:
        return sum(table.rows for table in self._tables)

    async def columns_held(self) -> list[frozenset[str]]:
        return [frozenset(table.columns) - table.absent for table in self._tables]

    async def well_known(self, columns: Sequence[str], kind: str) -> list[str]:
        self._phase("knots")
        needed = knots.known_needed(self._privacy.min_rows)
        return [column for column in columns if len(self._known(column)) >= needed]

    async def percentiles(
        self, columns: Sequence[str], percents: Sequence[int], margin: int
    ) -> list[list[float]]:
        return [
            [knots.percentile(ordered, percent, margin) for percent in percents]
            for ordered in (np.sort(self._known(column)) for column in columns)
        ]

    async def means(self, columns: Sequence[str], kind: str) -> list[float]:
        return [
            knots.rounded_mean(knots.exact_sum(values), len(values))
            for values in map(self._known, columns)
        ]

    async def count_known(self, tasks: Sequence[inference.Task]) -> list[int]:
        return [
            sum(int(is_known(self._tables[party].columns[column]).sum()) for party in group)
            for column, group, _ in tasks
        ]

    async def find_rules(
        self, goals: Sequence[Goal], vocabulary: Vocabulary, criteria: Criteria, kind: str
    ) -> list[tuple[Lead, list[Figure]]]:
        self._phase("sums")
        parties = [LocalSums(table, vocabulary, i) for i, table in enumerate(self._tables)]
        judge = ClearJudge(goals, vocabulary, criteria, parties, self._phase)
        rules = await search(goals, vocabulary, criteria.max_conditions, judge)
        self._phase("publishing")
        return list(zip(rules, judge.figures(rules, self._privacy), strict=True))

    async def fill(self, fillings: Sequence[Filling], vocabulary: Vocabulary) -> None:
        self._tables = [
            inference.fill(table, party, fillings, vocabulary)
            for party, table in enumerate(self._tables)
        ]


class ClearJudge:
    """Decides on the joint sums in the clear. Implements `search.Judge`."""

    def __init__(
        self,
        goals: Sequence[Goal],
        vocabulary: Vocabulary,
        criteria: Criteria,
        parties: Sequence[LocalSums],
        phase: Progress,
    ) -> None:
        self._goals = goals
        self._vocabulary = vocabulary
        self._criteria = criteria
        self._parties = parties
        self._phase = phase
        self._kept: dict[Lead, tuple[int, int]] = {}

    async def covering(self, steps: Sequence[Step]) -> list[tuple[int, ...]]:
        self._phase("sums")
        request = SumRequest(self._goals, self._vocabulary)
        rows = [request.rows(step.goal, step.path) for step in steps]
        sums = np.sum([local(request.weighings) for local in self._parties], axis=0)
        self._phase("checks")
        survivors = []
        for step, (a_row, b_row) in zip(steps, rows, strict=True):
            if not step.path:
                self._kept[Lead(step.goal, ())] = int(sums[a_row, -1]), int(sums[b_row, -1])
            a, b = sums[[a_row, b_row]][:, step.candidates].astype(object)
            _, b0 = self._sums([Lead(step.goal, ())])
            covers = self._criteria.support_margin(b) >= 0
            covers &= self._criteria.coverage_margin(b, b0) >= 0
            for index in np.flatnonzero(covers):
                self._kept[Lead(step.goal, (*step.path, step.candidates[index]))] = (
                    a[index],
                    b[index],
                )
            survivors.append(tuple(step.candidates[index] for index in np.flatnonzero(covers)))
        return survivors

    async def first_conditions(self, steps: Sequence[Step]) -> list[list[int]]:
        ranked = (self._ranked(step.leads(), self._gains(step)) for step in steps)
        return [[lead.path[0] for lead in leads] for leads in ranked]

    async def winners(self, steps: Sequence[Step]) -> list[int | None]:
        ranked = (
            self._ranked(step.leads(), self._gains(step) & self._reach_need(step.leads()))
            for step in steps
        )
        return [leads[0].path[-1] if leads else None for leads in ranked]

    async def best_prefixes(self, leads: Sequence[Lead]) -> list[int]:
        ranked = (
            self._ranked(prefixes, self._reach_need(prefixes))
            for prefixes in (lead.prefixes() for lead in leads)
        )
        return [len(prefixes[0].path) if prefixes else 0 for prefixes in ranked]

    def figures(self, rules: Sequence[Lead], privacy: Privacy) -> list[list[Figure]]:
        a, b = self._sums(rules)
        known, b0 = self._sums([Lead(rule.goal, ()) for rule in rules])
        parts, wholes = np.stack([b, b, b0], axis=1), np.stack([a, b0, known], axis=1)
        bounded = exception_margin(parts, wholes, privacy.min_rows) < 0
        wholes = published_whole(parts, wholes, bounded, privacy.min_rows)
        steps = parts * 10**privacy.digits // wholes
        return [list(map(Figure, *row)) for row in zip(steps, bounded.tolist(), strict=True)]

    def _sums(self, leads: Sequence[Lead]) -> Integers:
        """a and b, as two rows."""
        return np.array([self._kept[lead] for lead in leads], object).reshape(-1, 2).T

    def _gains(self, step: Step) -> NDArray[np.bool_]:
        before = self._sums([Lead(step.goal, step.path)])
        return self._criteria.gain_margin(*self._sums(step.leads()), *before) >= 0

    def _reach_need(self, leads: list[Lead]) -> NDArray[np.bool_]:
        a, b = self._sums(leads)
        known, b0 = self._sums([Lead(leads[0].goal, ())])
        lifted = self._criteria.lift_margin(a, b, b0, known) >= 0
        return lifted & (self._criteria.proportion_margin(a, b) >= 0)

    def _ranked(self, leads: list[Lead], eligible: NDArray[np.bool_]) -> list[Lead]:
        """The eligible leads of one goal by falling E; ties keep their order."""
        a, b = self._sums(leads)
        _, b0 = self._sums([Lead(leads[0].goal, ())])
        brevities = np.array([brevity(len(lead.path)) for lead in leads], object)
        scores = self._criteria.score(a, b, b0, brevities)
        ratios = {i: Fraction(int(scores[i]), int(a[i])) for i in np.flatnonzero(eligible).tolist()}
        order = sorted(ratios, key=lambda index: -ratios[index])
        return [leads[index] for index in order]
