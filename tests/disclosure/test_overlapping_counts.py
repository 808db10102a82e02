"""How often all published counts together leave a site only one value for a small cell."""

import numpy as np
import pytest

from benchmarks.pinning import COLUMNS, equal_sites, mining, one_large_site, table_one, trial
from cases import small_case
from hushrules.mining import publishing


def test_rules_for_several_targets_pin_no_cell_though_narrow_steps_would(monkeypatch):
    jobs = [mining(range(COLUMNS))]
    assert trial(jobs, equal_sites, 30)[:2] == (0, 0)
    monkeypatch.setattr(publishing, "may_interlock", lambda *_: False)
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
    ("copies", "columns", "targets", "is_wide"),
    [
        ((9, 9, 9), "xzy", "y", False),
        ((9, 9, 9), "xzy", "xy", True),
        ((9, 9, 9), "xy", "xy", False),
        ((43, 1, 1), "xzy", "y", True),
        ((43, 1, 1), "xy", "y", False),
        ((95, 5, 5), "xzy", "y", False),
    ],
)
def test_steps_are_wide_only_where_counts_interlock(copies, columns, targets, is_wide):
    kinds = [(6, "aaa"), (6, "bbb"), (1, "abb"), (1, "baa"), (1, "aba")]
    parts = [[(n * own, row[-len(columns) :]) for n, row in kinds] for own in copies]
    case = small_case(dict.fromkeys(columns, "ab"), parts, [*targets], 5, search="tested")
    result = case.reference()
    counts = np.array([(rule.hits, rule.misses) for rule in result.rules])
    assert result.wide_steps == is_wide == (counts % 10 == 0).all()
    assert f"steps of {10 if is_wide else 5} rows" in str(result)
