"""Shamir's scheme on arrays of Python integers, and their fixed-width form on the wire."""

import os
from collections.abc import Mapping, Sequence
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import Integers
from protocols.shares.quiet_mpyc import thresha
from protocols.shares.words import LARGEST_GAP, linear_map

_SPARE_BYTES = 8


def suits(field: Any) -> bool:
    """Whether this is a prime field just under a power of two, as MPyC picks for its numbers."""
    prime = field.order
    gap = (1 << prime.bit_length()) - prime
    return field.ext_deg == 1 and gap < min(prime >> 32, LARGEST_GAP)


def encode(values: Integers, field: Any) -> bytes:
    return b"".join(map(int.to_bytes, values.tolist(), repeat(field.byte_length)))


def decode(payload: bytes, width: int) -> Integers:
    """Unsigned big-endian integers of `width` bytes each."""
    items = np.frombuffer(payload, f"V{width}").tolist()
    return np.fromiter(map(int.from_bytes, items), object, len(items))


def drawn_size(field: Any, count: int) -> int:
    """How many random bytes make `count` elements. Each is within 2^-64 of uniform."""
    return count * (field.byte_length + _SPARE_BYTES)


def split(
    secrets: Integers | NDArray[np.uint8],
    field: Any,
    drawn: Mapping[int, bytes],
    parties: Sequence[int],
    factor: int = 1,
) -> list[bytes]:
    """These parties' shares of `factor` times the secrets, given the random shares of t parties.

    The secrets and those t shares fix polynomials of degree t, which are otherwise uniform.
    """
    points = (0, *(party + 1 for party in drawn))
    rows = (thresha._recombination_vector(field, points, party + 1) for party in parties)
    weights = tuple((first * factor, *rest) for first, *rest in rows)
    if secrets.dtype == np.uint8:
        encoded = secrets.tobytes()
    else:
        encoded = encode(secrets % field.modulus, field)
    return linear_map(weights, [encoded, *drawn.values()], len(secrets), field.modulus)


def split_afresh(secrets: Integers, field: Any, threshold: int, parties: int) -> list[bytes]:
    """Every party's shares, for a dealer that has no keys in common with them."""
    size = drawn_size(field, len(secrets))
    drawn = {party: os.urandom(size) for party in range(threshold)}
    return split(secrets, field, drawn, range(parties))


def lagrange(field: Any, parties: Sequence[int]) -> list[int]:
    """The weights that turn these parties' shares into the secret."""
    return thresha._recombination_vector(field, tuple(party + 1 for party in parties), 0)


def recombine(shares: Sequence[bytes], field: Any, weights: Sequence[int], count: int) -> Integers:
    """The weighted sum of arrays of `count` shares."""
    (total,) = linear_map((tuple(weights),), shares, count, field.modulus)
    return decode(total, field.byte_length)
