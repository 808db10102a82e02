"""Shamir-shared bits, eight to a byte.

Bits are shared over GF(2^k), the smallest such field with a non-zero point for every party. An
array of shares has the k coefficients along its first axis, and each byte holds one coefficient
of eight separate elements. XOR is local. So is a product, but its shares have degree 2t: they can
be added, and then reshared or opened.
"""

import os
from collections.abc import Awaitable, Sequence
from functools import cache
from math import prod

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


def random_bytes(*shape: int) -> Bits:
    return np.frombuffer(os.urandom(prod(shape)), np.uint8).reshape(shape)


@cache
def _constants(elements: Sequence[int], k: int) -> Bits:
    """Public field elements, shaped to multiply one flat array of shares each."""
    return (255 * (np.array(elements) >> np.arange(k)[:, None] & 1)).astype(np.uint8)[:, :, None]


@cache
def _lagrange(parties: tuple[int, ...], k: int) -> Bits:
    """The weights that turn these parties' shares into the secret."""
    everything = _constants(range(1 << k), k)
    coefficients = times(everything, everything.swapaxes(1, 2)) & 1
    table = np.tensordot(1 << np.arange(k), coefficients, 1)
    weights = []
    for party in parties:
        weight = 1
        for other in set(parties) - {party}:
            inverse = list(table[(party + 1) ^ (other + 1)]).index(1)
            weight = table[table[weight, other + 1], inverse]
        weights.append(weight)
    return _constants(tuple(weights), k)


def _recombine(payloads: list[bytes], parties: Sequence[int], k: int) -> Bits:
    shares = np.frombuffer(b"".join(payloads), np.uint8).reshape(len(parties), k, -1).swapaxes(0, 1)
    joined: Bits = np.bitwise_xor.reduce(times(shares, _lagrange(tuple(parties), k)), axis=1)
    return joined


def _split(secrets: Bits, degree: int, parties: int) -> list[bytes]:
    """Each party's shares, from polynomials with fresh random coefficients."""
    k = len(secrets)
    flat, points = secrets.reshape(k, 1, -1), _constants(range(1, parties + 1), k)
    shares = times(random_bytes(*flat.shape), points)
    for _ in range(degree - 1):
        shares = times(shares ^ random_bytes(*flat.shape), points)
    shares ^= flat
    return [shares[:, party].tobytes() for party in range(parties)]


async def _deal(
    runtime: Runtime, elements: Bits, dealers: Sequence[int], degree: int
) -> list[bytes]:
    payloads = _split(elements, degree, len(runtime.everyone)) if runtime.pid in dealers else []
    return await runtime.post(dealers, payloads, elements.size)()


async def share(runtime: Runtime, packed: Bits, dealers: Sequence[int]) -> list[Bits]:
    """Shares of each dealer's packed bits. Of the other parties' only the shape counts."""
    elements = np.zeros((field_degree(len(runtime.everyone)), *packed.shape), np.uint8)
    elements[0] = packed
    payloads = await _deal(runtime, elements, dealers, runtime.threshold)
    return [np.frombuffer(payload, np.uint8).reshape(elements.shape) for payload in payloads]


async def reshare(runtime: Runtime, products: Bits) -> Bits:
    """Fresh shares of degree t from shares of degree 2t."""
    dealers = runtime.committee(2 * runtime.threshold + 1)
    payloads = await _deal(runtime, products, dealers, runtime.threshold)
    return _recombine(payloads, dealers, len(products)).reshape(products.shape)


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
    for dealt in await _deal(runtime, zeros, dealers, 2 * runtime.threshold):
        zeros = zeros ^ np.frombuffer(dealt, np.uint8).reshape(zeros.shape)
    return await products ^ zeros


async def join(runtime: Runtime, x: Bits, count: int) -> NDArray[np.bool_]:
    """The first `count` bits in a flat array of `refreshed` shares. For `Ledger.open` alone."""
    senders, collect = runtime.post_to_open(x.tobytes(), 2 * runtime.threshold)
    return np.unpackbits(_recombine(await collect(), senders, len(x))[0], count=count).view(bool)
