"""The secure method's public and local steps, and in the clear the solve that runs on shares.

It is kernel ridge regression on random anchors A. With a public preconditioner W and
Φ = K(rows, A)·W, it solves (ΦᵀΦ + λ·W·K(A, A)·W)·w = ΦᵀY/√N and opens √N·K(A, A)·W·w.
"""

from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

import numpy as np

from hushrules.base.arrays import Floats
from hushrules.collaboration.features import ClassMask, Space, blocks, labels_of, take
from hushrules.collaboration.kernel import kernel, one_hot
from hushrules.collaboration.task import classes_of
from hushrules.study.table import Table

ROWS_PER_ANCHOR = 5  # with more anchors than this allows, the model memorises a small study
FLOOR_BITS = 20  # 2^-20 on the system's diagonal keeps it positive definite when rounded
DAMPING_BITS = 40  # 2^-40 in each divisor makes steps past convergence harmless
SCORE_BITS = 16  # the opened scores are multiples of 2^-16

_PROBE_ROWS = 3000
_JITTER = 1e-6
_LEAST_EIGENVALUE = 1e-12  # of the largest; anything smaller is rounding noise


@dataclass(frozen=True)
class Basis:
    """What every party derives from the opened figures and the study's seed."""

    space: Space
    anchors: Floats
    preconditioner: Floats
    penalty: Floats  # the system's public part
    readout: Floats  # turns the solution into the anchors' scores

    @classmethod
    def of(cls, space: Space) -> "Basis":
        settings, rows = space.study.collaboration, space.rows
        count = min(settings.anchors, rows // ROWS_PER_ANCHOR)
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


def own_equations(basis: Basis, table: Table, kept: ClassMask) -> Equations:
    """Rows of other classes take no part: they would leave a dip in the kept classes' scores."""
    space, count = basis.space, len(basis.anchors)
    classes = len(classes_of(space.study))
    system, targets = np.zeros((count, count)), np.zeros((count, classes))
    for block in blocks(take(table, kept[labels_of(space.study, table)])):
        mapped = kernel(space.encode(block), basis.anchors, space.gamma) @ basis.preconditioner
        system += mapped.T @ mapped
        targets += mapped.T @ one_hot(labels_of(space.study, block), classes)
    return Equations(system, targets / sqrt(space.rows))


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
