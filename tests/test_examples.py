"""The bundled studies."""

from harness import HUSHRULES, run
from hushrules import load_study
from hushrules.examples import HEART_STUDY, HEART_TABLES
from hushrules.reading.reader import read_table
from hushrules.study.table import is_known


def test_the_heart_sites():
    tables = [read_table(site, load_study(HEART_STUDY)) for site in HEART_TABLES]
    assert [table.rows for table in tables] == [303, 294, 123, 200]
    complete = [zip(*map(is_known, table.columns.values()), strict=True) for table in tables]
    assert sum(all(row) for rows in complete for row in rows) == 299


def test_an_example_says_what_it_needs():
    assert "--data" in run(*HUSHRULES, "mine", "--example", "bank", status=2).stderr
    assert "Study: bank" in run(*HUSHRULES, "check", "--example", "bank").stdout
