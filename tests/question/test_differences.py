"""The rows in which sets differ, and the one verdict on many such counts."""

import numpy as np
import pytest

from hushrules.privacy.spread import Spread
from hushrules.statistics import differences
from hushrules.statistics.clear import finish
from hushrules.statistics.differences import Apart, open_set_apart, rows_apart
from hushrules.statistics.joint import Joint
from hushrules.study.table import Table


@pytest.mark.parametrize("rows", [0, 1, 63, 2048, 2049, 9000])
def test_a_few_rows_apart_are_counted_exactly_wherever_they_lie(rows):
    rng, pairs = np.random.default_rng(rows), np.column_stack(np.triu_indices(12))
    sets = (rng.random(rows) < 0.5) ^ (rng.random((12, rows)) * rows < np.arange(12)[:, None])
    true = (sets[pairs[:, 0]] ^ sets[pairs[:, 1]]).sum(axis=1)
    assert (rows_apart(sets, pairs, 5).clip(max=6) == true.clip(max=6)).all()


@pytest.mark.parametrize("batch", [7, 1000])
def test_an_owner_passes_only_if_all_its_counts_have_six_rows_at_two_sites(batch, monkeypatch):
    monkeypatch.setattr(differences, "_BATCH_COUNTS", batch)
    rng = np.random.default_rng(0)
    counts, owners = rng.integers(12, size=(3, 40)), rng.integers(30, size=(2, 40))
    joint, apart = Joint.pooled([Table({"x": np.zeros(0)})] * 3), lambda s: counts[s.index]
    passes = finish(open_set_apart(joint, "spread", "", Spread(5, 10), 30, Apart(apart, owners)))
    lacking = owners[:, counts.clip(max=6).sum(axis=0) < 12]
    assert {*np.flatnonzero(~passes)} == {*lacking.flat} and 0 < passes.sum() < 30
