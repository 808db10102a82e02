"""The text of `hushrules check --data`: how a table will be read."""

import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushrules.base.text import aligned, counted, printable
from hushrules.reading.findings import quoted
from hushrules.reading.layout import column_text
from hushrules.reading.reader import Reading, read
from hushrules.study.question import criterion_text
from hushrules.study.settings import EPOCH, Column, Study
from hushrules.study.table import is_known

_MAX_VALUES_SHOWN = 12


def describe_table(source: object, study: Study) -> str:
    """For this site's eyes only. Raises InputError with all the problems found."""
    reading = read(source, study)
    table, layout = reading.table, reading.layout
    if reading.site.header:
        header = ", with the site file's header"
    else:
        header = f", with the header in row {layout.header_row}" if layout.sheet.is_freehand else ""
    rows = [("column", "known", "missing", "range or values")]
    for name, column in study.columns.items():
        values = table.columns[name]
        known = values[is_known(values)]
        contents = "absent" if name in table.absent else _contents(column, known)
        if name not in table.absent and (remarks := _remarks(reading, name)):
            contents += f"  ({'; '.join(remarks)})"
        rows.append((printable(name), f"{len(known):,}", f"{table.rows - len(known):,}", contents))
    for name, values in reading.before_cohort.items():
        known = values[is_known(values)]
        contents = _contents(study.unmined[name], known)
        contents += f"  ({'; '.join(['not mined; of all rows', *_remarks(reading, name)])})"
        rows.append((printable(name), f"{len(known):,}", f"{len(values) - len(known):,}", contents))
    widths = [max(len(row[at]) for row in rows) for at in range(3)]
    lines = [
        f"{reading.label}: {counted(table.rows, 'row')}",
        f"Read as {layout.sheet.description}{header}.",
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


def _contents(column: Column, known: NDArray[Any]) -> str:
    if not len(known):
        return "blank"
    if column.is_date:
        ends = (EPOCH + datetime.timedelta(float(days)) for days in (known.min(), known.max()))
        return " to ".join(map(str, ends))
    if column.is_number:
        return f"{known.min():.12g} to {known.max():.12g}"
    counts = np.bincount(known, minlength=len(column.categories))
    shown = [
        f"{printable(value)} ({count:,})"
        for value, count in zip(column.categories, counts, strict=True)
    ]
    more = len(shown) - _MAX_VALUES_SHOWN
    return ", ".join(shown[:_MAX_VALUES_SHOWN]) + (f", and {more:,} more" if more > 0 else "")


def _remarks(reading: Reading, name: str) -> list[str]:
    own = reading.site.column(name)
    remarks = {
        f"from {column_text(own.source).removeprefix('at ')}": own.source != name,
        "decimal comma": name in reading.decimal_commas or own.decimal == ",",
        f"in {quoted(reading.units.get(name, ''))}": name in reading.units,
        "recoded": bool(own.recode),
        f"also missing: {printable(', '.join(own.missing))}": bool(own.missing),
        f"times {own.scale:g}": own.scale != 1,
        f"plus {own.offset:g}": own.offset != 0,
    }
    return [remark for remark, applies in remarks.items() if applies]
