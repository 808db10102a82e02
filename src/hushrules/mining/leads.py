"""What a search looks for and finds, and the joint sums behind it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hushrules.base.arrays import Indices
from hushrules.base.calculator import Secret
from hushrules.privacy.spread import Spread
from hushrules.statistics.joint import Joint
from hushrules.statistics.path_sums import Group, TermPath, Weighing, weighing_path
from hushrules.statistics.site import Site
from hushrules.study.terms import ONE_ROW, Vocabulary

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


class Choice(NamedTuple):
    """A path, and the terms that may extend it."""

    goal: int
    path: TermPath
    candidates: tuple[int, ...]

    def leads(self) -> list[Lead]:
        return [Lead(self.goal, (*self.path, term)) for term in self.candidates]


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
    """A search's rules in their order, with their secret sums in arrays of this bit length."""

    rules: list[Lead]
    sums: Sums
    bits: int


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

    def rows(self, goal: int, path: TermPath) -> tuple[int, int]:
        """The rows of sums that hold a and b for every extension of `path`."""
        target, _, group = self._goals[goal]
        column, path = self._vocabulary.column(target), weighing_path(path)
        return (
            self._rows.setdefault(Weighing(group, column, None, path), len(self._rows)),
            self._rows.setdefault(Weighing(group, column, target, path), len(self._rows)),
        )

    def starts(self, leads: Sequence[Lead]) -> Indices:
        """Where the sums under each lead's weight begin: without the outcome, and with it."""
        rows = np.array([self.rows(*lead) for lead in leads], np.intp)
        return rows.reshape(-1, 2).T * (self.whole + 1)

    def cells(self, leads: Sequence[Lead]) -> Indices:
        """Where a and b of each lead are among the flattened sums, as two rows.

        For an empty path these are the number of rows that know the target, and b0.
        """
        terms = np.array([path[-1] if path else self.whole for _, path in leads], np.intp)
        return self.starts([Lead(goal, path[:-1]) for goal, path in leads]) + terms

    async def share(
        self, joint: Joint, cells: Sequence[Indices], spread: Spread, bits: int
    ) -> list[tuple[Sums, Secret]]:
        """For each of these pairs of places for a and b: the joint sums, and b's spread.

        Secret inputs: every site's sums. Output: secret sums. Reveals: nothing; places are public.
        """
        calculator = joint.calculator
        calculator.meter.phase("sums")
        # A sum that is wanted in several places is shared once.
        wanted, at = await calculator.locally(lambda: _distinct(cells))
        # If one site's cap meets the need, capping changes no verdict and b itself will do.
        is_capped = spread.needed > spread.cap
        to_cap, capped_at = _distinct([b[: None if is_capped else 0] for _, b in cells])

        def local(site: Site) -> Indices:
            own = np.append(site.path_sums(self._vocabulary, self.weighings), 0)
            return np.concatenate([own[wanted], np.minimum(own[to_cap], spread.cap * ONE_ROW)])

        shared = await joint.sum(local, bits)
        await calculator.settle(shared)
        calculator.meter.phase("checks")
        return [
            (Sums(shared[a], shared[b]), shared[len(wanted) + capped if is_capped else b])
            for (a, b), capped in zip(at, capped_at, strict=True)
        ]


def _distinct(arrays: Sequence[Indices]) -> tuple[Indices, list[Indices]]:
    """The distinct values in the arrays, and each array as places among those."""
    values, places = np.unique(np.concatenate(arrays, axis=None), return_inverse=True)
    parts = np.split(places, np.cumsum([array.size for array in arrays])[:-1])
    return values, [part.reshape(array.shape) for part, array in zip(parts, arrays, strict=True)]
