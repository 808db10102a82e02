"""Rules whose published counts alone show that no longer path can score higher.

At best a longer path has P = 1 and the same coverage, and it loses brevity. So a rule is safe once
its P is high enough. To open that of its exact P would show more than the result does. Instead the
rule must lie inside a corner: at least so many hits, and fewer than so many misses. Both bounds
are ends of steps, so every count on a step gets the same verdict.
"""

from fractions import Fraction
from math import floor

import numpy as np

from hushrules.base.arrays import Integers
from hushrules.mining.thesis.criteria import Criteria, brevity
from hushrules.privacy.rounding import Ladder
from hushrules.study.terms import GRID, ONE_ROW

_SPACING = 32  # a corner's hits exceed the last one's by about one part in this many
# A condition can raise b, since weights are rounded. Three roundings, each by half a step of the
# grid, separate a path's b from that of any extension: of w·y before the path's last factor, of its
# whole weight, and of that weight times y. Further factors only lower it.
_MOST_RISE_A_ROW = 3 * GRID // 2


def corners(criteria: Criteria, rows: int, length: int) -> tuple[Integers, Integers]:
    """The corners inside which no path of over `length` conditions wins, on the grid of ONE_ROW.

    Returns their least hits, and for each rule length from 1 to `length` their bounds on misses.
    """
    hits, ladder = [], criteria.ladder
    count = max(ladder.width, 1) * ONE_ROW
    while count <= rows * ONE_ROW:
        hits.append(_start_of_step(ladder, count))
        count += count // _SPACING
    hits = sorted(set(hits))
    gaps = [brevity(own) - brevity(length + 1) for own in range(1, length + 1)]
    misses = [
        [_start_of_step(ladder, _most_misses(criteria, rows, least, gap)) for least in hits]
        for gap in gaps
    ]
    return np.array(hits, object), np.array(misses, object)


def _most_misses(criteria: Criteria, rows: int, hits: int, brevity_gap: int) -> int:
    """For a rule with these hits or more to score as high as any extension. Ties go to it."""
    w1, w2, w3 = criteria.weights
    # What the rule's brevity is worth, less the most that C can rise. C's b0 is at least the hits.
    lead = w3 * brevity_gap - w2 * Fraction(rows * _MOST_RISE_A_ROW, hits)
    if lead <= 0:
        return 0
    # The lead must cover w1·(1 − P), where 1 − P = misses / (hits + misses).
    return rows * ONE_ROW if lead >= w1 else min(floor(hits * lead / (w1 - lead)), rows * ONE_ROW)


def _start_of_step(ladder: Ladder, count: int) -> int:
    return ladder.rung(ladder.index_of(count // ONE_ROW)) * ONE_ROW if ladder.unit else count
