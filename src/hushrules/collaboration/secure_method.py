"""The secure kernel method: one classifier for all, and no row in any form leaves a site.

It is kernel ridge regression on random anchors A. With a public preconditioner W and
Φ = K(rows, A)·W, it solves (ΦᵀΦ + λ·W·K(A, A)·W)·w = ΦᵀY/√N for the scores √N·K(A, A)·W·w.
N is the top of the row count's step.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import sqrt
from typing import NamedTuple

import numpy as np

from hushrules.base.arrays import Floats, Integers
from hushrules.base.calculator import Calculator, Secret
from hushrules.base.errors import Refusal
from hushrules.collaboration.features import ClassMask, Space, blocks, labels_of, of_classes
from hushrules.collaboration.kernel import kernel, one_hot
from hushrules.collaboration.kernel_model import KernelModel, fit_model
from hushrules.collaboration.plan import Plan, make_plan, room_for_anchors
from hushrules.collaboration.solver import POINT, Solver, Widths, fixed, symmetric, whole_part
from hushrules.collaboration.task import CELLS_PER_CLASS_SCORE, ROWS_PER_ANCHOR, classes_of
from hushrules.statistics.joint import Joint
from hushrules.statistics.site import Site
from hushrules.study.parts import Parts
from hushrules.study.settings import Study
from hushrules.study.table import Table

FLOOR_BITS = 20  # 2^-20 on the system's diagonal keeps it positive definite when rounded
SCORE_BITS = 5  # the opened scores are multiples of 2^-5
UNGUARDED_SCORE_BITS = 16  # with min_rows = 0

_PROBE_ROWS = 3000
_JITTER = 1e-6
_LEAST_EIGENVALUE = 1e-12  # of the largest; anything smaller is rounding noise


async def train_kernel(
    study: Study, joint: Joint, solver: Solver, notice: Callable[[str], None]
) -> KernelModel:
    """Secret inputs: each site's labelled rows. Outputs, to all: the model.

    It also reveals what `make_plan` does. The regression's sums and the class counts exist only as
    shares, and the messages' sizes depend only on the study and the outputs.
    """
    plan, calculator = await make_plan(study, joint), joint.calculator
    calculator.meter.phase("sums")
    basis = await calculator.locally(lambda: Basis.of(plan))
    for text in size_notices(plan):
        notice(text)
    scores = await _open_scores(calculator, study, await _scores(basis, joint, plan.kept, solver))
    calculator.meter.phase("fitting")
    return await calculator.locally(
        lambda: fit_model(plan.space, basis.anchors, scores, plan.kept, "secure")
    )


def anchor_count(plan: Plan) -> int:
    space, classes = plan.space, int(plan.kept.sum())
    wanted = space.study.collaboration.anchors
    if plan.elsewhere is None:
        return min(wanted, max(int(space.rows.low) // ROWS_PER_ANCHOR, 2))
    room = room_for_anchors(space, plan.kept, plan.elsewhere)
    if plan.class_elsewhere:  # a class's scores are equations in its own rows, however few
        room = min(room, plan.class_elsewhere * space.columns // CELLS_PER_CLASS_SCORE)
    if room < min(wanted, classes):  # with fewer anchors than classes, some could never win
        raise Refusal(
            f"A model of {classes} classes and {len(space.features):,} features would say too much "
            "about the rows that a site lacks. Bring more rows to the smaller sites, merge rare "
            "classes, or list fewer values of the categories."
        )
    return min(wanted, room)


def size_notices(plan: Plan) -> list[str]:
    """From public figures alone."""
    count, otherwise = anchor_count(plan), anchor_count(plan._replace(class_elsewhere=None))
    if 2 * count > otherwise:
        return []
    return [
        f"The model has {count} anchors in place of {otherwise}, or a site could work out the "
        "others' rows of its rarest class. For a better one, merge that class with another or "
        "blank its label."
    ]


@dataclass(frozen=True)
class Basis:
    """What every party derives from the opened figures and the study's seed."""

    space: Space
    anchors: Floats
    preconditioner: Floats
    penalty: Floats  # the system's public part
    readout: Floats  # turns the solution into the anchors' scores

    @classmethod
    def of(cls, plan: Plan) -> "Basis":
        space, count = plan.space, anchor_count(plan)
        settings, rows = space.study.collaboration, int(space.rows.high)
        # Unlike NumPy's newer generators, this one draws the same numbers in every release.
        draws = np.random.RandomState(settings.seed).standard_normal(
            (count + _PROBE_ROWS, len(space.features))
        )
        anchors, probes = np.split(draws * space.deviations, [count])
        gram = kernel(anchors, anchors, space.gamma) + _JITTER * np.eye(count)
        probed = kernel(probes, anchors, space.gamma)
        expected = rows / _PROBE_ROWS * probed.T @ probed + settings.ridge * gram
        sizes, axes = np.linalg.eigh(expected)
        inverse_root = axes / np.sqrt(sizes.clip(min=_LEAST_EIGENVALUE * sizes[-1])) @ axes.T
        penalty = settings.ridge * inverse_root @ gram @ inverse_root
        penalty += np.eye(count) / 2**FLOOR_BITS
        return cls(space, anchors, inverse_root, penalty, sqrt(rows) * gram @ inverse_root)


class Equations(NamedTuple):
    """One party's part of the regression. Only the parts' sum is used, and it stays secret."""

    system: Floats  # ΦᵀΦ
    targets: Floats  # ΦᵀY/√N


def own_equations(basis: Basis, table: Parts, kept: ClassMask) -> Equations:
    """Rows of other classes take no part: they would leave a dip in the kept classes' scores."""
    return table.total(partial(_equations, basis, kept))


def _equations(basis: Basis, kept: ClassMask, table: Table) -> Equations:
    space, count = basis.space, len(basis.anchors)
    classes = len(classes_of(space.study))
    system, targets = np.zeros((count, count)), np.zeros((count, classes))
    for block in blocks(of_classes(space.study, table, kept)):
        mapped = kernel(space.encode(block), basis.anchors, space.gamma) @ basis.preconditioner
        system += mapped.T @ mapped
        targets += mapped.T @ one_hot(labels_of(space.study, block), classes)
    return Equations(system, targets / sqrt(space.rows.high))


async def _scores(basis: Basis, joint: Joint, kept: ClassMask, solver: Solver) -> Secret:
    """Each anchor's secret score for each kept class, with twice POINT bits after the point."""
    calculator, settings = joint.calculator, basis.space.study.collaboration
    count, upper = len(basis.anchors), np.triu_indices(len(basis.anchors))
    widths = Widths.of(basis.space.rows.high / settings.ridge + 2)  # a row adds 1/λ at most

    def local(site: Site) -> Integers:
        # The public matrices go in as one holder's input. Were each party to apply its own copy
        # to its shares, a last digit that differs between machines would ruin them.
        public = site.index == joint.holders[0]
        own = own_equations(basis, site.table, kept)
        system = own.system + public * basis.penalty
        parts = [system[upper], public * basis.readout, own.targets[:, kept]]
        return fixed(np.concatenate(parts, None))

    sums, start = await joint.sum(local, widths.product), len(upper[0])
    readout = sums[start : start + count**2].reshape(count, count)
    targets = sums[start + count**2 :].reshape(count, int(kept.sum()))
    await calculator.settle(sums)

    calculator.meter.phase("solving")
    system = symmetric(sums[:start], count)
    solution = await solver(calculator, system, targets, settings.steps, widths)
    return calculator.quadratic(np.matmul, readout, solution, shape=solution.shape)


async def _open_scores(calculator: Calculator, study: Study, scores: Secret) -> Floats:
    """Opens the rounded leads over the last class or, with min_rows = 0, the scores themselves."""
    if not study.privacy.min_rows:
        bits = UNGUARDED_SCORE_BITS
        about = f"each anchor's score for each class, times 2^{bits}"
        cut = calculator.truncate(scores, 2 * POINT - bits)
        return np.ldexp((await calculator.open("scores", about, cut)).astype(np.float64), -bits)
    anchors, classes = scores.shape
    ahead = calculator.linear(leads, scores, shape=(anchors, classes - 1))
    about = f"each anchor's score for each class less that for the last, times 2^{SCORE_BITS}"
    steps = whole_part(calculator, ahead, 2 * POINT - SCORE_BITS)
    return scores_from(await calculator.open("scores", about, steps))


def leads(scores: Integers) -> Integers:
    """Each class's score less the last one's, in the clear or on shares.

    That is all that a prediction needs. The scores' sum would show where rows of any class lie.
    """
    return scores[:, :-1] - scores[:, -1:]


def scores_from(rounded_leads: Integers) -> Floats:
    """Scores that add up to 1 at each anchor, from leads in units of 2^-SCORE_BITS."""
    scores = np.pad(np.ldexp(rounded_leads.astype(np.float64), -SCORE_BITS), [(0, 0), (0, 1)])
    return scores + (1 - scores.sum(axis=1, keepdims=True)) / scores.shape[1]
