"""Counting the values in each column of a table, for drafting."""

from collections import Counter
from dataclasses import dataclass, field

import polars as pl

from hushrules.base import limits
from hushrules.base.spelling import name_key
from hushrules.drafting.header_guess import guess_layout
from hushrules.reading.body import body
from hushrules.reading.cells import is_missing, is_spreadsheet_error
from hushrules.reading.columns.category import Recoder
from hushrules.reading.findings import quoted
from hushrules.reading.layout import Layout, check_layout
from hushrules.reading.sheet import Expectation
from hushrules.reading.site_file import SiteColumn
from hushrules.reading.sources import Source, open_source

_MAX_SPELLINGS = 3_000


@dataclass
class Tally:
    """How often each spelling occurs, in order of first appearance."""

    counts: Counter[str] = field(default_factory=Counter)
    is_partial: bool = False  # too many spellings to go on counting
    own: SiteColumn = field(default_factory=SiteColumn)

    def add(self, cells: pl.Series) -> None:
        if self.is_partial:
            return
        cells = cells.drop_nulls().alias("cell")
        if cells.n_unique() > _MAX_SPELLINGS:
            cells, self.is_partial = cells.head(_MAX_SPELLINGS), True
        counts = cells.to_frame().group_by("cell", maintain_order=True).len()
        self.counts.update(dict(counts.cast({"cell": pl.String}).iter_rows()))
        self.is_partial |= len(self.counts) > _MAX_SPELLINGS

    def known(self, own: SiteColumn) -> "Tally":
        """The values as the study will see them."""
        recode = Recoder(own)
        counts: Counter[str] = Counter()
        for cell, count in self.counts.items():
            value = " ".join(recode(cell).split())
            if not is_missing(value) and not is_spreadsheet_error(value):
                counts[value] += count
        return Tally(counts, self.is_partial, own)


@dataclass(frozen=True)
class Survey:
    label: str
    columns: dict[str, Tally]  # under the names that the site gives them
    absent: tuple[str, ...]  # as the site file lists them
    notices: tuple[str, ...]


def survey(given: object) -> Survey:
    with open_source(given, None) as source:
        layout = guess_layout(source)
        check_layout(source, layout)
        positions = _named_positions(source, layout)
        if len(positions) > limits.MAX_COLUMNS:
            raise source.findings.error(
                f"{len(positions):,} columns, and the limit for a study is "
                f"{limits.MAX_COLUMNS:,}. Draft from a file with fewer."
            )
        tallies = {at: Tally() for at in positions.values()}
        for batch in body(source, layout, {at: Expectation() for at in tallies}):
            for at, tally in tallies.items():
                tally.add(batch.columns[at])
    source.findings.raise_problems()
    site = source.site
    columns = {name: tallies[at].known(site.column(name)) for name, at in positions.items()}
    return Survey(source.findings.label, columns, site.absent, tuple(source.findings.notices))


def _named_positions(source: Source, layout: Layout) -> dict[str, int]:
    """The table's columns in its own order, renamed by the site file."""
    site, header = source.site, layout.positions()
    positions = {}
    for name in site.columns:
        origin = site.column(name).source
        if name_key(origin) in header:
            positions[name] = header[name_key(origin)]
        elif name_key(name) not in map(name_key, site.absent):
            source.findings.table_problem(
                f"there is no column {quoted(origin)}, which the site file mentions. "
                "Correct it there."
            )
    taken = set(map(name_key, site.columns))
    renamed = set(positions.values())
    for key, at in header.items():
        if key not in taken and at not in renamed:
            positions[" ".join(layout.names[at].split())] = at
    absent = set(map(name_key, site.absent))
    ordered = sorted(positions.items(), key=lambda item: item[1])
    return {name: at for name, at in ordered if name_key(name) not in absent}
