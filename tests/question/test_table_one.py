"""Table 1 in the clear, against pandas."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from question_cases import FLAG, described, survey

import hushrules
from hushrules.app.api import read_tables
from hushrules.describing.standing import contrasts
from hushrules.examples import HEART_STUDY, HEART_TABLES
from hushrules.report.table_files import table_files
from hushrules.statistics.site import Site
from hushrules.study.loading import parse_study
from hushrules.study.parts import whole


def heart(settings=""):
    study = parse_study(HEART_STUDY.read_text() + settings).read_by("describe")
    tables = read_tables(HEART_TABLES, study)
    return study, tables, hushrules.describe(HEART_TABLES, study)


def test_without_the_controls_every_figure_is_the_pooled_one():
    study, tables, table = heart("[privacy]\nmin_rows = 0\n[cohort]\nage = { min = 40 }")
    frame = pd.concat(pd.DataFrame(whole(own).columns) for own in tables)
    assert (table.rows, table.cohort) == (len(frame), ("age at least 40 years",)) and len(
        frame
    ) == 840
    for name, column in table.columns.items():
        groups = [frame[frame.disease == code] for code in (0, 1)]
        for summary, rows in zip([column, *column.by.values()], [frame, *groups], strict=True):
            known = rows[name].dropna() if not column.values else rows[name][rows[name] >= 0]
            assert (summary.known, summary.missing) == (len(known), len(rows) - len(known))
            values = study.columns[name].categories
            assert summary.counts == {v: (known == code).sum() for code, v in enumerate(values)}
            knots = np.percentile(known, [10, 50, 90], method="inverted_cdf").tolist()
            assert list(summary.knots) == ([] if values else knots)


@pytest.mark.parametrize("seed", range(30))
def test_each_count_is_the_true_one_rounded_down(seed):
    rng, values, groups = np.random.default_rng(seed), 2 + seed % 9, 2 + seed % 5
    sites = rng.poisson(
        rng.choice([0, 0.3, 1, 4, 30], (values + 1, groups + 1)), (3, values + 1, groups + 1)
    )
    sites[:, 0, 0] += 9
    sites[:, :, 0] += 1  # so that no line of x has just the rows of one of y
    for counts in (sites, sites + 9):
        true, column = counts.sum(axis=0), described(survey(values, groups), counts).columns["x"]
        for summary, cells, step in [
            (column, true.sum(axis=1), 5),
            *((s, true[:, int(g)], 10) for g, s in column.by.items()),
        ]:
            assert counts is sites or (summary.known and len(summary.counts) == values)
            for value, given in summary.counts.items():
                count = cells[int(value)]
                is_few = counts is sites and given == 0 and count < 10
                assert given == count - count % step or is_few
            for given, count in [(summary.known, cells[:-1].sum()), (summary.missing, cells[-1])]:
                assert given is None or abs(given - count) < 10
        assert column.known in (None, true[:-1].sum() // 5 * 5)


def test_among_thousands_of_rows_known_and_missing_are_both_counted():
    """The difference of two cut counts could be off by hundreds."""
    sites = np.zeros((3, 3, 3), int)
    sites[:, :, :2] = [[20_011, 7], [20_000, 7], [11, 30_004]]
    column = described(survey(2, 2), sites).columns["x"]
    assert [(s.known, s.missing) for s in column.by.values()] == [(120_000, 30), (40, 90_000)]
    for gaps in (0, 4, 27):
        sites[:, 2], sites[0, 2, 0] = 0, gaps
        assert described(survey(2, 2), sites).columns["x"].missing == gaps // 10 * 10
    many = np.repeat(sites[1:2] // 10, 30, axis=0)
    many[:, 2, 0] = 3
    many[:, :2, :2] += 5
    assert described(survey(2, 2), many).columns["x"].missing == 80  # of 90


def test_a_small_groups_shares_add_up():
    sites = np.zeros((3, 3, 3), int)
    sites[:, :2, :2] = [[4, 20], [4, 20]]
    assert str(described(survey(2, 2), sites)).count("10 (50%)") == 2


def test_a_share_that_may_be_all_is_a_lower_bound():
    sites = np.zeros((3, 3, 3), int)
    sites[:, :2, :2] = [[10, 10], [1, 1]]
    assert "≥" not in str(described(survey(2, 2), sites))  # after the slack, 30 of 33 says little
    sites = np.zeros((3, 3, 4), int)
    sites[:, :2, :3] = [[30, 30, 30], [1, 1, 20]]
    assert str(described(survey(2, 3), sites)).count("90 (≥73%)") == 2  # of 93


def test_a_group_of_three_rows_at_each_of_many_sites_has_a_median():
    frame = pd.DataFrame({"x": np.arange(23.0), "y": ["yes"] * 3 + ["no"] * 20})
    study = {"columns": {"x": {"type": "number"}, "y": FLAG}, "targets": ["y"]}
    assert hushrules.describe([frame] * 9, study).columns["x"].by["yes"].knots == (1,)
    gappy = frame.assign(x=frame.x.where(frame.x < 15))  # now the group's size does not tell
    assert hushrules.describe([gappy] * 15, study).columns["x"].by["yes"].knots == (1,)


def test_a_single_value_is_no_percentile():
    frame = pd.DataFrame({"x": [3.0, *[np.nan] * 9], "y": "yes"})
    study = {"columns": {"x": {"type": "number"}, "y": FLAG}, "privacy": {"min_rows": 1}}
    assert hushrules.describe(frame, study).columns["x"].knots == ()


def test_a_rare_value_is_withheld_and_never_given_as_few():
    """The other counts may be evened out, so they set no bound on it."""

    def counts(common):
        sites = np.zeros((3, 4, 3), int)
        sites[:, :2, :2], sites[0, 2, 0] = 20, 3
        sites[0, :2, 0] += common
        return described(survey(3, 2), sites).columns["x"].counts

    assert counts(0) == counts(4) == {"0": 120, "1": 120}


def test_a_thin_count_in_one_of_two_groups_takes_the_others_with_it():
    sites = np.zeros((3, 3, 3), int)
    sites[:, :2, :2] = [[20, 1], [20, 20]]
    column = described(survey(2, 2), sites).columns["x"]
    assert column.counts == {"0": 60, "1": 120}
    assert [summary.counts for summary in column.by.values()] == [{"1": 60}] * 2


@pytest.mark.parametrize(("rows", "knots"), [(24, 0), (25, 1), (69, 1), (70, 3), (200, 3)])
def test_a_percentile_is_given_only_where_it_is_that_percentile(rows, knots):
    frame = pd.DataFrame({"x": np.arange(rows) + 1.0, "y": "yes"})
    only_yes = FLAG | {"values": ["yes"]}
    table = hushrules.describe(frame, {"columns": {"x": {"type": "number"}, "y": only_yes}})
    shares = {0: [], 1: [0.5], 3: [0.1, 0.5, 0.9]}[knots]
    assert table.columns["x"].knots == pytest.approx(np.ceil(rows * np.array(shares)), abs=2)
    assert table_files(table)["table1.csv"].count("withheld") == 3 - knots


def test_what_is_one_sites_alone_is_withheld():
    sites = np.zeros((3, 3, 3), int)
    sites[:, 0, :2], sites[0, 1, :2] = 20, 30
    assert described(survey(2, 2), sites).columns["x"].counts == {"0": 120}
    sites[1:] = sites[1:, ::-1]  # now only the first site knows x
    table = described(survey(2, 2), sites)
    column = table.columns["x"]
    assert (column.known, column.missing, column.counts, table.left_out) == (None, None, {}, ["x"])
    assert "Left out" in str(table)


def test_beside_a_withheld_group_no_other_has_its_gaps_counted():
    def missing(third):
        sites = np.full((3, 3, 4), 20)
        sites[:, :, 2], sites[:, :, 3] = third, 0
        return [group.missing for group in described(survey(2, 3), sites).columns["x"].by.values()]

    assert (missing(20), missing(1)) == ([60] * 3, [None] * 2)


def test_a_site_is_told_where_it_stands_out():
    study, tables, table = heart()
    swiss = [str(contrast) for contrast in contrasts(study, Site(0, tables[2]), table)]
    assert swiss[0] == "cholesterol: missing in 100% here, and 22% jointly"
    assert "heart disease: heart disease in 93% here, and 55% jointly" in swiss
    pooled = pd.concat(pd.DataFrame(whole(own).columns) for own in tables).sample(
        300, random_state=0
    )
    typical = type(whole(tables[0]))({name: pooled[name].to_numpy() for name in pooled})
    assert contrasts(study, Site(0, typical), table) == []


def test_users_text_stays_text_and_the_table_loads_again(tmp_path):
    awkward = FLAG | {"description": "=1+1<script>", "meanings": {"yes": "@sum\x1b[2J"}}
    frame = pd.DataFrame({"a": ["yes", "no"] * 20, "b": range(40)})
    table = hushrules.describe(
        frame, {"columns": {"a": awkward, "b": {"type": "number"}}}, target="a"
    )
    files = table_files(table)
    cells = [cell for row in csv.reader(io.StringIO(files["table1.csv"])) for cell in row]
    assert "'=1+1<script>" in cells and not any(cell.startswith(("=", "@")) for cell in cells)
    assert "=1+1&lt;script&gt;" in files["table1.html"] and "\x1b" not in files[
        "table1.html"
    ] + str(table)
    hushrules.save(table, tmp_path / "table1.json")
    assert hushrules.load(tmp_path / "table1.json") == table
    (tmp_path / "table1.json").write_text(json.dumps(json.loads(table.to_json()) | {"target": "c"}))
    with pytest.raises(hushrules.InputError, match="Restore the file"):
        hushrules.load(tmp_path / "table1.json")
