"""A curious site against the model: each leak without the controls, and with them."""

import json
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from collaboration_data import (
    COLLABORATE,
    blobs,
    ledger_in,
    one_by_one,
    patients,
    split,
    study_for,
    write_study,
    write_tables,
)
from curious_site import distances, encoded, rebuild, rebuild_rare
from msgspec.structs import replace

import hushrules
import protocols
from consortium import Consortium
from harness import run, run_together
from hushrules import InputError
from hushrules.collaboration.summary import heading_text
from hushrules.examples import HEART_STUDY, HEART_TABLES
from hushrules.reading.reader import read_table
from hushrules.study.loading import load_study, parse_study

RIDGE = 0.3


def test_without_the_controls_a_large_site_rebuilds_the_others_rows():
    frame = patients(1010, seed=2)
    tables = split(frame, 1000, 5, 5)
    model = protocols.rehearse_collaboration(tables, study_for(frame, min_rows=0))[0]
    guess, labels, _ = rebuild(model, tables[0], RIDGE, 10)
    assert (distances(guess, labels, *encoded(model, frame[1000:])) < 0.1).sum() >= 6


@pytest.mark.parametrize("sizes", [(1000, 5, 5), (1000, 25, 24)])
def test_with_them_every_party_refuses_at_the_gate(tmp_path, sizes):
    frame = patients(sum(sizes), seed=2)
    data = [["--data", path] for path in write_tables(tmp_path, split(frame, *sizes))]
    for done in run_together(one_by_one(tmp_path, study_for(frame), data)):
        assert done.returncode == 2
        assert "refused before anything about the rows was opened" in done.stderr
        assert "Bring more rows to the smaller sites" in done.stderr


@pytest.mark.parametrize("sizes", [(1000, 25, 25), (1000, 45, 5), (25, 25, 25)])
def test_in_the_smallest_studies_other_rows_explain_the_model_as_well_as_the_true_ones(sizes):
    frame = patients(sum(sizes), seed=1)
    tables = split(frame, *sizes)
    model = protocols.rehearse_collaboration(tables, study_for(frame))[0]
    assert len(model.anchors) == 10
    guess, labels, gap = rebuild(model, tables[0], RIDGE, 50)
    assert gap < 2**-6
    truth = encoded(model, frame[sizes[0] :])
    found = distances(guess, labels, *truth)
    strangers = distances(*encoded(model, patients(50, seed=99)), *truth)
    assert found.min() > 0.2
    assert found.mean() > 0.97 * strangers.mean()


def test_rows_of_a_class_that_is_left_out_hide_nobody():
    frame = patients(1060).with_columns(
        label=pl.when(pl.int_range(1060) >= 1030).then(pl.lit("local")).otherwise("label")
    )
    with pytest.raises(InputError, match="needs 50 rows outside its largest site"):
        protocols.rehearse_collaboration(split(frame, 1000, 15, 45), study_for(frame))


def test_a_model_that_does_not_fit_is_refused_but_the_reference_still_gives_one(capsys):
    frame = pl.DataFrame({"x": np.arange(150.0) % 5 + np.arange(150) / 999})
    frame = frame.with_columns(label=np.array([*"abcde"] * 30))
    tables = split(frame, 100, 25, 25)
    with pytest.raises(InputError, match=r"would say too much.*Bring more rows"):
        protocols.rehearse_collaboration(tables, study_for(frame))
    assert hushrules.collaborate(tables, study_for(frame))[0].score(frame) == 1
    assert "a joint run would be refused" in capsys.readouterr().err


@pytest.mark.parametrize("sizes", [(1000,), (990, 5, 5), (990, 10, 0)])
def test_the_reference_learns_every_class_from_a_split_that_is_refused(sizes):
    frame = blobs(1000)
    model = hushrules.collaborate(split(frame, *sizes), study_for(frame))[0]
    assert model.score(blobs(300, seed=1)) > 0.97


@pytest.mark.parametrize(
    ("width", "sizes", "anchors"),
    [(4, (300, 50, 49), 10), (6, (50, 300, 50), 20), (1, (300, 50, 50), 30 // 8)],
)
def test_the_rows_outside_the_largest_site_set_the_size(width, sizes, anchors):
    frame = blobs(sum(sizes), width=width)
    model = hushrules.collaborate(split(frame, *sizes), study_for(frame))[0]
    assert len(model.anchors) == anchors


def test_features_count_against_the_size():
    frame = blobs(600).select("label", ward=(pl.int_range(600) // 3 % 20).cast(str))
    model = hushrules.collaborate(split(frame, 400, 100, 100), study_for(frame))[0]
    assert len(model.anchors) == 200 // 4 // 2 - 20


def rare_disease(cases=5, seed=0):
    """Three sites of 500 rows. The first has this many cases, and so do the others between them."""
    rows = [*range(cases), *range(1000 - cases // 2, 1000 + (cases + 1) // 2)]
    is_ill = pl.int_range(1500).is_in(rows)
    return patients(1500, seed).with_columns(
        label=pl.when(is_ill).then(pl.lit("ill")).otherwise(pl.lit("well"))
    )


@pytest.mark.parametrize("cases", [5, 10])
def test_a_site_nears_the_others_rows_of_a_rare_class_only_without_the_controls(cases):
    def closeness(min_rows, trials):
        """How far the guesses are from those rows, over how far from rows that are no cases."""
        found, chance = [], []
        for seed in range(trials):
            frame = rare_disease(cases, seed)
            tables = split(frame, 500, 500, 500)
            model = hushrules.collaborate(tables, study_for(frame, min_rows, seed=seed))[0]
            guess = rebuild_rare(model, tables[0], RIDGE, cases)
            rows, labels = encoded(model, frame[500:])
            apart = distances(guess, np.ones(cases), rows, np.ones(len(rows)))
            found += [*apart[labels == 1]]
            chance += [*apart[labels != 1]]
        return np.mean(found) / np.mean(chance)

    assert closeness(0, 1) < 0.8
    assert closeness(5, 30) > 0.975


def test_real_parties_size_a_model_by_its_rarest_class(capfd):
    frame = rare_disease()
    tables, study = split(frame, 500, 500, 500), study_for(frame)
    models = protocols.rehearse_collaboration(tables, study)
    assert len(models[0].anchors) == 5 * 6 // 8
    assert "3 anchors in place of 200" in capfd.readouterr().err
    assert models == hushrules.collaborate(tables, study)
    assert "3 anchors in place of 200" in capfd.readouterr().err


@pytest.mark.parametrize("cases", [0, 1, 4, 9])
def test_with_two_sites_the_size_does_not_show_whether_the_other_has_a_class(cases):
    is_ill = pl.int_range(400).is_between(150, 199 + cases)
    frame = patients(400).with_columns(
        label=pl.when(is_ill).then(pl.lit("ill")).otherwise(pl.lit("well"))
    )
    model = hushrules.collaborate(split(frame, 200, 200), study_for(frame, min_sites=2))[0]
    assert len(model.anchors) == 5 * 6 // 8


@pytest.mark.parametrize("method", ["secure", "hub"])
def test_what_rests_on_one_site_is_left_out_and_named(method):
    row = pl.int_range(240)
    frame = blobs(240).with_columns(
        local=pl.when(row < 82).then("x0"),
        days=pl.when(row < 20).then("x1").otherwise(-1),
        ward=pl.when(row < 30).then(pl.lit("icu")).otherwise(pl.lit("general")),
        label=pl.when(row.is_between(40, 59)).then(pl.lit("d")).otherwise("label"),
    )
    study = parse_study(study_for(frame, method=method, first_anchors=60, second_anchors=150))
    model = protocols.rehearse_collaboration(split(frame, 80, 80, 80), study)[0]
    heading = heading_text(study, model)
    assert "too few rows or sites: local, days, ward = general, ward = icu\n" in heading
    assert "Never predicted, for too few rows or sites: d\n" in heading
    assert model.rows == 220


def heart(min_rows):
    """The model, and for each hospital how many of its rows have each category value."""
    study = load_study(HEART_STUDY)
    study = replace(study, collaboration=replace(study.collaboration, method="secure"))
    study = replace(study, privacy=replace(study.privacy, min_rows=min_rows))
    counts = [
        Counter(
            (name, column.categories[code])
            for name, column in study.columns.items()
            if not column.is_number and name != "disease"
            for code in table.columns[name]
            if code >= 0
        )
        for table in (read_table(path, study) for path in HEART_TABLES)
    ]
    return hushrules.collaborate(list(HEART_TABLES), study)[0], counts


def read_off(model, rows):
    return {(f.column, f.value): round(f.mean * rows) for f in model.features if f.value}


def test_hearts_model_gives_every_category_count_only_without_the_controls():
    model, counts = heart(0)
    truth = sum(counts, Counter())
    assert read_off(model, model.rows) == truth
    assert len(truth) == 23
    model, _ = heart(5)
    for feature in (feature for feature in model.features if feature.value):
        # Any of the five counts on the step gives this very figure.
        middle = truth[feature.column, feature.value] // 5 * 5 + 2.5
        assert feature.mean == round(middle / 925, 2)
        assert feature.scale == 1
    assert sum(truth[key] == count for key, count in read_off(model, 920).items()) <= 23 // 5


def test_cleveland_can_subtract_itself_from_ca_only_without_the_controls():
    def others(min_rows):
        model, counts = heart(min_rows)
        found = {k: n - counts[0][k] for k, n in read_off(model, model.rows).items()}
        return {value: count for (column, value), count in found.items() if column == "ca"}

    assert others(0) == {"0": 5, "1": 2, "2": 3, "3": 0}
    assert others(5) == {}


@pytest.mark.parametrize(("usual", "unusual", "known"), [(0, 1, 120), (-1, 6, 120), (2, 1, 60)])
def test_a_number_column_of_two_values_does_not_count_its_rows(usual, unusual, known):
    def pinned(min_rows):
        """Of the counts, the share that the figures give away to a site that knows the total."""
        figures = Counter()
        for count in range(5, known - 4):
            x = [unusual] * count + [usual] * (known - count) + [None] * (120 - known)
            frame = pl.DataFrame({"x": x, "label": ["a", "b"] * 60})
            study = study_for(frame, min_rows, anchors=2, steps=1)
            figures[hushrules.collaborate(frame, study)[0].features] += 1
        return list(figures.values()).count(1) / figures.total()

    assert pinned(0) == 1
    assert pinned(5) < 0.04


def mixed(rows, seed):
    random = np.random.default_rng(seed)
    return blobs(rows, seed).with_columns(
        flag=random.integers(2, size=rows),
        days=np.where(random.random(rows) < 0.7, -1, random.integers(300, size=rows)),
        colour=random.choice(["red", "green", "blue"], rows, p=[0.6, 0.35, 0.05]),
    )


@pytest.mark.parametrize(("seed", "sizes"), [(0, (70, 41, 33)), (1, (20, 90, 64, 37, 9))])
def test_real_parties_get_exactly_the_references_model(seed, sizes):
    frame = mixed(sum(sizes), seed)
    tables, study = split(frame, *sizes), study_for(frame, seed=seed)
    assert protocols.rehearse_collaboration(tables, study) == hushrules.collaborate(tables, study)


@pytest.mark.parametrize("parties", [3, 5])
def test_rounding_on_shares_is_exact(parties):
    script = Path(__file__).with_name("rounding_party.py")
    done = run(sys.executable, script, f"-M{parties}")
    expected = [(value + 8) // 16 for value in range(-40, 41)]
    assert json.loads(done.stdout) == [expected] * 4


def test_two_data_sets_with_one_model_give_the_same_ledger_and_message_sizes(tmp_path):
    frame = mixed(183, seed=3)
    other = frame.reverse().with_columns(pl.col("x0") + 1e-5)
    views = []
    for name, tables in [("one", split(frame, 61, 61, 61)), ("other", split(other, 50, 80, 53))]:
        (folder := tmp_path / name).mkdir()
        run(
            *COLLABORATE, "-M3", "--study", write_study(folder / "study.toml", study_for(frame)),
            "--data", *write_tables(folder, tables), "--out", "out", "--cost", "cost", cwd=folder,
        )  # fmt: skip
        costs = [json.loads((folder / f"cost.{party}").read_text()) for party in range(3)]
        sent = [{name: own.get("bytes") for name, own in c["phases"].items()} for c in costs]
        views.append((hushrules.load(folder / "out/model.json"), ledger_in(folder / "out"), sent))
    assert views[0] == views[1]
    assert all(own["solving"] > 0 for own in views[0][2])


def test_a_keyed_site_allows_a_repeat_but_not_fresh_equations(tmp_path):
    frame = blobs(90)
    settings = write_study(tmp_path / "study.toml", study_for(frame, seed=0)).read_text()
    group = Consortium.on_loopback(
        tmp_path, settings, write_tables(tmp_path, split(frame, 30, 30, 30))
    )
    group.write_study("reseeded.toml", edit=("seed = 0", "seed = 1"))
    for study, status in [("joint.toml", 0), ("reseeded.toml", 2), ("joint.toml", 0)]:
        commands = [group.command(party, study=study, program=COLLABORATE) for party in range(3)]
        for done in run_together(commands):
            assert done.returncode == status, done.stderr
            assert ("its settings have changed" in done.stderr) == bool(status)
