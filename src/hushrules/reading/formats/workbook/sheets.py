"""A workbook's sheets, as a spreadsheet program shows them."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

import fastexcel
import numpy as np
import polars as pl

from hushrules.base import limits
from hushrules.base.errors import InputError
from hushrules.base.spelling import name_key
from hushrules.reading.findings import Findings, listed, quoted
from hushrules.reading.formats.workbook.markup import Markup
from hushrules.reading.formats.workbook.ods import ods_markup
from hushrules.reading.formats.workbook.xls import xls_markup
from hushrules.reading.formats.workbook.xlsx import xlsx_markup
from hushrules.reading.sheet import (
    HEAD_ROWS,
    Batch,
    Expectation,
    Row,
    RowNumbers,
    Sheet,
    is_blank,
    row_numbers,
)

# zipfile raises RuntimeError for a password, and KeyError for a part that is lacking.
_DAMAGE = (
    fastexcel.FastExcelError,
    zipfile.BadZipFile,
    zlib.error,
    ExpatError,
    ParseError,
    KeyError,
    RuntimeError,
    ValueError,
)
_SHOWN_DIGITS = 15  # all that a spreadsheet keeps; 0.07 × 100 is then 7


class Worksheet(Sheet):
    def __init__(self, book: fastexcel.ExcelReader, name: str, markup: Markup, findings: Findings):
        self._book = book
        self._markup = markup
        self._findings = findings
        self.name = name
        self.description = f"a workbook, sheet {quoted(name)}"
        sheet = self._load("string")
        self.is_visible = sheet.visible == "visible"
        self._first_column = sheet.available_columns()[0].absolute_index if sheet.width else 0
        self.likely_rows = max(sheet.height, markup.height)
        self._text = self._columns(sheet)
        for column, errors in markup.errors.items():
            if errors and (at := self._position(column)) is not None:
                self._text[at].scatter(list(errors), list(errors.values()))
        self._origins = self._merged_rows()
        head = pl.DataFrame(
            self._shown(at, cells)[:HEAD_ROWS] for at, cells in enumerate(self._text)
        )
        rows = enumerate(head.fill_null("").iter_rows(), 1)
        self.head = [row for number, cells in rows if (row := Row(number, list(cells))).filled]

    def batches(
        self, first_row: int, width: int, wanted: Mapping[int, Expectation]
    ) -> Iterator[Batch]:
        start = first_row - 1
        try:
            numbers = self._stored_numbers()
        except _DAMAGE:
            raise _unreadable(self._findings) from None
        text = list(self._text)
        for column, rows in self._markup.percentages.items():
            if (at := self._position(column)) is not None:
                text[at], numbers[at] = _as_percentages(text[at], numbers[at], rows)
        yield Batch(
            row_numbers(first_row, max(self.likely_rows - start, 0)),
            {at: self._shown(at, cells, start)[start:] for at, cells in enumerate(text[:width])},
            True,
            {at: self._shown(at, numbers[at], start)[start:] for at in wanted},
        )

    def _load(self, dtype: Literal["string", "float", "boolean"]) -> fastexcel.ExcelSheet:
        return self._book.load_sheet(self.name, header_row=None, skip_rows=0, dtypes=dtype)

    def _columns(self, sheet: fastexcel.ExcelSheet) -> list[pl.Series]:
        """fastexcel leaves out closing rows that hold nothing but formulas without a value."""
        lacking = self.likely_rows - sheet.height
        return [cells.extend_constant(None, lacking) for cells in sheet.to_polars()]

    def _position(self, column: int) -> int | None:
        at = column - self._first_column
        return at if 0 <= at < len(self._text) else None

    def _stored_numbers(self) -> list[pl.Series]:
        """As text, numbers lose digits. As floats, they are mixed with flags and parsed text."""
        floats, not_text = self._columns(self._load("float")), self._columns(self._load("boolean"))
        is_flag_or_error = r"^(true$|false$|#)"
        return [
            pl.select(
                pl.when(flags.is_not_null() & ~text.str.contains(is_flag_or_error)).then(values)
            ).to_series()
            for text, values, flags in zip(self._text, floats, not_text, strict=True)
        ]

    def _merged_rows(self) -> dict[int, RowNumbers]:
        """For columns with merged cells: the row whose value each row shows.

        A row with nothing of its own stays blank, since it only makes the one above it taller.
        """
        origins: dict[int, RowNumbers] = {}
        for column, top, end in self._markup.merges:
            if end > top + 1 and (at := self._position(column)) is not None:
                if at not in origins:
                    origins[at] = row_numbers(0, self.likely_rows)
                origins[at][top:end] = top
        if origins:
            empty = np.flatnonzero(np.all([is_blank(cells) for cells in self._text], axis=0))
            for rows in origins.values():
                rows[empty] = empty
        return origins

    def _shown(self, at: int, cells: pl.Series, start: int = 0) -> pl.Series:
        """The column with its merged cells filled, unless they begin above `start`."""
        if at not in self._origins:
            return cells
        origins = self._origins[at]
        return cells.gather(np.where(origins >= start, origins, np.arange(len(origins))))


def worksheets(path: Path, choice: str | int | None, findings: Findings) -> list[Sheet]:
    """The chosen sheet, or else all that are visible."""
    try:
        markup = _markup(path, findings)
        _check_spans(markup, findings)
        book = fastexcel.read_excel(path.read_bytes())  # as bytes, so the name need not match
        names = book.sheet_names
        if choice is not None:
            names = [names[_sheet_index(names, choice, findings)]]
        sheets = [Worksheet(book, name, markup.get(name, Markup()), findings) for name in names]
    except _DAMAGE:
        raise _unreadable(findings) from None
    return [sheet for sheet in sheets if sheet.is_visible or choice is not None]


def _markup(path: Path, findings: Findings) -> dict[str, Markup]:
    with path.open("rb") as file:
        is_archive = file.read(2) == b"PK"
    if not is_archive:
        _check_size(path.stat().st_size, findings)
        return xls_markup(path)
    with zipfile.ZipFile(path) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()), findings)
        return ods_markup(archive) if "content.xml" in archive.namelist() else xlsx_markup(archive)


def _check_size(size: int, findings: Findings) -> None:
    if size > limits.MAX_WORKBOOK_BYTES:
        raise findings.error(
            f"the workbook unpacks to {size:,} bytes, and the limit is "
            f"{limits.MAX_WORKBOOK_BYTES:,}. Save the sheet as CSV."
        )


def _check_spans(sheets: Mapping[str, Markup], findings: Findings) -> None:
    """fastexcel holds the whole rectangle, so one stray far cell could take all the memory."""
    is_too_empty = sum(sheet.expanse for sheet in sheets.values()) > limits.MAX_SHEET_EXPANSE
    for name, sheet in sorted(sheets.items(), key=lambda item: -item[1].expanse):
        if is_too_empty or sheet.height * sheet.width > limits.MAX_SHEET_CELLS:
            raise findings.error(
                f"sheet {quoted(name)} reaches to row {sheet.height:,} and column "
                f"{sheet.width:,}, which is past the limit for a sheet with {sheet.cells:,} filled "
                "cells. Delete the rows and columns beyond the table, or save the table as CSV."
            )


def _as_percentages(
    text: pl.Series, numbers: pl.Series, rows: list[int]
) -> tuple[pl.Series, pl.Series]:
    """A percentage is the number before the sign, as it is in text."""
    rows = pl.Series(rows).filter(numbers.gather(rows).is_not_null()).to_list()
    shown = [f"{100 * value:.{_SHOWN_DIGITS}g}" for value in numbers.gather(rows)]
    if not shown:
        return text, numbers
    return (
        text.clone().scatter(rows, [f"{value}%" for value in shown]),
        numbers.clone().scatter(rows, [float(value) for value in shown]),
    )


def _sheet_index(names: list[str], choice: str | int, findings: Findings) -> int:
    for index, name in enumerate(names):
        if choice == index + 1 or (isinstance(choice, str) and name_key(choice) == name_key(name)):
            return index
    raise findings.error(
        f"there is no sheet {quoted(str(choice))}. In the site file, set sheet to one of "
        f"{listed(names)}, or to its position, counting from 1."
    )


def _unreadable(findings: Findings) -> InputError:
    return findings.error(
        "this is not an .xlsx, .xls or .ods workbook, or it is damaged or has a password. "
        "Unpack it if it is an archive, or save it again as .xlsx or CSV."
    )
