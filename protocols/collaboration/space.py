"""Agreeing on the features, their means and their deviations. Both methods start here."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from hushrules.base import limits
from hushrules.base.errors import InputError
from hushrules.collaboration import moments, task
from hushrules.collaboration.features import ClassMask, Source, Space, class_rows, sources_of
from hushrules.collaboration.moments import Sums
from hushrules.mining.thesis.criteria import Integers
from hushrules.study.settings import Study
from hushrules.study.table import Table
from protocols.net.faults import Refusal
from protocols.primitives import COUNT_BITS, open_largest
from protocols.shares.arrays import bits_for
from protocols.shares.comparison import Margin
from protocols.shares.party import Party, in_background


@contextmanager
def refusing() -> Iterator[None]:
    """Around checks of public facts, which fail at every party alike."""
    try:
        yield
    except InputError as error:
        raise Refusal(str(error)) from None


async def joint_space(party: Party, study: Study, table: Table) -> Space:
    """What `reference.joint_space` gives for all the parties' tables.

    Secret inputs: each party's labelled rows. Outputs: their total number, which sources are kept,
    and those sources' rounded deviations and means. Reveals nothing else: no sum and no count of
    known values is opened, and each verdict of a search follows from its answer.
    """
    party.meter.phase("scaling")
    total = party.sum([table.rows], COUNT_BITS)
    (rows,) = await party.open("rows", "the total number of rows with a label", total)
    with refusing():
        task.check_rows(study, rows)
    sums = await in_background(lambda: moments.own_sums(study, table))
    own = await _well_supported(party, study, dict(zip(sources_of(study), sums, strict=True)))
    found = await _deviations(party, rows, list(own.values())) if own else []
    deviations = {source: index for source, index in zip(own, found, strict=True) if index}
    with refusing():
        task.check_features(study, len(deviations))
    means = await _means(party, rows, [(own[source], at) for source, at in deviations.items()])
    agreed = map(moments.moments_at, deviations, deviations.values(), means)
    return Space.of(study, rows, list(agreed))


async def kept_classes(party: Party, study: Study, table: Table) -> ClassMask:
    """Secret inputs: each party's class counts. Output: which classes have enough rows to be
    learnt, as the model would show anyway. Reveals nothing else."""
    spare = party.sum(class_rows(study, table), COUNT_BITS) - task.class_rows_needed(study)
    verdicts = party.holds(Margin(spare, COUNT_BITS))
    kept = await party.open("scores", "whether each class has enough rows to be scored", verdicts)
    with refusing():
        task.check_classes(study, kept.sum())
    return kept


async def _well_supported(
    party: Party, study: Study, own: dict[Source, Sums]
) -> dict[Source, Sums]:
    counts = party.sum([moments.supports(*item) for item in own.items()], COUNT_BITS)
    needed = np.array([moments.supports_needed(source, study.privacy.min_rows) for source in own])
    spare = counts - needed
    verdicts = party.holds(Margin(spare[:, 0], COUNT_BITS), Margin(spare[:, 1], COUNT_BITS))
    about = "whether each number column and category value, in study order, has enough rows"
    kept = await party.open("features", about, verdicts)
    return {source: sums for (source, sums), keep in zip(own.items(), kept, strict=True) if keep}


async def _deviations(party: Party, rows: int, own: Sequence[Sums]) -> list[int]:
    """Searches by known·squares − total² ≥ variance·known·rows."""
    largest = max(
        moments.variance_threshold(moments.DEVIATION_INDEX_BOUND),
        (2 * int(limits.MAX_MAGNITUDE) << moments.GRID_BITS) ** 2,
    )
    bits = bits_for(rows**2 * largest)
    joint = party.sum([(sums.known, sums.total, sums.squares) for sums in own], bits)
    known, total, squares = (joint[:, place : place + 1] for place in range(3))
    spread = party.quadratic(lambda n, t, q: n * q - t * t, known, total, squares)

    def reached(guesses: Integers) -> Margin:
        least = np.frompyfunc(moments.variance_threshold, 1, 1)(guesses) * rows
        margins = party.linear(lambda s, n: s - n * least, spread, known, shape=guesses.shape)
        return Margin(margins, bits)

    bound = moments.DEVIATION_INDEX_BOUND
    # These comparisons are long, so a small radix saves more than its extra rounds cost.
    return list(await open_largest(party, len(own), bound, reached, "deviations", "deviations", 4))


async def _means(party: Party, rows: int, own: Sequence[tuple[Sums, int]]) -> list[int]:
    """Searches by total ≥ (mean − ½)·known, in units that the opened deviations fix."""
    offset, half = moments.MEAN_INDEX_BOUND, 1 << (moments.MEAN_FRACTION_BITS - 1)
    bits = bits_for(8 * rows * offset * half)
    joint = party.sum([(sums.known, moments.total_in_units(sums, at)) for sums, at in own], bits)

    def reached(guesses: Integers) -> Margin:
        least = (2 * (guesses - offset) - 1) * half
        margins = party.linear(lambda j: j[:, 1:] - j[:, :1] * least, joint, shape=guesses.shape)
        return Margin(margins, bits)

    found = await open_largest(party, len(own), 2 * offset, reached, "means", "means", 16)
    return list(found - offset)
