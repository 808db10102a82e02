"""Everything that a site file can say."""

import pytest
from reading_samples import (
    NUMBER,
    STUDY,
    assert_mentions,
    category,
    cells,
    refusal,
    study_of,
    write,
)

from hushrules.reading.description import describe_table
from hushrules.reading.reader import read_table


def test_header_source_and_recode(tmp_path):
    site = """header = ["x", "num"]
    [columns.C]
    source = "NUM"
    recode = { 0 = "a", 1 = "b", 2 = "b", 9 = "" }"""
    path = write(tmp_path, "\ufeff1,0.0\n2,2\n3,9\n4,a\n", site)
    assert cells(path) == {"x": [1, 2, 3, 4], "c": ["a", "b", None, "a"]}


def test_zero_is_missing_only_where_declared(tmp_path):
    study = study_of(chol=NUMBER, smoker=category("0", "1"))
    path = write(tmp_path, "chol,smoker\n0,0\n0.0,1\n200,0\n", "[columns.chol]\nmissing = [0]")
    assert cells(path, study) == {"chol": [None, None, 200], "smoker": ["0", "1", "0"]}


def test_codes_apply_before_units(tmp_path):
    site = """[columns.x]
    missing = ["-9", "n.d.", "inf", "9,999"]
    recode = { "<5" = 2.5, "" = 0, 1 = 2, 2 = 1 }
    scale = 0.1
    offset = 1"""
    texts = ["-9.0", "N.D.", "inf", "9,999", "<5", "", "1", "2", "41"]
    path = write(tmp_path, "x;c\n" + "".join(f"{text};a\n" for text in texts), site)
    assert cells(path)["x"] == [None, None, None, None, 1.25, 1, 1.2, 1.1, 5.1]


def test_one_source_may_feed_two_columns(tmp_path):
    site = '[columns.c]\nsource = "x"\nrecode = { 1 = "a", 2 = "b" }'
    assert cells(write(tmp_path, "x\n1\n2\n", site)) == {"x": [1, 2], "c": ["a", "b"]}


def test_a_lacking_column_must_be_absent_or_optional(tmp_path):
    assert_mentions(refusal(write(tmp_path, "x\n1\n")), 'no column "c"', 'absent = ["c"]')
    declared = read_table(write(tmp_path, "x\n1\n", 'absent = ["C"]'), STUDY)
    optional = read_table(tmp_path / "table.csv", STUDY, optional=frozenset("xc"))
    for table in (declared, optional):
        assert (table.absent, table.columns["c"].tolist(), table.notices) == ({"c"}, [-1], ())


def test_an_absent_column_is_not_read_even_if_it_is_there(tmp_path):
    path = write(tmp_path, "x,c\n1,a\n", 'absent = ["c"]')
    assert cells(path)["c"] == [None]
    assert "not read" in read_table(path, STUDY).notices[0]


def test_layout_keys(tmp_path):
    site = 'separator = ":"\nheader_row = 2\nheader = ["x", "c"]\nskip_rows = [3, 5]'
    path = write(tmp_path, "x:c\nsize:kind\ncm:\n1:a\n1:Total\n", site)
    assert cells(path) == {"x": [1], "c": ["a"]}


def test_a_site_file_may_serve_a_study_of_fewer_columns(tmp_path):
    assert cells(write(tmp_path, "x,c,z\n1,a,0\n", "[columns.z]\nmissing = [0]"))["x"] == [1]


@pytest.mark.parametrize(
    ("site", "expected"),
    [
        ("shet = 1", "Did you mean sheet?"),
        ('encoding = "klingon"', "is unknown"),
        ('encoding = "base64"', "is unknown"),
        ('encoding = "utf-16"', "not utf-16 text"),
        ('separator = "tab"', "one character"),
        ('decimal = "comma"', 'Use "." or ","'),
        ("header_row = 0", "row 1"),
        ("header_row = 9", "Change header_row"),
        ("skip_rows = [-1]", "row numbers"),
        ('header = ["x", "c", "z"]', "3 names"),
        ('header = ["x", "c"]', "repeats the header"),
        ('absent = ["cc"]', "Did you mean c?"),
        ('absent = ["c", "x"]', "every column"),
        ("[columns.xx]\nmissing = [0]", "Did you mean x?"),
        ("[columns.x]\nmising = [0]", "Did you mean missing?"),
        ("[columns.x]\n[columns.X]", "twice"),
        ('[columns.x]\nsource = "z"', 'no column "z"'),
        ("[columns.x]\nscale = 0", "cannot be 0"),
        ("[columns.x]\nscale = 1e200", "beyond the limit"),
        ('[columns.x]\nrecode = { 1 = "one" }', "wants a number"),
        ("[columns.c]\nscale = 2", "for numbers"),
        ('[columns.c]\nrecode = { 1 = "z" }', 'Choose from "a", "b"'),
        ('[columns.c]\nrecode = { 1 = "a" }\nmissing = [1.0]', "two meanings"),
    ],
)
def test_mistakes(tmp_path, site, expected):
    assert expected in refusal(write(tmp_path, "x,c\n1,a\n", site))


def test_a_site_file_needs_its_table(tmp_path):
    assert "path =" in refusal(write(tmp_path, "format = 1", name="study.toml"))
    assert "Check path in" in refusal(write(tmp_path, 'path = "gone.csv"', name="site.toml"))


def test_the_description_shows_how_the_table_is_read(tmp_path):
    path = write(tmp_path, "Title\nsize;c\n1,5;a\n;a\n-2;\n", '[columns.x]\nsource = "size"')
    lines = [" ".join(line.split()) for line in describe_table(path, STUDY).splitlines()]
    assert lines[0].endswith("table.csv: 3 rows")
    assert_mentions(lines[1], "semicolons", "row 2")
    assert lines[4:6] == ['x 2 1 -2 to 1.5 (from "size"; decimal comma)', "c 2 1 a (2), b (0)"]
    assert "skipped 1 row above" in lines[-1]
