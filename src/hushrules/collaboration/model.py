"""A party's classifier, and its form as model.json."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from hushrules import __version__
from hushrules.base.arrays import Floats
from hushrules.base.documents import check_format, convert, json_by_lines
from hushrules.base.errors import InputError
from hushrules.base.spelling import name_key, value_key
from hushrules.collaboration.features import FARTHEST, ClassMask, Feature, Space, blocks, encode
from hushrules.collaboration.kernel import Regression, fit_ridge
from hushrules.collaboration.statement import SHARING
from hushrules.collaboration.task import classes_of, label_of
from hushrules.study.settings import Column, Study
from hushrules.study.table import Table, is_known

KIND = "hushrules model"
FORMAT = 1
_MAX_VALUES = np.iinfo(np.int16).max  # a table holds a category as an int16
_LEAST_RIDGE = 1e-3  # for rounded scores: a closer fit would magnify their rounding

# The bounds also turn away NaN and infinity, which Python's JSON reader lets through.
_Coordinate = Annotated[float, msgspec.Meta(ge=-2 * FARTHEST, le=2 * FARTHEST)]
_Weight = Annotated[float, msgspec.Meta(ge=-1e100, le=1e100)]


class ModelColumn(msgspec.Struct, frozen=True, omit_defaults=True):
    """How to read a column: as a number, unless it lists values."""

    values: tuple[str, ...] = ()
    other: bool = False

    def as_study_column(self) -> Column:
        return Column("category", self.values, self.other) if self.values else Column("number")


class Model(msgspec.Struct, frozen=True, kw_only=True):
    """A classifier. A row's score for a class is Σ weight · exp(−gamma · ‖features − anchor‖²).

    Wherever `X` is asked for, a file, a data frame or a two-dimensional array will do. An array
    has the columns of `feature_names_in_`, in that order.
    """

    # Format 1 is frozen. A key may be added only if a reader that ignores it predicts the same.
    kind: str = KIND
    format: int = FORMAT
    study: str
    method: str
    rows: int  # rounded down, unless min_rows was 0
    sharing: str
    fingerprint: str
    versions: dict[str, str]
    label: str
    classes: tuple[str, ...]  # the label's values that can be predicted
    columns: dict[str, ModelColumn]
    features: tuple[Feature, ...]
    gamma: Annotated[float, msgspec.Meta(gt=0, le=1e100)]
    anchors: tuple[tuple[_Coordinate, ...], ...]  # each has a number for each feature
    weights: tuple[tuple[_Weight, ...], ...]  # for each anchor, a number for each class

    @property
    def classes_(self) -> NDArray[np.str_]:
        return np.array(self.classes)

    @property
    def feature_names_in_(self) -> NDArray[np.str_]:
        return np.array([name for name in self.columns if name != self.label])

    def predict(self, X: object) -> NDArray[np.str_]:
        """Each row's class, as the study spells it."""
        return self.classes_[self.class_scores(X).argmax(axis=1)]

    def class_scores(self, X: object) -> Floats:
        """Each row's score for each of `classes_`. Near 1 is typical; it is no probability."""
        return self.table_scores(self.read(X))

    def score(self, X: object, y: ArrayLike | None = None) -> float:
        """The accuracy on the rows with a true class: in `y`, or else in X's label column."""
        table = self.read(X)
        return self.accuracy(table, None if y is None else self._read_labels(y, table.rows))

    def read(self, source: object) -> Table:
        """Columns that the model makes no use of may be lacking, and so may the label."""
        if isinstance(source, np.ndarray | list | tuple):
            source = _frame(source, self.feature_names_in_.tolist())
        return self._read(source, {feature.column for feature in self.features})

    def _read(self, source: object, needed: set[str]) -> Table:
        from hushrules.reading.reader import read_table

        optional = frozenset(self.columns) - needed
        study = Study(columns=self._study_columns())
        return read_table(source, study, optional=optional, by_person=False)

    def regression(self) -> Regression:
        return Regression(np.array(self.anchors), np.array(self.weights), self.gamma)

    def table_scores(self, table: Table) -> Floats:
        regression, columns = self.regression(), self._study_columns()
        return np.vstack([regression(encode(self.features, columns, b)) for b in blocks(table)])

    def accuracy(self, table: Table, labels: NDArray[np.int16] | None = None) -> float:
        truth = table.columns[self.label] if labels is None else labels
        if not (known := is_known(truth)).any():
            raise InputError(f"No row has a true class. Give y, or a column {self.label}.")
        values = self._study_columns()[self.label].categories
        codes = np.array([values.index(name) for name in self.classes])
        return float((codes[self.table_scores(table).argmax(axis=1)] == truth)[known].mean())

    def _read_labels(self, y: ArrayLike, rows: int) -> NDArray[np.int16]:
        labels = np.asarray(y, object).reshape(-1, 1)
        if len(labels) != rows:
            raise InputError(f"X has {rows:,} rows and y {len(labels):,}. Give one class for each.")
        return self._read(_frame(labels, [self.label]), {self.label}).columns[self.label]

    def _study_columns(self) -> dict[str, Column]:
        return {name: column.as_study_column() for name, column in self.columns.items()}

    def __repr__(self) -> str:
        return (
            f"<Model of {self.label!r} by the {self.method!r} method: {len(self.classes)} classes, "
            f"{len(self.features)} features, {len(self.anchors):,} anchors, {self.rows:,} rows>"
        )

    def to_json(self) -> str:
        return json_by_lines(msgspec.to_builtins(self))


def _frame(rows: Any, names: list[str]) -> object:
    import polars as pl

    array = rows if isinstance(rows, np.ndarray) else np.array(rows, object)
    if array.ndim != 2 or array.shape[1] != len(names):
        raise InputError(
            f"The array has shape {array.shape}, and the model takes rows of {len(names)} "
            "columns. Order them as in feature_names_in_, or give a data frame."
        )
    columns = array.T if array.dtype.kind in "fiub" else array.T.astype(str)
    if array.dtype == object:
        columns = np.where(np.equal(array.T, None), "", columns)  # type: ignore[call-overload]
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def fit_model(space: Space, anchors: Floats, scores: Floats, kept: ClassMask, method: str) -> Model:
    """The last step of both methods: a regression from the anchors to the kept classes' scores."""
    study = space.study
    are_rounded = method == "secure" and study.privacy.min_rows
    ridge = max(study.collaboration.ridge, _LEAST_RIDGE if are_rounded else 0)
    regression = fit_ridge(anchors, scores, space.gamma, ridge)
    return Model(
        study=study.name,
        method=method,
        rows=int(space.rows.low),
        sharing=SHARING[method],
        fingerprint=study.fingerprint(),
        versions={"hushrules": __version__},
        label=label_of(study),
        classes=tuple(classes_of(study)[place] for place in np.flatnonzero(kept)),
        columns={name: ModelColumn(c.values, c.other) for name, c in study.columns.items()},
        features=space.features,
        gamma=space.gamma,
        anchors=tuple(map(tuple, anchors.tolist())),
        weights=tuple(map(tuple, regression.weights.tolist())),
    )


def model_from(document: dict[str, Any], path: Path) -> Model:
    """The model in a `model.json`. Raises InputError if it is not one."""
    if document.get("kind") != KIND:
        raise InputError(f'{path}: kind is not "{KIND}". Give a model.json written by hushrules.')
    check_format(document, FORMAT, path)
    restore = "Restore the file as hushrules wrote it."
    try:
        model = convert(document, Model, str(path))
        msgspec.json.encode(model)  # JSON can spell half a character, which nothing can print
    except InputError as error:
        raise InputError(f"{error} {restore}") from None
    except UnicodeError:
        raise InputError(f"{path} holds text that is not Unicode. {restore}") from None
    if problem := _inconsistency(model):
        raise InputError(f"{path}: {problem}. {restore}")
    return model


def _inconsistency(model: Model) -> str | None:
    values = {name: c.as_study_column().categories for name, c in model.columns.items()}
    if len(set(map(name_key, values))) < len(values):
        return "two columns have the same name"
    for name, listed in values.items():
        if len(listed) > _MAX_VALUES or len(set(map(value_key, listed))) < len(listed):
            return f"columns.{name} repeats a value or lists too many"
    if not values.get(model.label):
        return f'label is "{model.label}", which is not among the category columns'
    known = set(model.classes) & set(values[model.label])
    if not model.classes or len(known) < len(model.classes):
        return f"classes must be different values of the label column {model.label}"
    for place, feature in enumerate(model.features):
        usable = feature.column in values and feature.column != model.label
        if not usable or feature.value not in (values[feature.column] or [None]):
            return f"features[{place}] is neither a number column nor a value of a category"
    if not model.anchors or any(len(row) != len(model.features) for row in model.anchors):
        return "anchors needs at least one row, each with a number for each feature"
    if len(model.weights) != len(model.anchors) or any(
        len(row) != len(model.classes) for row in model.weights
    ):
        return "weights needs a row for each anchor, each with a number for each class"
    return None
