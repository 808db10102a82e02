"""What a large site can read from the figures that a test adds to a small rule."""

import pytest

from cases import small_case


def mined(parts, columns, min_rows):
    case = small_case(columns, parts, ["y=b"], min_rows, search="tested", min_coverage=0.01)
    return {rule.premise: rule for rule in case.reference().rules}


@pytest.mark.parametrize(("min_rows", "told_apart"), [(0, [4, 5]), (5, [1, 2])])
def test_expected_does_not_show_one_row_of_a_small_rule(min_rows, told_apart):
    large = [(15, "ab"), (900, "cb"), (1100, "cd")]

    def figures(hits):
        """The small sites' outcome is rare, so their rows pull `expected` down."""
        small = [(hits, "ab"), (10 - hits, "cb"), (90, "cd")]
        rule = mined(
            [large, small, [(5, "ab"), (3, "cb"), (90, "cd")]], {"x": "ac", "y": "bd"}, min_rows
        )["x = a"]
        return rule.expected

    # Five rows cross the edge of a step at most once.
    assert len(set(map(figures, range(5, 10)))) in told_apart


@pytest.mark.parametrize(("min_rows", "marked"), [(0, ("z",)), (5, ())])
def test_a_reversal_on_a_few_rows_at_one_site_is_not_marked(min_rows, marked):
    common = [(40, ("a", None, "b")), (10, ("a", None, "d")), (10, ("c", None, "b"))]
    common += [(40, ("c", None, "d")), (6, ("c", "q", "d"))]
    few = [(4, ("a", "p", "d")), (4, ("c", "p", "b"))]
    rules = mined([common + few, common, common], {"x": "ac", "z": "pq", "y": "bd"}, min_rows)
    assert rules["x = a"].reverses_within == marked
