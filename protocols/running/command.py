"""What `mine` and `collaborate` share: their options, the three ways to run, and saving."""

import argparse
import io
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NoReturn

import msgspec

from hushrules.app.options import add_study_options, study_and_tables
from hushrules.base.errors import InputError
from hushrules.base.meter import Meter
from hushrules.base.saving import Staging, check_folder, print_result, write_new
from hushrules.base.text import notify
from hushrules.privacy.statement import Disclosure
from hushrules.study.loading import check_party_count
from hushrules.study.settings import Study
from protocols.net.faults import Refusal
from protocols.net.seat import Seat
from protocols.running import arguments
from protocols.running.arguments import party_notice
from protocols.running.launcher import join_rehearsal, launch, launched_index

# A launcher never computes, so it imports neither NumPy nor MPyC.
if TYPE_CHECKING:
    from hushrules.study.table import Table
    from protocols.shares.party import Party

TOO_FEW_HOLDERS = (
    "At least two parties must bring a table: with one, the result is that party's own, opened "
    "to all. Give --data to another party, or use `hushrules mine` on the one table."
)


@dataclass(frozen=True)
class Site:
    """What a job knows of the party that it runs as."""

    seat: Seat
    study: Study
    options: argparse.Namespace
    table: "Table"  # without rows, for a party that brings none
    has_table: bool

    @property
    def speaks_for_all(self) -> bool:
        """Whether to print and save the joint result. In a rehearsal only party 0 does."""
        return not launched_index()


@dataclass(frozen=True)
class Outcome:
    common: str  # the parties confirm that they hold the same
    printed: str = ""
    notice: str = ""
    files: dict[str, str] = field(default_factory=dict)  # for --out; they appear in this order
    # Work on private rows that can wait until the run is over, where no peer can time it.
    afterwards: Callable[[], None] = lambda: None


class Job(ABC):
    module: ClassVar[str]
    description: ClassVar[str]
    example_targets: ClassVar[tuple[str, ...]] = ()  # for the bundled example; default: all

    def add_options(self, parser: argparse.ArgumentParser) -> None:  # noqa: B027
        """Options beyond the shared ones."""

    @abstractmethod
    def file_names(self, parties: Sequence[int]) -> list[str]:
        """What these parties may save under --out, the ledger aside."""

    @abstractmethod
    def check(self, study: Study, options: argparse.Namespace) -> None:
        """Refuse, before any connection is made, a study that this job cannot run."""

    @abstractmethod
    def disclosure(self, study: Study) -> Disclosure: ...

    @abstractmethod
    async def run(self, party: "Party", site: Site) -> Outcome:
        """The protocol. `party.holders` are the parties that bring a table."""


class Parcel(msgspec.Struct):
    """What a launcher hands a child."""

    study: Study
    path: str | None = None
    table: bytes | None = None  # in place of a path, so that a data frame never touches the disk
    absent: frozenset[str] = frozenset()


def main(job: Job) -> NoReturn:
    options = _parser(job).parse_args()
    if not (options.study or options.data or options.target):
        options.target = list(job.example_targets)
    arguments.exit_after(lambda: _dispatch(job, options))


def _parser(job: Job) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        f"python -m {job.module}", description=job.description, allow_abbrev=False
    )
    add_study_options(
        parser, "this party's table or site file; in a rehearsal, one for each holder"
    )
    arguments.add_party_options(parser)
    network = parser.add_argument_group("separate machines, for a study with [[parties]]")
    network.add_argument("--key", type=Path, metavar="FILE", help="this party's private key")
    network.add_argument(
        "--listen", metavar="HOST:PORT", help="where to listen, if not at the study's address"
    )
    network.add_argument(
        "--test-connection", action="store_true",
        help="only connect and compare the studies; needs no data and opens nothing",
    )  # fmt: skip
    job.add_options(parser)
    return parser


def _dispatch(job: Job, options: argparse.Namespace) -> None:
    if (index := launched_index()) is not None:
        seat, packed = join_rehearsal(index, options.timeout)
        _run_party(job, options, seat, msgspec.msgpack.decode(packed, type=Parcel))
    elif options.index is None:
        _rehearse(job, options)
    else:
        _join(job, options)


def _rehearse(job: Job, options: argparse.Namespace) -> None:
    if options.parties is None:
        raise InputError(
            "Say which parties to run: -M3 starts three on this machine, and -I INDEX takes part "
            "as one of a study's [[parties]]. See --help."
        )
    check_party_count(options.parties, "-M")
    _refuse_options(options, "a rehearsal", key="--key", listen="--listen", base_port="-B")
    if len(options.data) > options.parties:
        raise InputError(
            f"{len(options.data)} files for {options.parties} parties. "
            f"Each file needs a party of its own: use -M{len(options.data)}."
        )
    study, paths = study_and_tables(options)
    if len(paths) < 2 and not options.test_connection:
        raise InputError(TOO_FEW_HOLDERS)
    if study.parties:
        notify("This is a rehearsal on one machine, so the study's [[parties]] are not contacted.")
    _prepare(job, study, options, range(options.parties))
    parcels = [Parcel(study, str(path)) for path in paths]
    print_result(rehearse(job, sys.argv[1:], parcels, study, options.parties))


def rehearse(
    job: Job, argv: Sequence[str], holders: Sequence[Parcel], study: Study, parties: int
) -> str:
    """Start a process for each party, and return what they printed."""
    parcels = [*holders, *[Parcel(study)] * (parties - len(holders))]
    command = [sys.executable, "-m", job.module, *argv]
    return b"".join(launch(command, list(map(msgspec.msgpack.encode, parcels)))).decode()


def _join(job: Job, options: argparse.Namespace) -> None:
    if len(options.data) > 1:
        raise InputError("With -I, --data takes this party's one file. Leave out the others.")
    if options.data and not options.study:
        raise InputError(
            "With -I, --data needs --study, so that all parties read their tables alike. "
            "`hushrules init FILE` drafts one."
        )
    study, paths = study_and_tables(options)
    if not options.study:
        paths = paths[options.index : options.index + 1]
    _prepare(job, study, options, [options.index])
    if study.parties:
        _refuse_options(options, "a study with [[parties]]", base_port="-B")
        if options.parties not in (None, len(study.parties)):
            raise InputError(f"The study has {len(study.parties)} parties. Leave out -M.")
        if not options.key:
            raise InputError("A study with [[parties]] always uses TLS. Give this party's --key.")
        seat = arguments.network_seat(
            study.parties, options.index, options.key, options.listen, options.timeout
        )
    elif options.parties is None:
        raise InputError(
            "The study has no [[parties]]. Add them for separate machines, "
            "or give -M COUNT for terminals on this one."
        )
    else:
        _refuse_options(options, "a study without [[parties]]", key="--key", listen="--listen")
        seat = arguments.loopback_seat(options)
    _run_party(job, options, seat, Parcel(study, str(paths[0]) if paths else None))


def _refuse_options(options: argparse.Namespace, form: str, **flags: str) -> None:
    for name, flag in flags.items():
        if getattr(options, name) is not None:
            raise InputError(f"{flag} has no use in {form}. Leave it out, or see --help.")


def _prepare(job: Job, study: Study, options: argparse.Namespace, parties: Sequence[int]) -> None:
    job.check(study, options)
    if options.out and not options.test_connection:
        check_folder(options.out, ["ledger.jsonl", *job.file_names(parties)])


def _run_party(job: Job, options: argparse.Namespace, seat: Seat, parcel: Parcel) -> None:
    from protocols.running.session import take_part
    from protocols.shares.party import in_background

    study, meter = parcel.study, Meter()
    terms = {"the job": "a connection test" if options.test_connection else job.module}
    terms |= study.meaning()

    def load() -> Site:
        table = None if options.test_connection else _read(parcel)
        from hushrules.study.table import Table

        return Site(seat, study, options, table or Table.empty(study), table is not None)

    async def compute(party: "Party", site: Site) -> tuple[Outcome, str]:
        if options.test_connection:
            return Outcome("", _connection_report(site) if site.speaks_for_all else ""), ""
        await _agree_on_holders(party, site.has_table)
        outcome = await job.run(party, site)
        ledger = {"ledger.jsonl": party.ledger.to_jsonl()} if site.speaks_for_all else {}
        if options.out:
            await in_background(lambda: staging.write(ledger | outcome.files))
        return outcome, outcome.common

    openings = job.disclosure(study).openings
    with Staging(options.out) as staging, nullcontext() if launched_index() else meter.reporting():
        outcome = take_part(seat, terms, openings, meter, load, compute)
    print_result(outcome.printed)
    if outcome.notice:
        party_notice(outcome.notice)
    outcome.afterwards()
    if options.cost:
        write_new(Path(f"{options.cost}.{seat.index}"), meter.to_json())


def _read(parcel: Parcel) -> "Table | None":
    if parcel.table is not None:
        import numpy as np

        from hushrules.study.table import Table

        stream = io.BytesIO(parcel.table)
        return Table({name: np.load(stream) for name in parcel.study.columns}, parcel.absent)
    if parcel.path is None:
        return None
    from hushrules.reading.reader import read_table

    table = read_table(Path(parcel.path), parcel.study)
    for notice in table.notices:
        party_notice(notice)
    return table


def table_parcel(study: Study, table: "Table") -> Parcel:
    import numpy as np

    stream = io.BytesIO()
    for values in table.columns.values():
        np.save(stream, values)
    return Parcel(study, table=stream.getvalue(), absent=table.absent)


async def _agree_on_holders(party: "Party", has_table: bool) -> None:
    brings = await party.announce("holders", "whether each party brings a table", has_table, 2)
    party.holders = [index for index in range(party.count) if brings[index]]
    if len(party.holders) < 2:
        raise Refusal(TOO_FEW_HOLDERS)


def _connection_report(site: Site) -> str:
    links = "with mutual TLS 1.3" if site.seat.credentials else "on loopback"
    return (
        f"All {len(site.seat.addresses)} parties are connected {links} and hold the same study.\n"
        f"Fingerprint: {site.study.fingerprint()}\n"
    )
