"""What a result says of the joint run that it came from."""

from collections import Counter
from typing import Any

import numpy as np

from hushrules import __version__
from hushrules.privacy.statement import Disclosure, privacy_statement
from hushrules.rules.result import JointRun, Opened
from protocols.net.agreement import PROTOCOL_VERSION
from protocols.running.job import Context
from protocols.shares.ledger import Ledger
from protocols.shares.party import MPYC_VERSION


def run_fields(context: Context, disclosure: Disclosure) -> dict[str, Any]:
    """Those in which a joint result differs from the reference's."""
    party, names = context.party, context.seat.names
    statement = privacy_statement(disclosure, party.count, names, party.sites)
    opened, engine = _opened(party.ledger, disclosure), context.options.engine
    return {
        "date": party.occasion.date,
        "joint_run": JointRun(
            party.count, tuple(party.holders), names, statement, opened, engine, party.sites
        ),
        "versions": {
            "hushrules": __version__,
            "protocol": str(PROTOCOL_VERSION),
            "mpyc": MPYC_VERSION,
        },
    }


def _opened(ledger: Ledger, disclosure: Disclosure) -> tuple[Opened, ...]:
    """The ledger's totals by kind, in which a row of verdicts is one string."""
    verdicts, numbers = Counter[str](), Counter[str]()
    for entry in ledger.entries:
        for value in np.array(entry["values"], object).flat:
            verdicts[entry["kind"]] += len(value) if isinstance(value, str) else 0
            numbers[entry["kind"]] += not isinstance(value, str)
    return tuple(
        Opened(kind, disclosure.openings[kind], verdicts[kind], numbers[kind]) for kind in verdicts
    )
