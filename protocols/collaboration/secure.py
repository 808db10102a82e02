"""The secure method: one classifier for all, and no row in any form leaves a party."""

import numpy as np

from hushrules.base.arrays import Floats, Integers
from hushrules.collaboration.features import ClassMask
from hushrules.collaboration.model import Model, fit_model
from hushrules.collaboration.scaling import joint_space, kept_classes
from hushrules.collaboration.secure_method import SCORE_BITS, Basis, own_equations
from hushrules.statistics.joint import Joint
from hushrules.statistics.site import Site
from hushrules.study.settings import Study
from protocols.collaboration.solver import POINT, Widths, fixed, solve
from protocols.shares.party import Party


async def train_securely(party: Party, study: Study, joint: Joint) -> Model:
    """What `reference.secure_reference` gives for all the parties' tables.

    Secret inputs: each party's labelled rows. Outputs, to all: those of `joint_space` and
    `kept_classes`, and each kept class's scores at the public anchors. Reveals nothing else. The
    regression's sums and the class counts exist only as shares, and the messages' sizes depend
    only on the study and the outputs.
    """
    space = await joint_space(study, joint)
    kept = await kept_classes(study, joint)
    party.meter.phase("sums")
    basis = await party.locally(lambda: Basis.of(space))
    scores = await _open_scores(party, basis, joint, kept)
    party.meter.phase("fitting")
    return await party.locally(lambda: fit_model(space, basis.anchors, scores, kept, "secure"))


async def _open_scores(party: Party, basis: Basis, joint: Joint, kept: ClassMask) -> Floats:
    settings, count = basis.space.study.collaboration, len(basis.anchors)
    widths = Widths.of(basis.space.rows, settings.ridge)
    upper = np.triu_indices(count)
    places = np.zeros((count, count), np.intp)
    places[upper] = places.T[upper] = np.arange(len(upper[0]))

    def local(site: Site) -> Integers:
        # The public matrices go in as one holder's input. Were each party to apply its own copy
        # to its shares, a last digit that differs between machines would ruin them.
        public = site.index == joint.holders[0]
        own = own_equations(basis, site.table, kept)
        system = own.system + public * basis.penalty
        return fixed(np.concatenate([system[upper], public * basis.readout, own.targets], None))

    sums, start = await joint.sum(local, widths.product), len(upper[0])
    readout = sums[start : start + count**2].reshape(count, count)
    targets = sums[start + count**2 :].reshape(count, len(kept))
    await party.settle(sums)

    party.meter.phase("solving")
    solution = await solve(party, sums[places], targets, settings.steps, widths)
    scores = party.quadratic(np.matmul, readout, solution, shape=solution.shape)
    scores = party.truncate(scores, 2 * POINT - SCORE_BITS) * kept.astype(int)
    about = f"each anchor's score for each class, times 2^{SCORE_BITS}"
    return np.ldexp((await party.open("scores", about, scores)).astype(np.float64), -SCORE_BITS)
