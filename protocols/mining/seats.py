"""Setting aside, in secret, the terms that cover too little to be in any rule.

A column's terms divide an outcome's rows among them, so at most ⌊1/min_coverage⌋ of them reach the
floor, and no path covers more than its last term does alone. Those terms move, in their order, to
as many seats at the front of their column. Then only the seats' pairs need checking. If the outcome
has no rows, all terms reach the floor and some get no seat, but then none starts a path.

Secret inputs: whether each slot covers. Outputs: secret. Reveals: nothing; the seats are public.
"""

from collections.abc import Sequence
from math import floor

import numpy as np

from hushrules.base.arrays import Indices, Integers, bits_for, starts
from hushrules.base.calculator import Calculator, Margin, Secret
from hushrules.mining.thesis.criteria import Criteria
from protocols.mining.slots import LARGEST_GROUP, Block, Fan, Slots


def seats_needed(criteria: Criteria, slots: Slots) -> int:
    """In each group, or 0 if seating would cost more than it saves."""
    seats = floor(1 / criteria.min_coverage) if criteria.min_coverage else LARGEST_GROUP
    return seats if 2 * np.count_nonzero(slots.place_in_group < seats) <= len(slots.leads) else 0


class Seats:
    """The first `count` slots of each group stand for its seats. An empty seat holds zeros."""

    def __init__(self, calculator: Calculator, slots: Slots, count: int, covers: Secret) -> None:
        self._calculator, self._head = calculator, slots.head
        self._place, self._size = slots.place_in_group, slots.group_size
        self._is_seat = self._place < count
        shape, seats = (len(slots.leads), count), np.arange(count).astype(object)

        def spare(covers: Integers) -> Integers:
            """At least 0 for each seat that is taken once a slot has had its turn."""
            total = np.cumsum(covers)
            return (total - (total - covers)[self._head])[:, None] - seats - 1

        margin = Margin(calculator.linear(spare, covers, shape=shape), bits_for(LARGEST_GROUP))
        taken = calculator.as_integers(calculator.holds(margin))
        follows = np.sign(self._place).astype(object)[:, None]
        # 1 where a slot takes a seat, which was free after the slot before it.
        self._sits = calculator.linear(lambda t: t - np.roll(t, 1, axis=0) * follows, taken)

    def of_slots(self, values: Secret) -> Secret:
        """A value for each slot, moved to its seat. Only the seats' elements mean anything."""
        everyone = np.arange(len(self._place))
        return self._moved(values, everyone, np.ones_like(everyone))[np.cumsum(self._is_seat) - 1]

    def of_pairs(self, block: Block, tables: Sequence[Secret]) -> tuple[Block, list[Secret]]:
        """The seats' own block, and each table of a value for each candidate, moved to it."""
        narrow = Block([Fan(slot, others[self._is_seat[others]]) for slot, others in block.fans])
        # A table has a row for each first condition. Its columns move, and then its rows.
        tables = [self._moved(t, block.candidates, np.ones_like(block.candidates)) for t in tables]
        tables = [self._moved(t, narrow.slot_of, narrow.sizes[narrow.fan_of]) for t in tables]
        return narrow.only(self._is_seat[narrow.slots]), tables

    def _moved(self, values: Secret, owners: Indices, strides: Indices) -> Secret:
        """For each value that a seat owns, the like value of the slot that sits there.

        Like values of a group's consecutive slots lie `strides` apart.
        """
        kept = np.flatnonzero(self._is_seat[owners])
        sizes = self._size[owners[kept]]
        # Each kept value is a sum over its group's members, of which at most one sits there.
        at = np.repeat(kept, sizes)
        seat, member = self._place[owners[at]], np.arange(len(at)) - np.repeat(starts(sizes), sizes)
        slot, source = self._head[owners[at]] + member, at + (member - seat) * strides[at]
        return self._calculator.quadratic(
            lambda sits, v: np.add.reduceat(sits[slot, seat] * v[source], starts(sizes)),
            self._sits,
            values,
            shape=kept.shape,
        )

    def back_to_slots(self, values: Secret) -> Secret:
        """For each slot, the value of its seat, or 0 if it has none."""
        seats = np.arange(self._sits.shape[1])
        # A group has no seats beyond its size. Nobody sits there, so any value will do.
        seat_slots = self._head[:, None] + np.minimum(seats, self._size[:, None] - 1)
        return self._calculator.quadratic(
            lambda sits, v: (sits * v[seat_slots]).sum(axis=1),
            self._sits,
            values,
            shape=values.shape,
        )
