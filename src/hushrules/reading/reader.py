"""Reading one site's table as the study describes it: its cells, its people, and the cohort."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl
from msgspec.structs import replace as replace_in

from hushrules.base.text import counted
from hushrules.reading.cohort import Removed, cohort_notice, select
from hushrules.reading.columns.category import blank_code
from hushrules.reading.findings import Findings, quoted
from hushrules.reading.formats.database import is_ordered
from hushrules.reading.parts.files import row_name, scan_files, scan_one
from hushrules.reading.people import Key
from hushrules.reading.repeats import PLACE, Persons, columns_apart, find_repeat, together
from hushrules.reading.scan import Form, scan
from hushrules.reading.sheet import Mask
from hushrules.reading.sources import Origin
from hushrules.study.parts import Parts, whole
from hushrules.study.settings import Study
from hushrules.study.table import Table, is_known, missing_values


@dataclass(frozen=True)
class Reading:
    """A table, and how it was come by."""

    table: Parts
    origin: Origin
    form: Form
    removed: dict[str, Removed]  # by each of the cohort's criteria
    before_cohort: Parts  # also with the columns that jobs do not see


class FileRows(NamedTuple):
    file: str  # empty unless the table is a pattern or a folder
    table: Table
    carried: dict[str, pl.Series]  # further columns, as they are written


def read_each(
    given: object, study: Study, optional: frozenset[str], carry: Sequence[str] = ()
) -> Iterator[FileRows]:
    """A piece at a time, with rows as just rows, whoever they belong to, and without a cohort."""
    origin, form = Origin.of(given, study), None
    for file in origin.files or (None,):
        with origin.open(file) as source:
            for scanned, own, carried, _ in scan(study, optional, False, source, form, carry):
                form = form.with_file(own) if form else own
                findings = Findings(own.label)
                table = _chosen_rows(replace_in(study, cohort={}), None, scanned)
                _notice_gaps(scanned, table, findings)
                table = replace(table, notices=(*scanned.notices, *findings.notices))
                yield FileRows(file.label if file else "", table, carried)


def read_parts(source: object, study: Study) -> Parts:
    """Read a site's table. It need not fit in memory, unless it is one text file or frame."""
    return read(source, study).table


def read_table(
    source: object, study: Study, *, optional: frozenset[str] = frozenset(), by_person: bool = True
) -> Table:
    """Read a path, a site file's path or a data frame into memory.

    Columns in `optional` may be lacking, and are then absent. Without `by_person`, rows are just
    rows, whoever they belong to: that is for tables from which nothing is published. Raises
    InputError with all the problems found, up to a bound.
    """
    return whole(read(source, study, optional, by_person).table)


def read(
    given: object, study: Study, optional: frozenset[str] = frozenset(), by_person: bool = True
) -> Reading:
    origin = Origin.of(given, study)
    findings, scanner = origin.findings(), partial(scan, study, optional, by_person)
    if origin.files is None:
        scanned, form = scan_one(origin, scanner)
    else:  # Rows that are read one by one are wanted in this process, so no cluster would help.
        scanned, form = scan_files(origin, scanner, origin.site.scheduler if by_person else "")
    findings.notices += scanned.notices
    merging = _check_people(origin, study, scanned, form, findings)
    if merging:
        scanned = together(scanned, merging.key, len(form.columns) + 1 + 2 * len(form.keys))
    removed = (
        scanned.total(lambda part: _choice(study, merging, part).removed) if study.cohort else {}
    )
    if study.cohort:
        findings.notice(cohort_notice(removed, scanned.rows))
    table = scanned.changed(partial(_chosen_rows, study, merging))
    if merging:
        findings.notice(
            f"{counted(scanned.rows - sum(map(sum, removed.values())), 'row')} became "
            f"{table.rows:,}, one for each {quoted(merging.key.name)}, with the {merging.which} "
            "known value of each column."
        )
    _notice_gaps(scanned, table, findings)
    table = replace(cast(Any, table), notices=tuple(findings.notices))
    return Reading(table, origin, form, removed, scanned)


def _notice_gaps(scanned: Parts, table: Parts, findings: Findings) -> None:
    if not scanned.rows:
        findings.notice("the table has a header but no rows, so it adds nothing.")
    for name, has_values in table.total(_have_values).items():
        if table.rows and not has_values:
            findings.notice(f"column {quoted(name)} is blank or missing in every row.")


class _Merging(NamedTuple):
    key: Key
    which: str  # "first" or "last"


def _check_people(
    origin: Origin, study: Study, scanned: Parts, form: Form, findings: Findings
) -> _Merging | None:
    """On all rows, so that no refusal depends on the cohort."""
    site = origin.site
    if not (repeat := find_repeat(scanned, form.keys)):
        return None
    if site.repeats in ("first", "last"):
        if site.database and not is_ordered(site.query):
            raise findings.error(
                f'with repeats = "{site.repeats}", the query must say which row that is. '
                "End it with ORDER BY and a column, such as the date of the visit."
            )
        return _Merging(repeat.key, site.repeats)
    if apart := columns_apart(scanned, form.columns):
        findings.notice(
            f"columns {quoted(apart[0])} and {quoted(apart[1])} never share a row, so no rule can "
            f"link them. To join each person's rows, put person = {quoted(repeat.key.name)} and "
            'repeats = "first" in a site file.'
        )
    if study.privacy.min_rows and not site.repeats:
        raise findings.error(repeat.problem(partial(row_name, origin), findings.is_frame))
    return None


class _Choice(NamedTuple):
    kept: Mask
    removed: dict[str, Removed]
    persons: Persons | None


def _choice(study: Study, merging: _Merging | None, part: Table) -> _Choice:
    def choose() -> _Choice:
        criteria = {name: part.columns[name] for name in study.cohort if name in part.columns}
        persons = None
        if merging:  # a person's age may stand on one of their rows only
            persons = Persons.of(merging.key, part)
            criteria = {name: persons.filled(v, merging.which) for name, v in criteria.items()}
        return _Choice(*select(study, criteria, part.rows), persons)

    return part.once(_Choice, choose)


def _chosen_rows(study: Study, merging: _Merging | None, part: Table) -> Table:
    """The study's columns for the cohort, with a row for each person if they are to be merged."""
    kept, _, persons = _choice(study, merging, part)
    arrays = {name: part.columns[name] for name in (*study.columns, PLACE) if name in part.columns}
    if not kept.all():
        arrays = {name: values[kept] for name, values in arrays.items()}
    places = arrays.pop(PLACE)
    if merging and persons:
        persons = persons.among(kept)
        places = places[persons.is_first_row]
        arrays = {
            name: persons.one_row_each(values, merging.which, blank_code(study.columns[name]))
            for name, values in arrays.items()
        }
    columns = {
        name: arrays[name] if name in arrays else missing_values(column, len(places))
        for name, column in study.columns.items()
    }
    numbers = places if places.dtype == np.uint32 else None  # those of one file
    return Table(columns, frozenset(study.columns.keys() - arrays.keys()), (), numbers)


def _have_values(part: Table) -> dict[str, int]:
    return {
        name: int(is_known(values[:1000]).any() or is_known(values).any())
        for name, values in part.columns.items()
        if name not in part.absent
    }
