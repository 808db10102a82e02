"""The first site knows one person at the last, and that this person alone sets two counts apart."""

import numpy as np
import polars as pl
import pytest
from question_cases import FLAG, TREATED, trial

import hushrules
import protocols
from hushrules.describing.job import describe_tables
from hushrules.describing.verdicts import Verdicts
from hushrules.mining.job import mine_tables
from hushrules.study.loading import parse_study
from hushrules.study.table import Table

GAP, YES, NO = -1, 0, 1
THREE = {"type": "category", "values": ["yes", "no", "other"]}
STUDY = {"columns": {"a": THREE, "b": THREE, "y": FLAG}, "targets": ["y"]}


def sites(seed, share, code, group=0):
    """Elsewhere b repeats a, and `code` replaces it for the person. The first site's b has gaps."""
    rng = np.random.default_rng(seed)
    for site in range(3):
        rows = 150 + rng.integers(20)
        a = np.where(rng.random(rows) < share, YES, NO).astype(np.int16)
        a[:2] = NO
        b, y = a.copy(), rng.integers(2, size=rows, dtype=np.int16)
        y[:2] = range(2)
        b[2 : 2 + rng.integers(30) * (site == 0)] = GAP
        if site == 2:
            b[group] = code
        yield {"a": a, "b": b, "y": y}


def within_groups(columns, document=STUDY):
    table = describe_tables(parse_study(document).read_by("describe"), [*map(Table, columns)])
    return [[own.counts for own in column.by.values()] for column in table.columns.values()]


@pytest.mark.parametrize(
    ("share", "code", "columns"),
    [
        (0, YES, "by"),  # the only row with a flag
        (0, GAP, "by"),
        (0.3, YES, "aby"),  # the only one in which two columns differ
        (0.5, YES, "aby"),
        (0.1, YES, "aby"),
    ],
)
def test_table_one_is_the_same_in_whichever_group_the_person_is(share, code, columns, monkeypatch):
    document = STUDY | {"columns": {name: STUDY["columns"][name] for name in columns}}

    def differing():
        return sum(
            within_groups(sites(seed, share, code), document)
            != within_groups(sites(seed, share, code, group=1), document)
            for seed in range(40)
        )

    async def all_lines(_):
        return True

    assert differing() == 0
    monkeypatch.setattr(Verdicts, "_open_split", all_lines)
    assert differing() > 0


def steps_apart(seed, lacking):
    """By group, how far Table 1's counts lie above the hypotheses'. The person is in the first."""
    names = [f"x{place}" for place in range(12)]
    study = trial(5, [TREATED | {"if": [[name, "yes"]]} for name in names], names)
    codes = np.random.default_rng(seed).integers(2, size=(3, 14, 150), dtype=np.int16)
    codes[2, 1, 0], codes[2, 2 : 2 + lacking, 0] = YES, GAP
    tables = [Table(dict(zip(study.columns, own, strict=True))) for own in codes]
    table = describe_tables(study.with_targets(["event"]).read_by("describe"), tables)
    given = [[[*own.counts.values()] for own in table.columns[x].by.values()] for x in names]
    exact = [
        [[own.meeting.hits, own.others.hits], [own.meeting.misses, own.others.misses]]
        for own in mine_tables(study, tables).hypotheses
    ]
    return np.subtract(given, exact).swapaxes(0, 1).reshape(2, -1)


def test_one_gap_does_not_part_table_one_from_the_hypotheses():
    assert not np.any([steps_apart(seed, 1) for seed in range(10)])


def test_where_a_panel_of_gaps_does_it_is_in_both_groups_and_both_ways():
    """Were it only in the person's group, or only there upwards, that would name the group."""
    for group in np.concatenate([steps_apart(seed, 12) for seed in range(20)], axis=1):
        assert {*group} == {-10, 0, 10}


def test_real_parties_find_the_same_columns_alike_and_the_table_names_them():
    texts = np.array(["yes", "no", "other", ""])
    tables = [pl.DataFrame({n: texts[v] for n, v in own.items()}) for own in sites(3, 0.3, YES)]
    clear = hushrules.describe(tables, STUDY)
    assert protocols.rehearse_description(tables, STUDY).columns == clear.columns
    assert clear.columns["b"].alike == ("yes", "no", None)
    assert "Some figures of a, b are not split" in " ".join(str(clear).split())


def test_of_columns_with_the_same_gaps_the_first_has_them_split():
    codes = np.random.default_rng(0).integers(2, size=(3, 3, 150), dtype=np.int16)
    codes[:, :2, :40] = GAP
    tables = [Table(dict(zip("aby", own, strict=True))) for own in codes]
    table = describe_tables(parse_study(STUDY).read_by("describe"), tables)
    columns = table.columns
    assert columns["a"].by["yes"].missing and columns["b"].by["yes"].missing is None
    assert "Missing values are not split" in str(table)
    assert all(columns["b"].by["yes"].counts[value] for value in ("yes", "no"))


@pytest.mark.parametrize("factor", [1, 0.3, -1])
def test_a_number_that_lacks_only_the_person_of_another_has_no_percentiles_by_group(factor):
    """Those would differ in the person's group alone. A column that is merely close keeps them."""
    rng, names = np.random.default_rng(0), ["x", "copy", "close"]
    document = STUDY | {"columns": {name: {"type": "number"} for name in names} | {"y": FLAG}}
    x, noise, y = *rng.normal(50, 10, (2, 3, 150)), rng.choice(["yes", "no"], (3, 150))
    copy = x * factor
    copy[2, 0] = copy[0, :40] = np.nan
    columns = zip(x, copy, x + noise / 3, y, strict=True)
    tables = [pl.DataFrame(dict(zip([*names, "y"], own, strict=True))) for own in columns]
    found = hushrules.describe(tables, document).columns
    assert [len(found[name].by["yes"].knots) for name in names] == [3, 0, 3]
    assert len(found["copy"].knots) == 3 and "knots" in found["copy"].alike
    assert factor > 0 or protocols.rehearse_description(tables, document).columns == found


def obstacles(stated, apart, min_rows=5):
    """`twin` differs from `arm`, and `effect` from `event`, in this many rows at each site."""
    study, rng = trial(min_rows, stated, ["twin", "effect", "usual"]), np.random.default_rng(0)

    def site(rows):
        arm, event = rng.integers(2, size=(2, 200), dtype=np.int16)
        is_odd = np.arange(200) < rows
        arm[is_odd] = YES
        odd = {"twin": arm ^ is_odd, "effect": event ^ is_odd, "usual": np.int16(is_odd)}
        return Table({"arm": arm, "event": event} | odd)

    findings = mine_tables(study, [*map(site, apart)]).hypotheses
    for own in findings:
        assert (own.obstacle in ("repeat", "idle condition")) == (own.meeting is None)
        assert (own.obstacle == "repeat") == (own.verdict == "untested")
    return [own.obstacle for own in findings]


@pytest.mark.parametrize(
    "second",
    [
        TREATED | {"if": [["twin", "yes"]]},
        TREATED | {"if": [["twin", "no"]]},
        TREATED | {"if": [["arm", "yes"], ["usual", "yes"]]},
        TREATED | {"then": ["effect", "no"]},
        {"if": [["event", "yes"]], "then": ["twin", "yes"]},
    ],
)
def test_a_hypothesis_that_few_rows_set_apart_from_another_is_not_evaluated(second):
    for apart in [(0, 0, 1), (0, 0, 0), (40, 0, 1), (40, 2, 3)]:
        assert obstacles([TREATED, second], apart) == [None, "repeat"]
    assert obstacles([TREATED, second], (40, 3, 3)) == [None, None]
    assert obstacles([TREATED, second], (0, 0, 1), min_rows=0) == [None, None]


def test_one_with_a_condition_that_excludes_few_rows_gets_a_verdict_alone():
    """Table 1 or a rule may count the rows that meet the others."""
    idle = TREATED | {"if": [["arm", "yes"], ["usual", "yes"]]}
    assert obstacles([idle], (0, 0, 1)) == ["idle condition"]
    assert obstacles([idle, TREATED], (0, 0, 1)) == ["repeat", None]


def test_the_same_table_can_be_stated_either_way_round():
    turned = [TREATED | {"if": [["arm", "no"]]}, {"if": [["event", "no"]], "then": ["arm", "yes"]}]
    assert obstacles([TREATED, *turned], (0, 0, 0)) == [None] * 3


@pytest.mark.parametrize(("count", "step"), [(4, 5), (5, 10), (16, 10), (17, 20)])
def test_many_hypotheses_on_one_column_get_wider_steps(count, step):
    names = [f"x{place}" for place in range(count)]
    stated = [TREATED | {"if": [[name, "yes"]]} for name in names]
    study = trial(5, [*stated, {"if": [["x0", "yes"]], "then": ["arm", "yes"]}], names)
    codes = np.random.default_rng(0).integers(2, size=(3, 2 + count, 201), dtype=np.int16)
    tables = [Table(dict(zip(study.columns, own, strict=True))) for own in codes]
    *many, alone = mine_tables(study, tables).hypotheses
    true = [((codes[:, 2 + at] == YES) & (codes[:, 1] == YES)).sum() for at in range(count)]
    assert [own.meeting.hits for own in many] == [hits // step * step for hits in true]
    turned = trial(5, [{"if": [TREATED["then"]], "then": [name, "yes"]} for name in names], names)
    many += mine_tables(turned, tables).hypotheses
    assert {own.step_width(study.privacy) for own in many} == {step}
    assert alone.step_width(study.privacy) == 5 and all(own.odds_ratio for own in many)
