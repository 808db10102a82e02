"""A terminal's secret abstraction: principal axes, or any scikit-learn transformer."""

import copy
import pkgutil
from collections.abc import Callable
from math import ceil
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import Floats
from hushrules.base.errors import InputError
from hushrules.collaboration.features import Space
from hushrules.collaboration.task import MAX_FEATURES, check_is_hub_method
from hushrules.study.settings import Study

Abstraction: TypeAlias = Callable[[Floats], Floats]

NOISE = 0.1  # in deviations
LARGEST_VALUE = 1e100  # that an abstraction may give, so that the hub's squares stay finite
_SAMPLE_SHARE = 0.8


class Transformer(Protocol):
    """As in scikit-learn. `fit` gets the encoded rows and their classes, counted from 0."""

    def fit(self, rows: Any, labels: Any, /) -> object: ...
    def transform(self, rows: Any, /) -> Any: ...


def width_of(space: Space) -> int:
    """A narrow table keeps its width: an axis dropped at random would only cost accuracy."""
    return min(space.study.collaboration.dimensions, len(space.features))


def principal_axes(rows: Floats, count: int) -> Floats:
    """As columns. Beyond the rows' rank they are arbitrary, but still orthonormal."""
    centred = rows - rows.mean(axis=0)
    return np.linalg.eigh(centred.T @ centred).eigenvectors[:, : -count - 1 : -1]


def with_noise(space: Space, rows: Floats, random: np.random.Generator) -> Floats:
    return rows + NOISE * space.deviations * random.standard_normal(rows.shape)


def draw_abstraction(
    space: Space,
    rows: Floats,
    labels: NDArray[np.int16],
    transformer: Transformer | None,
    random: np.random.Generator,
) -> Abstraction:
    """Fitted to a noisy random sample and randomly rotated, so that no one can derive it again."""
    chosen = random.permutation(len(rows))[: ceil(_SAMPLE_SHARE * len(rows))]
    sample = with_noise(space, rows[chosen], random)
    if transformer is None:
        axes = principal_axes(sample, width_of(space))
        axes = axes @ _rotation(axes.shape[1], random)
        return lambda points: points @ axes
    transform = _fitted(transformer, sample, labels[chosen])
    rotation = _rotation(transform(sample).shape[1], random)
    return lambda points: transform(points) @ rotation


def _rotation(size: int, random: np.random.Generator) -> Floats:
    """Uniform among the orthogonal matrices, which takes undoing QR's choice of signs."""
    orthogonal, triangle = np.linalg.qr(random.standard_normal((size, size)))
    return orthogonal * np.sign(np.diag(triangle))


def _fitted(transformer: Transformer, sample: Floats, labels: NDArray[np.int16]) -> Abstraction:
    name = type(transformer).__name__
    remedy = f"Mend or replace it; it gets centred rows of {sample.shape[1]} features."
    try:
        fitted = copy.deepcopy(transformer)  # the caller's own must not keep the secret
        fitted.fit(sample, labels)
    except Exception as error:
        raise InputError(f"The abstraction {name} could not be fitted: {error}\n{remedy}") from None

    def transform(points: Floats) -> Floats:
        try:
            output = fitted.transform(points.copy())  # some transformers work in place
            values = np.asarray(output.toarray() if hasattr(output, "toarray") else output, float)
        except Exception as error:
            raise InputError(f"The abstraction {name} failed: {error}\n{remedy}") from None
        if (
            values.ndim != 2
            or len(values) != len(points)
            or not 0 < values.shape[1] <= MAX_FEATURES
            or not (np.abs(values) <= LARGEST_VALUE).all()
        ):
            raise InputError(
                f"The abstraction {name} must give 1 to {MAX_FEATURES:,} finite numbers for each "
                f"row. {remedy}"
            )
        return values

    return transform


def find_transformer(study: Study, given: object) -> Transformer | None:
    """`given` is None, a transformer, or where to import one from, as "module:name"."""
    if given is None:
        return None
    check_is_hub_method(study, "has an abstraction")
    found: Any = given
    try:
        found = pkgutil.resolve_name(given) if isinstance(given, str) else given
        found = found() if isinstance(found, type) else found
    except Exception as error:
        raise InputError(
            f'Cannot load the abstraction "{given}": {error}. Give it as module:name, '
            "as in sklearn.decomposition:FastICA."
        ) from None
    if not all(callable(getattr(found, method, None)) for method in ("fit", "transform")):
        raise InputError(
            f"The abstraction is a {type(found).__name__}, which lacks fit or transform. "
            "Give a scikit-learn transformer."
        )
    return found
