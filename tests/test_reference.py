"""The cleartext miner against the thesis, a brute-force reading, and cases with known outcomes."""

import json
import random
from fractions import Fraction

import numpy as np
import pytest
from msgspec.structs import replace

import brute_force
import hushrules
import thesis
from cases import KNOWN_CASES, Case, deep_case, random_case, split
from hushrules.rules.rule import FIGURES, quantify
from hushrules.statistics.clear import finish
from hushrules.statistics.exact import TOTAL_BITS, exact_sums
from hushrules.statistics.joint import Joint
from hushrules.statistics.moments import open_means
from hushrules.study.table import Table
from hushrules.study.terms import GRID, ColumnTerms


@pytest.mark.parametrize(
    "name",
    ["iris_range", "iris_mean", "wine_range", *(f"iris_range_party{n}" for n in (1, 2, 3))],
)
def test_reproduces_the_thesis(name, tmp_path):
    printed = thesis.expected(name)
    result = hushrules.mine(thesis.data_files(printed), thesis.write_study(tmp_path, printed))
    thesis.assert_printed(json.loads(result.to_json())["rules"], printed["rules"])


def test_agrees_with_brute_force():
    lengths = set()
    for seed, case in enumerate([*map(random_case, range(90)), *map(deep_case, range(8))]):
        result, study = case.reference(), case.study
        for name in study.columns_without_knots:
            wanted = brute_force.find_knots(case.parts, name, study)
            if study.mining.partition == "mean":
                wanted = pytest.approx(wanted, rel=2e-9, abs=0)
            assert list(result.columns[name].knots) == wanted, seed
        found = [
            (r.conditions, r.target, [(getattr(r, f), f in r.lower_bounds) for f in FIGURES])
            for r in result.rules
        ]
        assert found == brute_force.mine(study, case.parts, result.columns), seed
        lengths |= {len(rule.conditions) for rule in result.rules}
    assert lengths == {1, 2, 3, 4}


@pytest.mark.parametrize("seed", range(20))
def test_the_split_does_not_matter_where_no_spread_is_asked_for(seed):
    case = random_case(seed).with_privacy(min_sites=2)
    assert (
        Case(case.study, split(case.rows, 5, random.Random(seed))).reference() == case.reference()
    )


@pytest.mark.parametrize("seed", [0, 5])
def test_many_rows_sum_as_few_do(seed):
    """Repeating every row crosses the block boundaries and changes no ratio."""
    case = deep_case(seed)
    scaled = [
        replace(rule, hits=3000 * rule.hits, misses=3000 * rule.misses)
        for rule in case.reference().rules
    ]
    assert list(Case(case.study, [case.rows * 3000]).reference().rules) == scaled


def test_memberships_round_halves_up():
    values = np.arange(-2.0, 1028)  # at odd 512ths of a ramp, a membership is exactly a half step
    for knot_list in [
        (0, 512, 1024),
        (0, 0, 512),
        (0, 512, 512),
        (5, 5, 5),
        (0, 512),
        (0, 1, 513, 900),
    ]:
        found = ColumnTerms(knot_list, ("t",) * len(knot_list)).memberships(values)
        assert found.T.tolist() == [brute_force.number_memberships(x, knot_list) for x in values]
        assert (found.sum(axis=0) == GRID).all()


def test_a_mean_has_ten_digits_at_any_scale():
    rng = np.random.default_rng(0)
    for scale in (1e-90, 1e-3, 1, 1e99):
        values = rng.normal(0.1, 1, 500) * scale
        exact = sum(map(Fraction, values))
        squares = sum(Fraction(value) ** 2 for value in values)
        assert exact_sums(values) == (exact * 2**TOTAL_BITS, squares * 4**TOTAL_BITS)
        (mean,) = finish(open_means(Joint.pooled([Table({"x": values})]), "means", ["x"], 500))
        assert mean == float(f"{float(exact / 500):.9e}")


@pytest.mark.parametrize(
    ("p", "wanted"),
    [
        (1, ("All", 1)),
        (0.99, ("Almost all", 1)),
        (0.9, ("Almost all", 0.875)),
        (0.8, ("Most", 0.875)),
        (0.5, ("More than about 50%", 0.5)),
        (0.49, ("Some", 1)),
    ],
)
def test_quantifiers(p, wanted):
    assert quantify(p) == wanted


def rules_of(name):
    rules = KNOWN_CASES[name].reference().rules
    return {f"{rule.premise} -> {rule.target[1]}": rule for rule in rules}


def test_thresholds_are_exact_fractions():
    assert rules_of("coverage met exactly")["x = a -> b"].c == 0.07
    assert "x = a -> b" not in rules_of("coverage just missed")


def test_a_proportion_of_one_is_exact():
    rule = rules_of("proportion of exactly one")["t = small -> yes"]
    assert (rule.p, rule.quantifier) == (1, "All")


def test_a_category_at_one_party_counts():
    assert rules_of("category at one party")["x = a -> b"].c == 0.75


def test_mostly_zero_and_constant_columns():
    columns = KNOWN_CASES["mostly zero and constant"].reference().columns
    assert columns["dose"].labels == columns["constant"].labels == ("below", "at", "above")
    assert list(rules_of("mostly zero and constant")) == ["dose = above -> b", "dose = at -> d"]


def test_values_beyond_the_knots_belong_fully():
    rules = rules_of("beyond the outer knots")
    assert {name: rule.c for name, rule in rules.items()} == {
        "t = small -> b": 1,
        "t = large -> d": 1,
    }


def test_equal_values_of_two_columns_stay_apart():
    assert list(rules_of("two yes/no columns")) == ["first = yes -> no", "first = no -> yes"]


def test_a_tie_goes_to_study_order():
    assert list(rules_of("identical columns"))[:2] == [
        "later_name = a -> b",
        "earlier_name = a -> b",
    ]


def test_no_rule_rests_on_fewer_than_min_rows():
    assert list(rules_of("too few rows")) == ["x = c -> d"]


def test_a_handful_of_exceptions_all_look_alike():
    for exceptions in (0, 1, 4):
        rule = rules_of(f"{exceptions} exceptions")["x = a -> b"]
        assert (rule.p, rule.misses) == (0.9, 0)
        assert rule.lower_bounds == ("p", "c")
    assert rules_of("5 exceptions")["x = a -> b"].lower_bounds == ("c",)


def test_no_rules_is_a_result():
    assert rules_of("no rules") == rules_of("no rows") == {}
