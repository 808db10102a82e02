"""model.json, and using a model from Python and from the command line."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from collaboration_data import awkward, study_for

import hushrules
from harness import HUSHRULES, TESTS, run
from hushrules import InputError

FROZEN = TESTS / "data" / "released" / "0.1.0" / "model.json"
PEOPLE = {"age": [40, 60, None], "smoker": ["no", "pipe", None]}


@pytest.fixture
def model():
    return hushrules.load(FROZEN)


def test_format_1_means_what_the_manual_says(model):
    # The rows encode as (-1, -1), (1, 1) and (0, -1).
    expected = np.exp(-0.5 * np.array([[0, 8], [8, 0], [1, 5]])) * [1, 2]
    np.testing.assert_allclose(model.class_scores(pl.DataFrame(PEOPLE)), expected)
    assert model.to_json() == FROZEN.read_text()


def test_frames_arrays_and_lists_are_predicted_alike(model):
    rows = [[40, 0, "no"], [60, 0, "pipe"], [None, 0, None]]
    assert model.feature_names_in_.tolist() == ["age", "unused", "smoker"]
    for table in (pl.DataFrame(PEOPLE), pd.DataFrame(PEOPLE), np.array(rows, object), rows):
        assert model.predict(table).tolist() == ["low", "=high", "low"]
    assert model.predict(pl.DataFrame(PEOPLE).clear()).shape == (0,)


def test_score_takes_the_truth_from_y_or_the_table_and_skips_rows_without_one(model):
    people = pl.DataFrame(PEOPLE)
    assert model.score(people, ["low", "=high", "rare"]) == 2 / 3
    assert model.score(people, pd.Series(["low", "low", None])) == 1 / 2
    assert model.score(people.with_columns(risk=pl.Series([None, "=high", "low"]))) == 1


def test_a_wild_value_gets_finite_scores():
    frame = awkward()
    (model,) = hushrules.collaborate(frame, study_for(frame))
    assert np.isfinite(model.class_scores(frame.with_columns(tiny=1e100))).all()


def test_wrong_uses_are_explained(model):
    people = pl.DataFrame(PEOPLE)
    for use, message in [
        (lambda: model.score(people), "No row has a true class"),
        (lambda: model.score(people, ["low"]), "X has 3 rows and y 1"),
        (lambda: model.predict(np.zeros((2, 2))), "takes rows of 3 columns"),
        (lambda: model.predict(people.drop("age")), 'no column "age"'),
        (lambda: hushrules.predict(model, people, "age"), "predicts risk, not age"),
    ]:
        with pytest.raises(InputError, match=message):
            use()


def test_a_saved_model_comes_back_the_same(tmp_path):
    frame = awkward()
    (model,) = hushrules.collaborate(frame, study_for(frame))
    hushrules.save(model, tmp_path / "model.json")
    assert hushrules.load(tmp_path / "model.json") == model


def test_apply_prints_inert_answers_and_the_accuracy(tmp_path):
    (tmp_path / "new.csv").write_text("age,smoker,risk\n40,no,low\n60,pipe,rare\n")
    done = run(*HUSHRULES, "apply", FROZEN, "--data", tmp_path / "new.csv", "--target", "Risk")
    assert done.stdout.splitlines() == [
        "row,predicted,score,actual,p_low,p_=high",
        "2,low,1.0,low,0.964041,0.0359593",
        "3,'=high,2.0,rare,0.00970076,0.990299",
    ]
    assert "50.0%" in done.stderr


def changed(folder, **keys):
    (folder / "model.json").write_text(json.dumps(json.loads(FROZEN.read_text()) | keys))
    return folder / "model.json"


def test_keys_from_a_later_release_are_ignored(model, tmp_path):
    assert hushrules.load(changed(tmp_path, added_later=[1])) == model


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"format": 3}, "format is 3.*upgrade"),
        ({"kind": "other"}, "kind is not"),
        ({"gamma": -1}, "gamma"),
        ({"gamma": float("nan")}, "gamma"),
        ({"gamma": 10**400}, "gamma"),
        ({"weights": [[1, float("inf")], [0, 1]]}, r"weights\[0\]\[1\]"),
        ({"weights": [[1, 0]]}, "weights needs a row for each anchor"),
        ({"weights": [[1], [0]]}, "a number for each class"),
        ({"anchors": [[1], [0, 1]]}, "a number for each feature"),
        ({"anchors": [], "weights": []}, "at least one row"),
        ({"anchors": "none"}, "anchors: expected a list"),
        ({"classes": ["low", "low"]}, "different values of the label"),
        ({"classes": ["low", "unheard of"]}, "different values of the label"),
        ({"label": "age"}, "not among the category columns"),
        ({"study": "\ud800"}, "not Unicode"),
        ({"columns": {"age": {}, "AGE": {}}}, "same name"),
        ({"columns": {"risk": {"values": ["1", "1.0"]}}}, "repeats a value"),
        ({"features": [{"column": "age", "mean": 0, "scale": 0}] * 2}, "scale"),
        ({"features": [{"column": "smoker", "mean": 0, "scale": 1}] * 2}, r"features\[0\]"),
        ({"features": [{"column": "height", "mean": 0, "scale": 1}] * 2}, r"features\[0\]"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        hushrules.load(changed(tmp_path, **keys))
