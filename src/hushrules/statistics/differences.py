"""The rows in which two sets differ.

If that is one known person, an edge of a step can fall between the sets' counts of an outcome, and
show that person's. So before both are published, the rows that set them apart need the spread.
"""

from collections.abc import Iterable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import Indices, Integers, Mask, bits_for
from hushrules.base.calculator import Margin, Secret
from hushrules.privacy.spread import Spread
from hushrules.statistics.counts import open_all_hold, spread_margin
from hushrules.statistics.joint import Joint, Local

_FIRST_WORDS = 32
_BATCH_WORDS = 1 << 17
_BATCH_COUNTS = 1 << 17  # bounds a party's memory


def rows_apart(sets: Iterable[Mask], pairs: Indices, few: int) -> Indices:
    """For each of the `pairs` of places among the sets, the rows that are in just one.

    Past `few`, the counting may stop. Most pairs get there within the first rows.
    """
    packed = np.array(list(map(np.packbits, sets)))
    words = np.pad(packed, [(0, 0), (0, -packed.shape[1] % 8)]).view(np.uint64)
    found = _differing_bits(words[:, :_FIRST_WORDS], pairs)
    is_near = found <= few
    found[is_near] += _differing_bits(words[:, _FIRST_WORDS:], pairs[is_near])
    return found


def _differing_bits(words: NDArray[np.uint64], pairs: Indices) -> Indices:
    batches = np.array_split(pairs, len(pairs) * words.shape[1] // _BATCH_WORDS + 1)
    differing = (words[batch[:, 0]] ^ words[batch[:, 1]] for batch in batches)
    return np.concatenate([np.bitwise_count(own).sum(axis=1, dtype=np.intp) for own in differing])


class Apart(NamedTuple):
    """Counts of the rows that set two things apart."""

    rows: Local
    owners: Indices  # whom each counts against; with two rows, against both


async def open_set_apart(
    joint: Joint, kind: str, about: str, spread: Spread, size: int, *aparts: Apart
) -> Mask:
    """Secret inputs: the sites' local counts.

    Output and all that it reveals: for each of `size` owners, whether all its counts have the
    `spread`, with one more row to a site. Which of them lacks it stays secret.
    """
    calculator, asked = joint.calculator, [own for own in aparts if own.owners.size]
    if not (spread.cap and asked):
        return np.ones(size, bool)
    # Were the bar at just `min_rows`, a verdict and the two sets' steps could pin four rows.
    needed = Spread(spread.cap + 1, spread.needed + spread.needed // spread.cap)
    bits = bits_for(sum(own.owners.size for own in asked))
    array_bits = max(bits, bits_for(needed.cap * len(joint.holders) + 1))

    async def lacking(rows: Local, owners: Indices, batch: slice) -> Secret:
        margin = await spread_margin(
            joint, lambda site: np.asarray(rows(site))[batch], needed, 1, array_bits
        )
        lacks = 1 - calculator.as_integers(calculator.holds(margin))
        return calculator.linear(partial(_by_owner, owners[:, batch], size), lacks, shape=(size,))

    shortfall = calculator.public(np.zeros(size, int), array_bits)
    for own in asked:
        rows, owners = cache(own.rows), np.atleast_2d(own.owners)
        for start in range(0, owners.shape[1], _BATCH_COUNTS):
            if start:
                await calculator.settle(shortfall)
            shortfall = shortfall - await lacking(rows, owners, slice(start, start + _BATCH_COUNTS))
    return await open_all_hold(joint, kind, about, Margin(shortfall, bits))


def _by_owner(owners: Indices, size: int, values: Integers) -> Integers:
    found = np.zeros(size, object)
    for own in owners:
        np.add.at(found, own, values)
    return found
