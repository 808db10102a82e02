"""The first site knows one person at the last, and that this person alone sets two counts apart."""

import numpy as np
import polars as pl
import pytest
from question_cases import FLAG, TREATED, trial

import hushrules
import protocols
from hushrules.describing import repeats
from hushrules.describing.job import describe_tables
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
        (0.3, 2, "by"),  # the only one with a third value
        (0.3, GAP, "by"),
        (0.3, YES, "aby"),  # the only one in which two columns differ
        (0.5, YES, "aby"),
        (0.05, YES, "aby"),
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

    assert differing() == 0
    monkeypatch.setattr(repeats, "_following", lambda _, totals, *__: totals * 0)
    assert differing() > 0


def frames(columns):
    texts = np.array(["yes", "no", "other", ""])
    return [pl.DataFrame({name: texts[codes] for name, codes in own.items()}) for own in columns]


def test_real_parties_count_alike_as_the_reference_does(monkeypatch):
    tables = frames(sites(3, 0.3, YES))
    clear = hushrules.describe(tables, STUDY)
    assert protocols.rehearse_description(tables, STUDY).columns == clear.columns
    assert clear.columns["b"].alike == ("yes", "no", None)


def test_a_value_that_enough_rows_set_apart_keeps_a_small_sites_rows():
    row, groups = np.arange(100), np.arange(100, dtype=np.int16) % 2
    tables = [{"b": np.where(row < n, YES, NO).astype(np.int16), "y": groups} for n in (18, 18, 4)]
    document = STUDY | {"columns": {"b": FLAG, "y": FLAG}}
    assert within_groups(tables, document)[0] == [{"yes": 20, "no": 130}] * 2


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
    assert all((own.obstacle == "repeat") == (own.meeting is None) for own in findings)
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


def test_nor_is_one_with_a_condition_that_excludes_few_rows():
    """Table 1 or a rule may count the rows that meet the others."""
    assert obstacles([TREATED | {"if": [["arm", "yes"], ["usual", "yes"]]}], (0, 0, 1)) == [
        "repeat"
    ]


def test_the_same_table_can_be_stated_either_way_round():
    turned = [TREATED | {"if": [["arm", "no"]]}, {"if": [["event", "no"]], "then": ["arm", "yes"]}]
    assert obstacles([TREATED, *turned], (0, 0, 0)) == [None] * 3


@pytest.mark.parametrize(("count", "step"), [(4, 5), (5, 10), (16, 10), (17, 20)])
def test_many_hypotheses_on_one_outcome_get_wider_steps(count, step):
    names = [f"x{place}" for place in range(count)]
    stated = [TREATED | {"if": [[name, "yes"]]} for name in names]
    study = trial(5, [*stated, {"if": [["x0", "yes"]], "then": ["arm", "yes"]}], names)
    codes = np.random.default_rng(0).integers(2, size=(3, 2 + count, 201), dtype=np.int16)
    tables = [Table(dict(zip(study.columns, own, strict=True))) for own in codes]
    *many, alone = mine_tables(study, tables).hypotheses
    true = [((codes[:, 2 + at] == YES) & (codes[:, 1] == YES)).sum() for at in range(count)]
    assert [own.meeting.hits for own in many] == [hits // step * step for hits in true]
    assert {own.step_width(study.privacy) for own in many} == {step}
    assert alone.step_width(study.privacy) == 5 and all(own.odds_ratio for own in many)
