"""Applying rules to rows."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import Floats
from hushrules.rules.result import Result
from hushrules.rules.rule import Rule
from hushrules.study.table import MISSING_CODE, Table
from hushrules.study.terms import GRID, ColumnTerms

_NEARLY_ONE = 1 - 1e-9


def degrees(
    rules: Sequence[Rule], columns: Mapping[str, ColumnTerms], table: Table
) -> Iterator[Floats]:
    """How fully every row meets each rule's conditions."""
    membership = cache(lambda name, label: table.membership(name, columns[name], label) / GRID)
    for rule in rules:
        degree = np.ones(table.rows)
        for term in rule.conditions:
            degree *= membership(*term)
        yield degree


def answer(
    rules: Sequence[Rule], target: str, columns: Mapping[str, ColumnTerms], table: Table
) -> tuple[NDArray[Any], Floats]:
    """What the thesis's rules for `target` say of each row, as in a Table, and the top strength."""
    terms = columns[target]
    by_term = np.zeros((len(terms.names), table.rows))
    strongest = np.zeros(table.rows)
    combine = np.maximum if terms.values else np.add
    for rule, degree in zip(rules, degrees(rules, columns, table), strict=True):
        scores = by_term[terms.names.index(rule.target[1])]
        combine(scores, degree * rule.p, out=scores)
        np.maximum(strongest, degree * rule.p, out=strongest)
    return _heaviest(by_term) if terms.values else _centroid(by_term, terms.knots), strongest


def weighed_answer(
    result: Result, rules: Sequence[Rule], target: str, table: Table
) -> tuple[NDArray[Any], Floats]:
    """The same for tested rules, which may have any P and so are weighed against the base rates.

    A rule lifts its outcome's chance from the base rate toward P. Each outcome's odds grow by the
    factor of its most telling rule, so that rules for rival outcomes offset each other.
    """
    terms, step = result.columns[target], result.ladder.width
    counted = {
        terms.names.index(count.term[1]): (count.rows + step / 2)
        / (count.rows + count.others + step)
        for count in result.outcomes
        if count.term[0] == target and count.rows + count.others
    }
    uncounted = [place for place in range(len(terms.names)) if place not in counted]
    rest = max(1 - sum(counted.values()), 0)
    bases = np.array(
        [counted.get(place, rest / max(len(uncounted), 1)) for place in range(len(terms.names))]
    )
    bases = bases.clip(1 - _NEARLY_ONE, _NEARLY_ONE)

    chances, strongest = np.repeat(bases[:, None], table.rows, axis=1), np.zeros(table.rows)
    for rule, degree in zip(rules, degrees(rules, result.columns, table), strict=True):
        place = terms.names.index(rule.target[1])
        lifted = bases[place] + degree * (min(rule.p, _NEARLY_ONE) - bases[place])
        np.maximum(chances[place], lifted, out=chances[place])
        np.maximum(strongest, degree * rule.p, out=strongest)
    weights = chances / (1 - chances) * (1 - bases[:, None]) * (strongest > 0)
    if terms.values and len(uncounted) > 1:
        # Which of the values without a count it would be is not known, so that is no answer.
        weights *= weights.max(axis=0) > weights[uncounted].sum(axis=0)
    return _heaviest(weights) if terms.values else _mean_knot(weights, terms.knots), strongest


def _heaviest(by_term: Floats) -> NDArray[np.int16]:
    return np.where(by_term.any(axis=0), by_term.argmax(axis=0), MISSING_CODE).astype(np.int16)


def _mean_knot(chances: Floats, knots: tuple[float, ...]) -> Floats:
    """A number is its memberships times the knots, so this is its expected value."""
    total, moment = chances.sum(axis=0), (chances * np.array(knots)[:, None]).sum(axis=0)
    return np.divide(moment, total, out=np.full_like(total, np.nan), where=total > 0)


def _centroid(by_term: Floats, knots: tuple[float, ...]) -> Floats:
    # Between two knots, each of the two terms has half the width as its area, and its centroid
    # 7/24 of the width from its own knot.
    areas, moments = np.zeros(len(knots)), np.zeros(len(knots))
    for index, (low, high) in enumerate(pairwise(knots)):
        width = high - low
        areas[index : index + 2] += width / 2
        moments[index] += width / 2 * (low + width * 7 / 24)
        moments[index + 1] += width / 2 * (high - width * 7 / 24)

    def total(per_term: Floats) -> Floats:
        # Not a matrix product, whose rounding would depend on the processor.
        result: Floats = (by_term * per_term[:, None]).sum(axis=0)
        return result

    area = total(areas)
    # Only terms on coinciding knots have no area, so the mean of their knots is the middle knot.
    centroid = np.where(by_term.any(axis=0), knots[1], np.nan)
    return np.divide(total(moments), area, out=centroid, where=area > 0)
