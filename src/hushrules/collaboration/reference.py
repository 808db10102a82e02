"""Both methods in one process and in the clear, and a model from one party's rows alone."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from hushrules.base.errors import Refusal
from hushrules.base.text import notify
from hushrules.collaboration import secure_method, task
from hushrules.collaboration.features import class_rows, labelled, labels_of, variables_of
from hushrules.collaboration.hub_run import HubRun, Post, TerminalInputs
from hushrules.collaboration.kernel import one_hot
from hushrules.collaboration.model import Model, fit_model
from hushrules.collaboration.plan import Plan, make_plan
from hushrules.collaboration.scaling import unguarded_space
from hushrules.collaboration.secure_method import SCORE_BITS, Basis, Equations
from hushrules.privacy.rounding import Step
from hushrules.statistics.clear import finish
from hushrules.statistics.joint import Joint
from hushrules.statistics.units import UnitsDiffer
from hushrules.study.parts import Parts, joined, picked, whole
from hushrules.study.settings import Study
from hushrules.study.table import is_known

T = TypeVar("T")

MAX_OWN_ROWS = 4_000  # a model from one table alone takes cubic time, so it uses a sample


def secure_reference(study: Study, tables: Sequence[Parts]) -> Model:
    """The model that the secure method gives every party, unless a score is nearly a tie."""

    def train(plan: Plan, joint: Joint) -> Model:
        basis = Basis.of(plan)
        for notice in secure_method.size_notices(plan):
            notify(notice)
        parts = [secure_method.own_equations(basis, site.table, plan.kept) for site in joint.sites]
        summed = Equations(*(np.sum(field, axis=0) for field in zip(*parts, strict=True)))
        scores = secure_method.clear_scores(basis, summed)[:, plan.kept]
        if study.privacy.min_rows:
            units = np.ldexp(secure_method.leads(scores), SCORE_BITS)
            scores = secure_method.scores_from(np.floor(units + 0.5))
        return fit_model(plan.space, basis.anchors, scores, plan.kept, "secure")

    return _planned(study, tables, train)


def hub_reference(
    study: Study, tables: Sequence[Parts], random: np.random.Generator, inputs: TerminalInputs
) -> list[Model]:
    """Each terminal's model by the hub method."""
    file_rows = [table.rows if table else 0 for table in inputs.anchor_files]

    def train(plan: Plan, joint: Joint) -> list[Model]:
        run = HubRun(study, joint, Post(), lambda: random)
        return list(finish(run.train(plan, inputs, file_rows)).values())

    return _planned(study, tables, train)


def _planned(study: Study, tables: Sequence[Parts], train: Callable[[Plan, Joint], T]) -> T:
    """Train by a joint run's plan or, if the split would have that refused, by one table's."""
    tables = [labelled(study, table) for table in tables]
    joint = Joint.pooled(tables)
    try:
        return train(finish(make_plan(study, joint)), joint)
    except UnitsDiffer:
        raise
    except Refusal as refusal:
        reason = str(refusal)
    pooled = joined([whole(table) for table in tables])
    trained = train(finish(make_plan(study, Joint.pooled([pooled]))), joint)
    notify(f"The tables were taken as one, because a joint run would be refused: {reason}")
    return trained


def own_model(study: Study, own: Parts) -> Model | None:
    """Kernel ridge regression on one table, with nothing from any other. None without a label."""
    own = labelled(study, own)
    if not own.rows:
        return None
    if own.rows > MAX_OWN_ROWS:
        random = np.random.default_rng(study.collaboration.seed)
        own = picked(own, random.choice(own.rows, MAX_OWN_ROWS, replace=False))
    table = whole(own)
    known = [v for v in variables_of(study) if is_known(table.columns[v[0]]).any()]
    rows, kept = Step(table.rows, table.rows), class_rows(study, table) > 0
    space = finish(unguarded_space(study, Joint.pooled([table]), known, rows))
    targets = one_hot(labels_of(study, table), len(task.classes_of(study)))
    return fit_model(space, space.encode(table), targets[:, kept], kept, "alone")
