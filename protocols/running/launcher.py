"""A rehearsal: all parties as processes on this machine, over loopback.

Each child binds a free port and reports it on standard output. The launcher answers on standard
input with everyone's ports and the child's parcel, and then keeps that pipe open: when it closes,
the launcher is gone and the child leaves too.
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

import msgspec

from hushrules.base.errors import HushrulesError, InputError, JointRunError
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
_PORT_LINE = b"hushrules port "
_START_SECONDS = 60
_STRAGGLER_SECONDS = 8  # once one party has failed, the others need no more than this to follow


def _failure(party: int, status: int) -> HushrulesError:
    """The child has said why, on the standard error that it shares with us."""
    how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
    kind = InputError if status == InputError.status else JointRunError
    return kind(f"The rehearsal failed: party {party} {how}.")


def launch(command: Sequence[str], parcels: Sequence[bytes]) -> list[bytes]:
    """Run `command` once for each parcel, and return what each process printed."""
    events: queue.SimpleQueue[tuple[int, bytes]] = queue.SimpleQueue()
    children: list[subprocess.Popen[bytes]] = []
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
        return _supervise(children, parcels, events)
    finally:
        _stop(children)


def _follow(
    index: int, child: "subprocess.Popen[bytes]", events: "queue.SimpleQueue[tuple[int, bytes]]"
) -> None:
    """Report the child's port line, and then all else that it printed once it has ended."""
    assert child.stdout
    printed = b""
    with child.stdout:
        for line in child.stdout:
            if line.startswith(_PORT_LINE):
                events.put((index, line))
                break
            printed += line
        printed += child.stdout.read()
    child.wait()
    events.put((index, b" " + printed))


def _supervise(
    children: "list[subprocess.Popen[bytes]]",
    parcels: Sequence[bytes],
    events: "queue.SimpleQueue[tuple[int, bytes]]",
) -> list[bytes]:
    ports: dict[int, int] = {}
    printed: dict[int, bytes] = {}
    failed: list[int] = []
    deadline: float | None = time.monotonic() + _START_SECONDS
    while len(printed) < len(children):
        try:
            index, event = events.get(timeout=deadline and max(deadline - time.monotonic(), 0))
        except queue.Empty:
            break
        if event.startswith(_PORT_LINE):
            ports[index] = int(event.removeprefix(_PORT_LINE))
            if len(ports) == len(children):
                deadline = None
                _deliver(children, [ports[party] for party in sorted(ports)], parcels)
            continue
        printed[index] = event[1:]
        if children[index].returncode or len(ports) < len(children):
            failed.append(index)
            started = len(ports) == len(children)
            deadline = time.monotonic() + (_STRAGGLER_SECONDS if started else 0)
    if failed:
        # Status 3 only says that some other party failed, so any other status is nearer the cause.
        party = min(failed, key=lambda index: children[index].returncode == JointRunError.status)
        raise _failure(party, children[party].returncode)
    if len(printed) < len(children):
        raise JointRunError(f"The parties did not start within {_START_SECONDS} s. Try again.")
    return [printed[party] for party in sorted(printed)]


def _deliver(
    children: "list[subprocess.Popen[bytes]]", ports: list[int], parcels: Sequence[bytes]
) -> None:
    for child, parcel in zip(children, parcels, strict=True):
        assert child.stdin
        message = msgspec.msgpack.encode((ports, parcel))
        with suppress(BrokenPipeError):  # its exit status tells
            child.stdin.write(len(message).to_bytes(8) + message)
            child.stdin.flush()


def _stop(children: "list[subprocess.Popen[bytes]]") -> None:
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
        with suppress(BrokenPipeError):
            child.stdin.close()


def launched_index() -> int | None:
    """This process's party index, if a launcher started it."""
    return int(os.environ[_INDEX_VARIABLE]) if _INDEX_VARIABLE in os.environ else None


def join_rehearsal(index: int, timeout: float) -> tuple[Seat, bytes]:
    """A launched child's seat and parcel."""
    listener = listen(index, (LOOPBACK, 0), "-B")
    port = listener.getsockname()[1] if listener else 0
    sys.stdout.flush()
    os.write(sys.stdout.fileno(), _PORT_LINE + b"%d\n" % port)
    message = sys.stdin.buffer.read(int.from_bytes(sys.stdin.buffer.read(8)))
    if not message:
        raise Interrupted
    ports, parcel = msgspec.msgpack.decode(message, type=tuple[list[int], bytes])
    threading.Thread(target=_leave_with_launcher, daemon=True).start()
    return Seat(index, [(LOOPBACK, port) for port in ports], listener, timeout), parcel


def _leave_with_launcher() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


def interrupt_on_termination() -> None:
    """Treat SIGTERM like Ctrl-C, so that a launcher stops its children first."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
