"""Where one site stands out from the joint Table 1. None of it leaves the site."""

from collections.abc import Iterator
from math import sqrt
from typing import NamedTuple

import numpy as np

from hushrules.base.text import printable
from hushrules.describing.table_one import Described, TableOne
from hushrules.rules.figures import Rate
from hushrules.statistics.lines import Layout
from hushrules.statistics.site import Site
from hushrules.study.settings import Study

_LEAST_GAP = 0.15  # between two shares
_STANDARD_ERRORS = 3


class Contrast(NamedTuple):
    column: str
    what: str
    having: int  # of this site's `rows`
    rows: int
    jointly: float

    @property
    def here(self) -> float:
        return self.having / self.rows

    @property
    def gap(self) -> float:
        return abs(self.here - self.jointly)

    def __str__(self) -> str:
        return f"{self.column}: {self.what} in {self.here:.0%} here, and {self.jointly:.0%} jointly"


def contrasts(study: Study, site: Site, joint: TableOne) -> list[Contrast]:
    """For each column, what differs most, if by much and by more than chance. Largest first."""
    layout = Layout.of(study, None)
    cells, found = site.table.total(layout.cells)[:, 0], []
    for name, column in joint.columns.items():
        own = _of_column(name, column, cells[layout.span(name)].tolist(), site, joint)
        if clear := [contrast for contrast in own if _is_clear(contrast)]:
            found.append(max(clear, key=lambda contrast: (round(contrast.gap, 2), contrast.here)))
    return sorted(found, key=lambda contrast: -contrast.gap)


def _of_column(
    name: str, column: Described, own: list[int], site: Site, joint: TableOne
) -> Iterator[Contrast]:
    title, (*counts, missing) = column.description or name, own
    known = sum(counts)
    if column.known:
        share = _as_float(joint.missing_share(column))
        yield Contrast(title, "missing", missing, known + missing, share)
    for value, count in zip(column.values, counts, strict=False):
        if value in column.counts:
            rate = joint.share(column, column, value)
            is_nearly_all = rate.is_lower_bound if rate else column.counts[value] > 0
            if not (is_nearly_all and count >= _as_float(rate) * known):
                yield Contrast(
                    title, column.meanings.get(value, value), count, known, _as_float(rate)
                )
    if column.knots:
        # With tied values fewer than half lie on a side, so only a surplus says anything.
        median = column.knots[len(column.knots) // 2]
        below, up_to = site.below([name], np.array([[median, np.nextafter(median, np.inf)]]))[0]
        for side, count in (("below", int(below)), ("above", known - int(up_to))):
            if 2 * count > known:
                amount = f"{median:g} {column.unit}".rstrip()
                yield Contrast(title, f"{side} {amount}", count, known, 0.5)


def _as_float(share: Rate | None) -> float:
    return float(share.value) if share else 0


def _is_clear(contrast: Contrast) -> bool:
    if not contrast.rows:
        return False
    variance = max(contrast.jointly * (1 - contrast.jointly), 1 / contrast.rows) / contrast.rows
    return contrast.gap >= max(_LEAST_GAP, _STANDARD_ERRORS * sqrt(variance))


def standing_text(found: list[Contrast], most: int | None = None) -> str:
    if not found:
        return "it stands out in no column."
    lines = [f"\n  {printable(str(contrast))}" for contrast in found[:most]]
    more = f"\n  and {len(found) - len(lines):,} more" * (len(lines) < len(found))
    return "it stands out in:" + "".join(lines) + more
