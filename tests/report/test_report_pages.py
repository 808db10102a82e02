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
    partial_iris_view,
    result_of,
    rule,
)

from harness import HUSHRULES, run
from hushrules.report.methods import methods_paragraph
from hushrules.report.pages import report_html, site_view_html
from hushrules.report.terminal import no_rules_hint
from hushrules.rules.result import Filling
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
    assert text_of(html, "rule-1") == f"1 {clinic().rules[0].sentence()} 0.80 0.70 0.40 2.0"
    assert text_of(html, "rule-4").endswith("≥ 0.95 0.50 0.40 ≥ 2.3")
    assert "fewer than 5 exceptions" in text_of(html, "notes")


def test_the_worked_example_is_as_careful_as_the_table():
    result = result_of([rule([OLD], p=0.57, c=0.29, base=0.0, bounds=("p",))])
    example = text_of(report_html(result), "example")
    for words in ("At least 57% of", " 29% of", "Under 1% of", "at least 57.0 times"):
        assert words in example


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
    assert no_rules_hint(result) in text_of(html, "rules")
    assert "small ≤ 40 middle = 55 large ≥ 70" in text_of(html, "columns")
    assert "rare No terms" in text_of(html, "columns")
    assert "<table" not in html


def test_inferred_columns_are_marked_where_they_are_used():
    result = result_of(
        [rule([OLD]), rule([MALE])],
        inferred_columns=("age",),
        fillings=(Filling(1, "age", (rule([MALE], OLD),), 54.5),),
        joint_run=joint_run(names=("north", "south", "west")),
    )
    html = report_html(result)
    assert "Uses inferred values of age" in text_of(html, "rule-1")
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
        ({"mining": Mining(partition="range")}, "midpoint", "percentile"),
        ({"mining": Mining(partition="mean")}, "two thirds", "percentile"),
        ({"mining": Mining(min_lift=2.5)}, "at least 2.5 times", "P above"),
        ({"mining": Mining(0.2, 0.07)}, "P ≥ 0.2, C ≥ 0.07", "≥ 0.5"),
        ({"mining": Mining(max_conditions=1)}, "at most 1 condition,", "3 conditions"),
        ({"privacy": Privacy(min_rows=0, digits=6)}, "6 decimals.", "lower bound"),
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
    assert "lacks petal_width, class" in text_of(html, "absent")
    assert own.sentence() in text_of(html, "only-here")
    jointly = view.difference.only_second
    assert all(rule.sentence() in text_of(html, "only-jointly") for rule in jointly)
    unjudged = [rule for rule in jointly if re.search("petal_width|class", rule.sentence())]
    assert 0 < html.count("Cannot be judged here") == len(unjudged) < len(jointly)

    shared = Markup(report_html(view.joint)).striptags()
    assert own.sentence() not in shared
    assert not re.search("only here|similarity|this site", shared, re.IGNORECASE)
