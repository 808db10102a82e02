"""Real public files, through `init`, `check` and a secure rehearsal."""

import gzip
import json
import shutil
import subprocess
import sys

import fastexcel
import pytest
from reading_samples import SHARED_DATA, needs_shared_data, write_site, write_xlsx

from hushrules.app.cli import main
from hushrules.examples import EXAMPLES
from hushrules.study.loading import load_study

pytestmark = needs_shared_data

MESSY = SHARED_DATA / "messy"
BANK_STUDY = EXAMPLES["bank"][0]
ADULT_HEADER = (
    "age workclass fnlwgt education education_num marital_status occupation relationship race "
    "sex capital_gain capital_loss hours_per_week native_country income"
)


@pytest.fixture
def hushrules(monkeypatch, capfd):
    """Runs the command in this process, which spares an interpreter's start each time."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["hushrules", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            main()
        output = capfd.readouterr()
        assert end.value.code == 0, output.err
        return output.out

    return run


def rehearse(*arguments):
    command = [sys.executable, "-m", "protocols.mine", "-M3", "--json", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def whole_and_halves(name, folder):
    """The file as a site would give it, and the same split between two holders."""
    if name == "deaths.xlsx":  # its two sheets are alike
        copies = [folder / f"{sheet}.xlsx" for sheet in ("arts", "other")]
        return MESSY / name, [
            write_site(shutil.copy(MESSY / name, copy), f'sheet = "{copy.stem}"') for copy in copies
        ]
    if name.endswith(".xls"):
        frame = fastexcel.read_excel(MESSY / name).load_sheet(0, dtypes="string").to_polars()
        return MESSY / name, [
            write_xlsx(folder / f"{at}.xlsx", data=[frame.columns, *frame.rows()[at::2]])
            for at in (0, 1)
        ]
    is_adult = name == "adult.data.gz"
    data = (MESSY / name).read_bytes()
    lines = (gzip.decompress(data) if is_adult else data).splitlines(keepends=True)
    header, rows = ([], lines) if is_adult else (lines[:1], lines[1:])
    paths = [folder / f"{part}.csv" for part in ("whole", "even", "odd")]
    for path, part in zip(paths, (rows, rows[0::2], rows[1::2]), strict=True):
        path.write_bytes(b"".join(header + part))
    if is_adult:
        paths = [write_site(path, f"header = {ADULT_HEADER.split()}") for path in paths]
    return paths[0], paths[1:]


@pytest.mark.parametrize(
    ("name", "target", "rows", "columns"),
    [
        ("bank.csv", "y", 4521, 17),
        ("SeoulBikeData.csv", "Seasons", 8760, 13),
        ("deaths.xlsx", "Has kids", 10, 3),
        ("winequality-red.csv", "alcohol", 1599, 12),
        ("winequality-white.csv", "alcohol", 4898, 12),
        ("adult.data.gz", "income", 32561, 15),
        ("titanic3.xls", "survived", 1309, 10),
    ],
)
def test_init_check_and_rehearsal(tmp_path, hushrules, name, target, rows, columns):
    whole, halves = whole_and_halves(name, tmp_path)
    study = tmp_path / "study.toml"
    draft = hushrules("init", whole)
    study.write_text(draft.replace("min_sites = 3", "min_sites = 2"), encoding="utf-8")
    assert len(load_study(study).columns) == columns
    assert f"{rows:,} rows" in hushrules("check", "--study", study, "--data", whole)
    options = ["--study", study, "--target", target, "--data", *halves]
    secure = rehearse(*options)
    assert secure["rows"] == (20 if name == "deaths.xlsx" else rows - rows % 10)
    assert bool(secure["rules"]) == (name != "deaths.xlsx")  # twenty rows support none
    assert secure["rules"] == json.loads(hushrules("mine", "--json", *options))["rules"]


def test_the_bank_study_finds_rules_for_the_rare_outcome(hushrules):
    output = hushrules("mine", "--json", "--study", BANK_STUDY, "--data", MESSY / "bank.csv")
    rules = json.loads(output)["rules"]
    assert {tuple(rule["then"]) for rule in rules} == {("y", "yes")}
    assert [["poutcome", "success"]] in [rule["if"] for rule in rules]
