"""Which of Table 1's counts have the spread, and so may be opened."""

import numpy as np

from hushrules.base.arrays import Indices, Mask
from hushrules.describing.repeats import open_alike
from hushrules.privacy.spread import Spread
from hushrules.statistics.counts import by_part, open_all_hold, spread_margin
from hushrules.statistics.evening import evened_spread
from hushrules.statistics.joint import Joint, Local
from hushrules.statistics.lines import Layout, Own
from hushrules.statistics.site import Site


class Verdicts:
    """Secret inputs: the sites' `totals` and `moves`.

    Output and all that it reveals: `has_spread` and `is_alike`. Nothing more is asked within a
    column, a value or a group that lacks the spread.
    """

    def __init__(
        self, joint: Joint, layout: Layout, totals: Own, moves: Own, spread: Spread
    ) -> None:
        self._joint, self._layout, self._spread = joint, layout, spread
        self._totals, self._moves = totals, moves
        self.is_alike = np.zeros(layout.lines + len(layout.names), bool)
        self.has_spread = np.zeros((layout.lines + len(layout.names), 1 + layout.groups), bool)
        is_known_line, is_gap, _ = layout.masks
        is_target = np.array([name == layout.target for name in layout.names])
        self._is_target = is_target[layout.owners, None]
        # A number's one line would repeat its known rows.
        has_values = ((layout.sizes > 2) | is_target)[layout.owners, None]
        self._is_value = ~is_known_line & ~is_gap & has_values

    async def open(self) -> None:
        is_known_line, _, is_all = self._layout.masks
        await self._ask(
            "whether each column's known values have the spread", is_known_line & is_all
        )
        values = self._is_value & is_all & self._is_well_known()
        await self._ask("whether each of their values has", values)
        if target := self._layout.target:
            is_group = np.append(False, self.has_spread[self._layout.span(target), 0])
            if is_group.any():
                await self._open_within(is_group)

    async def _open_within(self, is_group: Mask) -> None:
        layout, (_, is_gap, is_all) = self._layout, self._layout.masks
        is_inside = self.has_spread[:, :1] & ~self._is_target & is_group
        is_split = await self._open_split()
        await self._open_known(is_inside[layout.lines :])

        def by_group(cells: Mask) -> list[Mask]:
            """The lines that have a cell in every group."""
            in_all = cells.sum(axis=1, keepdims=True) == is_group.sum()
            return [in_all & (np.arange(len(is_group)) == at) for at in np.flatnonzero(is_group)]

        # A thin count would follow from its line's others: closely with two groups, and exactly if
        # it is one of gaps that many columns share.
        gaps = is_split & is_gap & ~is_all & self._is_well_known()
        values = is_split & is_inside & self._is_value & self._is_well_known()
        if is_group[1:-1].all():  # or what is left would be a withheld group's
            await self._ask("whether its gaps have in every group", *by_group(gaps))
        if is_group.sum() == 2:
            await self._ask("whether each value has in both groups", *by_group(values))
        else:
            await self._ask("whether each value has in each group", values)

    async def _open_split(self) -> Mask:
        """The lines that may be split by group: not those that nearly repeat another line, nor a
        column's only value with the spread, which may nearly repeat the groups' sizes."""
        layout, is_gap = self._layout, self._layout.masks[1][:, 0]
        if not self._spread.cap:
            return np.ones((len(is_gap), 1), bool)
        is_number = np.isin(np.arange(len(is_gap)), [layout.place(n, 0) for n in layout.numbers])
        is_given = (self.has_spread & self._is_value)[:, 0]
        has_several = np.bincount(layout.owners, is_given)[layout.owners] > 1
        is_usable = (self._is_well_known() & ~self._is_target)[:, 0]
        asked = is_usable & (is_gap | (is_given & has_several))
        lines, numbers = np.flatnonzero(asked), np.flatnonzero(is_usable & is_number)
        self.is_alike[: layout.lines] = await open_alike(
            self._joint, layout, self._totals, lines, numbers, self._spread
        )
        return (asked & ~self.is_alike)[:, None]

    def _is_well_known(self) -> Mask:
        return self.has_spread[self._layout.lines + self._layout.owners]

    async def _ask(self, about: str, *asked: Mask) -> None:
        """With several masks, one verdict is for a count of each together."""

        def picked(table: Own) -> Local:
            return lambda site: [table(site)[own] for own in asked]

        joint, spread, verdicts = self._joint, self._spread, np.ones(asked[0].sum(), bool)
        if spread.cap and len(verdicts):
            margins = await evened_spread(joint, picked(self._totals), picked(self._moves), spread)
            verdicts = await open_all_hold(joint, "spread", about, *by_part(margins))
        for own in asked:
            self.has_spread[own] = verdicts

    async def _open_known(self, asked: Mask) -> None:
        """Whether the `asked` columns' known rows within groups have the plain spread.

        A site's own gaps must not move the bar from column to column, or many columns would count
        the others' rows. They would move the stricter spread's, so this is the plain one. And a
        site that they leave with under `min_rows` counts as having none.
        """
        joint, layout, spread = self._joint, self._layout, self._spread

        def own(site: Site) -> Indices:
            known, gaps = self._totals(site)[layout.lines :], self._totals(site)[layout.gaps]
            return np.where((known < spread.cap) & (gaps > 0), 0, known)[asked]

        verdicts = np.ones(asked.sum(), bool)
        if spread.cap and asked.any():
            about = "whether each column's known values in each group have the spread"
            margin = await spread_margin(joint, own, spread)
            verdicts = await open_all_hold(joint, "spread", about, margin)
        self.has_spread[layout.lines :][asked] = verdicts
