"""The thesis's search has a cost that is known beforehand, and a limit, in every mode."""

import re

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

import hushrules
import protocols
from harness import HUSHRULES, MINE, run
from hushrules import InputError
from hushrules.mining import workload
from hushrules.mining.thesis import search
from hushrules.mining.thesis.decisions import Judge
from hushrules.mining.workload import clear_workload, too_large
from hushrules.study.loading import parse_study


def wide(columns, values=None, reveal="rules", **mining):
    column = {"type": "category", "values": [*range(values)]} if values else {"type": "number"}
    return parse_study(
        {
            "mining": {"search": "thesis"} | mining,
            "privacy": {"reveal": reveal},
            "columns": {f"c{i}": column for i in range(columns)},
        }
    )


def related(columns, rows=200):
    chance = np.random.default_rng(0)
    values = chance.normal(size=(rows, columns)) + chance.normal(size=(rows, 1))
    return pl.DataFrame(values, [f"c{i}" for i in range(columns)])


@pytest.mark.parametrize("mode", ["clear", "decisions", "rules"])
@pytest.mark.parametrize(("columns", "values"), [(1000, None), (40, 100), (550, 2), (80, None)])
def test_each_remedy_offered_works(columns, values, mode):
    jointly = mode != "clear"
    study = wide(columns, values, mode if jointly else "rules", max_conditions=3)
    problem = too_large(study, jointly) or ""
    assert bool(problem) == (columns * (values or 3) > 240 or mode == "rules")
    for count in map(int, re.findall(r"the first (\d+) would", problem)):
        assert not too_large(study.with_targets(study.targets[:count]), jointly)
        assert too_large(study.with_targets(study.targets[: count + 1]), jointly)
    for count in map(int, re.findall(r"max_conditions = (\d+) would", problem)):
        assert not too_large(
            replace(study, mining=replace(study.mining, max_conditions=count)), jointly
        )
    cheaper = replace(study, privacy=replace(study.privacy, reveal="decisions"))
    assert ("far cheaper" in problem) == (mode == "rules" and values != 100)
    if "far cheaper" in problem:
        (count,) = re.findall(r"then the first (\d+)", problem) or [columns]
        assert not too_large(cheaper.with_targets(study.targets[: int(count)]))


def test_a_thousand_columns_are_refused_before_any_table_is_read(tmp_path):
    columns = "".join(f'[columns.c{i}]\ntype = "number"\n' for i in range(1000))
    study = tmp_path / "study.toml"
    study.write_text(f'[mining]\nsearch = "thesis"\n[privacy]\nreveal = "decisions"\n{columns}')
    files = ["--study", study, "--data", "no-such-a.csv", "no-such-b.csv"]
    clear = run(*HUSHRULES, "mine", *files, status=2).stderr
    joint = run(*MINE, "-M3", *files, status=2).stderr
    assert "in the clear" in clear and "the first 37 would fit" in clear
    assert '"decisions"' in joint and "the first 1 would fit" in joint
    assert joint + clear in run(*HUSHRULES, "check", "--study", study).stdout
    for mine in (hushrules.mine, protocols.rehearse):
        with pytest.raises(InputError, match="too large"):
            mine(["no-such-a.csv", "no-such-b.csv"], study)


def test_a_run_whose_private_view_would_not_fit_is_refused():
    study = wide(400, max_conditions=1)
    assert workload.study_workload(study, study.targets, 1).fits
    assert "private view" in too_large(study)


@pytest.mark.parametrize(("reveal", "unit"), [("rules", "sums"), ("decisions", "decisions")])
def test_a_study_that_fits_is_told_its_cost(reveal, unit):
    joint, clear = workload.cost_lines(wide(3, reveal=reveal))
    # Nine target terms, each with six first conditions and nine pairs of conditions.
    assert f"secure {unit}" in joint and "up to 135 candidates on 54 paths" in clear


def test_the_search_keeps_to_its_bound_and_holds_only_its_paths(monkeypatch):
    study, table = wide(8, min_coverage=0, min_proportion=0), related(8)
    whole = hushrules.mine(table, study)
    candidates, kept, covering = [], [], Judge.covering

    async def counting(judge, steps):
        candidates.extend(term for step in steps for term in step.candidates)
        survivors = await covering(judge, steps)
        kept.append(judge.kept)
        return survivors

    monkeypatch.setattr(Judge, "covering", counting)
    monkeypatch.setattr(search, "_BATCH_SUMS", 250)
    assert hushrules.mine(table, study) == whole
    bound = clear_workload([(3, [3] * 7)] * 8, 3)
    assert bound.steps / 3 < len(candidates) <= bound.steps
    assert max(kept) <= 3 * bound.paths + 2 * 250 < len(candidates)


def test_inferring_absent_columns_has_the_same_limit(monkeypatch, tmp_path):
    study = wide(8, absent_columns="infer").with_targets(["c0"])
    monkeypatch.setattr(workload, "MAX_PATHS", 100)  # the target takes 63, and inference 135
    related(8).drop("c1", "c2", "c3").write_csv(tmp_path / "b.csv")
    (tmp_path / "b.toml").write_text('path = "b.csv"\nabsent = ["c1", "c2", "c3"]')
    with pytest.raises(InputError, match="Inferring the absent columns is too large"):
        hushrules.mine([related(8), tmp_path / "b.toml"], study)


@pytest.mark.parametrize(("columns", "settings"), [(1000, ""), (300, "[mining]\nwidth = 100\n")])
def test_the_tested_search_has_a_limit_too(columns, settings):
    numbers = settings + "".join(f'[columns.c{i}]\ntype = "number"\n' for i in range(columns))
    for jointly in (True, False):
        problem = too_large(parse_study(numbers), jointly)
        fitting = int(re.search(r"the first (\d+) would fit", problem)[1])
        assert "reveal" not in problem and "a smaller width" in problem
        for count in (fitting, fitting + 1):
            study = parse_study(f"targets = {[f'c{i}' for i in range(count)]}\n{numbers}")
            assert (too_large(study, jointly) is None) == (count == fitting)
