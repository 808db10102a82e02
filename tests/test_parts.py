"""However a site's rows are split into parts, every figure is the same."""

import os
import stat
import tempfile
import tomllib
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
from msgspec.structs import replace

from cases import random_case
from hushrules.base import limits
from hushrules.base.errors import InputError
from hushrules.collaboration.hub_run import TerminalInputs
from hushrules.collaboration.reference import hub_reference, own_model, sums_reference
from hushrules.describing.job import describe_tables
from hushrules.examples import HEART_STUDY, HEART_TABLES
from hushrules.mining.job import mine_tables
from hushrules.mining.site_view import site_view
from hushrules.privacy.row_digest import digest_rows
from hushrules.reading.parts import stored
from hushrules.reading.parts.stored import StoredParts, evened
from hushrules.reading.reader import read_table
from hushrules.statistics import ranks
from hushrules.statistics.exact import TOTAL_BITS
from hushrules.statistics.site import Site
from hushrules.study.loading import parse_study
from hushrules.study.parts import added, whole
from hushrules.study.table import Table
from tested_cases import confounded_case, random_tested_case, tail_case, with_mining


class Sent(StoredParts):
    """Runs a copy of each function, as a Dask worker does."""

    def total(self, work):
        return super().total(cloudpickle.loads(cloudpickle.dumps(work)))

    def changed(self, change):
        return Sent(super().changed(cloudpickle.loads(cloudpickle.dumps(change))).parts)


def in_parts(table, seed=0):
    """Uneven parts, one of them empty."""
    cuts = np.sort(np.random.default_rng(seed).integers(table.rows + 1, size=3))
    rows = np.split(np.arange(table.rows), [cuts[0], *cuts])
    return Sent.of(table.take(own) for own in rows)


def tables_of(case):
    return [case.table(party) for party in range(len(case.parts))]


CASES = {
    "tails and strata": lambda: with_mining(tail_case(1), adjust=("s",)),
    "confounded": lambda: confounded_case(0),
    **{f"tested {n}": lambda n=n: random_tested_case(n, infer=n % 2) for n in range(6)},
    **{f"thesis {n}": lambda n=n: random_case(n, infer=n % 2) for n in range(6)},
}


def test_mining_the_private_view_and_the_history(monkeypatch):
    monkeypatch.setattr("hushrules.statistics.site._STRATA_CELLS", 5_000)
    rules = fillings = 0
    for name, make in CASES.items():
        study, tables = (case := make()).study, tables_of(case)
        split = [in_parts(table, seed) for seed, table in enumerate(tables)]
        result = mine_tables(study, tables)
        assert replace(mine_tables(study, split), date=result.date) == result, name
        view, expected = (site_view("a", study, own[0], result) for own in (split, tables))
        assert (view.own, view.local.rules) == (expected.own, expected.local.rules), name
        assert digest_rows(study, split[0], b"key") == digest_rows(study, tables[0], b"key")
        rules, fillings = rules + len(result.rules), fillings + len(result.fillings)
    assert rules > 20 and fillings


def heart(job, **settings):
    study = parse_study(tomllib.loads(HEART_STUDY.read_text()) | settings).read_by(job)
    return study, [read_table(path, study) for path in HEART_TABLES]


HYPOTHESES = {
    "mining": {"search": "none", "adjust": ["sex"]},
    "hypotheses": [{"if": [["exang", 1], ["chol", "not small"]], "then": ["disease", "yes"]}],
}


def test_hypotheses():
    study, tables = heart("mine", **HYPOTHESES)
    found = mine_tables(study, list(map(in_parts, tables))).hypotheses
    assert found == mine_tables(study, tables).hypotheses and found[0].odds_ratio > 1


def test_table_one():
    study, tables = heart("describe")
    found = describe_tables(study, list(map(in_parts, tables)))
    assert found == describe_tables(study, tables) and found.rows == 920


@pytest.mark.parametrize("method", ["scorecard", "secure", "hub"])
def test_models(method):
    study, tables = heart("collaborate", collaboration={"method": method})

    def trained(own):
        if method == "hub":
            return hub_reference(study, own, np.random.default_rng(0), TerminalInputs())[0]
        return sums_reference(study, own), own_model(study, own[0])

    assert trained(list(map(in_parts, tables))) == trained(tables)


@pytest.mark.parametrize("seed", range(4))
def test_figures_that_do_not_add_up(monkeypatch, seed):
    monkeypatch.setattr(ranks, "_MERGED_VALUES", 37)
    random = np.random.default_rng(seed)
    values = random.normal(0.3, size=300).round(seed) * 10.0 ** (30 * seed - 30) + 0.0
    values[random.random(300) < 0.1] = np.nan
    site, known = Site(0, in_parts(Table({"x": values}), seed)), values[~np.isnan(values)]
    positive = np.sort(known[known > 0])
    assert site.commonest("x") == np.unique(known, return_counts=True)[1].max()
    assert site.positive_median("x", len(positive)) == positive[(len(positive) - 1) // 2]
    assert np.isnan(site.positive_median("x", len(positive) + 1))
    exact = [Fraction(value) * 2**TOTAL_BITS for value in known]
    moments = len(known), np.count_nonzero(known), sum(exact), sum(x * x for x in exact)
    assert site.moments(("x", None)) == moments


@dataclass(frozen=True)
class Copies:
    """One part very many times over."""

    table: Table
    times: int
    notices = ()
    rows = property(lambda self: self.table.rows * self.times)
    absent = property(lambda self: self.table.absent)

    def total(self, work):
        doubled, sums = work(self.table), []
        for bit in range(self.times.bit_length()):
            doubled = added(doubled, doubled) if bit else doubled
            sums += [doubled] * (self.times >> bit & 1)
        return reduce(added, sums)

    def changed(self, change):
        return Copies(change(self.table), self.times)


def test_sums_and_bit_lengths_hold_at_the_row_limit():
    """The reference refuses a margin that outgrows its bits."""
    case = tail_case(1)
    tables = tables_of(case)
    size = min(table.rows for table in tables)

    def mined(rows):
        sites = [Copies(table.take(slice(size)), rows // size) for table in tables]
        return mine_tables(case.study, sites)

    large, largest = mined(limits.MAX_ROWS // 100), mined(limits.MAX_ROWS)
    assert largest.rows > 2.99 * limits.MAX_ROWS and largest.rules
    figures = [[(r.conditions, r.target, r.p, r.c) for r in own.rules] for own in (large, largest)]
    assert figures[0] == figures[1]


def test_the_other_jobs_at_the_row_limit():
    def copied(job, rows, **settings):
        study, tables = heart(job, **settings)
        return study, [Copies(table, rows // 303) for table in tables]

    sizes = limits.MAX_ROWS // 100, limits.MAX_ROWS
    large, largest = (mine_tables(*copied("mine", rows, **HYPOTHESES)) for rows in sizes)
    assert largest.hypotheses[0].odds_ratio == large.hypotheses[0].odds_ratio > 1
    assert describe_tables(*copied("describe", limits.MAX_ROWS)).rows > 3 * limits.MAX_ROWS
    study, sites = copied("collaborate", limits.MAX_ROWS, mining={"search": "none"})
    assert sums_reference(study, sites).accuracy(sites[0].table) > 0.8


def test_parts_have_one_size_whatever_the_files(monkeypatch):
    monkeypatch.setattr(stored, "PART_CELLS", 10)
    files = [Table({"x": own}) for own in np.split(np.arange(45.0), [0, 3, 4, 30, 30, 40])]
    parts = StoredParts.of(evened(files))
    assert [part.rows for part in parts.tables()] == [10, 10, 10, 10, 5]
    assert whole(parts).columns["x"].tolist() == list(range(45))


def open_in(folder):
    links = (link for link in Path("/proc/self/fd").iterdir() if link.is_symlink())
    return [link for link in links if os.readlink(link).startswith(str(folder))]


def test_parts_on_disk_have_no_name_and_end_with_their_table(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(stored, "_unfilled", type(stored._unfilled)())
    monkeypatch.setattr(stored, "_FILE_BYTES", 1000)
    parts = StoredParts.of(Table({"x": np.arange(100.0)}) for _ in range(4))
    files = [link.stat() for link in open_in(tmp_path)]
    assert [(stat.S_IMODE(file.st_mode), file.st_nlink) for file in files] == [(0o600, 0)] * 2
    assert list(tmp_path.iterdir()) == []
    del parts
    assert open_in(tmp_path) == []
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(InputError, match="set TMPDIR"):
        StoredParts.of([Table({"x": np.arange(100.0)})])
