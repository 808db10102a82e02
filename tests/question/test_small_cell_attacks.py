"""One site, with its own rows and every opening, tries to pin the others' cell of 1 to 4 rows.

It fails if there is a witness: other rows elsewhere, with another count in that cell, that give
the very same openings. Then no solver can tell the two apart.
"""

from functools import partial
from itertools import product

import numpy as np
import pytest
from question_cases import FLAG, TREATED, described, findings, survey, trial
from scipy.optimize import Bounds, LinearConstraint, milp

from hushrules.describing.job import describe_tables
from hushrules.mining.job import mine_tables
from hushrules.privacy.spread import Spread
from hushrules.statistics.cells import cell_margins
from hushrules.statistics.clear import finish
from hushrules.statistics.joint import Joint
from hushrules.study.loading import parse_study
from hushrules.study.table import Table

MOVES = np.array(sorted(product(range(-4, 5), repeat=4), key=lambda d: sum(map(abs, d))))
MOVES = MOVES[MOVES[:, 0] != 0].reshape(-1, 2, 2)


def steps(tables):
    """Of 2 × 2 tables' cells, margins and totals: all that Table 1 and any rule could show."""
    cells = np.concatenate([tables.reshape(-1, 4), tables.sum(axis=1), tables.sum(axis=2)], axis=1)
    return np.column_stack([cells // 5, tables.sum(axis=(1, 2)) // 10])


def moves_within_steps(sites):
    pooled = sites.sum(axis=0)
    is_alike = (steps(pooled + MOVES) == steps(pooled[None])).all(axis=1)
    return MOVES[is_alike & ((pooled - sites[0] + MOVES).min(axis=(1, 2)) >= 0)]


def is_pinned(view, sites, moves):
    """Whether no move is a witness: made at the last site, or in part at the second."""
    seen, rng = view(sites), np.random.default_rng(0)
    for reach, move in product((0, 1, *[3, 6, 12] * 30) if len(sites) > 2 else (0,), moves):
        part = move if reach == 1 else rng.integers(-reach, reach + 1, (2, 2))
        other, swapped = sites.copy(), part * (sites[1] > 0)
        other[1] += swapped
        other[-1] += move - swapped
        if other.min() >= 0 and view(other) == seen:
            return False
    return True


def rare_event_trials(sites, count):
    """The first site attacks. Only it and the last have rows in the first cell."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        counts = rng.integers(6, 40, (sites, 2, 2))
        counts[:, 0, 0], counts[:, 1, 0] = 0, rng.integers(2, 15, sites)
        counts[0, 0, 0], counts[-1, 0, 0] = rng.integers(10), rng.integers(1, 5)
        yield counts


@pytest.mark.parametrize("sites", [2, 3])
def test_table_one_pins_no_small_cell(openings, sites):
    view, trials = partial(openings, described, survey(2, 2, sites)), rare_event_trials(sites, 120)
    assert not any(is_pinned(view, counts, MOVES) for counts in trials)


def panel_openings(openings, *lacking):
    """Of Table 1, if these rows of the other sites lack twenty columns. Odd rows are cases.

    The site's own gaps differ by column, so each column would round those rows at another place.
    """
    rng, numbers = np.random.default_rng(0), [f"x{place}" for place in range(30)]
    columns = {name: {"type": "number"} for name in numbers} | {"y": FLAG}
    study = parse_study({"columns": columns, "targets": ["y"]}).read_by("describe")
    gaps = np.zeros((3, 30, 200), bool)
    gaps[0] = rng.random((30, 200)) < rng.uniform(0.02, 0.2, (30, 1))
    for site, rows in enumerate(lacking, 1):
        gaps[site][:20, list(rows)] = True
    groups = {"y": np.arange(200, dtype=np.int16) % 2}
    cells = (dict(zip(numbers, np.where(own, np.nan, 1.0), strict=True)) for own in gaps)
    return openings(describe_tables, study, [Table(own | groups) for own in cells])


def test_the_one_row_that_lacks_many_columns_does_not_show_its_group(openings):
    assert panel_openings(openings, [], [0]) == panel_openings(openings, [], [1])


def test_nor_do_a_few_cases_among_many_such_rows(openings):
    def view(cases):
        """No case is at the second site, and the third keeps twelve such rows."""
        rows = [*range(1, 2 * cases, 2), *range(0, 24 - 2 * cases, 2)]
        return panel_openings(openings, range(0, 24, 2), rows)

    assert view(1) == view(2) == view(4)


def test_many_hypotheses_do_not_count_the_few_rows_elsewhere_of_their_one_outcome(openings):
    rng, flags = np.random.default_rng(0), [f"x{place}" for place in range(20)]
    study = trial(5, [TREATED | {"if": [[flag, "yes"]]} for flag in flags], flags)
    codes = rng.integers(2, size=(3, 22, 200), dtype=np.int16)
    codes[0][rng.random((22, 200)) < 0.1] = -1

    def view(events):
        codes[:, 1] = np.arange(200) >= [[40], [0], [events]]
        tables = [Table(dict(zip(study.columns, own, strict=True))) for own in codes.copy()]
        return openings(mine_tables, study, tables)

    assert view(0) == view(1) == view(4) != view(20)


@pytest.mark.parametrize("sites", [2, 3])
def test_table_one_a_hypothesis_and_rules_counts_together_pin_none(openings, sites):
    table, stated = survey(2, 2, sites), trial(min_sites=sites)

    def view(counts):
        return openings(described, table, counts), openings(findings, stated, counts)

    trials = rare_event_trials(sites, 120)
    assert sum(is_pinned(view, counts, moves_within_steps(counts)) for counts in trials) == 0


def test_the_plain_spread_beside_the_same_steps_would_pin_more():
    def view(counts):
        return (np.minimum(counts, 5).sum(axis=0) >= 10).tolist()

    trials = rare_event_trials(3, 120)
    assert sum(is_pinned(view, counts, moves_within_steps(counts)) for counts in trials) >= 3


@pytest.mark.parametrize("unit", [1, 2, 5])
def test_a_cells_spread_adds_nothing_to_a_step_in_which_the_others_may_have_few_rows(unit):
    counts = np.array(list(product(range(4 * unit + 1), repeat=3))).T
    joint = Joint.pooled([Table.empty(trial())] * 3)
    margins = finish(cell_margins(joint, lambda site: counts[site.index], Spread(unit, 2 * unit)))
    has_spread, step = joint.calculator.holds(*margins), counts.sum(axis=0) // unit
    is_plainly = np.minimum(counts, unit).sum(axis=0) >= 2 * unit
    assert (has_spread == is_plainly & (step * unit >= counts.max(axis=0) + unit)).all()
    assert not has_spread[step * unit - counts[0] < unit].any()


@pytest.mark.parametrize("sites", [2, 4, 200])
def test_a_fuzzy_counts_spread_is_the_same_among_any_number_of_sites(sites):
    rng, one_row, shape = np.random.default_rng(0), 4, (sites, 3000)
    counts = rng.integers(30 * one_row, size=shape) * (rng.random(shape) < 3 / sites)
    joint, unit = Joint.pooled([Table.empty(trial())] * sites), 5 * one_row
    margins = finish(cell_margins(joint, lambda site: counts[site.index], Spread(5, 10), one_row))
    exceeds_each = counts.sum(axis=0) // unit * unit >= counts.max(axis=0) + unit
    assert 0 < exceeds_each.mean() < 1
    assert (joint.calculator.holds(*margins) == exceeds_each).all()


@pytest.mark.parametrize(("known", "most"), [("rows", 7), ("groups", 27)])
def test_exact_totals_from_elsewhere_pin_no_more_than_the_docs_say(known, most):
    axes, pinned = {"rows": (1, 2), "groups": 1}[known], 0
    for counts in rare_event_trials(3, 200):
        moves = moves_within_steps(counts)
        pinned += np.abs(moves.sum(axis=axes)).reshape(len(moves), -1).sum(axis=1).all()
    assert pinned <= most


def mantel_haenszel(sites):
    (a, b), (c, d) = np.moveaxis(sites, 0, -1)
    return (a * d / (a + b + c + d)).sum() / (b * c / (a + b + c + d)).sum()


def test_an_odds_ratio_pins_no_cell_of_one_of_two_other_sites():
    """The attacker knows every site's size. Against one other site, a fine ratio would do."""
    rng, study, pinned, by_digits = np.random.default_rng(3), trial(), 0, 0
    near = MOVES[MOVES.sum(axis=(1, 2)) == 0]
    for _ in range(40):
        sites = rng.integers(9, 40, (3, 2, 2))
        sites[-1, 0, 0] = rng.integers(1, 5)
        result = findings(study, sites)
        assert result[0].odds_ratio
        others = (sites + np.array([0 * move, -move, move]) for move in near)
        pinned += not any(other.min() >= 0 and findings(study, other) == result for other in others)

        def naive(tables):
            return f"{mantel_haenszel(tables):.3g}", (tables.sum(axis=0) // 5).tolist()

        by_digits += is_pinned(naive, sites[1:], near)
    assert pinned == 0 and by_digits >= 10


def test_a_small_difference_between_two_hypotheses_counts_is_not_pinned():
    """By an integer program, for an attacker that also knows each outcome's exact total."""
    both = TREATED | {"if": [["arm", "yes"], ["old", "yes"]]}
    rng, study, pinned = np.random.default_rng(5), trial(5, [TREATED, both], ["old"]), 0
    arm, event, old = (np.indices((2, 2, 2)) == 0).reshape(3, 8)
    sums = np.array([x & y for a in (arm, arm & old) for x in (a, ~a) for y in (event, ~event)])
    for _ in range(100):
        sites = rng.integers(6, 40, (3, 2, 2, 2))
        sites[:, 0, 0, 1] = 0, 0, rng.integers(1, 5)
        found = findings(study, sites)
        arms = [arm for f in found for arm in (f.meeting, f.others)]
        widths = np.repeat([f.fewest(study.privacy) for f in found], 4)
        lows, outcomes = np.ravel([(a.hits, a.misses) for a in arms]), np.array([event, ~event])
        totals = outcomes @ sites.sum(axis=0).ravel()
        known = [
            LinearConstraint(sums, lows, lows + widths - 1),
            LinearConstraint(outcomes, totals, totals),
        ]
        least, most = (
            milp(
                sign * np.eye(8)[1],
                constraints=known,
                bounds=Bounds(sites[0].ravel()),
                integrality=1,
            )
            for sign in (1, -1)
        )
        pinned += round(least.fun + most.fun) == 0
    assert pinned == 0


@pytest.mark.parametrize("sites", [2, 3])
def test_the_openings_follow_from_the_result(openings, sites):
    """Cells around the edge of the spread, also among the rows that lack a column."""
    rng, seen, repeats = np.random.default_rng(6), {}, 0
    jobs = (described, survey(2, 2, sites)), (findings, trial(min_sites=sites))
    for _ in range(80):
        counts = np.zeros((sites, 3, 3), int)
        counts[:, :2, :2] = 20
        counts[(slice(None), *[(0, 0), (2, 0), (0, 2)][rng.integers(3)])] = rng.permutation(
            [*rng.multinomial(rng.integers(10, 13), [1 / sites] * sites)]
        )
        for job, study in jobs:
            result, ledger = repr(job(study, counts)), openings(job, study, counts)
            repeats += result in seen
            assert seen.setdefault(result, ledger) == ledger
    assert repeats >= 80


def test_a_strong_rules_absence_does_not_split_the_step_of_a_hypothesiss_hits(openings):
    study = trial(search="tested").with_targets(["event=yes"])

    def view(hits):
        sites = [[[6, 0], [20, 400]], [[hits, 0], [33 - hits, 400]], [[0, 0], [20, 400]]]
        return openings(findings, study, sites)

    def has_rule(hits):
        return any(kind == "search" and np.any(values) for kind, _, values in view(hits))

    assert view(4) == view(5) == view(7)
    assert not has_rule(4) and has_rule(9)


def test_a_sites_own_gaps_do_not_feel_for_the_bar_of_a_groups_known_rows(openings):
    """With four and three known of its ten cases, it would find a site with exactly one."""
    numbers = {name: {"type": "number"} for name in "uv"}
    study = parse_study({"columns": numbers | {"y": FLAG}, "targets": ["y"]}).read_by("describe")

    def site(cases, *known):
        rows = np.arange(60)
        cells = (np.where((rows < n) | (rows >= cases), 1.0, np.nan) for n in known or (60, 60))
        return Table(dict(zip("uv", cells, strict=True)) | {"y": (rows >= cases).astype(np.int16)})

    views = [
        openings(describe_tables, study, [site(10, 4, 3), site(7 - few), site(few)])
        for few in range(3)
    ]
    assert views[0] == views[1] == views[2]
