"""A site's part of every a, b and b0, as exact blocked matrix products."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import Floats
from hushrules.base.threads import one_blas_thread
from hushrules.statistics.memberships import Memberships, Strata
from hushrules.study.table import Table, is_known
from hushrules.study.terms import GRID, Vocabulary

_BLOCK_PATHS = 64  # so that a block's weights and memberships fit in the processor's cache together
_KEPT_SUMS = 1 << 21

# Multiplying by this instead of 1/GRID moves exact halves up and nothing else across a boundary,
# so one pass of rint rounds as the method says.
_TO_GRID = (1 + 2.0**-45) / GRID

SumTable = NDArray[np.int64]  # a row for each weighing
TermPath = tuple[int, ...]  # conditions, by term number
_Wanted = dict[int | None, set[TermPath]]  # by target
Group = tuple[int, ...] | None  # the parties whose rows count; None is all of them


class Weighing(NamedTuple):
    """A weight for each row that knows `column`: its membership in `path`, and in `target`."""

    group: Group
    column: str
    target: int | None  # None for the sums a, a term of `column` for the sums b
    path: TermPath


def weighing_path(path: TermPath) -> TermPath:
    """One spelling for paths with equal weights: only the first two factors commute."""
    return (path[1], path[0], *path[2:]) if len(path) > 1 and path[0] > path[1] else path


class PathSummer:
    """Sums one part's memberships. It keeps what it has summed, up to a limit, since a longer
    rule, its figures and the site's private view all come back to the same weights."""

    def __init__(self, table: Table, vocabulary: Vocabulary, first_target: str) -> None:
        self._columns = table.columns  # not the table, which keeps this summer
        self._vocabulary = vocabulary
        self._memberships = Memberships(table, vocabulary, first_target)
        self._kept: dict[Hashable, dict[tuple[int | None, TermPath], SumTable]] = defaultdict(dict)
        self._room = _KEPT_SUMS

    def __call__(
        self, party: int, weighings: Sequence[Weighing], strata: Strata, strata_key: Hashable
    ) -> SumTable:
        """For each stratum and weighing, Σ weight·m for every term m, and last for m = 1."""
        by_column, always = defaultdict(list), self._memberships.always
        for index, (group, column, target, path) in enumerate(weighings):
            if group is None or party in group:
                factors = weighing_path(tuple(term for term in path if term not in always))
                by_column[column].append((index, (target, factors)))
        sums = np.zeros((len(strata), len(weighings), len(self._memberships.basis)), np.int64)
        for column, entries in by_column.items():
            kept, wanted = self._kept[strata_key, column], defaultdict(set)
            for target, path in (key for _, key in entries if key not in kept):
                wanted[target].add(path)
            new = dict(self._sums(column, wanted, strata)) if wanted else {}
            for index, key in entries:
                sums[:, index] = new[key] if key in new else kept[key]
            if (size := len(new) * sums[:, 0].size) <= self._room:
                self._room -= size
                kept |= new
        return self._memberships.completed(sums)

    def _sums(
        self, column: str, wanted: _Wanted, strata: Strata
    ) -> Iterator[tuple[tuple[int | None, TermPath], SumTable]]:
        """By target and path: the sums for each stratum and for the basis."""
        distinct = set[TermPath]().union(*wanted.values())
        terms = {term for path in distinct for term in path} | {*self._vocabulary.plain[column]}
        layout = self._memberships.layout(terms)
        row = {term: place for place, term in enumerate(layout)}
        in_rows = {path: tuple(row[term] for term in path) for path in distinct}
        paths = sorted(distinct, key=in_rows.__getitem__)
        plans = _plans([in_rows[path] for path in paths])
        with one_blas_thread():
            if self._vocabulary.columns[column].values:
                totals = self._crisp(column, layout, plans, wanted, strata)
                listed = dict.fromkeys(totals, paths)
            else:
                places = {
                    target: np.flatnonzero([path in own for path in paths])
                    for target, own in wanted.items()
                }
                totals = self._fuzzy(column, layout, plans, places, strata)
                listed = {target: [paths[i] for i in own] for target, own in places.items()}
        for target, total in totals.items():
            for place, path in enumerate(listed[target]):
                yield (target, path), total[:, place]

    def _crisp(
        self,
        column: str,
        layout: list[int],
        plans: "list[list[_Run]]",
        wanted: _Wanted,
        strata: Strata,
    ) -> dict[int | None, SumTable]:
        """For a category, b sums the rows of one value and a all of them: one product for both."""
        codes, basis = [self._columns[column][rows] for rows in strata], self._memberships.basis
        shape = len(strata), sum(runs[-1].places.stop for runs in plans), len(basis)
        terms = self._vocabulary.plain[column]
        # The other values' b come free and may be wanted later, but many would fill the memory.
        are_few = len(terms) * prod(shape) <= _KEPT_SUMS
        apart = {term: [code] for code, term in enumerate(terms) if are_few or term in wanted}
        others = [code for code, term in enumerate(terms) if term not in apart]
        totals: dict[int | None, SumTable] = {}
        for target, values in ((None, others), *apart.items()):
            totals[target] = total = np.zeros(shape, np.int64)
            masks = (np.isin(own, values, kind="sort") for own in codes)  # the faster kind for few
            chosen = [rows[mask] for rows, mask in zip(strata, masks, strict=True)]
            for memberships, parts in self._memberships.blocks(layout, chosen):
                for chunk, weights in _weights(plans, memberships):
                    for stratum, part in parts:
                        total[stratum, chunk] += _products(weights, memberships[: len(basis)], part)
        for term in apart:
            totals[None] += totals[term]
        return totals

    def _fuzzy(
        self,
        column: str,
        layout: list[int],
        plans: "list[list[_Run]]",
        places: dict[int | None, NDArray[np.intp]],
        strata: Strata,
    ) -> dict[int | None, SumTable]:
        """For each target, the sums of the paths at its `places`."""
        basis, totals, selections = len(self._memberships.basis), {}, defaultdict(list)
        for target, own in places.items():
            totals[target] = np.zeros((len(strata), len(own), basis), np.int64)
            row = None if target is None else layout.index(target)
            for number in np.unique(own // _BLOCK_PATHS):
                span = slice(*own.searchsorted(np.array([number, number + 1]) * _BLOCK_PATHS))
                selections[number].append((row, own[span] % _BLOCK_PATHS, totals[target][:, span]))
        known = [rows[is_known(self._columns[column][rows])] for rows in strata]
        for memberships, parts in self._memberships.blocks(layout, known):
            for number, (_, weights) in enumerate(_weights(plans, memberships)):
                for row, chosen_places, total in selections[number]:
                    chosen = weights[chosen_places]
                    if row is not None:
                        chosen *= memberships[row] * _TO_GRID
                        np.rint(chosen, out=chosen)
                    for stratum, part in parts:
                        total[stratum] += _products(chosen, memberships[:basis], part)
        return totals


def _products(weights: Floats, memberships: Floats, rows: slice) -> SumTable:
    return (weights[:, rows] @ memberships[:, rows].T).astype(np.int64)


class _Run(NamedTuple):
    """Paths that differ only in their last term, and count through consecutive terms there."""

    stem: TermPath
    last_terms: slice
    places: slice


def _plans(paths: list[TermPath]) -> list[list[_Run]]:
    """Cut sorted paths into chunks, and each chunk into runs that one multiplication weighs.

    Here a path lists rows of a block, of which the first is always 1.
    """
    plans = []
    for start in range(0, len(paths), _BLOCK_PATHS):
        runs: list[_Run] = []
        for place, path in enumerate(paths[start : start + _BLOCK_PATHS]):
            stem, last = path[:-1], path[-1] if path else 0
            first_term, first_place = last, place
            if runs and runs[-1].stem == stem and runs[-1].last_terms.stop == last:
                run = runs.pop()
                first_term, first_place = run.last_terms.start, run.places.start
            last_terms = slice(first_term, last + 1)
            runs.append(_Run(stem, last_terms, slice(first_place, place + 1)))
        plans.append(runs)
    return plans


def _weights(plans: list[list[_Run]], memberships: Floats) -> Iterator[tuple[slice, Floats]]:
    """Each chunk's place among the paths, and its weights until the next chunk is asked for."""
    buffer = np.empty((_BLOCK_PATHS, memberships.shape[1]))
    for number, runs in enumerate(plans):
        stem: TermPath | None = None
        for run in runs:
            if run.stem != stem:
                stem = run.stem
                factor = memberships[stem[0] if stem else 0] * _TO_GRID
                for term in stem[1:]:
                    factor = np.rint(factor * memberships[term]) * _TO_GRID
            np.multiply(memberships[run.last_terms], factor, out=buffer[run.places])
        weights = buffer[: runs[-1].places.stop]
        start = number * _BLOCK_PATHS
        yield slice(start, start + len(weights)), np.rint(weights, out=weights)
