"""Prints what MPyC's zero and equality tests find, and what they open on the way."""

import json
import sys

import numpy as np

import protocols


def values_of(shares):
    return [share.value for share in shares] if isinstance(shares, list) else [*shares.value.flat]


async def look(party):
    mpc, opened, offered = party.mpc, [], []
    join, reveal = mpc.join, mpc.reveal

    def spy_on_join(shares, receivers, degree):
        opened.extend(values_of(shares) if degree > mpc.threshold else [])
        return join(shares, receivers, degree)

    def spy_on_reveal(kind, about, secret, receivers=None, degree=None, *rest):
        # The squares from which MPyC makes random bits come with a sharing of zero of their own.
        if degree and sys._getframe(2).f_code.co_name.removeprefix("np_") != "random_bits":
            offered.extend(values_of(secret if hasattr(secret, "__len__") else [secret]))
        return reveal(kind, about, secret, receivers, degree, *rest)

    mpc.join, mpc.reveal = spy_on_join, spy_on_reveal
    values = party.sum(np.array([0, 0, 7]), 100)  # long enough for MPyC's other equality test
    verdicts = [
        (await mpc.np_is_zero_public(values)).tolist(),
        (await party.open("output", "", values == 21)).tolist(),
        await mpc.is_zero_public(values[2]),
        await party.open("output", "", mpc.reciprocal(values[2]) * 21),
    ]
    return json.dumps(
        {
            "verdicts": verdicts,
            "products offered": len(offered),
            "products opened": len(opened),
            "as MPyC made them": len(set(opened) & set(offered)),
            "counted": party.ledger.masked,
        }
    )


protocols.run(look, {"output": "a verdict"})
