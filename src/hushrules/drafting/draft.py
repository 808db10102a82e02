"""Drafting a study from tables. The draft goes to other organisations; the notices do not."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from hushrules.base.errors import InputError
from hushrules.base.spelling import name_key
from hushrules.base.text import printable
from hushrules.drafting.column_guess import guess_column
from hushrules.drafting.survey import Survey, Tally, survey
from hushrules.drafting.wording import in_common_terms, with_wording
from hushrules.reading.columns.units import unit_key
from hushrules.reading.findings import listed, quoted
from hushrules.reading.reader import Reading, read
from hushrules.study.loading import parse_study
from hushrules.study.settings import Column, Mining, Privacy, Study, target_column

_PREAMBLE = """\
# A draft study. Edit it, then give every party the same copy.
# It holds column names and common category values. Read it before you send it.
format = 1
name = "study"
{targets}

[mining]
search = "{mining.search}"  # each condition is tested within the sites; or "thesis"
significance = {mining.significance}  # the chance of any false rule stays under this
min_odds_ratio = {mining.min_odds_ratio}  # the least effect of each condition
min_coverage = {mining.min_coverage}  # the least share of an outcome's rows that a rule must cover
adjust = []  # columns to hold fixed besides the site, such as age or sex
max_conditions = {mining.max_conditions}
partition = "{mining.partition}"  # or "range" or "mean": where knots come from if not given

[privacy]
min_rows = {privacy.min_rows}  # no rule rests on fewer rows, and counts are rounded to this
min_sites = {privacy.min_sites}  # for two tables write 2: each then sees the other's part
digits = {privacy.digits}

# A number column may fix its own terms, with knots = [...] and labels = [...].
"""


@dataclass(frozen=True)
class Draft:
    text: str  # the study, as commented TOML
    notices: tuple[str, ...]  # for this site's eyes only


def draft_study(sources: Iterable[object], *, min_rows: int = 5, keep: Iterable[str] = ()) -> Draft:
    """A study under which the `sources` can be read, with the columns in `keep` as its targets.

    No value that fewer than `min_rows` people have is listed.
    """
    sources = list(sources)
    if not sources:
        raise InputError("There is no table to draft a study from. Give at least one.")
    surveys = [survey(source, min_rows) for source in sources]
    tallies = _by_column(surveys)
    targets = list(dict.fromkeys(target_column(target, tallies)[0] for target in keep))
    guesses = {
        name: guess_column(name, found, min_rows, name in targets)
        for name, found in tallies.items()
    }
    columns = {
        name: with_wording(name, guess, tallies[name])
        for name, guess in guesses.items()
        if isinstance(guess, Column)
    }
    reasons = {name: guess for name, guess in guesses.items() if isinstance(guess, str)}
    notices = [f"Left out column {quoted(name)}: {why}." for name, why in reasons.items()]
    for name in (name for name in targets if name in reasons):
        raise InputError(
            f"Column {quoted(name)} cannot be a target of the draft: {reasons[name]}. "
            "Choose another target, or describe the column in a study of your own."
        )
    if len(columns) < 2:
        problem = (
            f"{', '.join(found.label for found in surveys)}: a study needs two columns, and fewer "
            "can be drafted. Give more rows or columns, or write the study by hand."
        )
        raise InputError("\n".join([problem, *[*notices, *surveys[0].notices][:40]]))
    text = _text(columns, targets, min_rows)
    study = parse_study(text, "the draft")
    units: dict[str, tuple[str, str]] = {}
    for source, found in zip(sources, surveys, strict=True):
        reading, remarks = _trial(source, found, study)
        notices += remarks
        _check_units(reading, units)
    return Draft(text, tuple(notices))


def _by_column(surveys: Sequence[Survey]) -> dict[str, list[Tally]]:
    """Every table's columns, spelled as in the first table that has each."""
    spellings: dict[str, str] = {}
    tallies: dict[str, list[Tally]] = {}
    for found in surveys:
        for name, tally in found.columns.items():
            tallies.setdefault(spellings.setdefault(name_key(name), name), []).append(tally)
    return {name: in_common_terms(found) for name, found in tallies.items()}


def _check_units(reading: Reading, earlier: dict[str, tuple[str, str]]) -> None:
    """`earlier` gathers, for each column, a unit and the table that has it."""
    for name, (unit, file) in reading.form.units.items():
        if unit and reading.origin.site.column(name).scale == 1:
            other, label = earlier.setdefault(name, (unit, file))
            if unit_key(other) != unit_key(unit):
                raise InputError(
                    f"Column {quoted(name)} is in {quoted(other)} in {label}, but in "
                    f"{quoted(unit)} in {file}. Convert one with scale in a site file."
                )


def _trial(source: object, found: Survey, study: Study) -> tuple[Reading, list[str]]:
    """Reads the table under the draft, so that a cell that needs mending shows now."""
    accounted = set(map(name_key, [*found.absent, *found.columns]))
    lacking = [name for name in study.columns if name_key(name) not in accounted]
    if not any(name_key(name) in accounted for name in study.columns):
        raise InputError(
            f"{found.label}: none of its columns can be drafted, and it has none of the other "
            f"tables' ({listed(study.columns, 5)}). Check that this is the right file."
        )
    optional = frozenset([*lacking, *found.absent])
    reading = read(source, study, optional=optional, by_person=False)
    notices = list(dict.fromkeys([*found.notices, *reading.table.notices]))
    drafted = set(map(name_key, study.columns))
    if needless := [name for name in found.absent if name_key(name) not in drafted]:
        notices.append(
            f"{found.label}: the site file has {listed(needless)} absent, which the draft lacks. "
            "Add to the draft what other sites have, and remove the rest from absent."
        )
    if lacking:
        notices.append(
            f"{found.label} lacks some of the draft's columns. Its site file must say "
            f"absent = {_array(lacking)}, or give their source if it names them otherwise."
        )
    return reading, notices


def _text(columns: Mapping[str, Column], targets: Sequence[str], min_rows: int) -> str:
    chosen = f"targets = {_array(targets or list(columns)[-1:])}"
    parts = [
        _PREAMBLE.format(
            targets=chosen
            if targets
            else f"# {chosen}  # or one value, as column=value; without this, all",
            mining=Mining(),
            privacy=Privacy(min_rows=min_rows),
        )
    ]
    for name, column in columns.items():
        key = name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _string(name)
        lines = [f"[columns.{key}]", f'type = "{column.type}"']
        if column.values and all(value.lstrip("-").isdecimal() for value in column.values):
            lines[-1] += '  # if these are amounts, not codes, use "number" and no values'
        if column.values:
            lines.append(f"values = {_array(column.values)}")
        if column.meanings:
            pairs = (f"{_string(code)} = {_string(text)}" for code, text in column.meanings.items())
            lines.append(f"meanings = {{ {', '.join(pairs)} }}")
        if column.description:
            lines.append(f"description = {_string(column.description)}")
        if column.other:
            lines.append('other = true  # unlisted values count as "other"')
        parts.append("\n".join(lines) + "\n")
    return "\n".join(parts)


def _array(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(_string, texts))}]"


def _string(text: str) -> str:
    """A TOML string that is also safe to print."""
    escaped = json.dumps(text, ensure_ascii=False)
    return "".join(char if printable(char) == char else f"\\u{ord(char):04x}" for char in escaped)
