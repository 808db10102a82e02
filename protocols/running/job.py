"""What a joint command consists of. A launcher holds one too, so this imports nothing heavy."""

import argparse
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Generic, TypeVar

import msgspec

from hushrules.privacy.statement import Disclosure
from hushrules.study.settings import Study
from protocols.net.seat import Seat, file_label

if TYPE_CHECKING:
    from hushrules.statistics.joint import Joint
    from hushrules.study.parts import Parts
    from protocols.shares.follower import Follower
    from protocols.shares.party import Party

T = TypeVar("T")


@dataclass(frozen=True)
class Context:
    """What a job knows of the party or site that it runs as."""

    seat: Seat
    study: Study
    options: argparse.Namespace
    party: "Party | Follower"
    joint: "Joint"

    @property
    def has_table(self) -> bool:
        return self.seat.number in self.joint.holders

    @property
    def label(self) -> str:
        """In the names of the files that are this process's alone."""
        return file_label(self.seat.index)

    @property
    def saves_for_all(self) -> bool:
        """Whether to save what all parties hold alike. In a rehearsal only party 0 does."""
        return self.options.index is not None or self.seat.index == 0


@dataclass(frozen=True)
class Outcome(Generic[T]):
    value: T
    common: str = ""  # the parties confirm that they hold the same
    files: dict[str, str] = field(default_factory=dict)  # for --out; they appear in this order
    # Work on private rows that can wait until the run is over, where no peer can time it.
    afterwards: Callable[[], None] = lambda: None


class Job(ABC, Generic[T]):
    name: ClassVar[str]
    module: ClassVar[str]
    description: ClassVar[str]
    disclosure: Callable[[Study], Disclosure]
    rows_elsewhere: ClassVar[int] = 0  # beside each site, in multiples of `min_rows`

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        """Options beyond the shared ones."""

    @abstractmethod
    def file_names(self, labels: Sequence[str]) -> list[str]:
        """What the processes with these labels may save under --out, the ledger aside."""

    def check_for_sites(self, study: Study) -> None:
        """Refuse a study that this job cannot run with sites that only dial out."""

    @abstractmethod
    def check(self, study: Study, options: argparse.Namespace) -> None:
        """Refuse, before any connection is made, a study that this job cannot run."""

    @abstractmethod
    def value_type(self) -> type[T]: ...

    @abstractmethod
    async def run(self, context: Context) -> Outcome[T]: ...

    @abstractmethod
    def show(self, values: Sequence[T], study: Study, options: argparse.Namespace) -> None:
        """Print this party's value or, in a rehearsal, every party's."""


class Parcel(msgspec.Struct):
    """What a party starts from: the study, and its table's path or the table itself."""

    study: Study
    path: str | None = None
    columns: list[bytes] | None = None  # in place of a path, so that a frame never touches the disk
    absent: frozenset[str] = frozenset()

    def read(self) -> "Parts | None":
        if self.columns is not None:
            from hushrules.study.table import Table

            return Table.from_bytes(self.study, self.columns, self.absent)
        if self.path is None:
            return None
        from hushrules.reading.reader import read_parts  # a party without data never needs polars

        return read_parts(Path(self.path), self.study)
