"""The hub method over the network: terminals hold the tables, and a trusted hub holds none."""

import hashlib
from collections.abc import Sequence
from functools import partial

import numpy as np

from hushrules.base.errors import Refusal
from hushrules.collaboration import task
from hushrules.collaboration.hub_run import HubRun, Post, TerminalInputs
from hushrules.collaboration.kernel_model import KernelModel
from hushrules.collaboration.plan import make_plan
from hushrules.statistics.joint import COUNT_BITS, Joint
from hushrules.study.settings import Study
from hushrules.study.table import Table
from protocols.net.faults import garbled
from protocols.shares.party import Party
from protocols.shares.transfer import send


def _fresh() -> np.random.Generator:
    """Seeded by the system for each use, so that shared draws say nothing of secret ones."""
    return np.random.default_rng()


async def train_through_hub(
    party: Party, study: Study, joint: Joint, inputs: TerminalInputs
) -> tuple[int, KernelModel | None]:
    """The rounded row count, and a terminal's model. `make_plan` and `HubRun` say what is shown."""
    hubs = [index for index in range(party.count) if index not in joint.holders]
    task.check_hub_count(len(hubs), "Give --data to every party but the hub.")
    task.check_hub_name(study, hubs[0])
    file_rows = await _compare_files(party, study, inputs.anchor_files)
    post = Post(partial(send, party), garbled, hubs[0], party.index == hubs[0])
    plan = await make_plan(study, joint)
    models = await HubRun(study, joint, post, _fresh).train(plan, inputs, file_rows)
    return int(plan.space.rows.low), models.get(party.index)


async def _compare_files(party: Party, study: Study, files: Sequence[Table | None]) -> list[int]:
    """Reveals: the files' digests to the terminals, and to all their sizes and any mismatch."""
    leader = party.holders[0]
    own = np.frombuffer(b"".join(_digest(study, table) for table in files), np.uint8)
    about = "the digests of the first terminal's anchor files"
    theirs = await send(party, "anchor files", about, leader, party.holders, own.shape, own)
    sizes = [table.rows if table and party.index == leader else 0 for table in files]
    differing, *rows = await party.open(
        "anchor files",
        "how many terminals have other files than the first, and the rows of its two",
        party.sum([not np.array_equal(own, theirs), *sizes], COUNT_BITS),
    )
    if differing:
        raise Refusal(
            "The terminals were not given the same anchor files. Give each of them the same "
            "--first-anchors and --second-anchors, or none."
        )
    if not all(0 <= count <= task.MAX_ANCHORS for count in rows):
        raise garbled(leader)
    return rows


def _digest(study: Study, table: Table | None) -> bytes:
    digest = hashlib.sha256()
    for name, values in table.columns.items() if table else ():
        if name != task.label_of(study):
            digest.update(np.nan_to_num(values + 0.0, nan=np.inf).astype("<f8").tobytes())
    return digest.digest()
