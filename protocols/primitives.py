"""The secure miner's building blocks, in the form that other protocols call."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from hushrules.base.arrays import Floats, Indices, Integers, bits_for
from hushrules.base.calculator import CHEAP_BATCH, Margin, Ratios
from hushrules.statistics.joint import Joint
from hushrules.statistics.percentiles import open_percentiles
from hushrules.statistics.site import Site
from hushrules.study.table import Table
from protocols.shares.arrays import SecureArray, as_array
from protocols.shares.comparison import Verdicts
from protocols.shares.party import Party

__all__ = ["Margin", "at_least", "best_ratio", "bits_for", "divide", "percentiles", "secure_sum"]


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


def divide(
    party: Party, numerators: SecureArray, denominators: SecureArray, bits: int
) -> SecureArray:
    """Long division: exactly `numerators // denominators`, for quotients that fit `bits` bits.

    The denominators must be positive, and fit their array even when multiplied by 2^bits.
    Secret inputs: both sides. Output: the quotients, still secret. Reveals: the shape.
    """
    numerators, denominators = as_array(numerators), as_array(denominators)
    length = numerators.sectype.bit_length
    if not 0 < bits < length:
        raise ValueError(f"quotients of {bits} bits need arrays that are longer than {length}")
    offset = 1 << (bits - 1)  # which makes every quotient positive
    rest = party.linear(lambda n, d: n + d * offset, numerators, denominators)
    digit_bits = 4 if rest.size * 15 <= CHEAP_BATCH else 1  # fewer rounds, or fewer comparisons
    quotients = rest * 0 - offset
    for place in reversed(range(0, bits, digit_bits)):
        guesses = np.arange(1, 1 << min(digit_bits, bits - place)).astype(object) << place
        left = party.linear(partial(_left_over, guesses), rest, denominators)
        fits = party.as_integers(party.holds(Margin(left, length)))
        digit = party.linear(lambda f: f.sum(axis=-1), fits) * (1 << place)
        quotients, rest = quotients + digit, rest - digit * denominators
    return quotients


def _left_over(guesses: Integers, rest: Integers, denominators: Integers) -> Integers:
    return rest[..., None] - denominators[..., None] * guesses


def best_ratio(
    party: Party,
    numerators: SecureArray,
    denominators: SecureArray,
    bits: int,
    sizes: Sequence[int] | Indices | None = None,
) -> SecureArray:
    """`Party.mark_best` for these flat arrays, which are one group unless `sizes` is given."""
    groups = np.array([numerators.size] if sizes is None else sizes, np.intp)
    return party.mark_best(Ratios(numerators, denominators, bits), groups)


async def percentiles(
    party: Party,
    columns: Sequence[ArrayLike],
    percents: Sequence[int],
    most_values: int,
    kind: str,
    margin: int = 1,
) -> Floats:
    """`open_percentiles` of each party's own `columns` of floats, where NaN is left out."""
    own = {str(place): np.asarray(column, np.float64) for place, column in enumerate(columns)}
    joint = Joint(party, [Site(party.index, Table(own))], party.holders)
    return await open_percentiles(joint, kind, list(own), percents, most_values, margin)
