"""A site's table in parts, of which only one at a time need be in memory.

Every local sum is a function of one part, with results that add up exactly. So they are the same
however the rows are split, and wherever the parts are kept. A `Table` is its own only part.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from hushrules.study.table import Table, is_known

T = TypeVar("T")
U = TypeVar("U")


class Parts(Protocol):
    """There is always a part. Functions may be sent to other processes with all that they hold."""

    @property
    def rows(self) -> int: ...
    @property
    def absent(self) -> frozenset[str]: ...
    @property
    def notices(self) -> tuple[str, ...]: ...

    def total(self, work: Callable[[Table], T]) -> T:
        """The sum of the parts' results: integers, or arrays, tuples, lists or dicts of them."""

    def merged(self, work: Callable[[Table], T], merge: Callable[[list[T]], U]) -> U:
        """What `merge` makes of all the parts' results, which must fit in memory together."""

    def changed(self, change: Callable[[Table], Table]) -> "Parts":
        """The same parts after `change`, which is worked out once for each."""

    def regrouped(self, picks: Sequence[Callable[[Table], Table]]) -> "Parts":
        """With all rows in one part that the same one of `picks` takes. Each row has one pick."""

    def tables(self) -> Iterator[Table]:
        """Each part in order, in this process."""


def added(first: Any, second: Any) -> Any:
    if isinstance(first, dict):
        return {key: added(value, second[key]) for key, value in first.items()}
    if isinstance(first, tuple | list):
        sums = (added(*pair) for pair in zip(first, second, strict=True))
        return getattr(first, "_make", type(first))(sums)
    return first + second


class Span(NamedTuple):
    """Of a number column's known values."""

    known: int
    low: float
    high: float


def span(parts: Parts, column: str) -> Span:
    def own(part: Table) -> Span:
        values = part.columns[column]
        low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
        return Span(int(np.count_nonzero(is_known(values))), low, high)

    def widest(spans: list[Span]) -> Span:
        known, lows, highs = zip(*spans, strict=True)
        return Span(sum(known), min(lows), max(highs))

    return parts.merged(own, widest)


def joined(tables: Sequence[Table]) -> Table:
    first = tables[0]
    if len(tables) == 1:
        return first
    columns = {name: np.concatenate([t.columns[name] for t in tables]) for name in first.columns}
    return Table(columns, first.absent)


def whole(parts: Parts) -> Table:
    """All rows in memory, for the few steps that need them so."""
    return replace(joined(list(parts.tables())), notices=parts.notices)
