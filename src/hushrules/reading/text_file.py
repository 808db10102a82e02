"""A text file as blocks of whole lines, whatever its encoding and line ends."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

from hushrules import limits
from hushrules.reading.findings import Findings
from hushrules.reading.sheet import HEAD_ROWS

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp932"]
_SAMPLE_BYTES = 1 << 18
_FIRST_BLOCK = 1 << 16  # characters; small, because columns are read as text until they settle
_BLOCK = 1 << 22


class TextFile:
    def __init__(self, path: Path, encoding: str, findings: Findings) -> None:
        self._path = path
        self._findings = findings
        self.encoding = encoding or self._likely_encoding()
        self.guessed_encoding = "" if encoding or "utf" in self.encoding else self.encoding
        with self._open() as file:
            self.head = list(islice(iter(lambda: self._line(file), ""), HEAD_ROWS))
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
        file = self._path.open(encoding=self.encoding, errors="replace")
        if file.read(1) != "\ufeff":
            file.seek(0)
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
        sample = self._first_block_beyond_ascii()
        if not sample:
            return "utf-8"
        from charset_normalizer import from_bytes

        match = from_bytes(sample, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
        if match is None:
            raise self._findings.error(
                "this is not text in a usual encoding. Save the table as CSV UTF-8, Excel or "
                'Parquet, or name the encoding in a site file, as in encoding = "windows-1250".'
            )
        return match.encoding.replace("_", "-")

    def _first_block_beyond_ascii(self) -> bytes:
        """Where the encoding shows, which in a large file may be far from the start."""
        with self._path.open("rb") as file:
            while block := file.read(_SAMPLE_BYTES):
                if b"\0" in block:
                    return block
                if not block.isascii():
                    return block + file.readline(_SAMPLE_BYTES)
        return b""

    def _check_row_limit(self) -> None:
        """Counts lines, far faster than parsing them, if the file's size suggests too many."""
        characters = sum(map(len, self.head))
        if self._path.stat().st_size * len(self.head) <= limits.MAX_ROWS * characters:
            return
        lines = 0
        for block, _ in self.blocks(1):
            lines += block.count("\n")
            if lines > limits.MAX_ROWS + HEAD_ROWS:
                raise self._findings.too_many_rows()
