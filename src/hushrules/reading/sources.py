"""Opening whatever a user gives as a table: a file of any format, a site file or a data frame."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from hushrules.base import limits
from hushrules.base.errors import InputError
from hushrules.base.text import printable
from hushrules.reading.findings import Findings
from hushrules.reading.formats.delimited import SEPARATORS, DelimitedSheet
from hushrules.reading.formats.frames import frame_sheet, parquet_sheet
from hushrules.reading.formats.text_file import TextFile
from hushrules.reading.sheet import Sheet
from hushrules.reading.site_file import SiteFile, load_site
from hushrules.study.settings import Study

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARCHIVES = (b"\x1f\x8b", b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"Rar!\x1a")


@dataclass(frozen=True)
class Source:
    site: SiteFile
    sheets: list[Sheet]  # the table is in one of them
    findings: Findings


@contextmanager
def open_source(given: object, study: Study | None) -> Iterator[Source]:
    """Inside the block, a failure to read becomes an InputError."""
    if not isinstance(given, str | os.PathLike):
        findings = Findings("the data frame", is_frame=True)
        yield Source(SiteFile(path=""), [frame_sheet(given, findings)], findings)
        return
    path = Path(given)
    site = load_site(path, study) if path.suffix.lower() == ".toml" else SiteFile(path=str(path))
    findings = Findings(site.path)
    try:
        yield Source(site, _sheets(site, findings), findings)
    except OSError as error:
        remedy = "Check the path." if site.path == str(path) else f"Check path in {path}."
        raise InputError(
            printable(f"Cannot read {site.path}: {error.strerror or error}. {remedy}")
        ) from None
    except UnicodeError:
        raise findings.error(
            f"this is not {site.encoding} text. Change or remove encoding in the site file."
        ) from None


def _sheets(site: SiteFile, findings: Findings) -> list[Sheet]:
    """Goes by the file's first bytes, since many an .xls is really text."""
    path = Path(site.path)
    if "\0" in site.path or (path.exists() and not path.is_file()):
        raise findings.error("this is a folder or a stream. Give the path of a file.")
    if (size := path.stat().st_size) > limits.MAX_FILE_BYTES:
        raise findings.error(
            f"{size:,} bytes, and the limit is {limits.MAX_FILE_BYTES:,}. "
            "Leave out the columns that the study does not use, or use a sample of the rows."
        )
    with path.open("rb") as file:
        start = file.read(8)
    if start.startswith(_ARCHIVES):
        raise findings.error("this file is compressed. Unpack it first.")
    if start.startswith(_WORKBOOKS):
        from hushrules.reading.formats.workbook.sheets import worksheets

        return worksheets(path, site.sheet, findings)
    if start.startswith(b"PAR1") and not start.decode("latin-1").isprintable():
        return [parquet_sheet(path, findings)]
    text = TextFile(path, site.encoding, findings)
    used = [separator for separator in SEPARATORS if any(separator in line for line in text.head)]
    separators = [site.separator] if site.separator else used or [","]
    return [DelimitedSheet(text, separator, findings) for separator in separators]
