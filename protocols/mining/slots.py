"""The public layout of the oblivious search: a slot for each goal and first condition."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby, product

import numpy as np

from hushrules.mining.thesis.search import Goal, Lead, SumRequest
from hushrules.mining.thesis.workload import slot_workload
from hushrules.study.terms import Vocabulary
from protocols.mining.sharing import NO_CELL
from protocols.primitives import Indices

# A block's limits, which bound a party's memory.
_BLOCK_SUMS = 400_000
_BLOCK_COMPARISONS = 150_000
_BLOCK_LOCAL_SUMS = 16_000_000  # worked out for every term, also those that are not shared
_GOALS_TOGETHER = 8


class Block:
    """Some slots, and where the sums of every path that they could take are.

    Each slot has a row of candidates. Rows are padded to one width with NO_CELL.
    """

    def __init__(
        self, slots: list[Lead], goals: Sequence[Goal], vocabulary: Vocabulary, depth: int
    ) -> None:
        self.slots = slots
        self.depth = depth
        self.request = SumRequest(goals, vocabulary)
        beside = cache(lambda goal, column: vocabulary.beside(column, goals[goal].pool))
        starts = [vocabulary.spans[name].start for name, _ in vocabulary.terms]
        pools = [beside(goal, starts[first]) if depth > 1 else () for goal, (first,) in slots]
        self.width = max(map(len, pools))
        self.candidates = np.full((len(slots), self.width), NO_CELL)
        for row, pool in zip(self.candidates, pools, strict=True):
            row[: len(pool)] = pool

        own_goals = list(dict.fromkeys(slot.goal for slot in slots))
        self.roots = [Lead(goal, ()) for goal in own_goals]
        # A path avoids the first conditions ranked before its own, so all of those are needed.
        self.firsts = [Lead(goal, (term,)) for goal in own_goals for term in goals[goal].pool]
        root_of = {goal: index for index, goal in enumerate(own_goals)}
        first_of = {(goal, path[0]): index for index, (goal, path) in enumerate(self.firsts)}
        self.root_of_first = np.array([root_of[lead.goal] for lead in self.firsts])
        self.first_of_slot = np.array([first_of[goal, path[0]] for goal, path in slots])
        self.first_of_candidate = np.array(
            [
                [first_of.get((slot.goal, term), 0) for term in row]
                for slot, row in zip(slots, self.candidates.tolist(), strict=True)
            ],
            np.intp,
        )
        # Each term's column as the number of its first term, and last one for padding.
        self._columns = np.array([*starts, -1])

    def cells(self, length: int) -> Indices:
        """a and b of all paths of this length: by slot, earlier winners, and last candidate.

        Padding, and a path that repeats a column, have NO_CELL and so never cover any row.
        """
        middles = np.array(list(product(range(self.width), repeat=length - 2)), np.intp)
        terms = self.candidates[:, middles]
        columns = self._columns[terms]
        possible = (terms != NO_CELL).all(axis=2) & (np.diff(np.sort(columns)) != 0).all(axis=2)
        rows = np.zeros((*possible.shape, 2), np.intp)
        rows[possible] = np.array(
            [
                self.request.rows(self.slots[slot].goal, (*self.slots[slot].path, *middle))
                for slot, middle in zip(
                    possible.nonzero()[0], terms[possible].tolist(), strict=True
                )
            ]
        ).reshape(-1, 2)
        last = self.candidates[:, None, :]
        repeats = (self._columns[last][..., None] == columns[:, :, None, :]).any(axis=3)
        cells = np.moveaxis(rows, 2, 0)[..., None] * (self.request.whole + 1) + last
        return np.where(possible[..., None] & (last != NO_CELL) & ~repeats, cells, NO_CELL)


def cut_into_blocks(
    goals: Sequence[Goal], vocabulary: Vocabulary, max_conditions: int
) -> list[tuple[list[Lead], int]]:
    """Every slot, in blocks, each with the length of its longest path."""
    blocks: list[tuple[list[Lead], int]] = []
    width = 0
    for together in _alike_goals(goals, vocabulary):
        pool = goals[together[0]].pool
        own_depth = min(max_conditions, len(set(map(vocabulary.column, pool))))
        for first in pool:
            own_width = len(pool) - len(vocabulary.spans[vocabulary.column(first)])
            for goal in together:
                slots, depth = blocks.pop() if blocks else ([], 0)
                cost = slot_workload(max(width, own_width), max(depth, own_depth))
                local_sums = (cost.sums // max(width, own_width, 1) + 1) * len(vocabulary)
                room = min(
                    _BLOCK_SUMS // cost.sums,
                    _BLOCK_COMPARISONS // cost.comparisons,
                    _BLOCK_LOCAL_SUMS // local_sums,
                )
                if slots and len(slots) >= room:
                    blocks.append((slots, depth))
                    slots, depth, width = [], 0, 0
                slots.append(Lead(goal, (first,)))
                blocks.append((slots, max(depth, own_depth)))
                width = max(width, own_width)
    return blocks


def _alike_goals(goals: Sequence[Goal], vocabulary: Vocabulary) -> Iterator[list[int]]:
    """Goals for terms of one column. In one block they share their weights and their sums a."""
    for _, run in groupby(
        range(len(goals)), lambda i: (vocabulary.column(goals[i].target), *goals[i][1:])
    ):
        alike = list(run)
        for start in range(0, len(alike), _GOALS_TOGETHER):
            yield alike[start : start + _GOALS_TOGETHER]
