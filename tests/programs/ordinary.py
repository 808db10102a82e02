"""An ordinary MPyC program for three parties. Each prints what its operations gave, as JSON."""

import json
import sys
from fractions import Fraction
from functools import partial

import numpy as np
from mpyc import random, statistics
from mpyc.fingroups import EllipticCurve
from mpyc.runtime import mpc
from mpyc.secpols import secpoly

secint, secfxp = mpc.SecInt(), mpc.SecFxp()
CUBE = np.random.default_rng(0).permutation(24).reshape(2, 3, 4) - 12
EDGES = np.array([-(2**31), -(2**31) + 1, -1, 0, 1, 2**31 - 1])
DIVISIONS = [(7, 2), (-7, 2), (7, -2), (-8, -2), (-128, 127), (127, -128)]


def shared(sectype, values):
    return mpc.input(sectype.array(np.array(values)), senders=0)


async def opened(secret):
    values = await mpc.output(secret)
    return values.tolist() if isinstance(values, np.ndarray) else values


def refusal(action):
    try:
        action()
    except (TypeError, ValueError) as error:
        return str(error)


async def numbers():
    each = mpc.input(secint(10 + mpc.pid))
    halves = mpc.input(secfxp(mpc.pid + 0.5))
    byte, small = mpc.SecFld(2**8), mpc.SecInt(8)
    items = mpc.seclist(each)
    items[each[1] - 10] = 99
    pairs = [mpc.input(list(map(small, pair)), senders=1) for pair in DIVISIONS]
    return {
        "integers": await opened([sum(each), mpc.max(each), each[2] // 5, each[2] % 5]),
        "to one": await mpc.output(each[0] * each[1], receivers=2),
        "array to two": repr(await mpc.output(shared(secint, [4]), receivers=[0, 1])),
        "fixed point": await opened(halves[0] / halves[2]),
        "float": await opened(mpc.input(mpc.SecFlt()(1.5), senders=0) * 4),
        "field": int(await mpc.output(mpc.input(byte(0x53), senders=0) * byte(0xCA))),
        "field array": list(map(int, await mpc.output(shared(byte, [2, 3]) ** 2))),
        "degree": int(await mpc.output(secpoly(shared(mpc.SecFld(31), [1, 2, 0])).degree())),
        "list": await opened(list(items)),
        "statistics": await opened([statistics.mean(each), statistics.median(each)]),
        "shuffled": sorted(await opened(random.sample(secint, each, 3))),
        "secret divisors": [await opened(list(divmod(*pair))) for pair in pairs],
        "public test": await mpc.eq_public(each[0], 10),
        "inverses": [
            [int(value) % 7 for value in await opened(1 / shared(mpc.SecFld(7), divisors))]
            for divisors in (np.tile(np.arange(1, 7), 5), np.zeros(0, int))
        ],
        "public divisors": await opened([*divmod(3 - each[0], 2), *divmod(secfxp(6.75), 2)]),
    }


async def arrays():
    cube, edges = shared(secint, CUBE), shared(secint, EDGES)
    points = shared(secfxp, [2.5, -0.25, 2.5])
    odd_prime = mpc.SecInt(8, p=3 * 2**66 + 1)  # far from a power of two
    return {
        "less": await opened(edges[:, None] < edges),
        "equal": await opened(edges[:, None] == edges),
        "sign": await opened(mpc.np_sgn(edges)),
        "sorted": await opened(np.sort(cube, axis=None)),
        "minimum": await opened(np.amin(cube, axis=1)),
        "argmax": [await opened(np.argmax(cube, axis=axis)) for axis in (0, 1, 2)],
        "argmin": await opened(np.argmin(cube, axis=0, keepdims=True)),
        "fixed point": [await opened(np.sort(points)), await opened(points == 2.5)],
        "reciprocals": await opened(1 / shared(secfxp, [-1000, -1, -0.25, 0.25, 1, 3, 1024])),
        "odd prime": await opened(shared(odd_prime, [-3, 4]) < 0),
        "empty": await opened(np.sort(shared(secint, np.zeros(0, int)) ** 2)),
    }


async def mended():
    pair, public = shared(secint, [1, 5]), np.array([3, 3])
    negative = np.array([-1, -2], object)
    secint.array(negative)
    # Only at party 0 is the value whole, and only there would MPyC skip the truncation.
    numbers = mpc.input(secfxp([2.0, 0.5, 0.25][mpc.pid]))
    points = mpc.input(secfxp.array(np.array([[2.0], [0.5], [0.25]][mpc.pid])))
    wide = mpc.SecFxp(100, 60)
    large = shared(wide, [-300_000.5])
    (single,) = large.tolist()
    two_arrays = [secint.array(np.array([1, 2])), secint.array(np.array([[3]]))]
    fields = [await mpc.gather(secret) for secret in (pair, single)]
    shares = [secint.array(fields[0]), {"a": [wide(fields[1])]}, mpc._random(secint)]
    return {
        "public < secret": [await opened(public < pair), await opened(public >= pair)],
        "not reduced in place": negative.tolist(),
        "whole floats": await opened(secint.array(np.array([2.0, -1.0]))),
        "private flags": [await opened(mpc.prod(numbers)), await opened(points[0] * points[1])],
        "declared flag": mpc.input(secfxp(1, integral=True), senders=0).integral,
        "large products": [
            await opened(large * (large * -1)),
            await opened(mpc.schur_prod([single], [-single])),
        ],
        "two arrays": [a.tolist() for a in await mpc.output(mpc.input(two_arrays, senders=0))],
        "two types": await opened([secint(3), secfxp(0.5)]),
        "refused": [
            refusal(lambda: bool(pair)),
            refusal(lambda: secint.array(np.array([0.5]))),
            refusal(lambda: np.multiply.outer(pair, pair)),
            refusal(lambda: public**pair),
            refusal(lambda: pair @ shared(secint, [1, 2, 3])),
            refusal(lambda: secfxp(3) % secfxp(2)),
            refusal(lambda: mpc.transfer(print)),
            refusal(lambda: mpc.output(pair, receivers=3)),
            *(refusal(partial(mpc.transfer, secret)) for secret in shares),
            refusal(lambda: mpc.to_bits(mpc.SecFld(49)(1))),
            refusal(lambda: mpc.np_to_bits(mpc.SecFld(49).array(public))),
            refusal(lambda: np.convolve(pair[None], pair)),
            refusal(lambda: np.squeeze(pair, 0)),
            refusal(lambda: np.diag(pair[None, None])),
            refusal(lambda: random.sample(secint, [1], 2)),
        ],
    }


async def transfers():
    data = {"a": [2**200, -1.5, None], (1, b"x"): {Fraction(1, 3), 1j, range(4), True}}
    table, point = np.arange(6, dtype=np.int16).reshape(2, 3), EllipticCurve("Ed25519").generator
    received = await mpc.transfer((data, table, point, secint.field(7)), senders=1)
    own = [secint(mpc.pid), secfxp.array(np.array([mpc.pid + 0.5])), mpc.SecFlt()(mpc.pid / 2)]
    return {
        "constants": [await opened(value) for value in await mpc.transfer(own, senders=1)],
        "to all": await mpc.transfer(mpc.pid),
        "to one": await mpc.transfer(mpc.pid, senders=[0, 2], receivers=1),
        "in a ring": await mpc.transfer(mpc.pid, sender_receivers=[(0, 1), (1, 2), (2, 0)]),
        "intact": [
            received[0] == data,
            received[1].dtype == np.int16 and received[1].tolist() == table.tolist(),
            received[2] == point,
            received[3] == secint.field(7),
        ],
    }


async def main():
    async with mpc:
        report = {part.__name__: await part() for part in (numbers, arrays, mended, transfers)}
    return report


def removed():
    items = mpc.seclist([4, 5, 4, 6], secint)
    items.remove(4)
    mpc.run(items.remove(4))
    return [mpc.run(opened(list(items))), refusal(lambda: items.remove(4))]


facts = {"removed": removed(), "arguments": sys.argv[1:], "is clear": not mpc.threshold}
print(json.dumps(mpc.run(main()) | facts))
