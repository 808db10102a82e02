"""A site that records a column in another unit."""

import json
import re
from statistics import NormalDist

import numpy as np
import polars as pl
import pytest

import hushrules
import protocols
from harness import MINE, free_base_port, run, run_together
from hushrules import InputError
from hushrules.study.loading import parse_study

STUDY = 'targets = ["ill"]\n[columns.ill]\ntype = "category"\nvalues = [0, 1]\n'
STUDY += '[columns.level]\ntype = "number"\n'


def sites(*factors, zeros=0.0):
    random, frames = np.random.default_rng(0), []
    for factor in factors:
        level = random.normal(200, 20, 60) * factor * (random.random(60) >= zeros)
        frames.append(pl.DataFrame({"level": level.round(5), "ill": random.integers(2, size=60)}))
    return frames


def study_with(extra=""):
    return parse_study(STUDY + extra)


def write(folder, frames):
    (folder / "study.toml").write_text(STUDY)
    for index, frame in enumerate(frames):
        frame.write_csv(folder / f"{index}.csv")


def test_all_hear_the_column_and_only_the_site_hears_the_cause(tmp_path):
    write(tmp_path, sites(1, 1 / 38.67, 1))
    shared = [*MINE, "-M3", "-B", free_base_port(), "--study", "study.toml"]
    commands = [[*shared, f"-I{i}", "--data", f"{i}.csv"] for i in range(3)]
    for index, done in enumerate(run_together(commands, cwd=tmp_path)):
        assert (done.returncode, done.stdout) == (2, "")
        assert "values of level" in done.stderr and "scale" in done.stderr
        assert bool(re.search(r"site 1|median of level is 5\.", done.stderr)) == (index == 1)


@pytest.mark.parametrize("mine", [hushrules.mine, protocols.rehearse])
def test_grams_among_kilograms_in_a_column_that_is_mostly_zero(mine):
    with pytest.raises(InputError, match=r"(?s)values of level.*Private to site 2: it is a cause"):
        mine(sites(1, 1, 1000, zeros=0.6), study_with())


@pytest.mark.parametrize("method", ["scorecard", "secure", "hub"])
def test_no_model_trains_on_mixed_units(method):
    study = study_with(f'[collaboration]\nmethod = "{method}"')
    with pytest.raises(InputError, match=r"(?s)values of level.*Private to site 2: it is a cause"):
        hushrules.collaborate(sites(1, 1, 1000), study)


@pytest.mark.parametrize("scale", [1e-7, 1, 1e7])
def test_the_line_is_drawn_near_a_factor_of_five(scale):
    frames = [frame.with_columns(pl.col("level") * scale) for frame in sites(1, 1, 1, 1)]

    def with_last_times(factor):
        return [*frames[:3], frames[3].with_columns(pl.col("level") * factor)]

    for factor in (4.5, 1 / 4.5):
        assert hushrules.mine(with_last_times(factor), study_with()).rows == 240
    for factor in (7, 1 / 7):
        with pytest.raises(InputError, match="site 3"):
            hushrules.mine(with_last_times(factor), study_with())


def test_all_are_asked_to_check_since_the_odd_unit_may_have_most_rows():
    odd, *others = sites(1 / 38.67, 1, 1)
    with pytest.raises(InputError, match="all should check theirs") as refusal:
        hushrules.mine([odd, *(frame[:20] for frame in others)], study_with())
    assert re.findall(r"Private to site (\d)", str(refusal.value)) == ["1", "2"]


@pytest.mark.parametrize("mine", [hushrules.mine, protocols.rehearse])
def test_two_units_with_the_joint_median_between_them(mine):
    random = np.random.default_rng(1)
    frames = [
        frame.with_columns(level=random.lognormal(2, 0.5, 60) * factor)
        for frame, factor in zip(sites(1, 1, 1, 1), (1, 10, 1, 10), strict=True)
    ]
    with pytest.raises(InputError, match=r"(?s)values of level.*it may be a cause"):
        mine(frames, study_with())


def test_a_handful_of_values_is_no_evidence():
    frames = sites(1, 1, 1, 100)
    assert hushrules.mine([*frames[:3], frames[3][:9]], study_with()).rows == 180


@pytest.mark.parametrize("stated", ["range = [0, 900]", "knots = [100, 200]"])
def test_a_range_or_knots_say_that_it_is_meant(stated):
    assert hushrules.mine(sites(1, 1 / 38.67, 1), study_with(stated)).rows == 180


def test_a_value_outside_the_range_is_an_error_at_its_site():
    with pytest.raises(InputError, match=r"outside the study's range, 50 to 900.*scale"):
        hushrules.mine(sites(1, 1 / 38.67, 1), study_with("range = [50, 900]"))
    with pytest.raises(InputError, match="the least value and then the greatest"):
        study_with("range = [900, 50]")


def test_a_site_wholly_to_one_side_is_told_privately(tmp_path, capfd):
    frames = sites(1, 1, 1 / 2.54)
    write(tmp_path, frames)
    files = ["--study", "study.toml", "--data", "0.csv", "1.csv", "2.csv"]
    done = run(*MINE, "-M3", *files, "--out", "out", cwd=tmp_path)
    assert re.findall(r"\[party (\d)\].*one side of the joint middle", done.stderr) == ["2"]
    ledger = map(json.loads, (tmp_path / "out" / "ledger.jsonl").read_text().splitlines())
    assert [entry["values"] for entry in ledger if entry["kind"] == "units"] == ["0"]
    hushrules.mine(frames, study_with())
    assert re.findall(r"Table (\d).*one side", capfd.readouterr().err) == ["2"]


def test_many_small_skewed_sites_raise_no_alarm_unless_one_is_in_other_units():
    random = np.random.default_rng(0)
    frames = [
        pl.DataFrame({"level": random.lognormal(0, 2, 12), "ill": random.integers(2, size=12)})
        for _ in range(200)
    ]
    assert hushrules.mine(frames, study_with()).rows == 2400
    frames[7] = frames[7].with_columns(pl.col("level") * 1000)
    with pytest.raises(InputError, match="Private to site 7: it is a cause"):
        hushrules.mine(frames, study_with())


@pytest.mark.parametrize("factor", [6.5, 1 / 6.5])
def test_among_many_sites_one_of_forty_skewed_values_is_caught_as_among_few(factor):
    level = np.exp([NormalDist().inv_cdf((rank + 0.5) / 40) for rank in range(40)])
    frames = [pl.DataFrame({"level": level, "ill": np.arange(40) % 2})] * 64
    frames[7] = frames[7].with_columns(pl.col("level") * factor)
    with pytest.raises(InputError, match="Private to site 7: it is a cause"):
        hushrules.mine(frames, study_with())
