"""Tables whose columns are already named and typed: data frames and Parquet files."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from hushrules.base.errors import InputError
from hushrules.reading.findings import Findings, quoted
from hushrules.reading.sheet import Batch, Expectation, Row, Sheet, row_numbers

_BATCH_CELLS = 1 << 23


class PolarsSheet(Sheet):
    is_freehand = False

    def __init__(
        self, frame: pl.LazyFrame, description: str, first_row: int, findings: Findings
    ) -> None:
        self._frame = frame
        self.description = description
        self.is_divisible = not findings.is_frame  # a frame's rows never touch the disk
        self._findings = findings
        self.head = [Row(first_row - 1, self._collect(frame.head(0)).columns)]
        self._height: int = self._collect(frame.select(pl.len())).item()
        self.likely_rows = self._height
        if self._height > self.max_rows:
            raise findings.too_many_rows(self.max_rows)

    def batches(
        self, first_row: int, width: int, wanted: Mapping[int, Expectation]
    ) -> Iterator[Batch]:
        frame = self._frame.select(pl.nth(list(wanted)))
        size = _BATCH_CELLS // max(len(wanted), 8)
        for start in range(0, self._height, size):
            count = min(size, self._height - start)
            part = self._collect(frame.slice(start, count))
            columns = dict(zip(wanted, map(as_cells, part), strict=True))
            yield Batch(
                row_numbers(first_row + start, count), columns, start + count == self._height
            )

    def _collect(self, query: pl.LazyFrame) -> pl.DataFrame:
        try:
            return query.collect()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            cause = quoted(str(error).partition("\n")[0])
            raise self._findings.error(
                f"it is damaged or incomplete ({cause}). Export it again."
            ) from None


class PandasSheet(Sheet):
    """Goes through NumPy, since neither pandas nor pyarrow is a dependency."""

    is_freehand = False
    description = "a pandas data frame"

    def __init__(self, frame: Any, findings: Findings) -> None:
        if len(frame) > self.max_rows:
            raise findings.too_many_rows(self.max_rows)
        levels = [name for name in frame.index.names if name is not None and name not in frame]
        self._frame = frame.reset_index(levels) if levels else frame
        self.head = [Row(-1, [str(name) for name in self._frame.columns])]

    def batches(
        self, first_row: int, width: int, wanted: Mapping[int, Expectation]
    ) -> Iterator[Batch]:
        columns, stored_numbers = {}, {}
        for at in wanted:
            column = self._frame.iloc[:, at]
            values = column.to_numpy()
            if values.dtype.kind in "fiub":
                columns[at] = as_cells(pl.Series(values, nan_to_null=True))
                continue
            cells = column.astype(object).where(column.notna(), None).tolist()
            columns[at] = as_text(cells)
            numbers = [cell if isinstance(cell, float) else None for cell in cells]
            stored_numbers[at] = pl.Series(numbers, dtype=pl.Float64)
        yield Batch(row_numbers(first_row, len(self._frame)), columns, True, stored_numbers)


def frame_sheet(frame: object, findings: Findings) -> Sheet:
    """Rows count from 0, as Python does."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return PolarsSheet(frame.lazy(), "a polars data frame", 0, findings)
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        return PandasSheet(frame, findings)
    raise InputError(
        f"Cannot read a table from a value of type {type(frame).__name__}. "
        "Give a path, or a pandas or polars DataFrame."
    )


def parquet_sheet(path: Path, partition: Mapping[str, str], findings: Findings) -> Sheet:
    """`partition` has columns that the file's folders give. The file's own come first."""
    frame = pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
    sheet = PolarsSheet(frame, "Parquet", 1, findings)
    if given := {n: pl.lit(v) for n, v in partition.items() if n not in sheet.head[0].cells}:
        return PolarsSheet(frame.with_columns(**given), "Parquet", 1, findings)
    return sheet


def as_cells(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if dtype in (pl.String, pl.Int64, pl.Float64):
        return column
    if dtype in (pl.Int8, pl.Int16, pl.Int32, pl.UInt8, pl.UInt16, pl.UInt32):
        return column.cast(pl.Int64)
    if dtype.is_float() or (isinstance(dtype, pl.Decimal) and dtype.scale):
        # Through text, a 32-bit 5.1 becomes the 5.1 of a CSV file and not 5.099999904.
        return column.cast(pl.String).cast(pl.Float64)
    if dtype.is_nested() or dtype in (pl.Binary, pl.Duration, pl.Object):
        return as_text(column.to_list())
    return column.cast(pl.String)


def as_text(cells: Sequence[object]) -> pl.Series:
    def text(cell: object) -> str:
        data = cell if isinstance(cell, bytes) else str(cell).encode(errors="surrogatepass")
        return data.decode(errors="replace")

    return pl.Series([None if cell is None else text(cell) for cell in cells], dtype=pl.String)
