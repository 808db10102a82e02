"""What the terminal, the CSV and the data frame say, and the figures of the private view."""

import csv
import math
import random

import pytest
from msgspec.structs import replace
from report_samples import (
    COLUMNS,
    ILL,
    MALE,
    OLD,
    XZY,
    clinic,
    crowded,
    linked,
    passed,
    result_of,
    rule,
    sites_case,
    view_of,
    ward,
)

import hushrules
from harness import HUSHRULES, run
from hushrules.report.files import result_files
from hushrules.report.no_rules import no_rules_advice
from hushrules.report.terminal import view_summary, view_text
from hushrules.study.terms import GRID, ColumnTerms

GAIN = COLUMNS | {"gain": ColumnTerms((0.0, 0.0, 0.0), ("below", "at", "above"))}


@pytest.mark.parametrize(
    ("found", "sentence"),
    [
        (rule([OLD], p=0.3, base=0.1), "Some rows with age = large are disease = yes"),
        (passed([OLD], p=0.5), "More than about 50% of rows with age = large are disease = yes"),
        (
            passed([OLD], p=0.3, expected=0.12),
            "Rows with age = large are disease = yes at 2.50 times the expected rate",
        ),
        (
            passed([("gain", "below")], p=0.4, base=0.01, bounds=("p",)),
            "Rows where gain is below 0 are disease = yes at 40.0 times the expected rate or more",
        ),
        (
            passed([MALE], ("gain", "above"), p=0.2, base=0.1),
            "For rows with sex = male, gain is above 0 at 2.00 times the expected rate",
        ),
    ],
)
def test_sentences(found, sentence):
    assert found.sentence(GAIN) == sentence
    assert sentence in str(result_of([found], GAIN))


def test_the_terminal_gives_each_tested_rule_s_evidence():
    text = str(ward())
    for words in (
        "\n      P 0.60 (0.54–0.66), expected 0.45, lift 1.33, C 0.90, hits 200, misses 50\n"
        "      reverses within age, smoker; strength differs between sites\n",
        "refines sex = male (P 0.60)",
        "refines age = not small (a step)",
        "  not small ≥ 55\n       very large ≥ 95 (starting at 70)\n",
        "1 step passed the tests",
    ):
        assert words in text
    assert "To see all" not in text


def test_the_terminal_shows_the_strongest_of_each_outcome_and_counts_the_rest():
    result = crowded(2000)
    text = str(result)
    assert [n for n, r in enumerate(result.rules[:50]) if r.sentence() in text] == list(range(10))
    assert text.count("  and 995 more\n") == 2
    assert "To see all 2,000 rules, use --out or --json" in text
    assert max(map(len, text.splitlines())) <= 96


def test_the_thesis_s_search_keeps_its_whole_table():
    result = result_of([rule([OLD], c=n / 100) for n in range(50, 80)])
    assert str(result).splitlines()[2].split() == ["P", "C", "base", "rule"]
    assert str(result).count("0.40  Most rows with age = large are disease = yes\n") == 30


def test_the_csv_and_the_frame_have_the_released_columns_first_and_then_the_evidence():
    result = replace(ward(), columns=ward().columns | {"gain": GAIN["gain"]})
    result = replace(result, rules=(*result.rules, passed([("gain", "at")])))
    header, *rows = csv.reader(result_files(result)["rules.csv"].splitlines())
    assert " ".join(header[:9]) == "if then quantifier fit p c base lift lower_bounds"
    assert dict(zip(header[9:], rows[0][9:], strict=True)) == {
        "hits": "200",
        "misses": "50",
        "expected": "0.45",
        "interval_low": "0.54",
        "interval_high": "0.66",
        "reverses_within": "age, smoker",
        "sites_differ": "True",
        "refines": "",
        "slack": "",
    }
    assert (rows[1][-2], rows[4][0]) == ("sex = male", "gain is 0")
    frame = hushrules.to_frame(result)
    assert frame.columns == header
    assert frame.row(0)[9:] == (200, 50, 0.45, 0.54, 0.66, "age, smoker", True, "", None)
    assert set(hushrules.to_frame(clinic()).row(0)[11:]) == {None}


def test_compare_shows_marks_and_words_each_side_by_its_own_knots(tmp_path):
    hushrules.save(ward(), tmp_path / "a.json")
    hushrules.save(result_of([rule([("gain", "at")], ILL)], GAIN), tmp_path / "b.json")
    text = run(*HUSHRULES, "compare", "a.json", "b.json", cwd=tmp_path).stdout
    assert "reverses within age, smoker; strength differs between sites" in text
    assert "1 untested rule\n  Most rows where gain is 0 are disease = yes (P 0.80, C 0.60)" in text


def even(scale, outcomes="ny"):
    return [(scale, (x, z, y)) for x in "ab" for z in "pq" for y in outcomes]


@pytest.mark.parametrize(
    ("sites", "mining", "said", "unsaid"),
    [
        ([even(5)] * 3, {}, "Under about 200 rows", "Try a lower"),
        ([even(90)] * 3, {}, "min_coverage (now 0.05) or min_odds_ratio (now 1.5)", "200 rows"),
        ([even(90)] * 3, {"min_lift": 9}, "no condition that passed", "min_lift"),
        ([even(9)] * 3, {"adjust": ["z"]}, "alike in z", "min_odds_ratio"),
        ([linked()] * 3, {"min_proportion": 0.9}, "lower min_proportion (now 0.9) ", "min_lift"),
        ([linked()] * 3, {"min_proportion": 0.9}, "found 2 patterns", "min_coverage"),
        ([even(30, "n"), even(30, "y")] * 2, {}, "just one of the outcomes", "could not use"),
        ([even(30, "n"), even(30, "y"), even(1, "n")], {}, "Nothing was searched", "Try a"),
        ([linked(), linked(x=None), linked(x=None)], {}, "could not use x.", "Nothing was"),
        ([linked()] * 3, {"search": "thesis", "min_lift": 5}, "lift above 2.", "min_coverage"),
        ([linked()] * 3, {"search": "thesis", "min_coverage": 0.99}, "min_coverage", "min_lift"),
        ([even(9)] * 3, {"search": "thesis", "min_proportion": 0.1}, "coverage", "min_proportion"),
    ],
)
def test_advice_for_no_rules_gives_only_remedies_that_can_apply(sites, mining, said, unsaid):
    result = sites_case(sites, XZY, **mining).reference()
    assert not result.rules
    advice = " ".join(no_rules_advice(result))
    assert said in advice
    assert unsaid not in advice


@pytest.mark.parametrize("mining", [{}, {"adjust": ["z"]}, {"search": "thesis"}])
def test_a_site_s_own_figures_are_those_of_its_rows(mining):
    rng = random.Random(4)

    def row():
        t, x, z = rng.gauss(0, 1), rng.choice("ab"), rng.choice("pq")
        y = "ny"[t + (x == "a") + (z == "p") + rng.gauss(0, 0.7) > 1]
        return tuple(None if rng.random() < 0.1 else cell for cell in (t, x, z, y))

    sites = [[(1, row()) for _ in range(400)] for _ in range(3)]
    case = sites_case(sites, {"t": None} | XZY, **mining)
    view, table, rows = view_of(case, 1), case.table(1), case.parts[1]
    assert list(view.own) == list(view.joint.rules) != []
    assert any(joint.conditions[1:] for joint in view.own) or not view.joint.is_tested
    for joint, own in view.own.items():
        *conditions, y = (
            table.membership(name, view.joint.columns[name], label).astype(float) / GRID
            for name, label in joint.terms
        )
        a = b = chance = 0
        for stratum in ("p", "q", None) if "adjust" in mining else ("any",):
            inside = [
                i
                for i, cells in enumerate(rows)
                if stratum in ("any", cells["z"])
                and all(cells[name] is not None for name, _ in joint.terms)
            ]
            weights = math.prod(conditions)[inside]
            a, b = a + weights.sum(), b + weights @ y[inside]
            chance += weights.sum() * y[inside].mean()
        assert (own.hits, own.misses) == pytest.approx((b, a - b), abs=0.01)
        if joint.is_tested:
            assert own.lift == pytest.approx(b / chance, abs=0.006)


def test_a_rule_on_a_blank_column_is_not_counted_as_only_joint():
    view = view_of(sites_case([linked(x=None), *[linked()] * 3], XZY))
    assert "0 only jointly, 2 cannot be judged here" in view_summary(view)
    assert view_text(view).count("this site has no values of x") == 2


def test_the_private_listing_gives_both_sides_figures():
    view = view_of(sites_case([even(5), *[linked()] * 3], XZY))
    assert view_text(view).count("here: P 0.50 (0.29–0.71), expected 0.50, lift 1.00") == 2
