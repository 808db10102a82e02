"""The secure method: one classifier for all, and no row in any form leaves a party."""

import numpy as np

from hushrules.collaboration.features import ClassMask, Floats
from hushrules.collaboration.model import Model, fit_model
from hushrules.collaboration.secure_method import (
    SCORE_BITS,
    Basis,
    own_equations,
)
from hushrules.mining.thesis.criteria import Integers
from hushrules.study.settings import Study
from hushrules.study.table import Table
from protocols.collaboration.solver import POINT, Widths, fixed, solve
from protocols.collaboration.space import joint_space, kept_classes
from protocols.shares.party import Party, in_background


async def train_securely(party: Party, study: Study, table: Table) -> Model:
    """What `reference.secure_reference` gives for all the parties' tables.

    Secret inputs: each party's labelled rows. Outputs, to all: those of `joint_space` and
    `kept_classes`, and each kept class's scores at the public anchors. Reveals nothing else. The
    regression's sums and the class counts exist only as shares, and the messages' sizes depend
    only on the study and the outputs.
    """
    space = await joint_space(party, study, table)
    kept = await kept_classes(party, study, table)
    party.meter.phase("sums")
    basis = await in_background(lambda: Basis.of(space))
    scores = await _open_scores(party, basis, table, kept)
    party.meter.phase("fitting")
    return await in_background(lambda: fit_model(space, basis.anchors, scores, kept, "secure"))


async def _open_scores(party: Party, basis: Basis, table: Table, kept: ClassMask) -> Floats:
    settings, count = basis.space.study.collaboration, len(basis.anchors)
    widths = Widths.of(basis.space.rows, settings.ridge)
    upper = np.triu_indices(count)
    places = np.zeros((count, count), np.intp)
    places[upper] = places.T[upper] = np.arange(len(upper[0]))

    def own_inputs() -> list[Integers]:
        # The public matrices go in as one holder's input. Were each party to apply its own copy
        # to its shares, a last digit that differs between machines would ruin them.
        public = party.index == party.holders[0]
        own = own_equations(basis, table, kept)
        system = own.system + public * basis.penalty
        return list(map(fixed, (system[upper], own.targets, public * basis.readout)))

    inputs = [party.sum(own, widths.product) for own in await in_background(own_inputs)]
    triangle, targets, readout = inputs
    await party.settle(*inputs)

    party.meter.phase("solving")
    solution = await solve(party, triangle[places], targets, settings.steps, widths)
    scores = party.quadratic(np.matmul, readout, solution, shape=solution.shape)
    scores = party.truncate(scores, 2 * POINT - SCORE_BITS) * kept.astype(int)
    about = f"each anchor's score for each class, times 2^{SCORE_BITS}"
    return np.ldexp((await party.open("scores", about, scores)).astype(np.float64), -SCORE_BITS)
