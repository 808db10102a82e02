"""The rows in which two sets differ.

If that is one known person, an edge of a step can fall between the sets' counts of an outcome, and
show that person's. So before both are published, the rows that set them apart need the spread.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hushrules.base.arrays import Indices, Integers, Mask, bits_for
from hushrules.base.calculator import Margin
from hushrules.privacy.spread import Spread
from hushrules.statistics.counts import open_all_hold, spread_margin
from hushrules.statistics.joint import Joint, Local

_BATCH_BYTES = 1 << 22


def rows_apart(sets: Iterable[Mask], pairs: Indices) -> Indices:
    """For each of the `pairs` of places among the sets, the rows that are in just one."""
    bits = np.array(list(map(np.packbits, sets)))
    batches = np.array_split(pairs, len(pairs) * bits.shape[1] // _BATCH_BYTES + 1)
    differing = (bits[batch[:, 0]] ^ bits[batch[:, 1]] for batch in batches)
    return np.concatenate([np.bitwise_count(own).sum(axis=1, dtype=np.intp) for own in differing])


def for_differences(spread: Spread) -> Spread:
    """Were the bar at just `min_rows`, a verdict and the two sets' steps could pin four rows."""
    return Spread(spread.cap + 1, spread.needed + spread.needed // spread.cap)


class Apart(NamedTuple):
    """Counts of rows that set two things apart, each of which needs this spread."""

    rows: Local
    spread: Spread
    owners: Indices  # whom each counts against; with two rows, against both


async def open_set_apart(joint: Joint, kind: str, about: str, size: int, *aparts: Apart) -> Mask:
    """Secret inputs: the sites' local counts.

    Output and all that it reveals: for each of `size` owners, whether all its counts have the
    spread. Which of them lacks it stays secret.
    """
    calculator, asked = joint.calculator, [own for own in aparts if own.owners.size]
    if not asked:
        return np.ones(size, bool)
    bits = bits_for(sum(own.owners.size for own in asked))
    array_bits = max(bits, *(bits_for(own.spread.cap * len(joint.holders) + 1) for own in asked))
    margins = [await spread_margin(joint, own.rows, own.spread, 1, array_bits) for own in asked]

    def lacking(*verdicts: Integers) -> Integers:
        found = np.zeros(size, object)
        for own, has_spread in zip(asked, verdicts, strict=True):
            for owners in np.atleast_2d(own.owners):
                np.add.at(found, owners, has_spread - 1)
        return found

    verdicts = (calculator.as_integers(calculator.holds(margin)) for margin in margins)
    shortfall = calculator.linear(lacking, *verdicts, shape=(size,))
    return await open_all_hold(joint, kind, about, Margin(shortfall, bits))
