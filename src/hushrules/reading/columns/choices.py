"""Telling a list of ticked choices, such as 1,3, from a number with a decimal comma."""

import re
from collections.abc import Collection

from hushrules.base.spelling import value_key
from hushrules.reading.cells import parse_number

MAX_SPELLINGS = 200  # a column with more holds measurements
_LIST = re.compile(r"[1-9][0-9]?(?:, ?[1-9][0-9]?)+")


def are_choices(spellings: Collection[str]) -> bool:
    """Whether the cells with commas list distinct choices, most of which also occur alone."""
    if len(spellings) > MAX_SPELLINGS:
        return False
    alone = {value_key(text) for text in spellings if "," not in text}
    lists = [text.replace(" ", "").split(",") for text in spellings if _LIST.fullmatch(text)]
    choices = {choice for parts in lists for choice in parts}
    return (
        len(lists) == sum("," in text for text in spellings) > 0
        and all(len(set(parts)) == len(parts) for parts in lists)
        and not any(parse_number(text) for text in alone if not text.isdecimal())
        and 2 * len(choices & alone) >= len(choices)
    )
