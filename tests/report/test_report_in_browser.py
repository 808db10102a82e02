"""The pages as Chromium shows them."""

import pytest
from playwright.sync_api import expect
from report_samples import (
    AWKWARD_NAMES,
    OLD,
    awkward,
    clinic,
    crowded,
    listed,
    partial_iris_view,
    result_of,
    rule,
    ward,
)

from hushrules.mining.site_view import SiteView
from hushrules.report.pages import report_html, site_view_html
from hushrules.rules.similarity import Difference
from hushrules.study.settings import Privacy

PHONE = {"width": 320, "height": 640}


def awkward_view():
    result = awkward()
    difference = Difference(0.5, result.rules, result.rules)
    own = {rule: rule for rule in result.rules[1:]}
    name, unjudged = AWKWARD_NAMES[2] + AWKWARD_NAMES[0], {result.rules[0]: AWKWARD_NAMES[1]}
    return SiteView(name, result, result, difference, AWKWARD_NAMES, own, unjudged)


PAGES = {
    "clinic": lambda: report_html(clinic()),
    "ward": lambda: report_html(ward()),
    "tested view": lambda: site_view_html(partial_iris_view("tested")),
    "awkward": lambda: report_html(awkward()),
    "awkward view": lambda: site_view_html(awkward_view()),
    "inferred": lambda: report_html(partial_iris_view().joint),
    "no rules": lambda: report_html(result_of([])),
    "nine digits": lambda: report_html(
        result_of([rule([OLD], base=1e-9, bounds=("p", "c"))], privacy=Privacy(digits=9))
    ),
}


def plotted(page):
    return list(map(int, page.locator(".point:visible text").all_text_contents()))


def sort_by(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    return listed(page)


def test_each_heading_sorts_and_then_reverses(show):
    page = show(report_html(clinic()))
    assert sort_by(page, "P") == [4, 6, 1, 3, 5, 2]
    assert sort_by(page, "P") == [2, 5, 3, 1, 6, 4]
    assert page.locator("th[aria-sort=ascending]").all_text_contents() == ["P"]
    assert sort_by(page, "C") == [2, 1, 5, 3, 6, 4]
    assert sort_by(page, "Base rate") == [5, 6, 1, 2, 3, 4]
    assert sort_by(page, "Lift") == [4, 1, 3, 6, 2, 5]
    assert sort_by(page, "Rule") == [6, 4, 5, 2, 1, 3]
    assert sort_by(page, "No.") == [1, 2, 3, 4, 5, 6]


def test_the_table_and_the_plot_follow_the_filters(show):
    page = show(report_html(clinic()))
    page.get_by_label("Find").fill("SEX = male")
    assert listed(page) == plotted(page) == [2, 4]
    page.get_by_label("Find").fill("smoker sex")
    assert listed(page) == plotted(page) == [4]
    page.get_by_label("Find").fill("")
    page.locator("#outcome").select_option(label="disease = no")
    assert listed(page) == plotted(page) == [5, 6]
    assert sort_by(page, "P") == [6, 5]
    expect(page.locator("#shown")).to_have_text("Showing 2 of 6: outcome disease = no")
    expect(page.locator("#no-match")).to_be_hidden()
    page.get_by_label("Find").fill("smoker")
    assert listed(page) == plotted(page) == []
    expect(page.locator("#no-match")).to_be_visible()


def test_a_longer_rule_with_no_higher_p_is_marked_and_can_be_hidden(show):
    page = show(report_html(clinic()))
    mark = "adds smoker = yes to rule 1 without raising P"
    assert page.locator(".extension").all_inner_texts() == [mark]
    expect(page.locator("#rule-3")).to_contain_text(mark)
    page.get_by_label("Find").fill("smoker")
    page.locator(".extension a").click()
    expect(page.locator("#rule-1:target")).to_be_in_viewport()
    page.get_by_label("Hide 1 longer rule").check()
    assert listed(page) == plotted(page) == [1, 2, 4, 5, 6]


def test_points_lie_at_their_figures_and_lead_to_their_rules(show):
    page = show(report_html(clinic()))
    point = page.locator("#point-2 circle").bounding_box()  # P 0.6, C 0.9
    c_tick = page.locator("#plot text", has_text="0.9").first.bounding_box()
    p_tick = page.locator("#plot text", has_text="0.6").last.bounding_box()
    for tick, start, size in ((c_tick, "x", "width"), (p_tick, "y", "height")):
        assert point[start] + point[size] / 2 == pytest.approx(tick[start] + tick[size] / 2, abs=2)
    page.locator("#point-2").click()
    expect(page.locator("#rule-2:target")).to_be_in_viewport()


def test_the_keyboard_filters_sorts_and_finds_a_rule_in_the_plot(show):
    page = show(report_html(clinic()))
    page.get_by_label("Find").focus()
    page.keyboard.type("age")
    for key in [*["Tab"] * 6, "Enter"]:
        page.keyboard.press(key)
    assert listed(page) == [6, 1, 3]
    for _ in range(6):
        page.keyboard.press("Tab")
    expect(page.locator("#ring")).to_be_visible()
    place = page.locator("#point-6").get_attribute("transform")
    expect(page.locator("#ring")).to_have_attribute("transform", place)


def test_without_javascript_everything_shows_but_the_controls(show):
    page = show(report_html(clinic()), java_script_enabled=False)
    assert listed(page) == plotted(page) == [1, 2, 3, 4, 5, 6]
    assert page.locator("input:visible, select:visible, button:visible").count() == 0


def test_print_keeps_the_filter_and_says_so(show):
    page = show(report_html(clinic()))
    page.get_by_label("Find").fill("age")
    page.emulate_media(media="print")
    assert listed(page) == [1, 3, 6]
    assert page.locator("#filters").inner_text() == "Showing 3 of 6: the words “age”"


@pytest.mark.parametrize("name", PAGES)
def test_a_phone_does_not_scroll_sideways(show, name):
    page = show(PAGES[name](), viewport=PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


@pytest.mark.parametrize("name", ["awkward", "awkward view"])
def test_markup_in_names_stays_text(show, name):
    page = show(PAGES[name]())
    sentences = page.locator("table").first.locator(".sentence").all_text_contents()
    assert sentences == [rule.sentence() for rule in awkward().rules]
    assert page.locator("img, h6, [onerror], [onfocus]").count() == 0
    assert page.locator("script").count() == 1
    assert page.evaluate("window.ran") is None
    assert AWKWARD_NAMES[2] in page.title()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_awkward_names_work_in_the_plot_the_charts_and_the_filters(show):
    page = show(report_html(awkward()))
    titles = [f"{number}. {rule.sentence()}" for number, rule in enumerate(awkward().rules, 1)]
    assert page.locator(".point title").all_text_contents() == titles
    assert page.locator(".card g text", has_text="<h6>").count() == 1
    assert tuple(page.locator(".values").first.locator("li").all_text_contents()) == AWKWARD_NAMES
    page.locator("#outcome").select_option(label=f"{AWKWARD_NAMES[1]} = {AWKWARD_NAMES[1]}")
    assert listed(page) == [2]
    page.locator("#outcome").select_option(label="All outcomes")
    for text, number in (("[red]", 6), ("=1+1", 5), ("血圧", 9)):
        page.get_by_label("Find").fill(text)
        assert listed(page) == [number]


def test_the_page_s_policy_refuses_to_load_anything(browser):
    page = browser.new_page()
    page.set_content(report_html(clinic()))
    refused = page.evaluate("""() => new Promise((resolve) => {
        const directives = [];
        document.addEventListener("securitypolicyviolation", (event) => {
            if (directives.push(event.effectiveDirective) === 2) resolve(directives);
        });
        setTimeout(() => resolve(directives), 5000);
        fetch("data:,").catch(() => {});
        new Image().src = "data:,";
    })""")
    page.close()
    assert sorted(refused) == ["connect-src", "img-src"]


def test_two_thousand_rules_can_be_filtered_and_sorted(show):
    page = show(report_html(crowded(2000)))
    page.select_option("#outcome", label="disease = no")
    page.click("th:nth-child(3) button")
    assert page.text_content("#shown") == "Showing 1,000 of 2,000: outcome disease = no"
    numbers = page.locator("tr:not([hidden]) .number").all_text_contents()
    assert list(map(int, numbers)) == sorted(range(2, 2001, 2), key=lambda n: -((n - 1) % 47))
    page.fill("#find", "code = v199")
    assert page.locator("tr:not([hidden]) .number").all_text_contents() == ["200"]


def test_the_private_view_keeps_its_warning_in_sight(show):
    page = show(site_view_html(partial_iris_view()))
    page.locator("li").last.scroll_into_view_if_needed()
    expect(page.locator("h1")).not_to_be_in_viewport()
    expect(page.get_by_text("Do not share this page")).to_be_in_viewport()
