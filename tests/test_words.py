"""Arithmetic in machine words, against Python's integers."""

import random
from operator import mul

import gmpy2
import pytest

from hushrules.base.limits import MAX_PARTIES
from protocols.shares.arrays import integer_field
from protocols.shares.words import LARGEST_GAP, linear_map


def encoded(values, width):
    return b"".join(value.to_bytes(width) for value in values)


@pytest.mark.parametrize("bits", [41, 63, 64, 65, 77, 96, 192, 321])
@pytest.mark.parametrize("gap", [0, LARGEST_GAP - 1000])
def test_a_linear_map_is_exact_also_next_to_zero_and_the_prime(bits, gap):
    prime, chance = int(gmpy2.prev_prime(2**bits - gap)), random.Random(bits)
    width = -(-bits // 8)
    edges = [0, 1, 2**32 - 1, 2**32, prime - 2**32, prime - 1, prime, prime + 1, 2**bits - 1]
    edges += [256**width - 1]
    others = [chance.randrange(prime) for _ in range(3000)]
    x = [a for a in edges for _ in edges] + others
    y = edges * len(edges) + [prime - value for value in others]
    z = [chance.choice([0, 256 ** (width + 8) - 1, chance.getrandbits(bits + 64)]) for _ in x]
    weights = ((1, 0, 0), (1, 1, 0), (-1, 1, 0), (0, 0, 0), (prime - 1,) * 3, tuple(others[:3]))
    arrays = [encoded(x, width), encoded(y, width), encoded(z, width + 8)]
    assert linear_map(weights, arrays, len(x), prime) == [
        encoded([(u * a + v * b + w * c) % prime for a, b, c in zip(x, y, z, strict=True)], width)
        for u, v, w in weights
    ]


def test_more_terms_than_a_float_can_add_and_none():
    prime, width = 2**127 - 1, 30_001
    value = 256**width - 1
    assert linear_map(((-1,),), [value.to_bytes(width)], 1, prime) == [
        encoded([-value % prime], 16)
    ]
    assert linear_map(((1,), (2,)), [b""], 0, prime) == [b"", b""]


def test_the_widest_listed_field_with_the_most_dealers():
    prime, chance = integer_field(3000, MAX_PARTIES).modulus, random.Random(0)
    width = prime.bit_length() // 8
    drawn = [[256 ** (width + 8) - 1, chance.getrandbits(8 * width)] for _ in range(MAX_PARTIES)]
    weights = ((-1,) * MAX_PARTIES, tuple(chance.randrange(prime) for _ in drawn))
    assert linear_map(weights, [encoded(own, width + 8) for own in drawn], 2, prime) == [
        encoded([sum(map(mul, row, shares)) % prime for shares in zip(*drawn, strict=True)], width)
        for row in weights
    ]
