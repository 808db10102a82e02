"""The building blocks of the secure miner, for use in other protocols too."""

from collections.abc import Callable, Sequence
from itertools import combinations
from math import gcd

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hushrules.base.limits import MAX_PARTIES, MAX_ROWS
from hushrules.mining.thesis.criteria import Integers
from protocols.shares.arrays import SecureArray, bits_for
from protocols.shares.comparison import Margin, Verdicts
from protocols.shares.party import Party, in_background

Indices = NDArray[np.intp]

COUNT_BITS = bits_for(MAX_ROWS * MAX_PARTIES)  # of any count of rows

# Below this many comparisons, a batch costs less than the rounds that a larger one would save.
_CHEAP_BATCH = 4096
_LARGEST_BATCH = 1 << 17
_LARGEST_HEAT = 8


def secure_sum(party: Party, values: ArrayLike, bits: int) -> SecureArray:
    """Add up the parties' integer arrays, which all have the same shape.

    Secret inputs: each party's `values`. Output: their sum, still secret, in a secure array whose
    values and later results must fit `bits` bits with the sign. Reveals: the shape.
    """
    return party.sum(values, bits)


def at_least(party: Party, values: SecureArray, threshold: object, bits: int) -> Verdicts:
    """Check `values` ≥ `threshold`, which is secret or public. Their difference must fit `bits`.

    Secret inputs: both sides. Output: a secret verdict for each element. Reveals: the shape.
    """
    return party.holds(Margin(values - threshold, bits))


def positive_part(party: Party, values: SecureArray, bits: int) -> SecureArray:
    """max(values, 0). Secret input and output. Reveals: the shape."""
    return values * party.as_integers(party.holds(Margin(values, bits)))


def outranks(
    party: Party,
    numerators: SecureArray,
    denominators: SecureArray,
    first: Indices,
    second: Indices,
    bits: int,
) -> Verdicts:
    """Whether the ratio at each index in `first` beats the one in `second`.

    A tie goes to the lower index. Denominators are positive, and cross products fit `bits`.
    Secret inputs: the ratios. Output: secret verdicts. Reveals: the indices.
    """
    tie_is_lost = (first > second).astype(object)
    margins = party.quadratic(
        lambda n, d: n[first] * d[second] - n[second] * d[first] - tie_is_lost,
        numerators,
        denominators,
        shape=tie_is_lost.shape,
    )
    return party.holds(Margin(margins, bits))


def best_ratio(
    party: Party,
    numerators: SecureArray,
    denominators: SecureArray,
    bits: int,
    sizes: Sequence[int] | Indices | None = None,
) -> SecureArray:
    """Mark the largest ratio with 1 and the others with 0. On a tie the first is marked.

    With `sizes`, the flat arrays hold consecutive groups of these sizes, each with its own best.
    Denominators are positive, and cross products fit `bits`.
    Secret inputs: the ratios. Output: the marks, still secret. Reveals: the sizes.
    """
    sizes = np.array([numerators.size] if sizes is None else sizes, np.intp)
    if (sizes < 1).any() or (sizes.sum(),) != numerators.shape:
        raise ValueError("sizes must be positive and add up to the length of the flat arrays")
    largest = min(max(2 * _CHEAP_BATCH // max(numerators.size, 1) + 1, 3), _LARGEST_HEAT)
    heats_per_group = -(-sizes // largest)
    heats = np.array(
        [
            (size + number) // count
            for size, count in zip(sizes.tolist(), heats_per_group.tolist(), strict=True)
            for number in range(count)
        ],
        np.intp,
    )
    won = _win_heats(party, numerators, denominators, bits, heats)
    if len(heats) == len(sizes):
        return won
    numerators, denominators = (_winners(party, won, s, heats) for s in (numerators, denominators))
    won_later = best_ratio(party, numerators, denominators, bits, heats_per_group)
    heat_of = np.repeat(np.arange(len(heats)), heats)
    return party.quadratic(lambda w, later: w * later[heat_of], won, won_later, shape=won.shape)


def _win_heats(
    party: Party, numerators: SecureArray, denominators: SecureArray, bits: int, heats: Indices
) -> SecureArray:
    """Everyone in a heat meets everyone else at once, and the one who never loses wins."""
    first, second = pairs_within(heats)
    beats = party.as_integers(outranks(party, numerators, denominators, first, second, bits))
    # Each entrant's results, as places among the wins, the losses, and last a 1 for padding.
    seat = np.arange(numerators.size) - np.repeat(starts(heats), heats)
    places = np.full((max(heats.max(initial=0) - 1, 1), numerators.size), -1)
    places[seat[second] - 1, first] = np.arange(len(first))
    places[seat[first], second] = np.arange(len(first)) + len(first)
    results = party.linear(
        lambda won: np.concatenate([won, 1 - won, np.ones(1, object)])[places],
        beats,
        shape=places.shape,
    )
    while (half := len(results) // 2) > 0:
        results = np.concatenate([results[:half] * results[half : 2 * half], results[2 * half :]])
    return results[0]


def _winners(party: Party, marks: SecureArray, values: SecureArray, sizes: Indices) -> SecureArray:
    return party.quadratic(
        lambda m, v: np.add.reduceat(m * v, starts(sizes)), marks, values, shape=sizes.shape
    )


def starts(sizes: Indices) -> Indices:
    return np.cumsum(sizes) - sizes


def pairs_within(sizes: Indices) -> tuple[Indices, Indices]:
    """The lower and the higher index of every pair in one of these consecutive groups."""
    pairs = [np.zeros((0, 2), np.intp)]
    for size in np.unique(sizes[sizes > 1]):
        seats = np.array(list(combinations(range(size), 2)), np.intp)
        pairs.append((starts(sizes)[sizes == size, None, None] + seats).reshape(-1, 2))
    first, second = np.concatenate(pairs).T
    return first, second


async def open_ranking(
    party: Party,
    numerators: SecureArray,
    denominators: SecureArray,
    bits: int,
    sizes: Indices,
    kind: str,
    about: str,
) -> Indices:
    """The indices that sort each consecutive group by falling ratio, ties in their given order.

    Secret inputs: the ratios. Output and all that it reveals: the order, as its pairs' verdicts.
    """
    first, second = pairs_within(sizes)
    losses = np.zeros(numerators.size, np.intp)
    for start in range(0, len(first), _LARGEST_BATCH):
        left, right = (side[start : start + _LARGEST_BATCH] for side in (first, second))
        verdicts = outranks(party, numerators, denominators, left, right, bits)
        np.add.at(losses, np.where(await party.open(kind, about, verdicts), right, left), 1)
    return np.argsort(np.repeat(starts(sizes), sizes) + losses)


async def open_largest(
    party: Party,
    count: int,
    bound: int,
    margins_at: Callable[[Integers], Margin],
    kind: str,
    about: str,
    radix: int,
) -> Integers:
    """Run `count` searches, each for the largest integer below `bound` whose margin holds.

    `margins_at` gets a row of public guesses for each search. Margins must hold at 0 and never
    again once they fail. Output and all that it reveals: the answers, which imply each verdict.
    """
    found = np.zeros(count, object)
    steps = next(steps for steps in range(bound) if radix**steps >= bound)
    radix = next(base for base in range(2, radix + 1) if base**steps >= bound)
    for step in reversed(range(steps)):
        strides = np.arange(1, radix, dtype=object) * radix**step
        margin = margins_at(np.minimum(found[:, None] + strides, bound - 1))
        asked = f"{about}: whether each public guess is reached, step {steps - step} of {steps}"
        verdicts = await party.open(kind, asked, party.holds(margin))
        found = np.minimum(found + verdicts.sum(axis=1).astype(object) * radix**step, bound - 1)
    return found


async def percentiles(
    party: Party,
    columns: Sequence[ArrayLike],
    percents: Sequence[int],
    most_values: int,
    kind: str,
    margin: int = 1,
) -> NDArray[np.float64]:
    """For each column, these percentiles of all parties' values, exactly as they were read.

    The q-th of n values has rank ⌈q·n/100⌉, kept at least `margin` from either end. NaN is left
    out. Jointly a column must have from 2·margin − 1 to `most_values` values.
    Secret inputs: each party's values, and how many. Output and all that it reveals: the
    percentiles, opened as `kind`, without who holds them.
    """
    keys = await in_background(lambda: [np.sort(_sort_keys(column)) for column in columns])
    # Ranks are kept as fractions with this denominator; the smaller, the shorter each comparison.
    scale = 100 // gcd(100, *percents)
    bits = bits_for(scale * (most_values + margin + 1))
    known = party.sum([[len(column)] for column in keys], bits)
    wanted = known * (np.array(percents) * scale // 100)
    too_low = positive_part(party, scale * margin - wanted, bits)
    too_high = positive_part(party, wanted - scale * (known - margin + 1), bits)
    wanted += too_low - too_high

    def rank_not_passed(guesses: Integers) -> Margin:
        rows = guesses.astype(np.uint64).reshape(len(keys), -1)
        own = np.array(
            [np.searchsorted(column, row) for column, row in zip(keys, rows, strict=True)]
        )
        below = party.sum(own.reshape(guesses.shape), bits)
        return Margin(
            party.linear(lambda w, b: w - 1 - scale * b, wanted.reshape(-1, 1), below), bits
        )

    count = len(keys) * len(percents)
    found = await open_largest(
        party, count, 1 << 64, rank_not_passed, kind, "percentiles", search_radix(count)
    )
    return _from_sort_keys(found.astype(np.uint64)).reshape(len(keys), len(percents))


def search_radix(searches: int) -> int:
    """Few searches can afford many guesses in a step, and so take fewer rounds."""
    return min(max(_CHEAP_BATCH // max(searches, 1), 16), 256)


_SIGN = np.uint64(1 << 63)


def _sort_keys(column: ArrayLike) -> NDArray[np.uint64]:
    """Integers in the same order as the known values."""
    values = np.asarray(column, np.float64)
    raw = (values[~np.isnan(values)] + 0.0).view(np.uint64)  # -0.0 becomes 0.0
    return np.where(raw & _SIGN, ~raw, raw | _SIGN)


def _from_sort_keys(keys: NDArray[np.uint64]) -> NDArray[np.float64]:
    return np.where(keys & _SIGN, keys ^ _SIGN, ~keys).view(np.float64)
