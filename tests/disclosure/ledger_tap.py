"""A party of `protocols.mine` that prints each entry of its ledger, even if the run is refused."""

import sys

from protocols.mine import MiningJob
from protocols.running import command
from protocols.shares.ledger import Ledger

record = Ledger.record


def tapped(ledger, kind, about, values):
    print("OPENED", kind, values.size, file=sys.stderr)
    record(ledger, kind, about, values)


Ledger.record = tapped
command.main(MiningJob())
