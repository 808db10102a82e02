"""The public layout of the oblivious search: a slot for each goal and first condition."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, groupby, product
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import Indices
from hushrules.mining.leads import NO_CELL, Goal, Lead, SumRequest
from hushrules.study.terms import Vocabulary

T = TypeVar("T")

# What is worked on at once. These bound a party's memory.
_BATCH_SLOTS = 50_000
_BLOCK_CANDIDATES = 100_000
_BLOCK_PATHS = 500  # however few its candidates, a growing path meets hundreds of corners
_BLOCK_LOCAL_SUMS = 8_000_000  # worked out for every term, also those that are not shared
LARGEST_GROUP = 50  # of slots, which stay in one block


class Fan(NamedTuple):
    """A slot, and the slots of its goal whose terms might follow its own."""

    slot: int
    candidates: Indices


class Block:
    """Some fans, with their candidates end to end."""

    def __init__(self, fans: Sequence[Fan]) -> None:
        self.fans = fans
        self.slots = np.array([fan.slot for fan in fans], np.intp)
        self.sizes = np.array([len(fan.candidates) for fan in fans], np.intp)
        self.candidates = np.concatenate([self.slots[:0], *(fan.candidates for fan in fans)])
        self.fan_of = np.repeat(np.arange(len(fans)), self.sizes)  # each candidate's
        self.slot_of = self.slots[self.fan_of]

    def only(self, kept: NDArray[np.bool_]) -> "Block":
        return Block(list(compress(self.fans, kept)))


class Slots:
    """The slots of the goals with these numbers, goal by goal and in study order."""

    def __init__(self, numbers: list[int], goals: Sequence[Goal], vocabulary: Vocabulary) -> None:
        self._goals, self._vocabulary = goals, vocabulary
        self.roots = [Lead(goal, ()) for goal in numbers]
        self.leads = [Lead(goal, (term,)) for goal in numbers for term in goals[goal].pool]
        sizes = [len(goals[goal].pool) for goal in numbers]
        self.root_of = np.repeat(np.arange(len(numbers)), sizes)
        self._of_root = np.split(np.arange(len(self.leads)), np.cumsum(sizes)[:-1])
        self.terms = np.array([lead.path[0] for lead in self.leads], np.intp)
        # A column is known by the number of its first term.
        columns = np.array([vocabulary.spans[name].start for name, _ in vocabulary.terms])
        self._columns = columns[self.terms]
        # A group is a goal's slots in one column, or a part of a long column. It has a first slot,
        # its head, and pools hold whole columns.
        self.place_in_group = (self.terms - self._columns) % LARGEST_GROUP
        self.head = np.arange(len(self.leads)) - self.place_in_group
        self.group_size = np.bincount(self.head)[self.head]
        targets = [vocabulary.columns[vocabulary.column(goals[goal].target)] for goal in numbers]
        self._is_crisp = np.repeat([bool(column.values) for column in targets], sizes)

    def share_of_search(self, done: float) -> float:
        """How far the whole search is when this share of these slots' work is done."""
        return (self.roots[0].goal + done * len(self.roots)) / len(self._goals)

    def request(self) -> SumRequest:
        return SumRequest(self._goals, self._vocabulary)

    def fan(self, slot: int) -> Fan:
        """With every term of another column as a candidate."""
        others = self._of_root[self.root_of[slot]]
        return Fan(slot, others[self._columns[others] != self._columns[slot]])

    def longest_path(self, fan: Fan) -> int:
        return 1 + len(np.unique(self._columns[fan.candidates]))

    def blocks(self, fans: Iterable[Fan], length: int = 2) -> Iterator[Block]:
        """Those with candidates, so many at a time that their paths of this length fit."""
        return self._blocks(([fan] for fan in fans), length, 1 / _BLOCK_PATHS)

    def blocks_of_groups(self) -> Iterator[Block]:
        """The same for every slot's whole fan, with no group cut apart."""
        groups = groupby(range(len(self.leads)), self.head.__getitem__)
        return self._blocks((list(map(self.fan, group)) for _, group in groups), 2)

    def _blocks(
        self, bundles: Iterable[list[Fan]], length: int, least_load: float = 0
    ) -> Iterator[Block]:
        def load(fan: Fan) -> float:
            ways = len(fan.candidates) ** (length - 2)
            shared, local = ways * len(fan.candidates), ways * len(self._vocabulary)
            return max(shared / _BLOCK_CANDIDATES, local / _BLOCK_LOCAL_SUMS, least_load)

        loads = ((fans, sum(map(load, fans))) for fans in bundles if len(fans[0].candidates))
        return (Block([fan for fans in some for fan in fans]) for some in _filled(loads))

    def cells(self, request: SumRequest, block: Block, length: int) -> Indices:
        """Where a and b are for every path of this length, fan by fan and in the order of
        `product`. A path that repeats a column has NO_CELL, and so never covers any row."""
        if length == 2:
            return self._pair_cells(request, block)
        return np.concatenate([self._fan_cells(request, fan, length) for fan in block.fans], axis=1)

    def _pair_cells(self, request: SumRequest, block: Block) -> Indices:
        starts = np.full((2, len(self.leads)), NO_CELL)
        starts[:, block.slots] = request.starts([self.leads[slot] for slot in block.slots])
        first, second = block.slot_of, block.candidates
        # Two conditions have one a in either order, and one b if the target is a category. The
        # same cell for both orders halves what is shared.
        swaps = (second < first) & (starts[0, second] != NO_CELL)
        swaps = np.stack([swaps, swaps & self._is_crisp[first]])
        in_order = starts[:, first] + self.terms[second]
        return np.where(swaps, starts[:, second] + self.terms[first], in_order)

    def _fan_cells(self, request: SumRequest, fan: Fan, length: int) -> Indices:
        goal, start = self.leads[fan.slot]
        terms, columns = self.terms[fan.candidates], self._columns[fan.candidates]
        ways = np.array(list(product(range(len(terms)), repeat=length - 2)))
        is_way = (np.diff(np.sort(columns[ways])) != 0).all(axis=1)
        starts = np.zeros((2, len(ways), 1), np.intp)
        stems = [Lead(goal, (*start, *way)) for way in terms[ways[is_way]].tolist()]
        starts[:, is_way, 0] = request.starts(stems)
        is_path = is_way[:, None] & (columns[ways][:, :, None] != columns).all(axis=1)
        return np.where(is_path, starts + terms, NO_CELL).reshape(2, -1)


def batches_of_slots(goals: Sequence[Goal], vocabulary: Vocabulary) -> Iterator[Slots]:
    """Every slot, with those of one goal together."""
    loads = ((i, len(goal.pool) / _BATCH_SLOTS) for i, goal in enumerate(goals) if goal.pool)
    return (Slots(numbers, goals, vocabulary) for numbers in _filled(loads))


def _filled(loads: Iterable[tuple[T, float]]) -> Iterator[list[T]]:
    """Consecutive items whose loads add up to at most 1, and each heavier one alone."""
    items: list[T] = []
    total = 0.0
    for item, load in loads:
        if items and total + load > 1:
            yield items
            items, total = [], 0.0
        items.append(item)
        total += load
    if items:
        yield items
