"""What a release stored must open, whole, in every later one. Never edit these samples."""

import json

import pytest
from msgspec.structs import replace

import hushrules
from harness import TESTS

RELEASES = pytest.mark.parametrize(
    "folder", sorted((TESTS / "data" / "released").iterdir()), ids=lambda folder: folder.name
)


@RELEASES
@pytest.mark.parametrize("name", ["rules.json", "model.json"])
def test_results_and_models_open_whole(folder, name):
    stored = json.loads((folder / name).read_text())
    assert json.loads(hushrules.load(folder / name).to_json()) == stored


@RELEASES
def test_study_and_site_files_mean_what_they_did(folder):
    stored = hushrules.load(folder / "rules.json")
    tables = [folder / "first.csv", folder / "site.toml"]
    study = hushrules.load_study(folder / "study.toml")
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


@RELEASES
def test_stored_rules_give_the_answers_that_they_did(folder):
    answers = hushrules.predict(hushrules.load(folder / "rules.json"), folder / "first.csv")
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
