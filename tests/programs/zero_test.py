"""Prints whether the shares that MPyC's zero test opens are re-randomised."""

import numpy as np

import protocols
from protocols.engine.runtime import Runtime


async def look(party):
    opened = []
    join = Runtime._join_shares

    async def spy(runtime, shares, degree):
        opened.append(shares.value)
        return await join(runtime, shares, degree)

    Runtime._join_shares = spy
    # Every share of a public zero is 0, and so is every share of its bare product with a mask.
    verdicts = await party.runtime.np_is_zero_public(party.public(np.array([0, 0, 7]), 64))
    return f"{verdicts.tolist()} {len(set(opened[0][:2]) - {0})} {party.ledger.masked}"


protocols.run(look, {})
