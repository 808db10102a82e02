"""The first site studies a result with its own table in hand, with the controls off and on.

These use the reference, whose result a joint run gives in either `reveal` mode.
"""

import random
from collections import Counter

import numpy as np
import pytest
from two_by_two import CELLS, mined, two_by_two

from cases import NUMBER, XY, small_case
from hushrules.statistics.clear import ClearCalculator

pytestmark = pytest.mark.parametrize("search", ["tested", "thesis"])


def outcome_rows(result):
    return {count.term[1]: count.rows for count in result.outcomes}


def test_a_lone_row_beside_a_table(search):
    """The gate refuses this run. Even without it, nothing about the outcome would be published."""
    own = (30, 10, 10, 30)
    for cell, lone in zip(CELLS, np.eye(4), strict=True):
        parts = two_by_two(own, lone, (0, 0, 0, 0))
        (rule,) = (r for r in mined(search, 0, parts).rules if r.target == ("y", "b"))
        extra = rule.hits - 30, rule.misses - 10, outcome_rows(mined(search, 0, parts))["b"] - 40
        assert {(1, 0, 1): "ab", (0, 1, 0): "ad", (0, 0, 1): "cb", (0, 0, 0): "cd"}[extra] == cell
        guarded = mined(search, 5, parts)
        assert (guarded.rows, guarded.rules, guarded.outcomes) == (80, (), ())


def test_a_sites_own_rules_and_values_beside_empty_tables(search):
    rows = [(1, (i + 0.123, "bd"[i < 40])) for i in range(80)]
    exact, guarded = (mined(search, m, [rows, [], []], {"t": NUMBER, "y": "bd"}) for m in (0, 5))
    assert exact.rules
    assert exact.columns["t"].knots == (7.123, 39.123, 71.123)
    assert (guarded.rules, guarded.columns["t"].knots) == ((), ())


def test_a_column_that_one_site_nearly_has_to_itself(search):
    def site(known):
        cells = [("ac"[i % 2], "ac"[i % 2], "bd"[i % 2 != (i % 10 == 9)]) for i in range(300)]
        return [(1, (rare if i < known else None, x, y)) for i, (rare, x, y) in enumerate(cells)]

    def premises(min_rows):
        parts, columns = list(map(site, (299, 2, 4, 2))), {"rare": "ac"} | XY
        result = small_case(columns, parts, ["y"], min_rows, search=search, min_coverage=0.1)
        return {column for rule in result.reference().rules for column, _ in rule.conditions}

    assert premises(0) == {"rare", "x"}
    assert premises(5) == {"x"}


def test_no_opening_counts_the_others_few_rows_under_a_sites_own_rule(search, monkeypatch):
    """The reference opens what `reveal = "decisions"` does, which is more than the default."""
    opened = []

    async def record(calculator, kind, about, secret):
        opened.append((kind, secret.tolist()))
        return secret

    def view(min_rows, few):
        opened.clear()
        parts = two_by_two((40, 5, 5, 40), (few, 0, 9 - few, 40), (0, 0, 5, 40))
        assert mined(search, min_rows, parts).rules
        return str(opened)

    monkeypatch.setattr(ClearCalculator, "open", record)
    assert len({view(0, few) for few in range(5)}) == 5
    assert len({view(5, few) for few in range(5)}) == 1


def test_knots_are_no_other_sites_values(search):
    rng = random.Random(0)
    values = [rng.lognormvariate(8, 1) for _ in range(90)]
    parts = [[(1, (x, rng.choice("bd"))) for x in values[site::3]] for site in range(3)]
    exact, guarded = (
        set(mined(search, m, parts, {"t": NUMBER, "y": "bd"}).columns["t"].knots) for m in (0, 5)
    )
    learned = exact - set(values[::3])
    assert learned
    assert learned <= set(values)
    assert len(guarded) == 3
    assert not guarded & set(values)


def test_two_results_give_a_withdrawn_patients_outcome(search):
    """Rounding only thins this leak out, so the gate refuses the rerun: see test_gate.py."""
    rng, told = np.random.default_rng(0), Counter()
    for _ in range(20):
        before = rng.multinomial(50, [0.4, 0.1, 0.1, 0.4], 3)
        after, cell = before.copy(), rng.choice([0, 3])
        after[1, cell] -= 1
        for m in (0, 5):
            old, new = (outcome_rows(mined(search, m, two_by_two(*t))) for t in (before, after))
            told[m] += [label for label in old if new[label] < old[label]] == [CELLS[cell][1]]
    assert told[0] == 20
    assert told[5] < 10
