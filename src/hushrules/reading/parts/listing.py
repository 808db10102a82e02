"""The files that a pattern or a folder stands for."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from hushrules.reading.findings import Findings, quoted

_WILDCARD = re.compile(r"[*?[]")
_NOT_DATA = (".", "_", "~$")  # as in .DS_Store, Spark's _SUCCESS and the lock of an open workbook
_LEFT_OVER = re.compile(
    r"(?i)(~|\.(te?mp|bak|old|orig|(file)?part|partial|crdownload|inprogress|_COPYING_))$"
)
_VERSIONED = ("_delta_log", ".hoodie")
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class PartFile(NamedTuple):
    path: str
    label: str  # the path as the user would give it
    stamp: tuple[int, int]  # its size and time
    partition: dict[str, str]  # columns that its folders give, as in year=2025

    @classmethod
    def at(cls, path: Path, partition: dict[str, str]) -> "PartFile":
        return cls(str(path.absolute()), str(path), stamp(str(path)), partition)


def stamp(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


def part_files(given: str, findings: Findings) -> list[PartFile] | None:
    """In the order of their names, with 2 before 10. None for the path of one file."""
    path = Path(given)
    root = next((folder for folder in (path, *path.parents) if os.path.isdir(folder)), path)
    if root != path and (
        os.path.lexists(path) or not _WILDCARD.search(str(path.relative_to(root)))
    ):
        return None
    matches = glob.glob(str(path.relative_to(root)), root_dir=root, recursive=True)
    seen: set[Path] = set()
    found = [
        file for match in _in_order(matches) for file in _below(root, root / match, seen, findings)
    ]
    if not found:
        raise findings.error("no file of a table is there. Check the folder or the pattern.")
    return [PartFile.at(file, _partition(file, root)) for file in found]


def _below(root: Path, path: Path, seen: set[Path], findings: Findings) -> Iterator[Path]:
    """Two ways to one file must not count its rows twice, nor an unreadable folder pass unseen."""
    names = path.relative_to(root).parts
    if any(name.startswith(_NOT_DATA) and name != ".." for name in names) or path.resolve() in seen:
        return
    seen.add(path.resolve())
    for folder in (root, path):
        if any((folder / log).is_dir() for log in _VERSIONED):
            raise findings.error(
                f"{quoted(str(folder))} is a Delta or Hudi table, whose files also hold deleted "
                "rows. Export its present rows to a folder of their own."
            )
    if path.is_dir():
        for name in _in_order(os.listdir(path)):
            yield from _below(root, path / name, seen, findings)
    elif _LEFT_OVER.search(path.name):  # it reads well, and may repeat some of another's rows
        raise Findings(str(path)).error(
            "by its name, this is an unfinished or an earlier copy, whose rows could count twice. "
            "Move it away or rename it, or give a pattern that leaves it out."
        )
    elif path.suffix.lower() != ".toml":
        yield path


def _in_order(names: list[str]) -> list[str]:
    def natural(name: str) -> tuple[list[int | str], str]:
        pieces = re.split(r"([0-9]+)", name)
        return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], name

    return sorted(names, key=natural)


def _partition(file: Path, root: Path) -> dict[str, str]:
    pairs = (folder.split("=", 1) for folder in file.relative_to(root).parts[:-1] if "=" in folder)
    return {unquote(key): "" if value == _NO_PARTITION else unquote(value) for key, value in pairs}
