"""Rows that are no data, and lines that a quote hides."""

import re

import numpy as np
import pytest
from reading_samples import (
    NUMBER,
    assert_mentions,
    category,
    cells,
    csv_text,
    named,
    refusal,
    study_of,
    write,
    write_site,
    write_xlsx,
)

from hushrules.reading.formats import text_file
from hushrules.reading.reader import read_table

HEADER = "month age cost ward sex"
AGES = np.random.default_rng(0).integers(20, 75, 60).tolist()
ROWS = [
    [f"M{at // 10}", age, 900 + age * 31 % 700, ("east", "north")[at // 30], "fm"[at % 2]]
    for at, age in enumerate(AGES)
]
NUMBERS = study_of(age=NUMBER, cost=NUMBER)
STUDY = study_of(age=NUMBER, cost=NUMBER, ward=category("east", "north"), sex=category("f", "m"))


def summed(rows, how=sum):
    return [round(float(how([row[at] for row in rows])), 1) for at in (1, 2)]


def grouped(summary, is_above=False):
    groups = [ROWS[start : start + 10] for start in range(0, 60, 10)]
    return [row for g in groups for row in ([summary(g), *g] if is_above else [*g, summary(g)])]


def foot(**labels):
    return [*ROWS, [], *([name, *summed(ROWS, how), "", ""] for name, how in labels.items())]


SUBTOTALS = grouped(lambda g: [f"{g[0][0]} Total", *summed(g), "", ""])
TABLES = {
    "subtotals": SUBTOTALS[:-1],
    "subtotals and a grand total": [*SUBTOTALS, ["Grand Total", *summed(ROWS), "", ""]],
    "one label throughout": grouped(lambda g: ["Subtotal", *summed(g), "", ""]),
    "beside a category": grouped(lambda g: ["Total", *summed(g), g[0][3], ""]),
    "in a category": grouped(lambda g: [g[0][0], *summed(g), g[0][3], "Total"]),
    "means": grouped(lambda g: ["Average", *summed(g, np.mean), "", ""]),
    "five statistics": foot(Mean=np.mean, SD=np.std, Min=min, Max=max, N=len),
    "no mean": foot(n=len, Minimum=min, Maximum=max),
    "unlabelled": grouped(lambda g: ["", *summed(g), "", ""]),
    "an unknown language": grouped(lambda g: [f"{g[0][0]} yhteensä", *summed(g), "", ""]),
    "above each group": grouped(lambda g: [g[0][0], *summed(g), "", ""], is_above=True),
    "unknown statistics": foot(Median=np.median, Spread=np.ptp, Skew=lambda _: 0.1),
}


def assert_one_remedy_is_enough(path, message, study):
    remedy = re.search(r"skip_rows = \[.*\]", message)[0]
    assert cells(write_site(path, remedy), study)["age"] == AGES


@pytest.mark.parametrize("table", TABLES)
def test_every_summary_row_is_named(tmp_path, table):
    path = write(tmp_path, csv_text(HEADER, TABLES[table]))
    assert_one_remedy_is_enough(path, named(path, STUDY), STUDY)


@pytest.mark.parametrize("table", [name for name in list(TABLES)[:8] if name != "in a category"])
def test_labelled_rows_are_named_in_a_study_without_categories(tmp_path, table):
    path = write_xlsx(tmp_path / "a.xlsx", data=[HEADER.split(), *TABLES[table]])
    assert_one_remedy_is_enough(path, refusal(path, NUMBERS), NUMBERS)


def test_the_remedy_keeps_the_rows_that_are_skipped_already(tmp_path, monkeypatch):
    monkeypatch.setattr(text_file, "_FIRST_BLOCK", 64)
    monkeypatch.setattr(text_file, "_BLOCK", 128)
    site = write(tmp_path, csv_text(HEADER, SUBTOTALS), "skip_rows = [67]")
    assert_one_remedy_is_enough(tmp_path / "table.csv", refusal(site, STUDY), STUDY)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "labels", [["total", "partial"], ["average", "good", "poor"], ["N", "S", "All"], ["Max", "Min"]]
)
def test_values_that_sound_like_totals_are_data(tmp_path, seed, labels):
    random = np.random.default_rng(seed)
    columns = random.choice(labels, 800), *random.integers(1, 5, (2, 800))
    rows = zip(*columns, random.choice(["f", "m", ""], 800), strict=True)
    path = write(tmp_path, csv_text("kind age cost sex", rows))
    numbers = {"age": NUMBER, "cost": NUMBER}
    for more in (
        {"kind": category(*labels)},
        {"kind": category(*labels), "sex": category("f", "m")},
    ):
        assert read_table(path, study_of(**numbers, **more)).rows == 800
    if "total" not in labels:
        assert read_table(path, NUMBERS).rows == 800


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize(
    "marks",
    [
        {5: (5, '"see chart'), 45: (5, '5 ft 10"')},
        dict.fromkeys(range(5, 25), (5, '"')),
        {5: (0, '"'), 6: (0, '"')},
        {5: (3, '"east'), 8: (3, 'east"')},
    ],
    ids=["stray", "ditto", "ditto in front", "in the middle"],
)
def test_a_quote_that_swallows_rows_is_named(tmp_path, marks, separator):
    rows = [[*map(str, row), "ok"] for row in ROWS]
    for at, (column, text) in marks.items():
        rows[at][column] = text
    text = "".join(separator.join(row) + "\n" for row in [[*HEADER.split(), "note"], *rows])
    assert_mentions(named(write(tmp_path, text), STUDY), "row 7: a quote", "joins lines 7 to")
    mended = text.replace('"', "")
    assert cells(write(tmp_path, mended), STUDY)["age"] == AGES


@pytest.mark.parametrize("place", [0, 3, 5])
@pytest.mark.parametrize(
    "note", ["seen\ntwice", "a, b, c, d, e, f\ng, h, i, j, k, l", "1,2\n\n3,4"]
)
def test_a_remark_may_have_several_lines(tmp_path, place, note):
    names = HEADER.split()
    header = " ".join([*names[:place], "note", *names[place:]])
    text = csv_text(header, [[*row[:place], note, *row[place:]] for row in ROWS])
    assert cells(write(tmp_path, text), STUDY)["age"] == AGES
