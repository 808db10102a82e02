"""Both methods in one process and in the clear, and a model from one party's rows alone."""

from collections.abc import Sequence

import numpy as np

from hushrules.collaboration import task
from hushrules.collaboration.features import class_rows, labelled, labels_of, take, variables_of
from hushrules.collaboration.hub_run import HubRun, Post, TerminalInputs
from hushrules.collaboration.kernel import one_hot
from hushrules.collaboration.model import Model, fit_model
from hushrules.collaboration.scaling import joint_space, kept_classes, scaled_space
from hushrules.collaboration.secure_method import Basis, Equations, clear_scores, own_equations
from hushrules.statistics.clear import finish
from hushrules.statistics.joint import Joint
from hushrules.study.settings import Study
from hushrules.study.table import Table, is_known

MAX_OWN_ROWS = 4_000  # a model from one table alone takes cubic time, so it uses a sample


def secure_reference(study: Study, tables: Sequence[Table]) -> Model:
    """The model that the secure method gives every party, but for fixed-point rounding."""
    joint = Joint.pooled([labelled(study, table) for table in tables])
    basis, kept = Basis.of(finish(joint_space(study, joint))), finish(kept_classes(study, joint))
    parts = [own_equations(basis, site.table, kept) for site in joint.sites]
    summed = Equations(*(np.sum(field, axis=0) for field in zip(*parts, strict=True)))
    return fit_model(basis.space, basis.anchors, clear_scores(basis, summed), kept, "secure")


def hub_reference(
    study: Study, tables: Sequence[Table], random: np.random.Generator, inputs: TerminalInputs
) -> list[Model]:
    """Each terminal's model by the hub method."""
    joint = Joint.pooled([labelled(study, table) for table in tables])
    file_rows = [table.rows if table else 0 for table in inputs.anchor_files]
    _, models = finish(HubRun(study, joint, Post(), lambda: random).train(inputs, file_rows))
    return list(models.values())


def own_model(study: Study, table: Table) -> Model | None:
    """Kernel ridge regression on one table, with nothing from any other. None without a label."""
    table = labelled(study, table)
    if not table.rows:
        return None
    if table.rows > MAX_OWN_ROWS:
        random = np.random.default_rng(study.collaboration.seed)
        table = take(table, random.choice(table.rows, MAX_OWN_ROWS, replace=False))
    known = [v for v in variables_of(study) if is_known(table.columns[v[0]]).any()]
    space = finish(scaled_space(study, Joint.pooled([table]), known, table.rows))
    targets = one_hot(labels_of(study, table), len(task.classes_of(study)))
    return fit_model(space, space.encode(table), targets, class_rows(study, table) > 0, "alone")
