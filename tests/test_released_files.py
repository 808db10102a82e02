"""What a release stored must open, whole, in every later one. Never edit these samples."""

import json

import pytest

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
    mined = hushrules.mine([folder / "first.csv", folder / "site.toml"], folder / "study.toml")
    for field in ("rows", "columns", "rules", "fillings", "settings"):
        assert getattr(mined, field) == getattr(stored, field)
