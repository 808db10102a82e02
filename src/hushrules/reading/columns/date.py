"""Reading a date column as days since 1970. A time of day is dropped, and so is its zone."""

import datetime
import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hushrules.base.spelling import value_key
from hushrules.reading.cells import (
    MISSING_WORDS,
    MONTH,
    as_ascii,
    is_spreadsheet_error,
    spreadsheet_error,
)
from hushrules.reading.columns.growing import GrowingArray
from hushrules.reading.findings import Example, Findings, quoted
from hushrules.reading.sheet import RowNumbers, Sheet
from hushrules.reading.site_file import SiteColumn

_TIME = (
    r"(?i)(?:,? +|[t:])\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:[a-z]{1,5}|[+-][\d:]+)?$"
)
_YEAR_FIRST = r"^(\d{4})(?:[-/.年](\d\d?)[-/.月](\d\d?)日?|(\d\d)(\d\d)(?:\.0)?)$"
_NAMED_MONTH = rf"(?i)^(?:\d\d?[-. ]*{MONTH}[-., ]*|{MONTH}\.? \d\d?,? )\d{{4}}$"
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d\d(?:\d\d)?)")
# What spreadsheets and databases show for no date at all.
_PLACEHOLDERS = [
    datetime.date(*day) for day in ((1753, 1, 1), (1899, 12, 30), (1899, 12, 31), (1900, 1, 1))
]
_YEARS = (1000, 2999)
_MAX_WRONG = 1000


class DateColumn:
    def __init__(self, name: str, own: SiteColumn, sheet: Sheet, findings: Findings) -> None:
        self._name = name
        self._format = own.date_format
        self._findings = findings
        self._days = GrowingArray(np.float64, sheet.likely_rows)
        replacements = dict.fromkeys((*MISSING_WORDS, "nat", *own.missing), "") | own.recode
        self._replacements = {_key(old): new for old, new in replacements.items()}
        self._wrong: dict[str, tuple[int, int, bool]] = {}  # first row, count, whether a date
        self._has_format = False
        self._swappable: Example | None = None  # a year-first cell beside those in `date_format`
        self._has_late_day = False

    def add(self, cells: pl.Series, rows: RowNumbers) -> None:
        texts = cells.cast(pl.String).fill_null("").str.strip_chars()
        # A format with a time in it needs the whole cell. Otherwise many cells share a day.
        texts = texts if re.search("%[HITR]", self._format) else texts.str.replace(_TIME, "")
        frame = pl.DataFrame({"text": texts, "row": rows})
        spellings = frame.group_by("text", maintain_order=True).agg(pl.first("row"), pl.len())
        read = self._parse(spellings)
        self._note(read)
        days = frame.join(read.select("text", "date"), on="text", maintain_order="left")["date"]
        self._days.extend(days.cast(pl.Int32).cast(pl.Float64).to_numpy())

    def finish(self) -> NDArray[np.float64]:
        unordered = [text for text in self._wrong if _YEAR_LAST.fullmatch(text)]
        if unordered and not self._format:
            row = self._wrong[unordered[0]][0]
            self._findings.cell_problem(self._name, row, _format_wanted(unordered))
            self._wrong = {t: at for t, at in self._wrong.items() if t not in unordered}
        for text, (row, count, is_date) in self._wrong.items():
            self._findings.cell_problem(self._name, row, self._problem(text, is_date), count)
        if self._has_format and self._swappable and not self._has_late_day:
            self._findings.cell_problem(
                self._name,
                self._swappable.row,
                f"{quoted(self._swappable.text)} is not written like the column's other dates, "
                "and no such cell has a day past the 12th, so a spreadsheet may have swapped day "
                "and month. Export the table again with all its dates in one form.",
            )
        return self._days.values

    def _parse(self, spellings: pl.DataFrame) -> pl.DataFrame:
        text, day = pl.col("clean"), pl.col("clean").str.replace(_TIME, "")
        parts = day.str.replace(_YEAR_FIRST, "${1}-${2}${4}-${3}${5}")
        named = [
            day.str.replace(r"(?i)([a-z]{3})[a-z]*", "${1}")
            .str.replace_all(r"[-., ]+", " ")
            .str.to_date(form, strict=False, cache=False)
            for form in ("%d %b %Y", "%d%b%Y", "%b %d %Y")
        ]
        plain = pl.when(day.str.contains(_YEAR_FIRST)).then(
            parts.str.to_date("%Y-%m-%d", strict=False, cache=False)
        )
        stated = text.str.to_date(self._format, strict=False) if self._format else None
        return spellings.with_columns(clean=self._cleaned(spellings["text"])).with_columns(
            stated=pl.lit(None, pl.Date) if stated is None else stated,
            plain=plain,
            date=pl.coalesce(
                stated, plain, pl.when(day.str.contains(_NAMED_MONTH)).then(pl.coalesce(named))
            ),
        )

    def _cleaned(self, texts: pl.Series) -> pl.Series:
        """In ASCII, with the site's codes replaced. A missing one is empty."""
        odd = texts.filter(texts.str.contains(r"[^ -~]"))
        texts = texts.replace(odd, pl.Series([as_ascii(text) for text in odd], dtype=pl.String))
        keys = texts.str.replace(_TIME, "").str.replace(r"^(-?\d+)\.0+$", "${1}").str.to_lowercase()
        return keys.replace_strict(self._replacements, default=texts, return_dtype=pl.String)

    def _note(self, read: pl.DataFrame) -> None:
        date = pl.col("date")
        is_wrong = ~date.dt.year().is_between(*_YEARS) | date.is_in(_PLACEHOLDERS)
        if "%y" in self._format:  # the century is a guess
            is_wrong |= pl.col("stated").is_not_null() & (date > datetime.date.today())
        wrong = read.filter(is_wrong.fill_null(True) & (pl.col("clean") != "")).head(_MAX_WRONG)
        for text, row, count, day in wrong.select("text", "row", "len", date.is_null()).iter_rows():
            if text in self._wrong or len(self._wrong) < _MAX_WRONG:
                first, earlier, _ = self._wrong.get(text, (row, 0, False))
                self._wrong[text] = first, earlier + count, not day
        self._has_format |= read["stated"].is_not_null().any()
        others = read.filter(pl.col("stated").is_null() & pl.col("plain").is_not_null())
        self._has_late_day |= (others["date"].dt.day() > 12).any()
        swappable = others.filter(date.dt.day() != date.dt.month())
        if len(swappable) and not self._swappable:
            self._swappable = Example(swappable["row"][0], swappable["text"][0])

    def _problem(self, text: str, is_date: bool) -> str:
        if is_spreadsheet_error(text):
            return f"{quoted(text)} {spreadsheet_error(text)}"
        remedy = "Correct or empty the cell, or list it under the column's missing in a site file."
        if is_date:
            return f"{quoted(text)} stands for no date, or its century is unclear. {remedy}"
        if self._format:
            return f"{quoted(text)} is not a date of the form {quoted(self._format)}. {remedy}"
        if re.fullmatch(r"\d{5}(\.\d+)?", text):
            return (
                f"{quoted(text)} is a number, perhaps of days since some start. Format the column "
                "as dates in the program that wrote it, and export it again."
            )
        return (
            f"{quoted(text)} is not a date like 2025-12-31. {remedy} If all are written so, give "
            'their form there, as in date_format = "%d.%m.%Y".'
        )


def _key(code: str) -> str:
    return value_key(re.sub(_TIME, "", code.strip()))


def _format_wanted(texts: list[str]) -> str:
    """Even a 13th is not taken as proof, or next month's file could be read the other way."""
    dates = [match for text in texts if (match := _YEAR_LAST.fullmatch(text))]
    mark, year = dates[0][2], "%Y" if len(dates[0][4]) == 4 else "%y"
    orders = {3: ("%d", "%m", year), 1: ("%m", "%d", year)}  # by where the month stands
    fitting = [order for at, order in orders.items() if all(int(d[at]) <= 12 for d in dates)]
    lines = [f'date_format = "{mark.join(order)}"' for order in fitting or orders.values()]
    return (
        f"in dates such as {quoted(texts[0])}, day and month could be swapped. "
        f"Put {' or '.join(lines)} in a site file, at the top or under the column."
    )
