"""Running an ordinary MPyC program, which finds our runtime as `mpyc.runtime.mpc`."""

import argparse
import logging
import runpy
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from hushrules.base.errors import InputError
from protocols.net.faults import Interrupted
from protocols.running import arguments, scripting
from protocols.running.launcher import launched_index
from protocols.running.prints import labelled_prints

if TYPE_CHECKING:
    from protocols.shares.party import Party

_OPENINGS = {
    "output": "Whatever the program opens.",
    "transfer": "Whatever the program sends in the clear.",
}
_NETWORK = "For separate machines, give --study, -I and --key"
_FIXED = "The threshold and the masks are fixed at safe values"
# Options of MPyC's own, which a program must not be left to ignore.
_NOT_TAKEN = {
    **dict.fromkeys(["-P", "-C", "--config", "--ssl"], _NETWORK),
    **dict.fromkeys(["-T", "--threshold", "-K", "--sec-param", "--no-prss"], _FIXED),
}
_running: "list[Party]" = []


def running_party() -> "Party | None":
    """The party that this process is, while it runs a program."""
    return _running[0] if _running else None


def main() -> NoReturn:
    parser = argparse.ArgumentParser(
        "python -m protocols",
        usage="%(prog)s SCRIPT.py -M3 [options] [the script's arguments]",
        description="Run an ordinary MPyC program with our launcher, links and ledger. The script "
        "gets the arguments that are not listed here, and all that follow --.",
        allow_abbrev=False,
    )
    parser.add_argument("script", type=Path, metavar="SCRIPT.py")
    scripting.add_script_options(parser)
    group = parser.add_argument_group("as in MPyC")
    group.add_argument(
        "-L", "--bit-length", type=int, default=32, metavar="BITS",
        help="of secure numbers that name none (default %(default)s)",
    )  # fmt: skip
    group.add_argument("--no-log", action="store_true", help="log only warnings")
    group.add_argument("--no-barrier", action="store_true", help="skip mpc.barrier()")
    group.add_argument(*_NOT_TAKEN, nargs="?", action=_Refuse, help=argparse.SUPPRESS)
    options, own = scripting.parse(parser, sys.argv[1:])

    async def body(party: "Party") -> str:
        await party.mpc.driver.call(lambda: _run_program(party, options, own))
        return ""

    def run() -> None:
        if options.bit_length < 1:
            raise InputError(f"-L is {options.bit_length}. Give 1 or more bits.")
        terms = {"the script": scripting.fingerprint(options.script), "-L": str(options.bit_length)}
        scripting.run_script(options, terms, _OPENINGS, body)

    arguments.exit_after(run)


class _Refuse(argparse.Action):
    def __call__(
        self, parser: argparse.ArgumentParser, _: object, value: object, flag: str | None = None
    ) -> NoReturn:
        parser.error(
            f"MPyC's {flag} is not taken here. {_NOT_TAKEN[str(flag)]}. "
            "If it is the script's own, put it after --."
        )


def _run_program(party: "Party", options: argparse.Namespace, own: list[str]) -> None:
    _running.append(party)
    party.mpc.options.bit_length = options.bit_length
    party.mpc.options.no_barrier = options.no_barrier
    sys.argv = [str(options.script), *own]
    sys.path.insert(0, str(options.script.resolve().parent))
    # As with MPyC, standard output is party 0's. It would drop what the others print.
    with labelled_prints(party.index, as_notices=True) if launched_index() else nullcontext():
        level = logging.WARNING if options.no_log or launched_index() else logging.INFO
        logging.basicConfig(format="%(asctime)s %(message)s", level=level, stream=sys.stdout)
        try:
            runpy.run_path(str(options.script), run_name="__main__")
        except KeyboardInterrupt:
            raise Interrupted from None
        except SystemExit as end:
            if end.code:
                raise InputError(f"{options.script} ended with sys.exit({end.code!r}).") from None
