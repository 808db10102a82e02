"""Rules and hypotheses whose few exceptions elsewhere are the same rows."""

from itertools import product

import numpy as np
import polars as pl
import pytest

import hushrules
import protocols
from hushrules.mining.job import mine_tables
from hushrules.mining.tested import exceptions
from hushrules.report.pages import report_html
from hushrules.statistics.clear import finish
from hushrules.statistics.joint import Joint
from hushrules.statistics.thin_counts import thin_counts
from hushrules.study.loading import parse_study
from hushrules.study.table import Table

FLAG = {"type": "category", "values": [0, 1]}
NAMES = [f"x{place}" for place in range(10)]
STUDY = {"columns": dict.fromkeys([*NAMES, "y"], FLAG), "targets": ["y=1"]}
STATED = {"hypotheses": [{"if": [[name, 1]], "then": ["y", 1]} for name in NAMES[:4]]}


def flagged(seed, few):
    """Ten flags agree but for gaps. The last site has `few` exceptions, and the first many."""
    rng, row = np.random.default_rng(seed), np.arange(200)
    for site, misses in enumerate([rng.integers(10, 25), 0, few]):
        flags = np.tile(row < 80, (len(NAMES), 1)).astype(np.int16)
        flags[(rng.random(flags.shape) < 0.15) & ((site == 0) | (row > 10))] = -1
        flags[:, :4] = flags[:, :4] if site == 0 else 1
        y = ((row >= misses) & (row < 100)).astype(np.int16)
        yield dict(zip(NAMES, flags, strict=True)) | {"y": y}


def exceptions_shown(document, seed, few):
    result = mine_tables(parse_study(document).read_by("mine"), [*map(Table, flagged(seed, few))])
    rules = sorted((rule.conditions, rule.misses) for rule in result.rules)
    assert len(rules) == 10 * result.is_searched
    return repr([rules, [own.meeting.misses for own in result.hypotheses]])


@pytest.mark.parametrize(
    "settings",
    [{}, STATED, STATED | {"mining": {"search": "none"}}],
    ids=["rules", "both", "stated"],
)
def test_exceptions_are_the_same_for_0_to_4_rows_elsewhere(settings, monkeypatch):
    def views():
        document = STUDY | {"mining": {"max_conditions": 1}} | settings
        return [len({exceptions_shown(document, s, few) for few in range(5)}) for s in range(6)]

    async def none_thin(*arguments):
        found = await thin_counts(*arguments)
        return found._replace(is_thin=found.is_thin * 0)

    assert views() == [1] * 6
    monkeypatch.setattr(exceptions, "thin_counts", none_thin)
    monkeypatch.setattr("hushrules.mining.hypotheses.evaluation.thin_counts", none_thin)
    assert sum(views()) > 12


def test_hypotheses_on_subgroups_do_not_count_the_few_events_that_they_split():
    names = [f"x{place}" for place in range(24)]
    stated = [{"if": [["arm", 1], [x, v]], "then": ["y", 1]} for x in names for v in (0, 1)]
    document = {"columns": dict.fromkeys(["arm", "y", *names], FLAG), "hypotheses": stated}
    study, row = parse_study(document | {"mining": {"search": "none"}}), np.arange(200)
    codes = np.random.default_rng(0).integers(2, size=(3, 2 + len(names), 200), dtype=np.int16)
    codes[:, 0] = row < 80

    def hits(events):
        codes[:, 1] = (row < [[40], [0], [events]]) | (row >= 150)
        tables = [Table(dict(zip(study.columns, own, strict=True))) for own in codes.copy()]
        return tuple(finding.meeting.hits for finding in mine_tables(study, tables).hypotheses)

    assert len(set(map(hits, range(5)))) == 1 and set(hits(0)) == {0, 20}


@pytest.mark.parametrize("sites", [2, 3, 4])
def test_a_stand_in_is_the_largest_sites_step_and_under_two_steps_too_low(sites):
    counts = np.array([*product([0, 1, 4, 5, 6, 9, 10, 11, 14, 23], repeat=sites)])
    joint = Joint.pooled([Table({"x": np.zeros(0)})] * sites)
    is_thin, stand_ins = finish(thin_counts(joint, lambda site: counts[:, site.index], 5, 16))
    is_thin, total, most = is_thin.astype(bool), counts.sum(axis=1), counts.max(axis=1)
    assert (stand_ins == most // 5 * 5)[is_thin].all() and (total - stand_ins < 10)[is_thin].all()
    assert is_thin[total - most < 5].all() and not is_thin[total - most >= 10].any()


def test_real_parties_give_the_references_stand_ins_and_say_so():
    frames = [pl.DataFrame(own).select(pl.all().replace(-1, None)) for own in flagged(0, 3)]
    clear, secure = (run(frames, STUDY | STATED) for run in (hushrules.mine, protocols.rehearse))
    assert (secure.rules, secure.hypotheses) == (clear.rules, clear.hypotheses)
    assert {own.slack for own in (*clear.rules, *clear.hypotheses)} == {5}
    assert f"misses {clear.rules[0].misses}+" in str(clear) and "Misses with a +" in str(clear)
    assert "Misses with a +" in report_html(clear)
