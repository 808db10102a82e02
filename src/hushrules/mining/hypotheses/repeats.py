"""Which hypotheses only repeat other counts.

Take "diabetes", and "diabetes and born here", where one known person with diabetes was not.
Whenever their counts or ratios differ, they give that person's outcome. So the rows that set a
hypothesis apart need the spread.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import Indices, Mask
from hushrules.mining.hypotheses.local_sums import KIND, rows_meeting
from hushrules.privacy.spread import Spread
from hushrules.rules.phrases import Term
from hushrules.statistics.counts import open_each_has_spread
from hushrules.statistics.joint import Joint
from hushrules.statistics.site import Site
from hushrules.study.settings import Hypothesis
from hushrules.study.table import Table, is_known
from hushrules.study.terms import ColumnTerms

Columns = Mapping[str, ColumnTerms]


async def open_distinct(
    joint: Joint, stated: Sequence[Hypothesis], columns: Columns, spread: Spread
) -> Mask:
    """Secret inputs: the sites' rows. Output and all that it reveals: which are distinct.

    Each must differ in enough rows from every earlier one, unless it states the very same table.
    And each of its conditions must exclude enough rows that the others let in.
    """
    tables = [_table_stated(hypothesis, columns) for hypothesis in stated]
    pairs = [(a, b) for a, b in combinations(range(len(stated)), 2) if tables[a] != tables[b]]
    compound = [place for place, own in enumerate(stated) if len(own.conditions) > 1]
    owners = [b for _, b in pairs] + [at for at in compound for _ in stated[at].conditions]
    if not (spread.cap and owners):
        return np.ones(len(stated), bool)

    def rows_apart(site: Site) -> list[int]:
        table = site.recorded.table
        between = table.total(partial(_sides_apart, stated, columns)).min(axis=(2, 5))
        # Two tables are alike if their arms and their outcomes are, or each is the other's.
        straight = between[:, 0, :, 0] + between[:, 1, :, 1]
        apart = np.minimum(straight, between[:, 0, :, 1] + between[:, 1, :, 0])
        excluded = [table.total(partial(_excluded, stated[at], columns)) for at in compound]
        return [*(apart[pair] for pair in pairs), *(rows for own in excluded for rows in own)]

    about = "whether enough rows at enough sites set each apart from the earlier ones and its parts"
    return await open_each_has_spread(
        joint, KIND, about, rows_apart, spread.of_differences, np.array(owners), len(stated)
    )


def _table_stated(hypothesis: Hypothesis, columns: Columns) -> set[str | frozenset[Term]]:
    """Its two ways to split the rows. Either value of a flag splits them alike."""
    return {
        terms[0][0]
        if len(terms) == 1 and len(columns[terms[0][0]].values) == 2
        else frozenset(terms)
        for terms in (hypothesis.conditions, [hypothesis.target])
    }


def _sides_apart(stated: Sequence[Hypothesis], columns: Columns, part: Table) -> Indices:
    """The rows in just one of two sides. Three axes name a side: its hypothesis, whether it is an
    arm or an outcome, and whether its rows are those with that or those without."""
    sides: list[NDArray[np.uint8]] = []
    for hypothesis in stated:
        *conditions, outcome = rows_meeting(hypothesis.terms, columns, part)
        known = [is_known(part.columns[name]) for name, _ in hypothesis.terms]
        arm, knows = np.all(conditions, axis=0), np.all(known, axis=0)
        sides += map(np.packbits, (arm & knows, ~arm & knows, outcome, ~outcome & known[-1]))
    bits = np.array(sides)
    apart = [np.bitwise_count(bits ^ side).sum(axis=1, dtype=np.intp) for side in bits]
    return np.reshape(apart, (len(stated), 2, 2) * 2)


def _excluded(hypothesis: Hypothesis, columns: Columns, part: Table) -> Indices:
    """For each condition, the rows with a known outcome that fail it and no other."""
    fails = ~np.array(rows_meeting(hypothesis.conditions, columns, part))
    is_near = (fails.sum(axis=0) == 1) & is_known(part.columns[hypothesis.target[0]])
    return (fails & is_near).sum(axis=1)
