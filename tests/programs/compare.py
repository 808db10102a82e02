"""Our comparison beside MPyC's own. Prints, by bit length, the values that either got wrong."""

import json
import random
import sys

import numpy as np

import protocols
from protocols import Margin
from protocols.shares.quiet_mpyc import StockRuntime


def values_for(bits, rng, count):
    half = 1 << (bits - 1)
    if bits <= 8:
        return list(range(-half, half)) * max(64 >> bits, 1)
    edges = [-half, -half + 1, -1, 0, 1, half - 2, half - 1]
    powers = [
        sign * (1 << n) + off for n in range(0, bits - 1, 7) for sign in (1, -1) for off in (-1, 0)
    ]
    near_ties = [rng.randint(-3, 3) for _ in range(count)]
    return edges * 4 + powers + near_ties + [rng.randrange(-half, half) for _ in range(count // 4)]


async def compare(party):
    rng, report = random.Random(0), {}
    for bits, count in [*((bits, 0) for bits in range(1, 9)), (62, 2000), (64, 2000), (171, 2000)]:
        values = np.array(values_for(bits, rng, count), object)
        # Large parts that cancel, so that no party's share or input is special.
        parts = np.array([[rng.getrandbits(bits) for _ in values]] * (party.count - 1), object)
        secret = party.sum([*parts, values - sum(parts)][party.index], bits)
        verdicts = party.holds(Margin(secret, bits))
        opened = await party.open("test", "", verdicts)
        kept = await party.open("test", "", party.as_integers(verdicts))
        # MPyC's is too slow for all of the long ones, which begin with the edges and near ties.
        some = len(values) if bits <= 8 else int(sys.argv[1])
        sample = (
            np.r_[:7, 28 : len(values) : max(len(values) // some, 1)] if bits > 8 else np.r_[:some]
        )
        theirs = await party.open(
            "test", "", StockRuntime.np_sgn(party.mpc, secret[sample], l=bits, LT=True)
        )
        report[bits] = {
            "checked": len(values),
            "opened": values[opened != (values >= 0)].tolist(),
            "kept": values[kept != (values >= 0)].tolist(),
            "against MPyC": values[sample][theirs != 1 - kept[sample]].tolist(),
        }
    return json.dumps(report)


protocols.run(compare, {"test": "everything"})
