"""SPSS, Stata and SAS files, through ReadStat. A value that a file declares missing is a gap."""

import re
import warnings
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import polars as pl

from hushrules.base.extras import extra
from hushrules.reading.findings import Findings, quoted
from hushrules.reading.formats.frames import as_cells
from hushrules.reading.sheet import Batch, Expectation, Row, Sheet, row_numbers

_FORMATS = {
    ("SPSS", "read_sav"): rb"\$FL[23]@\(#\)",
    ("Stata", "read_dta"): rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    ("SAS", "read_sas7bdat"): rb"\x00{12}\xc2\xea\x81\x60",
}
# Display formats that show a number to be a date. ReadStat's own lists lack many.
_DATE_FORMATS = {
    "extra_date_formats": r"%-?t?d.*|([AEJS]?DATE|WORDDAT[EX]|MONYY|MOYR|NLDATEW?)\d*",
    "extra_datetime_formats": r"%-?t[cC].*|(DATETIME|YMDHMS)[\d.]*",
}
_BATCH_CELLS = 10_000_000  # large, because a compressed file is read from its start for each batch


def statistical_format(start: bytes) -> tuple[str, str] | None:
    """The program and the reader for a file with these first bytes."""
    return next((kind for kind, magic in _FORMATS.items() if re.match(magic, start)), None)


class StatisticalSheet(Sheet):
    is_freehand = False
    is_divisible = True

    def __init__(
        self, path: Path, program: str, reader: str, encoding: str, findings: Findings
    ) -> None:
        with extra("statistical", f"{findings.label}: a file from {program}"):
            import pyreadstat

        self._path = path
        self._reader = getattr(pyreadstat, reader)
        self._encoding = encoding or None
        self._findings = findings
        self.description = f"a file from {program}"
        _, about = self._read(metadataonly=True)
        self._names: list[str] = about.column_names
        self._types: dict[str, str] = about.readstat_variable_types
        shown = set(filter(None, about.original_variable_types.values()))
        self._dates = {
            option: [form for form in shown if re.fullmatch(pattern, form)]
            for option, pattern in _DATE_FORMATS.items()
        }
        self.head = [Row(0, self._names)]
        self.likely_rows = max(about.number_rows or 0, 0)
        if self.likely_rows > self.max_rows:
            raise findings.too_many_rows(self.max_rows)
        self.descriptions = {at: text for at, text in enumerate(about.column_labels) if text}
        self.labels = {
            at: {_code(code): label for code, label in labels.items()}
            for at, name in enumerate(self._names)
            if (labels := about.variable_value_labels.get(name))
        }

    def batches(
        self, first_row: int, width: int, wanted: Mapping[int, Expectation]
    ) -> Iterator[Batch]:
        names = {at: self._names[at] for at in wanted}
        size = max(_BATCH_CELLS // max(len(names), 1), 1)
        for start in count(0, size) if names else ():
            rows = {"row_offset": start, "row_limit": size, **self._dates}
            frame, _ = self._read(usecols=[*names.values()], **rows)
            is_last = len(frame) < size or start + size == self.likely_rows
            if is_last and start + len(frame) < self.likely_rows:
                raise self._findings.error(
                    f"it ends after {start + len(frame):,} of its {self.likely_rows:,} rows. "
                    "Export it again."
                )
            if len(frame):
                columns = {at: self._cells(frame[name]) for at, name in names.items()}
                if ticks := [at for at in names if wanted[at].tells_blanks]:
                    full, _ = self._read(
                        usecols=[names[at] for at in ticks], user_missing=True, **rows
                    )
                    columns |= {at: _marked(columns[at], full[names[at]]) for at in ticks}
                yield Batch(row_numbers(first_row + start, len(frame)), columns, is_last)
            if is_last:
                return

    def _cells(self, column: pl.Series) -> pl.Series:
        """These programs store codes as floats, and Stata by default with 32 bits."""
        if column.dtype.is_float():
            column = column.fill_nan(None)
            if ((column == column.floor()) & (column.abs() < 2**53)).all():
                column = column.cast(pl.Int64)
            elif self._types[column.name] == "float":
                column = column.cast(pl.Float32)
        return as_cells(column)

    def _read(self, **options: object) -> tuple[pl.DataFrame, Any]:
        try:
            with warnings.catch_warnings(action="ignore"), self._path.open("rb") as file:
                return self._reader(
                    file, output_format="polars", encoding=self._encoding, **options
                )
        except (OSError, MemoryError):
            raise
        except Exception as error:  # a damaged file raises all kinds, from dates above all
            raise self._findings.error(
                f"it cannot be read ({quoted(str(error))}). Export it again or, if its text is "
                'at fault, name the encoding in a site file, as in encoding = "windows-1252".'
            ) from None


def _marked(cells: pl.Series, with_declared: pl.Series) -> pl.Series:
    """With a word in each gap that holds a declared missing value."""
    declared = (cells.is_null() & with_declared.is_not_null()).arg_true()
    return cells.cast(pl.String).clone().scatter(declared, "NA")


def _code(value: object) -> str:
    """As a cell of that value reads."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
