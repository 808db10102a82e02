"""Both methods in one process and in the clear, and a model from one party's rows alone."""

from collections.abc import Sequence

import numpy as np

from hushrules.collaboration import hub_method, task
from hushrules.collaboration.abstraction import Transformer
from hushrules.collaboration.features import (
    ClassMask,
    Floats,
    Space,
    class_rows,
    labelled,
    labels_of,
    take,
)
from hushrules.collaboration.hub_method import Anchors
from hushrules.collaboration.kernel import one_hot
from hushrules.collaboration.model import Model, fit_model
from hushrules.collaboration.moments import clear_space
from hushrules.collaboration.secure_method import Basis, Equations, clear_scores, own_equations
from hushrules.study.settings import Study
from hushrules.study.table import Table

MAX_OWN_ROWS = 4_000  # a model from one table alone takes cubic time, so it uses a sample


def joint_space(study: Study, tables: Sequence[Table]) -> Space:
    """For tables of labelled rows."""
    task.check_rows(study, sum(table.rows for table in tables))
    space = clear_space(study, tables, study.privacy.min_rows)
    task.check_features(study, len(space.features))
    return space


def kept_classes(study: Study, tables: Sequence[Table]) -> ClassMask:
    rows = np.sum([class_rows(study, table) for table in tables], axis=0)
    kept = rows >= task.class_rows_needed(study)
    task.check_classes(study, kept.sum())
    return kept


def secure_reference(study: Study, tables: Sequence[Table]) -> Model:
    """The model that the secure method gives every party, but for fixed-point rounding."""
    tables = [labelled(study, table) for table in tables]
    basis = Basis.of(joint_space(study, tables))
    kept = kept_classes(study, tables)
    parts = [own_equations(basis, table, kept) for table in tables]
    joint = Equations(*(np.sum(field, axis=0) for field in zip(*parts, strict=True)))
    return fit_model(basis.space, basis.anchors, clear_scores(basis, joint), kept, "secure")


def hub_reference(
    study: Study,
    tables: Sequence[Table],
    random: np.random.Generator,
    transformer: Transformer | None = None,
    given: Sequence[Table | None] = (None, None),
) -> list[Model]:
    """Each terminal's model by the hub method. `given` may replace either anchor set."""
    tables = [labelled(study, table) for table in tables]
    task.check_terminal_rows(study, {f"table {i}": table.rows for i, table in enumerate(tables)})
    space, kept = joint_space(study, tables), kept_classes(study, tables)
    encoded = [space.encode(table) for table in tables]
    anchors = Anchors(
        *(
            drawn if table is None else space.encode(table)
            for drawn, table in zip(draw_anchors(space, encoded, random), given, strict=True)
        )
    )
    submissions = [
        hub_method.prepare_submission(
            space, rows, labels_of(study, table), anchors, transformer, random
        )
        for rows, table in zip(encoded, tables, strict=True)
    ]
    scores = hub_method.hub_scores(study, submissions)
    return [hub_method.terminal_model(space, anchors.second, own, kept) for own in scores]


def draw_anchors(space: Space, encoded: Sequence[Floats], random: np.random.Generator) -> Anchors:
    first = hub_method.draw_first_anchors(space, list(map(hub_method.ranges_of, encoded)), random)
    counts = hub_method.second_anchor_counts(space.study, len(encoded))
    second = [
        hub_method.draw_second_anchors(space, rows, count, random)
        for rows, count in zip(encoded, counts, strict=True)
    ]
    return Anchors(first, np.vstack(second))


def own_model(study: Study, table: Table) -> Model | None:
    """Kernel ridge regression on one table, with nothing from any other. None without a label."""
    table = labelled(study, table)
    if not table.rows:
        return None
    if table.rows > MAX_OWN_ROWS:
        random = np.random.default_rng(study.collaboration.seed)
        table = take(table, random.choice(table.rows, MAX_OWN_ROWS, replace=False))
    space = clear_space(study, [table], min_rows=0)
    targets = one_hot(labels_of(study, table), len(task.classes_of(study)))
    return fit_model(space, space.encode(table), targets, class_rows(study, table) > 0, "alone")
