"""What the report works out for itself: lift, marks and curves."""

from fractions import Fraction
from itertools import product
from math import floor

import numpy as np
import pytest
from report_samples import MALE, OLD, SIZES, SMOKER, WELL, old_rule, result_of, rule

from hushrules.report.lift import published_lift
from hushrules.report.rule_rows import rule_rows
from hushrules.report.term_chart import term_chart
from hushrules.rules.phrases import hedge_meaning
from hushrules.study.table import Table
from hushrules.study.terms import GRID, ColumnTerms


@pytest.mark.parametrize(
    ("p", "base", "bounds", "text"),
    [
        (0.79, 0.55, (), "1.4"),
        (0.79, 0.55, ("c",), "1.4"),
        (0.9, 0.33, ("p",), "≥ 2.6"),  # not 2.7, since the base rate may be 0.339
        (0.5, 0.01, (), "25.0–51.0"),
        (0.5, 0.0, (), "≥ 50.0"),
        (0.9, 0.8, ("base",), "≤ 1.2"),
        (0.9, 0.93, ("p", "base"), "≥ 1.0"),
    ],
)
def test_a_format_1_lift_says_no_more_than_the_figures_do(p, base, bounds, text):
    assert published_lift(old_rule([OLD], p=p, base=base, bounds=bounds), 2).text == text


@pytest.mark.parametrize(
    ("bounds", "text"),
    [((), "1.12"), (("p",), "≥ 1.12"), (("base",), "≤ 1.12"), (("p", "base"), "≥ 1.00")],
)
def test_a_stored_lift_is_a_bound_where_its_parts_are(bounds, text):
    assert published_lift(rule([OLD], p=0.9, base=0.8, bounds=bounds), 2).text == text


def test_the_true_lift_is_always_within_what_is_shown():
    def published(part, whole):
        return floor(Fraction(part, max(whole, part + 5)) * 100) / 100, whole - part < 5

    rows = 700
    for b, misses, others in product([5, 9, 40, 333], [0, 3, 5, 60], [0, 8, 100, 360, 690]):
        a, b0 = b + misses, b + others
        true = Fraction(b * rows, a * b0)
        if a + others > rows or true <= 1:
            continue
        (p, p_bound), (base, base_bound) = published(b, a), published(b0, rows)
        bounds = ("p",) * p_bound + ("base",) * base_bound
        lift = published_lift(old_rule([OLD], p=p, base=base, bounds=bounds), 2)
        if lift.sign:
            assert true >= lift.value if lift.sign == "≥" else true <= lift.value
        elif "–" in lift.figure:
            assert lift.value <= true <= float(lift.figure.partition("–")[2])
        else:
            assert lift.value == pytest.approx(float(true), rel=0.1)


@pytest.mark.parametrize(
    ("longer", "added"),
    [
        (rule([OLD, MALE, SMOKER], p=0.7), (SMOKER,)),
        (rule([SMOKER, MALE, OLD], p=0.8), (SMOKER,)),
        (rule([OLD, MALE, SMOKER], p=0.81), None),
        (rule([OLD, MALE, SMOKER], WELL, p=0.7), None),
        (rule([MALE, OLD], p=0.7), None),
        (rule([OLD, SMOKER], p=0.7), None),
    ],
)
def test_only_a_strict_extension_with_no_higher_p_is_marked(longer, added):
    rows = rule_rows(result_of([longer, rule([OLD, MALE], p=0.8)]))
    assert [row.extension for row in rows] == [added and (2, added), None]


def points(curve):
    return [tuple(map(float, point.split(","))) for point in curve.split()]


def test_each_curve_peaks_at_its_knot_and_neighbours_cross_halfway():
    chart = term_chart(ColumnTerms((0.0, 10.0, 40.0), SIZES))
    low, mid, high = (knot.x for knot in chart.knots)
    assert [knot.text for knot in chart.knots] == ["0", "10", "40"]
    assert high - mid == pytest.approx(3 * (mid - low))
    small, middle, large = (dict(points(curve)) for curve in chart.curves)
    top, bottom = small[low], small[mid]
    assert middle[mid] == large[high] == top < bottom == middle[low] == middle[high]
    assert middle[(mid + high) / 2] == large[(mid + high) / 2] == (top + bottom) / 2


@pytest.mark.parametrize(
    ("knots", "holders"),
    [((0.0, 0.0, 5.0), [0, 2]), ((0.0, 5.0, 5.0), [0, 2]), ((2.0, 2.0, 2.0), [1])],
)
def test_coinciding_knots_are_drawn_once_with_a_jump(knots, holders):
    chart = term_chart(ColumnTerms(knots, SIZES))
    assert [float(knot.text) for knot in chart.knots] == sorted(set(knots))
    assert list(chart.summits) == holders
    tie = chart.knots[sorted(set(knots)).index(knots[1])].x
    assert len({y for x, y in points(chart.curves[1]) if x == tie}) == 2
    assert tuple(label.text for label in chart.labels) == SIZES


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "knots", [(-1e100, 0, 1e100), (0, 5e-324), (1, 1 + 2**-52, 9), (1, 2), tuple(range(40))]
)
def test_any_knots_stay_inside_the_picture(knots):
    labels = tuple(f"band {number}" for number in range(len(knots)))
    chart = term_chart(ColumnTerms(tuple(map(float, knots)), labels))
    assert len(chart.curves) == len(chart.meanings) == len(knots)
    for curve in map(points, chart.curves):
        assert curve
        assert all(0 <= x <= 320 and 0 <= y <= 112 for x, y in curve)


@pytest.mark.parametrize("knots", [(2, 5, 8), (2, 2, 8), (2, 8, 8), (2, 8), (2, 4, 6, 8)])
def test_a_hedge_holds_fully_just_where_its_legend_says(knots):
    terms = ColumnTerms(tuple(map(float, knots)), tuple("abcd")[: len(knots)], tails=(0.5, 9.5))
    values = np.arange(0, 10.5, 0.5)
    signs = {"≥": np.greater_equal, ">": np.greater, "≤": np.less_equal, "<": np.less}
    assert len(terms.hedges) == 4
    for label in terms.hedges:
        sign, limit = hedge_meaning(terms, label).split()[2:4]
        holds = Table({"x": values}).membership("x", terms, label) == GRID
        assert holds.tolist() == signs[sign](values, float(limit)).tolist()


def test_hedges_are_drawn_from_where_they_begin():
    terms = ColumnTerms((0.0, 10.0, 40.0), SIZES, tails=(-5.0, 900.0))
    chart = term_chart(terms, ["not small", "very large"])
    low, mid, high = (knot.x for knot in chart.knots)
    small = dict(points(chart.curves[0]))
    top, bottom = small[low], small[mid]
    rest = dict(points(chart.hedges["not small ≥ 10"]))
    assert (rest[low], rest[mid], rest[high]) == (bottom, top, top)
    tail = points(chart.hedges["very large ≥ 900 (starting at 40)"])
    assert (tail[0], tail[-1][1]) == ((high, bottom), top)
