"""The scorecard between real processes."""

import json

import numpy as np
import polars as pl
import pytest
from collaboration_data import (
    COLLABORATE,
    blobs,
    ledger_in,
    scorecard_study,
    split,
    write_study,
    write_tables,
)

import hushrules
import protocols
from benchmarks import collaboration as benchmark
from harness import run, run_json
from hushrules.collaboration.statement import collaboration_disclosure
from hushrules.examples import HEART_STUDY
from hushrules.report.scorecard_page import scorecard_html


@pytest.fixture(scope="module")
def heart(tmp_path_factory):
    """Four hospitals dial out to three parties, and each holds out a third of its rows."""
    folder = tmp_path_factory.mktemp("heart")
    kept, held_out = benchmark.split_heart(folder, seed=0)
    printed = run_json(
        *COLLABORATE, "-M3", "--study", HEART_STUDY, "--data", *kept, "--held-out", *held_out,
        "--out", folder / "out",
    )  # fmt: skip
    return folder / "out", printed, hushrules.collaborate(kept, HEART_STUDY)[0], held_out


def test_every_hospital_gets_the_references_scorecard_and_its_page(heart):
    out, printed, clear, _ = heart
    assert hushrules.load(out / "model.json") == clear and clear.rules
    assert all(party["model"] == json.loads(clear.to_json()) for party in printed["parties"])
    assert (out / "scorecard.html").read_text() == scorecard_html(clear)


def test_each_sees_its_figures_together_alone_and_by_the_majority_class(heart):
    _, printed, clear, held_out = heart
    figures = [party["held_out"] for party in printed["parties"] if party["held_out"]]
    assert printed["rows"] == 610
    assert [own["rows"] for own in figures] == [101, 98, 41, 66]
    assert [own["alone_rows"] for own in figures] == [202, 196, 82, 134]
    for own, path in zip(figures, held_out, strict=True):
        answers = hushrules.predict(clear, path)
        assert own["together"] == answers.accuracy > 0.7 and own["alone"] > 0.6
        assert own["figures"]["together"]["auc"] == answers.figures.auc
        assert own["figures"]["alone"] != own["figures"]["together"]
        commonest = answers.frame["actual"].value_counts()["count"].max()
        assert own["figures"]["majority"]["accuracy"] == commonest / own["rows"]


def test_the_ledger_holds_what_the_statement_lists_and_no_number_but_the_points(heart):
    out, _, clear, _ = heart
    opened = {}
    for entry in ledger_in(out)[:-1]:
        opened.setdefault(entry["kind"], []).append(entry["values"])
    study = hushrules.load_study(HEART_STUDY).read_by("collaborate")
    assert opened.keys() == collaboration_disclosure(study).openings.keys()
    with_numbers = {k for k, all_ in opened.items() if np.array(all_[0]).dtype.kind != "U"}
    assert with_numbers == {"holders", "search", "points"}
    assert np.shape(opened["points"]) == (1, len(clear.items), 1)


def test_three_classes_with_gaps_and_a_rare_value_at_three_parties():
    random = np.random.default_rng(0)
    frame = blobs(1200).with_columns(
        x3=pl.when(pl.int_range(1200) % 7 > 0).then("x3"),
        days=np.where(random.random(1200) < 0.93, -1, random.integers(300, size=1200)),
        colour=random.choice(["red", "green", "blue"], 1200, p=[0.6, 0.385, 0.015]),
        label=pl.when(pl.int_range(1200) % 23 > 0).then("label"),
    )
    tables, study = split(frame, 700, 410, 90), scorecard_study(frame)
    assert protocols.rehearse_collaboration(tables, study) == hushrules.collaborate(tables, study)


def test_the_kernel_method_also_works_with_sites_that_dial_out(tmp_path):
    frame = blobs(240)
    study = write_study(tmp_path / "study.toml", scorecard_study(frame, method="secure", steps=4))
    *tables, new = write_tables(tmp_path, [*split(frame, 60, 60, 60, 60), blobs(90, seed=1)])
    done = run(
        *COLLABORATE, "-M3", "--study", study, "--data", *tables, "--held-out", new,
        "--out", tmp_path / "out",
    )  # fmt: skip
    assert hushrules.load(tmp_path / "out/model.json") == hushrules.collaborate(tables, study)[0]
    assert done.stdout.count("alone, on its 60 rows") == done.stdout.count("majority class") == 4
