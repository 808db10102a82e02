"""The secure method: one classifier for all, and no row in any form leaves a party."""

import numpy as np

from hushrules.base.arrays import Floats, Integers
from hushrules.collaboration import secure_method
from hushrules.collaboration.features import ClassMask
from hushrules.collaboration.model import Model, fit_model
from hushrules.collaboration.plan import make_plan
from hushrules.collaboration.secure_method import (
    SCORE_BITS,
    UNGUARDED_SCORE_BITS,
    Basis,
    own_equations,
)
from hushrules.statistics.joint import Joint
from hushrules.statistics.site import Site
from hushrules.study.settings import Study
from protocols.collaboration.solver import POINT, Widths, fixed, rounded, solve
from protocols.running.arguments import party_notice
from protocols.shares.arrays import SecureArray
from protocols.shares.party import Party


async def train_securely(party: Party, study: Study, joint: Joint) -> Model:
    """What `reference.secure_reference` gives for all the parties' tables.

    Secret inputs: each party's labelled rows. Outputs, to all: those of `make_plan`, and what
    `_open_scores` opens at the public anchors. Reveals nothing else. The regression's sums and the
    class counts exist only as shares, and the messages' sizes depend only on the study and the
    outputs.
    """
    plan = await make_plan(study, joint)
    party.meter.phase("sums")
    basis = await party.locally(lambda: Basis.of(plan))
    for notice in secure_method.size_notices(plan):
        party_notice(notice)
    scores = await _open_scores(party, study, await _scores(party, basis, joint, plan.kept))
    party.meter.phase("fitting")
    return await party.locally(
        lambda: fit_model(plan.space, basis.anchors, scores, plan.kept, "secure")
    )


async def _scores(party: Party, basis: Basis, joint: Joint, kept: ClassMask) -> SecureArray:
    """Each anchor's secret score for each kept class, with twice POINT bits after the point."""
    settings, count = basis.space.study.collaboration, len(basis.anchors)
    widths = Widths.of(int(basis.space.rows.high), settings.ridge)
    upper = np.triu_indices(count)
    places = np.zeros((count, count), np.intp)
    places[upper] = places.T[upper] = np.arange(len(upper[0]))

    def local(site: Site) -> Integers:
        # The public matrices go in as one holder's input. Were each party to apply its own copy
        # to its shares, a last digit that differs between machines would ruin them.
        public = site.index == joint.holders[0]
        own = own_equations(basis, site.table, kept)
        system = own.system + public * basis.penalty
        parts = [system[upper], public * basis.readout, own.targets[:, kept]]
        return fixed(np.concatenate(parts, None))

    sums, start = await joint.sum(local, widths.product), len(upper[0])
    readout = sums[start : start + count**2].reshape(count, count)
    targets = sums[start + count**2 :].reshape(count, int(kept.sum()))
    await party.settle(sums)

    party.meter.phase("solving")
    solution = await solve(party, sums[places], targets, settings.steps, widths)
    return party.quadratic(np.matmul, readout, solution, shape=solution.shape)


async def _open_scores(party: Party, study: Study, scores: SecureArray) -> Floats:
    """Opens the rounded leads over the last class or, with min_rows = 0, the scores themselves."""
    if not study.privacy.min_rows:
        bits = UNGUARDED_SCORE_BITS
        about = f"each anchor's score for each class, times 2^{bits}"
        opened = await party.open("scores", about, party.truncate(scores, 2 * POINT - bits))
        return np.ldexp(opened.astype(np.float64), -bits)
    anchors, classes = scores.shape
    leads = party.linear(secure_method.leads, scores, shape=(anchors, classes - 1))
    about = f"each anchor's score for each class less that for the last, times 2^{SCORE_BITS}"
    opened = await party.open("scores", about, rounded(party, leads, 2 * POINT - SCORE_BITS))
    return secure_method.scores_from(opened)
