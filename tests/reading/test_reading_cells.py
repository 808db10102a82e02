"""What single cells mean: numbers, category values, flags and missing values."""

import pandas as pd
import polars as pl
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

from hushrules.base.spelling import value_key
from hushrules.reading.reader import read_table

TWO_NUMBERS = study_of(x=NUMBER, y=NUMBER)


def numbers(folder, texts, site=None):
    return write(folder, "x;c\n" + "".join(f"{text};a\n" for text in texts), site)


def categories(folder, texts, site=None, **options):
    return write(folder, "x;c\n" + "".join(f"1;{text}\n" for text in texts), site, **options)


def with_values(*values, other=False):
    return study_of(x=NUMBER, c=category(*values, other=other))


def test_value_keys():
    assert {value_key(text) for text in ("1", "1.0", " 1 ", "1.00", "1,0", "１")} == {"1"}
    apart = ["1", "01", "10", "1e1", "1,000", "1.1", "1.10", "9" * 5000, "9" * 4999 + "8"]
    assert len(set(map(value_key, apart))) == len(apart)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1,234", "2.5"], [1234, 2.5]),
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1.234", "2,5"], [1234, 2.5]),
        (["1.234", "1.234.567"], [1234, 1234567]),
        (["1,234", "0,123"], [1.234, 0.123]),
        (["1'234.5", "1 234", "12,34,567", "−3", "+.5"], [1234.5, 1234, 1234567, -3, 0.5]),
        (["", " ", "NA", "n/a", "NaN", "NULL", "?", "0"], [None] * 7 + [0]),
    ],
)
def test_numbers(tmp_path, texts, expected):
    assert cells(numbers(tmp_path, texts))["x"] == expected


@pytest.mark.parametrize(
    "text", ["10²", "1_000", "0x10", "<12", "80+", "5 pm", "1,2,3", "1.23.456", "-", "None"]
)
def test_not_numbers(tmp_path, text):
    assert_mentions(refusal(numbers(tmp_path, ["1", text])), 'row 3, column "x"', "not a number")


@pytest.mark.parametrize(("mark", "other"), [".,", ",."])
def test_the_site_file_settles_an_ambiguous_number(tmp_path, mark, other):
    texts = [f"1{mark}234"]
    assert_mentions(refusal(numbers(tmp_path, texts)), "ambiguous", "decimal =")
    assert cells(numbers(tmp_path, texts, f'decimal = "{mark}"'))["x"] == [1.234]
    assert cells(numbers(tmp_path, texts, f'[columns.x]\ndecimal = "{other}"'))["x"] == [1234]


def test_a_point_is_decimal_between_commas(tmp_path):
    assert cells(write(tmp_path, "x,c\n1.234,a\n"))["x"] == [1.234]


def test_other_columns_show_the_decimal_mark(tmp_path):
    path = write(tmp_path, "x;y\n950;1,5\n1.234;2\n")
    assert cells(path, TWO_NUMBERS)["x"] == [950, 1234]
    assert '"1.234" is read as 1234' in read_table(path, TWO_NUMBERS).notices[0]
    assert "ambiguous" in refusal(write(tmp_path, 'x,y\n1.234,"1,5"\n'), TWO_NUMBERS)


def test_a_float_in_a_frame_is_never_taken_for_thousands():
    frame = pd.DataFrame({"x": [1.234, "2,5", None], "c": ["a", pd.NA, "b"]})
    assert cells(frame) == {"x": [1.234, 2.5, None], "c": ["a", None, "b"]}


def test_a_frame_s_rows_count_from_zero():
    frame = pl.DataFrame({"x": [1.0, float("inf")], "c": ["a", "b"]})
    assert 'the data frame, row 1, column "x"' in refusal(frame)


@pytest.mark.parametrize("values", [("no", "yes"), ("0", "1"), ("False", "True")])
def test_a_flag_is_one_value_however_it_is_written(tmp_path, values):
    texts = ["True", "1", "1.0", "yes", "Y", "FALSE", "0", "no"]
    expected = [values[1]] * 5 + [values[0]] * 3
    assert cells(categories(tmp_path, texts), with_values(*values))["c"] == expected
    for flags in ([True, False], [1, 0], [1.0, 0.0]):
        for frame in (pl.DataFrame, pd.DataFrame):
            read = cells(frame({"x": [1, 2], "c": flags}), with_values(*values))
            assert read["c"] == [values[1], values[0]]


def test_flags_that_the_study_lists_stay_apart(tmp_path):
    study = with_values("yes", "true", "no")
    assert cells(categories(tmp_path, ["TRUE", "Yes", "0"]), study)["c"] == ["true", "yes", "no"]
    assert "not among" in refusal(categories(tmp_path, ["1"]), study)


@pytest.mark.parametrize(
    ("values", "text"), [(("1", "2"), "yes"), (("f", "m"), "0"), (("1", "2"), "01"), ("yn", "f")]
)
def test_codes_are_not_guessed_at(tmp_path, values, text):
    assert "not among" in refusal(categories(tmp_path, [text]), with_values(*values))


def test_other_does_not_hide_that_flags_are_codes(tmp_path):
    study = with_values("no", "yes", other=True)
    assert_mentions(refusal(categories(tmp_path, ["1", "2"]), study), "row 3", "recode")


def test_codes_match_as_exact_numbers(tmp_path):
    study = with_values("1.5", "3", "9007199254740992", "9007199254740993")
    texts = ["1,5", "1.50", "3.000000e+00", "9007199254740993.0"]
    assert cells(categories(tmp_path, texts), study)["c"] == ["1.5", "1.5", "3", "9007199254740993"]


def test_odd_category_names_stay_text(tmp_path):
    values = ["<script>", "=1+1", "[red]", "None", "NA"]
    path = categories(tmp_path, [*values, "?", ""])
    assert cells(path, with_values(*values))["c"] == [*values, None, None]


def test_an_unlisted_value_is_refused_with_the_ways_to_mend_it(tmp_path):
    message = refusal(categories(tmp_path, ["a", "z\x1b[2J", "z\x1b[2J"]))
    assert_mentions(message, 'table.csv, row 3, column "c"', "recode", "missing", "other = true")
    assert_mentions(message, "z\\x1b[2J", "1 later row")


def test_the_site_is_told_what_fell_into_other(tmp_path):
    study = with_values("a", other=True)
    path = categories(tmp_path, ["a", "z", "z", "w", ""])
    assert cells(path, study)["c"] == ["a", "other", "other", "other", None]
    assert_mentions(read_table(path, study).notices[0], "3 rows", '"z", "w"')
    assert "spreadsheet error" in refusal(categories(tmp_path, ["#REF!"]), study)


def test_other_does_not_hide_a_wrong_encoding(tmp_path):
    study = with_values("Москва", other=True)
    texts = ["Москва", "Тверь"]
    assert "encoding" in refusal(categories(tmp_path, texts, encoding="cp1251"), study)
    path = categories(tmp_path, texts, 'encoding = "windows-1251"', encoding="cp1251")
    assert cells(path, study)["c"] == ["Москва", "other"]
    path = categories(tmp_path, texts, 'encoding = "utf-8"', encoding="cp1251")
    assert "another encoding" in refusal(path, study)


def test_two_yes_no_columns_stay_apart(tmp_path):
    study = study_of(p=category("no", "yes"), q=category("yes", "no"))
    assert cells(write(tmp_path, "Q,P\nyes,no\n"), study) == {"p": ["no"], "q": ["yes"]}


def test_a_blank_column_is_noticed_and_is_not_zeros(tmp_path):
    path = numbers(tmp_path, ["", ""])
    assert cells(path)["x"] == [None, None]
    assert '"x" is blank' in read_table(path, STUDY).notices[0]


def test_all_problems_come_at_once_but_bounded(tmp_path):
    rows = "".join(f"bad{at},odd{at}\n" for at in range(500))
    message = refusal(write(tmp_path, f"x,c\n1,a,a\n{rows}"))
    assert_mentions(message, "row 2:", 'row 3, column "x"', 'row 3, column "c"', "496 more")
    assert len(message.splitlines()) < 15
