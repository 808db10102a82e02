"""A study's cohort, dates, wording and hypotheses, as they are loaded."""

import json

import msgspec
import numpy as np
import polars as pl
import pytest

import hushrules
from hushrules.base.errors import InputError
from hushrules.study.loading import parse_study
from hushrules.study.settings import Study

COLUMNS = """
[columns]
age = { type = "number" }
cp = { type = "category", values = [1, 4], meanings = { "4" = "no chest pain" } }
ill = { type = "category", values = ["no", "yes"] }
ward = { type = "category", values = ["east", "west"], mine = false }
admitted = { type = "date" }
discharged = { type = "date" }
born = { type = "date" }
stay = { type = "number", days_between = ["Admitted", "discharged"] }
"""
QUESTION = """
[cohort]
admitted = { min = 2025-01-01 }
AGE = { min = 18 }
ward = { values = ["East"] }
[[hypotheses]]
if = [["cp", "No chest pain"], ["age", "not small"]]
then = ["ill", "yes"]
"""


def stated(condition, then='["ill", "yes"]'):
    return f"[[hypotheses]]\nif = {condition}\nthen = {then}\n"


def test_a_question_is_loaded_in_the_studys_spelling_and_travels_whole():
    study = parse_study(QUESTION + COLUMNS)
    assert list(study.columns) == list(study.targets) == ["age", "cp", "ill", "stay"]
    assert study.needed_columns.keys() == study.all_columns.keys() - {"born"}
    assert study.columns["stay"].days_between == ("admitted", "discharged")
    assert study.cohort["ward"].values == ("east",)
    assert study.cohort["admitted"].bounds == (20089, float("inf"))
    assert study.hypotheses[0].conditions == (("age", "not small"), ("cp", "4"))
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(study), type=Study) == study


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cohort = 1", "cohort: expected a table"),
        ("cohort.agee = { min = 1 }", "Did you mean age?"),
        ("cohort.age = 18", "Write it like age = { min = 18"),
        ("cohort.age = {}", "does not fit a number"),
        ("cohort.age = { min = 2025-01-01 }", "does not fit a number"),
        ("cohort.age = { minimum = 1 }", "Did you mean min?"),
        ("cohort.age = { min = nan }", "finite ends"),
        ("cohort.age = { min = 9, max = 1 }", "min above its max"),
        ("cohort.born = { min = 2025 }", "does not fit a date"),
        ("cohort.born = { min = 2025-01-01T10:00:00 }", "got a date with a time"),
        ("cohort.ward = { min = 1 }", 'like ward = { values = ["east"] }'),
        ('cohort.ward = { values = ["eastt"] }', "Did you mean east?"),
        ('targets = ["ward"]', "ward has mine = false"),
        ('mining.adjust = ["born"]', "born is a date"),
        ("unmined = {}", "unknown key unmined"),
        ('mining = { search = "none", absent_columns = "infer" }', "never evidence"),
        ('mining.search = "none"', "has no [[hypotheses]]"),
        ("hypotheses = [1]", "must have just the keys"),
        ("[hypotheses]", "as [[hypotheses]]"),
        (stated('["cp", 4]'), 'if = [["column", "value"]]'),
        (stated("[]"), "1 to 10 conditions"),
        (stated('[["cp", 5]]'), 'cp has no value "5"'),
        (stated('[["ill", "no"]]'), "given twice"),
        (stated('[["cp", 1]]', '["age", "not small"]'), 'age has no value "not small"'),
        (stated('[["cp", 1]]') * 2, "repeats hypotheses[0]"),
        (stated('[["cp", 1]]') * 101, "the limit is 100"),
        ('mining.adjust = ["cp"]\n' + stated('[["cp", 1]]'), "cp is held fixed"),
        ('knots_from = "nowhere.json"', "knots_from: Cannot read"),
    ],
    ids=lambda text: text[:40],
)
def test_a_wrong_question_is_refused_with_its_remedy(text, message):
    with pytest.raises(InputError) as raised:
        parse_study(f"{text}\n{COLUMNS}").read_by("mine")
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ('type = "date", mine = true', "never mined"),
        ('type = "date", range = [1, 2]', "range does not apply to a date"),
        ('type = "number", meanings = { a = "b" }', "meanings does not apply"),
        ('type = "number", days_between = ["born", "age"]', "two columns of type"),
        ('type = "number", days_between = ["born", "born"]', "two columns of type"),
        ('type = "category", values = [1], meanings = { 2 = "b" }', 'no value "2"'),
        ('type = "category", values = [1, 2], meanings = { 2 = "1" }', "given twice"),
        (f'type = "number", unit = "{"x" * 201}"', "over 200 characters"),
    ],
    ids=lambda text: text[:40],
)
def test_a_wrong_column_is_refused(column, message):
    with pytest.raises(InputError) as raised:
        parse_study(f"{COLUMNS}x = {{ {column} }}")
    assert message in str(raised.value)


def test_the_fingerprint_covers_the_question_and_an_older_study_keeps_its_own():
    texts = [QUESTION, QUESTION.replace("18", "19"), QUESTION.replace("not small", "large"), ""]
    assert len({parse_study(text + COLUMNS).read_by("mine").fingerprint() for text in texts}) == 4
    older = parse_study({"columns": {"a": {"type": "number"}, "b": {"type": "number"}}})
    released = "82ee2ac151da920e86f6a32c1a15ec2f36627d615f604d155cdd0a605fe3f677"
    assert older.read_by("mine").fingerprint() == released


def test_an_earlier_results_knots_become_the_studys_own(tmp_path):
    age = {"knots": [0, 0, 7], "labels": ["small", "middle", "large"], "tails": [0, 9]}
    (tmp_path / "rules.json").write_text(json.dumps({"columns": {"Age": age}}))
    study = parse_study('knots_from = "rules.json"' + COLUMNS, folder=tmp_path)
    assert (study.columns["age"].knots, study.columns["age"].tails) == ((0, 0, 7), (0, 9))
    assert study.columns_without_knots == ["stay"]
    (tmp_path / "rules.json").write_text(json.dumps({"columns": {"age": age | {"knots": [2, 1]}}}))
    with pytest.raises(InputError, match="knots of age are damaged"):
        parse_study('knots_from = "rules.json"' + COLUMNS, folder=tmp_path)


def test_next_quarters_rules_keep_their_terms_and_apply_to_dates(tmp_path):
    def quarter(longest):
        days = np.random.default_rng(longest).integers(0, longest, 1200)
        start = np.full(1200, np.datetime64("2025-01-01"))
        ill = np.where(days > 20, "yes", "no")
        return pl.DataFrame(
            {"age": 50, "cp": 1, "ill": ill, "admitted": start, "discharged": start + days}
        )

    study = parse_study('targets = ["ill=yes"]' + COLUMNS)
    hushrules.save(first := hushrules.mine(quarter(40), study), tmp_path / "rules.json")
    fixed = parse_study('knots_from = "rules.json"\ntargets = ["ill"]' + COLUMNS, folder=tmp_path)
    before, after = (r.columns["stay"] for r in (first, hushrules.mine(quarter(90), fixed)))
    assert after == msgspec.structs.replace(before, fixed=True) and before.tails
    assert hushrules.mine(quarter(90), study).columns["stay"].knots != before.knots
    assert hushrules.predict(hushrules.load(tmp_path / "rules.json"), quarter(90)).accuracy > 0.9
