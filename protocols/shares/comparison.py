"""Batched secure comparison: which elements of secure arrays are at least zero.

Secret inputs: secure integer arrays. Output: a shared bit for each element. Reveals: nothing but
the sizes and bit lengths. docs/comparison.md has the argument.

t + 1 parties turn their Shamir shares into additive ones and keep the leading bits of each, with
no message at all. They share those bits, and all parties add them up as far as the sign.
"""

from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from heapq import heapify, heappop, heappush
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import Integers
from hushrules.base.calculator import Margin
from protocols.shares import bits, shamir
from protocols.shares.adding import top_bit_of_sum
from protocols.shares.arrays import SecureArray
from protocols.shares.bits import Bits
from protocols.shares.ledger import MASKED, Openable
from protocols.shares.runtime import PIECE, Runtime
from protocols.shares.words import linear_map


@dataclass(frozen=True)
class Verdicts(Openable):
    """Secret bits. Open them with `Party.open`, or compute on with `Party.as_integers`."""

    shares: Any  # here a future of `Bits` of degree 2t; other engines keep a secure array
    array_type: Any  # the class of the secure arrays that were compared


def can_compare(field: Any, length: int, threshold: int) -> bool:
    """Whether the prime is near enough to a power of two for values of this bit length."""
    if not shamir.suits(field):
        return False
    size, dealers = field.modulus.bit_length(), threshold + 1
    width = length + dealers.bit_length()
    return width < size and dealers * ((1 << size) - field.modulus) < 1 << (size - width)


def all_hold(runtime: Runtime, margins: Sequence[Margin]) -> Verdicts:
    """For each element, whether it is at least zero in every one of the margins."""
    shape = margins[0].values.shape

    async def both(first: Awaitable[Bits], second: Awaitable[Bits]) -> Bits:
        fresh = await bits.reshare(runtime, np.stack([await first, await second], axis=1))
        return bits.times(fresh[:, 0], fresh[:, 1])

    # Short margins are decided sooner, so they are joined while the long ones are under way.
    waiting = [
        (margin.bits.bit_length(), place, runtime.spawn(_at_least_zero(runtime, margin)))
        for place, margin in enumerate(margins)
    ]
    heapify(waiting)
    while len(waiting) > 1:
        (_, _, first), (rounds, place, second) = heappop(waiting), heappop(waiting)
        heappush(waiting, (rounds + 1, place, runtime.spawn(both(first, second))))
    shares = runtime.spawn(bits.refreshed(runtime, waiting[0][2], prod(shape)))

    async def exchange() -> NDArray[np.bool_]:
        return (await bits.join(runtime, await shares, prod(shape))).reshape(shape)

    return Verdicts(shape, exchange, shares, type(margins[0].values))


def as_integers(runtime: Runtime, verdicts: Verdicts) -> SecureArray:
    """The verdicts as secure 0 and 1, by way of random bits that are shared in both fields."""
    field, count = verdicts.array_type.sectype.field, prod(verdicts.shape)
    point = verdicts.array_type.frac_length

    async def convert() -> Integers:
        dealers = runtime.committee(runtime.threshold + 1)
        own = bits.random_bytes(-(-count // 8))
        as_numbers = runtime.spawn(
            _xor_of(runtime, field, np.unpackbits(own, count=count), dealers)
        )
        masked = np.bitwise_xor.reduce(await bits.share(runtime, own, dealers))
        masked ^= await verdicts.shares
        differs = await runtime.open(
            MASKED, "", Openable((count,), lambda: bits.join(runtime, masked, count))
        )
        mask = await as_numbers
        mask[differs] = (1 - mask[differs]) % field.modulus
        return (mask << point) % field.modulus if point else mask

    return runtime.secure(verdicts.array_type, verdicts.shape, convert, integral=True)


async def random_bits(runtime: Runtime, field: Any, count: int) -> Integers:
    """Shares in a prime field of uniform bits, since one of the t + 1 dealers is honest."""
    own = np.unpackbits(bits.random_bytes(-(-count // 8)), count=count)
    return await _xor_of(runtime, field, own, runtime.committee(runtime.threshold + 1))


async def _xor_of(runtime: Runtime, field: Any, own: Bits, dealers: list[int]) -> Integers:
    """Shares in the prime field of the XOR of the dealers' own bits."""
    if len(dealers) <= 2:
        sign = 1 if runtime.pid == dealers[0] else -1
        difference = await runtime.deal_sum(field, own, dealers, sign)
    else:
        halves = dealers[::2], dealers[1::2]
        x, y = [runtime.spawn(_xor_of(runtime, field, own, half)) for half in halves]
        difference = await x - await y
    if len(dealers) == 1:
        return difference
    return await runtime.reduce_degree(field, difference * difference)  # x XOR y = (x − y)²


async def _at_least_zero(runtime: Runtime, margin: Margin) -> Bits:
    shares = (await runtime.shares(margin.values)).reshape(-1)
    field = margin.values.sectype.field
    pieces = [
        runtime.spawn(_is_negative(runtime, shares[start : start + PIECE], field, margin.bits))
        for start in range(0, max(len(shares), 1), PIECE)
    ]
    return bits.negate(np.concatenate([await piece for piece in pieces], axis=1))


async def _is_negative(runtime: Runtime, shares: Integers, field: Any, length: int) -> Bits:
    dealers = runtime.committee(runtime.threshold + 1)
    width = length + len(dealers).bit_length()  # guard bits absorb what the cut loses
    if runtime.pid in dealers:
        own = _addend(shares, field, length, width, dealers, runtime.pid)
    else:
        own = np.zeros((width, -(-len(shares) // 8)), np.uint8)
    return await top_bit_of_sum(runtime, own, dealers)


def _addend(
    shares: Integers, field: Any, length: int, width: int, dealers: list[int], party: int
) -> Bits:
    """This dealer's `width` bits, lowest first: steps 1 and 2 of docs/comparison.md."""
    size, prime = field.modulus.bit_length(), field.modulus
    unit = 1 << (size - width)  # what the lowest bit that is kept is worth
    if not can_compare(field, length, len(dealers) - 1):
        raise ValueError("the prime is too far from a power of two for this bit length")
    # Times their Lagrange weights, the dealers' shares add up to the secret.
    weight = shamir.lagrange(field, dealers)[dealers.index(party)]
    # The shift moves the secret's sign to the top bit of the field.
    factor = (weight << (size - length)) % prime
    # One unit more makes up for what cutting the lower bits and wrapping round the prime can lose.
    terms = [shamir.encode(shares, field), b"\1" * len(shares)]
    (additive,) = linear_map(((factor, unit),), terms, len(shares), prime)
    return _leading_planes(additive, size, width)


def _leading_planes(numbers: bytes, size: int, width: int) -> Bits:
    """The top `width` bits of big-endian numbers of `size` bits, as a packed row for each bit."""
    padding = -size % 8  # zeros before each number, which fill its first byte
    by_number = np.frombuffer(numbers, np.uint8).reshape(-1, (padding + size) // 8)
    by_byte = np.ascontiguousarray(by_number[:, : -(-(padding + width) // 8)].T)
    # Bit 0 is the highest of all, so counting down lists the lowest first.
    wanted = reversed(range(padding, padding + width))
    return np.packbits([by_byte[bit // 8] & (128 >> bit % 8) for bit in wanted], axis=1)
