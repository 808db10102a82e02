"""What `mine` and `collaborate` share: their options, and the three ways to run."""

import argparse
import sys
from collections.abc import Sequence
from typing import Any, NoReturn, TypeVar

import msgspec

from hushrules.app.options import add_study_options, chosen_study, table_paths
from hushrules.base.errors import InputError
from hushrules.base.saving import check_folder, print_result
from hushrules.base.text import notify, printable
from hushrules.study.loading import check_party_count
from hushrules.study.settings import Study
from protocols.net.seat import Seat
from protocols.running import arguments, launcher
from protocols.running.job import Job, Parcel

T = TypeVar("T")

_NETWORK_OPTIONS = {"key": "--key", "listen": "--listen", "approve": "--approve"}


def main(job: Job[Any]) -> NoReturn:
    options = _parser(job).parse_args()
    arguments.exit_after(lambda: _dispatch(job, options))


def _parser(job: Job[Any]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        f"python -m {job.module}", description=job.description, allow_abbrev=False
    )
    add_study_options(
        parser, "this party's table or site file; in a rehearsal, one for each holder"
    )
    arguments.add_party_options(parser)
    arguments.add_engine_option(parser)
    network = parser.add_argument_group("separate machines, for a study with [[parties]]")
    arguments.add_key_options(network)
    network.add_argument(
        "--approve", type=_reason, metavar="REASON",
        help="take part although this site's history objects, and record this reason in it",
    )  # fmt: skip
    network.add_argument(
        "--test-connection", action="store_true",
        help="only connect and compare the studies; needs no data and opens nothing",
    )  # fmt: skip
    job.add_options(parser)
    return parser


def _reason(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("give a reason, which the history keeps")
    return printable(text)


def _dispatch(job: Job[Any], options: argparse.Namespace) -> None:
    if (index := launcher.launched_index()) is not None:
        seat, packed = launcher.join_rehearsal(index, options.timeout)
        _take_seat(job, options, seat, msgspec.msgpack.decode(packed, type=Parcel))
    elif options.index is None:
        _rehearse(job, options)
    else:
        _join(job, options)


def _rehearse(job: Job[Any], options: argparse.Namespace) -> None:
    if options.parties is None:
        raise InputError(
            "Say which parties to run: -M3 starts three on this machine, and -I INDEX takes part "
            "as one of a study's [[parties]]. See --help."
        )
    check_party_count(options.parties, "-M")
    _refuse_options(options, "a rehearsal", **_NETWORK_OPTIONS, base_port="-B")
    paths = table_paths(options)
    if len(paths) > options.parties:
        raise InputError(
            f"{len(paths)} files for {options.parties} parties. "
            f"Each file needs a party of its own: use -M{len(paths)}."
        )
    study = chosen_study(options, job.name, options.data)
    if len(paths) < 2 and not options.test_connection:
        raise InputError(arguments.TOO_FEW_HOLDERS)
    options.data = paths
    if study.parties:
        notify("This is a rehearsal on one machine, so the study's [[parties]] are not contacted.")
    _prepare(job, study, options, range(options.parties))
    parcels = [Parcel(study, str(path)) for path in paths]
    values = rehearse(job, sys.argv[1:], parcels, study, options.parties, options.timeout)
    if options.test_connection:
        _report_connection(study, options.parties, "on loopback")
    else:
        job.show(values, study, options)


def rehearse(
    job: Job[T],
    argv: Sequence[str],
    holders: Sequence[Parcel],
    study: Study,
    parties: int,
    timeout: float = arguments.DEFAULT_TIMEOUT,
) -> list[T]:
    """Start a process for each party, and return their values."""
    parcels = map(msgspec.msgpack.encode, [*holders, *[Parcel(study)] * (parties - len(holders))])
    values = launcher.launch([sys.executable, "-m", job.module, *argv], list(parcels), timeout)
    return [msgspec.json.decode(value, type=job.value_type()) for value in values if value]


def _join(job: Job[Any], options: argparse.Namespace) -> None:
    if len(options.data) > 1:
        raise InputError("With -I, --data takes this party's one file. Leave out the others.")
    if options.data and not (options.study or options.example):
        raise InputError(
            "With -I, --data needs --study, so that all parties read their tables alike. "
            "`hushrules init FILE` drafts one."
        )
    paths = options.data or table_paths(options)[options.index : options.index + 1]
    study, options.data = chosen_study(options, job.name, options.data), paths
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
        _refuse_options(options, "a study without [[parties]]", **_NETWORK_OPTIONS)
        seat = arguments.loopback_seat(options)
    _take_seat(job, options, seat, Parcel(study, str(paths[0]) if paths else None))


def _refuse_options(options: argparse.Namespace, form: str, **flags: str) -> None:
    for name, flag in flags.items():
        if getattr(options, name) is not None:
            raise InputError(f"{flag} has no use in {form}. Leave it out, or see --help.")


def _prepare(
    job: Job[Any], study: Study, options: argparse.Namespace, parties: Sequence[int]
) -> None:
    job.check(study, options)
    if options.out and not options.test_connection:
        check_folder(options.out, ["ledger.jsonl", *job.file_names(parties)])


def _take_seat(job: Job[Any], options: argparse.Namespace, seat: Seat, parcel: Parcel) -> None:
    from protocols.running import participant  # a launcher never computes, so it needs no MPyC

    study, is_launched = parcel.study, launcher.launched_index() is not None
    if not options.test_connection:
        done = (
            launcher.hand_over if is_launched else lambda value: job.show([value], study, options)
        )
        participant.run_party(job, options, seat, parcel, done)
        return
    participant.only_connect(seat, parcel, options.engine)
    if is_launched:
        launcher.tell_launcher(launcher.Done())
    else:
        links = "with mutual TLS 1.3" if seat.credentials else "on loopback"
        _report_connection(study, len(seat.addresses), links)


def _report_connection(study: Study, parties: int, links: str) -> None:
    print_result(
        f"All {parties} parties are connected {links} and hold the same study.\n"
        f"Fingerprint: {study.fingerprint()}\n"
    )
