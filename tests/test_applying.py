"""Applying tested rules, and applying many rules to many rows."""

import os
import subprocess

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

import hushrules
from harness import HUSHRULES
from hushrules.app import applying
from hushrules.examples import HEART_STUDY, HEART_TABLES, IRIS_STUDY, IRIS_TABLES


@pytest.fixture(scope="module")
def rare():
    """A flag raises a 2% outcome to 20%, and a second flag raises it to 80%."""
    random = np.random.default_rng(0)
    weak, strong = random.random(20_000) < 0.1, random.random(20_000) < 0.01
    chance = np.where(strong, 0.8, np.where(weak, 0.2, 0.01))
    fraud = np.where(random.random(20_000) < chance, "yes", "no")
    return pl.DataFrame({"weak": weak * 1, "strong": strong * 1, "fraud": fraud})


@pytest.mark.parametrize("target", ["fraud", "fraud=yes"])
def test_a_rare_class_is_answered_only_where_it_is_the_likelier(rare, target):
    result = hushrules.mine(rare, target=target)
    new = pl.DataFrame({"weak": [1, 0], "strong": [0, 1]})
    frame = hushrules.predict(result, new).frame
    assert "weak = 1 -> fraud = yes" in frame["rules"][0]
    assert frame["predicted"].to_list() == ["no", "yes"]


def test_one_value_of_several_gives_no_answer_where_it_is_unlikely(rare):
    rest = pl.when(pl.int_range(pl.len()) % 2 == 0).then(pl.lit("even")).otherwise(pl.lit("odd"))
    frame = rare.with_columns(fraud=pl.when(pl.col("fraud") == "no").then(rest).otherwise("fraud"))
    result = hushrules.mine(frame, target="fraud=yes")
    answers = hushrules.predict(result, pl.DataFrame({"weak": [1, 0], "strong": [0, 1]}))
    assert answers.frame["predicted"].to_list() == [None, "yes"]


def test_hedged_rules_answer_a_category_and_a_number():
    heart = hushrules.mine(list(HEART_TABLES[1:]), HEART_STUDY)
    assert any(label.startswith("not ") for rule in heart.rules for _, label in rule.conditions)
    assert hushrules.predict(heart, HEART_TABLES[0]).accuracy > 0.6  # 54% have no disease

    random = np.random.default_rng(0)
    x = random.normal(size=3000)
    frame = pl.DataFrame({"x": x, "y": x + random.normal(0, 0.5, 3000)})
    result = hushrules.mine(frame, target="y")
    assert result.columns["x"].tails
    answers = hushrules.predict(result, frame)
    assert answers.mean_error < 0.7 * (frame["y"] - frame["y"].median()).abs().mean()


def test_blocks_change_no_answer(monkeypatch):
    result = hushrules.mine(list(HEART_TABLES), HEART_STUDY)
    whole = hushrules.predict(result, HEART_TABLES[0])
    monkeypatch.setattr(applying, "_BLOCK_FIRINGS", 1)
    assert hushrules.predict(result, HEART_TABLES[0]).frame.equals(whole.frame)


@pytest.mark.parametrize(("copies", "rows"), [(60, 20_000), (600, 2_000)])
def test_the_command_streams(tmp_path, copies, rows):
    iris = hushrules.mine(list(IRIS_TABLES), IRIS_STUDY, target="class")
    hushrules.save(iris, tmp_path / "few.json")
    hushrules.save(replace(iris, rules=iris.rules * copies), tmp_path / "many.json")
    table = pl.read_csv(IRIS_TABLES[2]).sample(rows, with_replacement=True, seed=0)
    table.write_csv(tmp_path / "new.csv")

    def peak_bytes(name):
        command = [*HUSHRULES, "apply", f"{name}.json", "--data", "new.csv"]
        with (tmp_path / f"{name}.csv").open("w") as out:
            # A shell in between keeps this process's peak from being inherited.
            process = subprocess.Popen(
                ["sh", "-c", '"$@"; exit', "sh", *command], cwd=tmp_path, stdout=out
            )
        return os.wait4(process.pid, 0)[2].ru_maxrss * 1024

    growth = peak_bytes("many") - peak_bytes("few")
    assert growth < (tmp_path / "many.csv").stat().st_size / 2
    few, many = (pl.read_csv(tmp_path / f"{name}.csv") for name in ("few", "many"))
    assert len(many) == rows and many.drop("rules").equals(few.drop("rules"))
