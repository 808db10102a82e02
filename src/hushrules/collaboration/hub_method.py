"""The steps of the hub method (patent JP7792688B2): the terminals', and the hub's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import Floats
from hushrules.base.errors import InputError
from hushrules.collaboration.abstraction import (
    Abstraction,
    Transformer,
    draw_abstraction,
    principal_axes,
    width_of,
    with_noise,
)
from hushrules.collaboration.features import ClassMask, Space
from hushrules.collaboration.kernel import Regression, fit_ridge, one_hot
from hushrules.collaboration.kernel_model import KernelModel, fit_model
from hushrules.collaboration.task import MAX_ANCHORS, check_is_hub_method, classes_of, label_of
from hushrules.study.settings import Study
from hushrules.study.table import Table

_FEWEST_ANCHORS = 10


class Anchors(NamedTuple):
    """Known to the terminals only."""

    first: Floats  # for the hub to align the terminals by
    second: Floats  # for the hub to score, and the terminals to learn from


class Submission(NamedTuple):
    """All that the hub gets from a terminal. All but the labels went through its abstraction."""

    rows: Floats
    labels: NDArray[np.int16]
    first: Floats
    second: Floats


def read_anchors(study: Study, source: object) -> Table | None:
    """An anchor set that is given as a table with the study's columns, if one is."""
    if source is None:
        return None
    check_is_hub_method(study, "takes anchor files")
    from hushrules.reading.reader import read_table

    table = read_table(source, study, optional=frozenset([label_of(study)]), by_person=False)
    if not _FEWEST_ANCHORS <= table.rows <= MAX_ANCHORS:
        raise InputError(
            f"An anchor set has {table.rows:,} rows. Give {_FEWEST_ANCHORS} to {MAX_ANCHORS:,}."
        )
    return table


def ranges_of(rows: Floats) -> Floats:
    return np.stack([rows.min(axis=0), rows.max(axis=0)])


def draw_first_anchors(
    space: Space, ranges: Sequence[Floats], random: np.random.Generator
) -> Floats:
    """Uniform within the joint ranges, from each terminal's `ranges_of`."""
    low, high = ranges_of(np.vstack(ranges))
    return random.uniform(low, high, (space.study.collaboration.first_anchors, len(low)))


def draw_second_anchors(
    space: Space, rows: Floats, count: int, random: np.random.Generator
) -> Floats:
    """Random mixtures of two different rows, each reduced in rank and then blurred."""
    centre, axes = rows.mean(axis=0), principal_axes(rows, width_of(space))
    blurred = with_noise(space, (rows - centre) @ axes @ axes.T + centre, random)
    one = random.integers(len(rows), size=count)
    other = (one + random.integers(1, len(rows), size=count)) % len(rows)
    share = random.random((count, 1))
    return share * blurred[one] + (1 - share) * blurred[other]


def abstract(
    abstraction: Abstraction,
    rows: Floats,
    labels: NDArray[np.int16],
    anchors: Anchors,
    random: np.random.Generator,
) -> Submission:
    order = random.permutation(len(rows))
    return Submission(abstraction(rows[order]), labels[order], *map(abstraction, anchors))


def prepare_submission(
    space: Space,
    rows: Floats,
    labels: NDArray[np.int16],
    anchors: Anchors,
    transformer: Transformer | None,
    random: np.random.Generator,
) -> Submission:
    """The abstraction exists only inside this call, so it is gone before anything is sent."""
    _check_spread(space, rows, anchors)
    abstraction = draw_abstraction(space, rows, labels, transformer, random)
    return abstract(abstraction, rows, labels, anchors, random)


def _check_spread(space: Space, rows: Floats, anchors: Anchors) -> None:
    """Anchors that span fewer directions than the rows would silently give a poor model."""
    own, *spans = (np.linalg.matrix_rank(points - points[0]) for points in (rows, *anchors))
    for which, span in zip(Anchors._fields, spans, strict=True):
        if span < (needed := min(own, width_of(space))):
            raise InputError(
                f"The {which} anchors vary in {span} directions, and the rows need {needed}. "
                "Use more anchors, or more varied ones."
            )


def terminal_model(space: Space, second: Floats, scores: Floats, kept: ClassMask) -> KernelModel:
    """The anchors are sorted, so that the file does not say which terminal each came from."""
    order = np.lexsort(second.T[::-1])
    return fit_model(space, second[order], scores[order][:, kept], kept, "hub")


class Alignment(NamedTuple):
    """Carries one terminal's abstracted rows into the space that all share."""

    centre: Floats
    matrix: Floats

    def __call__(self, abstracted: Floats) -> Floats:
        return (abstracted - self.centre) @ self.matrix


class HubModel(NamedTuple):
    alignments: list[Alignment]
    regression: Regression

    def scores(self, terminal: int, abstracted: Floats) -> Floats:
        return self.regression(self.alignments[terminal](abstracted))


def align(first_anchors: Sequence[Floats]) -> list[Alignment]:
    """Maps under which the terminals' views of the first anchors agree as well as they can.

    Each view is centred first, because most transformers subtract a mean of their own.
    """
    centres = [view.mean(axis=0) for view in first_anchors]
    views = [view - centre for view, centre in zip(first_anchors, centres, strict=True)]
    width = max(view.shape[1] for view in views)
    axes, sizes, _ = np.linalg.svd(np.hstack(views), full_matrices=False)
    shared = axes[:, :width] * sizes[:width]
    return [
        Alignment(centre, np.linalg.lstsq(view, shared)[0].astype(np.float64))
        for view, centre in zip(views, centres, strict=True)
    ]


def fit_hub(study: Study, submissions: Sequence[Submission]) -> HubModel:
    alignments = align([submission.first for submission in submissions])
    rows = np.vstack([to(s.rows) for to, s in zip(alignments, submissions, strict=True)])
    targets = one_hot(np.concatenate([s.labels for s in submissions]), len(classes_of(study)))
    gamma = 1 / (float(rows.var(axis=0).sum()) or 1)
    return HubModel(alignments, fit_ridge(rows, targets, gamma, study.collaboration.ridge))


def hub_scores(study: Study, submissions: Sequence[Submission]) -> list[Floats]:
    """For each terminal, the scores of the second anchors as it abstracted them."""
    model = fit_hub(study, submissions)
    return [model.scores(terminal, s.second) for terminal, s in enumerate(submissions)]
