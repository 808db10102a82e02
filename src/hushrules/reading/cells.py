"""What the text of one cell can be: missing, a spreadsheet error, a number or a date."""

import re
from string import ascii_lowercase
from typing import NamedTuple

from hushrules.base.spelling import value_key

MISSING_WORDS = frozenset(
    {"", "na", "n/a", "<na>", "nan", "null", "?", "\\n"}  # \N, from Hive, MySQL and PostgreSQL
    | {f".{letter}" for letter in ("", "_", *ascii_lowercase)}  # from SAS and Stata
)
BLANK = "(blank)"  # the category value, if a study lists it, that an empty cell has
UNCALCULATED = "#UNCALCULATED!"
UNDECODED = "\ufffd"
# Either a decimal fraction or a whole number in thousands.
DOUBTFUL_NUMBER = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"

_SPREADSHEET_ERROR = re.compile(
    r"#(n/a|nv|name\?|div/0!|[a-z_¡¿]{3,12}[!?]|#+)|err:5\d\d", re.IGNORECASE
)
MONTH = (
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sept?(ember)?"
    r"|oct(ober)?|nov(ember)?|dec(ember)?)"
)
_DATE = re.compile(
    r"\d{4}([-/.])\d\d?\1\d\d?([ t].*)?|\d\d?([-/.])\d\d?\3\d\d(\d\d)?( .*)?|\d{4}[-/][01]\d"
    r"|\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?|\d{4}年\d\d?月.*"
    rf"|(\w+,? )?(\d\d?\.?[- ]?)?{MONTH}\.?"
    r"[- ]?(\d\d?,? )?\d\d(\d\d)?( .*)?",
    re.IGNORECASE,
)
# Not NFKC, which would turn 10² into 102.
_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "−’\u00a0\u2009\u202f", "-'   ", "\0\u200b\u200e\u200f\ufeff"
)
_PLAIN = re.compile(r"[+-]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?")
_GROUPED = re.compile(  # groups of two are Indian lakhs and crores
    r"[+-]?[1-9][0-9]{0,2}(?P<group>[.,' ])(?:[0-9]{3}(?P=group)|[0-9]{2}(?P=group)(?<=,))*[0-9]{3}"
    r"(?:(?!(?P=group))(?P<mark>[.,])[0-9]+)?"
)
_OTHER_MARK = {".": ",", ",": "."}


class Number(NamedTuple):
    value: float  # a doubtful number's mark is taken as the decimal mark
    mark: str  # the decimal mark that the spelling uses or implies, if any
    is_doubtful: bool


def as_ascii(cell: str) -> str:
    return cell.translate(_TO_ASCII).strip()


def parse_number(cell: str) -> Number | None:
    """The number that `cell` spells, with either decimal mark and any thousands separator."""
    text = as_ascii(cell)
    if _PLAIN.fullmatch(text):
        mark = "," if "," in text else "." if "." in text else ""
        return Number(float(text.replace(",", ".")), mark, bool(re.match(DOUBTFUL_NUMBER, text)))
    if grouped := _GROUPED.fullmatch(text):
        digits = text.replace(grouped["group"], "").replace(",", ".")
        mark = grouped["mark"] or _OTHER_MARK.get(grouped["group"], "")
        return Number(float(digits), mark, False)
    return None


def is_missing(cell: str) -> bool:
    return value_key(cell) in MISSING_WORDS


def is_spreadsheet_error(cell: str) -> bool:
    return bool(_SPREADSHEET_ERROR.fullmatch(cell.strip()))


def spreadsheet_error(cell: str) -> str:
    """The cause and the remedy, to follow the cell's text."""
    if cell == UNCALCULATED:
        return (
            "stands for a formula that was never calculated, as far as the file tells. Open the "
            "workbook in a spreadsheet program, recalculate it and save it as .xlsx."
        )
    return (
        "is a spreadsheet error. Correct or empty the cell, or list it under missing in a site "
        "file."
    )


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell.strip()))
