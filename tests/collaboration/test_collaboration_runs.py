"""Both methods between real processes."""

import json
import stat
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from collaboration_data import (
    COLLABORATE,
    awkward,
    blobs,
    hub_study,
    ledger_in,
    one_by_one,
    study_for,
    write_study,
    write_tables,
)

import hushrules
import protocols
from benchmarks import collaboration as benchmark
from consortium import Consortium
from harness import (
    ENVIRONMENT,
    finished,
    run,
    run_json,
    run_together,
    started,
)

ROWS, NEW_ROWS = blobs(120), blobs(300, seed=1)
HALVES = list(ROWS.iter_slices(60))


def test_the_bundled_example_needs_no_arguments():
    done = run(*COLLABORATE, "-M3")
    assert done.stdout.startswith("iris: a classifier for class from 150 rows, by the scorecard")
    assert "--out" in done.stderr


@pytest.fixture(scope="module")
def digits(tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("digits"), benchmark.shuffled_digits(0)
    (folder / "study.toml").write_text(benchmark.digits_study())
    tables = write_tables(folder, list(frame[:1200].iter_slices(400)))
    run(
        *COLLABORATE, "-M3", "--study", "study.toml", "--data", *tables,
        "--out", "out", "--cost", "cost", cwd=folder,
    )  # fmt: skip
    return folder, hushrules.collaborate(tables, folder / "study.toml")[0], frame[1200:]


def test_on_digits_every_party_gets_the_references_model_for_under_100_mb(digits):
    folder, clear, held_out = digits
    for party in range(3):
        model = hushrules.load(folder / f"out/party{party}/model.json")
        assert model == hushrules.load(folder / "out/model.json")
        assert model.features == clear.features
        assert (model.predict(held_out) == clear.predict(held_out)).mean() >= 0.99
        phases = json.loads((folder / f"cost.{party}").read_text())["phases"].values()
        assert 0 < sum(phase.get("bytes", 0) for phase in phases) <= 100e6


def test_the_secure_ledger_holds_only_the_row_count_the_scaling_and_the_scores(digits):
    folder, clear, _ = digits
    opened = {}
    for entry in ledger_in(folder / "out")[:-1]:
        opened.setdefault(entry["kind"], []).append(entry["values"])
    assert list(opened) == [
        "holders", "gate", "classes", "rows", "rows elsewhere", "features", "counts",
        "deviations", "means", "scores",
    ]  # fmt: skip
    assert (opened["holders"], opened["gate"]) == ([[1, 1, 1]], ["1"])
    assert opened["classes"] == ["1" * 10]
    used = {feature.column for feature in clear.features}
    kept, lumpy = opened["features"]
    assert kept == "".join(str(int(f"pixel{i}" in used)) for i in range(64))
    assert len(lumpy) == len(used) < 64
    (scores,) = opened["scores"]
    assert np.shape(scores) == (800 // 5, 10 - 1)
    # A search opens one run of yeses for each figure, which is one digit of its answer.
    figures = {"rows": {1}, "rows elsewhere": {1}, "counts": {lumpy.count("1")}}
    figures["deviations"] = figures["means"] = {lumpy.count("0"), lumpy.count("1")}
    for kind, sizes in figures.items():
        assert {len(step) for step in opened[kind]} == sizes
        for step in opened[kind]:
            assert all(set(verdicts) <= {"0", "1"} and "01" not in verdicts for verdicts in step)


@pytest.mark.parametrize(("min_rows", "rows", "classes"), [(5, 120, "abc"), (0, 116, "abcd")])
def test_five_parties_match_the_reference_on_awkward_tables(min_rows, rows, classes):
    frame = awkward()
    study = study_for(frame, min_rows, min_sites=2)
    tables = [frame[:90].filter(label="a"), frame[:90].filter(pl.col("label") != "a")]
    tables += [frame[90:116], frame[116:]]  # no label at the fourth party, no table at the fifth
    models = protocols.rehearse_collaboration(tables, study, parties=5)
    clear = hushrules.collaborate(tables, study)[0]
    assert len(models) == 4
    for model in models:
        assert (model.rows, model.features, model.classes) == (rows, clear.features, (*classes,))
        np.testing.assert_allclose(model.class_scores(frame), clear.class_scores(frame), atol=1e-3)


@pytest.mark.parametrize("min_rows", [0, 5])
def test_nothing_overflows_with_the_least_ridge_and_steps_past_convergence(min_rows):
    # Two points, many times over, are as far from the preconditioner's guess as rows can be.
    frame = pl.DataFrame({"x": [1e100, -1e100] * 50_000, "label": ["a", "b"] * 50_000})
    study = study_for(frame, min_rows, 2, ridge=1e-6, steps=20, anchors=20)
    tables, expected = [frame[:777], frame[777:]], np.eye(2)
    if min_rows:  # rounded scores fit less closely, in the reference too
        expected = hushrules.collaborate(tables, study)[0].class_scores(frame[:2])
    model = protocols.rehearse_collaboration(tables, study)[0]
    np.testing.assert_allclose(model.class_scores(frame[:2]), expected, atol=1e-2)
    assert model.score(frame[:2]) == 1


@pytest.fixture(scope="module")
def tapped(tmp_path_factory):
    """A run of the hub method in which party 0 is the hub."""
    folder = tmp_path_factory.mktemp("tapped")
    data = [[], *(["--data", path] for path in write_tables(folder, HALVES))]
    arguments = [[*own, "--out", folder / f"out{party}"] for party, own in enumerate(data)]
    program = [sys.executable, Path(__file__).with_name("tapped_party.py")]
    with ExitStack() as stack:
        processes = [
            stack.enter_context(
                started(*command, env=ENVIRONMENT | {"RECORD": f"{folder}/{party}"})
            )
            for party, command in enumerate(one_by_one(folder, hub_study(ROWS), arguments, program))
        ]
        for done in map(finished, processes):
            assert done.returncode == 0, done.stderr
    wires = [b"".join(map(Path.read_bytes, folder.glob(f"{party}.link*"))) for party in range(3)]
    return folder, wires, {party: np.load(folder / f"{party}.npz") for party in (1, 2)}


def share_seen(values, wire):
    return np.mean([value.astype("<f8").tobytes() in wire for value in values.flat])


def test_the_hub_receives_no_anchor_abstraction_or_row(tapped):
    _, wires, terminals = tapped
    for own in terminals.values():
        for secret in ("first", "second", "abstraction", "rows"):
            assert share_seen(own[secret], wires[0]) == 0
        for sent in ("sent_rows", "sent_first", "sent_second"):
            assert share_seen(own[sent], wires[0]) == 1
    # The same search does find the anchors where they are meant to go.
    assert share_seen(terminals[1]["first"], wires[2]) == 1
    assert share_seen(terminals[1]["second"], wires[1] + wires[2]) == 1


def test_a_terminal_receives_no_other_terminals_abstraction_or_abstracted_rows(tapped):
    _, wires, terminals = tapped
    for secret in ("abstraction", "sent_rows", "sent_first"):
        assert share_seen(terminals[1][secret], wires[2]) == 0
        assert share_seen(terminals[2][secret], wires[1]) == 0


def test_rows_are_shuffled_along_with_their_labels(tapped):
    own = tapped[2][1]
    abstracted = own["rows"] @ own["abstraction"]
    order = [np.abs(abstracted - row).sum(axis=1).argmin() for row in own["sent_rows"]]
    assert sorted(order) == list(range(60)) != order
    assert (own["labels"][order] == own["sent_labels"]).all()


def test_every_ledger_says_who_sent_what_to_whom(tapped):
    ledgers = [ledger_in(tapped[0] / f"out{party}") for party in range(3)]
    assert ledgers[0] == ledgers[1] == ledgers[2]
    messages = [
        (entry["kind"], *entry["values"].values())
        for entry in ledgers[0]
        if isinstance(entry.get("values"), dict)
    ]
    submission = [[130, 4], [130], [60, 4], [151, 4]]  # the rows are padded to the total's step
    assert messages == [
        ("anchor files", 1, [2], [64]),
        ("ranges", 2, [1], [2, 4]),
        ("anchors", 1, [2], [60, 4]),
        ("anchors", 1, [2], [75, 4]),
        ("anchors", 2, [1], [76, 4]),
        *(("abstracted rows", terminal, [0], shape) for terminal in (1, 2) for shape in submission),
        ("scores", 0, [1], [151, 3]),
        ("scores", 0, [2], [151, 3]),
    ]


def test_terminals_get_good_models_and_the_hub_none(tapped):
    first, second = (hushrules.load(tapped[0] / f"out{party}/model.json") for party in (1, 2))
    assert stat.S_IMODE((tapped[0] / "out1/model.json").stat().st_mode) == 0o600
    assert list(first.anchors) == sorted(first.anchors)
    assert min(first.score(NEW_ROWS), second.score(NEW_ROWS)) > 0.8
    assert [path.name for path in (tapped[0] / "out0").iterdir()] == ["ledger.jsonl"]


def test_a_hub_rehearsal_takes_a_transformer_anchor_files_and_held_out_rows(tmp_path):
    # 5,000 anchors of 30 features take more than one piece to send.
    frames = [blobs(rows, seed, width=30) for seed, rows in enumerate((90, 90, 5000, 200, 99))]
    *tables, first, second, held_out = write_tables(tmp_path, frames)
    study = write_study(tmp_path / "study.toml", hub_study(frames[0], standardise=False))
    (tmp_path / "own.py").write_text(
        "class Copy:\n    fit = lambda *_: None\n    transform = lambda _, rows: rows\n"
    )
    printed = run_json(
        *COLLABORATE, "-M3", "--study", study, "--data", *tables, "--held-out", held_out,
        "--first-anchors", first, "--second-anchors", second, "--abstraction", "own:Copy",
        "--out", "out", cwd=tmp_path,
    )  # fmt: skip
    assert printed["parties"][2] == {"party": 2, "held_out": None, "model": None}
    assert "anchors" not in {entry["kind"] for entry in ledger_in(tmp_path / "out")}
    # An abstraction that only rotates leaves nothing to chance.
    clear = hushrules.collaborate(
        tables, study, abstraction="sklearn.preprocessing:FunctionTransformer",
        first_anchors=first, second_anchors=second,
    )  # fmt: skip
    for party, expected in enumerate(clear):
        model = hushrules.load(tmp_path / f"out/party{party}/model.json")
        np.testing.assert_allclose(model.weights, expected.weights, atol=1e-6)
        assert printed["parties"][party]["held_out"]["together"] == model.score(held_out) > 0.9


@pytest.mark.parametrize(("hub", "status"), [("north", 0), ("east", 2)])
def test_over_tls_only_the_named_party_can_be_the_hub(hub, status, tmp_path):
    settings = write_study(tmp_path / "study.toml", hub_study(ROWS, hub=hub)).read_text()
    group = Consortium.on_loopback(tmp_path, settings, [None, *write_tables(tmp_path, HALVES)])
    commands = [group.command(i, data=i > 0, program=COLLABORATE) for i in range(3)]
    for done in run_together(commands):
        assert done.returncode == status, done.stderr
        assert ("the party without a table is north" in done.stderr) == bool(status)


def test_every_party_refuses_one_class_before_the_hub_is_sent_a_row(tmp_path):
    tables = write_tables(tmp_path, [half.with_columns(label=pl.lit("a")) for half in HALVES])
    arguments = [*(["--data", table] for table in tables), []]
    for done in run_together(one_by_one(tmp_path, hub_study(ROWS), arguments)):
        assert done.returncode == 2
        assert "Fewer than two classes" in done.stderr


def test_every_party_refuses_too_few_rows(tmp_path):
    data = [["--data", path] for path in write_tables(tmp_path, [ROWS[:4], ROWS[4:9]])]
    for done in run_together(one_by_one(tmp_path, study_for(ROWS, 0), [*data, []])):
        assert done.returncode == 2
        assert "at least 10 rows with a label" in done.stderr


def test_every_party_refuses_anchor_files_that_differ(tmp_path):
    first, second, anchors = write_tables(tmp_path, [*HALVES, NEW_ROWS])
    arguments = [["--data", first], ["--data", second, "--second-anchors", anchors], []]
    for done in run_together(one_by_one(tmp_path, hub_study(ROWS), arguments)):
        assert done.returncode == 2
        assert "not given the same anchor files" in done.stderr


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("secure", "-M3 -I0 --data table0.csv --held-out table2.csv", "no held-out row has"),
        ("secure", "-M3 --data table0.csv table1.csv --held-out a b c", "one for each file"),
        ("secure", "-M3 --data table0.csv table1.csv --target x0", "category column as its label"),
        ("hub", "-M3 --data table0.csv table1.csv table2.csv", "has 0. Use -M4"),
        ("hub", "-M3 -I2 --first-anchors table0.csv", "must never hold the anchors"),
    ],
)
def test_bad_options_fail_before_any_party_is_contacted(tmp_path, method, arguments, message):
    write_tables(tmp_path, [*HALVES, ROWS.with_columns(label=None)])
    study = write_study(tmp_path / "study.toml", study_for(ROWS, method=method))
    done = run(*COLLABORATE, "--study", study, *arguments.split(), cwd=tmp_path, status=2)
    assert message in done.stderr
