"""Finding the best of some secret ratios, or their order, by comparing them in pairs."""

from itertools import combinations

import numpy as np

from hushrules.base.arrays import Indices, starts
from hushrules.base.calculator import (
    CHEAP_BATCH,
    ONE_STEP_BATCH,
    Calculator,
    Margin,
    Ratios,
    Secret,
)

_LARGEST_BATCH = 1 << 17
_LARGEST_HEAT = 8


def outranks(party: Calculator, ratios: Ratios, first: Indices, second: Indices) -> Secret:
    """Whether the ratio at each index in `first` beats the one in `second`.

    A tie goes to the lower index.
    Secret inputs: the ratios. Output: secret verdicts. Reveals: the indices.
    """
    return party.holds(lead_margin(party, ratios, first, second))


def lead_margin(party: Calculator, ratios: Ratios, first: Indices, second: Indices) -> Margin:
    """The margin behind `outranks`."""
    tie_is_lost = (first > second).astype(object)
    margins = party.quadratic(
        lambda n, d: n[first] * d[second] - n[second] * d[first] - tie_is_lost,
        ratios.numerators,
        ratios.denominators,
        shape=tie_is_lost.shape,
    )
    return Margin(margins, ratios.bits)


def mark_best(party: Calculator, ratios: Ratios, sizes: Indices) -> Secret:
    """Each group meets in small heats, and their winners meet again until one is left."""
    numerators, denominators, bits = ratios
    if (sizes < 1).any() or (sizes.sum(),) != numerators.shape:
        raise ValueError("sizes must be positive and add up to the length of the flat arrays")
    largest = min(max(2 * CHEAP_BATCH // max(numerators.size, 1) + 1, 3), _LARGEST_HEAT)
    if (sizes * (sizes - 1) // 2).sum() <= ONE_STEP_BATCH:
        largest = sizes.max(initial=1)
    largest = min(largest, party.largest_radix)
    heats_per_group = -(-sizes // largest)
    heats = np.array(
        [
            (size + number) // count
            for size, count in zip(sizes.tolist(), heats_per_group.tolist(), strict=True)
            for number in range(count)
        ],
        np.intp,
    )
    won = _win_heats(party, ratios, heats)
    if len(heats) == len(sizes):
        return won
    numerators, denominators = (_winners(party, won, s, heats) for s in (numerators, denominators))
    won_later = mark_best(party, Ratios(numerators, denominators, bits), heats_per_group)
    heat_of = np.repeat(np.arange(len(heats)), heats)
    return party.quadratic(lambda w, later: w * later[heat_of], won, won_later, shape=won.shape)


def _win_heats(party: Calculator, ratios: Ratios, heats: Indices) -> Secret:
    """Everyone in a heat meets everyone else at once, and the one who never loses wins."""
    first, second = pairs_within(heats)
    beats = party.as_integers(outranks(party, ratios, first, second))
    # Each entrant's results, as places among the wins, the losses, and last a 1 for padding.
    seat = np.arange(heats.sum()) - np.repeat(starts(heats), heats)
    places = np.full((max(heats.max(initial=0) - 1, 1), heats.sum()), -1)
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


def _winners(party: Calculator, marks: Secret, values: Secret, sizes: Indices) -> Secret:
    return party.quadratic(
        lambda m, v: np.add.reduceat(m * v, starts(sizes)), marks, values, shape=sizes.shape
    )


def pairs_within(sizes: Indices) -> tuple[Indices, Indices]:
    """The lower and the higher index of every pair in one of these consecutive groups."""
    pairs = [np.zeros((0, 2), np.intp)]
    for size in np.unique(sizes[sizes > 1]):
        seats = np.array(list(combinations(range(size), 2)), np.intp)
        pairs.append((starts(sizes)[sizes == size, None, None] + seats).reshape(-1, 2))
    first, second = np.concatenate(pairs).T
    return first, second


async def open_ranking(
    party: Calculator, kind: str, about: str, ratios: Ratios, sizes: Indices
) -> Indices:
    """Every pair in a group meets, and an entrant's place is its number of losses."""
    first, second = pairs_within(sizes)
    losses = np.zeros(sizes.sum(), np.intp)
    for start in range(0, len(first), _LARGEST_BATCH):
        left, right = (side[start : start + _LARGEST_BATCH] for side in (first, second))
        verdicts = outranks(party, ratios, left, right)
        np.add.at(losses, np.where(await party.open(kind, about, verdicts), right, left), 1)
    return np.argsort(np.repeat(starts(sizes), sizes) + losses)
