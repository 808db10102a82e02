"""Finding a worksheet's error cells, such as #DIV/0!, which fastexcel reports as empty."""

import re
import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
_XLSX_ERROR = re.compile(
    rb"""<(?:\w+:)?c\b(?=[^>]*\bt=["']e["'])[^>]*\br=["']([A-Z]+)(\d+)["'][^>]*(?<!/)>"""
    rb".*?<(?:\w+:)?v>([^<]*)",
    re.DOTALL,
)
# A program wrote the formula, and no spreadsheet has worked out its value since.
_XLSX_UNCALCULATED = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)
# In [MS-XLS]: the BOF record of a worksheet, and the BoolErr and Formula records of an error.
_XLS_SHEET_START = b"\x09\x08\x10\x00\x00\x06\x10\x00"
_XLS_ERROR = re.compile(
    rb"\x05\x02\x08\x00(....)..(.)\x01|\x06\x00..(....)..\x02\x00(.)...\xff\xff", re.DOTALL
)
_XLS_CODES = {
    0: "#NULL!",
    7: "#DIV/0!",
    15: "#VALUE!",
    23: "#REF!",
    29: "#NAME?",
    36: "#NUM!",
    42: "#N/A",
}


def error_cells(path: Path, sheet: int) -> Iterator[tuple[int, int, str]]:
    """Each error's row, column and text. Sheets, rows and columns count from 0."""
    with path.open("rb") as file:
        is_xls = file.read(len(_XLS_SIGNATURE)) == _XLS_SIGNATURE
    return _xls_errors(path, sheet) if is_xls else _xlsx_errors(path, sheet)


def _xlsx_errors(path: Path, sheet: int) -> Iterator[tuple[int, int, str]]:
    with zipfile.ZipFile(path) as archive:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): link.get("Target", "") for link in links}
        entry = book.findall("{*}sheets/{*}sheet")[sheet]
        target = next(targets[link] for key, link in entry.items() if key.endswith("}id"))
        xml = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    if b'"e"' in xml or b"'e'" in xml:
        for letters, row, text in _XLSX_ERROR.findall(xml):
            yield int(row) - 1, column_index(letters), text.decode(errors="replace")
    if b"<f>" in xml:
        for letters, row in _XLSX_UNCALCULATED.findall(xml):
            yield int(row) - 1, column_index(letters), "#UNCALCULATED!"


def column_index(letters: bytes) -> int:
    index = 0
    for letter in letters:
        index = index * 26 + letter - ord("A") + 1
    return index - 1


def _xls_errors(path: Path, sheet: int) -> Iterator[tuple[int, int, str]]:
    for records in path.read_bytes().split(_XLS_SHEET_START)[sheet + 1 : sheet + 2]:
        for match in _XLS_ERROR.finditer(records):
            row, column = struct.unpack("<HH", match[1] or match[3])
            if error := _XLS_CODES.get(ord(match[2] or match[4])):
                yield row, column, error
