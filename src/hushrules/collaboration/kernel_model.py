"""The classifier of the kernel methods: format 1 of model.json."""

from collections.abc import Iterator
from typing import Annotated

import msgspec
import numpy as np

from hushrules.base.arrays import Floats
from hushrules.collaboration.features import FARTHEST, ClassMask, Feature, Space, blocks, encode
from hushrules.collaboration.kernel import Regression, fit_ridge
from hushrules.collaboration.model import Model, as_probabilities, class_order, provenance
from hushrules.study.table import Table

_LEAST_RIDGE = 1e-3  # for rounded scores: a closer fit would magnify their rounding
_SOFTNESS = 0.005  # well under the step of those scores

# The bounds also turn away NaN and infinity, which Python's JSON reader lets through.
_Coordinate = Annotated[float, msgspec.Meta(ge=-2 * FARTHEST, le=2 * FARTHEST)]
_Weight = Annotated[float, msgspec.Meta(ge=-1e100, le=1e100)]


class KernelModel(Model, frozen=True, kw_only=True, tag=1):
    """A row's score for a class is Σ weight · exp(−gamma · ‖features − anchor‖²)."""

    features: tuple[Feature, ...]
    gamma: Annotated[float, msgspec.Meta(gt=0, le=1e100)]
    anchors: tuple[tuple[_Coordinate, ...], ...]  # each has a number for each feature
    weights: tuple[tuple[_Weight, ...], ...]  # for each anchor, a number for each class

    @property
    def used_columns(self) -> set[str]:
        return {feature.column for feature in self.features}

    def regression(self) -> Regression:
        return Regression(np.array(self.anchors), np.array(self.weights), self.gamma)

    def table_scores(self, table: Table) -> Floats:
        regression, columns = self.regression(), self.study_columns
        return np.vstack([regression(encode(self.features, columns, b)) for b in blocks(table)])

    def probabilities(self, scores: Floats) -> Floats:
        return as_probabilities(scores, _SOFTNESS)

    def __repr__(self) -> str:
        return (
            f"<Model of {self.label!r} by the {self.method!r} method: {len(self.classes)} classes, "
            f"{len(self.features)} features, {len(self.anchors):,} anchors, {self.rows:,} rows>"
        )

    def inconsistencies(self) -> Iterator[str]:
        yield from super().inconsistencies()
        values = {name: column.categories for name, column in self.study_columns.items()}
        for place, feature in enumerate(self.features):
            usable = feature.column in values and feature.column != self.label
            if not usable or feature.value not in (values[feature.column] or [None]):
                yield f"features[{place}] is neither a number column nor a value of a category"
        if not self.anchors or any(len(row) != len(self.features) for row in self.anchors):
            yield "anchors needs at least one row, each with a number for each feature"
        if len(self.weights) != len(self.anchors) or any(
            len(row) != len(self.classes) for row in self.weights
        ):
            yield "weights needs a row for each anchor, each with a number for each class"


def fit_model(
    space: Space, anchors: Floats, scores: Floats, kept: ClassMask, method: str
) -> KernelModel:
    """The last step of both methods: a regression from the anchors to the kept classes' scores."""
    study = space.study
    are_rounded = method == "secure" and study.privacy.min_rows
    ridge = max(study.collaboration.ridge, _LEAST_RIDGE if are_rounded else 0)
    regression = fit_ridge(anchors, scores[:, class_order(study, kept)], space.gamma, ridge)
    return KernelModel(
        **provenance(study, method, space.rows, kept),
        features=space.features,
        gamma=space.gamma,
        anchors=tuple(map(tuple, anchors.tolist())),
        weights=tuple(map(tuple, regression.weights.tolist())),
    )
