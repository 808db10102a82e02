"""Counts that repeat the same rows. The first site has gaps of its own, and knows all else."""

from functools import partial

import numpy as np
import polars as pl
import pytest
from question_cases import FLAG, trial

import hushrules
import protocols
from hushrules.app.api import read_tables
from hushrules.collaboration.reference import sums_reference
from hushrules.describing.job import describe_tables
from hushrules.examples import HEART_STUDY, HEART_TABLES
from hushrules.mining.job import mine_tables
from hushrules.statistics import evening
from hushrules.study.loading import parse_study
from hushrules.study.parts import whole
from hushrules.study.table import Table

GAP, YES, NO = -1, 0, 1
NAMES = [f"x{place}" for place in range(24)]
FLAGS = parse_study({"columns": dict.fromkeys([*NAMES, "y"], FLAG), "targets": ["y"]})
NUMBERS = parse_study(
    {"columns": {name: {"type": "number"} for name in NAMES} | {"y": FLAG}, "targets": ["y"]}
)


def sites(study, *changes, yes=0.3, seed=0):
    """A change sets some rows and columns of the last site. Its first 30 rows say no otherwise."""
    rng = np.random.default_rng(seed)
    codes = (rng.random((3, len(NAMES), 200)) > yes).astype(np.int16)
    codes[0][rng.random(codes[0].shape) < 0.1] = GAP
    codes[2, :, :30] = NO
    for rows, columns, code in changes:
        codes[2][np.ix_(columns, rows)] = code
    if study is NUMBERS:
        codes = np.where(codes == GAP, np.nan, 1.0)
    groups = {"y": np.arange(200, dtype=np.int16) % 2}
    return [Table(dict(zip(NAMES, own, strict=True)) | groups) for own in codes]


def few(code, columns):
    return [[(range(rows), range(columns), code)] for rows in range(5)]


def among_strays(code):
    """Each column has one further such row, so that no two are the very same."""
    strays = [([10 + column], [column], code) for column in range(16)]
    return [[*world, *strays] for world in few(code, 16)]


def nested(*sizes):
    return [[(range(20), range(8), GAP), (range(size), range(8, 16), GAP)] for size in sizes]


@pytest.mark.parametrize(
    ("study", "yes", "worlds"),
    [
        (NUMBERS, 0, few(GAP, 2)),
        (NUMBERS, 0, few(GAP, 16)),
        (FLAGS, 0.3, few(GAP, 2)[1:]),
        (FLAGS, 0.3, few(GAP, 16)[1:]),
        (FLAGS, 0.3, [[([row], range(16), GAP)] for row in (0, 1)]),
        (FLAGS, 0, few(YES, 16)),
        (NUMBERS, 0, nested(20, 21, 22)),
        (NUMBERS, 0, among_strays(GAP)),
        (FLAGS, 0, among_strays(YES)),
    ],
)
def test_table_one_is_the_same_whatever_a_few_rows_share(openings, monkeypatch, study, yes, worlds):
    def views(seed):
        tables = (sites(study, *world, yes=yes, seed=seed) for world in worlds)
        return len({repr(openings(describe_tables, study.read_by("describe"), t)) for t in tables})

    assert views(0) == views(1) == 1
    monkeypatch.setattr(evening, "to_steps", lambda counts, _: counts * 0)
    assert views(0) + views(1) > 2


@pytest.mark.parametrize("columns", [2, 16])
def test_no_rows_that_lack_some_flags_differ_from_a_few_only_within_groups(openings, columns):
    """There a site that has any rounds its commonest values."""
    study = FLAGS.read_by("describe")
    for seed in range(2):
        tables = (sites(FLAGS, *world, seed=seed) for world in few(GAP, columns)[:2])
        none, one = (openings(describe_tables, study, own) for own in tables)
        assert [line for line in none if "within groups" not in line[1]] == [
            line for line in one if "within groups" not in line[1]
        ]


@pytest.mark.parametrize("method", ["scorecard", "secure"])
def test_nor_do_a_models_counts_show_the_rows_that_lack_a_panel(openings, monkeypatch, method):
    columns = dict.fromkeys([*NAMES, "y"], FLAG)
    study = parse_study({"columns": columns, "targets": ["y"], "collaboration": {"method": method}})

    def views():
        ledgers = (openings(sums_reference, study, sites(FLAGS, *w)) for w in few(GAP, 16))
        return len({repr([line for line in own if line[0] == "counts"]) for own in ledgers})

    assert views() == 1
    monkeypatch.setattr(evening, "to_steps", lambda counts, _: counts * 0)
    assert views() > 3


def test_verdicts_within_three_groups_do_not_count_the_rows_of_alike_flags(openings):
    columns = dict.fromkeys(NAMES, FLAG) | {"y": {"type": "category", "values": [0, 1, 2]}}
    study = parse_study({"columns": columns, "targets": ["y"]}).read_by("describe")
    row, rng = np.arange(210), np.random.default_rng(0)
    own = (rng.random((len(NAMES), 210)) > 0.15).astype(np.int16)

    def view(first, second):
        flags = ((row >= n) & ((row < 70) | (row >= 70 + m)) for n, m in [(0, 0), (first, second)])
        codes = [own, *(np.tile(flag.astype(np.int16), (len(NAMES), 1)) for flag in flags)]
        groups = {"y": (row // 70).astype(np.int16)}
        tables = [Table(dict(zip(NAMES, site, strict=True)) | groups) for site in codes]
        return openings(describe_tables, study, tables)

    assert view(5, 1) == view(5, 2) == view(6, 1) == view(5, 3)


def test_among_many_sites_two_counts_do_not_give_the_few_rows_between_them(openings):
    """Six sites have three flagged rows each, of which the last has some in the second group."""
    study, rng = FLAGS.read_by("describe"), np.random.default_rng(0)
    own, groups = rng.random((len(NAMES), 200)) > 0.3, {"y": np.arange(200, dtype=np.int16) // 100}

    def view(elsewhere):
        rows = [[0, 1, 2]] * 5 + [[*range(3 - elsewhere), *range(100, 100 + elsewhere)]]
        codes = [own, *([~np.isin(np.arange(200), some)] * len(NAMES) for some in rows)]
        sites = (dict(zip(NAMES, np.array(site, np.int16), strict=True)) for site in codes)
        return openings(describe_tables, study, [Table(site | groups) for site in sites])

    assert view(0) == view(1) == view(3)


def test_a_sites_own_moves_do_not_show_that_both_others_have_four(openings):
    def view(*lacking):
        gaps = (
            np.arange(200)
            < np.array([np.arange(24) // 2 % 5, *([n] * 24 for n in lacking)])[..., None]
        )
        groups = {"y": np.arange(200, dtype=np.int16) % 2}
        cells = (dict(zip(NAMES, np.where(own, np.nan, 1.0), strict=True)) for own in gaps)
        return openings(
            describe_tables, NUMBERS.read_by("describe"), [Table(c | groups) for c in cells]
        )

    assert view(4, 4) == view(0, 0)


def alike_flags(*counts, rows=200):
    """Each site has two identical flags, of which this many rows say yes without the outcome."""
    row = np.arange(rows)
    for count in counts:
        flag = ((row >= rows // 2) & (row < rows - count)).astype(np.int16)
        yield Table({"arm": flag, "twin": flag, "event": (row >= 0.65 * rows).astype(np.int16)})


def test_a_sites_own_evened_count_does_not_ask_whether_the_others_have_under_five(openings):
    """Its 6 rows and a rule's step of 10 would then say that they have 4."""
    study = trial(extra=["twin"]).with_targets(["event"]).read_by("describe")
    views = [openings(describe_tables, study, [*alike_flags(6, 0, few)]) for few in (4, 5)]
    assert [line for line in views[0] if "group" in line[1] and line[0] == "spread"] == [
        line for line in views[1] if "group" in line[1] and line[0] == "spread"
    ]


def test_a_few_rows_at_each_of_many_sites_keep_their_count():
    row = np.arange(100)
    values, groups = np.where(row < 6, np.nan, 1.0), {"y": np.int16(row % 2)}
    tables = [Table(dict.fromkeys(NAMES, values) | groups)] * 10
    assert describe_tables(NUMBERS.read_by("describe"), tables).columns["x0"].by["no"].missing == 30


def test_a_value_that_is_evened_out_to_0_within_a_group_is_under_its_printed_bound():
    def site(count, gaps):
        codes = np.repeat(np.int16([GAP, YES, NO, YES, NO]), [gaps, count, 8, 70, 30])
        groups = np.repeat(np.int16([YES, NO]), [gaps + count + 8, 100])
        return Table({"x0": codes, "x1": np.r_[codes[:-100], codes[:-101:-1]], "y": groups})

    study = parse_study({"columns": dict.fromkeys(["x0", "x1", "y"], FLAG), "targets": ["y"]})
    table = describe_tables(study, [site(5, 9), *[site(4, 9)] * 3, site(4, 0)])
    assert table.columns["x0"].by["yes"].counts["yes"] == 0  # of 21
    assert "<25" in str(table) and "<20" not in str(table)


def alike_columns(seed):
    """Small sites whose flags and gaps mostly coincide, so that much is evened out."""
    rng = np.random.default_rng(seed)
    count, shares = rng.choice([3, 4, 12]), rng.dirichlet([1, 6, 1], 2)
    for rows in rng.integers(15, 60, count):
        kinds = [rng.choice([YES, NO, GAP], rows, p=own) for own in shares]
        codes = [kinds[place % 2] for place in range(5)] + [rng.integers(2, size=rows)]
        yield dict(zip([*NAMES[:5], "y"], np.array(codes, np.int16), strict=True))


@pytest.mark.parametrize("seed", range(40))
def test_each_evened_count_is_within_the_slack_and_each_bound_holds(seed):
    columns, own = dict.fromkeys([*NAMES[:5], "y"], FLAG), list(alike_columns(seed))
    stated = [{"if": [[x, "yes"]], "then": ["y", "yes"]} for x in NAMES[:5]]
    document = {"columns": columns, "targets": ["y"], "hypotheses": stated}
    study, tables = parse_study(document | {"mining": {"search": "none"}}), list(map(Table, own))
    pooled = {name: np.concatenate([site[name] for site in own]) for name in columns}
    table = describe_tables(study.read_by("describe"), tables)
    assert table.slack == (15 if len(tables) == 3 else 10)
    for name in NAMES[:5]:
        column = table.columns[name]
        for group, summary in [(None, column), *column.by.items()]:
            codes = pooled[name][pooled["y"] == (group == "no")] if group else pooled[name]
            assert summary.missing != 0 or (codes == GAP).sum() < table.fewest_missing
            for value, given in summary.counts.items():
                true, share = (codes == (value == "no")).sum(), table.share(column, summary, value)
                off = table.slack + 5 * bool(group)
                assert -off < true - given < off + (10 if group else 5)
                if share and share.is_lower_bound:
                    assert share.value <= true / (codes != GAP).sum()
    for name, finding in zip(NAMES, mine_tables(study, tables).hypotheses, strict=False):
        for code, arm in enumerate([finding.meeting, finding.others] * bool(finding.meeting)):
            hits, misses = np.bincount(pooled["y"][pooled[name] == code], minlength=2)
            assert 0 <= hits - arm.hits < finding.fewest(study.privacy)
            assert arm.bound != "upper" or hits / (hits + misses) <= arm.rate
            assert arm.bound != "lower" or hits / (hits + misses) >= arm.rate


def test_hearts_counts_in_all_rows_are_still_the_true_ones_rounded_down():
    study = hushrules.load_study(HEART_STUDY).read_by("describe")
    tables = read_tables(HEART_TABLES, study)
    for name, column in describe_tables(study, tables).columns.items():
        values = np.concatenate([whole(own).columns[name] for own in tables])
        known = (values >= 0 if column.values else ~np.isnan(values)).sum()
        assert column.known in (None, known // 5 * 5)
        for value, given in column.counts.items():
            assert given == (values == column.values.index(value)).sum() // 5 * 5


def test_equal_counts_of_other_rows_stay_exact():
    row = pl.int_range(61, eager=True)
    frame = pl.DataFrame({name: row // 3 != place for place, name in enumerate(NAMES[:3])})
    frame = frame.select(pl.all().replace_strict({True: "yes", False: None}))
    study = {"columns": dict.fromkeys(frame.columns, FLAG)}
    assert {c.known for c in hushrules.describe([frame] * 3, study).columns.values()} == {170}
    alike = frame.with_columns(x1="x0", x2="x0")
    assert {c.known for c in hushrules.describe([alike] * 3, study).columns.values()} == {180}


@pytest.mark.parametrize("seed", [14, 16])
def test_real_parties_even_out_as_the_reference_does(seed, monkeypatch):
    texts = partial(np.choose, choices=["yes", "no", ""], mode="wrap")
    frames = [pl.DataFrame({n: texts(v) for n, v in own.items()}) for own in alike_columns(seed)]
    study = {"columns": dict.fromkeys(frames[0].columns, FLAG), "targets": ["y"]}
    table = hushrules.describe(frames, study)
    assert protocols.rehearse_description(frames, study, parties=3).columns == table.columns
    monkeypatch.setattr(evening, "to_steps", lambda counts, _: counts * 0)
    assert hushrules.describe(frames, study).columns != table.columns
