"""Stated hypotheses in the clear, against statsmodels."""

import math
import re
from fractions import Fraction
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from question_cases import TREATED, findings, trial
from statsmodels.stats.contingency_tables import StratifiedTable

import hushrules
from hushrules.app.api import read_tables
from hushrules.examples import HEART_STUDY, HEART_TABLES
from hushrules.mining.hypotheses.odds import ladder
from hushrules.rules.hypothesis import Finding, finding_lines
from hushrules.study.loading import parse_study
from hushrules.study.parts import whole
from hushrules.study.table import Table
from hushrules.study.terms import GRID, ColumnTerms


def reference(tables, alpha=0.05):
    table = StratifiedTable([np.array(t, float) for t in tables if np.sum(t)])
    return table.oddsratio_pooled, *table.oddsratio_pooled_confint(alpha)


def assert_to_the_last_digit(finding, tables, alpha):
    (ratio, low, high), ends = reference(tables, alpha), finding.odds_interval
    assert finding.odds_ratio == float(f"{ratio:.4g}")
    for published, true, way in zip(ends, (low, high), (-1, 1), strict=True):
        assert 0 <= way * (published - true) < 10 ** (math.floor(math.log10(true)) - 3)


@pytest.mark.parametrize("seed", range(40))
def test_exact_ratios_are_statsmodels_on_random_strata(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.choice([2, 8, 60, 3000], (2, 2, 1))
    sites = rng.integers(0, sizes + 1, (rng.integers(2, 6), 2, 2, 3)) + (
        rng.random((2, 2, 3)) < 0.5
    )
    alpha = rng.choice([0.05, 0.01, 1e-6])
    study = trial(0, extra=["old"], adjust=["old"], significance=float(alpha))
    (finding,) = findings(study, sites)
    assert_to_the_last_digit(finding, [site[..., k] for site in sites for k in range(3)], alpha)
    arms = finding.meeting, finding.others
    assert [[arm.hits, arm.misses] for arm in arms] == sites.sum(axis=(0, 3)).tolist()


def test_exact_ratios_are_statsmodels_on_heart():
    stated = """
        [privacy]
        min_rows = 0
        [mining]
        search = "none"
        adjust = ["sex"]
        [[hypotheses]]
        if = [["fbs", 1]]
        then = ["disease", "yes"]
        [[hypotheses]]
        if = [["exang", 1], ["age", "large"]]
        then = ["disease", "yes"]
    """
    study = parse_study(HEART_STUDY.read_text() + stated)
    result, by_hypothesis = hushrules.mine(HEART_TABLES, study), ([], [])
    _, median, ninetieth = result.columns["age"].knots
    for c in (whole(table).columns for table in read_tables(HEART_TABLES, study)):
        is_old = c["age"] >= (median + ninetieth) / 2
        for tables, name, also in zip(by_hypothesis, ("fbs", "exang"), (True, is_old), strict=True):
            for rows in ((c["sex"] == sex) & (c[name] >= 0) for sex in (0, 1)):
                cells = 2 * ~((c[name] == 1) & also) + (c["disease"] == 0)
                tables.append(np.bincount(cells[rows], minlength=4).reshape(2, 2))
    for finding, tables in zip(result.hypotheses, by_hypothesis, strict=True):
        assert_to_the_last_digit(finding, tables, 0.025)
    assert "97.5% interval" in str(result) and not result.rules and not result.outcomes
    assert [name for name, terms in result.columns.items() if terms.knots] == ["age"]


@pytest.mark.parametrize("seed", range(20))
def test_a_rounded_interval_encloses_the_true_one_within_a_step(seed):
    rng = np.random.default_rng(seed)
    sites = rng.integers(5, rng.choice([8, 40, 900], (2, 2)), (3, 2, 2))
    (finding,) = findings(trial(), sites)
    ratio, low, high = reference(sites)
    step = max(5 / (sites.sum(axis=0).min() // 5 * 5), 0.01) * 1.5 + 0.01
    assert abs(math.log(finding.odds_ratio / ratio)) < 0.6 * step
    assert 100 * abs(ratio / finding.odds_ratio - 1) <= int(finding.rounding_text.split()[-1][:-1])
    assert 0 <= math.log(low / finding.odds_interval[0]) < 1.02 * step
    assert 0 <= math.log(finding.odds_interval[1] / high) < 1.02 * step


@pytest.mark.parametrize("step", [Fraction(1, 100), Fraction(5, 105), Fraction(1, 2)])
def test_no_step_of_a_ladder_is_finer_than_asked(step):
    assert min(math.log(high / low) for low, high in pairwise(ladder(step))) >= step


def test_a_null_hypothesis_is_reported_with_both_rates():
    (finding,) = findings(trial(), [[[30, 70], [32, 68]]] * 3)
    assert (finding.verdict, finding.meeting.rate, finding.others.rate) == ("null", 0.3, 0.32)
    assert finding.odds_interval[0] < 1 < finding.odds_interval[1]


def test_the_verdict_has_both_directions_and_a_level_for_each_hypothesis():
    sites = [[[30, 70], [21, 79]]] * 3  # z is 2.43
    opposite = TREATED | {"then": ["event", "no"]}
    assert [f.verdict for f in findings(trial(5, [TREATED, opposite]), sites)] == ["more", "less"]
    four = [
        {"if": [["arm", a]], "then": ["event", e]} for a in ("yes", "no") for e in ("yes", "no")
    ]
    assert {f.verdict for f in findings(trial(5, four), sites)} == {"null"}


def test_a_difference_between_sites_is_no_effect():
    (finding,) = findings(trial(), [[[80, 20], [8, 2]], [[2, 8], [20, 80]], [[25, 25], [25, 25]]])
    assert finding.meeting.rate > 2 * finding.others.rate - 0.05
    assert (finding.verdict, finding.odds_ratio) == ("null", 1)


NO_TERMS = dict.fromkeys(["arm", "event"], ColumnTerms(values=("yes", "no")))
APART = [[[30, 20], [0, 0]], [[0, 0], [20, 30]]] * 2


@pytest.mark.parametrize(
    ("min_rows", "sites", "verdict", "obstacle"),
    [
        (5, APART, "untested", "not estimable"),
        (0, APART, "untested", "not estimable"),
        (0, [[[0, 20], [9, 20]]] * 2, "less", "not estimable"),
        (5, [[[0, 20], [9, 20]]] * 3, "less", "small cell"),
        (5, [[[1, 0], [0, 50]]] * 3, "untested", "not estimable"),  # an arm lacks the spread
        (5, [[[40, 20], [20, 40]], [[1, 0], [0, 1]], [[0, 0], [0, 0]]], "untested", "too few rows"),
        # Every pooled cell is large, but the verdict would be the last site's own.
        (5, [*APART, [[40, 20], [30, 90]]], "untested", "not estimable"),
        # Here two sites compare the arms, but the ratio would rest on a cell of one.
        (5, [*APART, [[40, 20], [30, 90]], [[20, 0], [0, 20]]], "more", "small cell"),
    ],
)
def test_what_cannot_be_given_is_named(min_rows, sites, verdict, obstacle):
    (finding,) = findings(trial(min_rows), sites)
    assert (finding.verdict, finding.obstacle, finding.odds_ratio) == (verdict, obstacle, None)
    assert (finding.meeting is None) == (obstacle == "too few rows" or sites[0][0] == [1, 0])
    lines = finding_lines([finding], NO_TERMS, trial(min_rows).privacy, "95%")
    assert re.search("More sites|add sites", " ".join(lines))


@pytest.mark.parametrize(
    ("min_sites", "others", "verdict"), [(2, 0, "untested"), (3, 0, "untested"), (3, 9, "less")]
)
def test_a_verdict_beside_a_thin_count_needs_three_sites(min_sites, others, verdict):
    sites = [[[7, 90], [40, 60]], [[3, 90], [40, 60]], [[0, others], [0, others]]][:min_sites]
    (finding,) = findings(trial(min_sites=min_sites), sites)
    assert (finding.verdict, finding.obstacle) == (verdict, "small cell")
    assert ("three sites" in finding.verdict_text) == (verdict == "untested")
    assert (finding.wide_steps, finding.meeting.hits, finding.others.hits) == (True, 10, 80)


def test_a_rate_on_a_handful_of_rows_is_a_bound():
    (finding,) = findings(trial(), [[[1, 33], [34, 0]]] * 3)
    rates = [arm.rate_text(2) for arm in (finding.meeting, finding.others)]
    assert rates == ["≤ 0.091", "≥ 0.91"]  # 9 of 99, and 100 of 109
    lines = finding_lines([finding], NO_TERMS, trial().privacy, "95%")
    assert "<10 rows with the outcome and 90 without" in " ".join(lines)


def test_only_the_table_with_a_thin_count_gets_wide_steps():
    old = TREATED | {"if": [["old", "yes"]]}
    sites = np.full((3, 2, 2, 2), 14)
    sites[:, 0, 0] = [[1, 1], [1, 1], [1, 2]]
    thin, plain = findings(trial(5, [TREATED, old], ["old"]), sites)
    assert (thin.wide_steps, thin.meeting.hits, thin.meeting.misses) == (True, 0, 80)
    assert (plain.wide_steps, plain.meeting.hits, plain.others.hits) == (False, 45, 45)


@pytest.mark.parametrize("knots", [(10, 20, 40), (10, 10, 40), (10, 40, 40), (10, 25)])
def test_the_values_that_a_term_is_said_to_stand_for_are_those_that_count(knots):
    labels = ("small", "middle", "large")[:: 4 - len(knots)]
    columns = {"x": ColumnTerms(knots, labels, unit="mg"), "y": ColumnTerms(values=("1",))}
    values = np.arange(0, 50, 0.5)
    signs = {"at least": np.greater_equal, "above": np.greater}
    signs |= {"at most": np.less_equal, "below": np.less}
    for label in columns["x"].conditions:
        (text,) = Finding((("x", label),), ("y", "1")).cuts(columns)
        ends = re.findall(r"(at least|above|at most|below) ([\d.]+)", text)
        said = np.all([signs[words](values, float(end)) for words, end in ends], axis=0)
        counted = Table({"x": values}).membership("x", columns["x"], label) >= GRID // 2
        assert (said == counted).all() and text.endswith(" mg")


def test_a_term_that_the_knots_do_not_give_is_reported():
    study = {
        "columns": {"dose": {"type": "number"}, "event": {"type": "category", "values": [0, 1]}},
        "hypotheses": [{"if": [["dose", x]], "then": ["event", 1]} for x in ("large", "above")],
    }
    frame = pl.DataFrame({"dose": [0] * 380 + [3] * 20, "event": [0, 1] * 200})
    assert [f.obstacle for f in hushrules.mine(frame, study).hypotheses] == ["no such term", None]
