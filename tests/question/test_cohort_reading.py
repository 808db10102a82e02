"""Dates, durations and the cohort, as a site reads them."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from hushrules.base.errors import InputError
from hushrules.reading.description import describe_table
from hushrules.reading.reader import read_table
from hushrules.study.loading import parse_study

COLUMNS = """
[columns]
age = { type = "number", unit = "years", range = [0, 110] }
ward = { type = "category", values = ["east", "west"], mine = false }
admitted = { type = "date" }
discharged = { type = "date" }
stay = { type = "number", days_between = ["admitted", "discharged"] }
"""
COHORT = """
[cohort]
age = { min = 18 }
ward = { values = ["east"] }
admitted = { min = 2025-01-01, max = 2025-12-31 }
"""
STAYS = """patient_id,age,ward,admitted,discharged
1,18,east,2025-01-01,2025-01-03
2,17,east,2025-02-01,2025-02-02
3,,east,2025-02-01,2025-02-02
4,40,west,2025-02-01,2025-02-02
5,50,east,2025-12-31 23:59,2026-01-01 00:01
6,60,east,2026-01-01,2026-01-05
7,70,east,2025-06-01,
"""


def site(tmp_path, table, settings=""):
    (tmp_path / "t.csv").write_text(table, "utf-8")
    (tmp_path / "t.toml").write_text(f'path = "t.csv"\n{settings}')
    return tmp_path / "t.toml"


def stays(tmp_path, cells, settings=""):
    """The days from each of `cells` to 2025-03-31."""
    table = "age;admitted;discharged\n" + "".join(f"1;{cell};2025-03-31\n" for cell in cells)
    return read_table(site(tmp_path, table, settings), parse_study(COLUMNS)).columns["stay"]


def test_the_cohort_keeps_its_ends_and_fails_a_gap(tmp_path):
    study, path = parse_study(COHORT + COLUMNS), site(tmp_path, STAYS)
    table = read_table(path, study)
    assert list(table.columns) == ["age", "stay"] and table.row_numbers.tolist() == [2, 6, 8]
    np.testing.assert_array_equal(table.columns["stay"], [2, 1, np.nan])
    lines = [" ".join(line.split()) for line in describe_table(path, study).splitlines()]
    assert {
        "2 1 age at least 18 years",
        "1 0 ward = east",
        "1 0 admitted from 2025-01-01 to 2025-12-31",
        "admitted 7 0 2025-01-01 to 2026-01-01 (not mined; of all rows)",
    } <= {*lines}
    assert "keeps 3 of 7 rows" in table.notices[0]
    assert not read_table(site(tmp_path, STAYS, 'absent = ["ward"]'), study).rows


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("8,200,west,2025-01-01,2025-01-01", "outside the study's range"),
        ("8,5,west,2025-01-02,2025-01-01", "it is -1 days"),
        ("2,5,west,2020-01-01,2020-01-01", "the same person"),
    ],
)
def test_an_error_does_not_depend_on_which_rows_the_cohort_keeps(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        read_table(site(tmp_path, STAYS + row), parse_study(COHORT + COLUMNS))


def test_a_persons_first_row_is_the_first_in_the_cohort(tmp_path):
    rows = "1,30,east,2024-01-01,2024-01-09\n2,9,east,2025-01-01,\n1,31,east,2025-01-01,2025-01-02"
    rows += "\n3,44,east,2025-01-01,\n3,,,2025-05-01,2025-05-04\n2,,east,2025-05-01,2025-05-04"
    path = site(tmp_path, f"{STAYS.split()[0]}\n{rows}", 'person = "patient_id"\nrepeats = "first"')
    table = read_table(path, parse_study(COHORT + COLUMNS))
    assert (table.columns["age"].tolist(), table.columns["stay"].tolist()) == ([31, 44], [1, 3])


def test_dates_that_can_be_read_one_way_need_no_setting(tmp_path):
    cells = ["2025-03-04", "2025/3/4", "20250304", "2025-03-04T23:30:00.5-08:00", "4 March 2025"]
    cells += ["04MAR2025:10:00:00", "Mar. 4, 2025", "04-Mar-2025 1:05 PM", "２０２５年3月4日"]
    np.testing.assert_array_equal(stays(tmp_path, [*cells, "NA", " "]), [27] * 9 + [np.nan] * 2)
    day = datetime.datetime(2025, 3, 4, 23, tzinfo=datetime.timezone(datetime.timedelta(hours=-8)))
    typed = {"age": [1, 2], "admitted": [day, None], "discharged": [datetime.date(2025, 3, 31)] * 2}
    zoned = pl.col("admitted").dt.convert_time_zone("America/Los_Angeles")
    for frame in (pd.DataFrame(typed), pl.DataFrame(typed).with_columns(zoned)):
        read = read_table(frame, parse_study(COLUMNS))
        np.testing.assert_array_equal(read.columns["stay"], [27, np.nan])


@pytest.mark.parametrize(
    ("cells", "settings", "days"),
    [
        (["04.03.2025", "4.3.2025 10:00"], 'date_format = "%d.%m.%Y"', [27, 27]),
        (["03/04/25"], 'columns.admitted.date_format = "%m/%d/%y"', [27]),
        (["04/03/2025 10:00"], 'date_format = "%d/%m/%Y %H:%M"', [27]),
        (["9999-12-31 00:00:00", "-9"], "missing = [9999-12-31, -9]", [np.nan] * 2),
    ],
)
def test_a_site_file_says_how_dates_are_written(tmp_path, cells, settings, days):
    np.testing.assert_array_equal(stays(tmp_path, cells, settings), days)


@pytest.mark.parametrize(
    ("cells", "settings", "message"),
    [
        (["03/02/2025"], "", 'date_format = "%d/%m/%Y" or date_format = "%m/%d/%Y"'),
        (["03.02.2025", "13.02.2025"], "", 'Put date_format = "%d.%m.%Y" in'),
        (["2025-02-30"], "", "is not a date like"),
        (["45000"], "", "Format the column as dates"),
        (["1900-01-01"], "", "stands for no date"),
        (["01.02.50"], 'date_format = "%d.%m.%y"', "century is unclear"),
        (["01.02.25"], 'date_format = "%d.%m.%Y"', "century is unclear"),
        (["02/13/2025"], 'date_format = "%d/%m/%Y"', "not a date of the form"),
        (["13/01/2025", "2025-02-01"], 'date_format = "%d/%m/%Y"', "may have swapped"),
        ([], 'date_format = "DD.MM.YYYY"', "with %d for the day"),
        ([], 'date_format = "%d.%M.%Y"', "with %d for the day"),
        ([], 'columns.age.date_format = "%d.%m.%Y"', "is for dates"),
    ],
)
def test_doubtful_dates_are_refused(tmp_path, cells, settings, message):
    with pytest.raises(InputError) as raised:
        stays(tmp_path, cells, settings)
    assert message in str(raised.value)


def test_a_site_may_have_a_duration_itself_or_lack_its_dates(tmp_path):
    study = parse_study(COLUMNS)
    assert read_table(site(tmp_path, "age,stay\n1,4"), study).columns["stay"].tolist() == [4]
    assert read_table(site(tmp_path, STAYS, 'absent = ["admitted"]'), study).absent == {"stay"}
