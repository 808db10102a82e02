"""Rules on columns that duplicate each other.

Such rules have the same exceptions, but for those with a gap. A site's own gaps would so round the
others' exceptions at another place for each rule, and together those places can count even one.
Hence each site counts a few more for a rule, up to the place in its step that its fullest twin has.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from hushrules.base.arrays import Indices
from hushrules.base.calculator import Secret
from hushrules.mining.leads import Lead, SumRequest
from hushrules.mining.tested.scope import Scope
from hushrules.privacy.rounding import slack
from hushrules.statistics.evening import joint_moves
from hushrules.statistics.joint import Joint
from hushrules.statistics.path_sums import Weighing
from hushrules.statistics.site import Site
from hushrules.study.settings import Privacy
from hushrules.study.terms import ONE_ROW, Vocabulary


async def added_exceptions(
    joint: Joint, scope: Scope, rules: Sequence[Lead], privacy: Privacy
) -> Secret:
    """Secret inputs: the sites' sums. Reveals: nothing.

    Output, still secret: what to add to each goal's rows without its outcome, and then to each
    rule's exceptions. None is negative, so a lower bound on P still holds.
    """
    leads = [*(Lead(goal, ()) for goal in range(len(scope.goals))), *rules]
    if not (privacy.min_rows and leads):
        return joint.calculator.public(np.zeros(len(leads), int), scope.bits)
    vocabulary, targets = scope.vocabulary, [goal.target for goal in scope.goals]
    used = sorted({*targets, *(term for _, path in rules for term in path)})

    def moves(site: Site) -> Indices:
        first, twins = _first_duplicates(site, vocabulary, targets, used), defaultdict(list)
        for place, (goal, path) in enumerate(leads):
            twins[first[targets[goal]], frozenset(first[term] for term in path)].append(place)
        found = np.zeros(len(leads), np.intp)
        for places in (places for places in twins.values() if len(places) > 1):
            request = SumRequest(scope.goals, vocabulary)
            cells = request.cells([leads[place] for place in places])
            a, b = site.path_sums(vocabulary, request.weighings).reshape(-1)[cells]
            found[places] = ((a - b).max() - (a - b)) % (privacy.min_rows * ONE_ROW)
        return found

    limit = slack(privacy, len(joint.holders)) * ONE_ROW
    return await joint_moves(joint, moves, limit, scope.bits)


def _first_duplicates(
    site: Site, vocabulary: Vocabulary, targets: list[int], terms: list[int]
) -> dict[int, int]:
    """For each term, the first that agrees with it in every row that knows both columns.

    That must be a quarter of either's rows, since columns that seldom meet would agree by chance.
    """
    columns = list(map(vocabulary.column, terms))
    if (site.known(columns) == site.table.rows).all():  # then duplicates have equal counts anyway
        return dict(zip(terms, terms, strict=True))
    # Among the rows that know a target, since the search has most of those sums already.
    names = list(map(vocabulary.column, targets))
    target = names[site.known(names).argmax()]
    sums = site.path_sums(vocabulary, [Weighing(None, target, None, (term,)) for term in terms])
    both, knowing = sums[:, terms], sums[:, [vocabulary.spans[name][-1] for name in columns]]
    is_within = (both == knowing) & (4 * both >= sums[:, -1:])
    agree = (is_within & is_within.T) | np.eye(len(terms), dtype=bool)
    return {term: terms[first] for term, first in zip(terms, agree.argmax(axis=1), strict=True)}
