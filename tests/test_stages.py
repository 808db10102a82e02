"""The oblivious search's shortcuts change no result, and show nothing that the result does not.

These run it on plain integers. `test_secure_miner.py` has the runs with real parties.
"""

import random
import tracemalloc
from collections import defaultdict
from dataclasses import replace
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from msgspec import structs

from cases import KNOWN_CASES, Case, deep_case, random_case, small_case
from hushrules.base.meter import Meter
from hushrules.mining.job import mine
from hushrules.mining.thesis.criteria import Criteria, brevity
from hushrules.mining.thesis.unbeatable import corners
from hushrules.mining.workload import study_workload
from hushrules.statistics import path_sums
from hushrules.statistics.clear import ClearCalculator, finish
from hushrules.statistics.joint import Joint
from hushrules.study.settings import Inference, Mining, Privacy
from hushrules.study.terms import ONE_ROW
from protocols.mining import slots
from protocols.mining.oblivious import search_obliviously
from secure_cases import LONG_RULES, LOOKALIKES, counted_case, many_values_case


class Watched(ClearCalculator):
    """Notes what a party would see: each opening, and the size of each step that sends."""

    def __init__(self):
        super().__init__(Meter())
        self.seen = []

    def sum(self, values, bits):
        self.seen.append(("sums", np.size(values)))
        return super().sum(values, bits)

    def quadratic(self, f, *of, shape=None):
        result = super().quadratic(f, *of, shape=shape)
        self.seen.append(("products", result.size))
        return result

    def holds(self, *margins):
        self.seen += [("comparisons", values.size) for values, _ in margins]
        return super().holds(*margins)

    async def open(self, kind, about, secret):
        self.seen.append((about, tuple(secret.flat)))
        return secret

    def total(self, what):
        return sum(size for kind, size in self.seen if kind == what)


def watch(case):
    watched, tables = Watched(), [case.table(party) for party in range(len(case.parts))]
    joint = replace(Joint.pooled(tables), calculator=watched)
    return finish(mine(case.study, joint, search_obliviously)), watched


@pytest.mark.parametrize("tiny_blocks", [False, True])
def test_the_stages_find_the_references_rules(tiny_blocks, monkeypatch):
    cases = [*KNOWN_CASES.values(), *map(deep_case, range(4)), *map(many_values_case, range(30))]
    cases += [random_case(seed, infer=seed % 5 == 0) for seed in range(40)]
    references, lengths = [case.reference() for case in cases], set()
    if tiny_blocks:
        for name, size in {"_BATCH_SLOTS": 10, "_BLOCK_CANDIDATES": 20, "LARGEST_GROUP": 4}.items():
            monkeypatch.setattr(slots, name, size)
        monkeypatch.setattr(path_sums, "_KEPT_SUMS", 0)
    for case, reference in zip(cases, references, strict=True):
        result, _ = watch(case)
        assert result == reference
        lengths |= {len(rule.conditions) for rule in result.rules}
    assert lengths == {1, 2, 3, 4}


@pytest.mark.parametrize("settings", [{"min_coverage": 0.2}, LONG_RULES], ids=["usual", "long"])
def test_all_tables_with_one_result_show_the_same(settings):
    rng, views, lengths = random.Random(0), defaultdict(list), set()
    for _ in range(12):
        counts = [[rng.choice([0, 5, 10, 20, 30]) for _ in "bd"] for _ in range(8)]
        for _ in range(12):
            near = [[n + rng.choice([0, 0, 0, 1, 3]) for n in cell] for cell in counts]
            result, watched = watch(counted_case(near, **settings).with_privacy(min_rows=10))
            views[result.rows, result.outcomes, result.rules].append(tuple(watched.seen))
            lengths |= {len(rule.conditions) for rule in result.rules}
    assert all(len(set(alike)) == 1 for alike in views.values())
    assert sum(len(alike) - 1 for alike in views.values()) > 30
    assert lengths >= ({1, 2, 3} if settings is LONG_RULES else {1, 2})


def cut_case(hits, misses, shift, infer):
    """x = p is the one rule, and its counts are on steps of 50. No figure shows the `shift` from
    y = e to y = d, which have no rules. If it is to `infer`, the last party lacks y."""
    counts = {"pb": hits, "pd": misses, "qb": 1500 - hits}
    counts |= {"qd": 1900 - misses + shift, "qe": 1200 - shift}
    sites = [[((n + site) // 2, (x, *"pp", y)) for (x, y), n in counts.items()] for site in (0, 1)]
    columns = {"x": "pq", "u": "p", "v": "p", "y": "bde"}
    settings = {"min_proportion": 0.55, "absent_columns": "infer" if infer else "skip"}
    case = small_case(columns, [*sites, [(9, "qppe")]], ["y=b"], min_rows=5, **settings)
    study = structs.replace(case.study, inference=Inference(0.55, 0.5, case.study.mining.weights))
    return Case(study, case.parts, {2: ["y"]} if infer else {}).with_privacy(digits=1)


@pytest.mark.parametrize("infer", [False, True])
def test_counts_that_are_cut_show_no_more_than_their_steps(infer):
    """The exact P passes 0.6 within some of these steps."""
    verdicts = set()
    for hits, misses in product([1000, 1050], [550, 600, 650, 700]):
        ends = product([hits, hits + 49], [misses, misses + 49])
        runs = [watch(cut_case(*end, 40 * i, infer)) for i, end in enumerate(ends)]
        result, seen = runs[0][0], runs[0][1].seen
        assert all(other == result and watched.seen == seen for other, watched in runs)
        (rule,) = result.group_rules[0].rules if infer else result.rules
        assert (rule.hits, rule.misses) == (hits, misses)
        verdicts.add(next(values for about, values in seen if "rule out" in about))
    assert verdicts == {(True,), (False,)}


def exact(case, *conditions):
    """The P and C of these conditions, each written as a column's letter and a value's."""
    outcomes = [row["y"] for row in case.rows if all(row[name] == v for name, v in conditions)]
    hits = outcomes.count("b")
    return hits / len(outcomes), hits / sum(row["y"] == "b" for row in case.rows)


def score(case, *conditions):
    figures = *exact(case, *conditions), brevity(len(conditions)) / 10
    return np.dot(case.study.mining.weights, figures)


# For each pair of lookalikes: a rule that both have, and a fact that is true of only one.
HIDDEN = {
    "best of two prefixes": ("xp uq vp", lambda c: score(c, "xp") >= score(c, "xp", "uq")),
    "first reaches the need": ("vp xq up", lambda c: exact(c, "vp")[0] >= 0.5),
    "exact P of one condition": ("xp", lambda c: exact(c, "xp")[0] >= 0.6),
    "exact P of two conditions": ("xq up", lambda c: exact(c, "xq", "up")[0] >= 0.7),
    "path beyond the rule": ("xp", lambda c: score(c, "xp", "up") > score(c, "xp", "vp")),
    "terms that take seats": ("xp", lambda c: exact(c, "ur")[1] >= 0.5),
}


@pytest.mark.parametrize("name", HIDDEN)
def test_lookalikes_differ_in_what_a_shortcut_might_show(name):
    rule, fact = HIDDEN[name]
    (first, one), (second, other) = map(watch, LOOKALIKES[name])
    assert first == second and one.seen == other.seen
    assert tuple(map(tuple, rule.split())) in [rule.conditions for rule in first.rules]
    assert {fact(case) for case in LOOKALIKES[name]} == {True, False}


@pytest.mark.parametrize(
    ("weights", "min_rows", "digits"),
    list(product([(0.4, 0.2, 0.4), (0.85, 0.05, 0.1), (1, 0, 0), (0, 0, 1)], [0, 5], [1, 2])),
)
def test_corners_lie_on_steps_and_hold_only_unbeatable_rules(weights, min_rows, digits):
    rows, privacy = 200_000, Privacy(min_rows=min_rows, digits=digits)
    criteria = Criteria.of(Mining(weights=weights), privacy, 3)
    w1, w2, w3 = (Fraction(str(weight)) for weight in weights)
    hits, by_length = corners(criteria, rows, 3)
    if min_rows:
        ladder = criteria.ladder
        rungs = {ladder.rung(index) * ONE_ROW for index in range(ladder.index_of(rows) + 1)}
        assert {*hits, *by_length.flat} <= rungs
    for length, misses in enumerate(by_length, start=1):
        for least, bound in zip(hits[misses > 0], misses[misses > 0], strict=True):
            rise = Fraction(3 * rows * ONE_ROW, 2 * 2**16 * least)
            gain = w1 * Fraction(bound, least + bound) + w2 * rise
            assert gain <= w3 * (brevity(length) - brevity(4)) / 10
    assert by_length.any() == (w3 > 0)


def test_a_rule_that_is_beaten_only_by_rounding_is_not_called_unbeatable():
    """Weights of 2^-17 round up, so the third condition raises C, and little else counts here."""
    ramp = {"type": "number", "knots": [0, 1]}
    faint = 2**-8.5  # a membership of 2^-16 in `large`
    hits = [(30, (faint, 0.5, "p", "b")), (3, (1, 1, "p", "b"))]
    misses = [(1, (1, 1, "q", "d")), (20, (1, 0, "p", "d")), (1000, (0, 1, "p", "d"))]
    columns = {"x": ramp, "u": ramp, "v": "pq", "y": "bd"}
    case = small_case(columns, [hits, misses], ["y=b"], weights=[0, 0.99999, 1e-5], min_coverage=0)
    result, _ = watch(case)
    assert result == case.reference() and 3 in [len(rule.conditions) for rule in result.rules]


def test_only_rules_that_might_be_beaten_cost_longer_paths():
    def sums(hits, **settings):
        others = [f"z{i}" for i in range(20)]
        columns = {"x": "pq", **dict.fromkeys(others, "pq"), "y": "bd"}
        cells = [(hits, "p", "b"), (100 - hits, "p", "d"), (400, "q", "d")]
        rows = [(n, (x, *z * 20, y)) for n, x, y in cells for z in "pq"]
        case = small_case(columns, [rows] * 3, ["y=b"], min_rows=5, **settings)
        result, watched = watch(case)
        assert [rule.conditions for rule in result.rules] == [(("x", "p"),)]
        assert watched.total("sums") <= study_workload(case.study, ["y=b"], 3).sums
        return watched.total("sums")

    # Under the default weights, one condition is safe from P = 0.6.
    assert sums(63) == sums(63, max_conditions=2) <= sums(59) - 3 * 40 * 38


def test_many_rules_with_few_candidates_are_not_all_compared_at_once():
    def largest_batch(outcomes):
        labels = [f"y{i}" for i in range(outcomes)]
        columns = {"x": labels, "u": "p", "v": "p", "y": labels}
        rows = [
            (2, (labels[i - shift], *"pp", y)) for i, y in enumerate(labels) for shift in shifts
        ]
        result, watched = watch(small_case(columns, [rows], min_coverage=0, min_proportion=0))
        assert len(result.rules) == outcomes * len(shifts)
        return max(size for kind, size in watched.seen if kind == "comparisons")

    shifts = range(20)
    assert largest_batch(60) < 1.2 * largest_batch(30)


def test_memory_does_not_grow_with_the_values_that_are_no_outcome():
    values, labels = [f"x{i}" for i in range(200)], [f"y{i}" for i in range(300)]
    rows = [(1, (values[i % 200], "pq"[i % 7 > 0], labels[i % 300])) for i in range(900)]
    rows += [(20, ("x1", "p", "y1")), (20, ("x1", "q", "y2")), (9, ("x1", "p", None))]
    rows += [(1, ("x1", "p", "y7"))]
    case = small_case({"x": values, "u": "pq", "y": labels}, [rows], ["y=y1"], min_proportion=0.9)
    tracemalloc.start()
    result, _ = watch(case)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert [(len(rule.conditions), rule.hits, rule.misses) for rule in result.rules] == [(2, 20, 1)]
    assert peak < 50e6  # a table of sums for each value would take 240 MB


def test_only_the_terms_that_can_cover_are_compared():
    def comparisons(min_coverage):
        columns = dict.fromkeys("xuv", "cdefghijklmn") | {"y": "bd"}
        case = small_case(columns, [[(9, "cccb"), (9, "cccd")]] * 3, min_coverage=min_coverage)
        return watch(case)[1].total("comparisons")

    assert comparisons(0.5) < comparisons(0.05) / 5
