"""What every kind of source offers: a look at its first rows, then its rows in batches."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hushrules.base import limits

HEAD_ROWS = 200  # the header must be among them

RowNumbers = NDArray[np.uint32]
Mask = NDArray[np.bool_]


class Row(NamedTuple):
    number: int  # as an editor or a spreadsheet shows it
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell.strip()]


@dataclass
class Expectation:
    """What a column has held so far, which lets a source parse it without going through text."""

    dtype: type[pl.DataType] = pl.String
    missing_word: str | None = None
    tells_blanks: bool = False  # an empty cell is a value, so one that is declared missing is not


@dataclass(frozen=True)
class Batch:
    """Consecutive rows. Columns are keyed by position, and are text, Int64 or Float64."""

    rows: RowNumbers
    columns: dict[int, pl.Series]
    is_last: bool
    # In a column of text, the cells that the source stores as numbers.
    stored_numbers: dict[int, pl.Series] = field(default_factory=dict)
    lengths: NDArray[np.int64] | None = None  # cells per row, where rows can differ

    def keep(self, mask: Mask) -> "Batch":
        if mask.all():
            return self
        wanted = pl.Series(mask)
        return replace(
            self,
            rows=self.rows[mask],
            columns={at: cells.filter(wanted) for at, cells in self.columns.items()},
            stored_numbers={at: cells.filter(wanted) for at, cells in self.stored_numbers.items()},
            lengths=None if self.lengths is None else self.lengths[mask],
        )

    def blank_rows(self) -> Mask:
        blank = np.ones(len(self.rows), bool)
        for cells in self.columns.values():
            blank &= is_blank(cells)
            if not blank.any():
                break
        return blank


class Sheet(ABC):
    """One way to see a source as a grid: a worksheet, or a text file split at one separator."""

    description: str
    head: list[Row]  # without blank rows
    likely_rows = 0
    name: str = ""  # of a worksheet
    is_freehand = True  # may have titles, notes and blank rows
    is_divisible = False  # need not fit in memory, since no check needs all of its rows at once
    is_delimited = False  # every row should have as many cells as the header
    is_last_resort = False  # spaces split any text, so they count only if nothing else does
    implies_decimal_point = True  # 1.234 is a fraction unless the table shows otherwise
    guessed_encoding = ""  # unless it is a Unicode one
    # By position, where the format has them: what each column is, and what its codes stand for.
    descriptions: Mapping[int, str] = {}
    labels: Mapping[int, Mapping[str, str]] = {}

    @property
    def max_rows(self) -> int:
        return limits.MAX_ROWS if self.is_divisible else limits.MAX_FILE_ROWS

    def starts_with_quote(self, row: Row) -> bool:
        return False

    @abstractmethod
    def batches(
        self, first_row: int, width: int, wanted: Mapping[int, Expectation]
    ) -> Iterator[Batch]:
        """The rows from `first_row` on, with at least the `wanted` columns.

        The expectations may change between batches.
        """


def is_blank(cells: pl.Series) -> Mask:
    if cells.dtype == pl.String:
        return (cells.str.strip_chars() == "").fill_null(True).to_numpy()
    return cells.is_null().to_numpy()


def row_numbers(first: int, count: int) -> RowNumbers:
    return np.arange(first, first + count, dtype=np.uint32)
