"""Counting the values in each column of a table, for drafting."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hushrules.base import limits
from hushrules.base.spelling import name_key
from hushrules.drafting.header_guess import guess_layout
from hushrules.reading.body import body
from hushrules.reading.cells import BLANK, is_missing, is_spreadsheet_error
from hushrules.reading.columns.category import Recoder
from hushrules.reading.layout import Layout, check_layout, column_text, twins_problem
from hushrules.reading.people import People, Repeats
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
    # Where people have several rows: for each spelling, enough of those who have it.
    people: defaultdict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    names_people: bool = False
    error: str = ""  # a spreadsheet error in the column
    implies_point: bool = True  # as its sheet does

    def add(self, cells: pl.Series) -> None:
        if self.is_partial:
            return
        cells = _as_text(cells)
        if cells.n_unique() > _MAX_SPELLINGS:
            cells, self.is_partial = cells.head(_MAX_SPELLINGS), True
        counts = cells.to_frame().group_by("cell", maintain_order=True).len()
        self.counts.update(dict(counts.iter_rows()))
        self.is_partial |= len(self.counts) > _MAX_SPELLINGS

    def add_people(self, cells: pl.Series, persons: NDArray[np.uint32], enough: int) -> None:
        pairs = pl.DataFrame({"cell": _as_text(cells), "person": persons})
        pairs = pairs.filter(pl.col("cell").is_in(list(self.counts)))
        for cell, found in pairs.group_by("cell").agg(pl.all().unique().head(enough)).iter_rows():
            self.people[cell].update(found)

    def known(self, own: SiteColumn) -> "Tally":
        """The values as the study will see them, with empty cells as BLANK."""
        recode = Recoder(own)
        known = replace(self, counts=Counter(), people=defaultdict(set), own=own)
        for cell, count in self.counts.items():
            value = " ".join(recode(cell).split()) or ("" if cell.strip() else BLANK)
            if is_spreadsheet_error(value):
                known.error = value
            elif not is_missing(value):
                known.counts[value] += count
                if self.people:
                    known.people[value] |= self.people[cell]
        return known


def _as_text(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).fill_null("").alias("cell")


@dataclass(frozen=True)
class Survey:
    label: str
    columns: dict[str, Tally]  # under the names that the site gives them
    absent: tuple[str, ...]  # as the site file lists them
    notices: tuple[str, ...]


def survey(given: object, min_rows: int) -> Survey:
    with open_source(given, None) as source:
        layout = guess_layout(source)
        check_layout(source, layout)
        positions = _named_positions(source, layout)
        if len(positions) > limits.MAX_COLUMNS:
            raise source.findings.error(
                f"{len(positions):,} columns, and the limit for a study is "
                f"{limits.MAX_COLUMNS:,}. Draft from a file with fewer."
            )
        repeats = _repeats(source, layout, min_rows)
        tallies = _tallies(source, layout, set(positions.values()), repeats, min_rows)
    source.findings.raise_problems()
    site = source.site
    columns = {name: tallies[at].known(site.column(name)) for name, at in positions.items()}
    return Survey(source.findings.label, columns, site.absent, tuple(source.findings.notices))


def _repeats(source: Source, layout: Layout, min_rows: int) -> Repeats | None:
    """A pass of its own, since the values can be counted by person only once this is known."""
    people = People(source, layout)
    source.findings.raise_problems()
    if not people.positions:
        return None
    rows = []
    for batch in body(source, layout, {at: Expectation() for at in people.positions}):
        people.add(batch)
        rows.append(batch.rows)
    source.findings.raise_problems()
    repeats = people.repeats()
    if repeats and min_rows and not source.site.repeats:
        problem = repeats.problem(np.concatenate(rows), source.findings.is_frame)
        source.findings.notice(f"a run will stop, because {problem}")
    return repeats


def _tallies(
    source: Source, layout: Layout, positions: set[int], repeats: Repeats | None, min_rows: int
) -> dict[int, Tally]:
    person = repeats.position if repeats else None
    if source.site.person:
        person = layout.find(source.site.person)[0]
    tallies = {
        at: Tally(names_people=at == person, implies_point=layout.sheet.implies_decimal_point)
        for at in sorted(positions)
    }
    start = 0
    for batch in body(source, layout, {at: Expectation() for at in tallies}):
        end = start + len(batch.rows)
        for at, tally in tallies.items():
            tally.add(batch.columns[at])
            if repeats:
                tally.add_people(batch.columns[at], repeats.persons[start:end], min_rows)
        start = end
    return tallies


def _named_positions(source: Source, layout: Layout) -> dict[str, int]:
    """The table's columns in its own order, renamed by the site file."""
    site, header = source.site, layout.positions()
    positions = {}
    for name in site.columns:
        origin = site.column(name).source
        if places := layout.find(origin):
            positions[name] = places[0]
        elif name_key(name) not in map(name_key, site.absent):
            source.findings.table_problem(
                f"there is no column {column_text(origin)}, which the site file mentions. "
                "Correct it there."
            )
    taken = set(map(name_key, site.columns))
    renamed = set(positions.values())
    for key, at in header.items():
        places = layout.find(layout.names[at])
        if key in taken or renamed.intersection(places):
            continue
        if len(places) > 1:
            source.findings.notice(f"left out, because {twins_problem(layout, places)}")
        else:
            positions[" ".join(layout.names[at].split())] = at
    absent = set(map(name_key, site.absent))
    ordered = sorted(positions.items(), key=lambda item: item[1])
    return {name: at for name, at in ordered if name_key(name) not in absent}
