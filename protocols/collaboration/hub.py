"""The hub method over the network: terminals hold the tables, and a trusted hub holds none."""

import hashlib
from collections.abc import Sequence

import numpy as np

from hushrules.collaboration import hub_method, task
from hushrules.collaboration.abstraction import Transformer
from hushrules.collaboration.features import Floats, Space, labels_of
from hushrules.collaboration.hub_method import Anchors, Submission
from hushrules.collaboration.model import Model
from hushrules.study.settings import Study
from hushrules.study.table import Table
from protocols.collaboration.space import joint_space, kept_classes, refusing
from protocols.net.faults import Refusal
from protocols.primitives import COUNT_BITS
from protocols.shares.party import Party, in_background
from protocols.shares.transfer import garbled, send


def _fresh() -> np.random.Generator:
    """Seeded by the system for each use, so that shared draws say nothing of secret ones."""
    return np.random.default_rng()


class HubRun:
    """One party's part: what `reference.hub_reference` does for all of them.

    Secret inputs: each terminal's labelled rows, its abstraction, and any anchor files.
    Output: a model at each terminal. It also reveals, in the clear:
    - to all: the outputs of `joint_space` and `kept_classes`, and the shape of every message, so
      each terminal's number of rows and the width of its abstraction;
    - to the first terminal: each terminal's ranges;
    - to the terminals: both anchor sets, or the digests of the files that hold them;
    - to the hub: each terminal's `Submission`, and never an anchor or an abstraction.
    """

    def __init__(self, party: Party, study: Study, table: Table) -> None:
        self._party = party
        self._study = study
        self._table = table
        self._terminals = list(party.holders)
        self._is_terminal = party.index in self._terminals
        hubs = [index for index in range(party.count) if index not in self._terminals]
        with refusing():
            task.check_hub_count(len(hubs), "Give --data to every party but the hub.")
            task.check_hub_name(study, hubs[0])
        (self._hub,) = hubs

    async def train(
        self, transformer: Transformer | None, files: Sequence[Table | None]
    ) -> tuple[int, Model | None]:
        """The number of rows, and a terminal's model. `files` may replace either anchor set."""
        party, study = self._party, self._study
        counts = await self._announce("each party's number of rows with a label", self._table.rows)
        with refusing():
            task.check_terminal_rows(study, {f"party {i}": counts[i] for i in self._terminals})
        file_rows = await self._compare_files(files)
        space = await joint_space(party, study, self._table)
        kept = await kept_classes(party, study, self._table)

        party.meter.phase("anchors")
        rows = await in_background(lambda: space.encode(self._table))
        first, second = (None if table is None else space.encode(table) for table in files)
        first = first if file_rows[0] else await self._share_first_anchors(space, rows)
        second = second if file_rows[1] else await self._share_second_anchors(space, rows)
        anchor_rows = (
            file_rows[0] or study.collaboration.first_anchors,
            file_rows[1] or study.collaboration.second_anchors,
        )

        party.meter.phase("abstracting")
        own = None
        if self._is_terminal and first is not None and second is not None:
            anchors, labels = Anchors(first, second), labels_of(study, self._table)
            own = await in_background(
                lambda: hub_method.prepare_submission(
                    space, rows, labels, anchors, transformer, _fresh()
                )
            )
        submissions = await self._submit(own, counts, anchor_rows)

        party.meter.phase("solving")
        scores = await self._return_scores(submissions, anchor_rows[1])
        party.meter.phase("fitting")
        if not self._is_terminal:
            return space.rows, None
        return space.rows, await in_background(
            lambda: hub_method.terminal_model(space, anchors.second, scores, kept)
        )

    async def _announce(self, about: str, size: int) -> list[int]:
        return list(await self._party.announce("sizes", about, size, COUNT_BITS))

    async def _compare_files(self, files: Sequence[Table | None]) -> list[int]:
        """How many rows each anchor file has, or 0 for a set that is to be drawn."""
        party, leader = self._party, self._terminals[0]
        own = np.frombuffer(b"".join(map(self._digest, files)), np.uint8)
        about = "the digests of the first terminal's anchor files"
        theirs = await send(party, "anchor files", about, leader, self._terminals, own.shape, own)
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

    def _digest(self, table: Table | None) -> bytes:
        digest, label = hashlib.sha256(), task.label_of(self._study)
        for name, values in table.columns.items() if table else ():
            if name != label:
                digest.update(np.nan_to_num(values + 0.0, nan=np.inf).astype("<f8").tobytes())
        return digest.digest()

    async def _share_first_anchors(self, space: Space, rows: Floats) -> Floats:
        party, leader, width = self._party, self._terminals[0], len(space.features)
        own = hub_method.ranges_of(rows) if self._is_terminal else None
        about = "each feature's minimum and maximum"
        ranges = [
            await send(party, "ranges", about, terminal, [leader], (2, width), own)
            for terminal in self._terminals[1:]
        ]
        drawn = None
        if party.index == leader and own is not None:
            drawn = hub_method.draw_first_anchors(space, [own, *ranges], _fresh())
        shape = (self._study.collaboration.first_anchors, width)
        about = "the first anchors"
        return await send(party, "anchors", about, leader, self._terminals, shape, drawn)

    async def _share_second_anchors(self, space: Space, rows: Floats) -> Floats:
        party, terminals = self._party, self._terminals
        shares = hub_method.second_anchor_counts(self._study, len(terminals))
        counts, own = dict(zip(terminals, shares, strict=True)), None
        if self._is_terminal:
            own = await in_background(
                lambda: hub_method.draw_second_anchors(space, rows, counts[party.index], _fresh())
            )
        about, width = "a terminal's part of the second anchors", len(space.features)
        parts = [
            await send(party, "anchors", about, terminal, terminals, (count, width), own)
            for terminal, count in counts.items()
        ]
        return np.concatenate(parts)

    async def _submit(
        self, own: Submission | None, counts: Sequence[int], anchor_rows: tuple[int, int]
    ) -> list[Submission]:
        """At the hub, every terminal's submission."""
        party, classes = self._party, range(len(task.classes_of(self._study)))
        about = "the width of each party's abstraction"
        widths = await self._announce(about, own.rows.shape[1] if own else 0)
        submissions = []
        for terminal in self._terminals:
            count, width = counts[terminal], widths[terminal]
            if not 0 < width <= task.MAX_FEATURES:
                raise garbled(terminal)
            shapes = {
                "shuffled rows, abstracted": (count, width),
                "their labels": (count,),
                "the first anchors, abstracted": (anchor_rows[0], width),
                "the second anchors, abstracted": (anchor_rows[1], width),
            }
            rows, labels, first, second = [
                await send(party, "abstracted rows", about, terminal, [self._hub], shape, values)
                for (about, shape), values in zip(shapes.items(), own or [None] * 4, strict=True)
            ]
            if not np.isin(labels, classes).all():
                raise garbled(terminal)
            submissions.append(Submission(rows, labels.astype(np.int16), first, second))
        return submissions

    async def _return_scores(self, submissions: Sequence[Submission], anchors: int) -> Floats:
        """At a terminal, its scores for the second anchors."""
        party, by_terminal = self._party, {}
        if not self._is_terminal:
            scores = await in_background(lambda: hub_method.hub_scores(self._study, submissions))
            by_terminal = dict(zip(self._terminals, scores, strict=True))
        about, shape = "the second anchors' scores", (anchors, len(task.classes_of(self._study)))
        received = {
            to: await send(party, "scores", about, self._hub, [to], shape, by_terminal.get(to))
            for to in self._terminals
        }
        return received.get(party.index, np.empty(0))
