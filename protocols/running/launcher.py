"""A rehearsal: all parties and sites as processes on this machine, over loopback.

Each child binds a free port, and gets everyone's ports and its parcel on standard input. It writes
marked lines to standard output: its port, signs of life, its value, and last how it ended. Once a
line cannot be written, the launcher is gone and the child leaves too. No thread may wait on
standard input for that: on Windows it would hang the import of NumPy.
"""

import codecs
import math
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
from protocols.net.seat import FIRST_SITE, LOOPBACK, Seat, is_dialled, is_site, listen, role_name

_INDEX_VARIABLE = "HUSHRULES_REHEARSAL_PARTY"
_SITES_VARIABLE = "HUSHRULES_REHEARSAL_SITES"
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "POLARS_MAX_THREADS",
)
_MARK = b"\0hushrules "
_PULSE_SECONDS = 0.25
_MARGIN_SECONDS = 3  # past --timeout, so that the parties' own diagnosis comes first
_STRAGGLER_SECONDS = 8  # enough for a party to start, or to follow one that has failed
_STOP_SECONDS = 3
_writing = threading.Lock()


class Listening(msgspec.Struct, tag=True):
    """Sent again and again, as the sign of life."""

    port: int


class Done(msgspec.Struct, tag=True):
    value: bytes = b""


class Finished(msgspec.Struct, tag=True):
    """A party still has work to do after `Done`, such as its private view."""


class Failed(msgspec.Struct, tag=True):
    status: int
    message: str


_Child: TypeAlias = "subprocess.Popen[bytes]"
_Message: TypeAlias = Listening | Done | Finished | Failed
_Events: TypeAlias = "queue.SimpleQueue[tuple[int, _Message | str]]"  # text is to be printed


def launch(
    command: Sequence[str], parcels: Sequence[bytes], timeout: float, sites: int = 0
) -> list[bytes]:
    """Run `command` once for each parcel, of which the first are for `sites` that only dial out.

    Returns each one's JSON, or raises the failure.
    """
    events: _Events = queue.SimpleQueue()
    children: dict[int, _Child] = {}
    indices = [*range(FIRST_SITE, FIRST_SITE + sites), *range(len(parcels) - sites)]
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    threads = dict.fromkeys(_THREAD_VARIABLES, str(max(cores // len(parcels), 1)))
    try:
        for index in indices:
            seat = {_INDEX_VARIABLE: str(index), _SITES_VARIABLE: str(sites)}
            children[index] = child = _start(command, threads | os.environ | seat)
            threading.Thread(target=_follow, args=(index, child, events), daemon=True).start()
        return _supervise(children, parcels, events, timeout)
    finally:
        _stop(list(children.values()))


def _start(command: Sequence[str], environment: dict[str, str]) -> _Child:
    try:
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
        )
    except OSError as error:
        raise InputError(
            f"Cannot start a party: {error.strerror}. Close other programs, or use fewer parties."
        ) from None


def _follow(index: int, child: _Child, events: _Events) -> None:
    """Pass on the child's messages, the last once it has ended, and its own prints.

    This must never wait for anything but the child, which would then seem silent.
    """
    assert child.stdout
    last: Finished | Failed | None = None
    decode = codecs.getincrementaldecoder("utf-8")("replace").decode  # a mark may split a letter
    with child.stdout:
        for line in child.stdout:
            printed, _, marked = line.partition(_MARK)
            if printed:
                events.put((index, decode(printed)))
            with suppress(msgspec.DecodeError):  # an unmarked line, or one that a kill cut short
                message = msgspec.json.decode(marked, type=_Message)
                if isinstance(message, Finished | Failed):
                    last = message
                    break  # a process that the child started may hold the pipe open
                events.put((index, message))
        status = child.wait()
    how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
    events.put((index, last or Failed(status, f"The rehearsal failed: {role_name(index)} {how}.")))


def _supervise(
    children: dict[int, _Child], parcels: Sequence[bytes], events: _Events, timeout: float
) -> list[bytes]:
    ports: dict[int, int] = {}
    values: dict[int, bytes] = {}
    failures: dict[int, Failed] = {}
    patience = dict.fromkeys(children, timeout + _STRAGGLER_SECONDS)  # of each that runs
    while patience and min(patience.values()) > 0:
        before = time.monotonic()
        with suppress(queue.Empty):
            index, event = events.get(timeout=_PULSE_SECONDS)
            match event:
                case str():
                    print_result(event)
                case Listening(port):
                    # A party that has its value needs no peer, so it may finish its own work.
                    if not failures or index in values:
                        patience[index] = timeout + _MARGIN_SECONDS
                    if index not in ports:
                        ports[index] = port
                        if len(ports) == len(children):
                            listed = [ports[party] for party in children if not is_site(party)]
                            _deliver(list(children.values()), listed, parcels)
                case Done(value):
                    values[index] = value
                case Finished():
                    del patience[index]
                case Failed():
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
            f"The rehearsal failed: {role_name(min(patience, key=patience.__getitem__))} has been "
            "silent for longer than --timeout. Check that the machine has memory to spare."
        )
    return [values[party] for party in children if party in values]


def _error(failures: dict[int, Failed]) -> HushrulesError:
    """Status 3 only says that some other party failed, so any other status is nearer the cause."""
    # Of refusals, the longest is that of the site that is told the cause.
    is_nearer = [party for party in failures if failures[party].status != JointRunError.status]
    party = max(is_nearer or [*failures][:1], key=lambda party: len(failures[party].message))
    failure = failures[party]
    whose = "" if list(failures.values()).count(failure) > 1 else f"[{role_name(party)}] "
    cls = InputError if failure.status == InputError.status else JointRunError
    return cls(whose + failure.message)


def _deliver(children: list[_Child], ports: list[int], parcels: Sequence[bytes]) -> None:
    def write(child: _Child, parcel: bytes) -> None:
        assert child.stdin
        with suppress(OSError, ValueError), child.stdin:  # it has ended, or was stopped
            child.stdin.write(msgspec.msgpack.encode((ports, parcel)))

    for child, parcel in zip(children, parcels, strict=True):
        threading.Thread(target=write, args=(child, parcel), daemon=True).start()


def _stop(children: list[_Child]) -> None:
    try:
        for child in children:
            child.terminate()
            if sys.platform != "win32":  # a frozen one too should clear its unfinished files away
                child.send_signal(signal.SIGCONT)
        deadline = time.monotonic() + _STOP_SECONDS
        for child in children:
            with suppress(subprocess.TimeoutExpired):
                child.wait(max(deadline - time.monotonic(), 0))
    finally:  # also after a second Ctrl-C
        for child in children:
            child.kill()
        for child in children:
            child.wait()
            assert child.stdin
            with suppress(OSError):
                child.stdin.close()


def launched_index() -> int | None:
    """This process's index, if a launcher started it."""
    return int(os.environ[_INDEX_VARIABLE]) if _INDEX_VARIABLE in os.environ else None


def join_rehearsal(index: int, timeout: float) -> tuple[Seat, bytes]:
    """A launched child's seat and parcel."""
    sites = int(os.environ[_SITES_VARIABLE])
    listener = listen((LOOPBACK, 0), "-B") if is_dialled(index, sites) else None
    port = listener.getsockname()[1] if listener else 0
    threading.Thread(target=_pulse, args=(port,), daemon=True).start()
    if not (message := sys.stdin.buffer.read()):
        raise Interrupted
    ports, parcel = msgspec.msgpack.decode(message, type=tuple[list[int], bytes])
    # A site dials only once it has read its table, however long that takes.
    addresses, wait = [(LOOPBACK, port) for port in ports], math.inf if sites else timeout
    return Seat(index, addresses, listener, timeout, wait, site_count=sites), parcel


def _pulse(port: int) -> None:
    while tell_launcher(Listening(port)):
        time.sleep(_PULSE_SECONDS)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_STOP_SECONDS)  # a protocol that never yields does not hear the signal
    os._exit(Interrupted.status)


def hand_over(value: object) -> None:
    tell_launcher(Done(msgspec.json.encode(value)))


def tell_launcher(message: _Message) -> bool:
    return write_to_launcher(_MARK + msgspec.json.encode(message) + b"\n")


def write_to_launcher(lines: bytes) -> bool:
    """Whether the launcher is still there to hear it."""
    try:
        with _writing, open(1, "wb", closefd=False) as pipe:  # a script may replace sys.stdout
            pipe.write(lines)
    except OSError:
        return False
    return True
