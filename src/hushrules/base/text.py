"""Keeping users' text inert in terminals and spreadsheets."""

import os
import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress

# Control characters drive terminals, and direction overrides reorder what follows them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_ERASE = "\x1b[K"  # the rest of the line
_FORMULA = re.compile(r"\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


def printable(text: str) -> str:
    """`text` on one line, with anything that a terminal would act on spelled as an escape."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def spreadsheet_cell(text: str) -> str:
    """`text` made printable, and after an apostrophe if a spreadsheet would run it."""
    text = printable(text)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def composed(text: str) -> str:
    """One spelling for all Unicode forms of `text`."""
    return unicodedata.normalize("NFC", text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def notify(message: str) -> None:
    """Write progress, a notice or an error to standard error, if that can be done."""
    _write(_ERASE * stderr_is_terminal() + joined_lines(message.split("\n")))


def overwrite_line(text: str) -> None:
    """On a terminal, show `text` until any process writes its next notice over it."""
    if stderr_is_terminal():
        _write(f"{_ERASE}{printable(text)}\r")


def stderr_is_terminal() -> bool:
    with suppress(OSError, ValueError):
        return os.environ.get("TERM", "dumb") != "dumb" and bool(sys.stderr and sys.stderr.isatty())
    return False


def _write(text: str) -> None:
    if sys.stderr:
        with suppress(OSError, ValueError):
            sys.stderr.write(text)
            sys.stderr.flush()


def aligned(rows: Sequence[Sequence[str]], right: int) -> list[str]:
    """Rows as lines, the first `right` columns flush right. An empty row is a blank line."""
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(_width, column)) for column in zip(*filter(None, rows), strict=True)]
    lines = []
    for row in rows:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=False)]
        cells = [
            g + c if i < right else c + g for i, (c, g) in enumerate(zip(row, gaps, strict=True))
        ]
        lines.append("  ".join(cells).rstrip())
    return lines


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def joined_lines(lines: Iterable[str]) -> str:
    return "".join(printable(line) + "\n" for line in lines)
