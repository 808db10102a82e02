"""The markup of an old .xls workbook."""

import io
from pathlib import Path

import xlrd

from hushrules.reading.formats.workbook.markup import Markup, Merge, is_percent_format


def xls_markup(path: Path) -> dict[str, Markup]:
    """By the sheet's name. Raises ValueError for a damaged file."""
    try:
        book = xlrd.open_workbook(
            file_contents=path.read_bytes(),
            formatting_info=True,
            ragged_rows=True,
            logfile=io.StringIO(),
        )
    except (OSError, MemoryError):
        raise
    except Exception as error:  # xlrd lets through whatever damage happens to raise
        raise ValueError from error
    percent_formats = {
        key for key, known in book.format_map.items() if is_percent_format(known.format_str or "")
    }
    percent_styles = {xf.xf_index for xf in book.xf_list if xf.format_key in percent_formats}
    return {sheet.name: _markup(sheet, percent_styles) for sheet in book.sheets()}


def _markup(sheet: xlrd.sheet.Sheet, percent_styles: set[int]) -> Markup:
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
    return markup
