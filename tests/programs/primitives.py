"""Runs each primitive and guard, and prints what came of it."""

import json
import pickle
import random

import numpy as np

import protocols
from protocols import Margin, at_least, best_ratio, divide, percentiles, secure_sum

SIZES = [1, 2, 3, 9, 70, 1, 1500]
DIVISIONS = [(7, 2), (-7, 2), (0, 9), (511, 1), (-512, 1), (8190, 8191), (8191, 8191)]
FLOATS = [-1e100, -2.5, -0.0, 5e-324, 0.1, 0.1, 0.30000000000000004, 7, 1e100, 12]


def ratios():
    rng = random.Random(0)
    return [[rng.randint(low, 6) for _ in range(sum(SIZES))] for low in (0, 1)]


def refusal(action):
    try:
        action()
    except (TypeError, ValueError, RuntimeError) as error:
        return str(error)
    return None


async def try_everything(party):
    async def opened(secret):
        return (await party.open("test", "", secret)).tolist()

    runtime, own, report = party.runtime, party.index, {}
    total = secure_sum(party, [[own, -10], [1, 2**70]], 80)
    report["sum"] = await opened(total)
    report["at least"] = await opened(at_least(party, total, 3, 80))
    report["both"] = await opened(party.holds(Margin(total - 3, 80), Margin(3 - total, 80)))
    marks = best_ratio(party, *(secure_sum(party, side, 16) for side in ratios()), 16, SIZES)
    report["best"] = np.flatnonzero(await opened(marks)).tolist()
    values = np.array([*FLOATS[own :: party.count], np.nan])
    for margin in (1, 3):
        found = await percentiles(party, [values], [0, 10, 25, 50, 70, 100], 10, "test", margin)
        report[f"percentiles {margin}"] = found[0].tolist()
    narrow = [np.array([own, 9], np.float32), [own, 9]]
    report["other types"] = (await percentiles(party, narrow, [50], 6, "test")).tolist()
    long = np.arange(-20_000, 20_000)  # several pieces
    shared = secure_sum(party, long * (own == 1), 40)
    report["long"] = bool(
        (await opened(shared * shared) == long**2).all()
        and (await opened(party.as_integers(at_least(party, shared, 0, 17))) == (long >= 0)).all()
    )
    errors = np.array(await opened(party.truncate(shared, 8))) - long / 256
    report["truncation"] = [float(np.abs(errors).max()), float(errors.mean())]
    empty = secure_sum(party, [], 8)
    report["empty"] = await opened(party.as_integers(party.holds(Margin(empty * empty, 8))))

    small, public = secure_sum(party, [1, 5] if own == 0 else [0, 0], 8), np.array([3, 3])
    report["public < secret"] = await opened(public < small)
    report["public >= secret"] = await opened(public >= small)
    negative = np.array([-1, -2], object)
    report["public operand"] = [await opened(small + negative), negative.tolist()]
    for count in (len(DIVISIONS), 300):  # a long batch takes smaller digits
        sides = np.resize(np.array(DIVISIONS), (count, 2)).T * (own == 0)
        quotients = divide(party, *(secure_sum(party, side, 24) for side in sides), 10)
        report[f"quotients {count}"] = await opened(quotients)
    number, mpc = small[1], party.mpc
    fifth = 1 / mpc.convert(number, mpc.SecFxp())
    report["numbers"] = [
        await party.open("test", "", [number * number, mpc.max(small.tolist()), fifth]),
        await opened(at_least(party, number, 5, 8)),
        await opened(divide(party, number * 5, small[0] + 1, 5)),
        await opened(np.minimum(small, 3)),
    ]
    report["verdict to one"] = await party.open("test", "", at_least(party, small, 3, 8), to=0)
    assert repr(report.pop("verdict to one")) == ("None" if own else "array([False,  True])")
    report["threshold"] = runtime.threshold
    report["refused"] = {
        "floats": refusal(lambda: secure_sum(party, np.array([0.5]), 8)),
        "floats in a list": refusal(lambda: type(small)(np.array([1, 0.5], object))),
        "truth": refusal(lambda: bool(small)),
        "division": refusal(lambda: small / 2),
        "output": refusal(lambda: runtime.output(small)),
        "transfer": refusal(lambda: runtime.transfer("text")),
        "degree": refusal(lambda: party.quadratic(lambda x: x * x * x, small)),
        "too many bits": refusal(lambda: party.holds(Margin(small, 200))),
        "mixed lengths": refusal(lambda: party.linear(np.add, small, total[0])),
        "empty group": refusal(lambda: best_ratio(party, small, small, 8, [0, 2])),
        "kind": refusal(lambda: party.open("sums", "", small).send(None)),
        "masked kind": refusal(lambda: party.open("masked", "", small).send(None)),
    }
    report["pickle"] = pickle.loads.__name__
    return json.dumps(report)


if __name__ == "__main__":
    protocols.run(try_everything, {"test": "everything"})
