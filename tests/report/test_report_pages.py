"""What the pages say, without a browser."""

import re

import pytest
from markupsafe import Markup
from msgspec.structs import replace
from report_samples import (
    COLUMNS,
    MALE,
    OLD,
    awkward,
    clinic,
    joint_run,
    old_rule,
    partial_iris_view,
    passed,
    result_of,
    rule,
    thesis,
    ward,
)

from harness import HUSHRULES, TESTS, run
from hushrules.report.methods import methods_paragraph
from hushrules.report.no_rules import no_rules_advice
from hushrules.report.pages import report_html, site_view_html
from hushrules.rules.result import Filling, load_result
from hushrules.study.settings import Mining, Privacy
from hushrules.study.terms import ColumnTerms


def text_of(html, element_id):
    pattern = rf'<(\w+) id="{element_id}".*?</\1>'
    return Markup(re.search(pattern, html, re.DOTALL)[0]).striptags()


def test_another_process_writes_the_same_bytes_from_the_saved_result(tmp_path):
    result = partial_iris_view().joint
    (tmp_path / "rules.json").write_text(result.to_json())
    run(*HUSHRULES, "report", "rules.json", cwd=tmp_path)
    assert (tmp_path / "report.html").read_bytes() == report_html(result).encode()


def test_a_row_gives_the_sentence_and_its_figures_with_bounds_marked():
    html = report_html(clinic())
    assert text_of(html, "rule-1") == f"1 {clinic().rules[0].sentence()} 0.80 0.70 0.40 2.00 200 50"
    assert text_of(html, "rule-4").endswith("≥ 0.95 0.50 0.40 ≥ 2.37 200 50")
    assert "fewer than 5 exceptions" in text_of(html, "notes")


def test_the_worked_example_is_as_careful_as_the_table():
    result = result_of([old_rule([OLD], p=0.57, c=0.29, base=0.0, bounds=("p",))], format=1)
    example = text_of(report_html(result), "example")
    for words in ("At least 57% of", " 29% of", "Under 1% of", "at least 57.0 times"):
        assert words in example
    assert "0.29 < 0.01 ≥ 57.0" in text_of(report_html(result), "rule-1")


def test_a_tested_rule_shows_its_evidence_its_marks_and_what_it_refines():
    html = report_html(ward())
    assert text_of(html, "rule-1").endswith(
        "disease = yes reverses within age, smoker strength differs between sites "
        "0.60 0.54–0.66 0.45 1.33 0.90 200 50"
    )
    assert "refines sex = male (rule 1, P\xa00.60)" in text_of(html, "rule-2")
    assert "are disease = yes at 2.50 times the expected rate" in text_of(html, "rule-3")
    assert "refines age = not small (a step, without figures)" in text_of(html, "rule-4")
    assert "1 step towards disease = yes age = not small" in text_of(html, "steps")
    assert "not small ≥ 55 very large ≥ 95 (starting at 70)" in text_of(html, "columns")
    assert "untested" not in html


@pytest.mark.parametrize("kind", [rule, passed])
def test_a_rare_rate_is_never_shown_as_zero(kind):
    result = result_of([kind([OLD], p=0.0031, c=0.052, base=0.00042)])
    html = report_html(result)
    shown = " ".join([str(result), text_of(html, "example"), text_of(html, "rule-1")])
    assert all(words in shown for words in ("0.0031", "0.00042", "0.31% of", "0.042% of"))
    assert not re.search(r"(?<![\d.])(0\.0+(?!\d)|0%)", shown)


def test_the_thesis_s_rules_say_that_they_are_untested():
    released = load_result(TESTS / "data" / "released" / "0.1.0" / "rules.json")
    for result in (clinic(), released):
        assert "These rules are untested" in str(result)
        assert "These rules are untested" in text_of(report_html(result), "untested")
    assert "untested" not in str(ward())
    assert not re.search("Counts are rounded|roundest|each site|Hits", report_html(released))


def test_what_was_left_out_is_named_with_the_reason():
    left_out = {"left_out_columns": ("smoker",), "left_out_outcomes": (("disease", "no"),)}
    html = report_html(replace(ward(), **left_out))
    for words in ("Columns: smoker.", "Outcomes: disease = no.", "10 rows, counting at most 5"):
        assert words in text_of(html, "left-out")
    assert "left out smoker and disease = no" in text_of(html, "methods")
    assert "(rounded down)" in html and "Counts are rounded down" in text_of(html, "notes")


def test_held_columns_and_single_outcomes_are_shown():
    deciles = (30.0, 40.0, 40.0, 50.0, 55.0, 60.0, 65.0, 70.0, 80.0)
    columns = COLUMNS | {"age": replace(COLUMNS["age"], deciles=deciles)}
    result = result_of([passed([MALE])], columns, Mining(adjust=("age", "smoker")))
    result = replace(result, settings=replace(result.settings, targets=("disease=yes",)))
    html = report_html(result)
    assert "Held fixed, besides the site: age (in deciles), smoker" in str(result)
    assert "age held fixed In bands, cut at the deciles: 30, 40, 50," in text_of(html, "columns")
    for words in ("rules for disease = yes from", "age (joint deciles) and smoker (each value)"):
        assert words in text_of(html, "methods")


def test_a_joint_run_shows_its_own_statement_and_record():
    result = clinic()
    html = report_html(result)
    for heading, points in result.joint_run.privacy_statement:
        assert all(words in text_of(html, "privacy") for words in (heading, *points))
    for words in (result.fingerprint, result.versions["hushrules"], "min_coverage0.5"):
        assert words in text_of(html, "settings")


def test_a_run_on_one_machine_says_so():
    named = replace(clinic(), joint_run=joint_run(names=("a", "b", "c")))
    assert "one machine" in text_of(report_html(clinic()), "privacy")
    assert "one machine" not in report_html(named)


def test_a_cleartext_result_claims_no_privacy():
    html = report_html(replace(clinic(), joint_run=None))
    assert "in the clear" in text_of(html, "privacy")
    assert "in the clear" in text_of(html, "methods")
    assert not re.search("Shamir|without pooling|not pooled|is opened", html)


def test_no_rules_gives_advice_and_still_the_terms():
    result = result_of([], COLUMNS | {"rare": ColumnTerms()})
    html = report_html(result)
    assert " ".join(no_rules_advice(result)) in text_of(html, "rules")
    assert "small ≤ 40 middle = 55 large ≥ 70" in text_of(html, "columns")
    assert "rare left out No terms" in text_of(html, "columns")
    assert "<table" not in html


def test_inferred_columns_are_marked_where_they_are_used():
    result = result_of(
        [rule([OLD]), rule([MALE])],
        inferred_columns=("age",),
        fillings=(Filling(1, "age", (rule([MALE], OLD),), 54.5),),
        joint_run=joint_run(names=("north", "south", "west")),
    )
    html = report_html(result)
    assert "uses inferred values of age" in text_of(html, "rule-1")
    assert "inferred" not in text_of(html, "rule-2")
    assert "age partly inferred" in text_of(html, "columns")
    for words in ("party 1 (south): filled by 1 rule", "are age = large", "joint mean, 54.5"):
        assert words in text_of(html, "inferred")
    assert 'id="inferred"' not in report_html(clinic())


def test_characters_that_would_disguise_text_are_spelled_out():
    html = report_html(replace(awkward(), study="a\u202eb\x00\ud800"))
    assert rb"a\u202eb\x00\ud800" in html.encode()


@pytest.mark.parametrize(
    ("changes", "said", "unsaid"),
    [
        ({}, "10th, 50th and 90th percentiles", "inferred"),
        ({"mining": thesis(partition="range")}, "midpoint", "percentile"),
        ({"mining": thesis(partition="mean")}, "two thirds", "percentile"),
        ({"mining": thesis(min_lift=2.5)}, "at least 2.5 times", "P above"),
        ({"mining": thesis(min_proportion=0.2, min_coverage=0.07)}, "P ≥ 0.2, C ≥ 0.07", "≥ 0.5"),
        ({"mining": thesis(max_conditions=1)}, "at most 1 condition,", "3 conditions"),
        ({"privacy": Privacy(min_rows=0, digits=6)}, "6 decimals (under 0.1,", "lower bound"),
        ({"privacy": Privacy(min_rows=0)}, "untested", "roundest"),
        ({"privacy": Privacy(min_rows=9)}, "rank 13 or more", "rank 9"),
        ({"privacy": Privacy(min_rows=9)}, "total to a multiple of 18", "Mantel"),
        ({"format": 1}, "kept at rank 5 or more", "multiple of"),
        ({"format": 1}, "the support of at least 5 rows.", "roundest"),
        ({"joint_run": joint_run()}, "10 rows, counting at most 5 from each site.", "tables"),
        ({"joint_run": joint_run(3, (0, 1))}, "the support of at least 5 rows.", "each site"),
        ({"mining": Mining()}, "Mantel-Haenszel test stratified by site", "greedy"),
        ({"mining": Mining(significance=0.01)}, "0.01/(2ᵏHₖ)", "0.05/"),
        ({"mining": Mining(min_odds_ratio=2)}, "exp(U/V), of at least 2.", "very large"),
        ({"mining": Mining(min_odds_ratio=1)}, "skew", "Peto"),
        ({"mining": Mining(width=7)}, "the 7 strongest finds", "a rule also"),
        ({"mining": Mining(max_conditions=1)}, "pure interaction", "beam"),
        ({"mining": Mining(min_lift=2)}, "a rule also a lift of at least 2", "P ≥"),
        ({"mining": Mining(), "columns": ward().columns}, "1st and 99th", "untested"),
        ({"mining": Mining(), "privacy": Privacy(min_rows=0)}, "Wilson", "widened"),
        ({"inferred_columns": ("age",)}, "whole column (age)", "Shamir"),
        ({"columns": {"sex": COLUMNS["sex"]}}, "for every column", "knots"),
        ({"joint_run": joint_run(5, (0, 2))}, "5 parties (2 of them holding", "decisions"),
        ({"joint_run": joint_run(5, (0, 2))}, "no more than 2 of the 5", "in the clear"),
        ({"joint_run": joint_run(), "privacy": Privacy(reveal="decisions")}, "decisions", "clear"),
    ],
)
def test_the_methods_paragraph_follows_the_settings(changes, said, unsaid):
    paragraph = methods_paragraph(result_of([rule([OLD])], **changes))
    assert said in paragraph
    assert unsaid not in paragraph
    assert "hdl.handle.net/10466/14961" in paragraph


def test_the_private_view_lists_the_differences_and_the_report_does_not():
    view = partial_iris_view()
    own = rule([("sepal_width", "middle")], ("petal_length", "large"))
    view = view._replace(
        local=replace(view.local, rules=(*view.local.rules, own)),
        difference=replace(view.difference, only_first=(own,)),
    )
    html = site_view_html(view)
    assert "<title>PRIVATE" in html
    assert f"Similarity {view.difference.similarity:.2f}" in text_of(html, "summary")
    assert "Rows here 30 " in text_of(html, "summary")
    assert "no values of petal_width, class" in text_of(html, "absent")
    assert own.sentence() in text_of(html, "only-here")
    rules = view.joint.rules
    assert all(rule.sentence() in text_of(html, "joint") for rule in rules)
    unjudged = [rule for rule in rules if re.search("petal_width|class", rule.sentence())]
    assert 0 < html.count("Cannot be judged here: this site has no") == len(unjudged) < len(rules)

    shared = Markup(report_html(view.joint)).striptags()
    assert own.sentence() not in shared
    assert not re.search("only here|similarity|this site", shared, re.IGNORECASE)
