"""Which hypotheses only repeat other counts.

Take "diabetes", and "diabetes and born here", where one known person with diabetes was not.
Whenever their counts or ratios differ, they give that person's outcome. So the rows that set a
hypothesis apart need the spread.
"""

from collections.abc import Sequence
from functools import partial
from itertools import chain, combinations

import numpy as np

from hushrules.base.arrays import Indices, Mask
from hushrules.mining.hypotheses.local_sums import KIND, rows_meeting
from hushrules.privacy.spread import Spread
from hushrules.rules.phrases import Columns, Term
from hushrules.statistics.differences import Apart, open_set_apart, rows_apart
from hushrules.statistics.joint import Joint
from hushrules.statistics.site import Site
from hushrules.study.settings import Hypothesis
from hushrules.study.table import Table, is_known


async def open_idle(
    joint: Joint, stated: Sequence[Hypothesis], columns: Columns, spread: Spread
) -> Mask:
    """Secret inputs: the sites' rows. Output and all that it reveals: which have an idle condition.

    That is one that excludes too few of the rows that the others let in. Table 1 or a rule may
    count those rows.
    """
    compound = [place for place, own in enumerate(stated) if len(own.conditions) > 1]
    owners = np.array([place for place in compound for _ in stated[place].conditions])

    def excluded(site: Site) -> Indices:
        table = site.recorded.table
        return np.concatenate(
            [table.total(partial(_excluded, stated[at], columns)) for at in compound]
        )

    about = "whether every condition of each excludes enough rows at enough sites"
    return ~await open_set_apart(joint, KIND, about, spread, len(stated), Apart(excluded, owners))


async def open_repeats(
    joint: Joint, stated: Sequence[Hypothesis], columns: Columns, spread: Spread
) -> Mask:
    """Secret inputs: the sites' rows. Output and all that it reveals: which of them differ in too
    few rows from an earlier one. It is no repeat to state the very same table."""
    tables = [_table_stated(hypothesis, columns) for hypothesis in stated]
    pairs = [(a, b) for a, b in combinations(range(len(stated)), 2) if tables[a] != tables[b]]

    def apart(site: Site) -> list[int]:
        work = partial(_sides_apart, stated, columns, spread.cap)
        between = site.recorded.table.total(work).min(axis=(2, 5))
        # Two tables are alike if their arms and their outcomes are, or each is the other's.
        straight = between[:, 0, :, 0] + between[:, 1, :, 1]
        found = np.minimum(straight, between[:, 0, :, 1] + between[:, 1, :, 0])
        return [found[pair] for pair in pairs]

    about = "whether enough rows at enough sites set each apart from the earlier ones"
    owners = np.array([later for _, later in pairs])
    return ~await open_set_apart(joint, KIND, about, spread, len(stated), Apart(apart, owners))


def _table_stated(hypothesis: Hypothesis, columns: Columns) -> set[str | frozenset[Term]]:
    """Its two ways to split the rows. Either value of a flag splits them alike."""
    return {
        terms[0][0]
        if len(terms) == 1 and len(columns[terms[0][0]].values) == 2
        else frozenset(terms)
        for terms in (hypothesis.conditions, [hypothesis.target])
    }


def _sides_apart(stated: Sequence[Hypothesis], columns: Columns, few: int, part: Table) -> Indices:
    """The rows in just one of two sides. Three axes name a side: its hypothesis, whether it is an
    arm or an outcome, and whether its rows are those with that or those without."""

    def sides(hypothesis: Hypothesis) -> list[Mask]:
        *conditions, outcome = rows_meeting(hypothesis.terms, columns, part)
        known = [is_known(part.columns[name]) for name, _ in hypothesis.terms]
        arm, knows = np.all(conditions, axis=0), np.all(known, axis=0)
        return [arm & knows, ~arm & knows, outcome, ~outcome & known[-1]]

    first, second = np.triu_indices(4 * len(stated))
    apart = np.zeros((4 * len(stated),) * 2, np.intp)
    sets = chain.from_iterable(map(sides, stated))
    apart[first, second] = apart[second, first] = rows_apart(sets, np.c_[first, second], few)
    return apart.reshape((len(stated), 2, 2) * 2)


def _excluded(hypothesis: Hypothesis, columns: Columns, part: Table) -> Indices:
    """For each condition, the rows with a known outcome that fail it and no other."""
    fails = ~np.array(rows_meeting(hypothesis.conditions, columns, part))
    is_near = (fails.sum(axis=0) == 1) & is_known(part.columns[hypothesis.target[0]])
    return (fails & is_near).sum(axis=1)
