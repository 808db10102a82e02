"""The site file: one party's private account of how to read its table."""

import datetime
import math
import re
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from hushrules.base.documents import Section, convert, parse_toml, read_text, refuse_repeats
from hushrules.base.errors import InputError
from hushrules.base.spelling import name_key, value_key
from hushrules.reading.cells import is_missing, parse_number
from hushrules.reading.findings import listed, quoted
from hushrules.reading.formats.database import database_address
from hushrules.study.settings import Column, Study


class SiteColumn(Section, frozen=True):
    source: str | int = ""  # a name, or a position from 1
    recode: dict[str, str] = {}  # noqa: RUF012 (msgspec copies it)
    missing: tuple[str, ...] = ()
    scale: float = 1.0
    offset: float = 0.0
    decimal: str = ""
    date_format: str = ""


class SiteFile(Section, frozen=True):
    path: str = ""  # of a file or a folder, or a pattern
    scheduler: str = ""
    database: str = ""
    query: str = ""
    sheet: str | int | None = None
    encoding: str = ""
    separator: str = ""
    decimal: str = ""
    date_format: str = ""
    header: tuple[str, ...] = ()
    header_row: int | None = None
    skip_rows: frozenset[int] = frozenset()
    check_totals: bool = True
    absent: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()  # in every column
    person: str | int | bool | None = None  # false if no column names one
    repeats: str = ""
    columns: dict[str, SiteColumn] = {}  # noqa: RUF012 (msgspec copies it)

    def column(self, name: str) -> SiteColumn:
        """How to read the study's column `name`, with the defaults filled in."""
        own = self.columns.get(name, SiteColumn())
        return replace(
            own,
            source=name if own.source == "" else own.source,
            decimal=own.decimal or self.decimal,
            date_format=own.date_format or self.date_format,
            missing=(*self.missing, *own.missing),
        )


def load_site(file: Path, study: Study | None) -> SiteFile:
    """The site file, with its columns spelled as in `study` and its path ready to open."""
    source = str(file)
    raw = parse_toml(read_text(file), source)
    if not raw.keys() & {"path", "database"}:
        raise InputError(
            f'{source}: a site file names its table, as in path = "table.csv", or has a database '
            "and a query. Add that at the top. If this file is a study, give it with --study."
        )
    if isinstance(raw.get("columns"), dict):
        raw["columns"] = {
            name: convert(_with_codes_as_text(column), SiteColumn, source, f"columns.{name}")
            for name, column in raw["columns"].items()
        }
    site = convert(_with_codes_as_text(raw), SiteFile, source)
    _check_place(site, source)
    _check_layout(site, source)
    _check_person(site, source)
    for name, column in site.columns.items():
        _check_column(column, f"{source}: columns.{name}")
    refuse_repeats(site.columns, name_key, f"{source}: columns")
    if site.database:
        site = replace(site, database=database_address(site.database, file))
    else:
        site = replace(site, path=str(file.parent / site.path))
    return _matched(site, study, source) if study else site


def _with_codes_as_text(column: Any) -> Any:
    """Codes and flags may be written without quotes."""

    def text(code: object) -> object:
        return str(code).lower() if isinstance(code, int | float | datetime.date) else code

    if isinstance(column, dict) and isinstance(column.get("missing"), list):
        column["missing"] = [text(code) for code in column["missing"]]
    if isinstance(column, dict) and isinstance(column.get("recode"), dict):
        column["recode"] = {old: text(new) for old, new in column["recode"].items()}
    return column


def _check_place(site: SiteFile, source: str) -> None:
    if bool(site.path) == bool(site.database):
        raise InputError(f"{source}: give either path or database, and not both.")
    if bool(site.query.strip()) != bool(site.database) or "\0" in site.query:
        raise InputError(
            f'{source}: database and query go together, as in query = "select * from stays".'
        )
    if site.scheduler and site.database:
        raise InputError(
            f"{source}: a scheduler's workers read files, not a database. Remove scheduler, or "
            "export the rows to a folder and give its path."
        )
    if not re.fullmatch(r"|local|(tcp|tls)://[^\s/@]+/?", site.scheduler):
        raise InputError(
            f'{source}: scheduler must be "local" or a Dask address, such as "tls://host:8786".'
        )


def _check_layout(site: SiteFile, source: str) -> None:
    if site.encoding:
        try:
            b"a".decode(site.encoding, "replace")
        except (LookupError, ValueError):
            raise InputError(
                f"{source}: encoding {quoted(site.encoding)} is unknown. "
                'Use a name such as "utf-8", "utf-16", "windows-1252" or "shift-jis".'
            ) from None
    if len(site.separator.encode()) > 1 or site.separator in ('"', "\n", "\r", "\0"):
        raise InputError(
            f"{source}: separator is {quoted(site.separator)}. "
            'Use one character, such as ",", ";" or "\\t".'
        )
    _check_decimal(site.decimal, f"{source}: decimal")
    _check_date_format(site.date_format, f"{source}: date_format")
    if site.header_row is not None and site.header_row < 1:
        raise InputError(f"{source}: header_row is {site.header_row}. The first row is row 1.")
    if any(not 0 <= row < 2**32 for row in site.skip_rows):
        raise InputError(f"{source}: skip_rows must list row numbers, as messages give them.")


def _check_person(site: SiteFile, source: str) -> None:
    if site.repeats not in ("", "first", "last", "allowed"):
        raise InputError(
            f'{source}: repeats is {quoted(site.repeats)}. Use "first", "last" or "allowed".'
        )
    if site.person is True or (site.repeats and not site.person):
        raise InputError(
            f"{source}: say which column names the person, as in "
            'person = "patient_id", or remove person and repeats.'
        )


def _check_decimal(mark: str, where: str) -> None:
    if mark not in ("", ".", ","):
        raise InputError(f'{where} is {quoted(mark)}. Use "." or ",".')


def _check_date_format(form: str, where: str) -> None:
    codes = "".join(re.findall("%(.?)", form + " ", re.DOTALL))
    day = "".join(sorted(re.sub("[HIMSpTRaA]", "", codes).lower()))
    is_whole = day in ("dmy", "bdy") and "D" not in codes
    has_time = bool(re.search("[HIMSp]", codes))
    is_whole_time = re.sub("[^HIMSp]", "", codes) in ("HM", "HMS", "IMp", "IMSp")
    if form and (not is_whole or (has_time and not is_whole_time) or not form.isprintable()):
        raise InputError(
            f'{where} is {quoted(form)}. Write it like "%d.%m.%Y", with %d for the day, %m or %b '
            "for the month and %Y or %y for the year. A time of day may be left out."
        )


def _check_column(column: SiteColumn, where: str) -> None:
    _check_date_format(column.date_format, f"{where}.date_format")
    _check_decimal(column.decimal, f"{where}.decimal")
    if not column.scale or not math.isfinite(column.scale) or not math.isfinite(column.offset):
        raise InputError(f"{where}: scale and offset must be finite, and scale cannot be 0.")
    meanings = dict.fromkeys(map(value_key, column.missing), "")
    for old, new in column.recode.items():
        if meanings.setdefault(value_key(old), value_key(new)) != value_key(new):
            raise InputError(
                f"{where}: recode and missing give {quoted(old)} two meanings. Remove one."
            )


def _matched(site: SiteFile, study: Study, source: str) -> SiteFile:
    """Names that the study lacks stay as they are, to be judged beside the table."""
    every = study.all_columns
    spellings = {name_key(name): name for name in every}
    absent = tuple(spellings.get(name_key(name), name) for name in site.absent)
    columns = {spellings.get(name_key(name), name): own for name, own in site.columns.items()}
    for name in (name for name in columns if name in every):
        _check_against(every[name], columns[name], f"{source}: columns.{name}")
    if study.columns.keys() <= set(absent):
        raise InputError(
            f"{source}: absent lists every column of the study. To take part without a table, "
            "leave out --data."
        )
    return replace(site, absent=absent, columns=columns)


def _check_against(column: Column, own: SiteColumn, where: str) -> None:
    if not column.is_number and (own.scale != 1 or own.offset or own.decimal):
        raise InputError(
            f"{where}: scale, offset and decimal are for numbers, and the study has a "
            f"{column.type}. Remove them, or use recode."
        )
    if column.is_date:
        return
    if own.date_format:
        raise InputError(
            f"{where}: date_format is for dates, and the study has a {column.type}. Remove it."
        )
    values = set(map(value_key, column.values))
    for new in (new for new in own.recode.values() if not is_missing(new)):
        if column.is_number and not parse_number(new):
            raise InputError(f"{where}.recode gives {quoted(new)}. The study wants a number.")
        if not (column.is_number or column.other or value_key(new) in values):
            raise InputError(
                f"{where}.recode gives {quoted(new)}, which the study does not list. "
                f"Choose from {listed(column.values)}."
            )
