"""Iris, saved in every form: the same table to the last bit, or a message."""

import csv
import unicodedata

import pandas as pd
import polars as pl
import pytest
from reading_samples import assert_mentions, refusal, write, write_xls, write_xlsx

from hushrules.drafting.draft import draft_study
from hushrules.examples import IRIS_STUDY, IRIS_TABLES
from hushrules.reading.reader import read_table
from hushrules.study.loading import load_study, parse_study

STUDY = load_study(IRIS_STUDY)
HEADER = list(STUDY.columns)
ROWS = [row for path in IRIS_TABLES for row in list(csv.reader(path.read_text().split()))[1:]]
TYPED = [[*map(float, row[:4]), row[4]] for row in ROWS]
SUMS = [f"{sum(row[at] for row in TYPED):.1f}" for at in range(4)]


def text(rows=ROWS, header=HEADER, separator=",", cell=str):
    return "".join(separator.join(map(cell, row)) + "\n" for row in [header, *rows])


def numbers_as(spell):
    return [[*map(spell, row[:4]), row[4]] for row in TYPED]


def with_cell(value):
    return [*ROWS[:9], [ROWS[9][0], value, *ROWS[9][2:]], *ROWS[10:]]


def assert_is_iris(source, study=STUDY):
    table = read_table(source, study)
    *numbers, classes = (values.tolist() for values in table.columns.values())
    names = STUDY.columns["class"].values
    assert [[*row[:4], names[row[4]]] for row in zip(*numbers, classes, strict=True)] == TYPED
    assert not table.absent


CLEAN = text()
TEXT_FORMS = {
    "clean": CLEAN,
    "tabs": text(separator="\t"),
    "semicolons": text(separator=";"),
    "bars": text(separator="|"),
    "spaces": text(separator="  "),
    "padded": text(separator=" , "),
    "quoted": text(cell='"{}"'.format),
    "quoted and padded": text(separator=" , ", cell='"{}"'.format),
    "title": "Iris, by Fisher\n\n" + CLEAN,
    "export details": "Exported:,2024-01-02\nBy:,Ann\n,,,,\n" + CLEAN,
    "group names": "Sepal,,Petal,,\n" + CLEAN,
    "separator line": "sep=;\n" + text(separator=";"),
    "notes below": CLEAN + "\nSource: UCI\nMeasured by hand, in cm\n",
    "blank rows": CLEAN.replace("setosa\n", "setosa\n\n").replace("ica\n", "ica\n,,,,\n  \n"),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "mac line ends": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "byte-order mark": "\ufeff" + CLEAN,
    "closing separators": CLEAN.replace("\n", ",\n"),
    "closing separators below the header": text([[*row, ""] for row in ROWS]),
    "column order": text([row[::-1] for row in ROWS], HEADER[::-1]),
    "index column": text([[at, *row] for at, row in enumerate(ROWS)], ["", *HEADER]),
    "capitals": CLEAN.upper(),
    "full-width letters": CLEAN.replace("s", "ｓ").replace("5", "５"),
    "whole numbers": text(numbers_as("{:g}".format)),
    "exponents": text(numbers_as("{:.6e}".format)),
    "decimal commas": text(separator=";").replace(".", ","),
    "quoted decimal commas": text(cell=lambda cell: f'"{cell}"'.replace(".", ",")),
}


@pytest.mark.parametrize("form", TEXT_FORMS)
def test_text_forms(tmp_path, form):
    path = write(tmp_path, TEXT_FORMS[form])
    assert_is_iris(path)
    drafted = parse_study(draft_study([path]).text).columns
    assert sorted(column.term_count for column in drafted.values()) == [3] * 5
    assert read_table(path, parse_study(draft_study([path]).text)).rows == 150


def test_extra_columns(tmp_path):
    rows = [[*row, '"a, ""b""\nc"', '5" pot'] for row in ROWS]
    assert_is_iris(write(tmp_path, text(rows, [*HEADER, "remark", "pot"])))


@pytest.mark.parametrize(
    ("encoding", "column", "value"),
    [
        *[(encoding, "espèce", "Daë Tâné") for encoding in ("utf-8", "utf-8-sig", "cp1252")],
        *[(encoding, "種類", "sétosa") for encoding in ("utf-16", "utf-16-le", "utf-16-be")],
        ("cp932", "種類", "ヒオウギアヤメ"),
    ],
)
def test_encodings(tmp_path, encoding, column, value):
    study = IRIS_STUDY.read_text().replace("class", f'"{column}"').replace("setosa", value)
    saved = CLEAN.replace("class", column).replace("setosa", value)
    assert_is_iris(write(tmp_path, saved, encoding=encoding), parse_study(study))


def test_unicode_form(tmp_path):
    study = parse_study(IRIS_STUDY.read_text().replace("setosa", "sétosa"))
    saved = unicodedata.normalize("NFD", CLEAN.replace("setosa", "sétosa"))
    assert_is_iris(write(tmp_path, saved), study)


@pytest.mark.parametrize(
    ("spell", "separator"),
    [
        ("{:,.1f}".format, ";"),
        (lambda value: f"{value:_.1f}".replace(".", ",").replace("_", "."), ";"),
        (lambda value: f"{value:_.0f}".replace("_", "\u00a0"), ","),
    ],
)
def test_thousands_separators_and_units(tmp_path, spell, separator):
    micrometres = text(numbers_as(lambda value: spell(value * 10_000)), separator=separator)
    site = "".join(f"[columns.{name}]\nscale = 0.0001\n" for name in HEADER[:4])
    assert_is_iris(write(tmp_path, micrometres, site))


@pytest.mark.parametrize("save", [write_xlsx, write_xls])
@pytest.mark.parametrize(
    "sheets",
    [
        {"data": [HEADER, *TYPED]},
        {"data": [HEADER, *ROWS]},
        {"data": [HEADER, *numbers_as(lambda value: str(value).replace(".", ","))]},
        {"data": [["Iris"], [], *([None, *row] for row in [HEADER, *TYPED]), [], ["By Fisher"]]},
        {"cover": [["Iris"], *([name, "cm"] for name in HEADER)], "no": [], "it": [HEADER, *TYPED]},
    ],
    ids=["clean", "numbers as text", "commas as text", "notes", "later sheet"],
)
def test_workbooks(tmp_path, save, sheets):
    path = save(tmp_path / "book", **sheets)
    assert_is_iris(path)
    assert list(parse_study(draft_study([path]).text).columns) == HEADER


@pytest.mark.parametrize("kind", [pl.Float64, pl.Float32, pl.Decimal(5, 3), pl.String])
def test_parquet_and_polars_frames(tmp_path, kind):
    frame = pl.DataFrame(ROWS, schema=HEADER, orient="row")
    frame = frame.cast(dict.fromkeys(HEADER[:4], kind) | {"class": pl.Categorical})
    frame.write_parquet(tmp_path / "iris [1].parquet")
    for source in (frame, frame.lazy(), tmp_path / "iris [1].parquet"):
        assert_is_iris(source)


@pytest.mark.parametrize("kind", ["float64", "float32", "Float32", "object", "str"])
def test_pandas_frames(kind):
    frame = pd.DataFrame(TYPED, columns=HEADER).astype(dict.fromkeys(HEADER[:4], kind))
    assert_is_iris(frame)
    assert_is_iris(frame.astype({"class": "category"}).set_index("class"))


CELL = 'row 11, column "sepal_width"'
REFUSED_FORMS = {
    "text": (text(with_cell("about 3")), CELL, "not a number", "missing"),
    "infinity": (text(with_cell("inf")), CELL, "infinite"),
    "too large": (text(with_cell("-1e101")), CELL, "1e+100"),
    "spreadsheet error": (text(with_cell("#DIV/0!")), CELL, "spreadsheet error"),
    "mixed marks": (text(with_cell('"3,1"')), CELL, "decimal point"),
    "long row": (text(with_cell("3,1")), "row 11:", "6 cells", "quotes"),
    "open quote": (text(with_cell('"3.1')), "row 11:", "quote"),
    "short row": (text([*ROWS, ROWS[0][:4]]), "row 152:", '"class"', "skip_rows"),
    "totals": (text([*ROWS, [*SUMS, "Total"]]), "row 152:", "totals row", "Delete"),
    "unlabelled totals": (text([*ROWS, [*SUMS, ""]]), "row 152:", '"sepal_length"', "sum"),
    "units": (text([["cm"] * 4 + [""], *ROWS]), 'row 2, column "sepal_length"', "skip_rows"),
    "header again": (CLEAN + CLEAN, "row 152:", "repeats the header"),
    "no header": (CLEAN.partition("\n")[2], "header = "),
    "other names": (CLEAN.replace("_", " "), 'source = "sepal length"'),
    "ambiguous": (
        text([[f'"{float(row[0]) * 1000:,.0f}"', *row[1:]] for row in ROWS]),
        'row 2, column "sepal_length"',
        '"5,100" is ambiguous',
        'decimal = "."',
    ),
}


@pytest.mark.parametrize("form", REFUSED_FORMS)
def test_refused_forms(tmp_path, form):
    saved, *parts = REFUSED_FORMS[form]
    assert_mentions(refusal(write(tmp_path, saved), STUDY), "table.csv", *parts)
