"""A site that knows far more than its own rows tries to pin another's cell of 1 to 4 rows.

It fails if there is a witness: other rows at the victim, with another count in that cell, that
agree with all it knows and give the very same result. Then no solver can tell the two apart.
"""

from itertools import permutations, product

import numpy as np
import pytest
from msgspec.structs import replace
from question_cases import TREATED, described, findings, survey, trial
from scipy.optimize import Bounds, LinearConstraint, milp

VICTIM = -1


def is_pinned(publish, sites, cell, moves):
    """Whether none of `moves`, as changes to the victim's table, is a witness for `cell`."""
    result = publish(sites)
    for move in (move for move in moves if move[cell]):
        other = sites.copy()
        other[VICTIM] += move
        if other.min() >= 0 and publish(other) == result:
            return False
    return True


def is_solved(sites, cell, sums, lows, exactly_known):
    """Whether an integer program over the steps of these `sums` leaves `cell` one value."""
    true, aim = sites.sum(axis=0), np.zeros(sites.shape[1:])
    aim[cell], totals = 1, exactly_known @ true.ravel()
    known = [
        LinearConstraint(sums, lows, lows + 4),
        LinearConstraint(exactly_known, totals, totals),
    ]
    least, most = (
        milp(sign * aim.ravel(), constraints=known, bounds=Bounds(sites[0].ravel()), integrality=1)
        for sign in (1, -1)
    )
    return round(least.fun + most.fun) == 0


def shifts(shape, pairs):
    """One row moves from one cell to another."""
    for source, goal in pairs:
        move = np.zeros(shape, int)
        move[source], move[goal] = -1, 1
        yield move


def small_cell_survey(rng, sites):
    """Values 0 and 1 are common. Value 2 or the gaps of one group are the victim's small cell."""
    counts = np.zeros((sites, 4, 3), int)
    counts[:, :2, :2] = rng.integers(6, 40, (sites, 2, 2))
    cell = (rng.integers(2, 4), rng.integers(2))
    counts[:, cell[0], 1 - cell[1]] = rng.integers(6, 40, sites) * rng.integers(2)
    counts[(0, *cell)], counts[(VICTIM, *cell)] = rng.choice([0, 0, 0, 6, 49]), rng.integers(1, 5)
    return counts, cell


@pytest.mark.parametrize("sites", [2, 3])
def test_table_one_pins_no_small_cell_though_all_else_and_each_groups_size_are_known(sites):
    rng, study, pinned = np.random.default_rng(0), survey(3, 2, sites), []
    for _ in range(150):
        counts, cell = small_cell_survey(rng, sites)
        in_group = permutations([(value, cell[1]) for value in range(4)], 2)
        moves = shifts((4, 3), in_group)
        pinned.append(is_pinned(lambda c: described(study, c), counts, cell, moves))
    assert sum(pinned) == 0


def test_plain_rounding_of_the_same_table_would_pin_some():
    """The same knowledge against floors of the same counts, by an integer program."""
    rng, pinned = np.random.default_rng(0), 0
    lines = [*np.eye(4), np.array([1, 1, 1, 0])]
    sums = np.array(
        [np.outer(line, g).ravel() for line in lines for g in [*np.eye(3)[:2], [1] * 3]]
    )
    sizes = np.array([np.outer([1] * 4, group).ravel() for group in np.eye(3)])
    for _ in range(150):
        counts, cell = small_cell_survey(rng, 3)
        lows = sums @ counts.sum(axis=0).ravel() // 5 * 5
        pinned += is_solved(counts, cell, sums, lows, sizes)
    assert pinned >= 3


def test_table_one_hides_a_few_rows_without_the_target():
    rng, study, pinned = np.random.default_rng(1), survey(3, 2), 0
    for _ in range(60):
        counts = np.zeros((3, 4, 3), int)
        counts[:, :3, :2], counts[VICTIM, 0, 2] = rng.integers(6, 40, (3, 3, 2)), rng.integers(1, 5)
        pairs = [pair for other in np.ndindex(3, 2) for pair in permutations([(0, 2), other])]
        pinned += is_pinned(lambda c: described(study, c), counts, (0, 2), shifts((4, 3), pairs))
    assert pinned == 0


def rare_event_trial(rng, sites, shape=(2, 2)):
    counts, cell = rng.integers(6, 40, (sites, *shape)), (0,) * len(shape)
    counts[(slice(None), *cell)] = 0
    counts[(0, *cell)], counts[(VICTIM, *cell)] = rng.choice([0, 6, 23]), rng.integers(1, 5)
    return counts, cell


@pytest.mark.parametrize("sites", [2, 3])
def test_four_counts_pin_no_small_cell_though_all_margins_are_known(sites):
    rng, study, pinned = np.random.default_rng(2), trial(min_sites=sites), 0
    keeping_margins = [sign * np.array([[1, -1], [-1, 1]]) for sign in (1, -1)]

    def figures(counts):
        (finding,) = findings(study, counts)
        return finding.meeting, finding.others, finding.odds_ratio

    for _ in range(100):
        pinned += is_pinned(figures, *rare_event_trial(rng, sites), keeping_margins)
    assert pinned == 0


def mantel_haenszel(sites):
    (a, b), (c, d) = np.moveaxis(sites, 0, -1)
    return (a * d / (a + b + c + d)).sum() / (b * c / (a + b + c + d)).sum()


def test_an_odds_ratio_pins_no_cell_of_one_of_two_other_sites():
    """The attacker knows every site's size. Against one other site, a fine ratio would do."""
    rng, study, pinned, by_digits = np.random.default_rng(3), trial(), 0, 0
    near = [np.reshape(d, (2, 2)) for d in product(range(-4, 5), repeat=4) if d[0] and not sum(d)]
    near.sort(key=lambda move: abs(move).sum())
    for _ in range(40):
        sites = rng.integers(6, 40, (3, 2, 2))
        sites[VICTIM, 0, 0] = rng.integers(1, 5)
        result = findings(study, sites)
        assert result[0].odds_ratio
        others = (sites + np.array([0 * move, -move, move]) for move in near)
        pinned += not any(other.min() >= 0 and findings(study, other) == result for other in others)

        def naive(tables):
            return f"{mantel_haenszel(tables):.3g}", (tables.sum(axis=0) // 5).tolist()

        by_digits += is_pinned(naive, sites[1:], (0, 0), near)
    assert pinned == 0 and by_digits >= 10


ON_ARM, ON_AGE, ON_BOTH = (
    TREATED | {"if": [[name, "yes"] for name in names]}
    for names in (["arm"], ["old"], ["arm", "old"])
)


def test_several_hypotheses_together_do_not_pin_the_small_cell_of_one():
    rng, study, pinned = np.random.default_rng(4), trial(5, [ON_ARM, ON_AGE, ON_BOTH], ["old"]), 0
    keeping_margins = [sign * (-1) ** np.indices((2, 2, 2)).sum(axis=0) for sign in (1, -1)]

    def figures(counts):
        return [replace(finding, verdict="null") for finding in findings(study, counts)]

    for _ in range(30):
        pinned += is_pinned(figures, *rare_event_trial(rng, 3, (2, 2, 2)), keeping_margins)
    assert pinned == 0


def test_a_small_difference_between_two_hypotheses_counts_is_seldom_pinned():
    """No count is small here, so none is blunted. The attacker knows each outcome's total."""
    rng, study, pinned = np.random.default_rng(5), trial(5, [ON_ARM, ON_BOTH], ["old"]), 0
    arm, event, old = (np.indices((2, 2, 2)) == 0).reshape(3, 8)
    sums = np.array([x & y for a in (arm, arm & old) for x in (a, ~a) for y in (event, ~event)])
    for _ in range(100):
        sites = rng.integers(6, 40, (3, 2, 2, 2))
        sites[:, 0, 0, 1] = 0, 0, rng.integers(1, 5)
        arms = [arm for f in findings(study, sites) for arm in (f.meeting, f.others)]
        lows = np.ravel([(arm.hits, arm.misses) for arm in arms])
        pinned += is_solved(sites, (0, 0, 1), sums, lows, np.array([event, ~event]))
    assert pinned <= 2
