"""What every kind of classifier offers, and what every model.json holds."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from hushrules import __version__
from hushrules.base.arrays import Floats, Indices
from hushrules.base.documents import json_by_lines
from hushrules.base.errors import InputError
from hushrules.base.spelling import name_key, value_key
from hushrules.collaboration.features import ClassMask
from hushrules.collaboration.statement import SHARING
from hushrules.collaboration.task import classes_of, label_of
from hushrules.privacy.rounding import Step
from hushrules.study.question import cohort_texts
from hushrules.study.settings import Column, Study
from hushrules.study.table import Table, is_known

KIND = "hushrules model"
_MAX_VALUES = np.iinfo(np.int16).max  # a table holds a category as an int16


class ModelColumn(msgspec.Struct, frozen=True, omit_defaults=True):
    """How to read a column: as a number, unless it lists values."""

    values: tuple[str, ...] = ()
    other: bool = False
    days_between: tuple[str, ...] = ()

    def as_study_column(self) -> Column:
        if self.values:
            return Column("category", self.values, self.other)
        return Column("number", days_between=self.days_between)


class Model(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="format"):
    """A classifier.

    Wherever `X` is asked for, a file, a data frame or a two-dimensional array will do. An array
    has the columns of `feature_names_in_`, in that order.
    """

    # Each format is frozen. A key may be added only if a reader that ignores it predicts the same.
    study: str
    method: str
    rows: int  # rounded down, unless min_rows was 0
    sharing: str
    fingerprint: str
    versions: dict[str, str]
    label: str
    classes: tuple[str, ...]  # the label's values that can be predicted
    columns: dict[str, ModelColumn]
    cohort: tuple[str, ...] = ()  # in words, what the rows that it learnt from had to meet

    @property
    def used_columns(self) -> set[str]:
        raise NotImplementedError

    def table_scores(self, table: Table) -> Floats:
        raise NotImplementedError

    def probabilities(self, scores: Floats) -> Floats:
        raise NotImplementedError

    @property
    def shown_classes(self) -> list[int]:
        """The places of the classes whose scores are worth showing."""
        return list(range(len(self.classes)))

    @property
    def classes_(self) -> NDArray[np.str_]:
        return np.array(self.classes)

    @property
    def feature_names_in_(self) -> NDArray[np.str_]:
        return np.array([name for name in self.columns if name != self.label])

    def predict(self, X: object) -> NDArray[np.str_]:
        """Each row's class, as the study spells it."""
        return self.classes_[self.class_scores(X).argmax(axis=1)]

    def predict_proba(self, X: object) -> Floats:
        """Each row's probability of each of `classes_`."""
        return self.probabilities(self.class_scores(X))

    def class_scores(self, X: object) -> Floats:
        """Each row's score for each of `classes_`. Near 1 is typical; it is no probability."""
        return self.table_scores(self.read(X))

    def score(self, X: object, y: ArrayLike | None = None) -> float:
        """The accuracy on the rows with a true class: in `y`, or else in X's label column."""
        table = self.read(X)
        return self.accuracy(table, None if y is None else self._read_labels(y, table.rows))

    def __sklearn_tags__(self) -> object:
        """Lets scikit-learn's scorers take this for a classifier."""
        from sklearn.utils import ClassifierTags, Tags, TargetTags  # type: ignore[import-untyped]

        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())

    @property
    def label_values(self) -> tuple[str, ...]:
        return self.columns[self.label].as_study_column().categories

    @property
    def class_codes(self) -> Indices:
        """Where each of `classes` is among `label_values`."""
        return np.array([self.label_values.index(name) for name in self.classes], np.intp)

    @property
    def study_columns(self) -> dict[str, Column]:
        return {name: column.as_study_column() for name, column in self.columns.items()}

    def as_source(self, X: object) -> object:
        is_array = isinstance(X, np.ndarray | list | tuple)
        return _frame(X, self.feature_names_in_.tolist()) if is_array else X

    def read(self, source: object) -> Table:
        """Columns that the model makes no use of may be lacking, and so may the label."""
        return self._read(self.as_source(source), self.used_columns)

    def _read(self, source: object, needed: set[str]) -> Table:
        from hushrules.reading.reader import read_table

        study, optional = study_of_new_rows(self.study_columns, needed)
        return read_table(source, study, optional=optional, by_person=False)

    def accuracy(self, table: Table, labels: NDArray[np.int16] | None = None) -> float:
        truth = table.columns[self.label] if labels is None else labels
        if not (known := is_known(truth)).any():
            raise InputError(f"No row has a true class. Give y, or a column {self.label}.")
        predicted = self.class_codes[self.table_scores(table).argmax(axis=1)]
        return float((predicted == truth)[known].mean())

    def _read_labels(self, y: ArrayLike, rows: int) -> NDArray[np.int16]:
        labels = np.asarray(y, object).reshape(-1, 1)
        if len(labels) != rows:
            raise InputError(f"X has {rows:,} rows and y {len(labels):,}. Give one class for each.")
        return self._read(_frame(labels, [self.label]), {self.label}).columns[self.label]

    def to_document(self) -> dict[str, Any]:
        return {"kind": KIND, **msgspec.to_builtins(self)}

    def to_json(self) -> str:
        return json_by_lines(self.to_document(), ("terms", "items"))

    def inconsistencies(self) -> Iterator[str]:
        """What is wrong with a loaded model. Only the first may be asked for."""
        values = {name: column.categories for name, column in self.study_columns.items()}
        dates = {end for column in self.columns.values() for end in column.days_between}
        if len(set(map(name_key, [*values, *dates]))) < len(values) + len(dates):
            yield "two columns have the same name"
        for name, listed in values.items():
            if len(listed) > _MAX_VALUES or len(set(map(value_key, listed))) < len(listed):
                yield f"columns.{name} repeats a value or lists too many"
            if len(self.columns[name].days_between) not in (0, 2):
                yield f"columns.{name}.days_between needs two columns"
        if not values.get(self.label):
            yield f'label is "{self.label}", which is not among the category columns'
        known = set(self.classes) & set(values[self.label])
        if not self.classes or len(known) < len(self.classes):
            yield f"classes must be different values of the label column {self.label}"


def study_of_new_rows(columns: dict[str, Column], needed: set[str]) -> tuple[Study, frozenset[str]]:
    """A study to read them by, and those of its columns that they may lack."""
    dates = {end: Column("date") for column in columns.values() for end in column.days_between}
    needed = needed | {end for name in needed for end in columns[name].days_between}
    return Study(columns=columns, unmined=dates), frozenset([*columns, *dates]) - needed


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


def class_order(study: Study, kept: ClassMask) -> Indices:
    """The kept classes' places among themselves, sorted as scikit-learn's metrics expect."""
    names = [classes_of(study)[code] for code in np.flatnonzero(kept)]
    try:
        return np.argsort([float(name) for name in names], kind="stable")
    except ValueError:
        return np.argsort(names)


def provenance(study: Study, method: str, rows: Step, kept: ClassMask) -> dict[str, Any]:
    """The fields that every new model has."""
    return {
        "study": study.name,
        "method": method,
        "rows": int(rows.low),
        "sharing": SHARING[method],
        "fingerprint": study.fingerprint(),
        "versions": {"hushrules": __version__},
        "label": label_of(study),
        "classes": tuple(
            classes_of(study)[code] for code in np.flatnonzero(kept)[class_order(study, kept)]
        ),
        "columns": {
            name: ModelColumn(column.values, column.other, column.days_between)
            for name, column in study.columns.items()
        },
        "cohort": cohort_texts(study),
    }


def as_probabilities(scores: Floats, softness: Floats | float, sharpness: float = 1) -> Floats:
    """Scores raised to at least 0, to a power, and shared out.

    A sharp corner at 0 would tie all unlikely rows and call them impossible, so it is rounded off.
    """
    length = np.hypot(scores, 2 * softness) + abs(scores)
    weights = np.where(scores < 0, 4 * softness**2 / length, length) ** sharpness
    return weights / weights.sum(axis=1, keepdims=True)


def class_of_interest(rows: Sequence[float]) -> int:
    """Of two classes in study order, the second, unless the first has under a third of the rows."""
    return int(2 * rows[0] >= rows[1])
