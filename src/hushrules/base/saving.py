"""Saving results: checked before the run, written whole or not at all, never over earlier ones."""

import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import TracebackType

from hushrules.base.errors import InputError
from hushrules.base.progress import hiding_progress

MODEL_FILE, SCORECARD_FILE = "model.json", "scorecard.html"
RESULT_FILES = ("rules.csv", "report.html", "rules.json")  # once the last is there, all are
TABLE_FILES = ("table1.csv", "table1.html", "table1.json")

_STUCK_DISK_SECONDS = 10


def view_file(owner: str) -> str:
    return f"private-do-not-share/site-view-{owner}.html"


def standing_file(owner: str) -> str:
    return f"private-do-not-share/stands-out-{owner}.txt"


def party_model_file(owner: str) -> str:
    return f"{owner}/{MODEL_FILE}"


class PrivateText(str):
    """The content of a file that only its owner may read."""


class CannotSave(InputError):
    def __init__(self, place: object, error: OSError) -> None:
        super().__init__(
            f"Cannot write to {place}: {error.strerror}. Free some space or choose another place."
        )


def check_folder(folder: Path, names: Iterable[str]) -> None:
    """Make sure that files with these names can be saved in `folder` and replace nothing."""
    for name in names:
        if os.path.lexists(folder / name):
            raise InputError(
                f"{folder / name} exists, and an earlier result is never replaced. "
                "Move it away or choose another --out."
            )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"probe")
    except FileExistsError:
        raise InputError(f"{folder} is a file. Give --out a folder.") from None
    except OSError as error:
        raise CannotSave(folder, error) from None


class Staging:
    """Files on their way into `folder`. They appear when the `with` block ends without an error."""

    def __init__(self, folder: Path, overwrite: bool = False) -> None:
        self._folder = folder
        self._overwrite = overwrite
        self._hidden: Path | None = None
        self._names: list[str] = []
        self._writing = threading.Lock()  # a joint run may fail while another thread writes

    def __enter__(self) -> "Staging":
        return self

    def write(self, files: Mapping[str, str]) -> None:
        """Put the files on disk, out of sight. They later appear in this order."""
        with self._writing:
            self._write(files)

    def _write(self, files: Mapping[str, str]) -> None:
        try:
            self._hidden = Path(tempfile.mkdtemp(prefix=".unfinished-", dir=self._folder))
            for name, content in files.items():
                mode = 0o600 if isinstance(content, PrivateText) else 0o666
                path = self._hidden / str(len(self._names))
                with open(os.open(path, os.O_WRONLY | os.O_CREAT, mode), "wb") as file:
                    file.write(content.encode())
                    file.flush()
                    os.fsync(file.fileno())
                (self._folder / name).parent.mkdir(mode=0o700, exist_ok=True)
                self._names.append(name)
        except OSError as error:
            raise CannotSave(self._folder, error) from None

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self._writing.acquire(timeout=_STUCK_DISK_SECONDS)  # kept, so that no write can follow
        if self._hidden is None:
            return
        if kind is None:
            self._publish(self._hidden)
        shutil.rmtree(self._hidden, ignore_errors=True)

    def _publish(self, hidden: Path) -> None:
        moves = [(hidden / str(i), self._folder / name) for i, name in enumerate(self._names)]
        # Parties in several terminals may save the same result to one folder.
        if not self._overwrite and any(
            new.exists() and new.read_bytes() != old.read_bytes() for old, new in moves
        ):
            for old, new in moves:
                old.rename(hidden / new.name)
            raise InputError(
                f"Another result appeared in {self._folder} during the run, and was left alone. "
                f"This run's files are complete: move them out of {hidden}."
            )
        try:
            for old, new in moves:
                old.replace(new)
        except OSError as error:
            raise CannotSave(self._folder, error) from None


def check_new(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError(f"{path} exists, and was left alone. Move it or choose another name.")


def write_new(path: Path, content: str, overwrite: bool = False) -> None:
    """Write one file, whole or not at all."""
    if not overwrite:
        check_new(path)
    with Staging(path.parent, overwrite) as staging:
        staging.write({path.name: content})


@hiding_progress()
def print_result(text: str) -> None:
    """Write to standard output, as UTF-8 whatever the locale."""
    try:
        sys.stdout.flush()
        # With PYTHONUNBUFFERED, sys.stdout would take a write that was cut short for a whole one.
        with open(sys.stdout.fileno(), "wb", closefd=False) as output:
            output.write(text.encode())
    except OSError as error:
        # Python would try the lost bytes again at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise CannotSave("standard output", error) from None
