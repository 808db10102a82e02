"""Hypotheses, wording and Table 1 on their pages."""

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import hushrules
from hushrules.mining.site_view import site_view
from hushrules.reading.reader import read_table
from hushrules.report.pages import report_html, site_view_html
from hushrules.report.table_files import table_html
from hushrules.rules.phrases import term_text
from hushrules.study.loading import parse_study
from hushrules.study.terms import ColumnTerms

HOSTILE = "<img src=x onerror=alert(1)>"
RNG = np.random.default_rng(0)
DOSE = RNG.uniform(0, 100, 1200).round()
FRAME = pl.DataFrame(
    {"dose": DOSE, "cp": RNG.choice([1, 4], 1200), "ill": RNG.uniform(0, 100, 1200) < DOSE}
)
STUDY = {
    "targets": ["ill"],
    "cohort": {"dose": {"max": 99}},
    "columns": {
        "dose": {"type": "number", "description": HOSTILE, "unit": "mg"},
        "cp": {"type": "category", "values": [1, 4], "meanings": {"4": "no chest pain"}},
        "ill": {"type": "category", "values": [False, True]},
    },
    "hypotheses": [
        {"if": [term], "then": ["ill", True]}
        for term in (["dose", "large"], ["cp", 4], ["dose", "small"], ["dose", "above"])
    ],
}


@pytest.mark.parametrize("width", [375, 1280])
def test_the_forest_plot_puts_each_interval_on_its_side_of_one(show, width):
    study = STUDY | {"mining": {"search": "none"}}
    page = show(report_html(hushrules.mine(FRAME, study)), viewport={"width": width, "height": 900})
    one = (
        page.locator(".forest th span", has_text="1").filter(has_not_text=".").first.bounding_box()
    )
    line = one["x"] + one["width"] / 2
    spans = [span.bounding_box() for span in page.locator(".forest .span").all()]
    sides = [(span["x"] > line, span["x"] + span["width"] > line) for span in spans]
    assert sides == [(True, True), (False, True), (False, False)]
    expect(page.locator("#hypothesis-1")).to_contain_text(f"{HOSTILE} = large → ill = true")
    expect(page.locator("#hypothesis-1")).to_contain_text(f"{HOSTILE} = large means at least")
    expect(page.locator("#hypothesis-1 .odds")).to_contain_text("rounded by up to")
    expect(page.locator("#hypothesis-2")).to_contain_text("cp = no chest pain → ill = trueNull")
    expect(page.locator("#hypothesis-4")).to_contain_text("no such term")
    for words in (f"{HOSTILE} at most 99 mg", "level 0.05/4", "Robins-Breslow-Greenland 98.8%"):
        expect(page.locator("#methods")).to_contain_text(words)
    assert not page.locator("#rules").count() and "mined" not in page.inner_text("header")
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_table_one_fits_a_phone(show):
    page = show(
        table_html(hushrules.describe(FRAME, STUDY)), viewport={"width": 375, "height": 900}
    )
    expect(page.locator("tbody tr").nth(1)).to_contain_text(f"{HOSTILE}, mg")
    assert page.evaluate(
        "[...document.querySelectorAll('html, .wide')].every(e => e.scrollWidth <= e.clientWidth)"
    )


@pytest.mark.parametrize("search", ["none", "tested", "thesis"])
def test_a_site_sees_the_hypotheses_in_its_own_rows(search):
    study = parse_study(STUDY | {"mining": {"search": search}}).read_by("mine")
    joint = hushrules.mine(FRAME, study)
    view = site_view("north", study, read_table(FRAME[:300], study), joint)
    assert 0 < view.local.hypotheses[1].meeting.hits < joint.hypotheses[1].meeting.hits / 2
    assert ("The joint rules" in site_view_html(view)) == (search != "none")
    assert view.local.hypotheses[0].interval_text in site_view_html(view)
    assert joint.hypotheses[0].interval_text in report_html(joint)


def test_a_meaning_stands_alone_only_if_it_names_its_column():
    meanings = {"1": "typical angina", "4": "No chest pain"}
    columns = {
        "cp": ColumnTerms(values=("1", "2", "4"), description="chest pain", meanings=meanings),
        "q1": ColumnTerms(values=("1",), description="Agree?", meanings={"1": "Yes"}),
        "q2": ColumnTerms(values=("1",), description="Agree?"),
        "gain": ColumnTerms((0, 0, 0), ("below", "at", "above"), unit="EUR"),
    }
    terms = [("cp", "4"), ("cp", "1"), ("cp", "2"), ("q1", "1"), ("gain", "above")]
    assert [term_text(term, columns) for term in terms] == [
        *("No chest pain", "chest pain = typical angina", "chest pain = 2"),
        *("Agree? (q1) = Yes", "gain is above 0 EUR"),
    ]
