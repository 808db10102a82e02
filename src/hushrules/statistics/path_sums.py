"""A site's part of every a, b and b0, as exact blocked matrix products."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from hushrules.base.arrays import Floats, Indices
from hushrules.study.table import Table, is_known
from hushrules.study.terms import GRID, Vocabulary

# Blocks of memberships and of weights this large fit in the processor's cache together. A block's
# sums stay far below 2^53, so float64 products are exact.
_BLOCK_ROWS = 1024
_BLOCK_PATHS = 64
_GATHER_CELLS = 1 << 20
_threads = cache(ThreadpoolController)

# Multiplying by this instead of 1/GRID moves exact halves up and nothing else across a boundary,
# so one pass of rint rounds as the method says.
_TO_GRID = (1 + 2.0**-45) / GRID

SumTable = NDArray[np.int64]  # a row for each weighing
Strata = Sequence[Indices]  # sets of rows
TermPath = tuple[int, ...]  # conditions, by term number
Wanted = dict[int | None, NDArray[np.intp]]  # by target: rows of the sums, and their paths' places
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
    """The memberships in one part at the party with this index, ready to be summed."""

    def __init__(self, table: Table, vocabulary: Vocabulary, party: int) -> None:
        self._columns = table.columns  # not the table, which keeps this summer
        self._vocabulary = vocabulary
        self._party = party
        self._fuzzy = {
            name: table.memberships(name, terms)
            for name, terms in vocabulary.columns.items()
            if terms.knots
        }
        hedged = [name for name, span in vocabulary.spans.items() if span != vocabulary.plain[name]]
        self._hedges = {name: vocabulary.columns[name].hedges for name in hedged}
        self._tails = {
            (name, label): table.membership(name, vocabulary.columns[name], label)
            for name, hedges in self._hedges.items()
            for label, hedge in hedges.items()
            if hedge.is_tail
        }
        # A column without a gap is always known, which is a factor that changes no weight.
        self._always = {vocabulary.spans[n][-1] for n in hedged if is_known(table.columns[n]).all()}

    def __call__(self, weighings: Sequence[Weighing], strata: Strata) -> SumTable:
        """For each stratum and weighing, Σ weight·m for every term m, and last for m = 1."""
        by_column = defaultdict(list)
        for index, (group, column, target, path) in enumerate(weighings):
            if group is None or self._party in group:
                factors = tuple(term for term in path if term not in self._always)
                by_column[column].append((index, target, factors))
        jobs = []
        for column, entries in by_column.items():
            paths = sorted({path for _, _, path in entries})
            place = {path: position for position, path in enumerate(paths)}
            places = defaultdict(list)
            for index, target, path in entries:
                places[target].append((index, place[path]))
            wanted = {target: np.array(pairs).T for target, pairs in places.items()}
            jobs.append((column, _plans(paths), wanted))
        sums = np.zeros((len(strata), len(weighings), len(self._vocabulary) + 1), np.int64)
        # Products this small gain nothing from threads, which stall badly on a busy machine.
        with _threads().limit(limits=1, user_api="blas"):
            for column, plans, wanted in jobs:
                add = self._add_fuzzy if column in self._fuzzy else self._add_crisp
                add(sums, column, plans, wanted, strata)
        return sums

    def _add_crisp(
        self, sums: SumTable, column: str, plans: "list[list[_Run]]", wanted: Wanted, strata: Strata
    ) -> None:
        """For a category, b sums the rows of one value and a all of them: one product for both."""
        codes = [self._columns[column][rows] for rows in strata]
        paths = sum(runs[-1].places.stop for runs in plans)
        for code, term in enumerate(self._vocabulary.plain[column]):
            total = np.zeros((len(strata), paths, sums.shape[-1]), np.int64)
            with_code = [rows[own == code] for rows, own in zip(strata, codes, strict=True)]
            for memberships, parts in self._blocks(with_code):
                for chunk, weights in _weights(plans, memberships):
                    for stratum, part in parts:
                        total[stratum, chunk] += _products(weights, memberships, part)
            for target in wanted.keys() & {None, term}:
                indices, places = wanted[target]
                sums[:, indices] += total[:, places]

    def _add_fuzzy(
        self, sums: SumTable, column: str, plans: "list[list[_Run]]", wanted: Wanted, strata: Strata
    ) -> None:
        selections = defaultdict(list)
        for target, (indices, places) in wanted.items():
            for number in np.unique(places // _BLOCK_PATHS):
                inside = places // _BLOCK_PATHS == number
                selections[number].append((target, indices[inside], places[inside] % _BLOCK_PATHS))
        known = [rows[is_known(self._columns[column][rows])] for rows in strata]
        for memberships, parts in self._blocks(known):
            for number, (_, weights) in enumerate(_weights(plans, memberships)):
                for target, indices, places in selections[number]:
                    chosen = weights[places]
                    if target is not None:
                        chosen *= memberships[target] * _TO_GRID
                        np.rint(chosen, out=chosen)
                    for stratum, part in parts:
                        sums[stratum, indices] += _products(chosen, memberships, part)

    def _blocks(self, strata: Strata) -> Iterator[tuple[Floats, list[tuple[int, slice]]]]:
        """Memberships of these rows, terms by rows, with a last term that is always 1. With each
        block come the strata that have rows in it, and where."""
        rows, ends = np.concatenate(strata), np.cumsum([len(own) for own in strata]).tolist()
        height = len(self._vocabulary) + 1
        step = max(_GATHER_CELLS // height // _BLOCK_ROWS, 1) * _BLOCK_ROWS
        for start in range(0, len(rows), step):
            some = rows[start : start + step]
            gathered = np.empty((height, len(some)), np.float32)
            gathered[-1] = GRID
            for name, span in self._vocabulary.spans.items():
                if span:
                    self._gather(name, some, gathered[span.start : span.stop])
            for offset in range(0, len(some), _BLOCK_ROWS):
                cuts = (min(max(end - start - offset, 0), _BLOCK_ROWS) for end in (0, *ends))
                parts = [(i, slice(a, b)) for i, (a, b) in enumerate(pairwise(cuts)) if a < b]
                yield gathered[:, offset : offset + _BLOCK_ROWS].astype(np.float64), parts

    def _gather(self, column: str, rows: Indices, out: NDArray[np.float32]) -> None:
        terms = self._vocabulary.columns[column]
        plain = out[: len(terms.names)]
        if column in self._fuzzy:
            self._fuzzy[column].take(rows, axis=1, out=plain, mode="clip")
        else:
            plain[:] = terms.memberships(self._columns[column][rows])
        if column in self._hedges:
            known = plain.sum(axis=0, out=out[-1])
            for row, (label, hedge) in zip(
                out[len(plain) :], self._hedges[column].items(), strict=False
            ):
                if hedge.is_tail:
                    self._tails[column, label].take(rows, out=row, mode="clip")
                else:
                    np.subtract(known, plain[0 if hedge.is_high else -1], out=row)


def _products(weights: Floats, memberships: Floats, rows: slice) -> SumTable:
    return (weights[:, rows] @ memberships[:, rows].T).astype(np.int64)


class _Run(NamedTuple):
    """Paths that differ only in their last term, and count through consecutive terms there."""

    stem: TermPath
    last_terms: slice
    places: slice


def _plans(paths: list[TermPath]) -> list[list[_Run]]:
    """Cut sorted paths into chunks, and each chunk into runs that one multiplication weighs."""
    plans = []
    for start in range(0, len(paths), _BLOCK_PATHS):
        runs: list[_Run] = []
        for place, path in enumerate(paths[start : start + _BLOCK_PATHS]):
            stem, last = path[:-1], path[-1] if path else -1
            first_term, first_place = last, place
            if runs and runs[-1].stem == stem and runs[-1].last_terms.stop == last:
                run = runs.pop()
                first_term, first_place = run.last_terms.start, run.places.start
            last_terms = slice(first_term, last + 1) if path else slice(-1, None)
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
                factor = memberships[stem[0] if stem else -1] * _TO_GRID
                for term in stem[1:]:
                    factor = np.rint(factor * memberships[term]) * _TO_GRID
            np.multiply(memberships[run.last_terms], factor, out=buffer[run.places])
        weights = buffer[: runs[-1].places.stop]
        start = number * _BLOCK_PATHS
        yield slice(start, start + len(weights)), np.rint(weights, out=weights)
