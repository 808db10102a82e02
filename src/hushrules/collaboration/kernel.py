"""The Gaussian kernel, and ridge regression with it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import Floats


def kernel(rows: Floats, anchors: Floats, gamma: float) -> Floats:
    """exp(−γ‖row − anchor‖²) for every pair, built in one array."""
    values = rows @ (2 * anchors.T)
    values -= np.square(rows).sum(axis=1)[:, None]
    values -= np.square(anchors).sum(axis=1)
    np.minimum(values, 0, out=values)  # rounding can make a squared distance negative
    values *= gamma
    return np.exp(values, out=values)


class Regression(NamedTuple):
    anchors: Floats
    weights: Floats
    gamma: float

    def __call__(self, rows: Floats) -> Floats:
        return kernel(rows, self.anchors, self.gamma) @ self.weights


def fit_ridge(rows: Floats, targets: Floats, gamma: float, ridge: float) -> Regression:
    """Takes time cubic in the rows, so callers bound them."""
    system = kernel(rows, rows, gamma)
    system[np.diag_indices_from(system)] += ridge
    return Regression(rows, np.linalg.solve(system, targets).astype(np.float64), gamma)


def one_hot(labels: NDArray[np.int16], classes: int) -> Floats:
    return np.eye(classes)[labels]
