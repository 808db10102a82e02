"""A site's part of the tested search: evidence from each of its strata, added up.

Evidence comes from recorded values only. Filled-in values count toward a, b and b0 alone.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import Indices, Integers, whole_numbers
from hushrules.mining.leads import Choice, Goal, Lead, SumRequest
from hushrules.mining.tested.heterogeneity import site_terms
from hushrules.mining.tested.significance import stratum_evidence
from hushrules.statistics.path_sums import TermPath
from hushrules.statistics.site import Site
from hushrules.study.terms import ONE_ROW, Vocabulary


class _Cells:
    """Public places among a stratum's flattened sums, and a site's sums at them."""

    def __init__(
        self, goals: Sequence[Goal], vocabulary: Vocabulary, adjust: tuple[str, ...]
    ) -> None:
        self._request = SumRequest(goals, vocabulary)
        self._vocabulary = vocabulary
        self._adjust = adjust
        self._known = [vocabulary.spans[name][-1] for name, _ in vocabulary.terms]

    def _knowing(self, path: TermPath) -> TermPath:
        """In place of each condition, that its column is known."""
        return tuple(self._known[term] for term in path)

    def _strata(self, site: Site) -> Iterator[NDArray[np.int64]]:
        weighings = self._request.weighings
        for sums in site.recorded.by_stratum(self._vocabulary, weighings, self._adjust):
            yield sums.reshape(-1)

    def _with_fillings(self, site: Site, recorded: NDArray[np.int64]) -> NDArray[np.int64]:
        if site.table is site.recorded.table:
            return recorded
        return site.path_sums(self._vocabulary, self._request.weighings).reshape(-1)

    def _no_sums(self) -> NDArray[np.int64]:
        return np.zeros(len(self._request.weighings) * (self._request.whole + 1), np.int64)


class CandidateSums(_Cells):
    """For every candidate of some choices, whose paths have one length."""

    def __init__(
        self,
        goals: Sequence[Goal],
        vocabulary: Vocabulary,
        adjust: tuple[str, ...],
        choices: Sequence[Choice],
    ) -> None:
        super().__init__(goals, vocabulary, adjust)
        sizes = [len(choice.candidates) for choice in choices]
        last = np.concatenate([choice.candidates for choice in choices])
        last_known = np.array(self._known)[last]
        stems = [Lead(goal, tuple(sorted(path))) for goal, path, _ in choices]

        def under(weights: Sequence[Lead], terms: Indices | int) -> Indices:
            return np.repeat(self._request.starts(weights), sizes, axis=1) + terms

        # Every test of a rule has the same a and b. Its n and r are under the other conditions,
        # on the rows that know the tested one's column.
        self._rule = under(stems, last)
        tests = [
            under([Lead(g, (*p[:i], self._known[p[i]], *p[i + 1 :])) for g, p in stems], last)
            for i in range(len(choices[0].path))
        ]
        whole = under([Lead(goal, self._knowing(path)) for goal, path in stems], last_known)
        self._margins = np.stack([*tests, under(stems, last_known), whole], axis=1)
        self._roots = under([Lead(goal, ()) for goal, _ in stems], self._request.whole)

    def __call__(self, site: Site) -> tuple[NDArray[np.int64], ...]:
        """U, V and K by test, with the whole rule's last; the recorded b; b; and b0."""
        evidence, recorded = np.zeros((3, *self._margins.shape[1:]), np.int64), self._no_sums()
        for sums in self._strata(site):
            evidence += stratum_evidence(*sums[self._margins], *sums[self._rule])
            recorded += sums
        filled = self._with_fillings(site, recorded)
        return evidence, recorded[self._rule[1]], filled[self._rule[1]], filled[self._roots[1]]


class FindSums(_Cells):
    """For some finds: what their thresholds, figures and marks are worked out from."""

    def __init__(
        self,
        goals: Sequence[Goal],
        vocabulary: Vocabulary,
        adjust: tuple[str, ...],
        finds: Sequence[Lead],
    ) -> None:
        super().__init__(goals, vocabulary, adjust)
        last = np.array([path[-1] for _, path in finds])
        stems = [Lead(goal, tuple(sorted(path[:-1]))) for goal, path in finds]
        self._rule = self._request.starts(stems) + last
        self._roots = (
            self._request.starts([Lead(goal, ()) for goal, _ in finds]) + self._request.whole
        )
        # These two have a sum for every term, as a further weight.
        self._under_rule = self._request.starts(
            [Lead(goal, tuple(sorted(path))) for goal, path in finds]
        )
        self._under_known = self._request.starts(
            [Lead(g, self._knowing(tuple(sorted(p)))) for g, p in finds]
        )
        self._margins = self._under_known + self._request.whole

    def __call__(self, site: Site, columns: Sequence[str], cap: int) -> Integers:
        """A column for each find: a, b, its outcome's known rows, U, V, the four terms for Q,
        and then for each of `columns` U, V and K against the outcome within it, and the rule's
        rows that know it, up to `cap`."""
        terms = np.array([t for name in columns for t in self._vocabulary.plain[name]], np.intp)
        firsts = np.searchsorted(terms, [self._vocabulary.spans[name].start for name in columns])
        finds, recorded = self._rule.shape[1], self._no_sums()
        whole, against = np.zeros((3, finds), np.int64), np.zeros((3, len(terms), finds), np.int64)
        for sums in self._strata(site):
            whole += stratum_evidence(*sums[self._margins], *sums[self._rule])
            n, r = sums[self._under_known[:, None] + terms[:, None]]
            a, b = sums[self._under_rule[:, None] + terms[:, None]]
            against += stratum_evidence(n, n - r, a, a - b)
            recorded += sums
        filled = self._with_fillings(site, recorded)
        tables = np.concatenate([recorded[self._margins], recorded[self._rule]]).T.tolist()
        knowing = np.array([self._vocabulary.spans[name][-1] for name in columns], np.intp)
        parts = [
            *(filled[self._rule], filled[self._roots[:1]], whole[:2]),
            np.array([site_terms(*table) for table in tables], object).T,
            np.add.reduceat(against, firsts.astype(np.intp), axis=1).reshape(-1, finds),
            np.minimum(recorded[self._under_rule[0] + knowing[:, None]], cap * ONE_ROW),
        ]
        return np.concatenate(list(map(whole_numbers, parts)))
