"""A keyed digest of a table that tells how many rows two tables differ by, and holds no row.

Whoever has the key too can test a guessed row against a small table's digest, so it is private.
"""

import hashlib
from functools import partial
from math import ceil
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray

from hushrules.base.spelling import name_key, value_key
from hushrules.study.parts import Parts
from hushrules.study.settings import Study
from hushrules.study.table import Table, is_known

_BUCKETS = 512
_CHUNK_ROWS = 1 << 16
_WIRE = np.dtype("<u4")
_BYTES = _BUCKETS * _WIRE.itemsize


class Digest(msgspec.Struct, frozen=True):
    """A number of rows, and their keyed hashes summed in buckets."""

    rows: int
    buckets: Annotated[bytes, msgspec.Meta(min_length=_BYTES, max_length=_BYTES)]


def column_keys(study: Study) -> dict[str, list[str]]:
    """What decides a row's hash, whatever the order and spelling of columns and values."""
    keys = {
        name_key(name): sorted(map(value_key, c.categories)) for name, c in study.columns.items()
    }
    return dict(sorted(keys.items()))


def digest_rows(study: Study, table: Parts, secret: bytes) -> tuple[Digest, dict[str, Digest]]:
    """Of the rows that hold anything and, for each column with gaps, of those that know it."""
    key = hashlib.sha256(b"hushrules history " + secret).digest()
    names = sorted(study.columns, key=name_key)
    gaps = table.total(lambda part: [int(not is_known(part.columns[n]).all()) for n in names])
    gappy = [name for name, has_gaps in zip(names, gaps, strict=True) if has_gaps]
    counts, buckets = table.total(partial(_summed_hashes, study, key, names, gappy))
    whole, *knowing = (
        Digest(n, sums.astype(_WIRE).tobytes()) for n, sums in zip(counts, buckets, strict=True)
    )
    return whole, dict(zip(map(name_key, gappy), knowing, strict=True))


def _summed_hashes(
    study: Study, key: bytes, names: list[str], gappy: list[str], table: Table
) -> tuple[list[int], NDArray[np.uint64]]:
    """A row's hash is its AES CBC-MAC, a pseudorandom function since all rows have one length."""
    # Slow to import, and a rehearsal has no keys.
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    encrypt = Cipher(algorithms.AES(key), modes.ECB()).encryptor().update  # a block for each row
    counts, buckets = [0] * (1 + len(gappy)), np.zeros((1 + len(gappy), _BUCKETS), np.uint64)
    for start in range(0, table.rows, _CHUNK_ROWS):
        chunk = [table.columns[name][start : start + _CHUNK_ROWS] for name in names]
        state = np.zeros((len(chunk[0]), 2), "<u8")
        for place, (name, values) in enumerate(zip(names, chunk, strict=True)):
            if categories := list(map(value_key, study.columns[name].categories)):
                values = np.append(np.argsort(np.argsort(categories)), np.nan)[values]
            state[:, place % 2] ^= np.nan_to_num(values + 0.0, nan=np.inf).astype("<f8").view("<u8")
            if place % 2 or name == names[-1]:
                state = np.frombuffer(encrypt(state.tobytes()), "<u8").reshape(-1, 2).copy()
        known = dict(zip(names, map(is_known, chunk), strict=True))
        places = (state[:, 0] % _BUCKETS).astype(np.intp)
        holding = np.any([*known.values()], axis=0)
        for which, rows in enumerate([holding, *(known[name] for name in gappy)]):
            np.add.at(buckets[which], places, state[:, 1] * rows)
            counts[which] += int(rows.sum())
    return counts, buckets


def rows_apart(first: Digest, second: Digest) -> int:
    """How many rows were added, removed or changed. Rows that share a bucket count too few.

    Equal rows always share one. The error is on the safe side: a site objects when it need not.
    """
    growth = abs(first.rows - second.rows)
    differing = int(
        (np.frombuffer(first.buckets, _WIRE) != np.frombuffer(second.buckets, _WIRE)).sum()
    )
    # A changed row leaves one bucket and enters another.
    return max(growth, ceil((differing + growth) / 2))
