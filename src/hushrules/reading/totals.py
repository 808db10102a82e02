"""Rows that look like data but are not: totals, and a header that comes again."""

from collections.abc import Collection, Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hushrules.reading.findings import Findings, quoted
from hushrules.reading.layout import Layout
from hushrules.reading.sheet import Batch, Mask, is_blank

_TOTAL = (
    r"(?i)^\W*(?:(?:grand |sub[- ]?)?tota(?:l|ls|le|ux|al)|(?:gesamt|zwischen)?summe|gesamt"
    r"|insgesamt|итого|合計|総計|小計|合计|总计|합계)\W*$"
)
# These are also ordinary values, so they count only once, and only at the foot.
_SUMMARY = (
    r"(?i)^\W*(?:total\b.*|.* total|sum|mean|average|avg|median|all|overall|mittelwert|moyenne"
    r"|somme|suma|計|平均)\W*$"
)
_FOOT_ROWS = 4
_REMEDY = (
    "Delete the row, or list it under skip_rows in a site file. If it is data, "
    "set check_totals = false there."
)


def check_labels(
    batch: Batch, unusual: Mask, categories: Collection[int], layout: Layout, findings: Findings
) -> None:
    """Finds rows labelled as totals, among the `unusual` ones that have no listed category."""
    at_foot = np.arange(len(batch.rows)) >= len(batch.rows) - _FOOT_ROWS * batch.is_last
    candidates, at_foot = batch.keep(unusual), at_foot[unusual]
    leads_row = np.ones(len(candidates.rows), bool)
    for at, cells in sorted(candidates.columns.items()):
        if cells.dtype == pl.String and (at in categories or leads_row.any()):
            labelled = _matches(cells, _TOTAL).copy()
            for index in np.flatnonzero(at_foot & _matches(cells, _SUMMARY)).tolist():
                labelled[index] |= (batch.columns[at] == cells[index]).sum() == 1
            for index in np.flatnonzero(labelled & (leads_row | (at in categories))).tolist():
                name = layout.names[at] if at < len(layout.names) else ""
                findings.row_problem(
                    "totals rows",
                    int(candidates.rows[index]),
                    f"this looks like a totals row: column {quoted(name)} says "
                    f"{quoted(cells[index])}. {_REMEDY}",
                )
        if leads_row.any():
            leads_row &= is_blank(cells)


def check_last_row(
    row: int, is_unusual: bool, numbers: Mapping[str, NDArray[np.float64]], findings: Findings
) -> None:
    """Finds an unlabelled totals row. One sum may be chance, unless the row is unusual too."""
    sums = [name for name, values in numbers.items() if _ends_in_its_sum(values)]
    known = sum(not np.isnan(values[-1]) for values in numbers.values())
    if len(sums) >= (1 if is_unusual else 2) and 3 * len(sums) >= known:
        findings.row_problem(
            "totals rows",
            row,
            f"this looks like a totals row: in column {quoted(sums[0])} it holds the sum of the "
            f"rows above. {_REMEDY}",
        )


def check_repeated_header(
    batch: Batch, unusual: Mask, wanted: Collection[int], layout: Layout, findings: Findings
) -> None:
    repeats = unusual.copy()
    for at in wanted:
        cells = batch.columns[at]
        if cells.dtype != pl.String or not repeats.any():
            return
        same = (
            cells.str.strip_chars(" \ufeff").str.to_lowercase() == layout.names[at].strip().lower()
        )
        repeats &= same.fill_null(False).to_numpy()
    for row in batch.rows[repeats].tolist():
        findings.row_problem(
            "repeated headers",
            row,
            "this row repeats the header. Delete it, or list it under skip_rows in a site file.",
        )


def _matches(cells: pl.Series, pattern: str) -> Mask:
    return cells.str.contains(pattern).fill_null(False).to_numpy()


def _ends_in_its_sum(values: NDArray[np.float64]) -> bool:
    last, above = values[-1], values[:-1]
    if len(above) < 3 or not np.isfinite(last):
        return False
    if not (last > max(np.fmax.reduce(above), 0) or last < min(np.fmin.reduce(above), 0)):
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        is_sum = np.isclose(np.nansum(above), last, rtol=1e-3, atol=0)
    return bool(is_sum and np.count_nonzero(np.abs(above) > 0) >= 3)
