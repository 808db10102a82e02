"""Settling what a point or a comma means in a number column."""

from collections.abc import Collection

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hushrules.reading.cells import parse_number
from hushrules.reading.columns.choices import MAX_SPELLINGS, are_choices
from hushrules.reading.findings import Example, Findings, quoted
from hushrules.reading.sheet import RowNumbers, Sheet

Floats = NDArray[np.float64]

_MARK_NAMES = {".": "point", ",": "comma"}


class DecimalMarks:
    """A cell such as 1,234 waits until all of its column has been seen."""

    def __init__(self, name: str, stated: str, sheet: Sheet, findings: Findings) -> None:
        self.proofs: dict[str, Example] = {}  # decimal marks that some cell proves
        self._name = name
        self._stated = stated  # by the site file
        self._findings = findings
        self._implies_point = sheet.implies_decimal_point
        self._doubts: dict[str, Example] = {}
        self._doubtful: dict[str, list[NDArray[np.intp]]] = {".": [], ",": []}
        self._with_commas: set[str] = set()  # until there are too many to be lists of choices

    def add(self, frame: pl.DataFrame, rows: RowNumbers, start: int) -> None:
        """Takes the text, mark and is_doubtful of the column's cells from index `start` on."""
        for mark in _MARK_NAMES:
            marked = frame["mark"] == mark
            doubtful = (marked & frame["is_doubtful"]).arg_true()
            proofs = (marked & ~frame["is_doubtful"]).arg_true()
            for examples, found in ((self._doubts, doubtful), (self.proofs, proofs)):
                if len(found):
                    examples.setdefault(mark, Example(int(rows[found[0]]), frame["text"][found[0]]))
            if len(doubtful) and (self._stated or next(iter(self.proofs), "")) != mark:
                self._doubtful[mark].append(doubtful.to_numpy() + np.intp(start))
            if mark == "," and len(self._with_commas) <= MAX_SPELLINGS:
                self._with_commas.update(frame["text"].gather(proofs).unique()[: MAX_SPELLINGS + 1])

    @property
    def safe_dtype(self) -> type[pl.DataType]:
        """Text is skipped only where a cell such as 1.234 could not pass unnoticed."""
        if {self._stated, *self.proofs} - {""} == {"."}:
            return pl.Float64
        return pl.String if self.proofs or self._doubts else pl.Int64

    def settle(self, values: Floats, marks_in_table: Collection[str]) -> str:
        """Corrects the `values` that have a thousands separator, and returns the decimal mark."""
        mark = self._decimal_mark(values, set(marks_in_table))
        self._check_choices(values)
        for separator, example in self._doubts.items():
            if mark and separator != mark:
                thousands = np.concatenate(self._doubtful[separator])
                values[thousands] = np.round(values[thousands] * 1000)
                if not self._stated:
                    self._findings.notice(
                        f"in column {quoted(self._name)}, {quoted(example.text)} is read as "
                        f"{values[thousands[0]]:.0f}, since other numbers have a decimal "
                        f"{_MARK_NAMES[mark]}."
                    )
        return mark

    def _decimal_mark(self, values: Floats, marks_in_table: set[str]) -> str:
        """Empty if there is no telling, which is then a problem, or nothing depends on it."""
        mark = self._stated or min(self.proofs, key=self.proofs.__getitem__, default="")
        if clash := next((example for m, example in self.proofs.items() if m != mark), None):
            why = "the site file says" if self._stated else f"row {self.proofs[mark].row} shows"
            self._findings.cell_problem(
                self._name,
                clash.row,
                f"{quoted(clash.text)} does not fit the decimal {_MARK_NAMES[mark]} that {why}. "
                "Write all of the column's numbers the same way.",
            )
            return ""
        if mark or not self._doubts:
            return mark
        if self._doubts.keys() == {"."} and (
            marks_in_table == {"."} or (self._implies_point and not marks_in_table)
        ):
            return "."
        doubtful = sum(len(part) for parts in self._doubtful.values() for part in parts)
        if len(marks_in_table) == 1 and doubtful < np.count_nonzero(~np.isnan(values)):
            return marks_in_table.pop()
        separator, (row, text) = min(self._doubts.items(), key=lambda item: item[1])
        other = "," if separator == "." else "."
        self._findings.cell_problem(
            self._name,
            row,
            f"{quoted(text)} is ambiguous: it could have a thousands separator or a decimal "
            f'{_MARK_NAMES[separator]}. In a site file, set decimal = "{other}" to read it as '
            f'{text.replace(separator, "")}, or decimal = "{separator}" to read it as a fraction.',
        )
        return ""

    def _check_choices(self, values: Floats) -> None:
        """Where a decimal comma is foreign to the format, 1,3 may be choices 1 and 3."""
        if not self._implies_point or self._stated or self.proofs.keys() != {","}:
            return
        if len(self._with_commas) > MAX_SPELLINGS:
            return
        listed = [number.value for text in self._with_commas if (number := parse_number(text))]
        others = np.setdiff1d(values[~np.isnan(values)], listed)[: MAX_SPELLINGS + 1]
        if are_choices([*self._with_commas, *(f"{value:g}" for value in others)]):
            row, text = self.proofs[","]
            self._findings.cell_problem(
                self._name,
                row,
                f"{quoted(text)} may list several choices, or have a decimal comma. Make the "
                'column a category in the study, or set decimal = "," in a site file.',
            )
