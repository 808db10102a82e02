"""What a site can work out from its own table and a model of two classes, and nothing else."""

import numpy as np
from scipy.optimize import least_squares

from hushrules.collaboration.features import encode
from hushrules.collaboration.kernel import kernel


def encoded(model, frame):
    """The rows as the model sees them, and their labels as 1 and -1."""
    table = model.read(frame)
    columns = {name: column.as_study_column() for name, column in model.columns.items()}
    return encode(model.features, columns, table), 1 - 2.0 * table.columns[model.label]


def _leads(model, ridge):
    """The anchors, their kernel, and the first class's lead at each."""
    anchors = np.array(model.anchors)
    gram = kernel(anchors, anchors, model.gamma)
    leads = (gram + ridge * np.eye(len(gram))) @ np.array(model.weights) @ [1, -1]
    return anchors, gram + 1e-6 * np.eye(len(gram)), leads


def rebuild(model, own, ridge, count):
    """Guess `count` other rows and their labels, from the regression's normal equations.

    Also returns how far from the model's the scores would be, were the guess true.
    """
    (anchors, gram, leads), random = _leads(model, ridge), np.random.default_rng(0)
    weights = np.linalg.solve(gram, leads)

    def pulls(rows, labels):
        near = kernel(rows, anchors, model.gamma)
        return near * (labels - near @ weights)[:, None]

    rows, labels = encoded(model, own)
    unexplained = ridge * leads - pulls(rows, labels).sum(axis=0)
    near = kernel(rows, anchors, model.gamma)
    system = near.T @ near + ridge * gram
    whiten = np.linalg.inv(np.linalg.cholesky(system))

    def misfit(flat, signs):
        return whiten @ (unexplained - pulls(flat.reshape(len(signs), -1), signs).sum(axis=0))

    def slopes(flat, signs):
        points = flat.reshape(len(signs), -1)
        near = kernel(points, anchors, model.gamma)
        rise = 2 * model.gamma * near[:, None] * (anchors.T - points[:, :, None])
        errors = (signs - near @ weights)[:, None, None]
        changes = rise * errors - near[:, None] * (rise @ weights)[:, :, None]
        return -whiten @ changes.reshape(len(flat), -1).T

    trials = random.standard_normal((4000, anchors.shape[1]))
    trial_signs = random.choice([1, -1], len(trials))
    trial_pulls = pulls(trials, trial_signs) @ whiten.T
    guess, signs = np.empty((0, anchors.shape[1])), np.empty(0)
    for _ in range(count):  # add the row that explains most, then move them all
        left = whiten @ (unexplained - pulls(guess, signs).sum(axis=0))
        best = np.square(left - trial_pulls).sum(axis=1).argmin()
        signs = np.append(signs, trial_signs[best])
        start = np.append(guess, trials[best])
        fit = least_squares(misfit, start, slopes, args=(signs,), max_nfev=20)
        guess = fit.x.reshape(len(signs), -1)
    return guess, signs, np.abs(gram @ whiten.T @ fit.fun).max()


def rebuild_rare(model, own, ridge, count):
    """Guess the `count` other rows of the first class, with made-up rows for the common one."""
    (anchors, gram, leads), (rows, labels) = _leads(model, ridge), encoded(model, own)
    made_up = np.random.default_rng(0).multivariate_normal(rows.mean(0), np.cov(rows.T), 10_000)
    near, far = (kernel(points, anchors, model.gamma) for points in (rows, made_up))
    share, weights = (model.rows - len(rows)) / len(made_up), np.linalg.solve(gram, leads)
    system = near.T @ near + share * far.T @ far + ridge * gram
    kernel_sum = (system @ weights - near.T @ labels + share * far.sum(axis=0)) / 2
    # It errs because the common rows are made up, and because the scores are rounded.
    sampling, rounding = far.T * (far @ weights + 1) / 2, np.linalg.solve(gram, system).T / 64
    sizes, axes = np.linalg.eigh(share * sampling @ sampling.T + rounding @ rounding.T / 12)
    whiten = axes / np.sqrt(sizes.clip(min=1e-13 * sizes[-1]))

    def left(flat):
        points = flat.reshape(-1, rows.shape[1])
        return (kernel_sum - kernel(points, anchors, model.gamma).sum(axis=0)) @ whiten

    guess, trials = made_up[:0], far @ whiten
    for _ in range(2 * count):  # add the row that explains most, in place of the oldest
        guess = guess[1 - count :]
        start = np.append(guess, made_up[np.square(left(guess) - trials).sum(axis=1).argmin()])
        fit = least_squares(lambda flat: np.append(left(flat), flat), start, max_nfev=8)
        guess = fit.x.reshape(-1, rows.shape[1])
    return guess


def distances(guess, signs, rows, labels):
    """From each true row to the nearest guess with its label, in deviations for each column."""
    apart = np.sqrt(np.square(rows[:, None] - guess).mean(axis=2))
    return np.where(labels[:, None] == signs, apart, np.inf).min(axis=1)
