"""Running a protocol of your own as a script, with the launcher, links and ledger of `mine`."""

import argparse
import sys
from collections.abc import Awaitable, Callable, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from hushrules.base.errors import InputError
from hushrules.base.saving import print_result
from protocols.running import arguments, program, scripting
from protocols.running.launcher import launched_index
from protocols.running.prints import labelled, labelled_prints

if TYPE_CHECKING:
    from protocols.shares.party import Party


def run(protocol: "Callable[[Party], Awaitable[object]]", opens: Mapping[str, str]) -> NoReturn:
    """Run `protocol` at each party, print what it returns, and end the process.

    It takes the options of `python -m protocols` from the command line and ignores other
    arguments. `opens` describes each kind of value that the protocol may open. Results that
    differ between the parties are printed with their indices.
    """

    async def result_of(party: "Party") -> str:
        result = await protocol(party)
        return "" if result is None else f"{result}\n"

    if party := program.running_party():  # started by `python -m protocols`, so connected already
        party.ledger.allowed |= opens
        print(party.mpc.run(result_of(party)), end="")
        raise SystemExit

    async def body(party: "Party") -> str:
        is_launched = launched_index() is not None
        with labelled_prints(party.index, as_notices=False) if is_launched else nullcontext():
            return await result_of(party)

    def main() -> None:
        if hasattr(sys.modules.get("mpyc.runtime"), "mpc"):
            raise InputError(
                "Importing mpyc.runtime has started MPyC's own runtime. Use party.mpc instead, "
                f"or start this script as `python -m protocols {sys.argv[0]} -M3`."
            )
        terms = dict(opens)
        if script := getattr(sys.modules["__main__"], "__file__", None):
            terms["the script"] = scripting.fingerprint(Path(script))
        texts = scripting.run_script(options, terms, opens, body)
        shown = texts[:1] if len(set(texts)) == 1 else map(labelled, range(len(texts)), texts)
        print_result("".join(shown))

    parser = argparse.ArgumentParser(allow_abbrev=False)
    scripting.add_script_options(parser)
    options, _ = scripting.parse(parser, sys.argv[1:])
    arguments.exit_after(main)
