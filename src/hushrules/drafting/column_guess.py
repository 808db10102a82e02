"""Deciding from its values what a column should be in a draft, if anything."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

from hushrules.base.spelling import flag_meanings, name_key, name_words, value_key
from hushrules.drafting.survey import Tally
from hushrules.reading.cells import (
    BLANK,
    UNDECODED,
    is_date,
    is_missing,
    parse_number,
    spreadsheet_error,
)
from hushrules.reading.columns.choices import are_choices
from hushrules.reading.columns.units import parse_amount, unit_key
from hushrules.reading.findings import quoted
from hushrules.reading.people import PERSON, PERSON_KEY
from hushrules.study.settings import OTHER, Column

_MAX_CODES = 10  # whole numbers with more values than this are quantities
_MAX_VALUES = 100
_FEWEST_GRADES = 7  # so many neighbouring whole numbers are a scale
_ROWS_PER_CODE = 5
_IDENTIFIER = "it looks like an identifier"
_DATES = "it holds dates or times"

_PERSONAL_NAME = re.compile(
    rf"({PERSON}|first|last|full|given|family|sur)? ?name"
    r"|e ?mail( address)?|(tele)?phone( number)?|(street |home )?address"
)
_KEY_NAME = re.compile(
    rf"(.* )?(id|uuid|guid|no|nr|number|zip|postcode)|id .*|{PERSON}|row|unnamed 0"
)
_DATE_NAME = re.compile(r"(.* )?(?<!to )(date|datetime|timestamp|dob)|date .*")  # or serial days
_CODE_NAME = re.compile(r"(.* )?(code|concept id)")
_KIND_NAME = re.compile(r"(.* )?(id|no|nr|class|label|digit|type|kind|category|group|region)")
_SCALE_NAME = re.compile(r"(.* )?(score|rating|scale)( .*)?")
_TELLING_NAME = re.compile(rf"(.* )?(zip|postcode)|{PERSON}")  # even if its values repeat
_FORM_NAME = re.compile(r"(redcap )?repeat (instrument|instance)")
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_PADDED_CODE = re.compile(r"0\d+")


def guess_column(name: str, tallies: Sequence[Tally], min_rows: int, is_kept: bool) -> Column | str:
    """The column, or why it is left out. `is_kept` sets aside mere suspicion."""
    counts, people = _merged(tallies)
    rare = {value for value in counts if people[value] < min_rows}
    blanks = counts.pop(BLANK, 0)
    known = counts.total()
    words = name_words(name)
    error = max(tally.error for tally in tallies)
    if error and len(counts) < 2:  # otherwise reading reports it
        return f"{quoted(error)} {spreadsheet_error(error)}".removesuffix(".")
    if not counts:
        return "it is blank throughout"
    if _FORM_NAME.fullmatch(words):
        return "it tells which form a row is from"
    is_partial = any(tally.is_partial for tally in tallies)
    if len(counts) == 1 and not is_partial and (not blanks or rare & {*counts, BLANK}):
        return "it is constant"
    dates = sum(count for value, count in counts.items() if is_date(value))
    if 2 * dates > known or all(map(_COMPACT_DATE.fullmatch, counts)):
        return _DATES
    numbers = _numbers(counts)
    is_whole = all(number.is_integer() for number in numbers.values())
    if any(tally.names_people for tally in tallies):
        return _IDENTIFIER
    if not is_kept and (reason := _reason_in_name(words, counts, is_whole)):
        return reason
    if any(tally.own.scale != 1 or tally.own.offset or tally.own.decimal for tally in tallies):
        return Column(type="number")
    # A site file may recode to a value that no row has, and must still fit the draft.
    recoded = {new for tally in tallies for new in tally.own.recode.values() if not is_missing(new)}
    needs_other = is_partial or not set(map(value_key, recoded)) <= set(map(value_key, counts))
    if len(counts) == 1 and not is_partial:  # a box that is ticked or blank
        return _category(counts + Counter({BLANK: blanks}), rare, needs_other)
    is_code = bool(_CODE_NAME.fullmatch(words)) or (is_whole and _is_repeating_key(words, counts))
    labelled = {code for tally in tallies for code in tally.labels}
    is_code = is_code or labelled >= set(map(value_key, counts))
    is_list = all(tally.implies_point for tally in tallies) and are_choices(counts)
    if is_code or is_list or not _is_numeric(counts, numbers):
        return _text_column(counts, rare, needs_other)
    if is_whole and not is_kept and _is_serial(tallies):
        return _IDENTIFIER
    are_few = len(counts) <= max(2, min(_MAX_CODES, known // 3))
    if is_whole and are_few and not _are_amounts(words, numbers, is_kept):
        category = _category(counts, rare, needs_other)
        if category.values:
            return category
    return Column(type="number")


def _numbers(counts: Counter[str]) -> dict[str, float]:
    """The values that are numbers, with those such as 60 kg if they look like measurements."""
    numbers = {value: number.value for value in counts if (number := parse_number(value))}
    amounts = {value: amount for value in counts if (amount := parse_amount(value))}
    units = {unit_key(unit) for _, unit in amounts.values()}
    are_words = not all(len(unit) == 1 and unit.isalpha() for unit in units)
    if len(counts) > _MAX_CODES:  # then mixed units are a mistake, and reading reports them
        are_measured = len(units) <= 3 if are_words else len(units) == 1 and not numbers
    else:  # 4G and 1st are names
        are_measured = len(units) == 1 and are_words and len(counts) > 2
    return numbers | {value: number.value for value, (number, _) in amounts.items() if are_measured}


def _are_amounts(words: str, numbers: dict[str, float], is_kept: bool) -> bool:
    """Whether a few whole numbers are quantities all the same, such as scores from 1 to 10."""
    if any(map(parse_amount, numbers)) or (_SCALE_NAME.fullmatch(words) and len(numbers) > 2):
        return True
    span = max(numbers.values()) - min(numbers.values())
    is_scale = len(numbers) >= _FEWEST_GRADES and span <= _MAX_CODES
    return is_scale and not is_kept and not _KIND_NAME.fullmatch(words)  # a target may be a class


def _is_repeating_key(words: str, counts: Counter[str]) -> bool:
    """Such as a ward's or a diagnosis's id. An identifier's values do not repeat like that."""
    repeats = counts.total() >= _ROWS_PER_CODE * len(counts)
    return repeats and bool(_KEY_NAME.fullmatch(words)) and not _TELLING_NAME.fullmatch(words)


def _reason_in_name(words: str, counts: Counter[str], is_whole: bool) -> str | None:
    is_varied = len(counts) > _MAX_CODES or len(counts) == counts.total()
    if PERSON_KEY.fullmatch(words) or _PERSONAL_NAME.fullmatch(words):
        return _IDENTIFIER
    if is_varied and is_whole and _KEY_NAME.fullmatch(words):
        return None if _is_repeating_key(words, counts) else _IDENTIFIER
    return _DATES if is_varied and _DATE_NAME.fullmatch(words) else None


def _merged(tallies: Sequence[Tally]) -> tuple[Counter[str], Counter[str]]:
    """How many rows and people of all the tables have each value, under its commonest spelling."""
    spellings: Counter[str] = Counter()
    for tally in tallies:
        spellings.update(tally.counts)
    keys = {spelling: value_key(spelling) for spelling in spellings}
    flags = flag_meanings(keys.values())
    if {"f", "n"} <= flags.keys() or {"t", "y"} <= flags.keys():
        flags = {}  # letters that stand for something else
    chosen: dict[object, str] = {}
    values: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for spelling, count in spellings.most_common():
        key = keys[spelling]
        is_number = key.lstrip("-").isdecimal()
        values[spelling] = chosen.setdefault(flags.get(key, key), key if is_number else spelling)
        counts[values[spelling]] += count
    people: Counter[str] = Counter()
    for tally in tallies:
        persons: defaultdict[str, set[int]] = defaultdict(set)
        for spelling, count in tally.counts.items():
            if tally.people:
                persons[values[spelling]] |= tally.people[spelling]
            else:
                people[values[spelling]] += count
        people.update({value: len(found) for value, found in persons.items()})
    return counts, people


def _is_numeric(counts: Counter[str], numbers: dict[str, float]) -> bool:
    """A few stray words leave it a number column, so that reading reports them."""
    padded = sum(count for value, count in counts.items() if _PADDED_CODE.fullmatch(value))
    if padded and len({len(value) for value in numbers}) == 1:
        return False
    words = len(counts) - len(numbers)
    if not words:
        return True
    share = sum(counts[value] for value in numbers) / counts.total()
    has_fractions = not all(number.is_integer() for number in numbers.values())
    is_quantity = has_fractions or len(numbers) > _MAX_CODES or 2 * len(numbers) > counts.total()
    has_few_words = words <= 3 and (share >= 0.8 or len(numbers) > 2 * words)
    return is_quantity and (share >= 0.95 or has_few_words)


def _is_serial(tallies: Sequence[Tally]) -> bool:
    """Whether every table numbers its rows with it: no repeats, and a run or a fixed length."""
    is_numbering = False
    known = [Counter({v: n for v, n in tally.counts.items() if v != BLANK}) for tally in tallies]
    for counts in filter(None, known):
        numbers = [number.value for value in counts if (number := parse_number(value))]
        if len(numbers) < 0.98 * counts.total():
            return False
        is_dense = max(numbers) - min(numbers) < 1.2 * len(numbers)
        is_rising = len(numbers) >= 30 and all(a < b for a, b in pairwise(numbers))
        lengths = {len(f"{number:.0f}") for number in numbers}
        if not (is_dense or is_rising or (len(lengths) == 1 and min(lengths) >= 6)):
            return False
        is_numbering |= min(numbers) <= 1 or max(numbers) > 100  # 20 to 79 may be ages
    return is_numbering and sum(counts.total() for counts in known) >= 10


def _text_column(counts: Counter[str], rare: set[str], needs_other: bool) -> Column | str:
    known = counts.total()
    singles = sum(count == 1 for count in counts.values())
    words = sum(len(value.split()) for value in counts) / len(counts)
    is_varied = singles > _MAX_CODES and 2 * singles > len(counts) and 10 * singles > known
    if (
        is_varied
        or (len(counts) == known and known > 4)
        or (words > 8 and len(counts) > _MAX_CODES)
    ):
        return "it looks like names or free text" if words >= 1.5 else _IDENTIFIER
    category = _category(counts, rare, needs_other)
    if not category.values:
        return "each of its values belongs to fewer people than min_rows"
    if len(counts) > _MAX_VALUES and 2 * sum(counts[value] for value in category.values) < known:
        return "it has too many different values"
    return category


def _category(counts: Counter[str], rare: set[str], needs_other: bool) -> Column:
    common = [
        value
        for value, _ in counts.most_common(_MAX_VALUES)
        if value not in rare and UNDECODED not in value
    ]
    other = needs_other or len(common) < len(counts)
    values = [value for value in common if not (other and value_key(value) == OTHER)]
    # Sorted, since the order of frequency would tell on the counts.
    return Column(type="category", values=tuple(sorted(values, key=_natural)), other=other)


def _natural(value: str) -> tuple[bool, float, str]:
    number = parse_number(value)
    return number is None, number.value if number else 0, name_key(value)
