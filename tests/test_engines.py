"""`--engine mpyc` against the default engine."""

import re
import sys

import pytest

from harness import HEART_SITES, MINE, heart_folder, run_json
from hushrules.examples import HEART_STUDY, IRIS_STUDY, IRIS_TABLES
from hushrules.report.methods import methods_paragraph
from hushrules.rules.result import load_result

MPYC_ALONE = [sys.executable, "-m", "programs.mpyc_alone", "--engine", "mpyc"]


def few_columns(study, names, settings):
    """MPyC's comparison takes milliseconds, so these runs keep to a part of the study."""
    tables = re.findall(r"^\[columns\.(\w+)\](.*?)(?=^\[|\Z)", study.read_text(), re.M | re.S)
    kept = "".join(f"[columns.{name}]{body}" for name, body in tables if name in names)
    return f'targets = ["{names[-1]}"]\n{settings}\n{kept}'


def iris(folder, settings):
    text = few_columns(IRIS_STUDY, ["petal_length", "petal_width", "class"], settings)
    (folder / "few.toml").write_text(text + "[privacy]\nmin_rows = 0\ndigits = 2\n")
    return ["--study", folder / "few.toml", "--data", *IRIS_TABLES]


def heart(folder, settings):
    text = few_columns(HEART_STUDY, ["sex", "cp", "exang", "disease"], settings)
    (heart_folder(folder) / "few.toml").write_text(text)
    for site in HEART_SITES:
        description = (folder / site).read_text()
        (folder / site).write_text(re.sub(r"\[columns\.(trestbps|chol)\]\n.*\n", "", description))
    return ["--study", folder / "few.toml", "--data", *(folder / s for s in HEART_SITES[:3])]


def findings(result):
    return {key: result[key] for key in result.keys() - {"date", "joint_run", "versions"}}


@pytest.mark.parametrize("search", ["tested", "thesis"])
@pytest.mark.parametrize("data", [iris, heart])
def test_mpycs_own_protocols_give_the_same_result(data, search, tmp_path):
    study = data(
        tmp_path, f'[mining]\nsearch = "{search}"\nmax_conditions = 2\npartition = "range"'
    )
    ours = run_json(*MINE, "-M3", *study, "--out", tmp_path / "ours")
    theirs = run_json(*MPYC_ALONE, "-M3", *study, "--out", tmp_path / "theirs")
    assert ours["rules"] and findings(theirs) == findings(ours)
    for folder, words in (("ours", "hushrules' own protocols"), ("theirs", "library's own")):
        assert words in methods_paragraph(load_result(tmp_path / folder / "rules.json"))
