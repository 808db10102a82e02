"""When two spellings of a column name or of a category value mean the same."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

_INVISIBLE = dict.fromkeys(map(ord, "\0\u00ad\u200b\u200e\u200f\u2060\ufeff"))
# No leading zeros and no exponent: "01" and "1E5" are codes in their own right.
_WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9][0-9]*))(?:\.0+|,00?)")
_FLAGS = {
    **dict.fromkeys(("true", "yes", "y", "t", "1"), True),
    **dict.fromkeys(("false", "no", "n", "f", "0"), False),
}


@lru_cache(4096)  # each of a study's targets is looked up among all its columns
def name_key(name: str) -> str:
    """The same for names that differ only in letter case, spaces or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name.translate(_INVISIBLE)).casefold().split())


def name_words(name: str) -> str:
    """`PatientID` and `patient_id` as `patient id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", name_key(spaced)))


@lru_cache(1 << 14)  # a draft goes over each column's spellings several times
def value_key(value: str) -> str:
    """The same for spellings of one category value, such as `1`, `1.0` and ` 1 `.

    Digits are compared as text, so long codes never merge by rounding.
    """
    key = name_key(value)
    whole = _WHOLE_NUMBER.fullmatch(key)
    return whole[1] if whole else key


def flag_meanings(keys: Iterable[str]) -> dict[str, bool]:
    """What each flag among a column's value keys says: true, yes and 1 say the same.

    Empty if the column has other short codes: beside 2, a 1 is no yes, nor is f beside m a no.
    """
    meanings = {}
    for key in keys:
        if key in _FLAGS:
            meanings[key] = _FLAGS[key]
        elif is_short_code(key):
            return {}
    return meanings


def is_short_code(key: str) -> bool:
    return key.isdecimal() or (len(key) == 1 and key.isalpha())
