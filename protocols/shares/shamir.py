"""Shamir's scheme on arrays of Python integers, and their fixed-width form on the wire."""

import os
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from hushrules.base.arrays import Integers
from protocols.shares.quiet_mpyc import thresha


def suits(field: Any) -> bool:
    """Whether this is a prime field just under a power of two, as MPyC picks for its numbers."""
    prime = field.order
    return field.ext_deg == 1 and (1 << prime.bit_length()) - prime < prime >> 32


def encode(values: Integers, field: Any) -> bytes:
    return b"".join(map(int.to_bytes, values.tolist(), repeat(field.byte_length)))


def decode(payload: bytes, width: int) -> Integers:
    """Unsigned big-endian integers of `width` bytes each."""
    items = np.frombuffer(payload, f"V{width}").tolist()
    return np.fromiter(map(int.from_bytes, items), object, len(items))


def random_elements(field: Any, count: int) -> Integers:
    """Exactly uniform: the prime is so near a power of two that a redraw is all but unheard of."""
    width = field.byte_length
    while True:
        digits = np.frombuffer(os.urandom(count * width), np.uint8).copy()
        digits[::width] >>= 8 * width - field.modulus.bit_length()
        values = decode(digits.tobytes(), width)
        if (values < field.modulus).all():
            return values


def split(secrets: Integers, field: Any, threshold: int, parties: int) -> Iterator[Integers]:
    """Each party's shares in turn: random polynomials, stepped along by their differences."""
    differences = [secrets, *(random_elements(field, len(secrets)) for _ in range(threshold))]
    for _ in range(parties):
        for order in range(threshold):
            differences[order] = differences[order] + differences[order + 1]
        yield differences[0] % field.modulus


def lagrange(field: Any, parties: Sequence[int]) -> list[int]:
    """The weights that turn these parties' shares into the secret, signed to keep them small."""
    weights = thresha._recombination_vector(field, tuple(party + 1 for party in parties), 0)
    return [weight - field.modulus * (2 * weight > field.modulus) for weight in weights]


def recombine(shares: Sequence[Integers], field: Any, parties: Sequence[int]) -> Integers:
    weights = lagrange(field, parties)
    total = shares[0] * weights[0]
    for share, weight in zip(shares[1:], weights[1:], strict=True):
        total += share * weight
    total %= field.modulus
    return total
