"""A party of `protocols.collaborate` that records every byte it receives, and its own secrets."""

import os
import weakref
from itertools import count
from pathlib import Path

import numpy as np

from hushrules.collaboration import hub_method
from protocols.collaborate import CollaborationJob
from protocols.collaboration import hub
from protocols.net.link import Link
from protocols.running import command

RECORD = Path(os.environ["RECORD"])
received, abstract, send = Link.data_received, hub_method.abstract, hub.send
abstractions, draws = [], count()


def tapped_receive(link, data):
    with RECORD.with_suffix(f".link{id(link)}").open("ab") as wire:
        wire.write(data)
    received(link, data)


def tapped_abstract(abstraction, rows, labels, anchors, random):
    abstractions.append(weakref.ref(abstraction))
    submission = abstract(abstraction, rows, labels, anchors, random)
    np.savez(
        RECORD,
        abstraction=abstraction(np.eye(rows.shape[1])),
        rows=rows,
        labels=labels,
        **anchors._asdict(),
        **{f"sent_{name}": values for name, values in submission._asdict().items()},
    )
    return submission


def checked_send(*arguments):
    assert not any(alive() for alive in abstractions), "an abstraction outlived its use"
    return send(*arguments)


Link.data_received, hub_method.abstract, hub.send = tapped_receive, tapped_abstract, checked_send
hub._fresh = lambda: np.random.default_rng([int(RECORD.name), next(draws)])
command.main(CollaborationJob())
