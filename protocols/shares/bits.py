"""Shamir-shared bits, eight to a byte.

Bits are shared over GF(2^k), the smallest such field with a non-zero point for every party. An
array of shares has the k coefficients along its first axis, and each byte holds one coefficient
of eight separate elements. XOR is local. So is a product, but its shares have degree 2t: they can
be added, and then reshared or opened.
"""

import os
from collections.abc import Awaitable, Iterable, Sequence
from functools import cache, partial, reduce
from operator import xor

import numpy as np
from numpy.typing import NDArray

from protocols.shares.runtime import Runtime

Bits = NDArray[np.uint8]


def field_degree(parties: int) -> int:
    return parties.bit_length()


def times(x: Bits, y: Bits) -> Bits:
    """The product in GF(2^k), modulo X^k + X + 1, which is irreducible for k = 2, 3 and 4."""
    k = len(x)
    lowest = x[0] & y
    product = np.zeros((2 * k - 1, *lowest.shape[1:]), np.uint8)
    product[:k] = lowest
    for power in range(1, k):
        product[power : power + k] ^= x[power] & y
    product[: k - 1] ^= product[k:]
    product[1:k] ^= product[k:]
    return product[:k]


def random_bytes(count: int) -> Bits:
    return np.frombuffer(os.urandom(count), np.uint8)


@cache
def _product(x: int, y: int, k: int) -> int:
    """`times` for two public elements, each written as a number."""
    planes = (np.array([x, y]) >> np.arange(k)[:, None] & 1).astype(np.uint8)
    return int(times(planes[:, :1], planes[:, 1:])[:, 0] @ (1 << np.arange(k)))


@cache
def _lagrange(points: tuple[int, ...], at: int, k: int) -> tuple[int, ...]:
    """The weights that turn a polynomial's values at these points into its value at another."""
    weights = []
    for point in points:
        above = below = 1
        for other in set(points) - {point}:
            above, below = _product(above, at ^ other, k), _product(below, point ^ other, k)
        weights.append(next(w for w in range(1 << k) if _product(w, below, k) == above))
    return tuple(weights)


@cache
def _planes_to_add(weights: tuple[int, ...], k: int) -> list[list[int]]:
    """Multiplying by a constant XORs coefficients. For each one of a weighted sum: which."""
    images = [_product(weight, 1 << power, k) for weight in weights for power in range(k)]
    return [[at for at, image in enumerate(images) if image >> power & 1] for power in range(k)]


def _weighted_sum(weights: tuple[int, ...], planes: Sequence[Bits], k: int) -> Bits:
    """`planes` are the k coefficients of one flat array of elements after another."""
    total = np.zeros((k, len(planes[0])), np.uint8)
    for row, places in zip(total, _planes_to_add(weights, k), strict=True):
        for place in places:
            row ^= planes[place]
    return total


def _planes(payloads: Iterable[bytes], k: int) -> list[Bits]:
    return [plane for own in payloads for plane in np.frombuffer(own, np.uint8).reshape(k, -1)]


def _split(
    secrets: Bits, factor: int, drawn: dict[int, bytes], parties: Sequence[int]
) -> list[bytes]:
    """As `shamir.split`: shares of `factor` times the secrets, given some parties' random ones."""
    k, points = len(secrets), (0, *(party + 1 for party in drawn))
    planes = [*secrets.reshape(k, -1), *_planes(drawn.values(), k)]
    rows = (_lagrange(points, party + 1, k) for party in parties)
    weights = ((_product(first, factor, k), *rest) for first, *rest in rows)
    return [_weighted_sum(row, planes, k).tobytes() for row in weights]


async def _deal(
    runtime: Runtime, elements: Bits, dealers: Sequence[int], degree: int, factor: int = 1
) -> list[Bits]:
    sizes, split = (elements.size, elements.size), partial(_split, elements, factor)
    payloads = await runtime.post_shares(dealers, degree, sizes, split)()
    return [np.frombuffer(payload, np.uint8).reshape(elements.shape) for payload in payloads]


def _weights(parties: Sequence[int], k: int) -> tuple[int, ...]:
    """Those that turn these parties' shares into the secret."""
    return _lagrange(tuple(party + 1 for party in parties), 0, k)


async def share(runtime: Runtime, packed: Bits, dealers: Sequence[int]) -> list[Bits]:
    """Shares of each dealer's packed bits. Of the other parties' only the shape counts."""
    elements = np.zeros((field_degree(len(runtime.everyone)), *packed.shape), np.uint8)
    elements[0] = packed
    return await _deal(runtime, elements, dealers, runtime.threshold)


async def reshare(runtime: Runtime, products: Bits) -> Bits:
    """Fresh shares of degree t from shares of degree 2t."""
    dealers = runtime.committee(2 * runtime.threshold + 1)
    weight = dict(zip(dealers, _weights(dealers, len(products)), strict=True)).get(runtime.pid, 0)
    return reduce(xor, await _deal(runtime, products, dealers, runtime.threshold, weight))


async def both(runtime: Runtime, x: Bits, y: Bits) -> Bits:
    """Shares of x AND y."""
    return await reshare(runtime, times(x, y))


def negate(x: Bits) -> Bits:
    """Shares of NOT x."""
    return np.concatenate([~x[:1], x[1:]])


async def refreshed(runtime: Runtime, products: Awaitable[Bits], count: int) -> Bits:
    """Uniformly random shares of degree 2t of the same `count` bits, which are safe to open.

    The sharing of zero that is added is dealt while the products are still on their way.
    """
    zeros = np.zeros((field_degree(len(runtime.everyone)), -(-count // 8)), np.uint8)
    dealers = runtime.committee(runtime.threshold + 1)
    dealt = await _deal(runtime, zeros, dealers, 2 * runtime.threshold)
    return reduce(xor, dealt, await products)


async def join(runtime: Runtime, x: Bits, count: int) -> NDArray[np.bool_]:
    """The first `count` bits in a flat array of `refreshed` shares. For `Ledger.open` alone."""
    senders, collect = runtime.post_to_open(x.tobytes(), 2 * runtime.threshold)
    k = len(x)
    opened = _weighted_sum(_weights(senders, k), _planes(await collect(), k), k)
    return np.unpackbits(opened[0], count=count).view(bool)
