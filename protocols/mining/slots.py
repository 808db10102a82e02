"""The public layout of the oblivious search: a slot for each goal and first condition."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby, product

import numpy as np

from hushrules.base.arrays import Indices
from hushrules.mining.leads import NO_CELL, Goal, Lead, SumRequest
from hushrules.mining.workload import slot_workload
from hushrules.study.terms import Vocabulary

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
        # Each term's column, as the number of that column's first term.
        self._columns = np.array([vocabulary.spans[name].start for name, _ in vocabulary.terms])
        beside = cache(lambda goal, column: vocabulary.beside(column, goals[goal].pool))
        pools = [
            beside(goal, self._columns[first]) if depth > 1 else () for goal, (first,) in slots
        ]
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

    def cells(self) -> list[Indices]:
        """Where a and b are for the roots, the first conditions, and the paths of each length."""
        longer = [
            np.stack([self._slot_cells(slot, length) for slot in range(len(self.slots))], axis=1)
            for length in range(2, self.depth + 1)
        ]
        return [self.request.cells(self.roots), self.request.cells(self.firsts), *longer]

    def _slot_cells(self, slot: int, length: int) -> Indices:
        """a and b of a slot's paths of this length: by the winners so far, then by candidate.

        Padding, and a path that repeats a column, have NO_CELL and so never cover any row.
        """
        (goal, start), candidates = self.slots[slot], self.candidates[slot]
        column_of = self._columns.tolist()
        ways = list(product(candidates.tolist(), repeat=length - 2))
        rows = np.full((2, len(ways), 1), NO_CELL)
        is_free = np.zeros((len(ways), len(column_of)), bool)  # by column
        for place, winners in enumerate(ways):
            taken = {column_of[term] for term in winners}
            if NO_CELL not in winners and len(taken) == len(winners):
                rows[:, place, 0] = self.request.rows(goal, (*start, *winners))
                is_free[place] = True
                for column in taken:
                    is_free[place, column] = False
        possible = is_free[:, self._columns[candidates]] & (candidates != NO_CELL)
        return np.where(possible, rows * (self.request.whole + 1) + candidates, NO_CELL)


def cut_into_blocks(
    goals: Sequence[Goal], vocabulary: Vocabulary, max_conditions: int
) -> list[tuple[list[Lead], int]]:
    """Every slot, in blocks, each with the length of its longest path."""
    blocks: list[tuple[list[Lead], int]] = []
    slots: list[Lead] = []
    width = depth = 0  # the largest among `slots`, to which all of them are padded
    for together in _alike_goals(goals, vocabulary):
        pool = goals[together[0]].pool
        own_depth = min(max_conditions, len(set(map(vocabulary.column, pool))))
        for first, goal in product(pool, together):
            own_width = len(pool) - len(vocabulary.spans[vocabulary.column(first)])
            width, grown_depth = max(width, own_width), max(depth, own_depth)
            if slots and len(slots) >= _room(width, grown_depth, len(vocabulary)):
                blocks.append((slots, depth))
                slots, width, grown_depth = [], own_width, own_depth
            slots.append(Lead(goal, (first,)))
            depth = grown_depth
    return [*blocks, (slots, depth)] if slots else []


def _room(width: int, depth: int, terms: int) -> int:
    """How many slots of this size fit in a block."""
    cost = slot_workload(width, depth)
    local_sums = (cost.sums // max(width, 1) + 1) * terms
    return min(
        _BLOCK_SUMS // cost.sums,
        _BLOCK_COMPARISONS // cost.comparisons,
        _BLOCK_LOCAL_SUMS // local_sums,
    )


def _alike_goals(goals: Sequence[Goal], vocabulary: Vocabulary) -> Iterator[list[int]]:
    """Goals for terms of one column. In one block they share their weights and their sums a."""
    for _, run in groupby(
        range(len(goals)), lambda i: (vocabulary.column(goals[i].target), *goals[i][1:])
    ):
        alike = list(run)
        for start in range(0, len(alike), _GOALS_TOGETHER):
            yield alike[start : start + _GOALS_TOGETHER]
