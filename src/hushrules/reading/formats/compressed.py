"""Compressed text, unpacked while it is read, so that no copy of it touches the disk."""

import io
import sys
import zipfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import IO, Any, BinaryIO

from hushrules.base import limits
from hushrules.base.extras import extra
from hushrules.reading.findings import Findings, quoted

_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_MODULES = {b"\x1f\x8b": "gzip", b"\xfd7zXZ": "lzma", b"\x28\xb5\x2f\xfd": _ZSTD}
_MODULES |= {b"BZh%d1AY" % level: "bz2" for level in range(1, 10)}
_IN_WORKBOOKS = {"[Content_Types].xml", "mimetype", "content.xml", "xl/workbook.xml"}
_BUFFER_BYTES = 1 << 18


def unpacker(path: Path, start: bytes, findings: Findings) -> Callable[[], BinaryIO] | None:
    """What opens the file's contents. None if its first bytes show that it is not compressed."""
    opener: Callable[[], IO[bytes]]
    if name := next((name for magic, name in _MODULES.items() if start.startswith(magic)), None):
        with extra("zstd", f"{findings.label}: Zstandard compression"):
            module = import_module(name)
        opener = lambda: module.open(path)  # noqa: E731
    elif start.startswith(b"PK\x03\x04") and (member := _only_member(path, findings)):
        opener = lambda: _open_member(path, member)  # noqa: E731
    else:
        return None
    return lambda: io.BufferedReader(_Unpacking(opener, findings), _BUFFER_BYTES)


def _only_member(path: Path, findings: Findings) -> str | None:
    """None for a workbook, which is a zip archive too, whole or damaged."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return None
    if _IN_WORKBOOKS.intersection(names):
        return None
    files = [name for name in names if not name.endswith("/") and not name.startswith("__MACOSX/")]
    if len(files) != 1:
        raise findings.error(
            f"this archive holds {len(files):,} files. Unpack it, and give one or the folder."
        )
    return files[0]


def _open_member(path: Path, member: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        return archive.open(member)  # it keeps the archive's file open


class _Unpacking(io.RawIOBase):
    def __init__(self, opener: Callable[[], IO[bytes]], findings: Findings) -> None:
        self._opener = opener
        self._findings = findings
        self._file: IO[bytes] | None = None
        self._size = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            self._file = self._file or self._opener()
            data = self._file.read(len(buffer))
        except Exception as error:  # each format has classes of its own
            raise self._findings.error(
                f"it cannot be unpacked ({quoted(str(error))}). Export it again, with no password."
            ) from None
        self._size += len(data)
        if self._size > limits.MAX_FILE_BYTES:
            raise self._findings.error(
                f"it unpacks to more than the limit of {limits.MAX_FILE_BYTES:,} bytes. "
                "Split it into several files, and give their folder."
            )
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        if self._file:
            self._file.close()
        super().close()
