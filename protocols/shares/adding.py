"""The top bit of the sum of the dealers' numbers, computed on shared bits.

Secret inputs: each dealer's numbers, as a packed row for each bit, lowest first. Output: shares of
degree 2t. Reveals: nothing but the shape.
"""

from collections.abc import Sequence

import numpy as np

from protocols.shares import bits
from protocols.shares.bits import Bits
from protocols.shares.runtime import Runtime

# A digit of d bits is sent as 2^d bits. Long ones save rounds, and short ones traffic.
_SHORTEST_DIGIT, _LONGEST_DIGIT = 3, 8
_CHEAP_BYTES = 1 << 17

Spans = tuple[Bits, Bits]  # for runs of bits, lowest first: each makes a carry; each passes one on


async def top_bit_of_sum(runtime: Runtime, own: Bits, dealers: Sequence[int]) -> Bits:
    """Only the shape of `own` counts at a party that is no dealer."""
    first_step = _spans_of_digits if len(dealers) == 2 else _spans_of_bits
    top, (generates, propagates) = await first_step(runtime, own, dealers)
    # A carry tree: neighbouring spans merge until one says whether a carry reaches the top.
    while (pairs := (count := generates.shape[1]) // 2) > 0:
        fresh = await bits.reshare(runtime, np.concatenate([generates, propagates[:, 1:]], axis=1))
        # No carry comes into the lowest span, so whether it would pass one on is of no account.
        generates, propagates = fresh[:, :count], fresh[:, count - 1 :]
        low, high, odd = slice(0, 2 * pairs, 2), slice(1, 2 * pairs, 2), slice(2 * pairs, None)
        generated = generates[:, high] ^ bits.times(propagates[:, high], generates[:, low])
        propagated = bits.times(propagates[:, high], propagates[:, low])
        generates = np.concatenate([generated, generates[:, odd]], axis=1)
        propagates = np.concatenate([propagated, propagates[:, odd]], axis=1)
    return top ^ generates[:, 0]


async def _spans_of_bits(runtime: Runtime, own: Bits, dealers: Sequence[int]) -> tuple[Bits, Spans]:
    """The XOR of the top bits, and a span for each bit below, once two numbers are left."""
    addends = await bits.share(runtime, own, dealers)
    while len(addends) > 2:
        addends = [*addends[3:], *await _three_to_two(runtime, *addends[:3])]
    x, y = addends
    return x[:, -1] ^ y[:, -1], (bits.times(x[:, :-1], y[:, :-1]), x[:, :-1] ^ y[:, :-1])


async def _three_to_two(runtime: Runtime, x: Bits, y: Bits, z: Bits) -> tuple[Bits, Bits]:
    """A carry-save adder: two numbers with the same sum as these three."""
    carries = np.zeros_like(x)
    carries[:, 1:] = await bits.both(runtime, (x ^ z)[:, :-1], (y ^ z)[:, :-1]) ^ z[:, :-1]
    return x ^ y ^ z, carries


async def _spans_of_digits(
    runtime: Runtime, own: Bits, dealers: Sequence[int]
) -> tuple[Bits, Spans]:
    """The same for two dealers, with a span for each digit of several bits.

    Digits x and y make a carry if x > NOT y, and pass one on if x = NOT y. Each dealer knows its
    own digit, and shares a row with a 1 at that value. Both tests are then sums of products.
    """
    below, size = len(own) - 1, own.shape[1]
    length = _digit_length(below, size)
    digits = np.concatenate([np.zeros((-below % length, size), np.uint8), own[:-1]])
    digits = digits.reshape(len(digits) // length, length, size)
    rows = _one_hot(~digits if runtime.pid == dealers[1] else digits)
    x, y = await bits.share(runtime, np.concatenate([*rows, own[-1:]]), dealers)
    is_x, is_not_y = (shares[:, :-1].reshape(len(x), *rows.shape) for shares in (x, y))
    is_at_most = is_not_y.copy()  # NOT y, against each value: a running XOR, by doubling
    for step in 1 << np.arange(length):
        is_at_most[:, step:] = is_at_most[:, step:] ^ is_at_most[:, :-step]
    generates = np.bitwise_xor.reduce(bits.times(is_x[:, 1:], is_at_most[:, :-1]), axis=1)
    propagates = np.bitwise_xor.reduce(bits.times(is_x, is_not_y), axis=1)
    return x[:, -1] ^ y[:, -1], (generates, propagates)


def _digit_length(width: int, size: int) -> int:
    """The shortest that gives the carry tree as few levels as the longest that is cheap."""
    lengths = range(_SHORTEST_DIGIT, _LONGEST_DIGIT + 1)
    cheap = [d for d in lengths if d == lengths[0] or (size * width << d) // d <= _CHEAP_BYTES]
    return min(cheap, key=lambda d: (-(-width // d) - 1).bit_length())


def _one_hot(digits: Bits) -> Bits:
    """For each value, and then for each digit, whether the digit has that value."""
    rows = np.full((1, len(digits), digits.shape[2]), 255, np.uint8)
    for bit in digits.swapaxes(0, 1):
        rows = np.concatenate([rows & ~bit, rows & bit])
    return rows
