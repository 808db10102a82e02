"""What the two kinds of script share: their options, their seat, and what they leave behind."""

import argparse
import hashlib
import json
import os
import sys
from collections.abc import Awaitable, Callable, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from hushrules.base.errors import HushrulesError, InputError
from hushrules.base.meter import Meter
from hushrules.base.progress import showing_progress
from hushrules.base.saving import write_new
from hushrules.base.text import notify
from hushrules.study.members import check_party_count, load_parties
from protocols.net.seat import Seat
from protocols.running import arguments
from protocols.running.launcher import hand_over, join_rehearsal, launch, launched_index

if TYPE_CHECKING:
    from protocols.shares.party import Party

_WATCH_MARGIN_SECONDS = 2


def add_script_options(parser: argparse.ArgumentParser) -> None:
    arguments.add_party_options(parser)
    network = parser.add_argument_group("separate machines")
    network.add_argument("--study", type=Path, metavar="FILE", help="a file with [[parties]]")
    arguments.add_key_options(network)
    engine = parser.add_mutually_exclusive_group()
    arguments.add_engine_option(engine)
    engine.add_argument(
        "--clear", dest="engine", action="store_const", const="clear",
        help="compute without any secrecy, to debug and as a baseline; on this machine only",
    )  # fmt: skip
    parser.add_argument("--ledger", type=Path, metavar="FILE", help="save what was opened")
    parser.add_argument(
        "--cost", type=Path, metavar="FILE",
        help="write time, memory and traffic as JSON; party i writes FILE.i",
    )  # fmt: skip


def parse(parser: argparse.ArgumentParser, argv: list[str]) -> tuple[argparse.Namespace, list[str]]:
    """Our options, and the script's own: those that we do not know, and all after `--`."""
    end = argv.index("--") if "--" in argv else len(argv)
    options, unknown = parser.parse_known_args(argv[:end])
    return options, unknown + argv[end + 1 :]


def fingerprint(script: Path) -> str:
    try:
        lines = script.read_bytes().splitlines()  # whichever line ends a machine gave it
    except OSError as error:
        raise InputError(f"Cannot read {script}: {error.strerror}. Check the path.") from None
    digest = hashlib.sha256(b"\n".join(lines)).hexdigest()
    return f"{script.name} (digest {digest[:24]})"


def run_script(
    options: argparse.Namespace,
    terms: Mapping[str, str],
    openings: Mapping[str, str],
    body: "Callable[[Party], Awaitable[str]]",
) -> list[str]:
    """Be one party, or launch them all. Returns the texts from `body` that this process shows."""
    if (index := launched_index()) is not None:
        seat, _ = join_rehearsal(index, options.timeout)
        hand_over(_take_part(seat, options, terms, openings, body))
        return []
    _check(options)
    if options.index is None:
        command = [sys.executable, *sys.orig_argv[1:]]
        return list(map(json.loads, launch(command, [b""] * options.parties, options.timeout)))
    if not options.study:
        return [_take_part(arguments.loopback_seat(options), options, terms, openings, body)]
    members = load_parties(options.study)
    if options.parties not in (None, len(members)):
        raise InputError(f"The study has {len(members)} parties. Leave out -M.")
    seat = arguments.network_seat(members, (), options)
    terms = {**terms, **{f"parties.{i}": repr(member) for i, member in enumerate(members)}}
    return [_take_part(seat, options, terms, openings, body)]


def _check(options: argparse.Namespace) -> None:
    if options.study and (options.index is None or not options.key or options.base_port):
        raise InputError("--study is for separate machines. Give -I and --key with it, and no -B.")
    if options.study and options.engine == "clear":
        raise InputError("--clear would show every input to the other parties. Use it with -M.")
    if not options.study and (options.key or options.listen):
        raise InputError("--key and --listen need --study. Give it, or leave them out.")
    if not options.study and options.parties is None:
        raise InputError("Give the number of parties, as in -M3.")
    if not options.study:
        check_party_count(options.parties, "-M")
    own = range(options.parties) if options.index is None else [options.index]
    for path in [options.ledger, *(_cost_file(options, index) for index in own)]:
        if path and os.path.lexists(path):
            raise InputError(f"{path} exists, and is never replaced. Choose another name.")


def _cost_file(options: argparse.Namespace, index: int) -> Path | None:
    return Path(f"{options.cost}.{index}") if options.cost else None


def _take_part(
    seat: Seat,
    options: argparse.Namespace,
    terms: Mapping[str, str],
    openings: Mapping[str, str],
    body: "Callable[[Party], Awaitable[str]]",
) -> str:
    from protocols.running.session import take_part  # a launcher needs no MPyC
    from protocols.shares.ledger import Ledger
    from protocols.shares.lines import explain

    begun: list[Ledger] = []
    saves_ledger = options.ledger and (seat.index == 0 or launched_index() is None)

    async def compute(party: "Party", _: None) -> "tuple[tuple[str, Party], str]":
        begun.append(party.ledger)
        party.runtime.checks_calls = True
        meter.phase("computing")
        # Later than the links' own deadlines, whose messages say more.
        party.mpc.watch_for_deadlock(options.timeout + _WATCH_MARGIN_SECONDS)
        text = await body(party)
        meter.phase("leaving")
        return (text, party), ""

    meter = Meter("connecting")
    try:
        # A script's own prints would break a bar up.
        with nullcontext() if launched_index() else showing_progress(with_bar=False):
            text, party = take_part(
                seat, terms, openings, meter, lambda: None, compute, options.engine
            )
    except BaseException as error:
        if saves_ledger and begun:
            try:
                write_new(options.ledger, begun[0].after_failure())
            except InputError as unsaved:  # which must not hide why the run failed
                notify(str(unsaved))
        if isinstance(error, HushrulesError | MemoryError) or not isinstance(error, Exception):
            raise
        raise InputError(explain(error)) from None
    if saves_ledger:
        write_new(options.ledger, party.ledger.to_jsonl())
    if path := _cost_file(options, seat.index):
        write_new(path, meter.to_json())
    return text
