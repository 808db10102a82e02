"""The text of `hushrules check --data`: how a table will be read."""

import datetime

import numpy as np

from hushrules.base.arrays import Indices
from hushrules.base.text import aligned, counted, printable
from hushrules.reading.findings import quoted
from hushrules.reading.layout import column_text
from hushrules.reading.reader import Reading, read
from hushrules.study.parts import Parts, span
from hushrules.study.question import criterion_text
from hushrules.study.settings import EPOCH, Column, Study
from hushrules.study.table import Table, is_known

_MAX_VALUES_SHOWN = 12


def describe_table(source: object, study: Study) -> str:
    """For this site's eyes only. Raises InputError with all the problems found."""
    reading = read(source, study)
    table, files = reading.table, reading.origin.files
    rows = [("column", "known", "missing", "range or values")]
    unmined = {name: c for name, c in study.unmined.items() if name in reading.form.columns}
    for name, column in (study.columns | unmined).items():
        holding = reading.before_cohort if name in unmined else table
        known, contents = (
            (0, "absent") if name in table.absent else _contents(holding, name, column)
        )
        remarks = ["not mined; of all rows"] * (name in unmined) + _remarks(reading, name)
        if name not in table.absent and remarks:
            contents += f"  ({'; '.join(remarks)})"
        rows.append((printable(name), f"{known:,}", f"{holding.rows - known:,}", contents))
    widths = [max(len(row[at]) for row in rows) for at in range(3)]
    lines = [
        f"{printable(reading.origin.label)}: {counted(table.rows, 'row')}"
        + (f" in {counted(len(files), 'file')}" if files else ""),
        f"{'The first is read' if files else 'Read'} as {reading.form.description}.",
        "",
        *(
            f"{name:<{widths[0]}}  {known:>{widths[1]}}  {missing:>{widths[2]}}  {contents}"
            for name, known, missing, contents in rows
        ),
        *_cohort_lines(study, reading),
    ]
    return "\n".join([*lines, "", *table.notices] if table.notices else lines)


def _cohort_lines(study: Study, reading: Reading) -> list[str]:
    rows = [
        (
            f"{outside + gaps:,}",
            f"{gaps:,}",
            criterion_text(name, study.cohort[name], study.all_columns[name]),
        )
        for name, (outside, gaps) in reading.removed.items()
    ]
    heading = ("removed", "for a gap", "the cohort's criteria, in turn")
    return ["", *aligned([heading, *rows], right=2)] if rows else []


def _contents(table: Parts, name: str, column: Column) -> tuple[int, str]:
    """How many values are known, and what they are."""
    if column.is_number or column.is_date:
        known, *ends = span(table, name)
        if not known:
            return 0, "blank"
        texts = (
            EPOCH + datetime.timedelta(end) if column.is_date else f"{end:.12g}" for end in ends
        )
        return known, " to ".join(map(str, texts))

    def tally(part: Table) -> Indices:
        codes = part.columns[name]
        return np.bincount(codes[is_known(codes)], minlength=len(column.categories))

    if not (counts := table.total(tally)).any():
        return 0, "blank"
    shown = [
        f"{printable(value)} ({count:,})"
        for value, count in zip(column.categories, counts, strict=True)
    ]
    more = len(shown) - _MAX_VALUES_SHOWN
    rest = f", and {more:,} more" if more > 0 else ""
    return int(counts.sum()), ", ".join(shown[:_MAX_VALUES_SHOWN]) + rest


def _remarks(reading: Reading, name: str) -> list[str]:
    own, form = reading.origin.site.column(name), reading.form
    (mark, _), (unit, _) = (found.get(name, ("", "")) for found in (form.marks, form.units))
    remarks = {
        f"from {column_text(own.source).removeprefix('at ')}": own.source != name,
        "decimal comma": "," in (mark, own.decimal),
        f"in {quoted(unit)}": bool(unit),
        "recoded": bool(own.recode),
        f"also missing: {printable(', '.join(own.missing))}": bool(own.missing),
        f"times {own.scale:g}": own.scale != 1,
        f"plus {own.offset:g}": own.offset != 0,
    }
    return [remark for remark, applies in remarks.items() if applies]
