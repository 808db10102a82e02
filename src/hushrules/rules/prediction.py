"""Applying rules to rows."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushrules.rules.rule import Rule
from hushrules.study.table import MISSING_CODE, Table
from hushrules.study.terms import GRID, ColumnTerms


def strengths(
    rules: Sequence[Rule], columns: Mapping[str, ColumnTerms], table: Table
) -> Iterator[NDArray[np.float64]]:
    """How strongly each rule fires on every row."""
    used = {name for rule in rules for name, _ in rule.conditions}
    memberships = {name: table.memberships(name, columns[name]) for name in used}
    for rule in rules:
        degree = np.ones(table.rows)
        for name, label in rule.conditions:
            degree *= memberships[name][columns[name].names.index(label)] / GRID
        yield degree * rule.p


def answer(
    rules: Sequence[Rule], target: str, columns: Mapping[str, ColumnTerms], table: Table
) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """What rules for `target` say of each row, coded as in a Table, and the strongest firing."""
    terms = columns[target]
    by_term = np.zeros((len(terms.names), table.rows))
    strongest = np.zeros(table.rows)
    combine = np.maximum if terms.values else np.add
    for rule, strength in zip(rules, strengths(rules, columns, table), strict=True):
        scores = by_term[terms.names.index(rule.target[1])]
        combine(scores, strength, out=scores)
        np.maximum(strongest, strength, out=strongest)
    if terms.values:
        codes = np.where(strongest > 0, by_term.argmax(axis=0), MISSING_CODE)
        return codes.astype(np.int16), strongest
    return _centroid(by_term, terms.knots), strongest


def _centroid(by_term: NDArray[np.float64], knots: tuple[float, ...]) -> NDArray[np.float64]:
    # Between two knots, each of the two terms has half the width as its area, and its centroid
    # 7/24 of the width from its own knot.
    areas, moments = np.zeros(len(knots)), np.zeros(len(knots))
    for index, (low, high) in enumerate(pairwise(knots)):
        width = high - low
        areas[index : index + 2] += width / 2
        moments[index] += width / 2 * (low + width * 7 / 24)
        moments[index + 1] += width / 2 * (high - width * 7 / 24)

    def total(per_term: NDArray[np.float64]) -> NDArray[np.float64]:
        # Not a matrix product, whose rounding would depend on the processor.
        result: NDArray[np.float64] = (by_term * per_term[:, None]).sum(axis=0)
        return result

    area = total(areas)
    # Only terms on coinciding knots have no area, so the mean of their knots is the middle knot.
    centroid = np.where(by_term.any(axis=0), knots[1], np.nan)
    return np.divide(total(moments), area, out=centroid, where=area > 0)
