"""Loading and validating a study."""

import os
from collections.abc import Mapping
from itertools import pairwise
from math import prod
from pathlib import Path
from typing import Any

from msgspec.structs import fields, replace

from hushrules.base import limits
from hushrules.base.documents import (
    Section,
    check_format,
    convert,
    parse_toml,
    read_text,
    refuse_repeats,
)
from hushrules.base.errors import InputError
from hushrules.base.spelling import name_key, value_key
from hushrules.study.earlier_knots import with_earlier_knots
from hushrules.study.members import loaded_members
from hushrules.study.question import (
    find_label,
    read_cohort,
    spelled,
    with_durations,
    with_hypotheses,
)
from hushrules.study.settings import (
    FUZZY_LABELS,
    OTHER,
    THESIS_DEFAULTS,
    Column,
    OneOf,
    Range,
    Study,
    exact,
)
from hushrules.study.strength import parse_strength

_MAX_DECIMALS = 18  # a setting's denominator adds to the bit length of every comparison
MAX_WORDING = 200
_KEYS_BY_TYPE = {
    "number": ("knots", "labels", "range", "unit", "days_between"),
    "category": ("values", "other", "meanings"),
    "date": (),
}
_DEFAULT_LABELS = {2: ("small", "large"), 3: FUZZY_LABELS}


def load_study(path: str | os.PathLike[str]) -> Study:
    """Read a study file. Raises InputError, naming the key, if it is wrong."""
    file = Path(path)
    return parse_study(read_text(file), str(file), file.parent)


def parse_study(
    document: str | Mapping[str, Any], source: str = "the study", folder: Path = Path()
) -> Study:
    """A study from TOML text or the same as a dictionary. Other files are found from `folder`."""
    raw = parse_toml(document, source) if isinstance(document, str) else dict(document)
    if isinstance(raw.get("format"), int):
        check_format(raw, 1, source)
    if isinstance(mining := raw.get("mining"), Mapping) and mining.get("search") == "thesis":
        raw["mining"] = THESIS_DEFAULTS | dict(mining)
    for field in (field for field in fields(Study) if isinstance(field.default, Section)):
        raw[field.name] = convert(raw.get(field.name, {}), field.type, source, field.name)
        check_settings(raw[field.name], f"{source}: {field.name}")
    if "unmined" in raw:
        raise InputError(f"{source}: unknown key unmined. Put mine = false under a column.")
    columns = with_durations(_columns(raw.get("columns"), source), source)
    if (earlier := raw.pop("knots_from", None)) is not None:
        path = folder / convert(earlier, str, source, "knots_from")
        columns = with_earlier_knots(columns, path, f"{source}: knots_from")
    raw["columns"] = {name: column for name, column in columns.items() if column.mine}
    raw["unmined"] = {name: column for name, column in columns.items() if not column.mine}
    raw["cohort"] = read_cohort(raw.get("cohort", {}), columns, source)
    hypotheses = raw.pop("hypotheses", ())
    study = convert(raw, Study, source)
    if "targets" in raw and not study.targets:
        raise InputError(f"{source}: targets is empty. Name a column, or remove the key for all.")
    study = _with_adjust(study, f"{source}: mining.adjust").with_targets(
        study.targets, f"{source}: targets"
    )
    if study.mining.search == "none" and study.mining.absent_columns == "infer":
        raise InputError(
            f'{source}: mining.absent_columns = "infer" has no use with search = "none", since a '
            "filled-in value is never evidence. Remove it."
        )
    study = with_hypotheses(study, hypotheses, source)
    parties, sites = loaded_members(study.parties, study.sites, source, folder)
    return replace(study, parties=parties, sites=sites)


def _with_adjust(study: Study, where: str) -> Study:
    named = {study.mined_column(name, where) for name in study.mining.adjust}
    if named and study.mining.search == "thesis":
        raise InputError(f'{where} needs search = "tested". Remove one of the two.')
    if len(study.columns) - len(named) < 2:
        raise InputError(f"{where} leaves under two columns to find rules in. Hold fewer fixed.")
    # A category's values or a number's ten deciles, and its gaps.
    strata = prod((len(study.columns[name].categories) or 10) + 1 for name in named)
    if strata > limits.MAX_STRATA:
        raise InputError(
            f"{where} makes up to {strata:,} strata at a site, and the limit is "
            f"{limits.MAX_STRATA:,}. Hold fewer columns fixed, or list fewer of their values."
        )
    adjust = tuple(name for name in study.columns if name in named)
    return replace(study, mining=replace(study.mining, adjust=adjust))


def check_settings(section: Section, where: str) -> None:
    """Hold each setting to the range or the words that it is declared with."""
    for field in fields(section):
        key, setting = field.name, getattr(section, field.name)
        if key == "strength":
            _check_strength(setting, where)
        (allowed,) = getattr(field.type, "__metadata__", [None])
        if isinstance(allowed, OneOf) and setting not in allowed:
            choices = " or ".join(f'"{choice}"' for choice in allowed)
            raise InputError(f'{where}.{key} is "{setting}". Use {choices}.')
        if not isinstance(allowed, Range):
            continue
        low, high = allowed
        for number in setting if isinstance(setting, tuple) else [setting]:
            if not low <= number <= high:
                hint = " (50% is written 0.5)" if high == 1 else ""
                raise InputError(
                    f"{where}.{key} has {number:g}. Use a value from {low} to {high:,}{hint}."
                )
            if exact(number).denominator > 10**_MAX_DECIMALS:
                raise InputError(f"{where}.{key} has over {_MAX_DECIMALS} decimals. Round it.")


def _check_strength(formula: str, where: str) -> None:
    try:
        parse_strength(formula)
    except ValueError as remedy:
        raise InputError(f'{where}.strength is "{formula[:100]}". {remedy}') from None


def _columns(raw: object, source: str) -> dict[str, Column]:
    if not isinstance(raw, Mapping) or len(raw) < 2:
        raise InputError(
            f"{source}: columns: a study needs at least two [columns.NAME] tables. "
            "`hushrules init FILE` drafts them."
        )
    if len(raw) > limits.MAX_COLUMNS:
        raise InputError(
            f"{source}: columns: {len(raw):,} columns, and the limit is {limits.MAX_COLUMNS:,}. "
            "Leave some out."
        )
    refuse_repeats(raw, name_key, f"{source}: columns")
    columns = {name: _column(column, source, f"columns.{name}") for name, column in raw.items()}
    if sum(column.mine for column in columns.values()) < 2:
        raise InputError(
            f"{source}: columns: a study needs at least two columns besides dates and those with "
            "mine = false. Add one."
        )
    terms = sum(column.term_count for column in columns.values())
    if terms > limits.MAX_TERMS:
        raise InputError(
            f"{source}: columns: {terms:,} terms, and the limit is {limits.MAX_TERMS:,}. "
            "Leave out columns, or list fewer values and set other = true."
        )
    return columns


def _column(raw: Any, source: str, key: str) -> Column:
    if isinstance(raw, dict) and isinstance(raw.get("values"), list | tuple):
        raw = raw | {"values": spelled(raw["values"])}
    column = convert(raw, Column, source, key)
    where = f"{source}: {key}"
    if column.type not in _KEYS_BY_TYPE:
        raise InputError(f'{where}.type is "{column.type}". Use "number", "category" or "date".')
    if column.tails:
        raise InputError(f"{where}.tails is set by knots_from alone. Remove it.")
    for wording in (column.description, column.unit, *column.meanings.values()):
        if len(wording) > MAX_WORDING:
            raise InputError(
                f'{where}: "{wording[:40]}…" has over {MAX_WORDING} characters. Shorten it.'
            )
    for misplaced in (k for t, keys in _KEYS_BY_TYPE.items() if t != column.type for k in keys):
        if getattr(column, misplaced):
            raise InputError(
                f"{where}.{misplaced} does not apply to a {column.type}. "
                "Remove it or change the type."
            )
    if column.is_date:
        if raw.get("mine"):
            raise InputError(f"{where}: a date is never mined. Mine a number with days_between.")
        return replace(column, mine=False)
    if column.is_number:
        return _number_column(column, where)
    if not column.values:
        raise InputError(f'{where}.values is missing. List them, as in values = ["no", "yes"].')
    if column.other and OTHER in map(value_key, column.values):
        raise InputError(f'{where}.values lists "{OTHER}", which other = true adds. Remove it.')
    refuse_repeats(column.values, value_key, f"{where}.values")
    return replace(column, meanings=_meanings(column, f"{where}.meanings"))


def _meanings(column: Column, where: str) -> dict[str, str]:
    """By value, in the values' order. No two values may read the same."""
    refuse_repeats(column.meanings, value_key, where)
    values = dict.fromkeys(column.categories, "")
    given = {find_label(v, values, "it", where): text for v, text in column.meanings.items()}
    refuse_repeats((given.get(value, value) for value in values), value_key, where)
    return {value: given[value] for value in values if value in given}


def _number_column(column: Column, where: str) -> Column:
    if column.range and not (len(column.range) == 2 and column.range[0] < column.range[1]):
        raise InputError(f"{where}.range must list the least value and then the greatest.")
    if not all(abs(end) <= limits.MAX_MAGNITUDE for end in column.range):
        raise InputError(f"{where}.range must list finite numbers.")
    knots = tuple(knot + 0.0 for knot in column.knots)  # -0.0 and 0.0 share a fingerprint
    if not knots and not column.labels:
        return column
    if (
        len(knots) < 2
        or not all(abs(knot) <= limits.MAX_MAGNITUDE for knot in knots)
        or not all(low < high for low, high in pairwise(knots))
    ):
        raise InputError(f"{where}.knots must list two or more finite numbers, increasing.")
    labels = column.labels or _DEFAULT_LABELS.get(len(knots), ())
    if len(labels) != len(knots):
        raise InputError(f"{where}.labels must list one label for each of the {len(knots)} knots.")
    refuse_repeats(labels, name_key, f"{where}.labels")
    return replace(column, knots=knots, labels=labels)
