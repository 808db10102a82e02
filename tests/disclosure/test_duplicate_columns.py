"""Five flags agree wherever they are known, and the first site has gaps of its own in them."""

import numpy as np
import polars as pl
import pytest

import hushrules
import protocols
from hushrules.mining.tested import duplicates

NAMES = list("abcde")
STUDY = {"columns": {name: {"type": "category", "values": ["yes", "no"]} for name in [*NAMES, "y"]}}


def sites(exceptions, gaps_elsewhere=0.0, flagged=(80, 80, 80)):
    """The others' gaps miss their exceptions, which are all at the last site."""
    rng, row = np.random.default_rng(0), np.arange(200)
    for misses, rows, gaps in zip(
        [18, 0, exceptions], flagged, [0.15, *[gaps_elsewhere] * 2], strict=True
    ):
        is_gap = (rng.random((5, 200)) < gaps) & ((row > 4) | (misses > 4))
        flags = np.where(is_gap, "", np.where(row < rows, "yes", "no"))
        y = np.where((row >= misses) & (row < 100), "yes", "no")
        yield pl.DataFrame(dict(zip(NAMES, flags, strict=True)) | {"y": y})


def unaligned(monkeypatch):
    monkeypatch.setattr(duplicates, "_first_duplicates", lambda *own: {t: t for t in own[-1]})


@pytest.mark.parametrize("gaps", [0, 0.05])
def test_their_rules_round_the_others_exceptions_at_one_place(gaps, monkeypatch):
    def views():
        found = (hushrules.mine([*sites(few, gaps)], STUDY, target="y=yes") for few in range(5))
        return [{rule.conditions: rule.misses for rule in result.rules} for result in found]

    aligned = views()
    unaligned(monkeypatch)
    exact = views()
    assert len(exact[0]) == 5
    assert len({repr(sorted(view.items())) for view in aligned}) == 2
    assert len({repr(sorted(view.items())) for view in exact}) > 2
    for ours, theirs in zip(aligned, exact, strict=True):
        assert all(0 <= ours[rule] - theirs[rule] <= 5 for rule in theirs)


def test_as_outcomes_they_round_the_others_few_flagged_rows_at_one_place(monkeypatch):
    def views():
        study = STUDY | {"targets": [f"{name}=no" for name in NAMES]}
        found = (hushrules.mine([*sites(0, 0, (38, 0, few))], study) for few in range(10))
        return len({tuple(outcome.others for outcome in result.outcomes) for result in found})

    assert views() <= 3
    unaligned(monkeypatch)
    assert views() > 3


def test_real_parties_agree(monkeypatch):
    tables = [*sites(2, 0.05)]
    secure, clear = protocols.rehearse(tables, STUDY), hushrules.mine(tables, STUDY)
    assert (secure.rules, secure.outcomes) == (clear.rules, clear.outcomes)
    unaligned(monkeypatch)
    assert hushrules.mine(tables, STUDY).rules != clear.rules
