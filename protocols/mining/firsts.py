"""The oblivious search's first stage: which first conditions have a rule, and in what order.

Secret inputs: every site's sums for one and for two conditions. Outputs and all that they reveal:
the rules' first conditions and their order. Why a slot has a rule or none stays secret.
"""

from dataclasses import dataclass, replace

import numpy as np

from hushrules.base.arrays import Indices, bits_for, starts
from hushrules.base.calculator import Calculator, Margin, Ratios, Secret
from hushrules.mining.leads import Sums
from hushrules.mining.thesis.checks import Checks
from hushrules.statistics.contests import eligible_only
from hushrules.statistics.joint import Joint
from protocols.mining.seats import Seats, seats_needed
from protocols.mining.slots import Block, Slots
from protocols.shares.contests import lead_margin


@dataclass(frozen=True)
class Firsts:
    """Every slot's path of one condition. The secrets have an element for each slot."""

    joint: Joint
    checks: Checks
    slots: Slots
    roots: Sums
    sums: Sums
    starts_path: Secret
    reaches_need: Secret
    scores: Ratios  # 0 unless it starts a path

    @classmethod
    async def of(cls, joint: Joint, checks: Checks, slots: Slots) -> "Firsts":
        calculator, request = joint.calculator, slots.request()
        cells = [request.cells(slots.roots), request.cells(slots.leads)]
        shared = await request.share(joint, cells, checks.criteria.spread, checks.bits)
        (roots, _), (sums, spread) = shared
        roots = roots.at(slots.root_of)
        margins = *checks.covers(sums, spread, roots), checks.gains(sums, roots)
        starts_path = calculator.as_integers(calculator.holds(*margins))
        reaches_need = calculator.as_integers(calculator.holds(*checks.reaches_need(sums, roots)))
        scores = eligible_only(calculator, checks.scores(sums, roots), starts_path)
        return cls(joint, checks, slots, roots, sums, starts_path, reaches_need, scores)

    async def share(self, block: Block, length: int) -> tuple[Sums, Secret]:
        """The sums and the spread of every path of this length that the block's slots can take."""
        request, checks = self.slots.request(), self.checks
        cells = await checks.calculator.locally(lambda: self.slots.cells(request, block, length))
        return (await request.share(self.joint, [cells], checks.criteria.spread, checks.bits))[0]

    def eligible(
        self, block: Block, sums: Sums, spread: Secret, before: Sums, length: int
    ) -> Secret:
        """1 for each candidate that may become this condition of its slot's path, and else 0."""
        checks, roots = self.checks, self.roots.at(block.slot_of)
        covers = checks.covers(sums, spread, roots)
        extends = checks.extends(sums, before.at(block.fan_of), roots, length)
        # A path may use only the terms that its own first condition outranks.
        is_left = lead_margin(checks.calculator, self.scores, block.slot_of, block.candidates)
        return checks.calculator.as_integers(checks.calculator.holds(*covers, *extends, is_left))

    async def open_rules(self, kind: str) -> Indices:
        """The slots that have a rule, in the method's order."""
        calculator, prefixes = self.checks.calculator, self.reaches_need
        # A path has a rule if a prefix reaches the need, as every second condition does.
        if self.checks.criteria.max_conditions > 1:
            prefixes = prefixes + await self._count_seconds()
        bits = bits_for(len(self.slots.leads))
        has_rule = calculator.holds(Margin(self.starts_path * prefixes - 1, bits))
        about = "for each target term and first condition, whether it has a rule"
        chosen = np.flatnonzero(await calculator.open(kind, about, has_rule))

        # Ranking only the rules keeps hidden the first conditions that led nowhere.
        sizes = np.unique(self.slots.root_of[chosen], return_counts=True)[1]
        about = "which of two rules comes first"
        return chosen[await calculator.open_ranking(kind, about, self.scores.at(chosen), sizes)]

    async def _count_seconds(self) -> Secret:
        """How many candidates may become each slot's second condition."""
        calculator, slots, count = self.checks.calculator, self.slots, len(self.slots.leads)
        seats = self._seats()
        firsts = self._seated(seats) if seats else self
        counts = [calculator.public([0], self.checks.bits)]  # for the slots without candidates
        places, done = np.zeros(count, np.intp), 1
        for block in slots.blocks_of_groups():
            words = f"First condition {block.slots[0] + 1:,} of {count:,}."
            calculator.meter.reach(words, slots.share_of_search(block.slots[0] / count / 2))
            (a, b), spread = await self.share(block, 2)
            if seats:
                block, (a, b, spread) = seats.of_pairs(block, (a, b, spread))
            eligible = firsts.eligible(block, Sums(a, b), spread, firsts.sums.at(block.slots), 2)
            counts.append(sum_by_fan(calculator, block, eligible))
            await calculator.settle(counts[-1])
            places[block.slots] = done + np.arange(len(block.slots))
            done += len(block.slots)
        by_slot = np.concatenate(counts)[places]
        return seats.back_to_slots(by_slot) if seats else by_slot

    def _seats(self) -> Seats | None:
        calculator = self.checks.calculator
        if not (count := seats_needed(self.checks.criteria, self.slots)):
            return None
        covers = calculator.holds(self.checks.reaches_coverage(self.sums, self.roots))
        return Seats(calculator, self.slots, count, calculator.as_integers(covers))

    def _seated(self, seats: Seats) -> "Firsts":
        """With all that `eligible` needs moved to the seats."""
        a, b, above, below = map(seats.of_slots, (*self.sums, *self.scores[:2]))
        return replace(self, sums=Sums(a, b), scores=Ratios(above, below, self.scores.bits))


def sum_by_fan(calculator: Calculator, block: Block, values: Secret) -> Secret:
    """The sum of each fan's `values`, of which there is one for each candidate."""
    return calculator.linear(
        lambda v: np.add.reduceat(v, starts(block.sizes)), values, shape=block.sizes.shape
    )
