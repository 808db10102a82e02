"""Small studies and files for the reading tests."""

import csv
import io
import math
from pathlib import Path

import pytest
import xlsxwriter
import xlwt

from hushrules.base.errors import InputError
from hushrules.drafting.draft import draft_study
from hushrules.reading.description import describe_table
from hushrules.reading.reader import read_table
from hushrules.study.loading import parse_study

SHARED_DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
needs_shared_data = pytest.mark.skipif(not SHARED_DATA.is_dir(), reason="no ../shared/data")

NUMBER = {"type": "number"}


def category(*values, other=False):
    return {"type": "category", "values": list(values), "other": other}


def study_of(**columns):
    return parse_study({"columns": columns})


STUDY = study_of(x=NUMBER, c=category("a", "b"))


def write(folder, text, site=None, name="table.csv", encoding="utf-8"):
    """The path of the table, or of its site file if `site` gives that file's other lines."""
    path = folder / name
    path.write_bytes(text.encode(encoding))
    return path if site is None else write_site(path, site)


def write_site(table, lines):
    path = table.with_suffix(".toml")
    path.write_text(f'path = "{table.name}"\n{lines}', encoding="utf-8")
    return path


def write_xlsx(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                for column, cell in enumerate(row):
                    if isinstance(cell, str) and cell.startswith("#"):
                        sheet.write_formula(at, column, "=1/0", None, cell)
                    else:
                        sheet.write(at, column, cell)
    return path


def write_xls(path, **sheets):
    book = xlwt.Workbook()
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for at, row in enumerate(rows):
            for column, cell in enumerate(row):
                if isinstance(cell, str) and cell.startswith("#"):
                    sheet.row(at).set_cell_error(column, cell)
                elif cell is not None:
                    sheet.write(at, column, cell)
    book.save(path)
    return path


def cells(source, study=STUDY, **options):
    """The table as lists of numbers and category values, with None for a missing cell."""
    table = read_table(source, study, **options)
    return {
        name: [
            (None if math.isnan(value) else value)
            if column.is_number
            else (None if value < 0 else column.categories[value])
            for value in table.columns[name].tolist()
        ]
        for name, column in study.columns.items()
    }


def refusal(source, study=STUDY):
    with pytest.raises(InputError) as caught:
        read_table(source, study)
    return str(caught.value)


def assert_mentions(message, *parts):
    assert [part for part in parts if part not in message] == [], message


def drafted(*sources, **options):
    return parse_study(draft_study(sources, **options).text)


def named(source, study=STUDY):
    """The refusal of a run, which `init` and `check` must give word for word."""
    message = refusal(source, study)
    for command in (lambda: draft_study([source]), lambda: describe_table(source, study)):
        with pytest.raises(InputError) as caught:
            command()
        assert str(caught.value) == message
    return message


def csv_text(header, rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows([header.split(), *rows])
    return text.getvalue()
