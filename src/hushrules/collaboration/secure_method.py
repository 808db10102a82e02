"""The secure method's public and local steps, and in the clear the solve that runs on shares.

It is kernel ridge regression on random anchors A. With a public preconditioner W and
Φ = K(rows, A)·W, it solves (ΦᵀΦ + λ·W·K(A, A)·W)·w = ΦᵀY/√N for the scores √N·K(A, A)·W·w.
N is the top of the row count's step.
"""

from dataclasses import dataclass
from functools import partial
from math import sqrt
from typing import NamedTuple

import numpy as np

from hushrules.base.arrays import Floats, Integers
from hushrules.base.errors import Refusal
from hushrules.collaboration.features import ClassMask, Space, blocks, labels_of, of_classes
from hushrules.collaboration.kernel import kernel, one_hot
from hushrules.collaboration.plan import Plan, room_for_anchors
from hushrules.collaboration.task import CELLS_PER_NUMBER, ROWS_PER_ANCHOR, classes_of
from hushrules.study.parts import Parts
from hushrules.study.table import Table

FLOOR_BITS = 20  # 2^-20 on the system's diagonal keeps it positive definite when rounded
DAMPING_BITS = 40  # 2^-40 in each divisor makes steps past convergence harmless
SCORE_BITS = 5  # the opened scores are multiples of 2^-5
UNGUARDED_SCORE_BITS = 16  # with min_rows = 0

_PROBE_ROWS = 3000
_JITTER = 1e-6
_LEAST_EIGENVALUE = 1e-12  # of the largest; anything smaller is rounding noise


def anchor_count(plan: Plan) -> int:
    space, classes = plan.space, int(plan.kept.sum())
    wanted = space.study.collaboration.anchors
    if plan.elsewhere is None:
        return min(wanted, max(int(space.rows.low) // ROWS_PER_ANCHOR, 2))
    room = room_for_anchors(space, plan.kept, plan.elsewhere)
    if plan.class_elsewhere:  # a class's scores are equations in its own rows, however few
        room = min(room, plan.class_elsewhere * space.columns // CELLS_PER_NUMBER)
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


def clear_scores(basis: Basis, joint: Equations) -> Floats:
    """The anchors' scores, by the conjugate-gradient steps that the parties take on shares.

    Each step is an exact line search followed by a projection. Without rounding that is the
    textbook method; with it, no value can grow, and one division serves both.
    """
    system = joint.system + basis.penalty
    solution, residual, direction = np.zeros_like(joint.targets), joint.targets, joint.targets
    for _ in range(basis.space.study.collaboration.steps):
        image = system @ direction
        curvature = (direction * image).sum(axis=0) + 2.0**-DAMPING_BITS
        stride = (direction * residual).sum(axis=0) / curvature
        solution = solution + stride * direction
        residual = residual - stride * image
        direction = residual - (residual * image).sum(axis=0) / curvature * direction
    return basis.readout @ solution


def leads(scores: Integers) -> Integers:
    """Each class's score less the last one's, in the clear or on shares.

    That is all that a prediction needs. The scores' sum would show where rows of any class lie.
    """
    return scores[:, :-1] - scores[:, -1:]


def scores_from(rounded_leads: Integers) -> Floats:
    """Scores that add up to 1 at each anchor, from leads in units of 2^-SCORE_BITS."""
    scores = np.pad(np.ldexp(rounded_leads.astype(np.float64), -SCORE_BITS), [(0, 0), (0, 1)])
    return scores + (1 - scores.sum(axis=1, keepdims=True)) / scores.shape[1]
