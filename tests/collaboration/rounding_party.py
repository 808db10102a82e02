"""Rounds the numbers from -40/16 to 40/16 on shares, four times over."""

import protocols
from hushrules.statistics.secret_rounding import rounded


async def protocol(party):
    own = [[value * (party.index == 0) for value in range(-40, 41)]] * 4
    nearest = rounded(party, party.sum(own, 96), 16)
    return (await party.open("result", "the rounded values", nearest)).tolist()


protocols.run(protocol, {"result": "The rounded values."})
