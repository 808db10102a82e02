"""A stored scorecard: its file, its answers, their evaluation and its page."""

import json
import re

import numpy as np
import polars as pl
import pytest
from collaboration_data import blobs, patients, scorecard_study
from sklearn import metrics

import hushrules
from harness import HUSHRULES, TESTS, run
from hushrules import InputError
from hushrules.app import model_answers
from hushrules.report.scorecard_page import scorecard_html

RELEASED = TESTS / "data" / "released"
FROZEN = RELEASED / "0.3.0" / "model.json"
PEOPLE = pl.DataFrame(
    {
        "id": ["007", "=1+1", None, "4"],
        "age": [30, 60, 90, None],
        "smoker": ["no", "yes", "yes", "no"],
        "risk": ["low", "high", "high", None],
    }
)


@pytest.fixture
def card():
    return hushrules.load(FROZEN)


def test_format_2_means_what_the_manual_says(card):
    # At 60 a row is half middle and half large, and at 90 wholly large and very large.
    points = np.array([10 - 6 - 2, 10 + (0 + 8) / 2 + 6 + 20 / 2, 10 + 8 + 12 + 6 + 20, 10 - 2])
    scores = np.column_stack([points, 100 - points]) / 100
    np.testing.assert_allclose(card.class_scores(PEOPLE), scores)
    weights = ((scores + np.hypot(scores, 0.4 * 0.15)) / 2) ** 1.2
    np.testing.assert_allclose(card.predict_proba(PEOPLE), weights / weights.sum(1, keepdims=True))
    assert card.predict(PEOPLE).tolist() == ["low", "low", "high", "low"]
    assert card.to_json() == FROZEN.read_text()


def test_answers_name_what_moved_the_points_most_from_the_average_rows(card):
    frame = hushrules.predict(card, PEOPLE).frame
    assert frame["score"].to_list() == [2, 30, 56, 8]
    # The average row has 1 point for age, 0 for smoker, and 4 for the rule.
    assert frame.select("^(reason|points)_.$").rows() == [
        ("age = small", -7, "smoker = no", -2, None, None),
        ("smoker = yes", 6, "age = large and smoker = yes", 6, "age = middle", 3),
        ("age = very large", 19, "age = large and smoker = yes", 16, "smoker = yes", 6),
        ("smoker = no", -2, "age is missing or left out", -1, None, None),
    ]


@pytest.mark.parametrize("threshold", [0.2, "0,2", "20%", "HIGH=0.2", "low = 0.8"])
def test_a_threshold_decides_where_a_class_is_predicted(card, threshold):
    answers = hushrules.predict(card, PEOPLE, threshold=threshold)
    assert answers.frame["predicted"].to_list() == ["low", "high", "high", "low"]
    assert answers.accuracy == answers.figures.accuracy == 1


def test_wrong_uses_are_explained(card):
    several = hushrules.collaborate(blobs(150), scorecard_study(blobs(150)))[0]
    rules = hushrules.load(RELEASED / "0.1.0" / "rules.json")
    for result, options, message in [
        *((card, {"threshold": bad}, "above 0 and at most 1") for bad in (0, 5, "nan", "high")),
        (card, {"threshold": "hgih=0.1"}, "Did you mean high"),
        (several, {"threshold": 0.1}, "Say which class"),
        (rules, {"threshold": 0.1}, "Rules give no probabilities"),
        (card, {"carry": "name"}, "name"),
    ]:
        with pytest.raises(InputError, match=message):
            hushrules.predict(result, PEOPLE, **options)


def test_apply_carries_columns_as_text_and_evaluates(tmp_path):
    PEOPLE.with_columns(score=pl.lit("1.50")).write_csv(tmp_path / "new.csv")
    done = run(
        *HUSHRULES, "apply", FROZEN, "--data", tmp_path / "new.csv", "--carry", "id", "score"
    )
    header, *rows = (line.split(",") for line in done.stdout.splitlines())
    assert ",".join(header[:8]) == "row,id,score (carried),predicted,score,actual,p_high,p_low"
    assert [row[:3] for row in rows[:3]] == [
        ["2", "007", "1.50"],
        ["3", "'=1+1", "1.50"],
        ["4", "", "1.50"],
    ]
    assert re.search(r"this model +66.7% +1.000 +1.000", done.stderr)
    assert re.search(r"majority class +66.7% +0.500 +0.667", done.stderr)
    assert "risk = high. The model predicted that for 1 of the 2 rows" in done.stderr
    assert "only from this cohort: age at least 18" in done.stderr


def test_files_and_blocks_change_no_answer(card, tmp_path, monkeypatch):
    people = PEOPLE.sample(50, with_replacement=True, seed=0)
    whole = hushrules.predict(card, people, carry="id")
    for name, part in (("a", people[:21]), ("b", people[21:])):
        part.write_parquet(tmp_path / f"{name}.parquet")
    monkeypatch.setattr(model_answers, "_BLOCK_CELLS", 200)
    in_parts = hushrules.predict(card, tmp_path, carry="id")
    assert in_parts.frame.drop("file", "row").equals(whole.frame.drop("row"))
    assert in_parts.frame["file"].n_unique() == 2 and in_parts.figures == whole.figures
    assert hushrules.predict(card, people.clear()).frame.is_empty()


def test_new_rows_may_give_a_duration_by_its_dates():
    frame = pl.DataFrame(
        {"stay": np.arange(300) % 20, "label": np.where(np.arange(300) % 20 > 9, "long", "short")}
    )
    study = scorecard_study(frame)
    study["columns"] |= {"in": {"type": "date"}, "out": {"type": "date"}}
    study["columns"]["stay"] = {"type": "number", "days_between": ["in", "out"]}
    (card,) = hushrules.collaborate(frame, study)
    new = pl.DataFrame({"in": ["2025-01-01"] * 2, "out": ["2025-01-02", "2025-01-19"]})
    assert card.predict(new).tolist() == ["short", "long"]


@pytest.mark.parametrize("method", ["scorecard", "secure"])
@pytest.mark.parametrize(
    "make",
    [
        patients,
        lambda rows, seed: blobs(rows, seed).with_columns(
            x0=0.5 * pl.col("x3"), x1=pl.col("x3") ** 2
        ),
    ],
)
def test_the_figures_are_scikit_learns(method, make):
    frame, new = make(400, 0), make(1000, 1)
    (model,) = hushrules.collaborate(frame, scorecard_study(frame, method=method))
    figures, chances = hushrules.predict(model, new).figures, model.predict_proba(new)
    judged = range(3) if len(model.classes) == 3 else [1]
    pairs = [((new["label"] == model.classes[c]).to_numpy(), chances[:, c]) for c in judged]

    def calibration(truth, p):
        tenths = np.argsort(p).reshape(10, -1)
        return abs(truth[tenths].mean(axis=1) - p[tenths].mean(axis=1)).mean()

    for ours, theirs, tolerance in [
        (figures.auc, metrics.roc_auc_score, 1e-3),
        (figures.average_precision, metrics.average_precision_score, 2e-3),
        (figures.brier, metrics.brier_score_loss, 1e-4),
        (figures.calibration_error, calibration, 5e-3),
    ]:
        assert ours == pytest.approx(np.mean([theirs(*pair) for pair in pairs]), abs=tolerance)
    assert figures.accuracy == model.score(new)


def test_rows_of_one_class_have_no_ranking(card):
    answers = hushrules.predict(card, PEOPLE[1:])
    assert (answers.figures.auc, answers.figures.average_precision) == (None, None)
    assert " none " in "\n".join(answers.notices())


def item(*conditions, points=(1, -1)):
    return {"items": [{"if": conditions, "share": 0.5, "points": points}]}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (item(["age", "huge"]), "age = huge, which is not among the terms"),
        (item(["height", "small"]), "height = small"),
        (item(["risk", "high"]), "risk = high"),
        (item(), "each needs a condition"),
        ({"items": []}, "at least one"),
        (item(["age", "small"], points=[1]), "a number for each"),
        (item(["age", "small"], points=[1, float("nan")]), r"items\[0\].points\[1\]"),
        ({"shares": [0, 1]}, "shares"),
        ({"sharpness": 1e9}, "sharpness"),
        ({"terms": {"age": {"knots": [2, 1], "labels": ["a", "b"]}}}, "rising knots"),
        ({"terms": {"age": {"values": ["a"]}}}, "not as in columns"),
        (
            {"terms": {"smoker": {"values": ["no", "yes"], "knots": [1], "labels": ["a"]}}},
            "not as in",
        ),
        ({"terms": {"age": {"knots": [1], "labels": ["a"]}}}, "two knots"),
    ],
)
def test_a_damaged_scorecard_is_refused(tmp_path, keys, message):
    (tmp_path / "model.json").write_text(json.dumps(json.loads(FROZEN.read_text()) | keys))
    with pytest.raises(InputError, match=message):
        hushrules.load(tmp_path / "model.json")


def test_the_page_shows_every_items_points(tmp_path):
    run(*HUSHRULES, "report", FROZEN, "--out", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text().partition("<body>")[2].partition("<script>")[0]
    text = " ".join(re.sub(r"<[^>]+>", " ", page).split())
    for shown in [
        "Start at +10.0 points",
        "small ≤ 30 25% −6.0 middle = 50 50% 0 large ≥ 70 25% +8.0",
        "very large ≥ 90, from 70 4% +12.0",
        "age = large and smoker = yes 20% +20.0",
        "cohort: age at least 18",
        "for too few rows or sites: unused",
    ]:
        assert shown in text
    done = run(*HUSHRULES, "report", RELEASED / "0.1.0" / "model.json", cwd=tmp_path, status=2)
    assert "kernel model, which has no points" in done.stderr


def test_users_text_stays_text_on_the_page_of_several_classes():
    hostile = "<img src=x onerror=alert(1)>"
    frame = blobs(150).rename({"x0": hostile}).with_columns(pl.col("label").replace("a", hostile))
    study = scorecard_study(frame) | {"name": hostile}
    page = scorecard_html(hushrules.collaborate(frame, study)[0])
    assert "<img" not in page and page.count("&lt;img") > 4
    assert page.count('<td class="points') >= 3 * 12
