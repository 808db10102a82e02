"""A scorecard's ridge regression: what is public of it, and what a site adds to it.

An exact count in it would put a second edge into that count's published step, wherever the points
round another way. So the rows enter only through two things. One is each item's rows, in all and of
a class, which the parties round first. The other is how items of different columns, or the graded
terms of one, go together. All else is public.
"""

from dataclasses import dataclass
from math import isqrt

import numpy as np

from hushrules.base.arrays import Floats, Indices, Integers
from hushrules.collaboration.items import is_whole
from hushrules.collaboration.model import class_of_interest
from hushrules.collaboration.plan import Footing
from hushrules.collaboration.scorecard_items import Selection
from hushrules.collaboration.solver import Widths
from hushrules.privacy.rounding import SHARED_STEPS
from hushrules.study.terms import ONE_ROW

_MOST_ITERATIONS = 16  # more would only settle how items that nearly coincide share their points
_RULE_PENALTY = 2  # times a term's: a rule was chosen for fitting these very rows
_BEND_PENALTY = 30
_UNGUARDED_STEP = 2.0**-16  # of a coefficient, with min_rows = 0


@dataclass(frozen=True)
class Regression:
    """Every figure is the same to the last bit on every machine."""

    footing: Footing
    selection: Selection
    solved: Indices  # the classes that get an equation, as places among the kept ones
    class_shares: Floats
    shares: Floats  # of the rows that meet each item
    penalty: Floats  # a matrix
    stand_ins: Floats  # for those of the items' centred products that counts decide; else NaN
    steps: Floats  # each coefficient is opened as a multiple of its own
    scales: Floats  # each item less its share, times its scale, has squares that sum to about 1

    @classmethod
    def of(cls, footing: Footing, selection: Selection) -> "Regression":
        fewest, rows, counts = footing.study.privacy.min_rows, footing.rows, selection.item_rows
        classes = [step.middle for step in selection.class_rows]
        class_shares = np.array([float(middle / sum(classes)) for middle in classes])
        solved = [class_of_interest([*class_shares])] if len(classes) == 2 else range(len(classes))
        met = np.array([float(step.middle) for step in counts])
        shares = (met / float(rows.middle)).clip(max=1)
        roots = np.array([float(isqrt(int(n))) for n in met])
        penalties = roots + np.maximum(roots, max(6 * fewest, 10))
        penalties *= [1 if len(item) == 1 else _RULE_PENALTY for item in selection.items]
        penalty = np.diag(penalties) + _bends(selection) + _levels(footing, selection, shares)
        stand_ins = _stand_ins(footing, selection, shares)
        # No finer than `min_rows` of the item's rows move it, nor than a fifth of as many could
        # where other items leave only the penalty to hold it.
        steps = np.maximum(fewest / (met + penalties), fewest / (5 * penalties))
        spreads = [float(min(step.high, rows.high - step.low)) for step in counts]
        return cls(
            *(footing, selection, np.array(solved, np.intp), class_shares, shares),
            *(penalty, stand_ins, steps if fewest else np.full(len(met), _UNGUARDED_STEP)),
            1 / np.sqrt(np.fmax(spreads, stand_ins.diagonal()) + penalty.diagonal()),
        )

    @property
    def iterations(self) -> int:
        """The penalties count for less among more rows, so the system is harder to solve."""
        return min(2 + isqrt(isqrt(40 * int(self.footing.rows.high))), _MOST_ITERATIONS)

    @property
    def widths(self) -> Widths:
        """The trace is under three for each row. The rounded counts can lengthen the targets."""
        rounding = 3 * self.footing.study.privacy.min_rows + 1
        return Widths.of(3 * (len(self.scales) + 1) * rounding)

    def system(self, products: Integers, with_public_part: bool) -> Floats:
        """A site's part, centred and scaled so that few steps solve the whole."""
        size, centre = len(self.scales), np.append(self.shares, 0)
        gram = products[:, : size + 1] / ONE_ROW
        gram = gram - np.outer(centre, gram[-1])
        gram = (gram - np.outer(gram[:, -1], centre))[:size, :size]
        gram = np.where(np.isnan(self.stand_ins), gram, self.stand_ins * with_public_part)
        return (gram + self.penalty * with_public_part) * np.outer(self.scales, self.scales)


def _stand_ins(footing: Footing, selection: Selection, shares: Floats) -> Floats:
    """A row meets at most one of a category's values, so their products follow from their counts.

    These take each count at the most that it can be. That is as if there were a few more rows,
    average in all other columns, so the system stays positive definite. A rare value is taken to
    go with nothing else, since what its rows have in other columns would hint at their number.
    """
    fewest, blocks = footing.study.privacy.min_rows, dict[object, list[int]]()
    found = np.full((len(shares), len(shares)), np.nan)
    for place, (item, is_rare) in enumerate(zip(selection.items, selection.is_rare, strict=True)):
        if is_rare:
            found[place], found[:, place] = 0, 0
        if fewest and is_whole(item, selection.terms):
            is_alone = is_rare or len(item) > 1
            blocks.setdefault(item if is_alone else item[0][0], []).append(place)
    spare = SHARED_STEPS * fewest  # left-out rows that a count can hold
    for places in blocks.values():
        steps, own = [selection.item_rows[place] for place in places], shares[places]
        most = np.array([float(step.high - 1) for step in steps])
        without = footing.rows.high - sum(max(step.low - spare, 0) for step in steps)
        crossed = np.outer(most, own)
        found[np.ix_(places, places)] = (
            np.diag(most)
            - (crossed + crossed.T)
            + (most.sum() + float(without)) * np.outer(own, own)
        )
    return found


def _levels(footing: Footing, selection: Selection, shares: Floats) -> Floats:
    """Holds a column's points to an average of 0, if few rows meet none of its commoner terms.

    Otherwise those few alone would decide that average, and it would describe them.
    """
    penalty = np.zeros((len(shares), len(shares)))
    for places in selection.covering:
        penalty[np.ix_(places, places)] = np.outer(shares[places], shares[places])
    return penalty * float(footing.rows.middle)


def _bends(selection: Selection) -> Floats:
    """Penalises a number's middle term for straying from its neighbours, as few rows make it."""
    place = {item: index for index, item in enumerate(selection.items)}
    penalty = np.zeros((len(place), len(place)))
    for name, terms in selection.terms.items():
        own = [place.get(((name, label),), -1) for label in terms.labels]
        for three in (own[start : start + 3] for start in range(len(own) - 2)):
            if -1 not in three and not terms.is_crisp:
                penalty[np.ix_(three, three)] += _BEND_PENALTY * np.outer([1, -2, 1], [1, -2, 1])
    return penalty
