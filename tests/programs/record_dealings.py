"""Saves some of this party's shares from every dealing, and every block that it derives."""

import asyncio
import json
from pathlib import Path

import numpy as np

import protocols
from protocols import Margin
from protocols.shares import bits, runtime, shamir
from protocols.shares.seeds import Stream

COUNT = 192
runtime.PIECE = COUNT // 2  # so that every array goes in pieces
post_shares, draw = runtime.Runtime.post_shares, Stream.draw


async def compute(party):
    mpc, shares, blocks = party.runtime, {}, []
    field = party.public(0, 20).sectype.field

    def record(self, dealers, degree, sizes, split):
        collect = post_shares(self, dealers, degree, sizes, split)
        name = f"{stage} {self._program_counter[0]}"

        async def collect_and_keep():
            for dealer, payload in zip(dealers, payloads := await collect(), strict=True):
                if split.func is shamir.split:
                    numbers = shamir.decode(payload, len(payload) * field.byte_length // sizes[1])
                    kind, rows = "prime", [numbers[:16] % field.modulus]
                else:
                    planes = np.frombuffer(payload, np.uint8).reshape(coefficients, -1)
                    kind, rows = "binary", np.unpackbits(planes[:, -16:], axis=1)
                shares[f"{name} {kind} {dealer}"] = np.array(rows).tolist()
            return payloads

        return collect_and_keep

    def record_draw(stream, label, size):
        drawn = draw(stream, label, size)
        if stream in mpc._streams_to.values():
            blocks.extend(drawn[start : start + 16].hex() for start in range(0, size - 15, 16))
        return drawn

    @mpc.coroutine
    async def cube(x):
        await mpc.returnType((type(x), x.shape))
        return x * x * x

    runtime.Runtime.post_shares, Stream.draw = record, record_draw
    coefficients = bits.field_degree(party.count)
    stage = "sum"
    total = party.sum(np.arange(COUNT) - 50 * party.index, 20)
    await party.settle(total)
    stage = "product"
    await asyncio.gather(*(party.settle(cube(total)) for _ in range(2)))
    stage = "comparison"
    verdicts = party.holds(Margin(total, 12), Margin(-total, 12))
    await party.open("verdicts", "", verdicts)
    stage = "conversion"
    await party.settle(party.as_integers(verdicts), party.as_integers(verdicts))
    saved = {"prime": field.modulus, "shares": shares, "blocks": blocks}
    Path(f"dealings{party.index}.json").write_text(json.dumps(saved))


protocols.run(compute, {"verdicts": "Whether each sum is 0."})
