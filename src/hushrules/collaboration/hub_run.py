"""The hub method's sequence of messages, told once for the reference and for a joint run."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hushrules.base.arrays import Floats
from hushrules.base.calculator import Margin
from hushrules.collaboration import hub_method, task
from hushrules.collaboration.abstraction import Transformer, find_transformer
from hushrules.collaboration.features import Space, labels_of, of_classes
from hushrules.collaboration.hub_method import Anchors, Submission
from hushrules.collaboration.kernel_model import KernelModel
from hushrules.collaboration.plan import Plan
from hushrules.statistics.counts import open_all_hold
from hushrules.statistics.joint import COUNT_BITS, Joint
from hushrules.study.parts import whole
from hushrules.study.settings import Study
from hushrules.study.table import MISSING_CODE, Table


async def _hand_on(*envelope_and_values: Any) -> Floats:
    return envelope_and_values[-1]


def _padded(submission: Submission, rows: int) -> Submission:
    extra = rows - len(submission.rows)
    return submission._replace(
        rows=np.pad(submission.rows, [(0, extra), (0, 0)]),
        labels=np.pad(submission.labels, (0, extra), constant_values=MISSING_CODE),
    )


class Post(NamedTuple):
    """Carries cleartext between parties. The defaults suit parties that are all in one process."""

    # send(kind, about, sender, receivers, shape, values) gives the values to the sender and the
    # receivers, and an empty array to the others.
    send: Callable[..., Awaitable[Floats]] = _hand_on
    garbled: Callable[[int], Exception] = RuntimeError  # for values that break the protocol
    hub: int = -1
    hub_is_here: bool = True


class TerminalInputs(NamedTuple):
    transformer: Transformer | None = None
    anchor_files: Sequence[Table | None] = (None, None)  # in place of either drawn set

    @classmethod
    def read(cls, study: Study, abstraction: object, anchors: Sequence[object]) -> "TerminalInputs":
        transformer = find_transformer(study, abstraction)
        return cls(transformer, [hub_method.read_anchors(study, given) for given in anchors])


@dataclass
class HubRun:
    """The part of the hub and the terminals that are at this process.

    Secret inputs: each terminal's labelled rows, its abstraction, and any anchor files.
    Output: a model at each terminal. It also reveals, in the clear:
    - to all: whether every terminal has enough rows, and the width of each abstraction. Rows
      travel padded to the top of the total's step, so that no message's shape counts them;
    - to the first terminal: each terminal's ranges;
    - to the terminals: both anchor sets;
    - to the hub: each terminal's `Submission`, and never an anchor or an abstraction.
    """

    study: Study
    joint: Joint
    post: Post
    random: Callable[[], np.random.Generator]

    async def train(
        self, plan: Plan, inputs: TerminalInputs, file_rows: Sequence[int]
    ) -> dict[int, KernelModel]:
        """The model of each terminal here.

        `file_rows` has each anchor file's number of rows, or 0 for a set that is to be drawn.
        """
        study, joint, calculator = self.study, self.joint, self.joint.calculator
        space, kept = plan.space, plan.kept
        own_rows = {site.index: of_classes(study, site.table, kept) for site in joint.sites}
        needed = task.rows_needed(study)
        ample = await joint.sum(lambda site: [own_rows[site.index].rows >= needed], COUNT_BITS)
        about, margin = "whether every terminal has enough rows", ample - len(joint.holders)
        (enough,) = await open_all_hold(joint, "sizes", about, Margin(margin, COUNT_BITS))
        task.check_terminal_rows(study, enough, space.rows)

        calculator.meter.phase("anchors")
        tables = await calculator.locally(
            lambda: {i: whole(table) for i, table in own_rows.items() if i in joint.holders}
        )
        rows = await calculator.locally(lambda: {i: space.encode(t) for i, t in tables.items()})
        first, second = (space.encode(t) if t else np.empty(0) for t in inputs.anchor_files)
        anchors = Anchors(
            first if file_rows[0] else await self.share_first_anchors(space, rows),
            second if file_rows[1] else await self.share_second_anchors(space, rows),
        )
        firsts = file_rows[0] or study.collaboration.first_anchors
        seconds = file_rows[1] or study.collaboration.second_anchors

        def prepare(terminal: int) -> Submission:
            labels = labels_of(study, tables[terminal])
            return hub_method.prepare_submission(
                space, rows[terminal], labels, anchors, inputs.transformer, self.random()
            )

        calculator.meter.phase("abstracting")
        own = await calculator.locally(lambda: {terminal: prepare(terminal) for terminal in tables})
        submissions = await self._submit(own, int(space.rows.high), firsts, seconds)
        calculator.meter.phase("solving")
        scores = await self._return_scores(submissions, seconds)
        calculator.meter.phase("fitting")
        return await calculator.locally(
            lambda: {
                terminal: hub_method.terminal_model(space, anchors.second, scores[terminal], kept)
                for terminal in tables
            }
        )

    async def share_first_anchors(self, space: Space, rows: Mapping[int, Floats]) -> Floats:
        terminals, width = self.joint.holders, len(space.features)
        leader, own = terminals[0], {i: hub_method.ranges_of(mine) for i, mine in rows.items()}
        about = "each feature's minimum and maximum"
        ranges = [
            await self.post.send("ranges", about, terminal, [leader], (2, width), own.get(terminal))
            for terminal in terminals[1:]
        ]
        drawn = None
        if leader in rows:
            drawn = hub_method.draw_first_anchors(space, [own[leader], *ranges], self.random())
        shape = (self.study.collaboration.first_anchors, width)
        return await self.post.send("anchors", "the first anchors", leader, terminals, shape, drawn)

    async def share_second_anchors(self, space: Space, rows: Mapping[int, Floats]) -> Floats:
        terminals, total = self.joint.holders, self.study.collaboration.second_anchors
        counts = {i: (total + place) // len(terminals) for place, i in enumerate(terminals)}
        own = await self.joint.calculator.locally(
            lambda: {
                i: hub_method.draw_second_anchors(space, mine, counts[i], self.random())
                for i, mine in rows.items()
            }
        )
        about, width = "a terminal's part of the second anchors", len(space.features)
        parts = [
            await self.post.send("anchors", about, i, terminals, (count, width), own.get(i))
            for i, count in counts.items()
        ]
        return np.concatenate(parts)

    async def _submit(
        self, own: Mapping[int, Submission], most_rows: int, firsts: int, seconds: int
    ) -> list[Submission]:
        """At the hub, every terminal's submission."""
        post, classes = self.post, range(len(task.classes_of(self.study)))
        sizes = await self.joint.each(
            lambda site: [own[site.index].rows.shape[1] if site.index in own else 0], COUNT_BITS
        )
        about = "the width of each terminal's abstraction"
        widths = await self.joint.calculator.open("sizes", about, sizes[:, 0])
        submissions = []
        for terminal, width in zip(self.joint.holders, widths, strict=True):
            if not 0 < width <= task.MAX_FEATURES:
                raise post.garbled(terminal)
            shapes = {
                "shuffled rows, abstracted": (most_rows, width),
                "their labels": (most_rows,),
                "the first anchors, abstracted": (firsts, width),
                "the second anchors, abstracted": (seconds, width),
            }
            sent = _padded(own[terminal], most_rows) if terminal in own else [None] * 4
            parts = zip(shapes.items(), sent, strict=True)
            rows, labels, first, second = [
                await post.send("abstracted rows", about, terminal, [post.hub], shape, values)
                for (about, shape), values in parts
            ]
            rows, labels = rows[labels != MISSING_CODE], labels[labels != MISSING_CODE]
            if not np.isin(labels, classes).all():
                raise post.garbled(terminal)
            submissions.append(Submission(rows, labels.astype(np.int16), first, second))
        return submissions

    async def _return_scores(self, received: list[Submission], seconds: int) -> dict[int, Floats]:
        """At each terminal, its scores for the second anchors."""
        study, post, scores = self.study, self.post, {}
        if post.hub_is_here:
            found = await self.joint.calculator.locally(
                lambda: hub_method.hub_scores(study, received)
            )
            scores = dict(zip(self.joint.holders, found, strict=True))
        about, shape = "the second anchors' scores", (seconds, len(task.classes_of(study)))
        return {
            to: await post.send("scores", about, post.hub, [to], shape, scores.get(to))
            for to in self.joint.holders
        }
