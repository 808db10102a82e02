"""A command's standard streams, which may be closed, full or unread."""

import io
import os
import queue
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from hushrules.base.errors import InputError
from hushrules.base.saving import CannotSave

_WRITE_SECONDS = 0.25  # enough to keep notices in order with the results, where they are read
_STALL_SECONDS = 2


def check_streams() -> None:
    """Refuse to start work whose result could not be printed."""
    # A file or a link that took the number of a closed stream would get what is meant for it.
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(spare, True)
    os.close(spare)
    if sys.stdout is None:
        raise InputError("Standard output is closed. Send it to a terminal, a file or a pipe.")
    try:
        os.write(sys.stdout.fileno(), b"")
    except OSError as error:
        raise CannotSave("standard output", error) from None


def drop_unwritten_notices() -> None:
    """Python would try them again at exit, and turn a failure into another status."""
    try:
        if sys.stderr:
            sys.stderr.flush()
    except OSError:
        sys.stderr = None


@contextmanager
def unblocked_stderr() -> Iterator[None]:
    """From now on no write to standard error fails or stalls. The block's end awaits the rest."""
    relay = _Relay()
    if sys.stderr:
        sys.stderr = io.TextIOWrapper(
            relay, sys.stderr.encoding, sys.stderr.errors, line_buffering=True
        )
    yield
    if sys.stderr:
        sys.stderr.flush()
    relay.wait(_STALL_SECONDS)


class _Relay(io.BufferedIOBase):
    """Leaves the writing to a thread that nothing depends on."""

    name = "<stderr>"

    def __init__(self) -> None:
        self._waiting: queue.SimpleQueue[tuple[bytes, threading.Event]] = queue.SimpleQueue()
        self._last_written = threading.Event()
        self._last_written.set()
        threading.Thread(target=self._pass_on, daemon=True).start()

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 2

    def isatty(self) -> bool:
        return os.isatty(self.fileno())

    def write(self, data: bytes) -> int:  # type: ignore[override]
        is_behind, written = not self._last_written.is_set(), threading.Event()
        self._last_written = written
        self._waiting.put((bytes(data), written))
        self.wait(0 if is_behind else _WRITE_SECONDS)
        return len(data)

    def wait(self, seconds: float) -> None:
        self._last_written.wait(seconds)

    def _pass_on(self) -> None:
        while True:
            data, written = self._waiting.get()
            with suppress(OSError), open(self.fileno(), "wb", closefd=False) as stream:
                stream.write(data)
            written.set()
