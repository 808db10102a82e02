"""What a search looks for and finds, and the joint sums behind it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hushrules.base.arrays import Indices
from hushrules.base.calculator import Secret
from hushrules.statistics.joint import Joint
from hushrules.statistics.path_sums import Group, TermPath, Weighing, weighing_path
from hushrules.statistics.site import Site
from hushrules.study.terms import Vocabulary

NO_CELL = -1  # stands for a sum of zero


class Goal(NamedTuple):
    """A target term to find rules for, from the terms of `pool` and the rows of `group`."""

    target: int
    pool: tuple[int, ...]
    group: Group = None


class Lead(NamedTuple):
    """A path toward the goal with this index."""

    goal: int
    path: TermPath

    def prefixes(self) -> list["Lead"]:
        return [Lead(self.goal, self.path[:length]) for length in range(1, len(self.path) + 1)]


class Sums(NamedTuple):
    """Secret a and b of some paths. For empty paths: the rows that know the target, and b0."""

    a: Secret
    b: Secret

    def at(self, index: object) -> "Sums":
        return Sums(self.a[index], self.b[index])

    @staticmethod
    def joined(parts: "Sequence[Sums]") -> "Sums":
        return Sums(*(np.concatenate(side) for side in zip(*parts, strict=True)))


class Found(NamedTuple):
    """A search's rules in their order, with their secret sums and those of their targets."""

    rules: list[Lead]
    sums: Sums
    roots: Sums


class SumRequest:
    """Collects, without repeats, the weighings behind the sums of many leads."""

    def __init__(self, goals: Sequence[Goal], vocabulary: Vocabulary) -> None:
        self._goals = goals
        self._vocabulary = vocabulary
        self._rows: dict[Weighing, int] = {}
        self.whole = len(vocabulary)  # the place in a row of sums where m = 1

    def rows(self, goal: int, path: TermPath) -> tuple[int, int]:
        """The rows of sums that hold a and b for every extension of `path`."""
        target, _, group = self._goals[goal]
        column, path = self._vocabulary.column(target), weighing_path(path)
        return (
            self._rows.setdefault(Weighing(group, column, None, path), len(self._rows)),
            self._rows.setdefault(Weighing(group, column, target, path), len(self._rows)),
        )

    def cells(self, leads: Sequence[Lead]) -> Indices:
        """Where a and b of each lead are among the flattened sums, as two rows.

        For an empty path these are the number of rows that know the target, and b0.
        """
        rows = np.array([self.rows(goal, path[:-1]) for goal, path in leads], np.intp)
        terms = np.array([path[-1] if path else self.whole for _, path in leads], np.intp)
        return rows.reshape(-1, 2).T * (self.whole + 1) + terms

    async def share(self, joint: Joint, cells: Sequence[Indices], bits: int) -> list[Sums]:
        """The joint sums at each of these pairs of places for a and b, each shared only once.

        Secret inputs: every site's sums. Output: secret sums. Reveals: nothing; places are public.
        """
        calculator = joint.calculator
        calculator.meter.phase("sums")
        distinct, places = await calculator.locally(
            lambda: np.unique(np.concatenate(cells, axis=None), return_inverse=True)
        )

        def local(site: Site) -> Indices:
            return np.append(site.summer(self._vocabulary)(list(self._rows)), 0)[distinct]

        shared = await joint.sum(local, bits)
        await calculator.settle(shared)
        calculator.meter.phase("checks")
        parts = np.split(places, np.cumsum([pair.size for pair in cells])[:-1])
        pairs = (part.reshape(pair.shape) for part, pair in zip(parts, cells, strict=True))
        return [Sums(shared[a], shared[b]) for a, b in pairs]
