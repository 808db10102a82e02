"""What the text of one cell can be: missing, a spreadsheet error, a number or a date."""

import re
from typing import NamedTuple

from hushrules.base.spelling import value_key

MISSING_WORDS = frozenset({"", "na", "n/a", "nan", "null", "?"})
UNDECODED = "\ufffd"
# Either a decimal fraction or a whole number in thousands.
DOUBTFUL_NUMBER = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"

_SPREADSHEET_ERROR = re.compile(
    r"#(n/a|nv|name\?|div/0!|[a-z_¡¿]{3,12}[!?]|#+)|err:5\d\d", re.IGNORECASE
)
_DATE = re.compile(
    r"\d{4}([-/.])\d\d?\1\d\d?([ t].*)?|\d\d?([-/.])\d\d?\3\d\d(\d\d)?( .*)?|\d{4}[-/][01]\d"
    r"|\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?|\d{4}年\d\d?月.*"
    r"|(\w+,? )?(\d\d?\.?[- ]?)?(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?"
    r"|aug(ust)?|sept?(ember)?|oct(ober)?|nov(ember)?|dec(ember)?)\.?"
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


def parse_number(cell: str) -> Number | None:
    """The number that `cell` spells, with either decimal mark and any thousands separator."""
    text = cell.translate(_TO_ASCII).strip()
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


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell.strip()))
