"""Reading one site's table as the study describes it."""

import difflib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushrules.base.documents import suggestion
from hushrules.base.spelling import name_key
from hushrules.base.text import counted, printable
from hushrules.reading.body import body
from hushrules.reading.cohort import Removed, cohort_notice, columns_to_read, durations, select
from hushrules.reading.columns.category import CategoryColumn, blank_code
from hushrules.reading.columns.date import DateColumn
from hushrules.reading.columns.growing import GrowingArray
from hushrules.reading.columns.number import NumberColumn
from hushrules.reading.findings import quoted
from hushrules.reading.layout import (
    Layout,
    check_layout,
    column_text,
    encoding_hint,
    find_layout,
    twins_problem,
)
from hushrules.reading.people import People, Repeats, columns_apart
from hushrules.reading.sheet import Batch, Expectation, RowNumbers
from hushrules.reading.site_file import SiteFile
from hushrules.reading.sources import Source, open_source
from hushrules.reading.totals import Totals, check_repeated_header
from hushrules.study.settings import Study
from hushrules.study.table import Table, is_known, missing_values


@dataclass(frozen=True)
class Reading:
    """A table, and how it was come by."""

    table: Table
    site: SiteFile
    layout: Layout
    label: str
    decimal_commas: frozenset[str]  # the columns that have them
    units: dict[str, str]  # by column, where the cells carry one
    removed: dict[str, Removed]  # by each of the cohort's criteria
    before_cohort: dict[str, NDArray[Any]]  # the columns that jobs do not see


def read_table(
    source: object, study: Study, *, optional: frozenset[str] = frozenset(), by_person: bool = True
) -> Table:
    """Read a table's path, a site file's path or a data frame, keeping the order of its rows.

    Columns in `optional` may be lacking, and are then absent. Without `by_person`, rows are just
    rows, whoever they belong to: that is for tables from which nothing is published. Raises
    InputError with all the problems found, up to a bound.
    """
    return read(source, study, optional, by_person).table


def read(
    given: object, study: Study, optional: frozenset[str] = frozenset(), by_person: bool = True
) -> Reading:
    with open_source(given, study) as source:
        site, findings = source.site, source.findings
        names = [name for name in study.needed_columns if name not in site.absent]
        layout = find_layout(source, [site.column(name).source for name in names])
        check_layout(source, layout)
        names = columns_to_read(study, site, lambda origin: bool(layout.find(origin)))
        positions = _positions(source, layout, names, optional)
        _check_site_names(source, layout, study, set(positions.values()), optional)
        if not positions:
            findings.raise_problems()
        columns = _Columns(source, study, layout, positions)
        people = People(source, layout) if by_person else None
        keys = {at: Expectation() for at in people.positions} if people else {}
        for batch in body(source, layout, columns.expectations() | keys):
            columns.add(batch)
            if people:
                people.add(batch)
        arrays, row_numbers = columns.finish()
    arrays |= durations(study, arrays, row_numbers, findings)
    findings.raise_problems()
    if not len(row_numbers):
        findings.notice("the table has a header but no rows, so it adds nothing.")
    repeats = people.repeats() if people else None
    merged = repeats if site.repeats in ("first", "last") else None
    if repeats and not merged:  # on all rows, so that no refusal depends on the cohort
        _check_repeats(source, study, repeats, arrays, row_numbers)
    criteria = {name: arrays[name] for name in study.cohort if name in arrays}
    if merged:  # a person's age may stand on one of their rows only
        criteria = {name: merged.filled(values, site.repeats) for name, values in criteria.items()}
    kept, removed = select(study, criteria, len(row_numbers))
    unmined = {name: arrays.pop(name) for name in study.unmined if name in arrays}
    if study.cohort:
        findings.notice(cohort_notice(removed, len(row_numbers)))
        arrays, row_numbers = (
            {name: arrays.pop(name)[kept] for name in [*arrays]},
            row_numbers[kept],
        )
    if merged:
        arrays, row_numbers = _by_person(source, study, merged.among(kept), arrays, row_numbers)
    rows = len(row_numbers)
    for name, values in arrays.items():
        if rows and not is_known(values[:1000]).any() and not is_known(values).any():
            findings.notice(f"column {quoted(name)} is blank or missing in every row.")
    table = Table(
        {
            name: arrays[name] if name in arrays else missing_values(column, rows)
            for name, column in study.columns.items()
        },
        frozenset(study.columns.keys() - arrays.keys()),
        tuple(findings.notices),
        row_numbers,
    )
    commas = frozenset(
        name for name, column in columns.numbers.items() if "," in column.marks.proofs
    )
    units = {name: unit for name, c in columns.numbers.items() for unit in c.units.examples}
    return Reading(table, site, layout, findings.label, commas, units, removed, unmined)


def _by_person(
    source: Source,
    study: Study,
    repeats: Repeats,
    arrays: dict[str, NDArray[Any]],
    rows: RowNumbers,
) -> tuple[dict[str, NDArray[Any]], RowNumbers]:
    which, findings = source.site.repeats, source.findings
    kept = rows[repeats.is_first_row]
    findings.notice(
        f"{counted(len(rows), 'row')} became {len(kept):,}, one for each "
        f"{quoted(repeats.column)}, with the {which} known value of each column."
    )
    return {
        name: repeats.one_row_each(values, which, blank_code(study.columns[name]))
        for name, values in arrays.items()
    }, kept


def _check_repeats(
    source: Source,
    study: Study,
    repeats: Repeats,
    arrays: dict[str, NDArray[Any]],
    rows: RowNumbers,
) -> None:
    which, findings = source.site.repeats, source.findings
    if apart := columns_apart(arrays):
        findings.notice(
            f"columns {quoted(apart[0])} and {quoted(apart[1])} never share a row, so no rule can "
            f"link them. To join each person's rows, put person = {quoted(repeats.column)} and "
            'repeats = "first" in a site file.'
        )
    if study.privacy.min_rows and not which:
        raise findings.error(repeats.problem(rows, findings.is_frame))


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
        self._categories: dict[str, CategoryColumn] = {}
        self._dates: dict[str, DateColumn] = {}
        for name, at in positions.items():
            column, own, title = self._columns[name], source.site.column(name), layout.title(at)
            if column.is_number:
                self.numbers[name] = NumberColumn(title, own, layout.sheet, source.findings)
            elif column.is_date:
                self._dates[name] = DateColumn(title, own, layout.sheet, source.findings)
            else:
                self._categories[name] = CategoryColumn(
                    title, column, own, layout.sheet, source.findings
                )
        listed = [value for name in self._categories for value in self._columns[name].values]
        self._totals = Totals(
            source, layout, {positions[name] for name in self._categories}, listed
        )

    def expectations(self) -> dict[int, Expectation]:
        """A column that is not the source of exactly one number column stays text."""
        wanted: dict[int, Expectation] = {}
        for name, at in self._positions.items():
            is_plain = name in self.numbers and at not in wanted
            wanted[at] = self.numbers[name].expectation if is_plain else Expectation()
        return wanted

    def add(self, batch: Batch) -> None:
        self._rows.extend(batch.rows)
        for name, number in self.numbers.items():
            at = self._positions[name]
            number.add(batch.columns[at], batch.rows, batch.stored_numbers.get(at))
        for name, date in self._dates.items():
            date.add(batch.columns[self._positions[name]], batch.rows)
        bare, partial = np.ones(len(batch.rows), bool), np.zeros(len(batch.rows), bool)
        for name, category in self._categories.items():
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
        return arrays | {name: c.finish() for name, c in self._categories.items()}, rows
