"""The options that say which party a process is, and the way out of that process."""

import argparse
import os
import signal
import socket
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from hushrules.base.errors import OUT_OF_MEMORY, HushrulesError, InputError
from hushrules.base.saving import print_result
from hushrules.base.streams import check_streams, unblocked_stderr
from hushrules.base.text import notify
from hushrules.study.loading import check_party_count
from hushrules.study.settings import Member, split_address
from protocols.net.faults import Interrupted
from protocols.net.seat import LOOPBACK, Address, Seat, listen
from protocols.running.launcher import Failed, Finished, launched_index, tell_launcher

DEFAULT_PORT = 11365
DEFAULT_TIMEOUT = 300
TOO_FEW_HOLDERS = (
    "At least two parties must bring a table: with one, the result is that party's own, opened "
    "to all. Give --data to another party, or use `hushrules mine` on the one table."
)


def add_party_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("parties")
    group.add_argument(
        "-M", dest="parties", type=int, metavar="COUNT",
        help="this many parties on this machine, 3 to 9; without -I, all of them are started",
    )  # fmt: skip
    group.add_argument("-I", dest="index", type=int, metavar="INDEX", help="be this party, from 0")
    group.add_argument(
        "-B", dest="base_port", type=int, metavar="PORT",
        help=f"with -M and -I, party i listens on this port + i (default {DEFAULT_PORT})",
    )  # fmt: skip
    group.add_argument(
        "--timeout", type=_seconds, default=DEFAULT_TIMEOUT, metavar="SECONDS",
        help="how long to wait for a party that is absent or silent (default %(default)s)",
    )  # fmt: skip


def add_key_options(group: "argparse._ArgumentGroup") -> None:
    group.add_argument("--key", type=Path, metavar="FILE", help="this party's private key")
    group.add_argument(
        "--listen", metavar="HOST:PORT", help="where to listen, if not at the study's address"
    )


def add_engine_option(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "--engine", choices=("default", "mpyc"), default="default",
        help="mpyc computes with MPyC's own protocols alone: the same result, far more slowly",
    )  # fmt: skip


def _seconds(text: str) -> float:
    try:
        if 1 <= float(text) <= 1e6:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError("give a number of seconds from 1 to 1,000,000")


def loopback_seat(options: argparse.Namespace) -> Seat:
    """The seat of one party in one terminal."""
    count, index = options.parties, options.index
    check_party_count(count, "-M")
    _check_index(index, count)
    base = DEFAULT_PORT if options.base_port is None else options.base_port
    if not 0 < base <= 65536 - count:
        raise InputError(f"-B is {base}. Use a port from 1 to {65536 - count}.")
    addresses = [(LOOPBACK, base + party) for party in range(count)]
    return Seat(index, addresses, listen(index, addresses[index], "-B"), options.timeout)


def network_seat(
    members: Sequence[Member], index: int, key: Path, listen_at: str | None, timeout: float
) -> Seat:
    """The seat of one of a study's [[parties]]."""
    from protocols.net.tls import Credentials

    _check_index(index, len(members))
    credentials = Credentials(members, index, key)
    addresses = [_address(member.address) for member in members]
    listener: socket.socket | None = listen(
        index, _address(listen_at or members[index].address), "--listen HOST:PORT"
    )
    names = tuple(member.name for member in members)
    return Seat(index, addresses, listener, timeout, names, credentials)


def _address(text: str) -> Address:
    if address := split_address(text):
        return address
    raise InputError(f'"{text}" is not an address. Write HOST:PORT, as in 0.0.0.0:{DEFAULT_PORT}.')


def _check_index(index: int, count: int) -> None:
    if not 0 <= index < count:
        raise InputError(f"-I is {index}, but there are {count} parties. Use 0 to {count - 1}.")


def party_notice(message: str) -> None:
    """A line on standard error, which in a rehearsal says whose it is."""
    index = launched_index()
    notify(message if index is None else f"[party {index}] {message}")


def exit_after(main: Callable[[], None]) -> NoReturn:
    """Run `main`, turn its failure into a message and a status, and end the process."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so a launcher stops its children
    status = Interrupted.status
    try:
        with unblocked_stderr():
            failure = _failure_of(main)
            status = failure.status if failure else 0
            with suppress(OSError):
                print(end="", flush=True)  # what a script printed before it failed
            if launched_index() is not None:
                tell_launcher(failure or Finished())
            elif failure:
                notify(failure.message)
    finally:
        # Also after Ctrl-C. A thread may still be reading a table, and need not finish.
        os._exit(status)


def _failure_of(main: Callable[[], None]) -> Failed | None:
    try:
        check_streams()
        main()
        print_result("")  # flushes a script's own prints
    except KeyboardInterrupt:
        return Failed(Interrupted.status, str(Interrupted()))
    except HushrulesError as error:
        return Failed(error.status, str(error))
    except MemoryError:
        return Failed(InputError.status, OUT_OF_MEMORY)
    except Exception:
        return Failed(1, traceback.format_exc().rstrip())
    return None
