"""The markup of an old .xls workbook."""

import io
import struct
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import xlrd

from hushrules.reading.cells import UNCALCULATED
from hushrules.reading.formats.workbook.markup import Markup, Merge, is_percent_format

_FORMULA, _END, _BEGIN, _CALCULATED_BY_EXCEL = 0x0006, 0x000A, 0x0809, 0x01C1  # kinds of record
_RECORD_HEAD = struct.Struct("<HH")  # kind and size
_FORMULA_HEAD = struct.Struct("<HH2x8sH")
_CALCULATE_ON_LOAD = 0x02


class _Formula(NamedTuple):
    row: int
    column: int
    result: bytes
    flags: int

    @property
    def is_zero(self) -> bool:
        return not any(self.result)

    @property
    def is_empty(self) -> bool:
        return self.result[0] == 3 and self.result.endswith(b"\xff\xff")


def xls_markup(path: Path) -> dict[str, Markup]:
    """By the sheet's name. Raises ValueError for a damaged file."""
    try:
        book = xlrd.open_workbook(
            file_contents=path.read_bytes(),
            formatting_info=True,
            ragged_rows=True,
            on_demand=True,  # which keeps the records at hand
            logfile=io.StringIO(),
        )
        sheets = book.sheets()
        uncalculated = _uncalculated(book)
    except (OSError, MemoryError):
        raise
    except Exception as error:  # xlrd lets through whatever damage happens to raise
        raise ValueError from error
    percent_formats = {
        key for key, known in book.format_map.items() if is_percent_format(known.format_str or "")
    }
    percent_styles = {xf.xf_index for xf in book.xf_list if xf.format_key in percent_formats}
    return {
        sheet.name: _markup(sheet, percent_styles, formulas)
        for sheet, formulas in zip(sheets, uncalculated, strict=True)
    }


def _uncalculated(book: xlrd.Book) -> list[list[_Formula]]:
    """For each sheet. xlrd and fastexcel give a formula's stored result, as if it were typed.

    A program that cannot calculate stores "" or 0 there, and a real result may look the same.
    """
    sheets = [
        [
            _Formula(*_FORMULA_HEAD.unpack_from(book.mem, at))
            for kind, at in _records(book.mem, start)
            if kind == _FORMULA
        ]
        for start in book._sh_abs_posn
    ]
    has_results = any(not (f.is_zero or f.is_empty) for formulas in sheets for f in formulas)
    if has_results or _CALCULATED_BY_EXCEL in dict(_records(book.mem, book.base)):
        return list(map(_added_later, sheets))
    return sheets


def _added_later(formulas: list[_Formula]) -> list[_Formula]:
    """Those of columns in which every formula holds 0, and asks to be calculated."""
    is_pending: defaultdict[int, bool] = defaultdict(lambda: True)
    for formula in formulas:
        is_pending[formula.column] &= formula.is_zero and bool(formula.flags & _CALCULATE_ON_LOAD)
    return [formula for formula in formulas if is_pending[formula.column]]


def _records(stream: bytes, at: int) -> Iterator[tuple[int, int]]:
    """The kind of each record in the part that starts here, and where its content is."""
    depth = 0  # a chart is a part within its sheet
    while True:
        kind, size = _RECORD_HEAD.unpack_from(stream, at)
        depth += (kind == _BEGIN) - (kind == _END)
        if depth <= 0:
            return
        yield kind, at + _RECORD_HEAD.size
        at += _RECORD_HEAD.size + size


def _markup(
    sheet: xlrd.sheet.Sheet, percent_styles: set[int], uncalculated: list[_Formula]
) -> Markup:
    markup = Markup(merges=[Merge(column, top, end) for top, end, column, _ in sheet.merged_cells])
    for row in range(sheet.nrows):
        for column, kind in enumerate(sheet.row_types(row)):
            if kind in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
                continue
            markup.count(row, column)
            if kind == xlrd.XL_CELL_ERROR:
                code = sheet.cell_value(row, column)
                markup.errors[column][row] = xlrd.error_text_from_code.get(code, "#N/A")
            elif sheet.cell_xf_index(row, column) in percent_styles:
                markup.percentages[column].append(row)
    for formula in uncalculated:
        markup.errors[formula.column][formula.row] = UNCALCULATED
    return markup
