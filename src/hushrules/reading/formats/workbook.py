"""Excel workbooks, old and new."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal
from xml.etree.ElementTree import ParseError

import fastexcel
import polars as pl

from hushrules.base import limits
from hushrules.base.errors import InputError
from hushrules.base.spelling import name_key
from hushrules.reading.findings import Findings, listed, quoted
from hushrules.reading.formats.error_cells import column_index, error_cells
from hushrules.reading.sheet import HEAD_ROWS, Batch, Expectation, Row, Sheet, row_numbers

# zipfile raises RuntimeError for a password, and KeyError for a part that is lacking.
_DAMAGE = (
    fastexcel.FastExcelError,
    zipfile.BadZipFile,
    zlib.error,
    ParseError,
    KeyError,
    RuntimeError,
)
_DIMENSION = re.compile(rb'dimension ref="\w+:([A-Z]+)(\d+)"')


class Worksheet(Sheet):
    def __init__(self, path: Path, book: fastexcel.ExcelReader, index: int, findings: Findings):
        self._path = path
        self._book = book
        self._index = index
        self._findings = findings
        self.name = book.sheet_names[index]
        self.description = f"Excel, sheet {quoted(self.name)}"
        sheet = self._load("string")
        self.is_visible = sheet.visible == "visible"
        self._text = sheet.to_polars()
        self._first_column = sheet.available_columns()[0].absolute_index if sheet.width else 0
        self.likely_rows = self._text.height
        rows = enumerate(self._text.head(HEAD_ROWS).fill_null("").iter_rows(), 1)
        self.head = [row for number, cells in rows if (row := Row(number, list(cells))).filled]

    def batches(
        self, first_row: int, width: int, wanted: Mapping[int, Expectation]
    ) -> Iterator[Batch]:
        start = first_row - 1
        try:
            text = self._text_with_errors()
            numbers = self._stored_numbers()
        except _DAMAGE:
            raise _unreadable(self._findings) from None
        yield Batch(
            row_numbers(first_row, max(self._text.height - start, 0)),
            {at: cells[start:] for at, cells in enumerate(text[:width])},
            True,
            {at: numbers[at][start:] for at in wanted},
        )

    def _load(self, dtype: Literal["string", "float", "boolean"]) -> fastexcel.ExcelSheet:
        return self._book.load_sheet(self._index, header_row=None, skip_rows=0, dtypes=dtype)

    def _text_with_errors(self) -> list[pl.Series]:
        errors: dict[int, dict[int, str]] = {}
        columns = self._text.get_columns()
        for row, column, error in error_cells(self._path, self._index):
            at = column - self._first_column
            if 0 <= at < len(columns) and row < self._text.height and not columns[at][row]:
                errors.setdefault(at, {})[row] = error
        for at, cells in errors.items():
            columns[at] = columns[at].clone().scatter(list(cells), list(cells.values()))
        return columns

    def _stored_numbers(self) -> list[pl.Series]:
        """As text, numbers lose digits. As floats, they are mixed with flags and parsed text."""
        floats = self._load("float").to_polars()
        not_text = self._load("boolean").to_polars()
        return [
            pl.select(
                pl.when(flags.is_not_null() & ~text.is_in(["true", "false"])).then(values)
            ).to_series()
            for text, values, flags in zip(self._text, floats, not_text, strict=True)
        ]


def worksheets(path: Path, choice: str | int | None, findings: Findings) -> list[Sheet]:
    """The chosen sheet, or else all that are visible."""
    try:
        _check_contents(path, findings)
        book = fastexcel.read_excel(path.read_bytes())  # as bytes, so the name need not match
        if choice is not None:
            return [
                Worksheet(path, book, _sheet_index(book.sheet_names, choice, findings), findings)
            ]
        sheets = [Worksheet(path, book, index, findings) for index in range(len(book.sheet_names))]
    except _DAMAGE:
        raise _unreadable(findings) from None
    return [sheet for sheet in sheets if sheet.is_visible]


def _check_contents(path: Path, findings: Findings) -> None:
    size = path.stat().st_size
    cells = 0
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = max(size, sum(member.file_size for member in archive.infolist()))
            cells = max((_stated_cells(archive, name) for name in archive.namelist()), default=0)
    if cells > limits.MAX_SHEET_CELLS:
        raise findings.error(
            f"a sheet spans {cells:,} cells, and the limit is {limits.MAX_SHEET_CELLS:,}. Delete "
            "the rows and columns beyond the table, or save the sheet as CSV."
        )
    if size > limits.MAX_WORKBOOK_BYTES:
        raise findings.error(
            f"the workbook unpacks to {size:,} bytes, and the limit is "
            f"{limits.MAX_WORKBOOK_BYTES:,}. Save the sheet as CSV."
        )


def _stated_cells(archive: zipfile.ZipFile, member: str) -> int:
    """One stray cell in the far corner would make a sheet too large for memory."""
    with archive.open(member) as file:
        span = _DIMENSION.search(file.read(4096))
    return (column_index(span[1]) + 1) * int(span[2]) if span else 0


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
        "this is not an .xlsx or .xls workbook, or it is damaged or has a password. "
        "Unpack it if it is an archive, or save it again as .xlsx or CSV."
    )
