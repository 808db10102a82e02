"""Opening whatever a user gives as a table: files of any format, a site file or a data frame."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from hushrules.base import limits
from hushrules.base.errors import InputError
from hushrules.base.text import printable
from hushrules.reading.findings import Findings
from hushrules.reading.formats.compressed import unpacker
from hushrules.reading.formats.database import query_sheet
from hushrules.reading.formats.delimited import SEPARATORS, DelimitedSheet
from hushrules.reading.formats.frames import frame_sheet, parquet_sheet
from hushrules.reading.formats.statistical import StatisticalSheet, statistical_format
from hushrules.reading.formats.text_file import TextFile
from hushrules.reading.parts.listing import PartFile, part_files, stamp
from hushrules.reading.sheet import Sheet
from hushrules.reading.site_file import SiteFile, load_site
from hushrules.study.settings import Study

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARCHIVE = re.compile(rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ]", re.DOTALL)
_PARQUET = re.compile(rb"PAR1[ -~]{0,3}[^ -~]")
_SQLITE = b"SQLite format 3\0"
_START_BYTES = 512
_NO_FILE = "this is a stream or a device. Give the path of a file or a folder."
_ADDRESS = re.compile(
    r"(?i)\b(?:postgres|sqlite|mysql|mariadb|mssql|oracle|jdbc)[\w+:]*:/"
    r"|:/[^/]*:.*@|\b(?:password|pwd)\s*="
)


@dataclass(frozen=True)
class Source:
    """One file, frame or query, while it is open."""

    site: SiteFile
    sheets: list[Sheet]  # the table is in one of them
    findings: Findings
    is_one_of_several: bool = False


@dataclass(frozen=True)
class Origin:
    """Where a table's rows are."""

    site: SiteFile
    label: str
    remedy: str = ""  # for a path that cannot be read
    files: list[PartFile] | None = None  # of a pattern or a folder
    frames: tuple[object, ...] = ()  # the data frame, if it is one

    @classmethod
    def of(cls, given: object, study: Study | None) -> "Origin":
        if not isinstance(given, str | os.PathLike):
            return cls(SiteFile(), "the data frame", frames=(given,))
        path = Path(given)
        if path.suffix.lower() == ".toml":
            site, remedy = load_site(path, study), f"Check path in {path}."
        else:
            site, remedy = SiteFile(path=str(path)), "Check the path."
        if _ADDRESS.search(site.path):  # not to be quoted, since it may hold a password
            raise InputError(
                "A database's address is no path. Give a site file with database and query, as in "
                'database = "postgresql://user@host/name" and query = "select * from stays".'
            )
        if site.database:
            return cls(site, str(path))
        with _reading(site, site.path, remedy):
            files = part_files(site.path, Findings(site.path))
        if site.scheduler and files is None and os.path.isfile(site.path):
            files = [PartFile.at(Path(site.path), {})]
        return cls(site, site.path, remedy, files)

    def findings(self) -> Findings:
        return Findings(self.label, is_frame=bool(self.frames))

    @contextmanager
    def open(self, file: PartFile | None = None) -> Iterator[Source]:
        """Inside the block, a failure to read becomes an InputError."""
        site, findings = self.site, Findings(file.label) if file else self.findings()
        if self.frames:
            yield Source(site, [frame_sheet(self.frames[0], findings)], findings)
            return
        with _reading(site, findings.label, self.remedy):
            if site.database:
                with query_sheet(site.database, site.query, findings) as sheet:
                    yield Source(site, [sheet], findings)
                return
            if "\0" in site.path:
                raise findings.error(_NO_FILE)
            file = file or PartFile.at(Path(site.path), {})
            is_one_of_several = file.label != site.path
            yield Source(site, _sheets(site, file, findings), findings, is_one_of_several)
            if stamp(file.path) != file.stamp:
                raise findings.error("it has changed during the run. Run again once it is whole.")


@contextmanager
def _reading(site: SiteFile, label: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            printable(f"Cannot read {label}: {error.strerror or error}. {remedy}")
        ) from None
    except UnicodeError:
        raise Findings(label).error(
            f"this is not {site.encoding} text. Change or remove encoding in the site file."
        ) from None


def _sheets(site: SiteFile, part: PartFile, findings: Findings) -> list[Sheet]:
    """Goes by the file's first bytes, since many an .xls is really text."""
    if not (path := Path(part.path)).is_file():
        raise findings.error(_NO_FILE)
    with path.open("rb") as file:
        start = file.read(_START_BYTES)
    if _PARQUET.match(start):
        return [parquet_sheet(path, part.partition, findings)]
    if (size := part.stamp[0]) > limits.MAX_FILE_BYTES:
        raise findings.error(
            f"{size:,} bytes, and the limit is {limits.MAX_FILE_BYTES:,}. "
            "Split it into several files, and give their folder."
        )
    if unpacked := unpacker(path, start, findings):
        with unpacked() as file:
            start = file.read(_START_BYTES)
    if _ARCHIVE.match(start) or (unpacked and _is_binary(start)):
        raise findings.error("this file is compressed, and not just one text. Unpack it first.")
    if start.startswith(_SQLITE):
        raise findings.error(
            "this is a database. Give a site file with database = "
            f'"sqlite:///{printable(path.name)}" and a query, such as "select * from stays".'
        )
    if start.startswith(_WORKBOOKS):
        from hushrules.reading.formats.workbook.sheets import worksheets

        return worksheets(path, site.sheet, findings)
    if kind := statistical_format(start):
        return [StatisticalSheet(path, *kind, site.encoding, findings)]
    text = TextFile(unpacked or (lambda: path.open("rb")), size, site.encoding, findings)
    used = [separator for separator in SEPARATORS if any(separator in line for line in text.head)]
    separators = [site.separator] if site.separator else used or [","]
    return [DelimitedSheet(text, separator, findings) for separator in separators]


def _is_binary(start: bytes) -> bool:
    is_known = start.startswith((*_WORKBOOKS, _SQLITE, b"\x1f\x8b")) or _PARQUET.match(start)
    return bool(is_known or statistical_format(start))
