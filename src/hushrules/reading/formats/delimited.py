"""CSV and its kin. Polars parses each block that is provably regular, and `csv` the rest."""

import csv
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from hushrules.reading.cells import is_missing, parse_number
from hushrules.reading.findings import Findings
from hushrules.reading.formats.text_file import TextFile
from hushrules.reading.sheet import Batch, Expectation, Row, RowNumbers, Sheet, row_numbers

if TYPE_CHECKING:
    from _csv import Reader

# A tie goes to the earlier: commas and spaces also occur inside cells.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_QUOTED = re.compile(r'"[^"]*"')


class DelimitedSheet(Sheet):
    is_delimited = True

    def __init__(self, file: TextFile, separator: str, findings: Findings) -> None:
        self._file = file
        self._findings = findings
        self.separator = separator
        self.description = (
            f"{file.encoding} text, separated by {SEPARATORS.get(separator, repr(separator))}"
        )
        self.implies_decimal_point = separator == ","
        self.is_last_resort = separator == " "
        self.guessed_encoding = file.guessed_encoding
        self.likely_rows = file.likely_rows
        self.head = [row for row in self._split(file.head, 1) if row.filled]

    def starts_with_quote(self, row: Row) -> bool:
        return self._file.head[row.number - 1].startswith('"')

    def batches(
        self, first_row: int, width: int, wanted: Mapping[int, Expectation]
    ) -> Iterator[Batch]:
        unfinished = ""
        for block, is_last in self._file.blocks(first_row):
            text = unfinished + block
            if batch := self._regular_batch(text, first_row, width, wanted, is_last):
                unfinished = ""
                first_row = int(batch.rows[-1]) + 1 + _closing_blank_lines(text)
            else:
                lines = [line + "\n" for line in text.split("\n")[:-1]]
                batch, done = self._irregular_batch(lines, first_row, width, is_last)
                unfinished = "".join(lines[done:])
                first_row += done
            yield batch

    def _regular_batch(
        self, text: str, first: int, width: int, wanted: Mapping[int, Expectation], is_last: bool
    ) -> Batch | None:
        """The block, if each of its lines is empty or a row of `width` cells."""
        has_quotes = '"' in text
        if self.separator == " " or (has_quotes and not self._is_plainly_quoted(text)):
            return None
        data = text.encode()
        codes = np.frombuffer(data, np.uint8)
        rows = row_numbers(first, int(np.count_nonzero(codes == ord("\n"))))
        separators = int(np.count_nonzero(codes == ord(self.separator)))
        if separators < len(rows) * (width - 1) or has_quotes:
            data, rows = _without_empty_lines(data, rows)
        lines = len(rows)
        if not lines or separators < lines * (width - 1):
            return None
        for expected in (wanted, {}):
            frame = self._parse(data, width, expected)
            if frame is None or frame.height != lines:
                continue
            # Polars refuses a long row but pads a short one, which leaves a separator lacking.
            inside_cells = self._separators_inside(frame) if has_quotes else 0
            if separators - inside_cells != lines * (width - 1):
                return None
            batch = Batch(rows, dict(enumerate(frame)), is_last)
            # A row of NAs counts as a row, so it must not be mistaken for a blank one.
            if not (any(e.missing_word for e in expected.values()) and batch.blank_rows().any()):
                return batch
        return None

    def _is_plainly_quoted(self, text: str) -> bool:
        """Whether quotes only enclose whole one-line cells, where all parsers agree."""
        separator = f"\\x{ord(self.separator):02x}"
        cell = rf'"(?:[^"\n]|"")*"|[^"\n{separator}]*'
        return bool(pl.Series([text]).str.contains(rf"\A(?:(?:{cell})[\n{separator}])*\z")[0])

    def _separators_inside(self, frame: pl.DataFrame) -> int:
        counts = frame.select(pl.col(pl.String).str.count_matches(self.separator, literal=True))
        return sum(int(column.sum()) for column in counts)

    def _parse(
        self, data: bytes, width: int, expected: Mapping[int, Expectation]
    ) -> pl.DataFrame | None:
        schema = {str(at): expected.get(at, Expectation()).dtype for at in range(width)}
        words = {str(at): e.missing_word for at, e in expected.items() if e.missing_word}
        try:
            return pl.read_csv(
                data,
                has_header=False,
                separator=self.separator,
                schema=schema,
                null_values=words or None,
            )
        except (pl.exceptions.PolarsError, OSError):
            return None

    def _irregular_batch(
        self, lines: list[str], first: int, width: int, is_last: bool
    ) -> tuple[Batch, int]:
        """The block's rows, and how many lines they take: a quoted cell may run on past them."""
        rows = []
        done = len(lines)
        for row in self._split(lines, first):
            if row.cells:
                content = "".join(row.cells)
                start = row.number - first
                spanned = lines[start : start + 1 + content.count("\n")]
                if len(spanned) > 1 and self._are_rows(spanned, row.cells, width):
                    self._findings.row_problem(
                        "quotes",
                        row.number,
                        f'a quote (") here joins lines {row.number} to '
                        f"{row.number + len(spanned) - 1} into one cell, but they look like rows "
                        "of the table. Remove the quotes, or replace ditto marks with their value. "
                        "If it is one cell, take out its line breaks.",
                    )
                elif content.strip():
                    rows.append(row)
            elif not is_last and _runs_on(lines, row.number - first, self.separator):
                done = row.number - first
                break
            else:
                self._findings.row_problem(
                    "quotes",
                    row.number,
                    'a cell opens with a quote (") that is not closed properly, or has over '
                    f"{csv.field_size_limit():,} characters. Close or remove the quote, and write "
                    "a quote inside a quoted cell twice.",
                )
        padding = [""] * width
        cells = [row.cells if len(row.cells) == width else (row.cells + padding) for row in rows]
        columns = list(islice(zip(*cells, strict=False), width)) or [()] * width
        batch = Batch(
            np.array([row.number for row in rows], np.uint32),
            {at: pl.Series(column, dtype=pl.String) for at, column in enumerate(columns)},
            is_last,
            lengths=np.array([len(row.cells) for row in rows], np.int64),
        )
        return batch, done

    def _are_rows(self, lines: list[str], joined: list[str], width: int) -> bool:
        """Whether `lines`, which quotes make the one row `joined`, have the table's shape."""
        full = [line for line in lines if line.count(self.separator) >= width - 1]
        if len(full) < 2 or width < 2:
            return False
        numbers = [at for at, cell in enumerate(joined[:width]) if parse_number(cell)]
        fitting = 0
        for line in full:
            bare = _QUOTED.sub(lambda cell: cell[0].replace(self.separator, ""), line)
            cells = bare.replace('"', "").split(self.separator if self.separator != " " else None)
            fitting += len(cells) == width and all(
                parse_number(cells[at]) or is_missing(cells[at]) for at in numbers
            )
        # Without numbers, a remark with a comma in each line is too like a narrow table.
        return fitting >= 2 if numbers else fitting == len(lines) and fitting * width > 4

    def _split(self, lines: list[str], first: int) -> Iterator[Row]:
        """The rows in `lines`. One whose quotes cannot be followed has no cells."""
        start = 0
        while start < len(lines):
            offset = start
            reader = _strict_reader(lines, offset, self.separator)
            try:
                for cells in reader:
                    yield Row(first + start, cells or [""])
                    start = offset + reader.line_num
            except csv.Error:
                yield Row(first + start, _loosely_quoted(lines[start], self.separator))
                start += 1


def _without_empty_lines(data: bytes, rows: RowNumbers) -> tuple[bytes, RowNumbers]:
    codes = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(codes == ord("\n"))
    is_empty = np.diff(ends, prepend=-1) == 1
    if not is_empty.any():
        return data, rows
    return np.delete(codes, ends[is_empty]).tobytes(), rows[~is_empty]


def _closing_blank_lines(text: str) -> int:
    return len(text) - len(text.rstrip("\n")) - 1 if text.endswith("\n\n") else 0


def _loosely_quoted(line: str, separator: str) -> list[str]:
    """The cells of a line such as `"a" ,"b" `, which strict parsing refuses."""
    if line.count('"') % 2 or len(line) > csv.field_size_limit():
        return []
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _strict_reader(lines: list[str], start: int, separator: str) -> "Reader":
    rest = (lines[index] for index in range(start, len(lines)))
    return csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)


def _runs_on(lines: list[str], start: int, separator: str) -> bool:
    """Whether the row at `start` is still inside quotes where the lines end."""
    try:
        next(_strict_reader(lines, start, separator))
    except csv.Error as error:
        return "unexpected end" in str(error)
    return False
