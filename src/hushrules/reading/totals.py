"""Rows that look like data but are not: totals, summaries, and a header that comes again."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise
from statistics import median_low

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hushrules.base.spelling import value_key
from hushrules.base.text import counted
from hushrules.reading.findings import Findings, quoted
from hushrules.reading.layout import Layout
from hushrules.reading.sheet import Batch, Mask, RowNumbers, is_blank
from hushrules.reading.sources import Source

Floats = NDArray[np.float64]

_TOTAL_WORD = (
    r"(?:(?:grand |sub[- ]?|sous-)?tota(?:l|ls|le|ux|al)|(?:gesamt|zwischen)?summe|gesamt"
    r"|gesamtergebnis|insgesamt|итого|合計|総計|小計|合计|总计|합계)"
)
# Labels, from those that are never data to those that are often so.
_TOTAL = rf"(?i)^\W*{_TOTAL_WORD}\W*$"
_SUMMARY = (
    rf"(?i)\b{_TOTAL_WORD}\b|(?:^|\s)\W*(?:sum|mean|average|avg|median|overall|result|ergebnis"
    r"|mittelwert|durchschnitt|moyenne|somme|suma|promedio|計|集計|平均)\W*$"
)
_STATISTIC = (
    r"(?i)^\W*(?:all|n|count|anzahl|min(?:imum)?|max(?:imum)?|range|mode|var(?:iance)?|iqr|q[1-3]"
    r"|s\.?[de]|sem|std?\.? ?(?:dev|err)?|standard (?:deviation|error)|stabw|(?:25|50|75)%)\W*$"
)
_MAX_SUSPECTS = 5_000
_NEARBY = 100


def is_summary_label(text: str) -> bool:
    return bool(re.search(_SUMMARY, text))


class Totals:
    """Finds totals by their labels and by arithmetic.

    A row is bare if none of its category cells holds a value, and partial if some cell does not.
    """

    def __init__(
        self, source: Source, layout: Layout, categories: Collection[int], listed: Collection[str]
    ) -> None:
        """`categories` are the category columns' positions, and `listed` their values."""
        self._source = source
        self._categories = categories
        self._listed = set(map(value_key, listed))
        self._usual_cells = median_low([len(row.filled) for row in layout.sample] or [0])
        self._bare: list[Mask] = []
        self._partial: list[Mask] = []
        self._count = 0
        # By the row's index in the table:
        self._labels: dict[int, str] = {}
        self._found: set[int] = set()

    def add(self, batch: Batch, bare: Mask, partial: Mask) -> None:
        for index, at in self._labelled(batch, bare, partial):
            label: str = batch.columns[at][index]
            if bare[index] and self._is_plain_total(batch, index, at):
                self._found.add(self._count + index)
            elif len(self._labels) >= _MAX_SUSPECTS and index < len(bare) - _NEARBY:
                continue
            self._labels.setdefault(self._count + index, label)
        self._bare.append(bare)
        self._partial.append(partial)
        self._count += len(bare)

    def finish(self, rows: RowNumbers, numbers: Mapping[str, Floats], is_freehand: bool) -> None:
        """Names them all at once, so that one remedy is enough."""
        if not len(rows):
            return
        bare, sums = np.concatenate(self._bare), {}
        if is_freehand:
            sums = self._find_sums(np.concatenate(self._partial), bool(bare[-1]), numbers)
            self._find_means(numbers)
        self._find_foot(bare)
        if not self._found:
            return
        first = min(self._found)
        if first in self._labels:
            why = f"it says {quoted(self._labels[first])}"
        else:
            why = f"in column {quoted(sums[first])} it holds the sum of other rows"
        found = rows[sorted(self._found)].tolist()
        also = f" The same goes for {counted(len(found) - 1, 'later row')}." if found[1:] else ""
        self._source.findings.rows_problem(
            found,
            f"this looks like a totals row: {why}.{also} Delete such rows, or put skip_rows = "
            f"{sorted({*found, *self._source.site.skip_rows})} in a site file. If they are data, "
            "set check_totals = false there.",
        )

    def _labelled(self, batch: Batch, bare: Mask, partial: Mask) -> Iterator[tuple[int, int]]:
        """Each label's row and column. It leads its row, or stands in a category column."""
        leads_row = np.ones(len(bare), bool)
        at_foot = bare & (np.arange(len(bare)) >= len(bare) - _NEARBY * batch.is_last)
        for at, cells in sorted(batch.columns.items()):
            wanted = partial if at in self._categories else leads_row
            if cells.dtype == pl.String and wanted.any():
                yield from ((index, at) for index in _matching(cells, wanted, _SUMMARY))
                for index in _matching(cells, wanted & at_foot, _STATISTIC):
                    if (cells == cells[index]).sum() == 1:  # N for north comes often
                        yield index, at
            if leads_row.any():
                leads_row &= is_blank(cells)

    def _is_plain_total(self, batch: Batch, index: int, label_at: int) -> bool:
        """Whether its label says so, or nearly does in a row with few cells and no other word."""
        label = batch.columns[label_at][index]
        if value_key(label) in self._listed or not is_summary_label(label):
            return False
        if re.search(_TOTAL, label):
            return True
        if all(at == label_at for at in self._categories):
            return False
        cells = [cells[index] for at, cells in batch.columns.items() if at != label_at]
        filled = [str(cell).strip() for cell in cells if cell is not None and str(cell).strip()]
        return len(filled) + 1 < self._usual_cells and not any(c[0].isalpha() for c in filled)

    def _find_sums(
        self, partial: Mask, is_last_bare: bool, numbers: Mapping[str, Floats]
    ) -> dict[int, str]:
        """Finds rows that add up those above or below, and returns a column in which each does."""
        last = len(partial) - 1
        suspects = sorted({*self._found, *self._outsized(partial, numbers), last})
        columns: dict[int, str] = {}
        start = 0
        for at, following in zip(suspects, [*suspects[1:], last + 1], strict=True):
            blocks: list[slice | Mask] = [slice(start, at), slice(at + 1, following)]
            if following == last:  # which may well be a row of the last group
                blocks.append(slice(at + 1, None))
            if at == last and self._found:
                blocks.append(~np.isin(np.arange(last + 1), [*self._found, last]))
            known = sum(not np.isnan(values[at]) for values in numbers.values())
            # One sum may be chance, unless the row stands out in another way too.
            needed = 1 if at in self._labels or (at == last and is_last_bare) else 2
            for block in blocks:
                sums = [name for name, v in numbers.items() if _is_sum(v[at], v[block])]
                if len(sums) >= needed and 3 * len(sums) >= known:
                    self._found.add(at)
                    columns[at] = sums[0]
            if at in self._found:
                start = at + 1
        return columns

    def _outsized(self, partial: Mask, numbers: Mapping[str, Floats]) -> list[int]:
        """The partial or labelled rows that exceed all the others in some column."""
        is_odd = partial.copy()
        is_odd[list(self._labels)] = True
        if is_odd.all() or not is_odd.any():
            return []
        indices = np.flatnonzero(is_odd)
        is_outsized = np.zeros(len(indices), bool)
        for values in numbers.values():
            is_outsized |= values[indices] > np.fmax.reduce(values[~is_odd])
        return indices[is_outsized][:_MAX_SUSPECTS].tolist()

    def _find_means(self, numbers: Mapping[str, Floats]) -> None:
        """One row among many that say "average" may be a mean by chance, but not most of them."""
        labelled = sorted(self._labels.keys() | self._found)
        blocks = [(a + 1, at) for a, at in pairwise([-1, *labelled]) if at not in self._found]
        means = []
        for start, at in blocks:
            known = [values for values in numbers.values() if not np.isnan(values[at])]
            if len(known) > 1 and all(_is_mean(values[at], values[start:at]) for values in known):
                means.append(at)
        if 2 * len(means) >= len(blocks):
            self._found.update(means)

    def _find_foot(self, bare: Mask) -> None:
        """The closing run of bare rows, from its first label on.

        Without categories every row is bare, so each must have a label.
        """
        counts = Counter(self._labels.values())
        first = len(bare)
        for at in range(len(bare) - 1, max(len(bare) - _NEARBY, 0) - 1, -1):
            label = self._labels.get(at, "")
            if at in self._found or (
                bare[at] and counts[label] == 1 and value_key(label) not in self._listed
            ):
                first = at
            elif not (self._categories and bare[at]):
                break
        self._found.update(range(first, len(bare)))


def check_repeated_header(
    batch: Batch, bare: Mask, wanted: Collection[int], layout: Layout, findings: Findings
) -> None:
    repeats = bare.copy()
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


def _matching(cells: pl.Series, wanted: Mask, pattern: str) -> list[int]:
    if not wanted.any():
        return []
    found = cells.filter(pl.Series(wanted)).str.contains(pattern).arg_true().to_numpy()
    return np.flatnonzero(wanted)[found[-_MAX_SUSPECTS:]].tolist() if len(found) else []


def _is_sum(value: float, others: Floats) -> bool:
    if len(others) < 3 or not np.isfinite(value):
        return False
    for part in (others[-_NEARBY:], others):  # the first spares most suspects a long sum
        if not (value > max(np.fmax.reduce(part), 0) or value < min(np.fmin.reduce(part), 0)):
            return False
    with np.errstate(over="ignore", invalid="ignore"):
        is_sum = np.isclose(np.nansum(others), value, rtol=1e-3, atol=0)
    return bool(is_sum and np.count_nonzero(np.abs(others) > 0) >= 3)


def _is_mean(value: float, others: Floats) -> bool:
    known = others[np.isfinite(others)]
    return len(known) >= 3 and bool(np.isclose(known.mean(), value, rtol=2e-3, atol=0))
