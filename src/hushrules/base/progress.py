"""Showing how far a long run has got: a bar on a terminal, and elsewhere a line now and then."""

import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from hushrules.base.text import notify, overwrite_line, stderr_is_terminal

_FIRST_SECONDS = 2  # a quicker run says nothing
_BAR_SECONDS, _LINE_SECONDS = 0.2, 5
_BAR_WIDTH = 20


class Status(NamedTuple):
    words: str = "Working."
    share: float = 0  # of the work that is done, roughly


class _Display:
    """A process has one standard error, and so one display."""

    def __init__(self) -> None:
        self.status = Status()
        self.is_owned = threading.Lock()
        self.is_free = threading.RLock()

    def show_until(self, done: threading.Event, has_bar: bool) -> None:
        start, pause, share = time.perf_counter(), float(_FIRST_SECONDS), 0.0
        while not done.wait(pause):
            words, share = self.status.words, max(self.status.share, share)
            line = f"[{time.perf_counter() - start:.0f} s] {words}"
            pause = _BAR_SECONDS if has_bar else _LINE_SECONDS
            if not self.is_free.acquire(blocking=False):
                continue
            if has_bar:
                bar = ("█" * round(share * _BAR_WIDTH)).ljust(_BAR_WIDTH, "░")
                overwrite_line(f"{bar} {line}"[: shutil.get_terminal_size().columns - 1])
            else:
                notify(line)
            self.is_free.release()


_display = _Display()


def report(status: Status) -> None:
    _display.status = status


@contextmanager
def showing_progress(with_bar: bool = True) -> Iterator[None]:
    """Show whatever is reported during the block, unless an outer block does already."""
    if not _display.is_owned.acquire(blocking=False):
        yield
        return
    report(Status())
    done, has_bar = threading.Event(), with_bar and stderr_is_terminal()
    thread = threading.Thread(target=_display.show_until, args=(done, has_bar), daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join(_BAR_SECONDS)
        overwrite_line("")
        _display.is_owned.release()


@contextmanager
def hiding_progress() -> Iterator[None]:
    """While something else has the terminal."""
    with _display.is_free:
        overwrite_line("")
        yield
