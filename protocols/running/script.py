"""Running a protocol of your own as a script, with the launcher, links and ledger of `mine`."""

import argparse
import json
import sys
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, NoReturn

from hushrules.base.errors import InputError
from hushrules.base.meter import Meter
from hushrules.base.saving import print_result
from hushrules.study.loading import check_party_count
from protocols.running import arguments
from protocols.running.launcher import hand_over, join_rehearsal, launch, launched_index

if TYPE_CHECKING:
    from protocols.shares.party import Party


def run(protocol: "Callable[[Party], Awaitable[object]]", opens: Mapping[str, str]) -> NoReturn:
    """Run `protocol` at each party on loopback, print what it returns, and end the process.

    It takes -M, -I, -B and --timeout from the command line and ignores other arguments. `opens`
    describes each kind of value that the protocol may open. All parties must return the same.
    """
    parser = argparse.ArgumentParser(allow_abbrev=False)
    arguments.add_party_options(parser)
    options, _ = parser.parse_known_args()

    async def compute(party: "Party", _: None) -> tuple[str, str]:
        text = f"{await protocol(party)}\n"
        return text, text

    def main() -> None:
        if (index := launched_index()) is not None:
            seat, _ = join_rehearsal(index, options.timeout)
        elif options.parties is None:
            raise InputError("Give the number of parties, as in -M3.")
        elif options.index is not None:
            seat = arguments.loopback_seat(options)
        else:
            check_party_count(options.parties, "-M")
            command = [sys.executable, *sys.orig_argv[1:]]
            texts = launch(command, [b""] * options.parties, options.timeout)
            return print_result(json.loads(texts[0]))
        from protocols.running.session import take_part

        done = print_result if index is None else hand_over
        done(take_part(seat, opens, opens, Meter(), lambda: None, compute))

    arguments.exit_after(main)
