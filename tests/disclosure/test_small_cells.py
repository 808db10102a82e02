"""Whether the published counts of a 2 × 2 table leave only one value for a cell of 0 to 4 rows."""

from itertools import product

import numpy as np
import pytest
from two_by_two import CELLS, mined, two_by_two


def with_small_first_cell(total):
    """Every such table. The four cells play the same part, so the first stands for any."""
    cells = np.indices((5, total + 1, total + 1)).reshape(3, -1).T
    cells = cells[cells.sum(axis=1) <= total]
    return np.column_stack([cells, total - cells.sum(axis=1)])


def publishable(tables, min_rows):
    """The four cells, the four margins and the total: all that any targets could have published."""
    ab, ad, cb, cd = tables.T
    counts = np.stack([ab, ad, cb, cd, ab + ad, cb + cd, ab + cb, ad + cd], axis=1)
    unit, total = min_rows or 1, tables.sum(axis=1)
    return np.column_stack([counts - counts % unit, total - total % (2 * min_rows or 1)])


def share_pinned(total, min_rows):
    """Among all tables of about this size, how often those that look alike share their cell."""
    tables = np.concatenate([with_small_first_cell(total + more) for more in range(10)])
    views = publishable(tables, min_rows)
    order = np.lexsort(views.T.astype(np.uint8))
    tables, views = tables[order], views[order]
    is_new = np.append(True, (views[1:] != views[:-1]).any(axis=1))
    least, most = (
        end.reduceat(tables[:, 0], np.flatnonzero(is_new)) for end in (np.minimum, np.maximum)
    )
    return (least == most)[np.cumsum(is_new) - 1][tables.sum(axis=1) == total].mean()


@pytest.mark.parametrize("total", [60, 100, 200])
def test_small_cells_are_not_pinned(total):
    assert share_pinned(total, 0) == 1
    assert share_pinned(total, 5) < 0.01


@pytest.mark.parametrize("search", ["tested", "thesis"])
def test_the_product_publishes_what_the_enumeration_assumes(search):
    rng, rules = np.random.default_rng(1), 0
    places = {"a": 4, "c": 5, "b": 6, "d": 7}
    for total, min_rows, _ in product((60, 100, 200), (0, 5), range(6)):
        small = rng.integers(5)
        table = np.insert(rng.multinomial(total - small, [0.4, 0.2, 0.4]), 1, small)
        parts = two_by_two(*((table + site) // 3 for site in range(3)))
        result = mined(search, min_rows, parts, targets=("x", "y"))
        (view,) = publishable(table[None], min_rows)
        assert result.rows == view[8]
        for count in result.outcomes:
            place = places[count.term[1]]
            assert (count.rows, count.others) == (view[place], view[place ^ 1])
        for rule in result.rules:
            ((column, label),) = rule.conditions
            hit = CELLS.index("".join(sorted([label, rule.target[1]], key="acbd".index)))
            assert (rule.hits, rule.misses) == (view[hit], view[hit ^ (1 if column == "x" else 2)])
            rules += 1
    assert rules > 100


@pytest.mark.parametrize("own", range(1, 15))
def test_leaving_an_outcome_out_adds_nothing_to_the_other_outcomes_count(own):
    """Rows without the common outcome are those with the rare one, and their step is published."""
    left_out = {}
    for elsewhere in range(10):
        parts = two_by_two([own, 40, 0, 40], [0, 40, 0, 40], [elsewhere, 40, 0, 40])
        left_out[elsewhere] = mined("tested", 5, parts).left_out_outcomes
    steps = {(own + few) // 5 for few in range(5)}
    assert {left_out[n] for n in left_out if (own + n) // 5 in steps} == {(("y", "b"),)}
