"""A curious site against the scorecard: each leak without the controls, and with them."""

import numpy as np
import polars as pl
import pytest
from collaboration_data import patients, scorecard_study, split
from curious_scorer import Equations, guess_labels, guess_rows
from curious_site import distances

import hushrules
from hushrules.collaboration.reference import sums_reference
from hushrules.collaboration.scorecard_method import STRETCHES
from hushrules.study.loading import parse_study
from hushrules.study.table import Table

SMALLEST = [(25, 25, 25), (1000, 25, 25), (1000, 45, 5)]


def attack(frame, sizes, min_rows):
    """The first site's equations, and the others' rows and labels."""
    tables, study = split(frame, *sizes), parse_study(scorecard_study(frame, min_rows))
    card, rules = hushrules.collaborate(tables, study)[0], hushrules.mine(tables, study)
    equations, others = Equations(study, card, rules, tables[0], sum(sizes[1:])), frame[sizes[0] :]
    return equations, others, equations.labels(card.read(others))


def closeness(sizes, min_rows, seeds, starts=1):
    """How far the guesses are from the others' rows, over how far they are from strangers'."""
    found, chance, misfits, strangers = [], [], [], patients(1000, seed=99)
    for seed in seeds:
        equations, others, labels = attack(patients(sum(sizes), seed), sizes, min_rows)
        guess, misfit = guess_rows(equations, labels, starts)
        theirs = equations.labels(equations.card.read(strangers))
        found += [*distances(guess, labels, others.drop("label").to_numpy(), labels)]
        chance += [*distances(guess, labels, strangers.drop("label").to_numpy(), theirs)]
        misfits.append(misfit)
    chance = np.array(chance)[np.isfinite(chance)]
    return np.mean(found) / chance.mean(), min(found), max(misfits)


def test_without_the_controls_a_site_closes_in_on_the_others_rows():
    assert closeness((200, 1, 1), 0, range(2), starts=15)[0] < 0.6


@pytest.mark.parametrize("sizes", SMALLEST)
def test_in_the_smallest_studies_wrong_rows_explain_all_as_well_as_the_true_ones(sizes):
    ratio, nearest, misfit = closeness(sizes, 5, range(3))
    assert misfit < 1
    assert ratio > 0.9 and nearest > 0.1


@pytest.mark.parametrize("sizes", SMALLEST)
def test_a_site_that_has_all_else_of_the_others_rows_is_sure_of_no_label(sizes):
    def guesses(min_rows, seeds):
        for seed in seeds:  # the labels are shuffled, so that a guess from the row alone gets half
            frame = patients(sum(sizes), seed, width=24).with_columns(pl.col("label").shuffle(seed))
            equations, others, labels = attack(frame, sizes, min_rows)
            yield 1 - abs(guess_labels(equations, others) - labels)

    assert (next(guesses(0, [0])) > 0.95).mean() > 0.9
    credences = np.concatenate([*guesses(5, range(4))])
    assert (credences > 0.5).mean() < 0.68 and credences.max() < 0.95


def wards(seed, rare_elsewhere):
    """Three sites of 3,000 rows. Ward 2 is rare, and the first site has five of its rows."""
    random = np.random.default_rng(seed)
    ward, label = random.integers(2, size=(2, 9000), dtype=np.int16)
    ward[:5] = ward[3000 : 3000 + rare_elsewhere] = 2
    return ward, label


def ward_points(ward, label, min_rows):
    columns = {
        name: {"type": "category", "values": [0, 1, 2][:n]} for name, n in [("ward", 3), ("y", 2)]
    }
    study = parse_study({"targets": ["y"], "columns": columns, "privacy": {"min_rows": min_rows}})
    table = Table({"ward": ward, "y": label})
    card = sums_reference(study, [table.take(slice(at, at + 3000)) for at in (0, 3000, 6000)])
    return np.array([item.points[1] for item in card.items]) / STRETCHES[card.sharpness]


def test_cases_in_a_rare_category_show_no_more_than_their_published_step():
    def told_apart(min_rows):
        """The others' nine rows of the ward have 0 to 9 cases. All else stays as it is."""
        (ward, label), seen = wards(0, 9), []
        label[ward == 2] = 0
        label[np.flatnonzero(label)[: label.sum() % 5]] = 0  # or the class's own step would move
        for cases in range(10):
            label[3000:3009] = np.arange(9) < cases
            seen.append(tuple(ward_points(ward, label, min_rows)))
        return [seen.index(points) for points in seen]

    assert told_apart(0) == list(range(10))
    assert told_apart(5) == [0] * 5 + [5] * 5


def test_the_rows_of_a_rare_category_show_no_more_than_their_step():
    def told_apart(min_rows):
        seen = []
        for rows in range(5, 10):
            ward, label = wards(0, rows)
            label[:5], label[3000:3009] = 1, np.arange(9) < 2
            seen.append(ward_points(ward, label, min_rows)[2])
        return len(set(seen))

    assert told_apart(0) == 5
    assert told_apart(5) <= 2


def test_the_one_row_with_a_gap_does_not_give_its_label():
    """Its error is all that keeps the penalised points of its column from adding up to nothing."""

    def guessed(min_rows, trials):
        right = 0
        for seed in range(trials):
            ward, label = wards(seed, 0)
            ward[:5], ward[3000] = 0, -1
            penalties = max(4 * min_rows, 10) + np.floor(2 * np.bincount(ward[ward >= 0]) ** 0.5)
            right += (ward_points(ward, label, min_rows) @ penalties < 0) == label[3000]
        return right / trials

    assert guessed(0, 20) == 1
    assert guessed(5, 100) < 0.65
