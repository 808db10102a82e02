"""Both methods in the clear, against NumPy, scikit-learn and the published accuracies."""

import numpy as np
import polars as pl
import pytest
from collaboration_data import NUMBER, awkward, blobs, hub_study, study_for
from sklearn.decomposition import NMF, PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, KBinsDiscretizer, StandardScaler

from benchmarks import collaboration as benchmark
from hushrules import InputError, collaborate
from hushrules.app.overview import study_overview
from hushrules.collaboration import hub_method, reference, secure_method
from hushrules.collaboration.abstraction import draw_abstraction
from hushrules.collaboration.plan import make_plan
from hushrules.collaboration.summary import heading_text, outlier_notices
from hushrules.reading.reader import read_table
from hushrules.statistics.clear import finish
from hushrules.statistics.joint import Joint
from hushrules.study.loading import parse_study

ROWS, NEW_ROWS = blobs(150), blobs(300, seed=1)
THIRDS = list(ROWS.iter_slices(50))


def plan_and_table(frame, study):
    study = parse_study(study)
    table = read_table(frame, study)
    return finish(make_plan(study, Joint.pooled([table]))), table


def test_ten_parties_beat_their_own_rows_and_come_near_the_pooled_model():
    runs = [benchmark.accuracies(seed, 10, sorted_by_label=False) for seed in benchmark.SEEDS]
    alone, pooled, _, hub, secure = np.mean(runs, axis=0)
    assert min(hub, secure) >= max(alone + 0.05, pooled - 0.02)


@pytest.mark.parametrize(
    "settings", [{"min_rows": 0}, {"min_sites": 2, "method": "scorecard"}], ids=str
)
def test_a_class_may_be_one_sites_if_the_study_allows_it(settings):
    by_class, study = (
        ROWS.partition_by("label"),
        study_for(ROWS, **settings) | {"mining": {"search": "none"}},
    )
    split, mixed = (collaborate(tables, study)[0] for tables in (by_class, THIRDS))
    np.testing.assert_allclose(
        split.class_scores(NEW_ROWS), mixed.class_scores(NEW_ROWS), atol=1e-6
    )
    assert split.score(NEW_ROWS) > 0.97


def test_a_terminal_learns_a_class_that_it_lacks():
    tables = [THIRDS[0].filter(pl.col("label") != "c"), *THIRDS[1:]]
    model = collaborate(tables, hub_study(ROWS), seed=0)[0]
    assert model.score(NEW_ROWS.filter(label="c")) > 0.9


def test_the_steps_converge_to_ridge_regression_on_the_anchors():
    study = study_for(ROWS, 0, steps=40)
    (space, *_), table = plan_and_table(ROWS, study)
    (model,) = collaborate(ROWS, study)
    anchors = np.array(model.anchors)
    mapped = rbf_kernel(space.encode(table), anchors, gamma=1 / 4)
    gram = rbf_kernel(anchors, gamma=1 / 4)
    targets = np.eye(3)[table.columns["label"]]
    weights = np.linalg.solve(mapped.T @ mapped + 0.3 * gram, mapped.T @ targets)
    assert len(anchors) == 150 // 5
    opened = (gram + 0.3 * np.eye(30)) @ model.weights
    np.testing.assert_allclose(opened, gram @ weights, atol=5e-4)


@pytest.mark.parametrize("standardise", [True, False])
def test_the_model_from_own_rows_is_scikit_learns_kernel_ridge(standardise):
    stretch = pl.col("x0") * 7
    study = parse_study(study_for(ROWS, standardise=standardise))
    model = reference.own_model(study, read_table(ROWS.with_columns(stretch), study))
    rows, new = (f.with_columns(stretch).drop("label").to_numpy() for f in (ROWS, NEW_ROWS))
    scaler = StandardScaler(with_std=standardise).fit(rows)
    theirs = KernelRidge(alpha=0.3, kernel="rbf", gamma=1 / scaler.transform(rows).var(0).sum())
    theirs.fit(scaler.transform(rows), np.eye(3)[np.arange(150) % 3])
    expected = theirs.predict(scaler.transform(new))
    np.testing.assert_allclose(model.class_scores(new), expected, atol=0.01)


def test_a_large_tables_own_model_learns_from_all_its_rows(monkeypatch):
    monkeypatch.setattr(reference, "MAX_EXACT_ROWS", 40)
    study = parse_study(hub_study(ROWS))
    model = reference.own_model(study, read_table(ROWS.sort("label"), study))
    assert (model.rows, len(model.anchors)) == (150, 30)
    assert model.score(NEW_ROWS) > 0.97


def test_a_categorys_values_are_centred_but_not_standardised():
    frame = ROWS.with_columns(ward=pl.when(pl.int_range(150) < 15).then(pl.lit("icu")))
    (model,) = collaborate(frame, study_for(frame, 0))
    assert (model.features[-1].mean, model.features[-1].scale) == (0.1, 1)
    assert model.gamma == pytest.approx(1 / (4 + 0.1 * 0.9))


def test_rare_and_constant_features_rare_classes_and_unlabelled_rows_are_left_out():
    frame = awkward()
    (model,) = collaborate(frame, study_for(frame))
    assert [(feature.column, feature.value) for feature in model.features] == [
        *(
            (name, None)
            for name in ("huge", "tiny", "offset", "gappy", "ten_known", "five_nonzero")
        ),
        ("colour", "red"),
    ]
    assert (model.rows, model.classes) == (110, ("a", "b", "c"))
    assert model.score(frame[:112]) > 0.9


def test_a_rare_classes_rows_leave_no_trace_in_the_regression():
    plan, table = plan_and_table(ROWS, study_for(ROWS))
    without = read_table(ROWS.filter(pl.col("label") != "c"), plan.space.study)
    basis, kept = secure_method.Basis.of(plan), np.array([True, True, False])
    for ours, theirs in zip(
        *(secure_method.own_equations(basis, rows, kept) for rows in (table, without)), strict=True
    ):
        np.testing.assert_array_equal(ours, theirs)


def test_the_hub_method_keeps_every_direction_of_a_narrow_table():
    points = np.random.default_rng(0).normal(size=(600, 3))
    frame = pl.DataFrame(points).with_columns(label=np.where(points[:, :2].sum(1) > 0, "a", "b"))
    models = collaborate(list(frame[:300].iter_slices(100)), hub_study(frame), seed=0)
    assert min(model.score(frame[300:]) for model in models) > 0.9


def test_a_class_beyond_the_anchors_and_a_wild_value_are_pointed_out():
    far = pl.int_range(3000) % 300 == 0
    frame = blobs(3000).with_columns(
        x3=pl.col("x3") + 1000 * far, label=pl.when(far).then(pl.lit("far")).otherwise("label")
    )
    study = parse_study(study_for(frame))
    assert "no anchor favours it: far" in heading_text(study, collaborate(frame, study)[0])
    study = parse_study(study_for(ROWS))
    wild = ROWS.with_columns(x1=pl.when(pl.int_range(150) == 7).then(8642).otherwise("x1"))
    (notice,) = outlier_notices(collaborate(wild, study)[0], read_table(wild, study))
    assert "One value of x1" in notice
    (model,) = collaborate(ROWS, study)
    assert outlier_notices(model, read_table(ROWS, study)) == []
    assert "Seldom" not in heading_text(study, model)


@pytest.mark.parametrize(("min_rows", "digits", "rows"), [(0, 3, 112), (5, 2, 115)])
def test_means_are_rounded_to_the_deviations_last_digit(min_rows, digits, rows):
    frame = awkward()[:112].select("huge", "tiny", "offset", "gappy", "ten_known", "label")
    features = collaborate(list(frame.iter_slices(56)), study_for(frame, min_rows))[0].features
    assert len(features) == 5
    for feature in features:
        origin = frame[feature.column].drop_nulls()[0]
        values = frame[feature.column].to_numpy() - origin
        deviation = np.nan_to_num(values, nan=np.nanmean(values)).std() * np.sqrt(112 / rows)
        assert feature.scale == float(f"{deviation:.{digits}g}")
        unit = 10 ** np.floor(np.log10(deviation) + 1 - digits)
        slack = unit / 2 + np.spacing(abs(origin))
        assert abs(feature.mean - origin - np.nanmean(values)) <= slack
        assert feature.mean / unit == pytest.approx(round(feature.mean / unit), rel=1e-12)


def test_alignment_undoes_each_terminals_rotation_stretch_and_shift():
    random = np.random.default_rng(0)
    anchors, rows = random.random((50, 4)), random.random((9, 4))
    maps = [(random.normal(size=(4, 4)), random.normal(size=4)) for _ in range(3)]
    alignments = hub_method.align([anchors @ matrix + shift for matrix, shift in maps])
    views = [
        to(rows @ matrix + shift) for to, (matrix, shift) in zip(alignments, maps, strict=True)
    ]
    np.testing.assert_allclose(views[1:], views[:1] * 2, atol=1e-9)
    assert np.linalg.matrix_rank(views[0]) == 4


@pytest.mark.parametrize("transformer", [None, PCA(3)])
def test_an_abstraction_has_the_width_asked_for_and_is_never_the_same_twice(transformer):
    (space, *_), table = plan_and_table(ROWS, hub_study(ROWS, dimensions=3))
    rows, random = space.encode(table), np.random.default_rng(0)
    first, second = (
        draw_abstraction(space, rows, table.columns["label"], transformer, random)(rows)
        for _ in range(2)
    )
    assert first.shape == (150, 3)
    assert np.abs(np.abs(first) - np.abs(second)).mean() > 0.1


@pytest.mark.parametrize(
    "transformer",
    [
        PCA(3),
        LinearDiscriminantAnalysis(),
        make_pipeline(StandardScaler(), PCA(2)),
        KBinsDiscretizer(4, strategy="uniform"),  # gives a sparse matrix
        "sklearn.decomposition:PCA",
    ],
)
def test_any_transformer_can_be_the_abstraction_and_stays_unfitted(transformer):
    models = collaborate(THIRDS, hub_study(ROWS), abstraction=transformer, seed=0)
    assert min(model.score(NEW_ROWS) for model in models) > 0.9
    assert not hasattr(transformer, "n_features_in_")


def test_the_transformer_is_what_the_hub_sees():
    only_noise = FunctionTransformer(lambda rows: rows[:, 3:])
    model = collaborate(THIRDS, hub_study(ROWS), abstraction=only_noise, seed=0)[0]
    assert model.score(NEW_ROWS) < 0.5


def test_given_anchors_replace_the_drawn_ones():
    first, second = blobs(40, seed=2).drop("label"), blobs(90, seed=3).drop("label")
    model = collaborate(
        THIRDS, hub_study(ROWS), first_anchors=first, second_anchors=second, seed=0
    )[0]
    restored = np.array(model.anchors) * [f.scale for f in model.features]
    np.testing.assert_allclose(restored + [f.mean for f in model.features], second.sort("x0"))
    assert model.score(NEW_ROWS) > 0.9


def with_columns(**columns):
    study = study_for(ROWS)
    return study | {"columns": study["columns"] | columns}


def category(count):
    return {"type": "category", "values": list(range(count))}


@pytest.mark.parametrize(
    ("tables", "study", "options", "message"),
    [
        (ROWS, study_for(ROWS) | {"targets": ["x0", "label"]}, {}, "has 2 targets.*--target"),
        (ROWS, study_for(ROWS), {"target": "x0"}, "category column as its label, not x0"),
        (ROWS, with_columns(label=category(1)), {}, "has 1 value, and a classifier takes 2"),
        (ROWS, with_columns(label=category(101)), {}, "has 101 values"),
        (ROWS, with_columns(wide=category(997)), {}, "1,001 features"),
        (ROWS, study_for(ROWS, ridge=0), {}, "collaboration.ridge has 0"),
        (ROWS[:9], study_for(ROWS, 0), {}, "at least 10 rows with a label"),
        (ROWS[:9], study_for(ROWS), {}, "classes of label have at least 5 rows"),
        (ROWS.with_columns(label=None), study_for(ROWS), {}, "rows in which label is known"),
        (ROWS.with_columns(label=pl.lit("a")), study_for(ROWS), {}, "Fewer than two classes"),
        (
            ROWS.with_columns(x0=3),
            study_for(ROWS)
            | {"columns": {"x0": NUMBER, "label": study_for(ROWS)["columns"]["label"]}},
            {},
            "No column can help",
        ),
        ([ROWS, ROWS[:9]], hub_study(ROWS), {}, "10 rows .* at each terminal, and one has fewer"),
        ([blobs(8010)], hub_study(ROWS), {}, "limit of 8,000"),
        (ROWS, study_for(ROWS), {"abstraction": PCA()}, "Only the hub method has an abstraction"),
        (ROWS, study_for(ROWS), {"first_anchors": ROWS}, "Only the hub method takes anchor"),
        (ROWS, hub_study(ROWS), {"first_anchors": ROWS[:3]}, "anchor set has 3 rows"),
        (ROWS, hub_study(ROWS), {"second_anchors": ROWS[[0] * 20]}, "second anchors vary in 0"),
        (ROWS, hub_study(ROWS, hub="nobody"), {}, "collaboration.hub is"),
        (ROWS, hub_study(ROWS), {"abstraction": KernelRidge()}, "lacks fit or transform"),
        (ROWS, hub_study(ROWS), {"abstraction": "no_such:thing"}, "Cannot load the abstraction"),
        (ROWS, hub_study(ROWS), {"abstraction": NMF(2)}, "NMF could not be fitted"),
        (
            ROWS,
            hub_study(ROWS),
            {"abstraction": FunctionTransformer(lambda rows: rows * np.nan)},
            "finite numbers",
        ),
    ],
)
def test_what_cannot_be_trained_is_refused_with_a_reason(tables, study, options, message):
    with pytest.raises(InputError, match=message):
        collaborate(tables, study, **options)


def test_check_states_what_each_method_reveals():
    secure, hub = (
        " ".join(study_overview(parse_study(study), "collaborate").split())
        for study in (study_for(ROWS), hub_study(ROWS))
    )
    assert "protocols.collaborate" in secure
    assert "No covariance is opened" in secure
    for warning in ("The hub is trusted", "patented in Japan", "never give it to the hub"):
        assert warning in hub
        assert warning not in secure
    assert "Fewer learn nothing" not in hub.partition("protocols.collaborate")[2]
    assert "collaborate" not in study_overview(
        parse_study(study_for(ROWS) | {"targets": ["x0"]}), "mine"
    )
