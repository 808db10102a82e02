"""Records all that each party receives or opens while the others' constant inputs are computed on.

Arguments: the others' input, and which masking to remove, if any.
"""

import sys

import numpy as np

import protocols
from protocols import Margin
from protocols.net.link import Link
from protocols.shares import bits, shamir

COUNT = 4096
received = {}
expect = Link.expect


async def record(link, label, size):
    payload = await expect(link, label, size)
    received[f"{stage} {label} {link.peer_pid}"] = np.frombuffer(payload, np.uint8)
    return payload


def remove_masking(which):
    random_bytes = bits.random_bytes
    if which == "arithmetic":
        shamir.random_elements = lambda field, count: np.zeros(count, object)
    elif which == "binary":
        bits.random_bytes = lambda *shape: random_bytes(*shape) * np.uint8(len(shape) == 1)
    elif which == "conversion":
        bits.random_bytes = lambda *shape: random_bytes(*shape) * np.uint8(len(shape) > 1)


async def compute(party):
    global stage
    Link.expect = record
    party.ledger.record = lambda kind, about, values: received.update(
        {f"{stage} opened": np.packbits(values)}
    )
    remove_masking(sys.argv[2])
    own = 5 if party.index == 0 else int(sys.argv[1])
    stage = "sum"
    total = party.sum(np.full(COUNT, own), 20)
    await party.settle(total)
    stage = "product"
    await party.settle(total * total)
    stage = "comparison"
    await party.settle(party.as_integers(party.holds(Margin(total, 20))))
    np.savez(f"view{party.index}.npz", **received)


protocols.run(compute, {})
