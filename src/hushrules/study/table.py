"""One party's rows, as the study reads them."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from hushrules.study.settings import Column, Study
from hushrules.study.terms import GRID, ColumnTerms

MISSING_CODE = -1

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Table:
    """Every study column, in study order.

    A number column is float64, with NaN for a missing value. A category column is int16: a
    position in `Column.categories`, or MISSING_CODE. An absent column is missing throughout.
    A table is also `Parts`, with itself as the only one.
    """

    columns: dict[str, NDArray[Any]]
    absent: frozenset[str] = frozenset()
    notices: tuple[str, ...] = ()  # for this site's eyes only
    row_numbers: NDArray[np.uint32] | None = None  # in the source, as its reader's messages count
    _kept: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def total(self, work: "Callable[[Table], T]") -> T:
        return work(self)

    def merged(self, work: "Callable[[Table], T]", merge: Callable[[list[T]], U]) -> U:
        return merge([work(self)])

    def changed(self, change: "Callable[[Table], Table]") -> "Table":
        return change(self)

    def regrouped(self, picks: "Sequence[Callable[[Table], Table]]") -> "Table":
        return self

    def tables(self) -> "Iterator[Table]":
        yield self

    def take(self, rows: slice | NDArray[np.bool_] | NDArray[np.int64]) -> "Table":
        return Table({name: values[rows] for name, values in self.columns.items()}, self.absent)

    def once(self, key: Hashable, work: Callable[[], T]) -> T:
        """Keep what `work` gives for as long as this table is in memory."""
        if key not in self._kept:
            self._kept[key] = work()
        return self._kept[key]

    def memberships(self, column: str, terms: ColumnTerms) -> NDArray[np.float32]:
        """Worked out once, since a joint run's private view needs them again."""
        return self.once((column, terms), lambda: terms.memberships(self.columns[column]))

    def membership(self, column: str, terms: ColumnTerms, label: str) -> NDArray[np.float32]:
        """In one of the column's plain terms or hedges."""
        values = self.columns[column]
        if terms.values:
            return (values == terms.values.index(label)) * np.float32(GRID)
        if label in terms.labels:
            return self.memberships(column, terms)[terms.labels.index(label)]
        is_tail, is_high = terms.hedges[label]
        if is_tail:
            return terms.tail_membership(values, is_high)
        return (
            is_known(values) * np.float32(GRID)
            - self.memberships(column, terms)[0 if is_high else -1]
        )

    @property
    def rows(self) -> int:
        return len(next(iter(self.columns.values())))

    @classmethod
    def empty(cls, study: Study) -> "Table":
        """What a party without data computes on."""
        columns = {name: missing_values(column, 0) for name, column in study.columns.items()}
        return cls(columns, frozenset(columns))

    @classmethod
    def from_bytes(cls, study: Study, raw: Sequence[bytes], absent: frozenset[str]) -> "Table":
        pairs = zip(cls.empty(study).columns.items(), raw, strict=True)
        return cls({name: np.frombuffer(data, like.dtype) for (name, like), data in pairs}, absent)


def missing_values(column: Column, rows: int) -> NDArray[Any]:
    return np.full(rows, np.nan) if column.is_number else np.full(rows, MISSING_CODE, np.int16)


def is_known(values: NDArray[Any]) -> NDArray[np.bool_]:
    known: NDArray[np.bool_]
    known = ~np.isnan(values) if values.dtype.kind == "f" else values != MISSING_CODE
    return known
