"""Parts that wait on disk, in files without a name.

No other user can open such a file, and the system frees it however this process ends.
"""

import mmap
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from hushrules.base.errors import InputError
from hushrules.base.text import printable
from hushrules.study.parts import added, joined
from hushrules.study.table import Table

T = TypeVar("T")
U = TypeVar("U")

PART_CELLS = 1 << 23
_FILE_BYTES = 1 << 30  # few files are open, and yet those that no part needs are soon freed
_ALIGNMENT = 64


class _Spill:
    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self.size = 0
        weakref.finalize(self, self.file.close)

    def append(self, data: memoryview) -> int:
        start = self.size = self.file.seek(self.size + _ALIGNMENT - self.size % _ALIGNMENT)
        while self.size < start + len(data):
            self.size += self.file.write(data[self.size - start :])
        return start


class _Column(NamedTuple):
    spill: _Spill
    offset: int
    dtype: np.dtype[Any]
    rows: int


_writing = threading.Lock()
_unfilled: "weakref.WeakSet[_Spill]" = weakref.WeakSet()


def _written(values: NDArray[Any]) -> _Column | NDArray[Any]:
    if not len(values):
        return values.copy()  # a mapping cannot be empty
    try:
        with _writing:
            spill = next(iter(_unfilled), None) or _Spill()
            offset = spill.append(np.ascontiguousarray(values).data.cast("B"))
            (_unfilled.add if spill.size < _FILE_BYTES else _unfilled.discard)(spill)
    except OSError as error:
        raise InputError(
            f"Cannot keep the table's parts in {printable(tempfile.gettempdir())}: "
            f"{error.strerror}. Make room there, or set TMPDIR to a folder on a larger disk."
        ) from None
    return _Column(spill, offset, values.dtype, len(values))


@dataclass(frozen=True)
class _Part:
    columns: dict[str, _Column | NDArray[Any]]
    absent: frozenset[str]
    rows: int

    @classmethod
    def of(cls, table: Table) -> "_Part":
        columns = {name: _written(values) for name, values in table.columns.items()}
        return cls(columns, table.absent, table.rows)

    def load(self) -> Table:
        """Only the pages that are looked at take memory, and only while the table is in use."""
        spills = {column.spill for column in self.columns.values() if isinstance(column, _Column)}
        maps = {s: mmap.mmap(s.file.fileno(), 0, access=mmap.ACCESS_READ) for s in spills}
        columns = {
            name: np.frombuffer(maps[c.spill], c.dtype, c.rows, c.offset)
            if isinstance(c, _Column)
            else c
            for name, c in self.columns.items()
        }
        return Table(columns, self.absent)

    def changed(self, change: Callable[[Table], Table]) -> "_Part":
        """A column that stays as it is is not written again."""
        after = change(before := self.load())
        columns = {
            name: self.columns[name] if values is before.columns.get(name) else _written(values)
            for name, values in after.columns.items()
        }
        return _Part(columns, after.absent, after.rows)

    def __reduce__(self) -> tuple[Any, ...]:
        """When Dask moves a part, the other worker stores it likewise."""
        return _Part.of, (self.load(),)


@dataclass(frozen=True)
class StoredParts:
    """Implements `Parts`."""

    parts: Sequence[_Part]
    notices: tuple[str, ...] = ()

    @classmethod
    def of(cls, tables: Iterable[Table]) -> "StoredParts":
        return cls(list(map(_Part.of, tables)))

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts)

    @property
    def absent(self) -> frozenset[str]:
        return self.parts[0].absent

    def total(self, work: Callable[[Table], T]) -> T:
        return reduce(added, map(work, self.tables()))

    def merged(self, work: Callable[[Table], T], merge: Callable[[list[T]], U]) -> U:
        return merge(list(map(work, self.tables())))

    def changed(self, change: Callable[[Table], Table]) -> "StoredParts":
        return StoredParts([part.changed(change) for part in self.parts])

    def regrouped(self, picks: Sequence[Callable[[Table], Table]]) -> "StoredParts":
        return StoredParts.of(self.merged(pick, joined) for pick in picks)

    def tables(self) -> Iterator[Table]:
        return (part.load() for part in self.parts)


def evened(tables: Iterable[Table]) -> Iterator[Table]:
    """The same rows in parts of PART_CELLS, however large or small the files are. At least one."""
    waiting: list[Table] = []
    rows = 0
    for table in tables:
        size, start = max(PART_CELLS // len(table.columns), 1), 0
        while rows + table.rows - start > size:
            yield joined([*waiting, table.take(slice(start, start + size - rows))])
            waiting, start, rows = [], start + size - rows, 0
        waiting.append(table.take(np.arange(start, table.rows)))  # a copy lets the file's rows go
        rows += table.rows - start
        del table
    yield joined(waiting)
