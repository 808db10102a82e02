"""The scorecard in the clear: what it learns, against scikit-learn and NumPy."""

import numpy as np
import polars as pl
import pytest
from collaboration_data import awkward, blobs, patients, scorecard_study, split
from msgspec.structs import replace
from sklearn import metrics

import hushrules
from benchmarks import rules_tables
from benchmarks import scorecard as benchmark
from hushrules.collaboration import reference
from hushrules.collaboration.scorecard_method import STRETCHES
from hushrules.collaboration.summary import heading_text
from hushrules.reading.reader import read_table
from hushrules.study.loading import parse_study
from hushrules.study.parts import joined


def trained(frame, *sizes, **settings):
    tables = split(frame, *sizes) if sizes else [frame[site::3] for site in range(3)]
    return hushrules.collaborate(tables, scorecard_study(frame, **settings))[0]


def points_of(card, place=-1):
    return {card.text(item): item.points[place] for item in card.items}


def test_three_hospitals_predict_for_the_fourth():
    study, tables = rules_tables.heart()
    study = study.read_by("collaborate")
    accuracies = [
        reference.sums_reference(study, tables[:place] + tables[place + 1 :]).accuracy(table)
        for place, table in enumerate(tables)
    ]
    assert np.mean(accuracies) >= 0.77 and min(accuracies) >= 0.7


def test_rules_find_a_rare_outcome_that_logistic_regression_misses():
    new = joined(rules_tables.fraud(100_000, seed=1)[1])
    ((_, logistic, _, scorecard),) = benchmark.compared(
        *rules_tables.fraud(100_000), new, metrics.average_precision_score
    )
    assert scorecard >= 2 * logistic > 0.05


def test_without_the_controls_the_points_are_a_ridge_regressions():
    random = np.random.default_rng(0)
    a, b = random.integers(2, size=(2, 900))
    is_ill = random.random(900) < 0.2 + 0.1 * a + 0.6 * a * b
    frame = pl.DataFrame(
        {"a": a.astype(str), "b": b.astype(str), "label": np.where(is_ill, "y", "n")}
    )
    card = trained(frame, min_rows=0)
    assert (("a", "1"), ("b", "1")) in [item.conditions for item in card.items]
    met = np.array(
        [
            np.all([frame[name] == value for name, value in item.conditions], 0)
            for item in card.items
        ]
    ).T
    roots = np.floor(met.sum(axis=0) ** 0.5)
    penalties = (roots + np.maximum(roots, 10)) * [len(i.conditions) for i in card.items]
    centred = met - met.mean(axis=0)
    weights = np.linalg.solve(centred.T @ centred + np.diag(penalties), centred.T @ is_ill)
    expected = is_ill.mean() + centred @ weights * STRETCHES[card.sharpness]
    np.testing.assert_allclose(card.class_scores(frame)[:, 1], expected, atol=1e-4)


def test_how_far_a_mostly_constant_column_lies_off_gets_points():
    random = np.random.default_rng(0)
    gain = np.where(random.random(6000) < 0.08, random.uniform(0, 1000, 6000), 0)
    is_rich = random.random(6000) < 0.1 + gain / 1200
    card = trained(pl.DataFrame({"gain": gain, "label": np.where(is_rich, "yes", "no")}))
    assert points_of(card)["gain is far above 0"] > 40


def test_probabilities_are_calibrated_and_rank_every_row():
    new, card = patients(6000, seed=1), trained(patients(3000))
    chances = card.predict_proba(new)
    assert np.allclose(chances.sum(axis=1), 1) and chances.min() > 0
    assert (card.classes_[chances.argmax(axis=1)] == card.predict(new)).all()
    assert (np.diff(chances[card.class_scores(new)[:, 0].argsort(), 0]) > -1e-12).all()
    assert hushrules.predict(card, new).figures.calibration_error < 0.04


def test_clear_cases_get_sure_probabilities():
    new = blobs(300, seed=1)
    assert metrics.log_loss(new["label"], trained(blobs(300)).predict_proba(new)) < 0.12


@pytest.mark.parametrize("method", ["scorecard", "secure"])
def test_scikit_learns_scorers_take_a_model_whatever_the_studys_order(method):
    frame = patients(900).with_columns(
        label=pl.when(pl.col("column_0") > 0).then(pl.lit("ill")).otherwise(pl.lit("well"))
    )
    study = scorecard_study(frame, method=method)
    study["columns"]["label"]["values"] = ["well", "ill"]
    (model,), X, y = hushrules.collaborate(frame, study), frame.drop("label"), frame["label"]
    assert metrics.roc_auc_score(y, model.predict_proba(X.to_numpy())[:, 1]) > 0.98
    for scorer, least in [("roc_auc", 0.98), ("accuracy", 0.9), ("neg_log_loss", -0.25)]:
        assert metrics.get_scorer(scorer)(model, X, y) > least


def test_numbered_classes_are_sorted_as_numbers():
    frame = blobs(150).with_columns(pl.col("label").replace({"a": "10", "b": "9", "c": "-1"}))
    card = trained(frame)
    assert card.classes == ("-1", "9", "10") and card.score(frame) > 0.95


def test_what_lacks_the_spread_is_left_out_and_named():
    frame = awkward(600)
    card = trained(frame, 200, 200, 200)
    heading = heading_text(parse_study(scorecard_study(frame)), card)
    assert "Never predicted, for too few rows or sites: d\n" in heading
    assert card.used_columns == {"huge", "tiny", "offset", "gappy", "colour"}
    assert "constant, nine_known, ten_known, four_nonzero, five_nonzero," in heading
    assert "nearly_all, colour = rare\n" in heading
    assert card.score(frame[:592]) > 0.95
    assert np.isfinite(card.predict_proba(frame.with_columns(tiny=1e100))).all()


@pytest.mark.parametrize(("sizes", "room"), [((500, 25, 25), 50 // 3), ((50, 500, 50), 100 // 3)])
def test_a_small_study_keeps_the_columns_that_its_rules_name(sizes, room):
    frame = patients(sum(sizes), width=30).select(pl.exclude("column_0"), "column_0")
    card = trained(frame, *sizes)
    assert room - 3 < len(card.items) <= room
    assert "column_0" in card.used_columns
    assert card.crowded_out >= 90 - room


def test_the_cells_elsewhere_bound_a_narrow_scorecard_of_many_classes(capsys):
    frame = pl.DataFrame(
        {"x": np.arange(150.0) % 5 + np.arange(150) / 999, "label": [*"abcde"] * 30}
    )
    trained(frame, 100, 25, 25)
    assert "refused: Even a scorecard of one column" in capsys.readouterr().err


def test_the_studys_knots_and_search_are_used():
    frame = patients(1500, width=2).with_columns(
        label=pl.when((pl.col("column_0") > 0) & (pl.col("column_1") > 0))
        .then(pl.lit("ill"))
        .otherwise(pl.lit("well"))
    )
    study = scorecard_study(frame)
    study["columns"]["column_0"] = {"type": "number", "knots": [-0.1, 0.1], "labels": ["lo", "hi"]}
    (card,) = hushrules.collaborate(frame, study)
    assert points_of(card, 0)["column_0 = hi"] > 0 and card.rules
    assert not hushrules.collaborate(frame, study | {"mining": {"search": "none"}})[0].rules
    (same,) = hushrules.collaborate(frame, study | {"mining": {"search": "thesis"}})
    assert same == card


def test_the_split_into_files_changes_nothing(tmp_path):
    frame = patients(900, width=3)
    for place, part in enumerate(split(frame[:300], 7, 193, 100)):
        part.write_parquet(tmp_path / f"{place}.parquet")
    study = scorecard_study(frame)
    in_parts = hushrules.collaborate([tmp_path, *split(frame[300:], 300, 300)], study)
    assert in_parts == hushrules.collaborate(split(frame, 300, 300, 300), study)


def test_a_sites_own_scorecard_has_all_its_rows_and_no_controls():
    frame = patients(5003, width=2)
    study = parse_study(scorecard_study(frame))
    card = reference.own_model(study, read_table(frame, study))
    assert (card.method, card.rows, card.min_rows) == ("scorecard", 5003, 0)
    assert replace(card, min_rows=5) != trained(frame)
    assert reference.own_model(study, read_table(frame.filter(label="ill"), study)) is None


def test_informative_gaps_count_though_the_steps_are_far_wider():
    random = np.random.default_rng(0)
    is_gap = np.arange(150_000) % 700 == 0
    wards = pl.Series(random.choice(["a", "b"], len(is_gap))).scatter(np.flatnonzero(is_gap), None)
    is_ill = random.random(len(is_gap)) < np.where(is_gap, 0.6, 0.003)
    frame = pl.DataFrame({"ward": wards, "label": np.where(is_ill, "y", "n")})
    chances = trained(frame).predict_proba(frame)[:, 1]
    assert chances[is_gap].min() > 5 * chances[~is_gap].max()


def test_rare_values_that_overlap_do_not_make_it_overconfident():
    random = np.random.default_rng(0)
    level = random.random(3360)
    values = (15 * level + random.normal(0, 0.4, (4, len(level)))).clip(0, 14).astype(int)
    is_ill = random.random(len(level)) < 0.1 + 0.8 * (level > 0.5)
    frame = pl.DataFrame(values.astype(str).T).with_columns(label=np.where(is_ill, "y", "n"))
    chances = trained(frame[:360]).predict_proba(frame[360:])[:, 1]
    assert metrics.log_loss(is_ill[360:], chances) < 0.6
