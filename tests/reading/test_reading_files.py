"""Whole files: their rows, their formats, their size and their damage."""

import datetime
import gzip
import subprocess
import sys
import zipfile

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from reading_samples import (
    NUMBER,
    STUDY,
    assert_mentions,
    category,
    cells,
    refusal,
    study_of,
    write,
    write_site,
    write_xls,
    write_xlsx,
)

from benchmarks.reading import time_reading
from hushrules.base import limits
from hushrules.reading.formats import text_file
from hushrules.reading.reader import read_table

OPEN_STUDY = study_of(x=NUMBER, c=category("a", "b", other=True))


@pytest.fixture
def deep(tmp_path, monkeypatch):
    """Writes `lines` from row 102 on, past the blocks that settle how columns are parsed."""
    monkeypatch.setattr(text_file, "_FIRST_BLOCK", 64)
    monkeypatch.setattr(text_file, "_BLOCK", 128)

    def write_deep(lines, usual="1.5;a;"):
        filler = f"{usual}\n" * 100
        return write(tmp_path, f"x;c;extra\n{filler}{lines}\n{filler}")

    return write_deep


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("2.5;a", "row 102: this row has 2 cells"),
        ("2.5;a\n2.5;a;;", "row 103: this row has 4 cells"),
        ("2.5;a;;\n2.5;a", "row 102: this row has 4 cells"),
        ('2.5;"a;"', "row 102: this row has 2 cells"),
        ('2.5;a;"open', "row 102: a cell opens with a quote"),
        ("inf;a;", 'row 102, column "x"'),
        ("2,5;a;", "does not fit the decimal point"),
        ("150;Subtotal;", "row 102: this looks like a totals row"),
        ("\n" * 300 + "oops;a;", 'row 402, column "x"'),
        ('2.5;a;"' + "more\n" * 99 + '"\noops;a;', 'row 202, column "x"'),
    ],
)
def test_a_fault_deep_in_a_file_is_found(deep, lines, expected):
    assert expected in refusal(deep(lines), OPEN_STUDY)


def test_a_late_thousands_separator_is_not_a_decimal_point(deep):
    assert cells(deep("1.234;a;", "1,5;a;"))["x"][100] == 1234
    assert cells(deep("1.234;a;\n" + "7;a;\n" * 99 + "0,5;a;", "7;a;"))["x"][100] == 1234
    assert "ambiguous" in refusal(deep("1.234;a;", "7;a;"))


def test_a_row_of_missing_values_counts_and_a_blank_row_does_not(deep):
    assert read_table(deep("NA;;\n" * 99 + ";;"), STUDY).rows == 299


def test_every_format_gives_the_same_floats(tmp_path):
    random = np.random.default_rng(0)
    exponents = random.integers(-30, 30, 5000)
    texts = [
        f"{value:.14f}e{power}" for value, power in zip(random.random(5000), exponents, strict=True)
    ]
    expected = [float(text) for text in texts]
    rows = [["x", "c"], *([value, "a"] for value in expected)]
    for source in (
        write(tmp_path, "x,c\n" + "".join(f"{text},a\n" for text in texts)),
        write_xlsx(tmp_path / "new.xlsx", data=rows),
        write_xls(tmp_path / "old.xls", data=rows),
        pl.DataFrame({"x": texts, "c": "a"}),
    ):
        assert cells(source)["x"] == expected


def test_the_encoding_may_show_only_late(tmp_path):
    study = study_of(x=NUMBER, c=category("a", "Köln"))
    path = write(tmp_path, "x,c\n" + "1,a\n" * 100_000 + "2,Köln\n", encoding="cp1252")
    assert cells(path, study)["c"][-1] == "Köln"
    assert "read as windows-1252" in read_table(path, study).notices[0]


def test_two_columns_with_one_name(tmp_path):
    assert 'both named "X "' in refusal(write(tmp_path, "x,c,X \n1,a,2\n"))


def test_data_above_the_header_is_not_skipped_as_a_title(tmp_path):
    saved = "1,a\n2,b\nx,c\n3,a\n"
    assert_mentions(refusal(write(tmp_path, saved)), "row 2:", "header_row = 3")
    assert cells(write(tmp_path, saved, "header_row = 3"))["x"] == [3]


def test_padding_of_nul_characters(tmp_path):
    assert cells(write(tmp_path, "x,c\n" + "1,a\n" * 9 + "2,b\0\n"))["c"][-1] == "b"


def test_a_header_without_rows(tmp_path):
    table = read_table(write(tmp_path, "x,c"), STUDY)
    assert [values.dtype for values in table.columns.values()] == [np.float64, np.int16]
    assert table.rows == 0
    assert "no rows" in table.notices[0]
    assert read_table(pl.DataFrame(schema=["x", "c"]), STUDY).rows == 0
    assert read_table(write_xlsx(tmp_path / "book.xlsx", data=[["x", "c"]]), STUDY).rows == 0


@pytest.mark.parametrize("label", ["Total", "GRAND TOTAL:", "Mean", "合計"])
def test_totals_labelled_outside_the_study(tmp_path, label):
    saved = f"id,x,c\np,1,a\nq,2,b\n{label},1.5,\n"
    assert "row 4: this looks like a totals row" in refusal(write(tmp_path, saved))
    assert cells(write(tmp_path, saved, "check_totals = false"))["x"] == [1, 2, 1.5]


def test_data_is_not_mistaken_for_totals_or_notes(tmp_path):
    assert cells(write(tmp_path, "op,x,c\ntotal,1,a\nq,2,a\nq,3,a\nq,6,b\n"))["x"] == [1, 2, 3, 6]
    assert cells(write(tmp_path, "x,c\n1,a\n2,a\n,rare\n"), OPEN_STUDY)["c"][-1] == "other"
    assert "row 4: this row has 1 cell" in refusal(write(tmp_path, "c,x\na,1\na,2\nb\n"))


@pytest.mark.parametrize("save", [write_xlsx, write_xls])
def test_error_cells_are_not_read_as_blank(tmp_path, save):
    rows = [[], [None, "x", "c", "extra"], [None, 1, "a", "#REF!"], [None, "#DIV/0!", "#NUM!"]]
    path = save(tmp_path / "book", cover=[[], [], [], ["#NAME?"]], data=rows)
    message = refusal(path, OPEN_STUDY)
    assert_mentions(message, 'row 4, column "x": "#DIV/0!"', 'row 4, column "c": "#NUM!"')
    assert len(message.splitlines()) == 2
    site = '[columns.x]\nmissing = ["#DIV/0!"]\n[columns.c]\nmissing = ["#NUM!"]'
    assert cells(write_site(path, site)) == {"x": [1, None], "c": ["a", None]}


def test_a_workbook_s_cell_types(tmp_path):
    path = write_xlsx(tmp_path / "a.xlsx", data=[["x", "c"], [1.234, "a"], ["2,5", "b"]])
    assert cells(path)["x"] == [1.234, 2.5]
    rows = [["x", "c"], [datetime.date(2024, 1, 2), "a"], [True, "a"]]
    assert_mentions(refusal(write_xlsx(tmp_path / "b.xlsx", data=rows)), "2024-01-02", '"true"')


def test_choosing_among_sheets(tmp_path):
    path = write_xlsx(tmp_path / "a.xlsx", one=[["x", "c"], [1, "a"]], two=[["c", "x"], ["b", 2]])
    assert cells(path)["x"] == [1]
    assert_mentions(read_table(path, STUDY).notices[0], 'only sheet "one"', '"two"')
    assert cells(write_site(path, 'sheet = "TWO"')) == cells(write_site(path, "sheet = 2"))
    assert cells(write_site(path, "sheet = 2"))["x"] == [2]
    assert '"one", "two"' in refusal(write_site(path, 'sheet = "three"'))


def test_hidden_sheets_and_charts_are_passed_over(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=new!$A$2:$A$2"})
        book.add_chartsheet().set_chart(chart)
        for name, value in (("old", 1), ("new", 2)):
            book.add_worksheet(name).write_column(0, 0, ["x", value])
            book.get_worksheet_by_name(name).write_column(0, 1, ["c", "a"])
        book.get_worksheet_by_name("old").hide()
    assert cells(tmp_path / "a.xlsx")["x"] == [2]


def test_files_that_are_no_tables(tmp_path):
    pl.DataFrame({"x": [1], "c": ["a"]}).write_parquet(tmp_path / "whole")
    with zipfile.ZipFile(tmp_path / "archive", "w") as archive:
        archive.writestr("table.csv", "x,c\n1,a\n")
        archive.writestr("other.csv", "x,c\n2,a\n")
    rows = [["x", "c"], [1, "a"]]
    for data, expected in [
        (b"", "no table"),
        (b" \n\n", "no table"),
        (gzip.compress((tmp_path / "whole").read_bytes()), "Unpack"),
        ((tmp_path / "archive").read_bytes(), "Unpack"),
        ((tmp_path / "whole").read_bytes()[:-20], "damaged"),
        (write_xlsx(tmp_path / "new", data=rows).read_bytes()[:-200], "damaged"),
        (write_xls(tmp_path / "old", data=rows).read_bytes()[:600], "damaged"),
        (bytes(range(256)) * 4, "not text"),
    ]:
        (tmp_path / "file").write_bytes(data)
        assert expected in refusal(tmp_path / "file")
    (tmp_path / "empty").mkdir()
    assert "no file" in refusal(tmp_path / "empty")
    assert "Check the path" in refusal(tmp_path / "gone.csv")
    assert "DataFrame" in refusal([1, 2])


@pytest.mark.parametrize(
    ("limit", "value"),
    [
        ("MAX_FILE_ROWS", 1000),
        ("MAX_FILE_BYTES", 1000),
        ("MAX_FILE_COLUMNS", 2),
        ("MAX_LINE_LENGTH", 5),
    ],
)
def test_limits_of_text_files(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    message = refusal(write(tmp_path, "x,c,z\n" + "bad,a,\n" * 2000))
    assert_mentions(message, "limit", f"{value:,}")
    assert "bad" not in message


def test_limits_of_other_sources(tmp_path, monkeypatch):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "x")
        sheet.write("XFD1048576", "stray")
    assert "beyond the table" in refusal(tmp_path / "far.xlsx")
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", 100)
    assert "unpacks to" in refusal(write_xlsx(tmp_path / "a.xlsx", data=[["x", "c"]]))
    monkeypatch.setattr(limits, "MAX_FILE_ROWS", 2)
    assert "limit of 2" in refusal(pl.DataFrame({"x": [1, 2, 3], "c": "a"}))


def test_a_plain_csv_file_imports_nothing_optional(tmp_path):
    program = (
        "import sys\n"
        "from hushrules.examples import IRIS_STUDY, IRIS_TABLES\n"
        "from hushrules.reading.reader import read_table\n"
        "from hushrules.study.loading import load_study\n"
        "read_table(IRIS_TABLES[0], load_study(IRIS_STUDY))\n"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {"fastexcel", "pandas", "chardet", "hushrules.drafting"}.isdisjoint(loaded)
    assert {"distributed", "psycopg", "pyreadstat", "sqlite3"}.isdisjoint(loaded)
    assert "polars" in loaded


@pytest.mark.skipif(sys.platform != "linux", reason="peak memory comes from /proc")
def test_the_benchmark_runs(tmp_path):
    (record,) = time_reading(tmp_path, [1000])
    assert record["rows"] == 1000
    assert all(figure > 0 for figure in record.values())
