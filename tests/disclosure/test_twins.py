"""Columns that coincide at the other sites, while the first has gaps of its own in them."""

import numpy as np
import polars as pl
import pytest

import hushrules
import protocols
from hushrules.mining.tested import appraisal
from hushrules.report.pages import report_html

NAMES = ["a", "b", "c", "d", "e"]
FLAG = {"type": "category", "values": ["yes", "no"]}
STUDY = {"columns": dict.fromkeys([*NAMES, "y"], FLAG), "targets": ["y=yes"]}


def sites(exceptions, gaps=(0.15, 0, 0)):
    rng, row = np.random.default_rng(0), np.arange(200)
    flag = np.where(row < 80, "yes", "no")
    return [
        pl.DataFrame(
            {name: np.where(rng.random(200) < own, "", flag) for name in NAMES}
            | {"y": np.where((row >= misses) & (row < 100), "yes", "no")}
        )
        for misses, own in zip([18, 0, exceptions], gaps, strict=True)
    ]


def test_twins_would_count_the_others_few_exceptions_and_one_rule_does_not():
    def views(study):
        found = (hushrules.mine(sites(few), study).rules for few in range(5))
        return len({tuple(sorted((r.conditions, r.misses) for r in rules)) for rules in found})

    assert views(STUDY | {"privacy": {"min_sites": 2}}) > 2
    assert views(STUDY) == 2


def test_a_twin_is_a_step_that_names_its_rule(tmp_path):
    result = hushrules.mine(sites(2), STUDY)
    (rule,) = result.rules
    assert [step.twin_of for step in result.steps] == [rule.conditions] * 4
    assert "4 finds had an earlier one's rows" in str(result)
    assert report_html(result).count("has the same rows at all sites but one") == 4
    hushrules.save(result, tmp_path / "rules.json")
    assert hushrules.load(tmp_path / "rules.json") == result


@pytest.mark.parametrize("gaps", [(0, 0, 0), (0.15, 0.15, 0)])
def test_columns_that_differ_nowhere_or_at_two_sites_each_keep_their_rule(gaps):
    result = hushrules.mine(sites(2, gaps), STUDY)
    assert (len(result.rules), result.steps) == (5, ())


def test_twins_are_found_across_batches(monkeypatch):
    whole = hushrules.mine(sites(2), STUDY)
    monkeypatch.setattr(appraisal, "_BATCH_CELLS", 1)
    assert hushrules.mine(sites(2), STUDY) == whole


def test_of_twin_outcomes_two_stay_and_real_parties_agree():
    tables, study = sites(2), {"columns": STUDY["columns"]}
    clear, secure = hushrules.mine(tables, study), protocols.rehearse(tables, study)
    assert {name for name, _ in clear.left_out_outcomes} == {"c", "d", "e"}
    assert (secure.rules, secure.steps) == (clear.rules, clear.steps) and clear.steps
    assert secure.left_out_outcomes == clear.left_out_outcomes
