"""Counting the values in each column of a table, for drafting."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hushrules.base import limits
from hushrules.base.spelling import name_key, value_key
from hushrules.drafting.header_guess import guess_layout
from hushrules.reading.body import body, pieces
from hushrules.reading.cells import BLANK, is_missing, is_spreadsheet_error
from hushrules.reading.columns.category import Recoder, with_labels
from hushrules.reading.layout import Layout, check_layout, column_text, twins_problem
from hushrules.reading.parts.files import folded, kept, placed, report_file, row_name
from hushrules.reading.people import Key, People
from hushrules.reading.repeats import PLACE, Repeat, find_repeat
from hushrules.reading.scan import ORDER_PROBLEM, check_header, header_of
from hushrules.reading.sheet import Batch, Expectation
from hushrules.reading.site_file import SiteColumn
from hushrules.reading.sources import Origin, Source
from hushrules.study.table import Table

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
    description: str = ""  # where the format has one
    labels: Mapping[str, str] = field(default_factory=dict)  # likewise, by code

    def add(self, cells: pl.Series) -> None:
        if self.is_partial:
            return
        cells = _as_text(cells)
        if cells.n_unique() > _MAX_SPELLINGS:
            cells, self.is_partial = cells.head(_MAX_SPELLINGS), True
        counts = cells.to_frame().group_by("cell", maintain_order=True).len()
        self.counts.update(dict(counts.iter_rows()))
        self.is_partial |= len(self.counts) > _MAX_SPELLINGS

    def add_people(self, cells: pl.Series, persons: NDArray[np.uint64], enough: int) -> None:
        pairs = pl.DataFrame({"cell": _as_text(cells), "person": persons})
        pairs = pairs.filter(pl.col("cell").is_in(list(self.counts)))
        for cell, found in pairs.group_by("cell").agg(pl.all().unique().head(enough)).iter_rows():
            if len(self.people[cell]) < enough:
                self.people[cell].update(found)

    def known(self, own: SiteColumn) -> "Tally":
        """The values as the study will see them, with empty cells as BLANK."""
        recode = Recoder(with_labels(own, self.labels), self.labels)
        known = replace(self, counts=Counter(), people=defaultdict(set), own=own)
        known.labels = {value_key(c): t for c, t in self.labels.items() if not recode.has(c)}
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
    origin = Origin.of(given, None)
    if origin.files is None:
        with origin.open() as source:  # once for both passes, since a workbook is slow to open
            return _Surveyor(origin, min_rows, [lambda: nullcontext(source)]).survey()
    openers = [partial(origin.open, file) for file in origin.files]
    return _Surveyor(origin, min_rows, openers).survey()


class _Surveyor:
    """Passes twice over the files: values can be counted by person only once that is known."""

    def __init__(
        self,
        origin: Origin,
        min_rows: int,
        openers: Sequence[Callable[[], AbstractContextManager[Source]]],
    ) -> None:
        self._origin = origin
        self._min_rows = min_rows
        self._openers = openers
        self._first: tuple[str, dict[str, str]] | None = None  # file, and its header
        self._keys: dict[tuple[str, str], Key] = {}
        self._tallies: dict[str, tuple[str, Tally]] = {}  # with its name, by that name's key
        self._notices: dict[tuple[str, str], None] = {}

    def survey(self) -> Survey:
        origin, site, findings = self._origin, self._origin.site, self._origin.findings()
        repeat = find_repeat(kept(self._hashes()), self._keys.values())
        if repeat and self._min_rows and not site.repeats:
            problem = repeat.problem(partial(row_name, origin), findings.is_frame)
            findings.notice(f"a run will stop, because {problem}")
        for index, opened in enumerate(self._openers):
            report_file(origin, index)
            with opened() as source:
                self._count(repeat, source)
        columns = {name: tally.known(site.column(name)) for name, tally in self._tallies.values()}
        notices = (*folded(self._notices), *findings.notices)
        return Survey(findings.label, columns, site.absent, notices)

    def _layout(self, source: Source) -> tuple[Layout, dict[str, int], People]:
        layout, findings = guess_layout(source), source.findings
        self._first = self._first or (findings.label, header_of(layout))
        check_header(findings, header_of(layout), *self._first)
        check_layout(source, layout)
        positions = _named_positions(source, layout)
        if len(positions) > limits.MAX_COLUMNS:
            raise findings.error(
                f"{len(positions):,} columns, and the limit for a study is "
                f"{limits.MAX_COLUMNS:,}. Draft from a file with fewer."
            )
        people = People(source, layout)
        findings.raise_problems()
        return layout, positions, people

    def _hashes(self) -> Iterator[Table]:
        for index, opened in enumerate(self._openers):
            report_file(self._origin, index)
            with opened() as source:
                layout, _, people = self._layout(source)
                for batches in pieces(source, layout, {at: Expectation() for at in people.keys}):
                    yield placed(self._hashed(source, layout, batches), index)

    def _hashed(self, source: Source, layout: Layout, batches: Iterator[Batch]) -> Table:
        people, rows = People(source, layout), [np.empty(0, np.uint32)]
        for batch in batches:
            people.add(batch)
            rows.append(batch.rows)
        source.findings.raise_problems()
        keys = {key.columns: key for key in people.keys.values()}
        if self._keys and keys.keys() != self._keys.keys():
            raise source.findings.error(ORDER_PROBLEM)
        self._keys = {at: self._keys.get(at, key).with_rows(key) for at, key in keys.items()}
        return Table({PLACE: np.concatenate(rows)} | people.columns())

    def _count(self, repeat: Repeat | None, source: Source) -> None:
        layout, positions, people = self._layout(source)
        sheet, keys = layout.sheet, people.keys.items()
        repeating = next((at for at, k in keys if repeat and k.columns == repeat.key.columns), None)
        person = layout.find(source.site.person)[0] if source.site.person else repeating
        tallies = []
        for name, at in positions.items():
            tally = Tally(names_people=at == person, implies_point=sheet.implies_decimal_point)
            tally.description, tally.labels = (
                sheet.descriptions.get(at, ""),
                sheet.labels.get(at, {}),
            )
            tallies.append((at, self._tallies.setdefault(name_key(name), (name, tally))[1]))
        wanted = {at: Expectation() for at in sorted({*positions.values(), *people.keys})}
        for batch in body(source, layout, wanted):
            persons = None if repeating is None else people.persons(batch, repeating)
            for at, tally in tallies:
                tally.add(batch.columns[at])
                if persons is not None:
                    tally.add_people(batch.columns[at], persons, self._min_rows)
        source.findings.raise_problems()
        label = source.findings.label
        self._notices |= dict.fromkeys((label, notice) for notice in source.findings.notices)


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
