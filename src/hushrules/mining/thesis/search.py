"""The adaptive search. It does no I/O: it asks a judge for one batch of decisions at a time."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from hushrules.statistics.path_sums import Group, Path, Weighing, weighing_path
from hushrules.study.terms import Vocabulary

Question = TypeVar("Question")
Answer = TypeVar("Answer")

# A depth is one batch unless it would hold more sums than this, which bounds memory.
_BATCH_SUMS = 250_000


class Goal(NamedTuple):
    """A target term to find rules for, from the terms of `pool` and the rows of `group`."""

    target: int
    pool: tuple[int, ...]
    group: Group = None


class Lead(NamedTuple):
    """A path toward the goal with this index."""

    goal: int
    path: Path

    def prefixes(self) -> list["Lead"]:
        return [Lead(self.goal, self.path[:length]) for length in range(1, len(self.path) + 1)]


class Step(NamedTuple):
    """A path, and the terms that may extend it."""

    goal: int
    path: Path
    candidates: tuple[int, ...]

    def leads(self) -> list[Lead]:
        return [Lead(self.goal, (*self.path, term)) for term in self.candidates]


class Judge(Protocol):
    """Decides on the joint sums. It keeps the sums of every lead that it finds covering.

    A batch is never empty, and its steps all have candidates and paths of one length.
    """

    async def covering(self, steps: Sequence[Step]) -> list[tuple[int, ...]]:
        """For each step, the candidates that reach the coverage floor."""

    async def first_conditions(self, steps: Sequence[Step]) -> list[list[int]]:
        """For each empty path, the candidates that raise P, in order of falling E."""

    async def winners(self, steps: Sequence[Step]) -> list[int | None]:
        """For each step, the best candidate that raises P and reaches the needed P, if any."""

    async def best_prefixes(self, leads: Sequence[Lead]) -> list[int]:
        """For each path, the length of its best prefix with the needed P, or 0."""


async def search(
    goals: Sequence[Goal], vocabulary: Vocabulary, max_conditions: int, judge: Judge
) -> list[Lead]:
    """The rules for all goals, in the method's order. All paths advance together."""
    batch = max(_BATCH_SUMS // (len(vocabulary) + 1), 1)

    async def ask(
        decide: Callable[[Sequence[Question]], Awaitable[list[Answer]]], questions: list[Question]
    ) -> list[tuple[Question, Answer]]:
        answers = []
        for start in range(0, len(questions), batch):
            answers += await decide(questions[start : start + batch])
        return list(zip(questions, answers, strict=True))

    async def covering(steps: list[Step]) -> list[Step]:
        survivors = await ask(judge.covering, [step for step in steps if step.candidates])
        return [step._replace(candidates=terms) for step, terms in survivors if terms]

    roots = await covering([Step(index, (), goal.pool) for index, goal in enumerate(goals)])
    steps = []
    for root, order in await ask(judge.first_conditions, roots):
        pool = list(root.candidates)
        for first in order:
            pool.remove(first)
            steps.append(Step(root.goal, (first,), vocabulary.beside(first, pool)))

    paths = {(step.goal, step.path[0]): step.path for step in steps}
    for _ in range(max_conditions - 1):
        # Coverage only falls along a path, so only the survivors of one depth go on to the next.
        steps = [
            Step(step.goal, (*step.path, winner), vocabulary.beside(winner, step.candidates))
            for step, winner in await ask(judge.winners, await covering(steps))
            if winner is not None
        ]
        paths.update({(step.goal, step.path[0]): step.path for step in steps})

    leads = [Lead(goal, path) for (goal, _), path in paths.items()]
    best = await ask(judge.best_prefixes, leads)
    return [Lead(goal, path[:length]) for (goal, path), length in best if length]


class SumRequest:
    """Collects, without repeats, the weighings behind the sums of many leads."""

    def __init__(self, goals: Sequence[Goal], vocabulary: Vocabulary) -> None:
        self._goals = goals
        self._vocabulary = vocabulary
        self._rows: dict[Weighing, int] = {}
        self.whole = len(vocabulary)  # the place in a row of sums where m = 1

    @property
    def weighings(self) -> list[Weighing]:
        return list(self._rows)

    def rows(self, goal: int, path: Path) -> tuple[int, int]:
        """The rows of sums that hold a and b for every extension of `path`."""
        target, _, group = self._goals[goal]
        column, path = self._vocabulary.column(target), weighing_path(path)
        return (
            self._rows.setdefault(Weighing(group, column, None, path), len(self._rows)),
            self._rows.setdefault(Weighing(group, column, target, path), len(self._rows)),
        )

    def cells(self, leads: Sequence[Lead]) -> NDArray[np.intp]:
        """Where a and b of each lead are among the flattened sums, as two rows.

        For an empty path these are the number of rows that know the target, and b0.
        """
        rows = np.array([self.rows(goal, path[:-1]) for goal, path in leads], np.intp)
        terms = np.array([path[-1] if path else self.whole for _, path in leads], np.intp)
        return rows.reshape(-1, 2).T * (self.whole + 1) + terms
