"""Turning this party's local sums into shares of the joint ones."""

import numpy as np

from hushrules.mining.thesis.search import SumRequest
from hushrules.statistics.path_sums import LocalSums
from protocols.mining.checks import Checks
from protocols.primitives import Indices
from protocols.shares.arrays import SecureArray
from protocols.shares.party import in_background

NO_CELL = -1  # stands for a sum of zero


async def share_cells(
    checks: Checks, local: LocalSums, request: SumRequest, cells: list[Indices]
) -> list[SecureArray]:
    """The joint sums at these places among the request's flattened sums, each shared only once.

    Secret inputs: every party's rows. Output: secret sums. Reveals: nothing; the places are public.
    """
    party = checks.party
    party.meter.phase("sums")

    def own_sums() -> tuple[Indices, Indices]:
        distinct, places = np.unique(np.concatenate(cells, axis=None), return_inverse=True)
        return np.append(local(request.weighings), 0)[distinct], places

    own, places = await in_background(own_sums)
    joint = party.sum(own, checks.bits)
    await party.settle(joint)
    party.meter.phase("checks")
    parts = np.split(places, np.cumsum([part.size for part in cells])[:-1])
    return [joint[part.reshape(shaped.shape)] for part, shaped in zip(parts, cells, strict=True)]
