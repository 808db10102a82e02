"""What a release stored must open, whole, in every later one. Never edit these samples."""

import json

import msgspec
import pytest
from msgspec.structs import replace

import hushrules
from harness import TESTS
from hushrules.privacy.history import History

RELEASED = TESTS / "data" / "released"
FIRST = RELEASED / "0.1.0"


@pytest.mark.parametrize(
    "path", sorted(RELEASED.glob("*/*.json")), ids=lambda path: f"{path.parent.name}/{path.name}"
)
def test_results_and_models_open_whole(path):
    assert json.loads(hushrules.load(path).to_json()) == json.loads(path.read_text())


@pytest.mark.parametrize("release", ["0.2.0", "0.3.0"])
def test_a_history_opens_whole(release):
    history = History(RELEASED / release / "north.key")
    stored = list(map(json.loads, history.path.read_text().splitlines()))
    assert len(stored) == 2 and json.loads(msgspec.json.encode(history.runs())) == stored


def test_study_and_site_files_mean_what_they_did():
    stored = hushrules.load(FIRST / "rules.json")
    tables = [FIRST / "first.csv", FIRST / "site.toml"]
    study = hushrules.load_study(FIRST / "study.toml")
    assert hushrules.mine(tables, study).columns.keys() == stored.columns.keys()
    # These two are the changelog's steps for a study that is to run as it did.
    study = replace(
        study,
        mining=replace(study.mining, search="thesis"),
        privacy=replace(study.privacy, min_sites=2),
    )
    mined = hushrules.mine(tables, study)
    assert mined.settings == stored.settings
    assert mined.columns | {"age": None} == stored.columns | {"age": None}
    # Counts and knots are rounded now, so the exact ones are compared without the controls.
    exact = hushrules.mine(tables, replace(study, privacy=replace(study.privacy, min_rows=0)))
    assert (exact.rows, exact.columns) == (stored.rows, stored.columns)
    assert [(f.party, f.column, f.mean) for f in exact.fillings] == [
        (f.party, f.column, f.mean) for f in stored.fillings
    ]
    assert {(r.conditions, r.target) for r in exact.rules} == {
        (r.conditions, r.target) for r in stored.rules
    }


def test_stored_rules_give_the_answers_that_they_did():
    answers = hushrules.predict(hushrules.load(FIRST / "rules.json"), FIRST / "first.csv")
    assert answers.frame["predicted"].to_list() == ["no"] * 4 + ["yes"] * 4
    assert answers.frame["strength"].to_list() == [
        0.762,
        0.762,
        0.762,
        0.719781,
        0.768136,
        0.758203,
        0.772,
        0.76,
    ]
