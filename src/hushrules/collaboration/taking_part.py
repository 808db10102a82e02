"""The rows that a model learns from, counted so that nothing is added to Table 1's counts.

Table 1 and mining count all rows, and a model only those with a class that it keeps. Two roundings
of one count together are finer than either. And where a site leaves out just a few rows, each
figure that came out differently would describe those few.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np

from hushrules.base.arrays import Indices
from hushrules.base.calculator import Margin, Secret
from hushrules.collaboration.features import ClassMask, of_classes
from hushrules.privacy.rounding import SHARED_STEPS, Ladder, Step, slack
from hushrules.privacy.spread import Spread
from hushrules.statistics.counts import open_counts, spread_margin
from hushrules.statistics.evening import evened_spread, joint_moves, line_moves
from hushrules.statistics.joint import Joint, Local
from hushrules.statistics.lines import Layout
from hushrules.statistics.secret_rounding import ROUNDING_BITS, sum_in_steps
from hushrules.statistics.site import Site, Variable
from hushrules.study.settings import Privacy, Study

# For each count, its line in Table 1 if it has one: a value, or a column's known rows.
Lines = Sequence[Variable | None]


@dataclass(frozen=True)
class TakingPart:
    study: Study
    joint: Joint  # the rows of the kept classes
    # The same, but all rows at a site that would leave out under `min_rows`. Knots and the total
    # come from these. Each site has all its rows as `recorded`.
    counted: Joint

    @classmethod
    async def of(cls, study: Study, joint: Joint, kept: ClassMask) -> "TakingPart":
        # New sites, as the search takes its evidence from whatever a site has `recorded`.
        sites = await joint.calculator.locally(
            lambda: [Site(site.index, of_classes(study, site.table, kept)) for site in joint.sites]
        )

        def counted(own: Site, given: Site) -> Site:
            left_out, fewest = given.table.rows - own.table.rows, study.privacy.min_rows
            if not (left_out and fewest):
                return own
            return given if left_out < fewest else Site(own.index, own.table, given)

        both = [counted(own, site.recorded) for own, site in zip(sites, joint.sites, strict=True)]
        return cls(study, replace(joint, sites=sites), replace(joint, sites=both))

    @property
    def privacy(self) -> Privacy:
        return self.study.privacy

    @property
    def _slack(self) -> int:
        return slack(self.privacy, len(self.joint.holders))

    @cached_property
    def _all_moves(self) -> Callable[[Site], Indices]:
        layout, unit = Layout.of(self.study, None), self.privacy.min_rows
        return cache(
            lambda s: line_moves(layout, s, layout.with_totals(s.table.total(layout.cells)), unit)
        )

    def moves(self, lines: Lines, site: Site) -> Indices:
        """By how many rows one of the `counted` sites evens out each of these lines of Table 1."""
        if not (any(lines) and self.privacy.min_rows):
            return np.zeros(len(lines), np.intp)
        layout, found = Layout.of(self.study, None), self._all_moves(site.recorded)
        return np.array([found[layout.place(*line), 0] if line else 0 for line in lines])

    async def margins(self, counts: Local, moves: Local, one_row: int = 1) -> list[Margin]:
        """All hold for each of the sites' local `counts` that has the spread. Reveals: nothing."""
        spread = Spread.of(self.privacy, len(self.joint.holders))

        def aligned(site: Site) -> Indices:
            return np.add(counts(site), _left_out(counts, site) % (spread.cap * one_row or 1))

        return [
            await spread_margin(self.joint, counts, spread, one_row),
            *await evened_spread(self.counted, aligned, moves, spread, one_row),
        ]

    async def sum(
        self, counts: Local, lines: Lines, bits: int, one_row: int, shared: int
    ) -> Secret:
        """Secret inputs: the sites' local `counts`. Output: their sum, evened out and still secret.

        Rows leave it in whole steps, as by `sum_in_steps`, so its steps have the same edges as
        among all rows. It can thus be nearly `shared` steps too high.
        """
        given = await self.counted.sum(lambda site: counts(site.recorded), bits)
        moves, unit = partial(self.moves, lines), self.privacy.min_rows
        moved = await joint_moves(self.counted, moves, unit, self._slack, bits)
        step, left_out = unit * one_row, partial(_left_out, counts)
        gone = await sum_in_steps(self.counted, left_out, step, bits, shared)
        return given + moved * one_row - gone

    async def open_counts(
        self, about: str, counts: Local, rows: Step, lines: Lines, one_row: int = 1
    ) -> list[Step]:
        """Secret inputs: the sites' local `counts`. Output and all that it reveals: their steps."""
        most = int(rows.high) + SHARED_STEPS * self.privacy.min_rows + self._slack
        secret = await self.sum(counts, lines, ROUNDING_BITS, one_row, SHARED_STEPS)
        calculator, ladder = self.joint.calculator, Ladder.of_counts(self.privacy)
        return await open_counts(calculator, "counts", about, secret, ladder, most, one_row)


def _left_out(counts: Local, site: Site) -> Indices:
    return np.subtract(counts(site.recorded), counts(site))
