"""How often all published counts together leave a site only one value for a small cell."""

import numpy as np
import pytest

from benchmarks.pinning import COLUMNS, equal_sites, mining, one_large_site, table_one, trial
from cases import small_case
from hushrules.mining import publishing


def test_rules_for_several_targets_pin_no_cell_though_narrow_steps_would(monkeypatch):
    jobs = [mining(range(COLUMNS))]
    assert trial(jobs, equal_sites, 30)[:2] == (0, 0)
    monkeypatch.setattr(publishing, "step_factor", lambda *_: 1)
    _, told, cells = trial(jobs, equal_sites, 30)
    assert told > 0.02 * cells


@pytest.mark.parametrize("rows", [equal_sites, one_large_site])
@pytest.mark.parametrize("job", [table_one, mining(stated=True, search="none")])
def test_neither_table_one_nor_hypotheses_pin_one(job, rows):
    alone, _, cells = trial([job], rows, 60)
    assert alone == 0 and cells > 200


@pytest.mark.parametrize("rows", [equal_sites, one_large_site])
def test_with_the_rules_for_one_target_too_they_pin_under_one_in_a_hundred(rows):
    alone, _, cells = trial([table_one, mining(stated=True)], rows, 60)
    assert alone < 0.01 * cells


@pytest.mark.parametrize(
    ("copies", "columns", "targets", "factor"),
    [
        ((9, 9, 9), "xzy", "y", 1),
        ((9, 9, 9), "xzy", "xy", 2),
        ((9, 9, 9), "xy", "xy", 1),
        ((43, 1, 1), "xzy", "y", 2),
        ((43, 1, 1), "xy", "y", 1),
        ((43, 1, 1), "xzy", "xy", 4),
        ((95, 5, 5), "xzy", "y", 1),
    ],
)
def test_steps_are_wide_only_where_counts_interlock(copies, columns, targets, factor):
    kinds = [(6, "aaa"), (6, "bbb"), (1, "abb"), (1, "baa"), (1, "aba")]
    parts = [[(n * own, row[-len(columns) :]) for n, row in kinds] for own in copies]
    case = small_case(dict.fromkeys(columns, "ab"), parts, [*targets], 5, search="tested")
    result = case.reference()
    counts = np.array([(rule.hits, rule.misses) for rule in result.rules])
    assert result.step_factor == factor
    assert np.gcd.reduce([20, *counts.flat]) == 5 * factor
    assert f"steps of {5 * factor} rows" in str(result)
