"""Loading what a study asks: its durations, its cohort and its hypotheses."""

import datetime
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from hushrules.base import limits
from hushrules.base.documents import convert, refuse_repeats, suggestion
from hushrules.base.errors import InputError
from hushrules.base.spelling import name_key, value_key
from hushrules.study.settings import (
    CRISP_LABELS,
    FUZZY_LABELS,
    Column,
    Criterion,
    Hypothesis,
    Study,
    find_column,
)

MAX_HYPOTHESES = 100
_MAX_CONDITIONS = 10


def spelled(value: object) -> object:
    """Codes and flags may be listed without quotes."""
    if isinstance(value, list | tuple):
        return [spelled(item) for item in value]
    if isinstance(value, bool):
        return str(value).lower()
    return repr(value).removesuffix(".0") if isinstance(value, int | float) else value


def find_label(text: str, labels: Mapping[str, str], name: str, where: str) -> str:
    """Which of `labels` a user means: by itself, or else by the meaning that it maps to."""
    by_meaning = {value_key(meaning): label for label, meaning in labels.items() if meaning}
    if label := (by_meaning | {value_key(label): label for label in labels}).get(value_key(text)):
        return label
    raise InputError(f'{where}: {name} has no value "{text}". {suggestion(text, labels)}')


def with_durations(columns: dict[str, Column], source: str) -> dict[str, Column]:
    def resolved(name: str, column: Column) -> Column:
        where = f"{source}: columns.{name}.days_between"
        ends = tuple(find_column(end, columns, where) for end in column.days_between)
        if len({*ends}) != 2 or len(ends) != 2 or not all(columns[end].is_date for end in ends):
            raise InputError(f'{where} must name two columns of type = "date", the earlier first.')
        return replace(column, days_between=ends, unit=column.unit or "days")

    return {name: resolved(name, c) if c.days_between else c for name, c in columns.items()}


def read_cohort(raw: object, columns: Mapping[str, Column], source: str) -> dict[str, Criterion]:
    if not isinstance(raw, Mapping):
        raise InputError(
            f"{source}: cohort: expected a table, as in [cohort] age = {{ min = 18 }}."
        )
    refuse_repeats(raw, name_key, f"{source}: cohort")
    cohort = {}
    for key, entry in raw.items():
        name = find_column(key, columns, f"{source}: cohort")
        cohort[name] = _criterion(entry, name, columns[name], source)
    return {name: cohort[name] for name in columns if name in cohort}


def _criterion(raw: Any, name: str, column: Column, source: str) -> Criterion:
    where = f"{source}: cohort.{name}"
    form = {
        "number": "{ min = 18, max = 65 }",
        "date": "{ min = 2025-01-01, max = 2025-12-31 }",
        "category": f'{{ values = ["{(column.values or [""])[0]}"] }}',
    }[column.type]
    wrong = InputError(f"{where} does not fit a {column.type}. Write it like {name} = {form}.")
    if not isinstance(raw, Mapping):
        raise wrong
    raw = {key: spelled(value) if key == "values" else value for key, value in raw.items()}
    criterion = convert(raw, Criterion, source, f"cohort.{name}")
    ends = [end for end in (criterion.min, criterion.max) if end is not None]
    if column.categories:
        if ends or not criterion.values:
            raise wrong
        chosen = {find_label(v, _category_labels(column), name, where) for v in criterion.values}
        return Criterion(values=tuple(value for value in column.categories if value in chosen))
    numbers = [end for end in ends if not isinstance(end, datetime.date)]
    if criterion.values or not ends or len(numbers) != len(ends) * column.is_number:
        raise wrong
    if not all(abs(end) <= limits.MAX_MAGNITUDE for end in numbers):
        raise InputError(f"{where} must have finite ends. Leave out an end that is open.")
    low, high = criterion.bounds
    if low > high:
        raise InputError(f"{where} has its min above its max, so no row could pass. Swap them.")
    return criterion


def criterion_text(name: str, criterion: Criterion, column: Column) -> str:
    """As in "Age from 18 to 65 years"."""
    subject = column.description or name
    if criterion.values:
        return f"{subject} = {' or '.join(column.meanings.get(v, v) for v in criterion.values)}"
    low, high = (
        f"{end:.15g}" if isinstance(end, int | float) else end
        for end in (criterion.min, criterion.max)
    )
    if low and high:
        return f"{subject} from {low} to {high} {column.unit}".rstrip()
    least, most = ("on or after", "on or before") if column.is_date else ("at least", "at most")
    return f"{subject} {least if low else most} {low or high} {column.unit}".rstrip()


def cohort_texts(study: Study) -> tuple[str, ...]:
    columns = study.all_columns
    return tuple(criterion_text(name, c, columns[name]) for name, c in study.cohort.items())


def _category_labels(column: Column) -> dict[str, str]:
    return dict.fromkeys(column.categories, "") | column.meanings


def with_hypotheses(study: Study, raw: object, source: str) -> Study:
    if not isinstance(raw, list | tuple):
        raise InputError(f"{source}: hypotheses: give each a table of its own, as [[hypotheses]].")
    if len(raw) > MAX_HYPOTHESES:
        raise InputError(
            f"{source}: {len(raw):,} hypotheses, and the limit is {MAX_HYPOTHESES}. State fewer."
        )
    hypotheses: list[Hypothesis] = []
    for index, entry in enumerate(raw):
        where = f"{source}: hypotheses[{index}]"
        hypothesis = _hypothesis(entry, study, where)
        if hypothesis in hypotheses:
            raise InputError(
                f"{where} repeats hypotheses[{hypotheses.index(hypothesis)}]. Drop it."
            )
        hypotheses.append(hypothesis)
    return replace(study, hypotheses=tuple(hypotheses))


def _hypothesis(raw: Any, study: Study, where: str) -> Hypothesis:
    try:
        stated = convert({key: spelled(raw[key]) for key in raw}, Hypothesis, where)
    except (InputError, TypeError, IndexError):
        raise InputError(
            f'{where} must have just the keys if = [["column", "value"]], with one or more such '
            'pairs, and then = ["column", "value"].'
        ) from None
    if not 1 <= len(stated.conditions) <= _MAX_CONDITIONS:
        raise InputError(f"{where}.if must list 1 to {_MAX_CONDITIONS} conditions.")
    conditions = [_term(*term, study, f"{where}.if", hedged=True) for term in stated.conditions]
    target = _term(*stated.target, study, f"{where}.then", hedged=False)
    refuse_repeats((name for name, _ in (*conditions, target)), str, f"{where}: its columns")
    order = list(study.columns)
    return Hypothesis(tuple(sorted(conditions, key=lambda term: order.index(term[0]))), target)


def _term(text: str, label: str, study: Study, where: str, hedged: bool) -> tuple[str, str]:
    name = study.mined_column(text, where)
    if name in study.mining.adjust:
        raise InputError(f"{where}: {name} is held fixed by mining.adjust. Remove it from one.")
    column = study.columns[name]
    if not column.is_number:
        return name, find_label(label, _category_labels(column), name, where)
    plain = column.labels or FUZZY_LABELS
    hedges = (f"not {plain[0]}", f"not {plain[-1]}") if hedged and plain != CRISP_LABELS else ()
    return name, find_label(label, dict.fromkeys(column.outcomes + hedges, ""), name, where)
