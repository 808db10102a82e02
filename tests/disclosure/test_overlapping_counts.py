"""How often all published counts together leave a site only one value for a small cell."""

from itertools import chain

import numpy as np
import pytest
from pinning import described_counts, linked_rows, mined_counts, pinned, study_of

from hushrules.mining import publishing

COLUMNS = 5
ONE_TARGET, ALL_TARGETS = study_of(COLUMNS, [0]), study_of(COLUMNS, range(COLUMNS))
STATED = study_of(COLUMNS, [0], range(1, COLUMNS), search="none")


def share_pinned(jobs, tables, is_told, own_gaps=0.1):
    rng, totals = np.random.default_rng(0), 0
    for _ in range(tables):
        sites = linked_rows(rng, COLUMNS, own_gaps)
        totals += pinned(chain(*(job(study, sites) for job, study in jobs)), sites, is_told)
    assert totals[1] > 3 * tables
    return totals[0] / totals[1]


def test_rules_for_several_targets_pin_no_cell_though_narrow_steps_would(monkeypatch):
    assert share_pinned([(mined_counts, ALL_TARGETS)], 30, is_told=True) == 0
    monkeypatch.setattr(publishing, "may_interlock", lambda *_: False)
    assert share_pinned([(mined_counts, ALL_TARGETS)], 30, is_told=True) > 0.02


def test_table_one_and_hypotheses_pin_no_cell():
    jobs = (described_counts, ONE_TARGET), (mined_counts, STATED)
    assert share_pinned(jobs, 100, is_told=True) == 0


@pytest.mark.parametrize(("own_gaps", "is_told", "most"), [(0, True, 0), (0.1, False, 0.01)])
def test_with_the_rules_for_one_target_too_they_seldom_do(own_gaps, is_told, most):
    jobs = (described_counts, ONE_TARGET), (mined_counts, study_of(COLUMNS, [0], range(1, COLUMNS)))
    assert share_pinned(jobs, 40, is_told, own_gaps) <= most
