"""Keeping users' text inert in terminals and spreadsheets."""

import re
import sys

# Control characters drive terminals, and direction overrides reorder what follows them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile(r"\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


def printable(text: str) -> str:
    """`text` on one line, with anything that a terminal would act on spelled as an escape."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def spreadsheet_cell(text: str) -> str:
    """`text` made printable, and after an apostrophe if a spreadsheet would run it."""
    text = printable(text)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def notify(message: str) -> None:
    """Write progress, a notice or an error to standard error."""
    sys.stderr.write("".join(printable(line) + "\n" for line in message.split("\n")))
    sys.stderr.flush()
