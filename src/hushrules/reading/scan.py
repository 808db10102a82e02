"""The cells of one file, frame or query, as the columns that the study describes."""

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hushrules.base.documents import suggestion
from hushrules.base.spelling import name_key
from hushrules.base.text import printable
from hushrules.reading.body import pieces
from hushrules.reading.cohort import columns_to_read, durations
from hushrules.reading.columns.category import (
    CategoryColumn,
    Coding,
    blank_code,
    check_numbers,
    recoded_labels,
    with_labels,
)
from hushrules.reading.columns.date import DateColumn
from hushrules.reading.columns.growing import GrowingArray
from hushrules.reading.columns.number import NumberColumn
from hushrules.reading.columns.units import unit_key
from hushrules.reading.findings import Findings, listed, quoted
from hushrules.reading.layout import (
    Layout,
    check_layout,
    column_text,
    encoding_hint,
    find_layout,
    twins_problem,
)
from hushrules.reading.people import Key, People
from hushrules.reading.repeats import PLACE
from hushrules.reading.sheet import Batch, Expectation
from hushrules.reading.sources import Source
from hushrules.reading.totals import Totals, check_repeated_header
from hushrules.study.settings import Study
from hushrules.study.table import Table

_GLANCED_ROWS = 10_000  # tell whether a column has numbers without a unit
ORDER_PROBLEM = (
    "its columns are in another order than the first file's, and one is known by its position. "
    "Give its name in the site file, or export the files alike."
)


@dataclass(frozen=True)
class Form:
    """How a table is written. The files of one table must agree in it."""

    label: str  # of the first file, or of its first piece
    description: str
    header: dict[str, str]  # names, by their keys
    titles: dict[str, str]  # for each column that is read, the key of its name in the header
    columns: list[str]  # those, and the durations
    keys: list[Key]
    marks: dict[str, tuple[str, str]]  # by number column: its decimal mark, and a file that has it
    units: dict[str, tuple[str, str]]  # likewise; empty for bare numbers
    codings: dict[str, Coding]  # by category column that is read by its codes

    def with_file(self, later: "Form") -> "Form":
        findings = Findings(later.label)
        check_header(findings, later.header, self.label, self.header)
        keys = {key.columns: key for key in later.keys}
        if later.titles != self.titles or keys.keys() != {key.columns for key in self.keys}:
            raise findings.error(ORDER_PROBLEM)
        for name, (mark, label) in later.marks.items():
            if len({mark, self.marks[name][0]} - {""}) > 1:
                raise Findings(label).error(
                    f"column {quoted(name)} has another decimal mark than in "
                    f"{self.marks[name][1]}. Export all files with the same."
                )
        for name, (unit, label) in later.units.items():
            earlier, source = self.units.get(name, (unit, label))
            if unit_key(unit) != unit_key(earlier):
                raise Findings(label).error(
                    f"column {quoted(name)} has {_unit_text(unit)}, but {_unit_text(earlier)} in "
                    f"{source}. Write all files in one unit."
                )
        for name, coding in later.codings.items():
            if clash := next(recoded_labels(coding, self.codings[name]), None):
                text, own, other = map(quoted, clash)
                raise findings.error(
                    f"in column {quoted(name)}, {text} has the code {own}, but {other} in an "
                    "earlier file. Export all files with the same codes, or list the labels as "
                    "the study's values."
                )
        return replace(
            self,
            codings={n: later.codings[n] | coding for n, coding in self.codings.items()},
            keys=[key.with_rows(keys[key.columns]) for key in self.keys],
            marks={n: mark if mark[0] else later.marks[n] for n, mark in self.marks.items()},
            units=later.units | self.units,
        )


def _unit_text(unit: str) -> str:
    return f"the unit {quoted(unit)}" if unit else "no unit"


def header_of(layout: Layout) -> dict[str, str]:
    return {key: layout.title(at) for key, at in layout.positions().items()}


def check_header(
    findings: Findings, own: dict[str, str], first: str, firsts: dict[str, str]
) -> None:
    lacks = [name for key, name in firsts.items() if key not in own]
    adds = [name for key, name in own.items() if key not in firsts]
    if faults := [f"{w} {listed(n, 5)}" for w, n in (("lacks", lacks), ("adds", adds)) if n]:
        raise findings.error(
            f"this file has other columns than {first}: it {' and '.join(faults)}. Export it "
            "again, move it away, or give a pattern that leaves it out."
        )


class Piece(NamedTuple):
    """Consecutive rows of a source: all of them, unless it is large and can be divided."""

    table: Table  # the columns that the source has, its PLACE and its keys' hashes
    form: Form
    carried: dict[str, pl.Series]  # further columns, as they are written
    is_last: bool


def scan(
    study: Study,
    optional: frozenset[str],
    by_person: bool,
    source: Source,
    earlier: Form | None,
    carry: Sequence[str] = (),
) -> Iterator[Piece]:
    """At least one piece. `earlier` is the form of the table's files so far."""
    site, findings = source.site, source.findings
    names = [name for name in study.needed_columns if name not in site.absent]
    layout = find_layout(source, [site.column(name).source for name in names])
    if earlier:
        check_header(findings, header_of(layout), earlier.label, earlier.header)
    check_layout(source, layout)
    names = columns_to_read(study, site, lambda origin: bool(layout.find(origin)))
    positions = _positions(source, layout, names, optional)
    _check_site_names(source, layout, study, set(positions.values()), optional)
    if not positions:
        findings.raise_problems()
    taps = {name: _carried_position(source, layout, name) for name in carry}

    def fresh() -> tuple[_Columns, People | None]:
        return _Columns(source, study, layout, positions), (
            People(source, layout) if by_person else None
        )

    columns, people = fresh()
    keys = {at: Expectation() for at in (*(people.keys if people else ()), *taps.values())}
    for number, batches in enumerate(pieces(source, layout, columns.expectations() | keys)):
        if number:
            columns, people = fresh()
        carried = {name: pl.Series(dtype=pl.String) for name in carry}
        is_last, told = True, len(findings.notices)
        for batch in batches:
            columns.add(batch)
            if people:
                people.add(batch)
            for name, at in taps.items():
                carried[name].append(batch.columns[at].cast(pl.String))
            is_last = batch.is_last or not layout.sheet.is_divisible
        arrays, rows = columns.finish()
        arrays |= durations(study, arrays, rows, findings)
        findings.raise_problems()
        label = findings.label
        if len(rows) and (number or not is_last):
            label += f", rows {rows[0]} to {rows[-1]}"
            findings.notices[told:] = [
                label + notice.removeprefix(findings.label) for notice in findings.notices[told:]
            ]
        form = Form(
            label,
            _description(source, layout),
            header_of(layout),
            {name: name_key(layout.title(at)) for name, at in positions.items()},
            list(arrays),
            list(people.keys.values()) if people else [],
            {name: (column.mark, label) for name, column in columns.numbers.items()},
            {
                name: (next(iter(column.units.examples), ""), label)
                for name, column in columns.numbers.items()
                if np.any(np.abs(arrays[name][:_GLANCED_ROWS]) > 0) or column.units.examples
            },
            {name: column.codes_by_label for name, column in columns.categories.items()},
        )
        arrays |= {PLACE: rows} | (people.columns() if people else {})
        yield Piece(Table(arrays, notices=tuple(findings.notices)), form, carried, is_last)
        findings.notices.clear()
        del arrays, rows


def _carried_position(source: Source, layout: Layout, name: str) -> int:
    if len(places := layout.find(name)) > 1:
        raise source.findings.error(twins_problem(layout, places))
    if not places:
        raise source.findings.error(
            f"there is no column {quoted(name)} to carry. Choose from {listed(layout.names)}."
        )
    return places[0]


def _description(source: Source, layout: Layout) -> str:
    if source.site.header:
        return f"{layout.sheet.description}, with the site file's header"
    row = f", with the header in row {layout.header_row}" if layout.sheet.is_freehand else ""
    return layout.sheet.description + row


def _positions(
    source: Source, layout: Layout, names: list[str], optional: frozenset[str]
) -> dict[str, int]:
    """Where each study column is in the table."""
    header = layout.positions()
    origins = {name: source.site.column(name).source for name in names}
    places = {name: layout.find(origins[name]) for name in names}
    found = {name: places[name][0] for name in names if places[name]}
    for name in (name for name in names if len(places[name]) > 1):
        source.findings.table_problem(twins_problem(layout, places[name]))
    unused = sorted(key for key, at in header.items() if at not in found.values())
    for name in (name for name in names if name not in found and name not in optional):
        close = difflib.get_close_matches(name_key(str(origins[name])), unused[:200], n=1)
        example = quoted(layout.names[header[close[0]]].strip()) if close else '"ITS NAME"'
        source.findings.table_problem(
            f"there is no column {column_text(origins[name])}. If it has another name, put "
            f"source = {example} under [columns.{name if name.isidentifier() else quoted(name)}] "
            f"in a site file. If this site lacks it, put absent = [{quoted(name)}] there."
            + ("" if str(origins[name]).isascii() else encoding_hint(layout.sheet))
        )
    return found


def _check_site_names(
    source: Source, layout: Layout, study: Study, used: set[int], optional: frozenset[str]
) -> None:
    """A misspelt name must not pass, but one site file may serve studies of fewer columns."""
    site, findings = source.site, source.findings
    unused = {key for key, at in layout.positions().items() if at not in used}
    strangers = [
        name
        for name in site.columns
        if name not in study.all_columns and not set(layout.find(site.column(name).source)) - used
    ]
    strangers += [name for name in site.absent if name not in {*study.all_columns, *optional}]
    for name in strangers:
        findings.table_problem(
            f"the site file mentions {quoted(name)}, which is not a column of the study. "
            f"Correct or remove it. {printable(suggestion(name, study.all_columns))}"
        )
    for name in (name for name in site.absent if name_key(name) in unused):
        findings.notice(f"column {quoted(name)} is not read: the site file has it absent.")


class _Columns:
    """The study's columns while they are being read."""

    def __init__(
        self, source: Source, study: Study, layout: Layout, positions: dict[str, int]
    ) -> None:
        self._source = source
        self._columns = study.all_columns
        self._layout = layout
        self._positions = positions
        self._rows = GrowingArray(np.uint32, layout.sheet.likely_rows)
        self.numbers: dict[str, NumberColumn] = {}
        self.categories: dict[str, CategoryColumn] = {}
        self._dates: dict[str, DateColumn] = {}
        for name, at in positions.items():
            column, labels = self._columns[name], layout.sheet.labels.get(at, {})
            own, title = with_labels(source.site.column(name), labels), layout.title(at)
            if column.is_number:
                check_numbers(title, own, labels, source.findings)
                self.numbers[name] = NumberColumn(title, own, layout.sheet, source.findings)
            elif column.is_date:
                self._dates[name] = DateColumn(title, own, layout.sheet, source.findings)
            else:
                self.categories[name] = CategoryColumn(
                    title, column, own, layout.sheet, source.findings, labels
                )
        values = [value for name in self.categories for value in self._columns[name].values]
        self._totals = Totals(source, layout, {positions[name] for name in self.categories}, values)

    def expectations(self) -> dict[int, Expectation]:
        """A column that is not the source of exactly one number column stays text."""
        wanted: dict[int, Expectation] = {}
        for name, at in self._positions.items():
            is_plain = name in self.numbers and at not in wanted
            wanted[at] = self.numbers[name].expectation if is_plain else Expectation()
        for name in self.categories:
            wanted[self._positions[name]].tells_blanks |= (
                blank_code(self._columns[name]) is not None
            )
        return wanted

    def add(self, batch: Batch) -> None:
        self._rows.extend(batch.rows)
        for name, number in self.numbers.items():
            at = self._positions[name]
            number.add(batch.columns[at], batch.rows, batch.stored_numbers.get(at))
        for name, date in self._dates.items():
            date.add(batch.columns[self._positions[name]], batch.rows)
        bare, partial = np.ones(len(batch.rows), bool), np.zeros(len(batch.rows), bool)
        for name, category in self.categories.items():
            lacks_value = ~category.add(batch.columns[self._positions[name]], batch.rows)
            bare &= lacks_value
            partial |= lacks_value
        layout, findings = self._layout, self._source.findings
        check_repeated_header(batch, bare, self._positions.values(), layout, findings)
        if self._source.site.check_totals:
            self._totals.add(batch, bare, partial)

    def finish(self) -> tuple[dict[str, NDArray[Any]], NDArray[np.uint32]]:
        rows = self._rows.values
        marks = {mark for column in self.numbers.values() for mark in column.marks.proofs}
        numbers = {name: c.unconverted(marks) for name, c in self.numbers.items()}
        if self._source.site.check_totals:
            self._totals.finish(rows, numbers, self._layout.sheet.is_freehand)
        arrays: dict[str, NDArray[Any]] = {
            name: self.numbers[name].finish(values, rows, self._columns[name].range)
            for name, values in numbers.items()
        }
        arrays |= {name: c.finish() for name, c in self._dates.items()}
        return arrays | {name: c.finish() for name, c in self.categories.items()}, rows
