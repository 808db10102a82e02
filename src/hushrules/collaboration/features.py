"""Turning a table's columns into the centred numbers that a kernel compares."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import fsum, hypot, sqrt
from typing import Annotated, TypeAlias, TypeVar, cast

import msgspec
import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import Floats
from hushrules.collaboration.task import classes_of, label_of
from hushrules.privacy.rounding import Step
from hushrules.statistics.moments import Scale
from hushrules.statistics.site import Variable
from hushrules.study.parts import Parts
from hushrules.study.settings import Column, Study
from hushrules.study.table import Table, is_known

ClassMask: TypeAlias = NDArray[np.bool_]  # for each of the label's values, whether it is learnt
Rows = TypeVar("Rows", bound=Parts)

# No row that helped to set a scale comes near this. It keeps a wild new row's squares finite.
FARTHEST = 1e9
_BLOCK_ROWS = 2048


class Feature(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A variable, less its mean, over its scale. Part of the format of model.json."""

    column: str
    value: str | None = None
    mean: Annotated[float, msgspec.Meta(ge=-1e110, le=1e110)]
    scale: Annotated[float, msgspec.Meta(ge=1e-110, le=1e110)]


def variables_of(study: Study) -> list[Variable]:
    return [
        (name, code)
        for name, column in study.columns.items()
        if name != label_of(study)
        for code in ([None] if column.is_number else range(len(column.categories)))
    ]


def value_of(study: Study, variable: Variable) -> str | None:
    column, code = variable
    return None if code is None else study.columns[column].categories[code]


def encode(features: Sequence[Feature], columns: Mapping[str, Column], table: Table) -> Floats:
    """A row of features for each row of the table. A missing number takes the mean."""
    rows = np.empty((table.rows, len(features)))
    for place, feature in enumerate(features):
        values = table.columns[feature.column]
        if feature.value is not None:  # a missing category is 0 for each of its values
            values = values == columns[feature.column].categories.index(feature.value)
        rows[:, place] = (values - feature.mean) / feature.scale
    return np.nan_to_num(rows, copy=False).clip(-FARTHEST, FARTHEST)


@dataclass(frozen=True)
class Space:
    """The features that the parties have agreed on."""

    study: Study
    rows: Step  # that take part, at all parties
    features: tuple[Feature, ...]
    deviations: Floats  # of the encoded features

    @classmethod
    def of(cls, study: Study, rows: Step, moments: Mapping[Variable, Scale]) -> "Space":
        """From each variable's mean and deviation.

        A category's values are never standardised, which would make a rare one outweigh all else.
        Unstandardised features share one scale. That changes no kernel, whose width follows the
        variances, and it keeps the arithmetic in range whatever the columns' units.
        """
        deviations = np.array([deviation for _, deviation in moments.values()])
        common = hypot(*deviations) / sqrt(max(len(moments), 1))
        own = np.where([code is None for _, code in moments], deviations, 1.0)
        scales = own if study.collaboration.standardise else np.full(len(moments), common)
        features = tuple(
            Feature(column=variable[0], value=value_of(study, variable), mean=mean, scale=scale)
            for (variable, (mean, _)), scale in zip(moments.items(), scales.tolist(), strict=True)
        )
        return cls(study, rows, features, deviations / scales)

    @property
    def columns(self) -> int:
        """How many have a feature."""
        return len({feature.column for feature in self.features})

    @property
    def gamma(self) -> float:
        """One over the sum of the features' variances."""
        return 1 / (fsum(self.deviations**2) or 1)

    def encode(self, table: Table) -> Floats:
        return encode(self.features, self.study.columns, table)


def blocks(table: Table, rows: int = _BLOCK_ROWS) -> Iterator[Table]:
    """The table in pieces, by default small enough to meet every anchor at once. At least one."""
    for start in range(0, max(table.rows, 1), rows):
        yield table.take(slice(start, start + rows))


def labelled(study: Study, table: Rows) -> Rows:
    """The rows that have a label. A model learns from no other."""
    return _where(table, lambda part: is_known(labels_of(study, part)))


def of_classes(study: Study, table: Rows, kept: ClassMask) -> Rows:
    """For a table of labelled rows."""
    return table if kept.all() else _where(table, lambda part: kept[labels_of(study, part)])


def _where(table: Rows, wanted: Callable[[Table], NDArray[np.bool_]]) -> Rows:
    def chosen(part: Table) -> Table:
        return part if (rows := wanted(part)).all() else part.take(rows)

    return cast(Rows, table.changed(chosen))


def class_rows(study: Study, table: Parts) -> NDArray[np.intp]:
    def counts(part: Table) -> NDArray[np.intp]:
        labels = labels_of(study, part)
        return np.bincount(labels[is_known(labels)], minlength=len(classes_of(study)))

    return table.total(counts)


def labels_of(study: Study, table: Table) -> NDArray[np.int16]:
    return table.columns[label_of(study)]
