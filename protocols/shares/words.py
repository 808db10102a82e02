"""Linear maps on arrays of field elements in their wire form, without Python's integers.

An element is a string of bytes. Its product with a constant c is the sum, over its bytes, of the
byte times (c·256^place mod p). With those numbers cut into 32-bit words, that is a matrix product
whose entries stay whole and below 2^53, and so are exact in float64. Carrying does the rest.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from hushrules.base.threads import one_blas_thread

LARGEST_GAP = 1 << 30  # between the prime and the next power of two

Weights = tuple[tuple[int, ...], ...]

_WORD_BITS = 32
_EXACT_TERMS = 1 << (53 - 8 - _WORD_BITS)
_BYTES_AT_ONCE = 1 << 16  # as floats, they should stay in the processor's cache


def linear_map(weights: Weights, arrays: Sequence[bytes], count: int, prime: int) -> list[bytes]:
    """For each row of `weights`, the weighted sum of the arrays, reduced modulo the prime.

    Each array has `count` big-endian numbers of one width. Those returned have the prime's.
    """
    if not count:
        return [b""] * len(weights)
    columns = [np.frombuffer(array, np.uint8).reshape(count, -1) for array in arrays]
    matrix = _matrix(weights, tuple(column.shape[1] for column in columns), prime)
    words = np.empty((len(weights), count, _word_count(prime)), ">u4")
    step = max(_BYTES_AT_ONCE // matrix.shape[1], 64)
    for start in range(0, count, step):
        digits = np.concatenate([column[start : start + step].T for column in columns])
        with one_blas_thread():
            sums = _exact_product(matrix, digits.astype(float))
        reduced = _reduced(sums.reshape(words.shape[2], -1), prime)
        reduced = reduced.reshape(words.shape[2], len(weights), -1)
        words[:, start : start + step] = reduced[::-1].transpose(1, 2, 0)
    width = -(-prime.bit_length() // 8)
    return [row.tobytes() for row in words.view(np.uint8)[:, :, -width:].view(f"V{width}")]


def _word_count(prime: int) -> int:
    return -(-prime.bit_length() // _WORD_BITS)


@lru_cache(256)
def _matrix(weights: Weights, widths: tuple[int, ...], prime: int) -> NDArray[np.float64]:
    """A row for each word, lowest first, of each result. A column for each byte of each array."""
    size = _word_count(prime)
    numbers = b"".join(
        ((weight << 8 * place) % prime).to_bytes(4 * size, "little")
        for row in weights
        for weight, width in zip(row, widths, strict=True)
        for place in reversed(range(width))
    )
    words = np.frombuffer(numbers, "<u4").reshape(len(weights), sum(widths), size)
    return words.transpose(2, 0, 1).reshape(-1, sum(widths)).astype(float)


def _exact_product(left: NDArray[np.float64], right: NDArray[np.float64]) -> NDArray[np.int64]:
    product = (left[:, :_EXACT_TERMS] @ right[:_EXACT_TERMS]).astype(np.int64)
    if len(right) > _EXACT_TERMS:
        product += _exact_product(left[:, _EXACT_TERMS:], right[_EXACT_TERMS:])
    return product


def _reduced(words: NDArray[np.int64], prime: int) -> NDArray[np.int64]:
    """Numbers below the prime, from a row for each word, in which entries may be too large."""
    size = prime.bit_length()
    gap, top_bits = (1 << size) - prime, (size - 1) % _WORD_BITS + 1
    full, full_top = (1 << _WORD_BITS) - 1, (1 << top_bits) - 1
    while True:
        carries, beyond = words[:-1] >> _WORD_BITS, words[-1] >> top_bits
        if not (np.count_nonzero(carries) or np.count_nonzero(beyond)):
            break
        words[:-1] &= full
        words[-1] &= full_top
        words[1:] += carries
        words[0] += beyond * gap  # 2^size is the gap, modulo the prime
    if np.count_nonzero(high := words[0] > full - gap):  # maybe from the prime up to 2^size
        high &= (words[-1] == full_top) & (words[1:-1] == full).all(axis=0)
        words[0, high] -= full + 1 - gap
        words[1:, high] = 0
    return words
