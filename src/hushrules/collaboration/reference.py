"""Every method in one process and in the clear, and a model from one party's rows alone."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from hushrules.base.errors import Refusal
from hushrules.base.text import notify
from hushrules.collaboration import task
from hushrules.collaboration.features import class_rows, labelled, labels_of, variables_of
from hushrules.collaboration.hub_run import HubRun, Post, TerminalInputs
from hushrules.collaboration.kernel import one_hot
from hushrules.collaboration.kernel_model import KernelModel, fit_model
from hushrules.collaboration.model_file import AnyModel
from hushrules.collaboration.plan import make_plan
from hushrules.collaboration.scaling import unguarded_space
from hushrules.collaboration.scorecard_method import train_scorecard
from hushrules.collaboration.secure_method import train_kernel
from hushrules.collaboration.solver import Solver, solve_in_floats
from hushrules.privacy.rounding import Step
from hushrules.statistics.clear import finish
from hushrules.statistics.joint import Joint
from hushrules.statistics.units import UnitsDiffer
from hushrules.study.parts import Parts, joined, whole
from hushrules.study.settings import Study
from hushrules.study.table import is_known

T = TypeVar("T")

MAX_EXACT_ROWS = 4_000  # with every row as an anchor, the time is cubic


async def train_on_sums(
    study: Study, joint: Joint, solver: Solver, notice: Callable[[str], None]
) -> AnyModel:
    """By either method in which only sums leave a site. `joint` has labelled rows only."""
    if study.collaboration.method == "scorecard":
        return await train_scorecard(study, joint, solver)
    return await train_kernel(study, joint, solver, notice)


def sums_reference(study: Study, tables: Sequence[Parts]) -> AnyModel:
    """The model that every party gets, unless an opened figure is nearly a tie."""
    return _as_split_or_pooled(
        study, tables, lambda joint: finish(train_on_sums(study, joint, solve_in_floats, notify))
    )


def hub_reference(
    study: Study, tables: Sequence[Parts], random: np.random.Generator, inputs: TerminalInputs
) -> list[KernelModel]:
    """Each terminal's model by the hub method."""
    file_rows = [table.rows if table else 0 for table in inputs.anchor_files]
    run = HubRun(study, _labelled_sites(study, tables), Post(), lambda: random)

    def train(joint: Joint) -> list[KernelModel]:
        return list(finish(run.train(finish(make_plan(study, joint)), inputs, file_rows)).values())

    return _as_split_or_pooled(study, tables, train)


def _labelled_sites(study: Study, tables: Sequence[Parts]) -> Joint:
    return finish(Joint.pooled(tables).with_tables(lambda site: labelled(study, site.table)))


def _as_split_or_pooled(study: Study, tables: Sequence[Parts], train: Callable[[Joint], T]) -> T:
    """Train as a joint run would or, if the split would have that refused, as on one table."""
    try:
        return train(_labelled_sites(study, tables))
    except UnitsDiffer:
        raise
    except Refusal as refusal:
        reason = str(refusal)
    trained = train(_labelled_sites(study, [joined([whole(table) for table in tables])]))
    notify(f"The tables were taken as one, because a joint run would be refused: {reason}")
    return trained


def own_model(study: Study, own: Parts) -> AnyModel | None:
    """The study's kind of model on all of one table's rows, with no control to hold it back.

    None if those rows are too few, or have nothing to tell apart.
    """
    own, settings = labelled(study, own), study.collaboration
    if settings.method != "scorecard" and own.rows <= MAX_EXACT_ROWS:
        return _kernel_ridge(study, own) if own.rows else None
    unguarded = replace(study, privacy=replace(study.privacy, min_rows=0))
    try:
        return finish(train_on_sums(unguarded, Joint.pooled([own]), solve_in_floats, notify))
    except Refusal:
        return None


def _kernel_ridge(study: Study, own: Parts) -> KernelModel:
    table = whole(own)
    known = [v for v in variables_of(study) if is_known(table.columns[v[0]]).any()]
    rows, kept = Step(table.rows, table.rows), class_rows(study, table) > 0
    space = finish(unguarded_space(study, Joint.pooled([table]), known, rows))
    targets = one_hot(labels_of(study, table), len(task.classes_of(study)))
    return fit_model(space, space.encode(table), targets[:, kept], kept, "alone")
