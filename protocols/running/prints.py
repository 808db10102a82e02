"""In a rehearsal all parties print to one terminal, so each line says whose it is."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout

from protocols.running.launcher import write_to_launcher


def labelled(index: int, text: str) -> str:
    return "".join(f"[party {index}] {line}\n" for line in text.splitlines())


@contextmanager
def labelled_prints(index: int, as_notices: bool) -> Iterator[None]:
    """Label what this party prints, and pass it to standard output or else standard error."""

    def pass_on(lines: bytes) -> None:
        text = labelled(index, lines.decode(errors="replace"))
        if as_notices:
            print(text, end="", file=sys.stderr, flush=True)
        else:
            write_to_launcher(text.encode())

    stream = io.TextIOWrapper(_Lines(pass_on), "utf-8", "replace", line_buffering=True)
    with stream, redirect_stdout(stream):
        yield


class _Lines(io.BufferedIOBase):
    """Passes on whole lines only, so that those of several parties do not mix."""

    name = "<stdout>"

    def __init__(self, pass_on: Callable[[bytes], None]) -> None:
        self._pass_on = pass_on
        self._unfinished = b""

    def writable(self) -> bool:
        return True

    def write(self, data: bytes) -> int:  # type: ignore[override]
        lines, end, self._unfinished = (self._unfinished + data).rpartition(b"\n")
        if end:
            self._pass_on(lines + end)
        return len(data)

    def close(self) -> None:
        if self._unfinished:
            self.write(b"\n")
        super().close()
