"""A rehearsal: all parties as processes on this machine, over loopback.

Each child binds a free port, and gets everyone's ports and its parcel on standard input. It writes
marked lines to standard output: its port, signs of life, and last its value or its failure. Once
a line cannot be written, the launcher is gone and the child leaves too.
"""

import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TypeAlias

import msgspec

from hushrules.base.errors import HushrulesError, InputError, JointRunError
from hushrules.base.saving import print_result
from protocols.net.faults import Interrupted
from protocols.net.seat import LOOPBACK, Seat, listen

_INDEX_VARIABLE = "HUSHRULES_REHEARSAL_PARTY"
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "POLARS_MAX_THREADS",
)
_MARK = b"\0hushrules "
_PULSE_SECONDS = 0.25
_START_SECONDS = 60
_STRAGGLER_SECONDS = 8  # once one party has failed, the others need no more than this to follow
_writing = threading.Lock()


class Listening(msgspec.Struct, tag=True):
    """Sent again and again, as the sign of life."""

    port: int


class Done(msgspec.Struct, tag=True):
    value: bytes = b""


class Failed(msgspec.Struct, tag=True):
    status: int
    message: str


_Child: TypeAlias = "subprocess.Popen[bytes]"
_Events: TypeAlias = "queue.SimpleQueue[tuple[int, Listening | Done | Failed]]"


def launch(command: Sequence[str], parcels: Sequence[bytes], timeout: float) -> list[bytes]:
    """Run `command` once for each parcel. Returns each party's JSON, or raises the failure."""
    events: _Events = queue.SimpleQueue()
    children: list[_Child] = []
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    threads = dict.fromkeys(_THREAD_VARIABLES, str(max(cores // len(parcels), 1)))
    try:
        for index in range(len(parcels)):
            environment = threads | os.environ | {_INDEX_VARIABLE: str(index)}
            pipe = subprocess.PIPE
            children.append(subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment))
            threading.Thread(
                target=_follow, args=(index, children[-1], events), daemon=True
            ).start()
        return _supervise(children, parcels, events, timeout)
    finally:
        _stop(children)


def _follow(index: int, child: _Child, events: _Events) -> None:
    """Pass on the child's messages, the last once it has ended, and party 0's own prints."""
    assert child.stdout
    last: Done | Failed | None = None
    with child.stdout:
        for line in child.stdout:
            printed, _, marked = line.partition(_MARK)
            if printed and index == 0:
                print_result(printed.decode(errors="replace"))
            with suppress(msgspec.DecodeError):  # an unmarked line, or one that a kill cut short
                message = msgspec.json.decode(marked, type=Listening | Done | Failed)
                if isinstance(message, Listening):
                    events.put((index, message))
                else:
                    last = message
    status = child.wait()
    how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
    events.put((index, last or Failed(status, f"The rehearsal failed: party {index} {how}.")))


def _supervise(
    children: list[_Child], parcels: Sequence[bytes], events: _Events, timeout: float
) -> list[bytes]:
    ports: dict[int, int] = {}
    values: dict[int, bytes] = {}
    failures: dict[int, Failed] = {}
    patience = dict.fromkeys(range(len(children)), float(_START_SECONDS))  # of each that runs
    while patience and min(patience.values()) > 0:
        before = time.monotonic()
        with suppress(queue.Empty):
            index, event = events.get(timeout=_PULSE_SECONDS)
            if isinstance(event, Listening):
                if not failures:  # the parties' own diagnosis is the better one, so it comes first
                    patience[index] = timeout + _STRAGGLER_SECONDS
                if index not in ports and len(ports := ports | {index: event.port}) == len(
                    children
                ):
                    _deliver(children, [ports[party] for party in sorted(ports)], parcels)
            elif isinstance(event, Done):
                values[index] = event.value
                del patience[index]
            else:
                failures[index] = event
                grace = _STRAGGLER_SECONDS if len(ports) == len(children) else 0
                patience = {p: min(left, grace) for p, left in patience.items() if p != index}
        # While this process was itself stopped, it could not have heard anyone.
        elapsed = min(time.monotonic() - before, 2 * _PULSE_SECONDS)
        patience = {party: left - elapsed for party, left in patience.items()}
    if failures:
        raise _error(failures)
    if patience:
        raise JointRunError(
            f"The rehearsal failed: party {min(patience, key=patience.__getitem__)} has been "
            "silent for longer than --timeout. Check that the machine has memory to spare."
        )
    return [values[party] for party in sorted(values)]


def _error(failures: dict[int, Failed]) -> HushrulesError:
    """Status 3 only says that some other party failed, so any other status is nearer the cause."""
    party = min(failures, key=lambda party: failures[party].status == JointRunError.status)
    failure = failures[party]
    whose = "" if list(failures.values()).count(failure) > 1 else f"[party {party}] "
    cls = InputError if failure.status == InputError.status else JointRunError
    return cls(whose + failure.message)


def _deliver(children: list[_Child], ports: list[int], parcels: Sequence[bytes]) -> None:
    def write(child: _Child, parcel: bytes) -> None:
        assert child.stdin
        with suppress(OSError), child.stdin:  # if it has ended, its failure tells
            child.stdin.write(msgspec.msgpack.encode((ports, parcel)))

    for child, parcel in zip(children, parcels, strict=True):
        threading.Thread(target=write, args=(child, parcel), daemon=True).start()


def _stop(children: list[_Child]) -> None:
    for child in children:
        child.terminate()
    deadline = time.monotonic() + 3
    for child in children:
        try:
            child.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
        assert child.stdin
        child.stdin.close()


def launched_index() -> int | None:
    """This process's party index, if a launcher started it."""
    return int(os.environ[_INDEX_VARIABLE]) if _INDEX_VARIABLE in os.environ else None


def join_rehearsal(index: int, timeout: float) -> tuple[Seat, bytes]:
    """A launched child's seat and parcel."""
    listener = listen(index, (LOOPBACK, 0), "-B")
    port = listener.getsockname()[1] if listener else 0
    threading.Thread(target=_pulse, args=(port,), daemon=True).start()
    if not (message := sys.stdin.buffer.read()):
        raise Interrupted
    ports, parcel = msgspec.msgpack.decode(message, type=tuple[list[int], bytes])
    return Seat(index, [(LOOPBACK, port) for port in ports], listener, timeout), parcel


def _pulse(port: int) -> None:
    while tell_launcher(Listening(port)):
        time.sleep(_PULSE_SECONDS)
    os.kill(os.getpid(), signal.SIGTERM)


def hand_over(value: object) -> None:
    tell_launcher(Done(msgspec.json.encode(value)))


def tell_launcher(message: Listening | Done | Failed) -> bool:
    """Whether the launcher is still there to hear it."""
    try:
        with _writing, open(sys.stdout.fileno(), "wb", closefd=False) as pipe:
            pipe.write(_MARK + msgspec.json.encode(message) + b"\n")
    except OSError:
        return False
    return True
