"""Prints what MPyC's zero and equality tests find, and what they open on the way."""

import json

import numpy as np

import protocols
from protocols.shares.runtime import Runtime


async def look(party):
    opened, offered = [], []
    join, output = Runtime._join_shares, Runtime.output

    async def spy_on_join(runtime, shares, degree):
        opened.extend(shares.value.flat if degree > runtime.threshold else [])
        return await join(runtime, shares, degree)

    def spy_on_output(runtime, shares, threshold=None):
        offered.extend(shares.value.flat if threshold else [])
        return output(runtime, shares, threshold)

    Runtime._join_shares, Runtime.output = spy_on_join, spy_on_output
    values = party.sum(np.array([0, 0, 7]), 100)  # long enough for MPyC's other equality test
    zero = await party.runtime.np_is_zero_public(values)
    equal = await party.open("test", "", values == 21)
    return json.dumps(
        {
            "verdicts": [zero.tolist(), equal.tolist()],
            "products opened": len(opened),
            "as MPyC made them": len(set(opened) & set(offered)),
            "counted": party.ledger.masked,
        }
    )


protocols.run(look, {"test": "a verdict"})
