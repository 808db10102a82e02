"""The cleartext tested search against a plain reading of it."""

from collections import Counter
from functools import cache

import pytest
from plain_reading import Reading

from cases import XY, Case, small_case
from hushrules.mining.filling import fill
from hushrules.rules.rule import FIGURES
from hushrules.statistics import memberships
from hushrules.statistics.site import Site
from hushrules.study.table import is_known
from hushrules.study.terms import Vocabulary
from tested_cases import (
    barren_cases,
    confounded_case,
    deep_tested_case,
    huge_case,
    random_tested_case,
    tail_case,
    vaccination_case,
    with_mining,
)


def filled_parts(case, result):
    """The rows as the product fills them. That is the thesis's method, and not under test."""
    parts = []
    for site in range(len(case.parts)):
        table = fill(Site(site, case.table(site)), result.fillings, Vocabulary(result.columns))
        rows = [{} for _ in range(table.rows)]
        for name, cells in table.columns.items():
            values = case.study.columns[name].values
            for row, x, known in zip(rows, cells.tolist(), is_known(cells), strict=True):
                row[name] = None if not known else values[x] if values else x
        parts.append(rows)
    return parts


def is_cut(shown, rate, digits, way):
    """Whether `shown` is `rate` at its last place, rounded down (-1) or up (1)."""
    while 0 < rate < 0.1 and rate * 10**digits < 10:
        digits += 1
    return -1e-9 <= way * (shown - rate) < 10**-digits + 1e-9


def check(case):
    """Compare the two, and count what the case reached."""
    result, digits = case.reference(), case.study.privacy.digits
    reading = Reading(case.study, case.parts, filled_parts(case, result))
    rules, steps = reading.mine()
    assert [(r.conditions, r.target) for r in result.rules] == [(r["if"], r["then"]) for r in rules]
    assert sorted((s.conditions, s.target, s.rank) for s in result.steps) == sorted(steps)
    for found, wanted in zip(result.rules, rules, strict=True):
        assert [(getattr(found, f), f in found.lower_bounds) for f in FIGURES] == wanted["figures"]
        assert (found.hits, found.misses) == tuple(map(float, wanted["counts"]))
        assert is_cut(found.expected, min(wanted["expected"], 1), digits, -1)
        assert found.lift == pytest.approx(wanted["lift"], abs=0.00501)
        assert is_cut(found.interval[0], wanted["interval"][0], digits, -1)
        assert is_cut(found.interval[1], wanted["interval"][1], digits, 1)
        assert found.reverses_within == wanted["reverses_within"]
        assert found.sites_differ == wanted["sites_differ"]
    return reading.events + Counter(
        what for rule in result.rules for what in traits(rule, case, result)
    )


def traits(rule, case, result):
    study, terms = case.study, [*rule.conditions, rule.target]
    yield f"{len(rule.conditions)} conditions"
    yield from (label for _, label in rule.conditions if " " in label)
    yield from (f"adjusted for a {study.columns[name].type}" for name in study.mining.adjust)
    yield f"a {study.columns[rule.target[0]].type} as the target"
    yield "exact counts" if study.privacy.min_rows == 0 else "rounded counts"
    is_so = {
        "gaps": any(row[name] is None for row in case.rows for name, _ in terms),
        "one value as the target": "=" in study.targets[0],
        "an inferred condition": set(result.inferred_columns) & dict(rule.conditions).keys(),
        "an inferred target": rule.target[0] in result.inferred_columns,
        "a column left out": result.left_out_columns,
        "an empty site": not all(case.parts),
        "a step with a rank": any(step.rank for step in result.steps),
        "a step without a rank": any(step.rank is None for step in result.steps),
        "reverses": rule.reverses_within,
        "sites differ": rule.sites_differ,
    }
    yield from (what for what, holds in is_so.items() if holds)


CASES = {
    **{f"random {seed}": lambda s=seed: random_tested_case(s, 1 + s % 5) for seed in range(40)},
    **{f"inferring {s}": lambda s=s: random_tested_case(s, infer=True) for s in range(100, 110)},
    **{f"tails {seed}": lambda s=seed: tail_case(s) for seed in range(2)},
    **{f"confounded {seed}": lambda s=seed: confounded_case(s) for seed in range(4)},
    "deep": deep_tested_case,
    "vaccination": vaccination_case,
}


@cache
def reached_by(name):
    return check(CASES[name]())


@pytest.mark.parametrize("name", CASES)
def test_the_reference_agrees_with_the_plain_reading(name):
    reached_by(name)


def test_the_cases_reach_every_part_of_the_search():
    reached = sum(map(reached_by, CASES), Counter())
    wanted = {
        *(f"{length} conditions" for length in (1, 2, 3, 4)),
        *("not small", "not large", "very small", "very large", "not p"),
        *(f"adjusted for a {kind}" for kind in ("category", "number")),
        *(f"{kind} as the target" for kind in ("a category", "a number", "one value")),
        *("chance", "an earlier condition", "odds ratio", "coverage", "spread"),
        *("tie", "narrow beam", "a step with a rank", "a step without a rank"),
        *("exact counts", "rounded counts", "gaps", "an empty site", "a column left out"),
        *("an inferred condition", "an inferred target", "reverses", "sites differ"),
        *("stand-ins", "exact exceptions"),
    }
    assert wanted <= reached.keys()


@pytest.mark.parametrize("cells", [1, 20_000])
def test_strata_that_straddle_blocks_sum_as_whole_ones_do(monkeypatch, cells):
    case = with_mining(tail_case(1), adjust=("s",))
    case = Case(case.study.with_targets([]), case.parts)
    whole = case.reference()
    monkeypatch.setattr("hushrules.statistics.site._STRATA_CELLS", cells)
    for name, size in {"BLOCK_ROWS": 24, "_GATHER_CELLS": 1000}.items():
        monkeypatch.setattr(memberships, name, size)
    assert case.reference() == whole
    assert {rule.target[0] for rule in whole.rules} >= {"t", "y"}  # a number and a category


def test_barren_data_gives_no_finds():
    for case in barren_cases(3):
        result = case.reference()
        assert result.rules == result.steps == ()


def test_the_largest_evidence_from_millions_of_rows_fits_its_bits():
    """The reference raises an error for any margin that a joint run could not hold."""
    rules = huge_case().reference().rules
    found = [(r.premise, r.hits, r.sites_differ) for r in rules if r.target == ("y", "b")]
    assert found == [("x = a", 3_000_000, False), ("z = p", 2_000_000, True)]


def test_sites_without_the_condition_do_not_hide_a_difference_between_the_rest():
    strong = [(60, "ab"), (10, "ad"), (10, "cb"), (60, "cd")]
    flat, without = [(35, cell) for cell in ("ab", "ad", "cb", "cd")], [(3, "cb"), (3, "cd")]
    for others in (0, 197):
        parts = [strong, strong, flat, *[without] * others]
        (rule,) = small_case(XY, parts, ["y=b"], 5, search="tested").reference().rules
        assert rule.sites_differ
