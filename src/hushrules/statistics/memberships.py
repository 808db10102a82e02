"""One part's memberships, in blocks for matrix products.

Many terms follow from others: a hedge is what an outer term leaves of its column, and a column
without gaps adds up to 1. So only a basis is multiplied out. Sums are linear, and those of the
other terms follow from the basis in the same way as their memberships do.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import Floats, Indices
from hushrules.study.table import Table, is_known
from hushrules.study.terms import GRID, Vocabulary

# A block's sums stay far below 2^53, so float64 products are exact.
BLOCK_ROWS = 2048
_GATHER_CELLS = 1 << 20

Strata = Sequence[Indices]  # sets of rows
_Recipe = list[tuple[int, int]]  # places in the basis, each with the factor 1 or −1


class Memberships:
    def __init__(self, table: Table, vocabulary: Vocabulary, by: str) -> None:
        """If the column `by` is a category, each of its values' rows are kept side by side."""
        self._order: Indices | slice = slice(None)
        self._places: Indices | None = None
        if vocabulary.columns[by].values:
            self._order = np.argsort(table.columns[by], kind="stable")
            self._places = np.empty_like(self._order)
            self._places[self._order] = np.arange(table.rows)
        self.whole = len(vocabulary)  # stands for a last term that is always 1
        self.basis = [self.whole]
        self.always: set[int] = set()  # terms that change no weight
        self._stored: dict[int, NDArray[np.float32]] = {}
        # One large array gets the system's large pages. Rows that stay unused cost nothing.
        most = sum(len(vocabulary.spans[name]) for name, c in vocabulary.columns.items() if c.knots)
        self._free_rows = iter(np.empty((most, table.rows), np.float32))
        self._coded: dict[int, tuple[NDArray[Any], int]] = {}
        self._recipes: dict[int, _Recipe] = {}
        for name, span in vocabulary.spans.items():
            if span:
                self._add_column(table, vocabulary, name)

    def _add_column(self, table: Table, vocabulary: Vocabulary, name: str) -> None:
        terms, plain = vocabulary.columns[name], vocabulary.plain[name]
        values = table.columns[name][self._order]
        implied = plain[len(plain) // 2] if is_known(values).all() else None
        # The factors of each term, on the term that is always 1 and on this column's basis.
        own = [term for term in plain if term != implied]
        places = [0, *range(len(self.basis), len(self.basis) + len(own))]
        one, *units = np.eye(len(places), dtype=int)
        factors = dict(zip(own, units, strict=True))
        known = sum(units, 0 * one)
        if implied is not None:
            factors[implied], known = one - known, one
        self.basis += own
        if terms.values:
            self._coded |= {term: (values, term - plain.start) for term in own}
        else:
            memberships = terms.memberships(values)
            for term in own:
                self._store(term, memberships[term - plain.start])
        if (span := vocabulary.spans[name]) != plain:
            factors[span[-1]] = known
            self.always |= set() if implied is None else {span[-1]}
            for term, hedge in enumerate(terms.hedges.values(), plain.stop):
                if hedge.is_tail:
                    self.basis.append(term)
                    self._store(term, terms.tail_membership(values, hedge.is_high))
                else:
                    factors[term] = known - factors[plain[0 if hedge.is_high else -1]]
        for term in factors.keys() - own:
            self._recipes[term] = [
                (places[i], factors[term][i]) for i in factors[term].nonzero()[0]
            ]

    def _store(self, term: int, memberships: NDArray[np.float32]) -> None:
        self._stored[term] = next(self._free_rows)
        self._stored[term][:] = memberships

    def layout(self, terms: Iterable[int]) -> list[int]:
        """The terms of a block that has these too. The basis comes first."""
        return self.basis + sorted(self._recipes.keys() & terms)

    def blocks(
        self, layout: Sequence[int], strata: Strata
    ) -> Iterator[tuple[Floats, list[tuple[int, slice]]]]:
        """Memberships of these rows, terms by rows. With each block come the strata that have
        rows in it, and where."""
        rows, ends = np.concatenate(strata), np.cumsum([len(own) for own in strata]).tolist()
        rows = rows if self._places is None else self._places[rows]
        step = max(_GATHER_CELLS // len(layout) // BLOCK_ROWS, 1) * BLOCK_ROWS
        buffer = np.empty((len(layout), min(step, len(rows))), np.float32)
        for start in range(0, len(rows), step):
            gathered = buffer[:, : len(rows) - start]
            self._gather(layout, rows[start : start + step], gathered)
            for offset in range(0, gathered.shape[1], BLOCK_ROWS):
                cuts = (min(max(end - start - offset, 0), BLOCK_ROWS) for end in (0, *ends))
                parts = [(i, slice(a, b)) for i, (a, b) in enumerate(pairwise(cuts)) if a < b]
                yield gathered[:, offset : offset + BLOCK_ROWS].astype(np.float64), parts

    def _gather(self, layout: Sequence[int], rows: Indices, gathered: NDArray[np.float32]) -> None:
        column, codes = None, rows
        run = slice(rows[0], rows[-1] + 1) if (np.diff(rows) == 1).all() else None
        for term, out in zip(layout, gathered, strict=True):
            if term in self._stored and run:
                out[:] = self._stored[term][run]
            elif term in self._stored:
                self._stored[term].take(rows, out=out, mode="clip")
            elif term in self._coded:
                if self._coded[term][0] is not column:
                    column = self._coded[term][0]
                    codes = column[rows]
                np.multiply(codes == self._coded[term][1], np.float32(GRID), out=out)
            elif term in self._recipes:
                _follow(self._recipes[term], gathered, out)
            else:
                out[:] = GRID

    def completed(self, sums: NDArray[np.int64]) -> NDArray[np.int64]:
        """From sums for the basis along the last axis, those for every term and last for 1."""
        by_place = np.ascontiguousarray(sums.T)
        by_term = np.empty((self.whole + 1, *by_place.shape[1:]), np.int64)
        by_term[self.basis] = by_place
        for term, recipe in self._recipes.items():
            _follow(recipe, by_place, by_term[term])
        return by_term.T


def _follow(recipe: _Recipe, basis: NDArray[Any], out: NDArray[Any]) -> None:
    out[:] = 0
    for place, factor in recipe:
        (np.add if factor > 0 else np.subtract)(out, basis[place], out=out)
