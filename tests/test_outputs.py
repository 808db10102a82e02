"""What the commands print and save."""

import csv
import json
import re
import stat
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import HUSHRULES, MINE, run, run_json
from hushrules import InputError
from hushrules.base.saving import Staging

AWKWARD = ["<script>", "=1+1", "[red]", "None", "\x1b[2J"]


def write_tables(folder, values, outcomes):
    study = 'targets = ["=y"]\n[privacy]\nmin_sites = 2\n'
    study += f'[columns.x]\ntype = "category"\nvalues = {json.dumps(values)}\n'
    study += f'[columns."=y"]\ntype = "category"\nvalues = {json.dumps(values)}\n'
    (folder / "study.toml").write_text(study)
    for name in ("a.csv", "b.csv"):
        (folder / name).write_text("x,=y\n" + "".join(f"{x},{y}\n" for x, y in outcomes) * 6)
    return ["--study", "study.toml", "--data", "a.csv", "b.csv"]


def test_out_saves_a_shareable_result_and_private_views_apart(tmp_path):
    out = tmp_path / "new" / "result"
    done = run(*MINE, "-M4", "--json", "--out", out)
    assert done.stdout == (out / "rules.json").read_text()
    names = {"rules.json", "rules.csv", "report.html", "ledger.jsonl", "private-do-not-share"}
    assert {path.name for path in out.iterdir()} == names
    views = sorted((out / "private-do-not-share").iterdir())
    assert [view.name for view in views] == [f"site-view-party{i}.html" for i in range(3)]
    assert {stat.S_IMODE(view.stat().st_mode) for view in views} == {0o600}
    assert done.stderr.count("Private to this site") == 3

    result = json.loads(done.stdout)
    assert result["joint_run"]["holders"] == [0, 1, 2]
    assert result["columns"]["petal_length"]["knots"] == [1.0, 3.95, 6.9]
    with (out / "rules.csv").open() as file:
        assert [float(row["p"]) for row in csv.DictReader(file)] == [
            r["p"] for r in result["rules"]
        ]
    ledger = list(map(json.loads, (out / "ledger.jsonl").read_text().splitlines()))
    assert [entry["values"] for entry in ledger[:2]] == [[1, 1, 1, 0], [150]]
    kinds = {"holders", "rows", "units", "knots", "rules", "masked"}
    assert {entry["kind"] for entry in ledger} == kinds

    for command in ([*MINE, "-M3"], [*HUSHRULES, "mine"]):
        assert "never replaced" in run(*command, "--out", out, status=2).stderr
    assert done.stdout == (out / "rules.json").read_text()
    run(*HUSHRULES, "report", out / "rules.json", cwd=tmp_path)
    assert (tmp_path / "report.html").read_text() == (out / "report.html").read_text()
    assert "exists" in run(*HUSHRULES, "report", out / "rules.json", cwd=tmp_path, status=2).stderr


def test_a_bad_out_is_refused_before_the_run(tmp_path):
    (tmp_path / "file").touch()
    assert "is a file" in run(*MINE, "-M3", "-I0", "--out", tmp_path / "file", status=2).stderr


def test_a_result_that_appears_during_a_run_is_kept_and_so_is_ours(tmp_path):
    with pytest.raises(InputError, match="Another result appeared"), Staging(tmp_path) as staging:
        staging.write({"rules.json": "ours"})
        (tmp_path / "rules.json").write_text("theirs")
    assert sorted(path.read_text() for path in tmp_path.rglob("rules.json")) == ["ours", "theirs"]


def test_a_failure_during_a_write_in_another_thread_leaves_nothing(tmp_path):
    halfway = threading.Event()

    class SlowFiles(dict):
        def items(self):
            yield "first", "text"
            halfway.set()
            time.sleep(0.2)
            assert list(tmp_path.iterdir()), "cleared away under the writer"
            yield "second", "text"

    with ThreadPoolExecutor() as pool, pytest.raises(KeyError), Staging(tmp_path) as staging:
        writing = pool.submit(staging.write, SlowFiles())
        halfway.wait()
        raise KeyError
    writing.result()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_standard_output_is_an_error():
    with open("/dev/full", "w") as full:
        assert "No space left" in run(*HUSHRULES, "mine", stdout=full, status=2).stderr


def test_no_rules_is_a_result_with_a_hint(tmp_path):
    arguments = write_tables(tmp_path, ["p", "q"], ["pp", "pq", "qp", "qq"])
    done = run(*MINE, "-M3", *arguments, cwd=tmp_path)
    assert done.stdout.splitlines() == [
        "study: 0 rules from 40 rows",
        "",
        "Counts are rounded down to steps of 5 rows, the total to 10.",
    ]
    assert "The search found no condition that passed its tests." in done.stderr
    assert "Under about 200 rows" in done.stderr and "Try a lower" not in done.stderr


def test_users_text_stays_text(tmp_path):
    arguments = write_tables(tmp_path, AWKWARD, [(value, value) for value in AWKWARD])
    table = run(*MINE, "-M3", *arguments, "--out", "out", cwd=tmp_path).stdout
    for shown in [*AWKWARD[:4], "\\x1b[2J"]:
        assert f"rows with x = {shown} are =y = {shown}\n" in table
    assert "≥ 0.66" in table and "lower bound" in table
    with (tmp_path / "out" / "rules.csv").open() as file:
        assert [row["then"] for row in csv.DictReader(file)][:4] == [
            f"'=y = {v}" for v in AWKWARD[:4]
        ]
    applied = run(*HUSHRULES, "apply", "out/rules.json", "--data", "a.csv", cwd=tmp_path).stdout
    predicted = [row["predicted"] for row in csv.DictReader(applied.splitlines())]
    assert predicted[:4] == ["<script>", "'=1+1", "[red]", "None"]
    assert "\x1b" not in table + applied + (tmp_path / "out" / "rules.csv").read_text()


def test_the_table_explains_each_term():
    table = run(*HUSHRULES, "mine").stdout
    assert "petal_length  small ≤ 1, middle = 3.95, large ≥ 6.9" in table


def test_the_report_tallies_what_the_ledger_holds(tmp_path):
    arguments = write_tables(tmp_path, ["p", "q"], ["pp", "qq"] * 3)
    run(*MINE, "-M3", *arguments, "--out", "out", cwd=tmp_path)
    *entries, _ = map(json.loads, (tmp_path / "out" / "ledger.jsonl").read_text().splitlines())
    answers = sum(len("".join(re.findall('"([01]*)"', json.dumps(e["values"])))) for e in entries)
    report = (tmp_path / "out" / "report.html").read_text()
    assert f"this run opened {answers:,} answers of yes or no" in report
    assert "<td>Which parties bring a table.</td><td>0</td><td>3</td>" in report
    assert "Allowed, but not needed" not in report


@pytest.mark.parametrize(
    ("absent_columns", "absences"), [("infer", [{"party": 2, "columns": ["x"]}]), ("skip", [])]
)
def test_who_lacks_a_column_is_in_the_result_only_if_it_was_opened(
    absent_columns, absences, tmp_path
):
    arguments = [*write_tables(tmp_path, ["p", "q"], ["pp", "pq", "qp", "qq"]), "c.toml"]
    with (tmp_path / "study.toml").open("a") as study:
        study.write(f'[mining]\nabsent_columns = "{absent_columns}"\n')
    (tmp_path / "c.csv").write_text("=y\n" + "p\nq\n" * 12)
    (tmp_path / "c.toml").write_text('path = "c.csv"\nabsent = ["x"]\n')
    for command in ([*MINE, "-M4"], [*HUSHRULES, "mine"]):
        result = run_json(*command, *arguments, cwd=tmp_path)
        assert (result["absences"], result["fillings"]) == (absences, [])
