"""A text file as blocks of whole lines, whatever its encoding and line ends."""

import io
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import BinaryIO, TextIO

from hushrules.base import limits
from hushrules.reading.findings import Findings
from hushrules.reading.sheet import HEAD_ROWS

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp932"]
_CELL_BOUNDARY = re.compile(rb'[\t\n\r,;"]')
_SAMPLE_BYTES = 1 << 18
_FIRST_BLOCK = 1 << 16  # characters; small, because columns are read as text until they settle
_BLOCK = 1 << 22


class TextFile:
    def __init__(
        self, opener: Callable[[], BinaryIO], size: int, encoding: str, findings: Findings
    ) -> None:
        self._opener = opener
        self._findings = findings
        self.encoding = encoding or self._likely_encoding()
        self.guessed_encoding = "" if encoding or "utf" in self.encoding else self.encoding
        with self._open() as file:
            self.head = list(islice(iter(lambda: self._line(file), ""), HEAD_ROWS))
        characters = sum(map(len, self.head)) or 1
        self.likely_rows = size * len(self.head) // characters
        if self.likely_rows > limits.MAX_FILE_ROWS:
            self._check_row_limit()

    def blocks(self, first_row: int) -> Iterator[tuple[str, bool]]:
        """Blocks that end with a line end, and whether each is the last, which is never tiny."""
        with self._open() as file:
            for _ in range(first_row - 1):
                self._line(file)
            block = file.read(_FIRST_BLOCK) + self._line(file)
            while len(following := file.read(_BLOCK)) >= _FIRST_BLOCK:
                yield block, False
                block = following + self._line(file)
            yield (block + following).rstrip("\n") + "\n", True

    def _open(self) -> TextIO:
        # Bytes that do not decode matter only in a cell that the study uses, which is refused.
        def text() -> TextIO:
            return io.TextIOWrapper(self._opener(), self.encoding, errors="replace")

        with text() as start:  # a compressed file cannot go back
            has_mark = start.read(1) == "\ufeff"
        file = text()
        file.read(has_mark)
        return file

    def _line(self, file: TextIO) -> str:
        line = file.readline(limits.MAX_LINE_LENGTH + 1)
        if len(line) > limits.MAX_LINE_LENGTH:
            raise self._findings.error(
                f"a line is longer than the limit of {limits.MAX_LINE_LENGTH:,} characters. "
                "Give a table with one row on each line."
            )
        return line

    def _likely_encoding(self) -> str:
        sample = self._bytes_beyond_ascii()
        if not sample:
            return "utf-8"
        from chardet import detect

        found = detect(sample, include_encodings=_ENCODINGS)["encoding"]
        if found is None:
            raise self._findings.error(
                "this is not text in a usual encoding. Save the table as CSV UTF-8, Excel or "
                'Parquet, or name the encoding in a site file, as in encoding = "windows-1250".'
            )
        return found.lower()

    def _bytes_beyond_ascii(self) -> bytes:
        """The first cells that show the encoding. Amid digits, a few words would go unnoticed."""
        with self._opener() as file:
            while block := file.read(_SAMPLE_BYTES):
                if b"\0" in block and 20 * block.count(0) > len(block):  # UTF-16 has no such cells
                    return block
                if not block.isascii():
                    cells = _CELL_BOUNDARY.split(block + file.readline(_SAMPLE_BYTES))
                    return b"".join({cell + b" ": None for cell in cells if not cell.isascii()})
        return b""

    def _check_row_limit(self) -> None:
        """Counts lines, far faster than parsing them."""
        lines = 0
        for block, _ in self.blocks(1):
            lines += block.count("\n")
            if lines > limits.MAX_FILE_ROWS + HEAD_ROWS:
                raise self._findings.too_many_rows(limits.MAX_FILE_ROWS)
