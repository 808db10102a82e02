"""What a scorecard gives points for: terms and rules, and how fully rows meet them."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import Floats
from hushrules.collaboration.features import blocks
from hushrules.rules.phrases import Columns, Term
from hushrules.statistics.site import Variable
from hushrules.study.table import Table
from hushrules.study.terms import GRID, ColumnTerms

Conditions: TypeAlias = tuple[Term, ...]  # one for a term, and more for a rule

_BLOCK_CELLS = 1 << 20


def far_labels(terms: ColumnTerms) -> dict[str, bool]:
    """The terms that run from an outer knot to a tail, and whether each is the high one.

    A column that is mostly one value has no hedges for mining, but how far off it lies does count.
    """
    if not (terms.is_crisp and terms.tails):
        return {label: hedge.is_high for label, hedge in terms.hedges.items() if hedge.is_tail}
    reaches = terms.tails[0] < terms.knots[0], terms.tails[1] > terms.knots[-1]
    return {
        label: bool(is_high)
        for is_high, label in enumerate(("far below", "far above"))
        if reaches[is_high] and label not in terms.labels
    }


def scored_labels(terms: ColumnTerms) -> tuple[str, ...]:
    return (*terms.names, *far_labels(terms))


def is_whole(item: Conditions, columns: Columns) -> bool:
    """Whether every row meets it fully or not at all."""
    return all(
        label in (terms := columns[name]).names and bool(terms.values or terms.is_crisp)
        for name, label in item
    )


def table_lines(items: Sequence[Conditions], terms: Columns) -> Iterator[Variable | None]:
    """Each item's line in Table 1. A number's first term stands for its known rows."""
    seen = set()
    for (name, label), *others in items:
        if others or name in seen:
            yield None
        elif values := terms[name].values:
            yield name, values.index(label)
        else:
            seen.add(name)
            yield name, None


def degrees(items: Sequence[Conditions], columns: Columns, table: Table) -> Floats:
    """A row for each item and a column for each of the table's rows, in whole steps of 1/GRID."""

    @cache
    def membership(name: str, label: str) -> NDArray[np.float32]:
        terms = columns[name]
        if label not in terms.names and (is_high := far_labels(terms).get(label)) is not None:
            return terms.tail_membership(table.columns[name], is_high)
        return table.membership(name, terms, label)

    found = np.empty((len(items), table.rows))
    for place, (first, *others) in enumerate(items):
        degree = membership(*first)
        for term in others:
            degree = np.rint(degree * membership(*term) / np.float32(GRID))
        found[place] = degree
    return found


def item_blocks(items: Sequence[object], table: Table) -> Iterator[Table]:
    """The table in pieces whose degrees take little memory."""
    return blocks(table, max(_BLOCK_CELLS // max(len(items), 64), 4096))
