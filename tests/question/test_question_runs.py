"""Real parties against the reference, and a cohort at the gate."""

import json
import sys

import msgspec
import numpy as np
import polars as pl
import pytest
from question_cases import FLAG, TREATED

import hushrules
import protocols
from consortium import Consortium
from harness import HUSHRULES, run, run_together
from hushrules.examples import HEART_STUDY, HEART_TABLES
from hushrules.privacy.history import History, Run, review
from hushrules.reading.reader import read_table
from hushrules.study.loading import parse_study

DESCRIBE = [sys.executable, "-m", "protocols.describe"]
FRAMES = [
    pl.DataFrame({"age": age, "arm": rng.choice(["yes", "no"], 90), "event": event, "rare": rare})
    for rng in map(np.random.default_rng, range(3))
    for age, event in [(rng.permutation(90) + 10, rng.choice(["yes", "no"], 90))]
    for rare in [np.where(np.arange(90) < 7, "yes", "no")]
]
COLUMNS = {"age": {"type": "number"}, "arm": FLAG, "event": FLAG, "rare": FLAG}


def test_sites_that_dial_out_get_the_references_table_one(tmp_path):
    done = run(*DESCRIBE, "-M3", "--example", "heart", "--out", tmp_path)
    secure, clear = (
        hushrules.load(tmp_path / "table1.json"),
        hushrules.describe(HEART_TABLES, HEART_STUDY),
    )
    assert (secure.rows, secure.groups, secure.columns) == (clear.rows, clear.groups, clear.columns)
    assert done.stdout == str(clear) and secure.joint_run.sites == 4
    ledger = map(json.loads, (tmp_path / "ledger.jsonl").read_text().splitlines())
    assert {e["kind"] for e in ledger} - {"masked"} == {
        "holders",
        "gate",
        "rows",
        "spread",
        "counts",
        "knots",
    }
    assert (
        "[site 2] Private to this site: it stands out in:\n  cholesterol: missing in 100%"
        in done.stderr
    )
    private = (tmp_path / "private-do-not-share" / "stands-out-site2.txt").read_text()
    shared = "".join(path.read_text() for path in tmp_path.glob("table1.*"))
    assert "100% here" in private and "% here" not in shared


def test_secure_gaps_among_thousands_of_rows_at_seven_sites_are_the_references():
    row = pl.int_range(pl.len())
    table = pl.concat(FRAMES * 3).with_columns(arm=pl.when(row > 6).then("arm"))
    tables, study = [table] * 7, {"columns": COLUMNS, "targets": ["event"]}
    secure = protocols.rehearse_description(tables, study, parties=3)
    assert secure.columns == hushrules.describe(tables, study).columns
    assert secure.columns["arm"].missing == 40  # of 49


@pytest.mark.parametrize("min_rows", [0, 5])
def test_secure_hypotheses_are_the_references(min_rows):
    stated = [TREATED, *(TREATED | {"if": [term]} for term in (["age", "large"], ["rare", "yes"]))]
    stated += [TREATED | {"if": [["rare", "yes"], ["arm", arm]]} for arm in ("no", "yes")]
    study = {
        "columns": COLUMNS,
        "cohort": {"age": {"min": 18}},
        "hypotheses": stated,
        "mining": {"search": "none"},
        "privacy": {"min_rows": min_rows},
    }
    tables = FRAMES + FRAMES[:1] * bool(min_rows)  # four tables are sites, and three are parties
    secure = protocols.rehearse(tables, study, parties=3)
    assert secure.hypotheses == hushrules.mine(tables, study).hypotheses
    assert secure.hypotheses[0].odds_ratio and secure.cohort == ("age at least 18",)
    assert not min_rows or [own.obstacle for own in secure.hypotheses[-2:]] == [
        "repeat",
        "small cell",
    ]
    assert not min_rows or not any(
        o.numbers for o in secure.joint_run.opened if o.kind != "holders"
    )


def test_a_cohort_gets_round_neither_the_gate_nor_the_history(tmp_path):
    paths = [tmp_path / f"{site}.csv" for site in range(3)]
    for frame, path in zip(FRAMES, paths, strict=True):
        frame.write_csv(path)
    flags = (
        f'{name} = {{ type = "category", values = ["yes", "no"] }}\n' for name in ("arm", "event")
    )
    study = 'targets = ["event"]\ncohort.age.min = 96\n[columns]\nage.type = "number"\n' + "".join(
        flags
    )
    group = Consortium.on_loopback(tmp_path, study, paths)

    def attempt(youngest, status, *extra):
        group.write_study("joint.toml", edit=("96", str(youngest)))
        parties = run_together([group.command(p, *extra, program=DESCRIBE) for p in range(3)])
        assert [done.returncode for done in parties] == [status] * 3, parties
        return parties[0].stderr

    assert "widen the cohort" in attempt(96, 2)  # four rows at each site
    assert "cohort, or the dates" in attempt(95, 2)  # five, but a series would tell that
    attempt(95, 0, "--approve", "a wider cohort")
    listing = run(*HUSHRULES, "history", tmp_path / "north.key").stdout
    assert listing.count("(refused)") == 1 and "cohort: age at least 95" in listing


@pytest.fixture
def run_of(tmp_path):
    (key := tmp_path / "north.key").write_text("a secret")

    def run_of(job="mine", frame=FRAMES[0], **settings):
        study = parse_study({"columns": COLUMNS, "targets": ["event"]} | settings).read_by(job)
        return Run.of(job, study, read_table(frame, study), key, "")

    return run_of


@pytest.mark.parametrize("job", ["mine", "describe", "collaborate"])
@pytest.mark.parametrize("youngest", [0, 11, 50, 1000])
def test_a_new_cohort_is_objected_to_whichever_rows_it_removes(run_of, job, youngest):
    earlier, new = run_of(), run_of(job, cohort={"age": {"min": youngest}})
    assert review(new, [earlier]).objection.startswith("The study's cohort")
    assert review(earlier, [new]).objection.startswith("The study's cohort")
    assert review(new, [earlier, new.as_refused()]).objection
    assert not review(new, [earlier, new]).objection


def test_new_hypotheses_are_objected_to_and_new_wording_is_not(run_of):
    other, adults = TREATED | {"if": [["rare", "yes"]]}, {"age": {"min": 18}}
    history = [run_of("describe"), run_of(hypotheses=[TREATED, other])]
    assert not review(history[1], history[:1]).objection
    worded = COLUMNS | {"arm": FLAG | {"description": "treatment", "meanings": {"yes": "drug"}}}
    again = run_of(hypotheses=[other, TREATED | {"if": [["arm", "drug"]]}], columns=worded)
    assert not review(again, history).objection
    assert "hypotheses have changed" in review(run_of(hypotheses=[other]), history).objection
    history.append(run_of(hypotheses=[other], cohort=adults))
    assert "hypotheses have changed" in review(run_of(hypotheses=[other]), history).objection


def test_durations_under_new_names_are_no_new_start(run_of):
    days = {"a": ["2025-01-01"] * 9, "b": ["2025-01-03"] * 9, "c": ["2025-01-09"] * 9}

    def named(first, second):
        columns = {name: {"type": "date"} for name in days}
        columns[first] = {"type": "number", "days_between": ["a", "b"]}
        columns[second] = {"type": "number", "days_between": ["b", "c"]}
        return run_of(frame=pl.DataFrame(days), columns=columns, targets=[first])

    assert review(named("stay2", "wait2"), [named("stay", "wait")]).objection
    assert review(named("wait", "stay"), [named("stay", "wait")]).objection


def test_a_history_from_before_questions_does_not_object_to_the_same_study(run_of, tmp_path):
    stored = msgspec.to_builtins(new := run_of())
    del stored["question"]
    (history := History(tmp_path / "north.key")).append(json.dumps(stored).encode())
    assert not review(new, history.runs()).objection
