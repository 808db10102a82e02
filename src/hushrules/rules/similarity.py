"""Comparing two sets of rules.

Two rules for one target are alike by 2·shared / (their lengths together), times the weighted
closeness of their P and C. A rule's likeness to a set is that to its best like there.
"""

from collections import defaultdict
from collections.abc import Sequence
from math import lcm

import msgspec
import numpy as np

from hushrules.base.arrays import Integers
from hushrules.rules.rule import Rule, Term
from hushrules.study.settings import Comparison, exact

_BLOCK_PAIRS = 1 << 16


class Difference(msgspec.Struct, frozen=True):
    """How alike two sets of rules are, from 0 to 1, and the rules with no like in the other."""

    similarity: float
    only_first: tuple[Rule, ...]
    only_second: tuple[Rule, ...]


def compare_rules(
    first: Sequence[Rule], second: Sequence[Rule], settings: Comparison
) -> Difference:
    likeness = _Likeness([*first, *second], settings)
    best_first, best_second = likeness.best(first, second), likeness.best(second, first)
    best = best_first + best_second
    least = exact(settings.min_similarity) * likeness.one
    return Difference(
        sum(best) / (len(best) * likeness.one) if best else 1.0,
        tuple(rule for rule, like in zip(first, best_first, strict=True) if like < least),
        tuple(rule for rule, like in zip(second, best_second, strict=True) if like < least),
    )


class _Likeness:
    """Likeness among these rules in whole steps of 1/`one`, so that arrays hold it exactly."""

    def __init__(self, rules: Sequence[Rule], settings: Comparison) -> None:
        figures = list({figure for rule in rules for figure in (rule.p, rule.c)})
        steps, self._figure_one = _on_one_grid(figures)
        self._steps = dict(zip(figures, steps, strict=True))
        self._weights, weight_one = _on_one_grid(settings.weights)
        longest = max((len(rule.conditions) for rule in rules), default=1)
        self._overlap_one = lcm(*range(1, 2 * longest + 1))
        self.one = self._overlap_one * weight_one * self._figure_one
        self._type = np.int64 if 2 * longest * weight_one * self._figure_one < 2**63 else object

    def best(self, rules: Sequence[Rule], others: Sequence[Rule]) -> list[int]:
        """For each of `rules`, its likeness to its best like among `others`."""
        places: dict[Term, list[int]] = defaultdict(list)
        for place, rule in enumerate(rules):
            places[rule.target].append(place)
        groups: dict[tuple[Term, int], list[Rule]] = defaultdict(list)
        for other in others:
            groups[other.target, len(other.conditions)].append(other)

        best = np.zeros(len(rules), object)
        lengths = np.array([len(rule.conditions) for rule in rules], object)
        for (target, length), group in groups.items():
            if at := places[target]:
                peaks = self._peaks([rules[place] for place in at], group)
                likes = peaks * (2 * self._overlap_one // (lengths[at] + length))
                best[at] = np.maximum(best[at], likes)
        return best.tolist()

    def _peaks(self, rules: Sequence[Rule], others: Sequence[Rule]) -> Integers:
        """For each of `rules`, the largest shared conditions × closeness among `others`."""
        rows: dict[Term, int] = {}  # row 0 stands for any condition that no other rule has
        cells = [
            (rows.setdefault(term, len(rows) + 1), place)
            for place, other in enumerate(others)
            for term in other.conditions
        ]
        has = np.zeros((len(rows) + 1, len(others)), bool)
        has[tuple(np.transpose(cells))] = True
        asked = np.zeros((len(rules), max(len(rule.conditions) for rule in rules)), np.intp)
        for row, rule in zip(asked, rules, strict=True):
            own = [rows.get(term, 0) for term in set(rule.conditions)]
            row[: len(own)] = own

        ours, theirs = self._weighted(rules), self._weighted(others)
        closest = sum(self._weights) * self._figure_one
        peaks, height = [], max(_BLOCK_PAIRS // len(others), 1)
        for start in range(0, len(rules), height):
            block = slice(start, start + height)
            closeness = closest - abs(ours[:, block, None] - theirs[:, None]).sum(axis=0)
            peaks += (has[asked[block]].sum(axis=1) * closeness).max(axis=1).tolist()
        return np.array(peaks, object)

    def _weighted(self, rules: Sequence[Rule]) -> Integers:
        """A row of weighted P, and one of weighted C."""
        p_weight, c_weight = self._weights
        p = [p_weight * self._steps[rule.p] for rule in rules]
        c = [c_weight * self._steps[rule.c] for rule in rules]
        return np.array([p, c], self._type)


def _on_one_grid(numbers: Sequence[float]) -> tuple[list[int], int]:
    """The numerators of these decimals over their common denominator, and that denominator."""
    fractions = list(map(exact, numbers))
    one = lcm(*(fraction.denominator for fraction in fractions))
    return [int(fraction * one) for fraction in fractions], one
