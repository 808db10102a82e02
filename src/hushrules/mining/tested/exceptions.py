"""Rules with few exceptions outside one site. Several of them may have the very same ones."""

from collections.abc import Awaitable, Callable, Sequence

import numpy as np

from hushrules.base.arrays import Indices
from hushrules.mining.leads import Found, Lead, Sums
from hushrules.mining.tested.scope import Scope
from hushrules.statistics.joint import Joint, Local
from hushrules.statistics.thin_counts import thin_counts
from hushrules.study.terms import ONE_ROW

StandingIn = Callable[[Found, Indices], Awaitable[tuple[Found, set[int]]]]


async def start_standing_in(
    joint: Joint, scope: Scope, rules: Sequence[Lead], misses: Local
) -> StandingIn:
    """Secret inputs: each site's exceptions to these rules, whose order is not known yet.

    Returns a function of the rules and their order. If they name three columns or more, it opens
    whose exceptions are thin, and reveals nothing else. If several are, it gives those rules'
    places, and sums that hold the stand-ins.
    """
    terms = {term for goal, path in rules for term in (scope.goals[goal].target, *path)}
    columns = set(map(scope.vocabulary.column, terms))
    is_asked = scope.spread.takes_two_sites and len(rules) > 1 and len(columns) > 2
    thin = (
        await thin_counts(joint, misses, scope.spread.cap, scope.bits, ONE_ROW)
        if is_asked
        else None
    )

    async def stand_in(found: Found, order: Indices) -> tuple[Found, set[int]]:
        if thin is None:
            return found, set()
        about = "whether each rule's exceptions lack the spread"
        is_thin = await joint.calculator.open("rules", about, thin.is_thin[order])
        if is_thin.sum() < 2:
            return found, set()
        a, b = found.sums
        rows = joint.calculator.linear(
            lambda a, b, given: a + (b + given - a) * is_thin, a, b, thin.stand_ins[order]
        )
        return found._replace(sums=Sums(rows, b)), {*np.flatnonzero(is_thin).tolist()}

    return stand_in
