"""The rows of a table proper, without blank rows, ragged rows or the notes below it."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from hushrules.base.text import counted
from hushrules.reading.cells import is_missing, parse_number
from hushrules.reading.findings import Findings, quoted
from hushrules.reading.layout import Layout
from hushrules.reading.sheet import Batch, Expectation, Mask, is_blank
from hushrules.reading.sources import Source

_MAX_NOTE_ROWS = 50
PIECE_CELLS = 1 << 25


def pieces(
    source: Source, layout: Layout, wanted: Mapping[int, Expectation]
) -> Iterator[Iterator[Batch]]:
    """The batches in runs that fit in memory, if the source allows that. At least one."""
    batches = body(source, layout, wanted) if wanted else iter(())
    size = PIECE_CELLS // (len(wanted) + 1) if layout.sheet.is_divisible else np.inf
    has_more = True

    def piece() -> Iterator[Batch]:
        nonlocal has_more
        rows = 0
        for batch in batches:
            yield batch
            rows += len(batch.rows)
            if rows >= size and not batch.is_last:
                has_more = True
                return

    while has_more:
        has_more = False
        yield piece()


def body(source: Source, layout: Layout, wanted: Mapping[int, Expectation]) -> Iterator[Batch]:
    skipped = np.array(sorted(source.site.skip_rows), np.uint32)
    width = layout.width
    rows = 0
    for batch in layout.sheet.batches(layout.first_row, width, wanted):
        if len(skipped):
            batch = batch.keep(~np.isin(batch.rows, skipped))
        if layout.sheet.is_freehand:
            batch = batch.keep(~batch.blank_rows())
        if layout.sheet.is_freehand and batch.is_last:
            batch = _without_notes(batch, source.findings)
        if layout.sheet.is_delimited:
            batch = _without_ragged_rows(batch, layout, width, source.findings)
        rows += len(batch.rows)
        if rows > layout.sheet.max_rows:
            raise source.findings.too_many_rows(layout.sheet.max_rows)
        if len(batch.rows):
            yield batch


def _without_ragged_rows(batch: Batch, layout: Layout, width: int, findings: Findings) -> Batch:
    named = len(layout.names)
    if batch.lengths is None and width <= named:
        return batch
    lengths = np.full(len(batch.rows), width) if batch.lengths is None else batch.lengths
    ragged: Mask = lengths != width
    for at in range(named, width):
        ragged |= ~is_blank(batch.columns[at])
    for row, length in zip(batch.rows[ragged].tolist(), lengths[ragged].tolist(), strict=True):
        if length < width:
            lacking = layout.names[min(length, named - 1)]
            cause = f"it ends before column {quoted(lacking)}. Give it a cell for every column"
        else:
            cause = "it runs past the last column. Put quotes round a cell that holds the separator"
        findings.row_problem(
            "the number of cells in a row",
            row,
            f"this row has {counted(length, 'cell')} and should have "
            f"{named if length == width else width}: {cause}, or list the row under skip_rows "
            "in a site file.",
        )
    return batch.keep(~ragged)


def _without_notes(batch: Batch, findings: Findings) -> Batch:
    """Drops the closing rows that hold nothing like data and are set apart from it."""
    count = len(batch.rows)
    start = count
    while start > max(count - _MAX_NOTE_ROWS, 0) and _could_be_note(batch, start - 1):
        start -= 1
    while start < count and not _starts_notes(batch, start):
        start += 1
    if start == count:
        return batch
    findings.notice(
        f"skipped {counted(count - start, 'row')} of notes below the table, from row "
        f"{batch.rows[start]}: {quoted(' '.join(_texts(batch, start).values()))}."
    )
    return batch.keep(np.arange(count) < start)


def _texts(batch: Batch, index: int) -> dict[int, str]:
    cells = {at: column[index] for at, column in batch.columns.items()}
    return {at: str(cell) for at, cell in cells.items() if cell is not None and str(cell).strip()}


def _is_ragged(batch: Batch, index: int) -> bool:
    return batch.lengths is not None and bool(batch.lengths[index] != len(batch.columns))


def _could_be_note(batch: Batch, index: int) -> bool:
    texts = _texts(batch, index)
    if not _is_ragged(batch, index) and 2 * len(texts) > len(batch.columns):
        return False
    return not any(
        batch.columns[at].dtype != pl.String
        or parse_number(text)
        or is_missing(text)
        or (batch.columns[at][:index] == text).any()
        for at, text in texts.items()
    )


def _starts_notes(batch: Batch, index: int) -> bool:
    """A sparse row may still be data, so it must also break the table's pattern."""
    steps = np.diff(batch.rows[max(index - 2, 0) : index + 1]).tolist()
    if len(steps) == 2 and steps[0] == 1 < steps[1]:
        return True  # it follows a blank row
    texts = _texts(batch, index)
    if _is_ragged(batch, index):
        return not all(text.strip().isalnum() for text in texts.values())
    filled = np.sum([~is_blank(cells[:index]) for cells in batch.columns.values()], axis=0)
    return 3 * len(texts) <= len(batch.columns) and index > 0 and len(texts) < filled.min()
