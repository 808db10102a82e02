"""A curious site against the scorecard: each leak without the controls, and with them."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from collaboration_data import patients, scorecard_study, split
from curious_scorer import Equations, guess_labels, guess_rows
from curious_site import distances
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hushrules
import protocols
from hushrules.collaboration.reference import sums_reference
from hushrules.collaboration.taking_part import TakingPart
from hushrules.study.loading import parse_study
from hushrules.study.table import Table

SMALLEST = [(25, 25, 25), (1000, 25, 25), (1000, 45, 5)]
AB = {"no": "a", "yes": "b"}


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
    """Three sites of 3,000 rows. Ward 2 is rare, and the first site has 15 of its rows."""
    random = np.random.default_rng(seed)
    ward, label = random.integers(2, size=(2, 9000), dtype=np.int16)
    ward[:15] = ward[3000 : 3000 + rare_elsewhere] = 2
    return ward, label


def ward_card(ward, label, min_rows, **others):
    sizes = {"ward": 3, "y": 2} | dict.fromkeys(others, 2)
    columns = {name: {"type": "category", "values": [0, 1, 2][:n]} for name, n in sizes.items()}
    study = parse_study({"targets": ["y"], "columns": columns, "privacy": {"min_rows": min_rows}})
    table = Table({"ward": ward, "y": label} | others)
    return sums_reference(study, [table.take(slice(at, at + 3000)) for at in (0, 3000, 6000)])


def ward_points(ward, label, min_rows, **others):
    items = ward_card(ward, label, min_rows, **others).items
    return np.array([item.points[1] for item in items if len(item.conditions) == 1])


@pytest.mark.parametrize("seed", range(2))
def test_cases_in_a_rare_category_show_no_more_than_their_published_step(seed):
    def told_apart(min_rows):
        """The others' nine rows of the ward have 0 to 9 cases. All else stays as it is."""
        (ward, label), seen = wards(seed, 9), []
        label[ward == 2] = 0
        label[np.flatnonzero(label)[: label.sum() % 5]] = 0  # or the class's own step would move
        for cases in range(10):
            label[3000:3009] = np.arange(9) < cases
            seen.append(tuple(ward_points(ward, label, min_rows)))
        return [seen.index(points) for points in seen]

    assert told_apart(0) == list(range(10))
    assert told_apart(5) == [0] * 5 + [5] * 5


@pytest.mark.parametrize(("seed", "cases"), list(product(range(5), (2, 5))))
def test_the_rows_of_a_rare_category_show_no_more_than_their_step(seed, cases):
    """With five cases among them, a count of five rows would give all their labels."""

    def told_apart(min_rows):
        cards = []
        for rows in range(5, 10):
            ward, label = wards(seed, rows)
            ward[3000 + rows : 3009] = -1  # so that no other count leaves its step
            label[:15], label[3000:3009] = 1, np.arange(9) < cases
            cards.append(ward_card(ward, label, min_rows))
        return len({(card.items, card.base, card.sharpness) for card in cards})

    assert told_apart(0) == 5
    assert told_apart(5) == 1


def test_nor_beside_columns_that_go_with_it_can_a_site_guess_them():
    """It has many studies like this one to learn from, and knows that the rows are all cases."""

    def points(rows, seed, min_rows):
        random, (ward, label) = np.random.default_rng(seed), wards(0, rows)
        label[:15], label[3000:3009] = 1, np.arange(9) < 5
        ward[3000 + rows : 3009] = -1
        is_severe = random.random(9000) < np.where(ward == 2, 0.9, 0.3 + 0.4 * label)
        return ward_points(ward, label, min_rows, severe=is_severe.astype(np.int16))

    def guessed(min_rows):
        counts = np.arange(120) % 2 * 4 + 5
        seen = [points(rows, seed, min_rows) for seed, rows in enumerate(counts)]
        guesser = make_pipeline(StandardScaler(), LogisticRegression())
        return cross_val_score(guesser, seen, counts).mean()

    assert guessed(0) > 0.95
    assert guessed(5) < 0.7


def test_the_one_row_with_a_gap_does_not_give_its_label():
    """Its error is all that keeps the penalised points of its column from adding up to nothing."""

    def guessed(min_rows, trials):
        right = 0
        for seed in range(trials):
            ward, label = wards(seed, 0)
            ward[:15], ward[3000] = 0, -1
            penalties = 2 * np.floor(np.bincount(ward[ward >= 0]) ** 0.5)
            right += (ward_points(ward, label, min_rows) @ penalties < 0) == label[3000]
        return right / trials

    assert guessed(0, 20) == 1
    assert guessed(5, 100) < 0.65


def three_sites(*labels):
    """Each has 100 rows of two common classes, then one for each of its own `labels`."""
    random = np.random.default_rng(0)
    frame = pl.DataFrame({f"x{place}": random.choice(["no", "yes"], 400) for place in range(20)})
    *sites, spare = split(frame.with_columns(label=random.choice(["a", "b"], 400)), *[100] * 4)
    return [
        pl.concat([site, spare[: len(own)].with_columns(label=pl.Series(own, dtype=str))])
        for site, own in zip(sites, labels, strict=True)
    ]


def study_of(tables, **settings):
    study = scorecard_study(pl.concat(tables), **settings)
    study["columns"]["label"]["values"] = ["a", "b", "rare"]
    return study


@pytest.mark.parametrize("label", [None, "rare"])
def test_table_one_less_a_models_counts_does_not_describe_a_row_that_it_left_out(label):
    tables = three_sites([], [label], [])
    study = study_of(tables)
    table_one, card = hushrules.describe(tables, study), hushrules.collaborate(tables, study)[0]
    kernel = hushrules.collaborate(tables, study_of(tables, method="secure"))[0]
    assert len(card.items) == len(kernel.features) == 40
    for item, feature in zip(card.items, kernel.features, strict=True):
        middle = table_one.columns[feature.column].counts[feature.value] + 2.5
        assert item.share * (card.rows + 5) == pytest.approx(middle, abs=0.01)
        assert feature.mean == round(middle / (kernel.rows + 5), 2)


@pytest.mark.parametrize("method", ["scorecard", "secure"])
def test_a_sites_many_rows_without_a_label_do_not_shift_the_steps_against_table_ones(
    method, monkeypatch
):
    """Or it would see the others' count rounded twice, with edges in two places."""
    tables, opened, open_counts = three_sites([None] * 23, [], []), [], TakingPart.open_counts

    async def tapped(*arguments):
        opened.extend(steps := await open_counts(*arguments))
        return steps

    monkeypatch.setattr(TakingPart, "open_counts", tapped)
    study = study_of(tables, method=method)
    hushrules.collaborate(tables, study)
    table_one, unlabelled = hushrules.describe(tables, study), tables[0][100:]
    for (place, value), step in zip(product(range(20), AB), opened[:40], strict=True):
        own = (unlabelled[f"x{place}"] == value).sum()
        assert step.low == table_one.columns[f"x{place}"].counts[value] - own // 5 * 5


@pytest.mark.parametrize("own", [2, 6, 9, 13])
def test_leaving_a_class_or_value_out_adds_nothing_to_its_step(own):
    """A site with 6 rows of it would read the others' 4 from that and a step of 10."""

    def kept(elsewhere):
        tables = three_sites(["rare"] * own, ["rare"] * elsewhere, [])
        classes = hushrules.collaborate(tables, study_of(tables))[0].classes
        tables = [
            table.select("x0", ward=pl.col("label"), label=pl.col("x1").replace_strict(AB))
            for table in tables
        ]
        card, kernel = (
            hushrules.collaborate(tables, study_of(tables, method=method))[0]
            for method in ("scorecard", "secure")
        )
        return (
            "rare" in classes,
            "ward = rare" not in card.unscored(),
            "rare" in [feature.value for feature in kernel.features],
        )

    assert kept((own + 4) // 5 * 5 + 4 - own) == (False,) * 3  # on the step of 4 rows elsewhere
    assert kept(15) == (own >= 5,) * 3


@pytest.mark.parametrize("own_gaps", [1, 4])
def test_a_sites_own_gaps_do_not_part_the_verdicts_on_a_flags_two_values(own_gaps):
    """With 6 rows of its own, one scored without the other would count those elsewhere."""
    for elsewhere in range(5, 15):
        flag = np.zeros(9000, np.int16)
        flag[50:56] = flag[3050 : 3050 + elsewhere : 2] = flag[6001 : 6000 + elsewhere : 2] = 1
        flag[6 : 6 + own_gaps] = -1
        unscored = ward_card(*wards(0, 9), 5, flag=flag).unscored()
        assert unscored == ["flag"] * (elsewhere < 9)


def test_the_rows_of_a_class_that_is_left_out_move_nothing():
    """They would hide the link between x0 and x1 together and the label, if the search saw them."""
    linked = pl.when(x0="yes", x1="yes").then(pl.lit("a")).otherwise("label")
    tables = [table.with_columns(label=linked) for table in three_sites([], [], [])]
    rare = pl.concat([tables[0].filter(x0="yes", x1="yes")] * 10).with_columns(label=pl.lit("rare"))
    study = study_of(tables)
    card = hushrules.collaborate(tables, study)[0]
    assert card.rules
    assert hushrules.collaborate([pl.concat([tables[0], rare]), *tables[1:]], study)[0] == card


def twin_wards(differing_at):
    """A second column has the rare ward's rows, but for gaps in these."""
    ward, label = wards(0, 12)
    ward[6000:6012] = 2
    twin = np.where(ward == 2, 1, 0).astype(np.int16)
    twin[differing_at] = -1
    return ward, label, twin


@pytest.mark.parametrize(
    ("differing_at", "is_scored"),
    [
        ([3000], False),  # one person, whose label the two points would give
        ([*range(7)], False),  # the site's own, which would round the others' cases twice
        ([*range(7), *range(3000, 3004)], False),
        ([*range(6), *range(3000, 3005)], False),  # or the two steps and this could pin four
        ([*range(6), *range(3000, 3006)], True),
    ],
)
def test_a_value_that_nearly_repeats_another_gets_no_points(differing_at, is_scored):
    ward, label, twin = twin_wards(differing_at)
    for min_rows, expected in [(0, True), (5, is_scored)]:
        scored = [item.conditions for item in ward_card(ward, label, min_rows, twin=twin).items]
        assert (("ward", "2"),) in scored and ((("twin", "1"),) in scored) == expected


@pytest.mark.parametrize(
    ("own_gaps", "lacking", "more", "scored"),
    [(0, 1, 4, 1), (6, 1, 7, 1), (6, 5, 7, 1), (6, 6, 5, 1), (6, 6, 7, 2), (8, 6, 7, 2)],
)
def test_of_two_rare_values_each_needs_enough_rows_outside_the_other(
    own_gaps, lacking, more, scored
):
    """With one person outside, more cases in the ward than in the flag would be that person's.
    With a bar of five, the verdict and two steps could show that there are one to four."""
    ward, label = wards(0, 6)
    flag = (ward == 2).astype(np.int16)
    flag[100 : 100 + min(more, 6)] = flag[6000 : 6000 + more] = 1
    flag[:own_gaps] = flag[3000 : 3000 + lacking] = -1
    items = [item.conditions[0] for item in ward_card(ward, label, 5, flag=flag).items]
    assert items.count(("ward", "2")) + items.count(("flag", "1")) == scored


def test_graded_terms_differ_by_their_degrees_and_real_parties_agree():
    """Each row of `near` is a little off, which adds up to many rows. `copy` lacks one row."""
    frame = patients(600, seed=0, width=2)
    first, row = pl.col(frame.columns[0]), pl.int_range(600)
    frame = frame.with_columns(
        copy=pl.when(row != 300).then(first),
        near=first + np.random.default_rng(1).normal(0, 0.15, 600),
    )
    tables, study = split(frame, 200, 200, 200), scorecard_study(frame)
    cards = hushrules.collaborate(tables, study)
    assert cards[0].unscored() == ["copy"]
    assert protocols.rehearse_collaboration(tables, study) == cards


def test_nor_does_a_site_get_the_count_of_a_value_that_is_just_not_rare():
    """It has 25 of its rows and the others 5 to 9, and four columns go with it."""

    def site(random, rare, cases):
        ward, label = random.integers(2, size=(2, 500))
        ward[:rare], label[:rare] = 2, np.arange(rare) < cases
        signs = random.random((4, 500)) < np.where(ward == 2, 0.9, 0.3 + 0.4 * label)
        return Table(dict(zip(names, np.array([ward, label, *signs], np.int16), strict=True)))

    def seen(rows, seed, study):
        random = np.random.default_rng(seed)
        card = sums_reference(study, [own, site(random, rows, 3), site(random, 0, 0)])
        return [n for item in card.items for n in (item.share, item.points[1])]

    def credences(min_rows):
        privacy, mining = {"min_rows": min_rows}, {"search": "none"}
        study = parse_study(
            {"targets": ["y"], "columns": columns, "privacy": privacy, "mining": mining}
        )
        views = [seen(rows, seed, study) for seed, rows in enumerate(counts)]
        guesser = RandomForestClassifier(40, min_samples_leaf=4, max_features=None, random_state=0)
        return cross_val_predict(guesser, views, counts, method="predict_proba")

    names, counts = ["ward", "y", *"abcd"], np.arange(200) % 5 + 5
    columns = {n: {"type": "category", "values": [0, 1, 2][: 2 + (n == "ward")]} for n in names}
    own = site(np.random.default_rng(1000), 25, 14)
    unguarded, guarded = credences(0), credences(5)
    assert (unguarded.argmax(axis=1) + 5 == counts).mean() > 0.95
    assert (guarded.argmax(axis=1) + 5 == counts).mean() < 0.4 and guarded.max() < 0.8
