"""What `hushrules init` puts in a draft, and what it keeps out."""

import random

import pandas as pd
import polars as pl
import pytest
from reading_samples import assert_mentions, cells, drafted, write, write_xlsx

from hushrules.base.errors import InputError
from hushrules.drafting.draft import draft_study
from hushrules.study.loading import parse_study

ROWS = range(60)
USUAL = {"size": [at % 23 + 0.5 for at in ROWS], "kind": ["a", "b"] * 30}


def table(folder, name="table.csv", **columns):
    pl.DataFrame(USUAL | columns).write_csv(folder / name)
    return folder / name


def draft_refusal(*sources, **options):
    with pytest.raises(InputError) as caught:
        draft_study(sources, **options)
    return str(caught.value)


def test_codes_are_told_from_numbers(tmp_path):
    path = table(
        tmp_path,
        thal=[7.0, 3.0, 6.0] * 20,
        age=[40 + at % 17 for at in ROWS],
        dose=[0.5, 1.5] * 30,
        region=[f"{at % 12:02}" for at in ROWS],
        NO=[at * 0.37 for at in ROWS],
    )
    columns = drafted(path).columns
    assert [name for name, c in columns.items() if c.is_number] == ["size", "age", "dose", "NO"]
    assert columns["thal"].values == ("3", "6", "7")
    assert columns["region"].values[:2] == ("00", "01")


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("pn", [7001 + at for at in ROWS], "identifier"),
        ("pn", random.Random(0).sample(range(10**7, 10**8), 60), "identifier"),
        ("pn", [f"QX-{at}" for at in ROWS], "identifier"),
        ("PatientID", [f"QX-{at % 12}" for at in ROWS], "identifier"),
        ("visit_no", [7001 + at % 20 * 3 for at in ROWS], "identifier"),
        ("remark", [f"seen by Dr Who{at}" if at % 2 else "all well" for at in ROWS], "free text"),
        ("seen", [f"2031-01-0{at % 3 + 1}" for at in ROWS], "dates"),
        ("seen", [f"{at % 3 + 1} March 2031" for at in ROWS], "dates"),
        ("seen", [20310101 + at % 3 for at in ROWS], "dates"),
        ("visit date", [45001 + at % 20 for at in ROWS], "dates"),
        ("site", ["Leeds"] * 60, "constant"),
        ("spare", ["N/A"] * 60, "blank"),
    ],
)
def test_columns_that_are_left_out(tmp_path, name, values, reason):
    draft = draft_study([table(tmp_path, **{name: values})])
    assert draft.text == draft_study([table(tmp_path)]).text
    assert_mentions(draft.notices[0], f'Left out column "{name}"', reason)


def test_rare_values_are_withheld_and_the_file_still_runs(tmp_path):
    path = table(tmp_path, job=["nurse"] * 45 + ["other"] * 6 + ["cook"] * 5 + ["bishop"] * 4)
    draft = draft_study([path])
    study = parse_study(draft.text)
    assert "bishop" not in draft.text
    assert study.columns["job"].categories == ("cook", "nurse", "other")
    assert cells(path, study)["job"].count("other") == 10
    assert '"bishop"' in draft.notices[0]
    lenient = drafted(path, min_rows=4)
    assert (lenient.privacy.min_rows, lenient.columns["job"].other) == (4, False)


def test_a_draft_tells_nothing_of_counts_ranges_or_files(tmp_path):
    first = table(tmp_path, "leeds.csv", kind=["a"] * 50 + ["b"] * 10)
    second = table(tmp_path, "york.csv", kind=["b"] * 50 + ["a"] * 10, size=[at / 7 for at in ROWS])
    assert draft_study([first]).text == draft_study([second, second]).text


def test_spellings_merge_across_files(tmp_path):
    paths = [
        table(tmp_path, f"{at}.csv", **{name: flags * 30})
        for at, (name, flags) in enumerate(
            [("smoker", ["True", "False"]), ("SMOKER", ["1", "0"]), ("smoker ", ["1.0", "0.0"])]
        )
    ]
    study = drafted(*paths)
    assert study.columns["smoker"].categories == ("False", "True")
    assert [cells(path, study)["smoker"] for path in paths] == [["True", "False"] * 30] * 3


def test_files_with_different_columns_give_the_union(tmp_path):
    paths = [table(tmp_path, "one.csv"), table(tmp_path, "two.csv", ward=["p", "q"] * 30)]
    draft = draft_study(paths)
    assert list(parse_study(draft.text).columns) == ["size", "kind", "ward"]
    (notice,) = draft.notices
    assert_mentions(notice, "one.csv", 'absent = ["ward"]')


def test_odd_text_survives_and_cannot_drive_a_terminal(tmp_path):
    values = ["None", "<script>", "=1+1", 'say "\\n"', "\x1b[31m\x7f\u202e", "😀"]
    path = table(tmp_path, **{'a.b "c" [d]': values * 10})
    text = draft_study([path]).text
    assert cells(path, parse_study(text))['a.b "c" [d]'] == values * 10
    assert not set("\x1b\x7f\u202e") & set(text)


@pytest.mark.parametrize("rows", ["63,male,2.5\n41,female,1.5\n", "Ann,red,yes\nBob,red,no\n"])
def test_a_file_without_a_header_is_refused(tmp_path, rows):
    message = draft_refusal(write(tmp_path, rows * 10))
    assert_mentions(message, "row 1 looks like data", "header = ")
    path = write(tmp_path, rows * 10, 'header = ["p", "q", "r"]')
    assert {"p", "r"} <= set(drafted(path).columns)


def test_a_header_over_nothing_but_text_is_noticed(tmp_path):
    draft = draft_study([write(tmp_path, "gout,Leeds\n" + "flu,York\ncold,Hull\n" * 5)])
    assert_mentions(draft.notices[0], '"gout", "Leeds"', "do not send")


def test_a_repeated_name_is_refused(tmp_path):
    assert 'both named "x"' in draft_refusal(write(tmp_path, "x,x\n1.5,2.5\n3.5,4.5\n"))


def test_a_header_of_numbers_needs_confirming(tmp_path):
    text = "2030,2031\n" + "1.5,2.5\n3.5,4.5\n" * 5
    assert "header_row = 1" in draft_refusal(write(tmp_path, text))
    assert list(drafted(write(tmp_path, text, "header_row = 1")).columns) == ["2030", "2031"]


def test_the_site_file_shapes_the_draft_and_fits_it(tmp_path):
    site = """absent = ["weight"]
    [columns.disease]
    source = "num"
    recode = { 0 = "no", 1 = "yes", 2 = "unsure" }
    [columns.chol]
    missing = [0]
    [columns.dose]
    scale = 0.1"""
    draft = draft_study([write(tmp_path, "num,chol,dose\n" + "0,0,1\n1,0,2\n" * 10, site)])
    columns = parse_study(draft.text).columns
    assert {name: c.categories for name, c in columns.items()} == {
        "disease": ("no", "yes", "other"),
        "dose": (),
    }
    assert_mentions("\n".join(draft.notices), '"chol": it is blank', '"weight" absent')


def test_frames_and_workbooks_draft_alike(tmp_path):
    columns = USUAL | {"flag": [True, False] * 30, "code": [3, 6, 7] * 20}
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    expected = draft_study([table(tmp_path, **columns)]).text
    for source in (pl.DataFrame(columns), write_xlsx(tmp_path / "a.xlsx", data=rows)):
        assert draft_study([source]).text == expected
    assert draft_study([pd.DataFrame(columns)]).text.lower() == expected.lower()


def test_kept_columns_are_the_targets(tmp_path):
    path = table(tmp_path, rank=list(ROWS), site=["Leeds"] * 60)
    assert drafted(path, keep=["RANK"]).targets == ("rank",)
    assert_mentions(draft_refusal(path, keep=["site"]), '"site"', "constant")
    assert "Did you mean kind?" in draft_refusal(path, keep=["knid"])


def test_a_stray_word_among_numbers_is_reported(tmp_path):
    path = table(tmp_path, size=["n.d.", *map(str, USUAL["size"][1:])])
    assert 'row 2, column "size": "n.d." is not a number' in draft_refusal(path)


def test_too_little_to_draft(tmp_path):
    assert "needs two columns" in draft_refusal(write(tmp_path, "x,c\n1.5,a\n2.5,b\n"))
    assert "two or more named columns" in draft_refusal(write(tmp_path, "x\n1\n2\n"))
    assert "at least one" in draft_refusal()
