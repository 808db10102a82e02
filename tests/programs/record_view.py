"""Records all that each party receives, draws or opens while constant inputs are computed on.

The argument is the others' input. It runs once as it is, and once without each kind of masking.
"""

import asyncio
import sys
from unittest.mock import patch

import numpy as np

import protocols
from protocols import Margin
from protocols.net.link import Link
from protocols.shares import bits
from protocols.shares.seeds import Stream

COUNT = 4096
expect, draw = Link.expect, Stream.draw


async def as_they_are(runtime, products, count):
    return await products


async def compute(party, unmasked):
    runtime, received, dealt = party.runtime, {}, []
    dealer_of = {stream: peer for peer, stream in runtime._streams_from.items()}

    async def record(link, label, size):
        payload = await expect(link, label, size)
        received[f"{stage} {label} {link.peer_pid}"] = np.frombuffer(payload, np.uint8)
        return payload

    def record_draw(stream, label, size):
        is_zero = unmasked == ("binary" if stage == "comparison" else "arithmetic")
        drawn = bytes(size) if is_zero else draw(stream, label, size)
        if stream in dealer_of:
            received[f"{stage} {label} {dealer_of[stream]}"] = np.frombuffer(drawn, np.uint8)
        else:
            dealt.append(drawn)
        return drawn

    Link.expect, Stream.draw = record, record_draw
    party.ledger.record = lambda kind, about, values: received.update(
        {f"{stage} opened": np.packbits(values)}
    )
    own = 5 if party.index == 0 else int(sys.argv[1])
    stage = "sum"
    total = party.sum(np.full(COUNT, own), 20)
    await asyncio.gather(party.settle(total), *runtime.under_way)
    stage = "product"
    await party.settle(total * total)
    stage = "comparison"
    verdicts = party.holds(Margin(total, 20))
    await party.settle(party.as_integers(verdicts))
    np.savez(f"{unmasked} view{party.index}.npz", **received)
    blocks = np.concatenate([np.frombuffer(d, "V16", len(d) // 16) for d in dealt])
    np.savez(f"{unmasked} own{party.index}.npz", blocks=blocks, verdicts=await verdicts.shares)


async def in_every_way(party):
    for unmasked in ("nothing", "arithmetic", "binary"):
        await compute(party, unmasked)
    with patch.object(bits, "random_bytes", lambda size: np.zeros(size, np.uint8)):
        await compute(party, "conversion")
    with patch.object(bits, "refreshed", as_they_are):
        await compute(party, "opening")


protocols.run(in_every_way, {})
