"""Comparing rules, inferring absent columns, applying rules, and the Python API."""

import csv
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import hushrules
import protocols
import thesis
from benchmarks.insight import by_target
from cases import KNOTTED, KNOWN_CASES, small_case
from harness import HUSHRULES, MINE, run, run_json
from hushrules.examples import IRIS_STUDY, IRIS_TABLES
from hushrules.mining.filling import Task, choose_fillings, plan_tasks
from hushrules.mining.site_view import site_view
from hushrules.rules.prediction import answer
from hushrules.rules.result import GroupRules
from hushrules.rules.rule import Rule
from hushrules.rules.similarity import compare_rules
from hushrules.study.settings import Comparison
from hushrules.study.table import Table
from hushrules.study.terms import ColumnTerms
from secure_cases import MODES


def rule(conditions, target, p=0.8, c=0.5):
    return Rule(tuple(conditions), target, "Most", 1, p, c, 0.5, ())


@pytest.fixture(scope="module")
def iris():
    return hushrules.mine(list(IRIS_TABLES), IRIS_STUDY)


@pytest.mark.parametrize("party", [1, 2, 3])
def test_compare_reproduces_the_thesis(party, iris, tmp_path):
    hushrules.save(hushrules.mine(IRIS_TABLES[party - 1], IRIS_STUDY), tmp_path / "own.json")
    hushrules.save(iris, tmp_path / "joint.json")
    command = [*HUSHRULES, "compare", tmp_path / "own.json", tmp_path / "joint.json"]
    found, printed = run_json(*command), thesis.expected(f"compare_party{party}")
    for side in ("only_first", "only_second"):
        thesis.assert_printed(found[side], printed[side])
    lines = run(*command).stdout.splitlines()
    assert lines[0] == f"Similarity: {found['similarity']:.3f}"
    assert len(lines) == 3 + len(printed["only_first"]) + len(printed["only_second"])


def test_similarity_by_hand():
    short, outcome = rule([("a", "1")], ("y", "1")), ("y", "1")
    long = rule([("b", "1"), ("a", "1")], outcome, p=0.9, c=0.3)
    elsewhere = rule([("a", "1")], ("y", "2"))
    difference = compare_rules([short], [long, elsewhere], Comparison())
    assert difference.similarity == pytest.approx(2 * (2 / 3 * (0.7 * 0.9 + 0.3 * 0.8)) / 3)
    assert (difference.only_first, difference.only_second) == ((), (elsewhere,))
    assert compare_rules([], [], Comparison()).similarity == 1
    assert compare_rules([short], [], Comparison()).only_first == (short,)


def test_the_site_view_uses_the_joint_knots_and_only_this_sites_rows():
    here = [(6, (1, "b")), (6, (2, "d"))]
    case = small_case(
        {"t": {"type": "number"}, "y": "bd"},
        [here, [(60, (1, "d")), (60, (9, "b"))]],
        partition="range",
    )
    view = site_view("here", case.study, case.table(0), case.reference())
    assert (view.local.rows, view.local.columns["t"].knots) == (12, (1, 5, 9))
    assert [r.sentence() for r in view.difference.only_first] == [
        "More than about 50% of rows with t = small are y = b"
    ]
    assert [r.premise for r in view.difference.only_second] == ["t = large", "t = small"]


@pytest.mark.parametrize("reveal", MODES)
def test_four_processes_reproduce_the_thesis_with_absent_columns(reveal, iris, tmp_path):
    printed, sites = thesis.expected("iris_partial"), []
    for table in thesis.data_files(printed):
        absent = [name for name in thesis.IRIS_COLUMNS if name not in pl.read_csv(table).columns]
        sites.append(tmp_path / f"{table.stem}.toml")
        sites[-1].write_text(f"path = '{table}'\nabsent = {absent}\n")
    study = thesis.write_study(tmp_path, printed, reveal)
    found = run_json(*MINE, "-M4", "--study", study, "--data", *sites, "--out", tmp_path / "out")

    def assert_same_set(rules, wanted, tolerance):
        ours, theirs = (
            {(frozenset(map(tuple, r["if"])), *r["then"]): (r["p"], r["c"]) for r in side}
            for side in (rules, wanted)
        )
        assert len(rules) == len(wanted)
        assert ours == {key: pytest.approx(pair, abs=tolerance) for key, pair in theirs.items()}

    first_party = [r for f in found["fillings"] if f["party"] == 0 for r in f["rules"]]
    assert_same_set(first_party, printed["party1_inference_rules"], 2e-5)
    assert_same_set(found["rules"], printed["rules"], 0.01)
    result = hushrules.load(tmp_path / "out" / "rules.json")
    assert by_target(result, iris) == pytest.approx(printed["similarity_to_iris_range"], abs=0.002)
    assert result.inferred_columns == tuple(thesis.IRIS_COLUMNS)
    reference = hushrules.mine(sites, study)
    assert (result.rules, result.fillings) == (reference.rules, reference.fillings)
    ledger = (tmp_path / "out" / "ledger.jsonl").read_text().splitlines()
    assert {"columns", "means", "inference"} < {json.loads(line)["kind"] for line in ledger}


def test_each_group_gets_its_largest_column_set():
    held = [frozenset(columns) for columns in ("abc", "aby", "bcy", "dy", "")]
    assert plan_tasks(held, list("abcdy"))[0, "y"] == [
        Task("y", (1,), ("a", "b")),
        Task("y", (1, 2), ("b",)),
        Task("y", (2,), ("b", "c")),
    ]
    assert not [party for party, _ in plan_tasks(held, list("abcdy")) if party == 4]


def test_of_like_rules_the_one_with_most_evidence_fills_and_then_the_first():
    tasks = [Task("y", (group,), ("a",)) for group in (1, 2, 3)]
    found = {
        task: GroupRules(*task, rows, (rule([("a", "1")], ("y", "1"), p),))
        for task, rows, p in zip(tasks, (10, 30, 20), (0.9, 0.6, 0.9), strict=True)
    }
    (filling,) = choose_fillings({(0, "y"): tasks}, found, {})
    assert [kept.p for kept in filling.rules] == [0.6]


@pytest.mark.parametrize("knots", [(0, 1, 5), (0, 0, 5), (2, 2, 2)])
def test_a_number_answer_is_the_centroid(knots):
    columns = {"x": ColumnTerms(values=("p", "q", "r")), "y": ColumnTerms(knots, ("s", "m", "l"))}
    rules = [
        rule([("x", "p")], ("y", label), p) for label, p in (("s", 0.9), ("l", 0.2), ("l", 0.3))
    ]
    rules.append(rule([("x", "q")], ("y", "s")))
    found, strength = answer(rules, "y", columns, Table({"x": np.arange(3, dtype=np.int16)}))
    grid = np.linspace(knots[0], knots[-1], 200_001)
    curves = np.array([[0.9, 0, 0.5], [0.8, 0, 0]]) @ columns["y"].memberships(grid)
    wanted = [2, 2] if knots[0] == knots[-1] else curves @ grid / curves.sum(axis=1)
    assert found.tolist() == pytest.approx([*wanted, np.nan], abs=1e-4, nan_ok=True)
    assert strength.tolist() == [0.9, 0.8, 0]


def test_apply_gives_answers_strengths_rules_and_accuracy(tmp_path):
    hushrules.save(KNOWN_CASES["beyond the outer knots"].reference(), tmp_path / "rules.json")
    (tmp_path / "new.csv").write_text("id,t,y\nA,0,b\nB,1.5,d\n\nC,3,d\nD,?,b\nE,9,\n")
    done = run(
        *HUSHRULES, "apply", "rules.json", "--data", "new.csv", "--target", "Y", cwd=tmp_path
    )
    rows = list(csv.DictReader(done.stdout.splitlines()))
    assert [(r["predicted"], r["strength"], r["rules"], r["actual"]) for r in rows] == [
        ("b", "1.0", "t = small -> y = b", "b"),
        ("b", "0.5", "t = small -> y = b", "d"),
        ("", "", "", "d"),
        ("", "", "", "b"),
        ("d", "1.0", "t = large -> y = d", ""),
    ]
    assert [r["row"] for r in rows] == ["2", "3", "5", "6", "7"]
    assert "Answered 3 of 5 rows (60.0%). Accuracy on those with a true value: 50.0%" in done.stderr


def test_a_tie_between_values_goes_to_the_first():
    case = small_case({"t": KNOTTED, "y": "db"}, [[(4, (0, "b")), (4, (3, "d"))]])
    answers = hushrules.predict(case.reference(), pl.DataFrame({"t": [1.4, 1.5]}))
    assert answers.frame["predicted"].to_list() == ["b", "d"]
    assert (answers.answered, answers.accuracy) == (1, None)


def test_apply_reports_the_error_of_a_number(iris):
    answers = hushrules.predict(iris, IRIS_TABLES[0], "petal_length")
    truth = pl.read_csv(IRIS_TABLES[0])["petal_length"]
    assert answers.mean_error == pytest.approx((answers.frame["predicted"] - truth).abs().mean())
    assert answers.mean_error < (truth - truth.median()).abs().mean()  # the best constant's


def test_apply_says_what_it_lacks(iris):
    with pytest.raises(hushrules.InputError, match="--target"):
        hushrules.predict(iris, IRIS_TABLES[0])
    with pytest.raises(hushrules.InputError, match="petal_width"):
        hushrules.predict(iris, pl.read_csv(IRIS_TABLES[0]).drop("petal_width"), "class")


def test_the_api_from_data_frames_to_a_saved_result(iris, tmp_path):
    frames = [pd.read_csv(path) for path in IRIS_TABLES]
    assert hushrules.mine(pd.concat(frames), IRIS_STUDY) == iris
    secure = protocols.rehearse(frames, IRIS_STUDY, parties=4)
    assert (secure.rules, secure.joint_run.parties) == (iris.rules, 4)
    assert hushrules.to_frame(secure)["p"].to_list() == [rule.p for rule in iris.rules]
    hushrules.save(secure, tmp_path / "rules.json")
    assert hushrules.load(tmp_path / "rules.json") == secure
    with pytest.raises(hushrules.InputError, match="exists"):
        hushrules.save(iris, tmp_path / "rules.json")
    hushrules.save(iris, tmp_path / "rules.json", overwrite=True)
    assert hushrules.load(tmp_path / "rules.json") == iris
    with pytest.raises(hushrules.InputError, match="At least two parties"):
        protocols.rehearse(frames[:1])


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text[:200], "is not JSON"),
        (lambda text: text.replace('"digits": 6', '"digits": -1'), "privacy.digits has -1"),
        (lambda text: text.replace("6.1, 7.9]", "6.1, Infinity]"), "needs finite, rising knots"),
        (lambda text: "[]", "does not hold a JSON object"),
        (lambda text: text.replace('"format": 2', '"format": 3'), "upgrade hushrules"),
        (lambda text: text.replace('"p": 0.6', '"p": 6.', 1), r"rules\[0\].p"),
        (lambda text: text.replace('"values": ["setosa"', '"values": ["x"'), "class = setosa"),
    ],
)
def test_a_damaged_result_is_refused(edit, message, iris, tmp_path):
    (tmp_path / "rules.json").write_text(edit(iris.to_json()))
    with pytest.raises(hushrules.InputError, match=message):
        hushrules.load(tmp_path / "rules.json")
