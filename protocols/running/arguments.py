"""The options that say which party a process is, and the way out of that process."""

import argparse
import os
import signal
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from hushrules.base.errors import OUT_OF_MEMORY, HushrulesError, InputError
from hushrules.base.saving import print_result
from hushrules.base.streams import check_streams, unblocked_stderr
from hushrules.base.text import notify
from hushrules.study.members import check_party_count
from hushrules.study.settings import Certified, Member, split_address
from protocols.net.faults import Interrupted
from protocols.net.seat import (
    FIRST_SITE,
    LOOPBACK,
    Address,
    Seat,
    is_dialled,
    is_site,
    listen,
    role_name,
)
from protocols.running.launcher import Failed, Finished, launched_index, tell_launcher

DEFAULT_PORT = 11365
DEFAULT_TIMEOUT = 300
DEFAULT_WAIT = 24 * 3600  # for a study with [[sites]]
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
        "--timeout", type=_seconds, default=DEFAULT_TIMEOUT, action=_Timeout, metavar="SECONDS",
        help="how long to wait for a party that is absent or silent (default %(default)s)",
    )  # fmt: skip


class _Timeout(argparse.Action):
    """Whoever gives a timeout means it for the absent too, unless --wait says otherwise."""

    def __call__(
        self, _: object, options: argparse.Namespace, seconds: object, *__: object
    ) -> None:
        options.timeout = seconds
        options.wait = getattr(options, "wait", None) or seconds


def add_site_options(group: "argparse._ArgumentGroup") -> None:
    group.add_argument("--site", metavar="NAME", help="be this one of the study's [[sites]]")
    group.add_argument(
        "--proxy", metavar="URL",
        help="dial through this HTTP CONNECT proxy; if it needs a password, set HUSHRULES_PROXY",
    )  # fmt: skip
    group.add_argument(
        "--wait", type=_seconds, metavar="SECONDS",
        help="how long to wait for all to join (default: --timeout if given, and otherwise "
        f"{DEFAULT_WAIT // 3600} hours with [[sites]])",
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
    listener = listen(addresses[index], "-B") if is_dialled(index, 0) else None
    return Seat(index, addresses, listener, options.timeout, wait_for(options, ()))


def wait_for(options: argparse.Namespace, sites: Sequence[Certified]) -> float:
    return getattr(options, "wait", None) or (DEFAULT_WAIT if sites else options.timeout)


def network_seat(
    parties: Sequence[Member], sites: Sequence[Certified], options: argparse.Namespace
) -> Seat:
    """The seat of one of a study's [[parties]] or [[sites]]."""
    from protocols.net import proxy
    from protocols.net.tls import Credentials

    index = options.index
    listed: dict[int, Certified] = dict(enumerate(sites, FIRST_SITE)) | dict(enumerate(parties))
    names = tuple(member.name for member in listed.values())
    if getattr(options, "site", None) is None:
        _check_index(index, len(parties))
    else:  # it has no link to other sites, so it trusts none
        listed = {i: member for i, member in listed.items() if i == index or not is_site(i)}
    credentials = Credentials(listed, index, options.key)
    addresses = [_address(member.address) for member in parties]
    url = getattr(options, "proxy", None) or os.environ.get(proxy.VARIABLE)
    via, listener = proxy.Proxy.at(url) if url else None, None
    if is_dialled(index, len(sites)):
        listener = listen(_address(options.listen or parties[index].address), "--listen HOST:PORT")
    deadlines = options.timeout, wait_for(options, sites)
    return Seat(index, addresses, listener, *deadlines, names, credentials, len(sites), via)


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
    notify(message if index is None else f"[{role_name(index)}] {message}")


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
