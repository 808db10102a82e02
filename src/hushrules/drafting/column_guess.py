"""Deciding from its values what a column should be in a draft, if anything."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

from hushrules.base.spelling import flag_meanings, name_key, name_words, value_key
from hushrules.drafting.survey import Tally
from hushrules.reading.cells import UNDECODED, is_date, is_missing, parse_number
from hushrules.reading.people import PERSON_KEY
from hushrules.study.settings import OTHER, Column

_MAX_CODES = 10  # whole numbers with more values than this are quantities
_MAX_VALUES = 100
_IDENTIFIER = "it looks like an identifier"
_DATES = "it holds dates or times"

_PERSON = r"(patient|subject|person|participant|customer|client|member|employee|student|user)"
_PERSONAL_NAME = re.compile(
    rf"({_PERSON}|first|last|full|given|family|sur)? ?name"
    r"|e ?mail( address)?|(tele)?phone( number)?|(street |home )?address"
)
_KEY_NAME = re.compile(
    rf"(.* )?(id|uuid|guid|no|nr|number|zip|postcode)|id .*|{_PERSON}|row|unnamed 0"
)
_DATE_NAME = re.compile(r"(.* )?(?<!to )(date|datetime|timestamp|dob)|date .*")  # or serial days
_CODE_NAME = re.compile(r"(.* )?code")
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_PADDED_CODE = re.compile(r"0\d+")


def guess_column(name: str, tallies: Sequence[Tally], min_rows: int, is_kept: bool) -> Column | str:
    """The column, or why it is left out. `is_kept` sets aside mere suspicion."""
    counts, people = _merged(tallies)
    rare = {value for value in counts if people[value] < min_rows}
    known = counts.total()
    if not counts:
        return "it is blank throughout"
    is_partial = any(tally.is_partial for tally in tallies)
    if len(counts) == 1 and not is_partial:
        return "it is constant"
    dates = sum(count for value, count in counts.items() if is_date(value))
    if 2 * dates > known or all(map(_COMPACT_DATE.fullmatch, counts)):
        return _DATES
    numbers = {value: number.value for value in counts if (number := parse_number(value))}
    is_whole = all(number.is_integer() for number in numbers.values())
    words = name_words(name)
    if any(tally.names_people for tally in tallies):
        return _IDENTIFIER
    if not is_kept and (reason := _reason_in_name(words, counts, is_whole)):
        return reason
    if any(tally.own.scale != 1 or tally.own.offset or tally.own.decimal for tally in tallies):
        return Column(type="number")
    # A site file may recode to a value that no row has, and must still fit the draft.
    recoded = {new for tally in tallies for new in tally.own.recode.values() if not is_missing(new)}
    needs_other = is_partial or not set(map(value_key, recoded)) <= set(map(value_key, counts))
    if not _is_numeric(counts, numbers) or _CODE_NAME.fullmatch(words):
        return _text_column(counts, rare, needs_other)
    if is_whole and not is_kept and _is_serial(tallies):
        return _IDENTIFIER
    if is_whole and len(counts) <= max(2, min(_MAX_CODES, known // 3)):
        category = _category(counts, rare, needs_other)
        if category.values:
            return category
    return Column(type="number")


def _reason_in_name(words: str, counts: Counter[str], is_whole: bool) -> str | None:
    is_varied = len(counts) > _MAX_CODES or len(counts) == counts.total()
    if PERSON_KEY.fullmatch(words) or _PERSONAL_NAME.fullmatch(words):
        return _IDENTIFIER
    if is_varied and is_whole and _KEY_NAME.fullmatch(words):
        return _IDENTIFIER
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
    for tally in (tally for tally in tallies if tally.counts):
        numbers = [number.value for value in tally.counts if (number := parse_number(value))]
        if len(numbers) < 0.98 * tally.counts.total():
            return False
        is_dense = max(numbers) - min(numbers) < 1.2 * len(numbers)
        is_rising = len(numbers) >= 30 and all(a < b for a, b in pairwise(numbers))
        lengths = {len(f"{number:.0f}") for number in numbers}
        if not (is_dense or is_rising or (len(lengths) == 1 and min(lengths) >= 6)):
            return False
    return sum(tally.counts.total() for tally in tallies) >= 10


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
