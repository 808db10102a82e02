"""Reading a number column, batch by batch."""

from collections.abc import Collection, Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hushrules.base import limits
from hushrules.base.spelling import value_key
from hushrules.reading.cells import (
    DOUBTFUL_NUMBER,
    MISSING_WORDS,
    is_spreadsheet_error,
    parse_number,
    spreadsheet_error,
)
from hushrules.reading.columns.decimals import DecimalMarks, Floats
from hushrules.reading.columns.growing import GrowingArray
from hushrules.reading.columns.sentinels import sentinel_problem, sentinels
from hushrules.reading.columns.units import Units, parse_amount
from hushrules.reading.findings import Example, Findings, quoted
from hushrules.reading.sheet import Expectation, RowNumbers, Sheet, is_blank
from hushrules.reading.site_file import SiteColumn

_CONVERTED_DIGITS = 12  # so that 51 × 0.1 is the 5.1 of another site, not 5.1000000000000005


class NumberColumn:
    def __init__(self, name: str, own: SiteColumn, sheet: Sheet, findings: Findings) -> None:
        self.expectation = Expectation()
        self.marks = DecimalMarks(name, own.decimal, sheet, findings)
        self.units = Units(name, findings)
        self._name = name
        self._own = own
        self._findings = findings
        self._values = GrowingArray(np.float64, sheet.likely_rows)
        self._unreadable: dict[str, tuple[int, int]] = {}  # text: its first row and its count
        replacements = dict.fromkeys(own.missing, "") | own.recode
        self._words = dict.fromkeys(MISSING_WORDS, np.nan) | {
            value_key(old): _value(new)
            for old, new in replacements.items()
            if not parse_number(old)
        }
        self._codes = {old: new for old, new in replacements.items() if not np.isnan(_value(old))}
        self.mark = ""

    def add(self, cells: pl.Series, rows: RowNumbers, stored: pl.Series | None) -> None:
        if stored is not None:
            percentages = (stored.is_not_null() & cells.str.ends_with("%")).arg_true()
            if len(percentages):
                self.units.add("%", Example(int(rows[percentages[0]]), cells[percentages[0]]))
                self.units.explain(self._indices(percentages))
            cells = pl.select(pl.when(stored.is_null()).then(cells)).to_series()
        values = self._parse(cells, rows) if cells.dtype == pl.String else cells.cast(pl.Float64)
        if not np.isnan(self._words[""]):
            blanks = pl.Series(is_blank(cells)).arg_true()
            values = values.clone().scatter(blanks, self._words[""])
            self.units.explain(self._indices(blanks))
        if stored is not None:
            values = stored.fill_null(values)
        self._values.extend(values.to_numpy())

    def unconverted(self, marks_in_table: Collection[str]) -> Floats:
        """The numbers as the table means them, before the site's codes and units apply."""
        values = self._values.values
        self.mark = self.marks.settle(values, marks_in_table)
        return values

    def finish(self, values: Floats, rows: RowNumbers, allowed: tuple[float, ...]) -> Floats:
        for text, (row, count) in self._unreadable.items():
            self._findings.cell_problem(self._name, row, _not_a_number(text), count)
        recodes = [(self._holds(values, old), _value(new)) for old, new in self._codes.items()]
        for matches, new in recodes:
            values[matches] = new
            self.units.explain(np.flatnonzero(matches))
        self.units.check(values, rows)
        least = np.fmin.reduce(values, initial=np.inf)
        most = np.fmax.reduce(values, initial=-np.inf)
        self._check_sentinels(values, rows, least, most)
        if self._own.scale != 1 or self._own.offset:
            converted = pl.Series(values) * self._own.scale + self._own.offset
            values = converted.round_sig_figs(_CONVERTED_DIGITS).to_numpy(writable=True)
        values += 0.0  # -0 is 0
        if max(-least, most) * abs(self._own.scale) + abs(self._own.offset) > limits.MAX_MAGNITUDE:
            self._check_magnitudes(values, rows)
        if allowed:
            self._check_range(values, rows, *allowed)
        return values

    def _check_range(self, values: Floats, rows: RowNumbers, low: float, high: float) -> None:
        outside = np.flatnonzero((values < low) | (values > high))
        if len(outside):
            self._findings.cell_problem(
                self._name,
                int(rows[outside[0]]),
                f"{values[outside[0]]:g} is outside the study's range, {low:g} to {high:g}. "
                "Correct the cell, or in a site file convert the unit with scale or list the value "
                "under missing.",
                len(outside),
            )

    def _check_magnitudes(self, values: Floats, rows: RowNumbers) -> None:
        beyond = np.flatnonzero(np.abs(values) > limits.MAX_MAGNITUDE)
        if len(beyond):
            self._findings.cell_problem(
                self._name,
                int(rows[beyond[0]]),
                f"{values[beyond[0]]:g} is infinite or beyond the limit of "
                f"±{limits.MAX_MAGNITUDE:g}. Correct or empty the cell, or list the value under "
                "the column's missing in a site file.",
                len(beyond),
            )

    def _check_sentinels(self, values: Floats, rows: RowNumbers, least: float, most: float) -> None:
        if codes := unmeant_sentinels(self._own, values, (least, most)):
            found = np.flatnonzero(np.isin(values, codes))
            problem = sentinel_problem(codes)
            self._findings.cell_problem(self._name, int(rows[found[0]]), problem, len(found))

    def _indices(self, in_batch: pl.Series) -> NDArray[np.intp]:
        return in_batch.to_numpy() + np.intp(self._values.size)

    def _holds(self, values: Floats, code: str) -> NDArray[np.bool_]:
        """A code such as 9,999 is read as the column's cells are."""
        number = parse_number(code)
        is_grouped = number and number.is_doubtful and self.mark not in ("", number.mark)
        holds: NDArray[np.bool_] = values == (
            round(_value(code) * 1000) if is_grouped else _value(code)
        )
        return holds

    def _parse(self, cells: pl.Series, rows: RowNumbers) -> pl.Series:
        text = pl.col("text")
        frame = pl.DataFrame({"text": cells.str.strip_chars()}).with_columns(
            value=text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False),
            mark=pl.when(text.str.contains(",", literal=True))
            .then(pl.lit(","))
            .when(text.str.contains(".", literal=True))
            .then(pl.lit(".")),
            is_doubtful=text.str.contains(DOUBTFUL_NUMBER),
        )
        odd = (frame["value"].is_null() & (frame["text"] != "")).arg_true()
        if len(odd):
            frame = self._with_odd_cells(frame, odd, rows)
        self.marks.add(frame, rows, self._values.size)
        self.expectation.dtype = pl.String if self.units.examples else self.marks.safe_dtype
        return frame["value"]

    def _with_odd_cells(
        self, frame: pl.DataFrame, odd: pl.Series, rows: RowNumbers
    ) -> pl.DataFrame:
        """Fills in the cells that are not plain numbers, looking at each spelling once."""
        texts = pl.DataFrame({"text": frame["text"].gather(odd), "index": odd})
        spellings = texts.group_by("text", maintain_order=True).agg(pl.first("index"), pl.len())
        meanings = pl.DataFrame(
            list(self._meanings(spellings, rows)),
            schema={**frame.schema, "is_bare": pl.Boolean},
            orient="row",
        )
        filled = texts.join(meanings, on="text", maintain_order="left")
        is_explained = ~filled["is_bare"] & filled["value"].is_not_nan()
        self.units.explain(self._indices(odd.filter(is_explained)))
        return frame.with_columns(
            frame[name].scatter(odd, filled[name]) for name in ("value", "mark", "is_doubtful")
        )

    def _meanings(
        self, spellings: pl.DataFrame, rows: RowNumbers
    ) -> Iterator[tuple[str, float, str, bool, bool]]:
        """Each spelling's text, value, mark, is_doubtful and is_bare."""
        for text, index, count in spellings.iter_rows():
            if number := parse_number(text):
                yield text, *number, True
                continue
            value = self._words.get(value_key(text))
            if value is None and (amount := parse_amount(text)):
                self.units.add(amount[1], Example(int(rows[index]), text))
                yield text, *amount[0], False
                continue
            if value is None and (text in self._unreadable or len(self._unreadable) < 1000):
                row, earlier = self._unreadable.get(text, (int(rows[index]), 0))
                self._unreadable[text] = row, earlier + count
            elif value is not None and np.isnan(value) and np.isnan(self._words[""]):
                self.expectation.missing_word = text
            yield text, np.nan if value is None else value, "", False, False


def unmeant_sentinels(
    own: SiteColumn, values: Floats, extremes: tuple[float, float] | None = None
) -> list[float]:
    meant = {_value(new) for new in own.recode.values()}
    least, most = extremes or (values.min(), values.max())
    return [code for code in sentinels(values, least, most) if code not in meant]


def _value(code: str) -> float:
    """A number as a site file spells it; NaN for a word."""
    if number := parse_number(code):
        return number.value
    return float(code) if code.lower().lstrip("+-") in ("inf", "infinity") else np.nan


def _not_a_number(text: str) -> str:
    if is_spreadsheet_error(text):
        return f"{quoted(text)} {spreadsheet_error(text)}"
    return (
        f"{quoted(text)} is not a number. Correct or empty the cell, or in a site file list it "
        "under the column's missing or recode, or its row under skip_rows."
    )
