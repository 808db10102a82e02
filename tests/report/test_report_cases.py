"""Ways in which a report once misled, each with two inputs, as Chromium shows and prints them."""

import datetime

import pypdfium2
import pytest
from msgspec.structs import replace
from playwright.sync_api import expect
from report_samples import (
    COLUMNS,
    FEMALE,
    ILL,
    MALE,
    OLD,
    SMOKER,
    WELL,
    XZY,
    YOUNG,
    clinic,
    crowded,
    joint_run,
    linked,
    listed,
    partial_iris_view,
    passed,
    result_of,
    rule,
    sites_case,
    view_of,
    ward,
)

from hushrules.report.pages import report_html, site_view_html
from hushrules.study.terms import ColumnTerms


@pytest.mark.parametrize(
    ("result", "number", "mark"),
    [
        (
            result_of(
                [rule([MALE], WELL, p=0.95, c=0.99, base=0.94), rule([OLD], p=0.83, c=0.6)],
                inferred_columns=("age",),
            ),
            2,
            "uses inferred values of age",
        ),
        (
            result_of(
                [
                    passed([YOUNG], WELL, p=0.98, c=0.9, base=0.97),
                    passed([MALE], p=0.2, c=0.6, base=0.03, reverses=("age",)),
                    passed([SMOKER], p=0.6, c=0.1, base=0.03),
                ]
            ),
            2,
            "reverses within age",
        ),
    ],
)
def test_the_example_is_the_strongest_rule_with_its_marks(show, result, number, mark):
    example = show(report_html(result)).locator("#example")
    expect(example.locator(".sentence")).to_have_text(result.rules[number - 1].sentence())
    expect(example.get_by_text(mark)).to_be_visible()


def printed_pages(page):
    with pypdfium2.PdfDocument(page.pdf()) as document:
        return [" ".join(sheet.get_textpage().get_text_range().split()) for sheet in document]


@pytest.mark.parametrize(
    ("control", "choice", "named"),
    [("#outcome", "disease = no", "60 of 120: outcome"), ("#column", "age", "120 of 120: column")],
)
def test_a_printed_table_names_its_filter_and_has_headings_on_each_page(
    show, control, choice, named
):
    page = show(report_html(crowded(120)))
    page.select_option(control, label=choice)
    pages = [text for text in printed_pages(page) if "refines code = v" in text]
    assert len(pages) > 2
    assert f"Showing {named} {choice}" in pages[0]
    assert all("No. Rule P Expected Lift C Hits Misses" in text for text in pages)


def test_a_printed_private_view_has_headings_and_its_warning_on_each_page(show):
    pages = printed_pages(show(site_view_html(partial_iris_view())))
    assert all("PRIVATE: do not share" in text for text in pages)
    tables = [text for text in pages if "Cannot be judged here:" in text]
    assert len(tables) > 1
    assert all("P jointly Lift jointly P here" in text for text in tables)


@pytest.mark.parametrize(
    ("short", "long"),
    [
        (("sex", "Male"), ("sex", "Female")),
        (("education", "9"), ("education-num", "9")),
        (("dose", "5"), ("dose", "0.5")),
        (("âge", "x"), ("péâge", "x")),
    ],
)
def test_find_takes_whole_words(show, short, long):
    columns = {name: ColumnTerms(values=(short[1], long[1])) for name, _ in (short, long)}
    page = show(report_html(result_of([rule([long]), rule([short])], COLUMNS | columns)))
    page.fill("#find", (short[1] if short[0] == long[0] else short[0]).lower())
    assert listed(page) == [2]


@pytest.mark.parametrize(("short", "long"), [("education", "education-num"), ("bp", "bp at rest")])
def test_the_menu_of_columns_takes_just_one(show, short, long):
    columns = COLUMNS | dict.fromkeys((short, long), ColumnTerms(values=("1",)))
    rules = [rule([(long, "1")]), rule([OLD, (short, "1")]), rule([OLD], (short, "1"))]
    page = show(report_html(result_of(rules, columns)))
    page.select_option("#column", label=short)
    assert listed(page) == [2, 3]


def click_centre(page, selector):
    """A click lands on whatever is on top there."""
    page.locator("#plot svg").scroll_into_view_if_needed()
    box = page.locator(selector).bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


@pytest.mark.parametrize(("count", "share"), [(3, 0.7), (12, 1.0)])
def test_numbered_points_with_equal_figures_stand_apart(show, count, share):
    result = crowded(count)
    result = replace(result, rules=tuple(replace(r, p=share, c=share) for r in result.rules))
    page = show(report_html(result))
    for number in range(1, count + 1):
        click_centre(page, f"#point-{number} circle")
        expect(page.locator(f"#rule-{number}:target")).to_be_in_viewport()


@pytest.mark.parametrize("alike", [[2, 50], [1, 7, 30, 60]])
def test_in_a_crowded_plot_a_click_lists_every_rule_at_that_spot(show, alike):
    result = crowded(60)
    rules = [replace(r, p=0.2, c=0.9) if n in alike else r for n, r in enumerate(result.rules, 1)]
    page = show(report_html(replace(result, rules=tuple(rules))))
    click_centre(page, f"#point-{alike[0]} circle")
    assert listed(page) == alike
    expect(page.locator(f"#rule-{alike[0]}")).to_be_in_viewport()
    page.click("#leave-spot")
    assert len(listed(page)) == 60


@pytest.mark.parametrize(("search", "lift"), [("thesis", 5), ("thesis", 1.8), ("tested", 3)])
def test_a_min_lift_in_the_way_is_named_first(show, search, lift):
    assert sites_case([linked()] * 3, XZY, search=search).reference().rules
    result = sites_case([linked()] * 3, XZY, search=search, min_lift=lift).reference()
    advice = show(report_html(result)).inner_text("#rules")
    assert f"Try a lower min_lift (now {lift})" in advice
    assert "raise" not in advice


@pytest.mark.parametrize(
    ("first", "absent", "words"),
    [
        (linked(x=None), {}, "Cannot be judged here: this site has no values of x"),
        (linked(), {0: ["x"]}, "Cannot be judged here: this site has no values of x"),
        ([(3, ("a", "p", "y")), (40, ("b", "p", "n"))], {}, "judged here: fewer than 5 rows"),
        ([(30, ("a", "p", "y")), (40, ("b", "p", "y"))], {}, "do not differ in the outcome"),
        ([(7, ("a", "p", "y")), (21, ("a", "p", "n")), (28, ("b", "p", "y"))], {}, "0.40 7 21"),
    ],
)
def test_the_private_view_sets_each_joint_rule_beside_this_site_s_figures(
    show, first, absent, words
):
    view = view_of(sites_case([first, *[linked(scale=2)] * 3], XZY, absent))
    page = show(site_view_html(view))
    assert page.locator("#joint tbody tr").count() == len(view.joint.rules) == 2
    row = page.locator("#joint tr", has_text="x = a are y = y")
    text = " ".join(row.inner_text().split())
    assert words in text
    assert view.joint.rules[1].figure_text("p", 2) in text
    assert ("not found by this site alone" in text) == ("Cannot" not in text)


@pytest.mark.parametrize(
    ("absent", "lines"),
    [
        ({1: ["z"]}, ["At party 1 (south): z (not filled)"]),
        (
            {0: ["x", "z"], 3: ["z"]},
            ["At party 0 (north): x (filled), z (not filled)", "At party 3 (east): z (not filled)"],
        ),
    ],
)
def test_lacking_columns_are_listed_whether_or_not_they_were_filled(show, absent, lines):
    sites = [linked() + linked(z="q")] * 4
    case = sites_case(sites, XZY, absent, absent_columns="infer")
    run = joint_run(4, (0, 1, 2, 3), ("north", "south", "west", "east"))
    page = show(report_html(replace(case.reference(), joint_run=run)))
    assert page.locator("#inferred > ul li").all_inner_texts() == lines
    assert sites_case(sites, XZY, absent).reference().absences == ()


@pytest.mark.parametrize(
    ("run", "day", "words"),
    [
        (joint_run(3, (0, 2), ("Oslo", "hub", "Bern")), "2026-03-04", "Oslo and Bern"),
        (joint_run(4, (0, 1, 3)), "2031-12-25", "party 0, party 1 and party 3"),
    ],
)
def test_the_date_and_the_holders_are_at_the_top(show, run, day, words):
    page = show(report_html(replace(ward(), joint_run=run, date=datetime.date.fromisoformat(day))))
    expect(page.locator("header #occasion")).to_have_text(f"Run on {day}. Tables from {words}.")


@pytest.mark.parametrize(("name", "knot"), [("capital-gain", 0), ("pdays", -1)])
def test_a_column_that_is_mostly_one_number_is_worded_by_that_number(show, name, knot):
    crisp = ColumnTerms((float(knot),) * 3, ("below", "at", "above"))
    rules = [passed([(name, "at")]), passed([(name, "at"), MALE]), passed([OLD], (name, "above"))]
    page = show(report_html(result_of(rules, COLUMNS | {name: crisp})))
    assert page.locator("tbody .sentence").all_text_contents() == [
        f"Most rows where {name} is {knot} are disease = yes",
        f"Most rows where {name} is {knot} and sex = male are disease = yes",
        f"For most rows with age = large, {name} is above {knot}",
    ]
    assert f"{name} = a" not in page.text_content("main")


LOWEST_CONTRAST = """() => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    const luminance = (layers) => {
        for (const colour of ["white", ...layers]) {
            canvas.fillStyle = colour;
            canvas.fillRect(0, 0, 1, 1);
        }
        const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) => byte / 255)
            .map((x) => (x <= 0.04045 ? x / 12.92 : ((x + 0.055) / 1.055) ** 2.4));
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const contrasts = [...document.querySelectorAll("body *")]
        .filter((e) => e.checkVisibility())
        .filter((e) => [...e.childNodes].some((n) => n.nodeType === 3 && n.data.trim()))
        .map((element) => {
            const behind = [], style = getComputedStyle(element);
            for (let e = element; e; e = e.parentElement) {
                behind.unshift(getComputedStyle(e).backgroundColor);
            }
            const disc = element.closest(".point")?.querySelector("circle");
            if (disc) behind.push(getComputedStyle(disc).fill);
            const ink = element instanceof SVGElement ? style.fill : style.color;
            const ratio = luminance([...behind, ink]) / luminance(behind);
            return [Math.max(ratio, 1 / ratio), element.outerHTML];
        });
    return contrasts.sort(([a], [b]) => a - b)[0];
}"""


def six_colours():
    outcomes = [ILL, WELL, MALE, FEMALE, OLD, YOUNG]
    return result_of([passed([SMOKER], o, reverses=("x",), differs=True) for o in outcomes])


@pytest.mark.parametrize(
    "html",
    [
        lambda: report_html(six_colours()),
        lambda: report_html(replace(clinic(), inferred_columns=("age",))),
        lambda: site_view_html(partial_iris_view("tested")),
    ],
)
def test_all_text_has_a_contrast_of_at_least_four_and_a_half(show, html):
    contrast, element = show(html()).evaluate(LOWEST_CONTRAST)
    assert contrast >= 4.5, element
