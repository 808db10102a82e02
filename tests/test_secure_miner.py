"""The secure miner, in real processes, against the reference and the thesis."""

import json
import sys

import numpy as np
import polars as pl
import pytest

import hushrules
import protocols
import thesis
from benchmarks import workloads
from benchmarks.latency import mine_with_delay
from harness import HEART_SITES, HUSHRULES, MINE, TESTS, heart_folder, run, run_json
from secure_cases import CASE_LISTS, LOOKALIKES, MODES, every_stage_case


def mine_cases(name, parties, *flags, **options):
    program = TESTS / "programs" / "mine_cases.py"
    return json.loads(run(sys.executable, program, name, f"-M{parties}", *flags, **options).stdout)


@pytest.mark.parametrize(
    ("name", "parties", "flags"),
    [
        ("known", 3, []),
        ("random", 3, []),
        ("random", 4, []),
        ("random", 5, []),
        ("long", 3, ["--tiny-blocks"]),
        ("one long", 9, []),
        ("inferring", 4, []),
        ("many values", 3, ["--tiny-blocks"]),
        ("every stage", 3, ["--engine", "mpyc"]),
    ],
)
def test_secure_and_cleartext_results_are_identical(name, parties, flags):
    references = [case.reference() for case in CASE_LISTS[name](parties)]
    outcomes = mine_cases(name, parties, *flags)
    assert [outcome["result"] for outcome in outcomes] == [r.to_json() for r in references]
    assert sum(bool(reference.rules) for reference in references) >= len(references) / 2
    assert any(r.group_rules for r in references) == (name == "inferring")


def test_sites_that_only_dial_out_follow_every_stage():
    case = every_stage_case(4)
    joint = protocols.rehearse([pl.DataFrame(part) for part in case.parts], case.study, parties=3)
    assert joint.joint_run.sites == 4 and joint.rules == case.reference().rules
    assert {len(rule.conditions) for rule in joint.rules} == {1, 2, 3}


def test_two_splits_give_one_ledger_with_only_the_allowed_kinds():
    ledgers = [outcome["ledger"] for outcome in mine_cases("two splits", 3)]
    assert ledgers[0::2] == ledgers[1::2]
    for case, ledger in zip(CASE_LISTS["two splits"](3), ledgers, strict=True):
        entries = list(map(json.loads, ledger.splitlines()))
        allowed = {"rows", "spread", "rules", "masked"} | (
            {"knots"} if case.study.columns_without_knots else set()
        )
        if case.study.columns_of_unstated_scale:
            allowed |= {"units"}
        if case.study.privacy.reveal == "decisions":
            allowed |= {"coverage", "order", "winners"}
        assert {entry["kind"] for entry in entries} == allowed
        # An opened integer is a place among the terms, never a sum.
        numbers = [e["values"] for e in entries[:-1] if isinstance(e["values"][0], int)]
        terms = sum(column.term_count for column in case.study.columns.values())
        assert max(map(max, numbers)) <= terms


def test_data_sets_with_one_result_give_one_ledger_and_the_same_message_sizes(tmp_path):
    references = [[case.reference() for case in pair] for pair in LOOKALIKES.values()]
    assert all(first == second and first.rules for first, second in references)
    seen = []
    for name in ("lookalike 0", "lookalike 1"):
        outcomes = mine_cases(name, 3, "--sizes", cwd=tmp_path)
        seen.append((outcomes, [(tmp_path / f"sizes{i}.json").read_text() for i in range(3)]))
    assert seen[0] == seen[1]
    assert [outcome["result"] for outcome in outcomes] == [r.to_json() for r, _ in references]
    assert all(len(json.loads(sizes)) > 100 for sizes in seen[0][1])
    # The two do differ in ways that opening the decisions shows.
    first, second = mine_cases("lookalike decisions", 3)
    assert first["ledger"] != second["ledger"]


@pytest.mark.parametrize("reveal", MODES)
@pytest.mark.parametrize("name", ["iris_range", "iris_mean", "wine_range"])
def test_three_processes_reproduce_the_thesis(name, reveal, tmp_path):
    printed = thesis.expected(name)
    files = thesis.data_files(printed)
    if name == "wine_range":
        wine = pl.read_csv(files[0], infer_schema=False)
        files = [tmp_path / f"wine{party}.csv" for party in range(3)]
        for party, path in enumerate(files):
            wine[party::3].write_csv(path)
    study, cost = thesis.write_study(tmp_path, printed, reveal), tmp_path / "cost"
    result = run_json(*MINE, "-M3", "--study", study, "--data", *files, "--cost", cost)
    thesis.assert_printed(result["rules"], printed["rules"])
    if (name, reveal) == ("wine_range", "decisions"):
        phases = json.loads((tmp_path / "cost.0").read_text())["phases"]
        assert (
            0 < phases["checks"]["comparisons"] + phases["publishing"].get("comparisons", 0) <= 2000
        )


def test_the_four_hospitals(tmp_path):
    arguments = ["--study", "study.toml", "--data", *HEART_SITES]
    result = run_json(*MINE, "-M4", *arguments, cwd=heart_folder(tmp_path))
    assert result["rows"] == 920
    assert [rule["then"][1] for rule in result["rules"]] == ["no"] * 10 + ["yes"] * 12
    chest_pain = result["rules"][10]
    assert (chest_pain["if"], chest_pain["p"], chest_pain["c"]) == ([["cp", "4"]], 0.79, 0.77)
    reference = run_json(*HUSHRULES, "mine", *arguments, cwd=tmp_path)
    assert {key for key in result if result[key] != reference[key]} == {"joint_run", "versions"}


def test_the_hospitals_rounds():
    """Counted on slow links, since on quick ones unrelated messages seem to follow each other."""
    assert 0 < mine_with_delay(workloads.heart(), "secure", round_trip=0.05).rounds <= 800


@pytest.mark.parametrize("reveal", MODES)
def test_three_million_rows_do_not_overflow(reveal):
    rng = np.random.default_rng(0)
    frames = []
    for _ in range(3):
        t, x = rng.uniform(-3, 9, 1_000_000), rng.integers(2, size=1_000_000)
        y = (t < 3) & (x == 1) & (rng.random(1_000_000) > 0.00008)
        frames.append(pl.DataFrame({"t": t, "x": x, "y": y.astype(int)}))
    flag = {"type": "category", "values": [0, 1]}
    study = {
        "targets": ["y"],
        "mining": {"search": "thesis", "min_proportion": 0.9999},
        "privacy": {"min_rows": 0, "digits": 6, "reveal": reveal},
        "columns": {"t": {"type": "number", "knots": [0, 3, 6]}, "x": flag, "y": flag},
    }
    secure = protocols.rehearse(frames, study)
    assert secure.rules == hushrules.mine(frames, study).rules
    assert any(0.9999 <= rule.p < 1 and len(rule.conditions) == 2 for rule in secure.rules)
