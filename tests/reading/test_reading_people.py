"""Rows stand for people: one person's many rows must not pass for many people."""

import pandas as pd
import polars as pl
import pytest
from msgspec.structs import replace
from reading_samples import (
    NUMBER,
    assert_mentions,
    category,
    cells,
    refusal,
    study_of,
    write,
    write_site,
    write_xlsx,
)

import hushrules
from hushrules.base.errors import InputError
from hushrules.collaboration.hub_method import read_anchors
from hushrules.collaboration.summary import read_held_out
from hushrules.drafting.draft import draft_study
from hushrules.reading.description import describe_table
from hushrules.reading.formats import text_file
from hushrules.reading.reader import read_table
from hushrules.study.loading import parse_study
from hushrules.study.settings import Collaboration, Privacy

STUDY = study_of(job=category("clerk", "nurse", "pilot"), hiv=category("no", "yes"))
UNGUARDED = replace(STUDY, privacy=Privacy(min_rows=0))
ROWS = [("P1", "pilot", "yes")] * 12 + [
    (f"P{at}", ("clerk", "nurse")[at % 2], "yes" if at % 8 < 2 else "no") for at in range(2, 50)
]
FIRST = 'person = "patient_id"\nrepeats = "first"'


def frame(name="patient_id", keys=None):
    table = pl.DataFrame(ROWS, schema=[name, "job", "hiv"], orient="row")
    return table if keys is None else table.with_columns(pl.Series(name, keys))


def saved(folder, site=None, **options):
    return write(folder, frame(**options).write_csv(), site)


def premises(source, study):
    return [rule.conditions for rule in hushrules.mine(source, study, target="hiv").rules]


def test_one_patient_makes_a_rule_only_without_the_control(tmp_path):
    pilot = (("job", "pilot"),)
    assert pilot in premises(saved(tmp_path), UNGUARDED)
    with pytest.raises(InputError, match="same person in several rows, such as 2 and 3"):
        premises(saved(tmp_path), STUDY)
    assert pilot not in premises(saved(tmp_path, FIRST), STUDY)


def test_nor_does_a_patient_whose_visits_lie_apart_under_a_number(tmp_path):
    table = frame("MRN", [700_001] * 12 + list(range(48))).sample(fraction=1, shuffle=True, seed=0)
    text, pilot = table.write_csv(separator=";"), (("job", "pilot"),)
    with pytest.raises(InputError, match="same person in several rows"):
        premises(write(tmp_path, text), STUDY)
    site = 'person = "MRN"\nrepeats = '
    assert pilot in premises(write(tmp_path, text, site + '"allowed"'), STUDY)
    assert pilot not in premises(write(tmp_path, text, site + '"last"'), STUDY)


def test_init_check_and_a_run_name_the_problem(tmp_path):
    path = saved(tmp_path)
    with pytest.raises(InputError) as checked:
        describe_table(path, STUDY)
    for message in (refusal(path, STUDY), str(checked.value), "".join(draft_study([path]).notices)):
        assert_mentions(message, 'person = "patient_id"', 'repeats = "first"')
    assert "49 rows" in describe_table(write_site(path, FIRST), STUDY)
    assert "will stop" not in "".join(draft_study([write_site(path, FIRST)]).notices)


@pytest.mark.parametrize("site", [None, FIRST, FIRST.replace("first", "allowed")])
def test_a_draft_counts_people(tmp_path, monkeypatch, site):
    monkeypatch.setattr(text_file, "_FIRST_BLOCK", 32)
    monkeypatch.setattr(text_file, "_BLOCK", 32)
    spellings = ["pilot", "Pilot", "PILOT", "pilot ", "piloT", "pILOT"] * 2
    jobs = pl.Series("job", spellings + [job for _, job, _ in ROWS[12:]])
    path = write(tmp_path, frame().with_columns(jobs).write_csv(), site)
    columns = parse_study(draft_study([path]).text).columns
    assert list(columns) == ["job", "hiv"]
    assert columns["job"].categories == ("clerk", "nurse", "other")
    assert "pilot" in draft_study([path], min_rows=0).text


@pytest.mark.parametrize(
    "name", ["CustomerID", "Record ID", "USUBJID", "MRN", "patient_nbr", "Subject", "id", "Name"]
)
def test_names_of_people(tmp_path, name):
    assert f'person = "{name}"' in refusal(saved(tmp_path, name=name), STUDY)


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("customer_type", [f"T{at % 12}" for at in range(60)]),
        ("patient_age", [at % 30 for at in range(60)]),
        ("ward_id", [at % 12 for at in range(60)]),
        ("first name", [f"Ann{at % 12}" for at in range(60)]),
        ("student", [0, 1] * 30),
        ("PID", ["no", "yes"] * 30),
        ("user", [at % 20 / 4 for at in range(60)]),
        ("subject", ["art", "maths", "music"] * 20),
        ("name", [f"Kelly, Mr. {at % 58}" for at in range(60)]),
        ("patient_id", [None, "NA", " ", *map(str, range(17))] + [None, "NA"] * 20),
    ],
)
def test_ordinary_columns_stop_nothing(tmp_path, name, keys):
    assert read_table(saved(tmp_path, name=name, keys=keys), STUDY).rows == 60


def test_a_person_s_key_tells_namesakes_apart():
    assert read_table(frame("name").with_row_index("patient_id"), STUDY).rows == 60
    assert '"name"' in refusal(frame("name").with_row_index("record_id"), STUDY)


def test_every_kind_of_source_is_checked(tmp_path):
    numbered = frame(keys=[1.0] * 12 + list(range(2, 50)))
    numbered.write_parquet(tmp_path / "a.parquet")
    book = write_xlsx(tmp_path / "a.xlsx", data=[numbered.columns, *numbered.rows()])
    spaced = saved(tmp_path, keys=["p1", " P1 ", *map(str, range(58))])
    for path, people in ((tmp_path / "a.parquet", 49), (book, 49), (spaced, 59)):
        assert "same person" in refusal(path, STUDY)
        assert read_table(write_site(path, FIRST), STUDY).rows == people


def test_a_data_frame_is_told_its_own_remedy():
    polars, pandas = frame(), pd.DataFrame(frame().to_dict(as_series=False))
    for table in (polars, pandas, pandas.set_index("patient_id")):
        assert_mentions(refusal(table, STUDY), 'drop_duplicates("patient_id")', "drop the column")
    assert read_table(pandas.drop_duplicates("patient_id"), STUDY).rows == 49
    assert read_table(polars.unique("patient_id"), STUDY).rows == 49
    assert read_table(polars.drop("patient_id"), STUDY).rows == 60


def test_the_site_file_has_the_last_word(tmp_path):
    for site in ("person = false", FIRST.replace("first", "allowed")):
        assert read_table(saved(tmp_path, site), STUDY).rows == 60
    assert "same person" in refusal(saved(tmp_path, 'person = "Akte"', name="Akte"), STUDY)
    assert read_table(saved(tmp_path, FIRST), UNGUARDED).rows == 49
    assert read_table(saved(tmp_path, FIRST), STUDY, by_person=False).rows == 60


@pytest.mark.parametrize(
    ("site", "expected"),
    [
        ('person = "patient"', 'no column "patient"'),
        ('repeats = "first"', "which column names the person"),
        ("person = true", "which column names the person"),
        ('person = "patient_id"\nrepeats = "mean"', '"first", "last" or "allowed"'),
    ],
)
def test_mistakes(tmp_path, site, expected):
    assert expected in refusal(saved(tmp_path, site), STUDY)


@pytest.mark.parametrize(
    ("text", "person"),
    [
        (
            "record_id,form,sex,sbp\n7,,m,\n7,bp,,160\n7,bp,,150\n3,,f,\n,,f,\n3,bp,,110\n",
            "record_id",
        ),
        ("sbp;sex;Subject\n160;;S7\n110;;S3\n;f;\n150;;S7\n;f;S3\n;m;S7\n;;S9\n;;S7\n", "Subject"),
    ],
)
def test_forms_in_rows_of_their_own_are_joined(tmp_path, text, person):
    study = study_of(sex=category("f", "m"), sbp=NUMBER)
    assert "same person" in refusal(write(tmp_path, text), study)
    site = f'person = "{person}"\nrepeats = '
    (notice,) = read_table(write(tmp_path, text, site + '"allowed"'), study).notices
    assert_mentions(notice, "never share a row", 'repeats = "first"')
    for which, sbp in (("first", 160), ("last", 150)):
        joined = cells(write(tmp_path, text, f'{site}"{which}"'), study)
        assert list(zip(*joined.values(), strict=True))[:3] == [("m", sbp), ("f", 110), ("f", None)]


@pytest.mark.parametrize("site", [None, FIRST])
def test_rows_to_predict_test_or_anchor_on_are_just_rows(tmp_path, site):
    path, study = saved(tmp_path, site), STUDY.with_targets(["hiv"])
    others = pl.concat([frame().drop("patient_id")] * 5)
    for result in (hushrules.mine(others, study), hushrules.collaborate([others] * 3, study)[0]):
        assert len(hushrules.predict(result, path).frame) == 60
    assert read_held_out(study, path)[0].rows == 60
    assert read_anchors(replace(study, collaboration=Collaboration(method="hub")), path).rows == 60
