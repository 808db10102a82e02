"""What `mine` and `collaborate` share: their options, and the three ways to run."""

import argparse
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, NoReturn, TypeVar

import msgspec

from hushrules.app.options import add_study_options, chosen_study, table_paths
from hushrules.base.documents import suggestion
from hushrules.base.errors import InputError
from hushrules.base.progress import hiding_progress, showing_progress
from hushrules.base.saving import check_folder, print_result
from hushrules.base.spelling import name_key
from hushrules.base.text import counted, notify, printable
from hushrules.study.members import check_party_count, check_site_count
from hushrules.study.settings import Study
from protocols.net.seat import FIRST_SITE, Seat, file_label
from protocols.running import arguments, launcher
from protocols.running.job import Job, Parcel

T = TypeVar("T")

_NETWORK_OPTIONS = {name: f"--{name}" for name in ("key", "listen", "approve", "proxy")}


def main(job: Job[Any]) -> NoReturn:
    options = _parser(job).parse_args()
    arguments.exit_after(lambda: _dispatch(job, options))


def _parser(job: Job[Any]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        f"python -m {job.module}", description=job.description, allow_abbrev=False
    )
    add_study_options(
        parser, "this process's table or site file; in a rehearsal, one for each holder"
    )
    arguments.add_party_options(parser)
    arguments.add_engine_option(parser)
    network = parser.add_argument_group("separate machines, for a study with [[parties]]")
    arguments.add_key_options(network)
    arguments.add_site_options(network)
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
        with showing_progress() if seat.number == 0 else nullcontext():
            _take_seat(job, options, seat, msgspec.msgpack.decode(packed, type=Parcel))
        return
    with showing_progress():
        (_rehearse if options.index is None and options.site is None else _join)(job, options)


def _rehearse(job: Job[Any], options: argparse.Namespace) -> None:
    if options.parties is None:
        raise InputError(
            "Say which parties to run: -M3 starts three on this machine, -I INDEX takes part as "
            "one of a study's [[parties]], and --site NAME as one of its [[sites]]. See --help."
        )
    check_party_count(options.parties, "-M")
    _refuse_options(options, "a rehearsal", **_NETWORK_OPTIONS, base_port="-B")
    paths = table_paths(options)
    sites = rehearsed_sites(len(paths), options.parties, "--data")
    study = chosen_study(options, job.name, options.data)
    if len(paths) < 2 and not options.test_connection:
        raise InputError(arguments.TOO_FEW_HOLDERS)
    options.data = paths
    if study.parties:
        notify("This is a rehearsal on one machine, so the study's [[parties]] are not contacted.")
    everyone = [*range(FIRST_SITE, FIRST_SITE + sites), *range(options.parties)]
    _prepare(job, study, options, everyone, sites)
    parcels = [Parcel(study, str(path)) for path in paths]
    values = rehearse(job, sys.argv[1:], parcels, study, options.parties, options.timeout)
    if options.test_connection:
        _report_connection(study, options.parties, sites, "on loopback")
    else:
        job.show(values, study, options)


def rehearsed_sites(tables: int, parties: int, where: str) -> int:
    """With more tables than parties, each is a site that only dials out."""
    check_site_count(tables, where)
    return tables if tables > parties else 0


def rehearse(
    job: Job[T],
    argv: Sequence[str],
    holders: Sequence[Parcel],
    study: Study,
    parties: int,
    timeout: float = arguments.DEFAULT_TIMEOUT,
) -> list[T]:
    """Start a process for each party and site, and return their values, the holders' first."""
    sites = rehearsed_sites(len(holders), parties, "tables")
    others = [Parcel(study)] * (sites + parties - len(holders))
    parcels = list(map(msgspec.msgpack.encode, [*holders, *others]))
    with hiding_progress():  # the first process shows its own
        values = launcher.launch([sys.executable, "-m", job.module, *argv], parcels, timeout, sites)
    return [msgspec.json.decode(value, type=job.value_type()) for value in values if value]


def _join(job: Job[Any], options: argparse.Namespace) -> None:
    form = "-I" if options.site is None else "--site"
    if len(options.data) > 1:
        raise InputError(f"With {form}, --data takes this party's one file. Leave out the others.")
    if options.data and not (options.study or options.example):
        raise InputError(
            f"With {form}, --data needs --study, so that all parties read their tables alike. "
            "`hushrules init FILE` drafts one."
        )
    study = chosen_study(options, job.name, options.data)
    if options.site is not None:
        options.index = FIRST_SITE + _find_site(study, options)
    options.data = paths = options.data or table_paths(options)[options.index : options.index + 1]
    _prepare(job, study, options, [options.index], len(study.sites))
    if study.parties:
        _refuse_options(options, "a study with [[parties]]", base_port="-B")
        if options.parties not in (None, len(study.parties)):
            raise InputError(f"The study has {len(study.parties)} parties. Leave out -M.")
        if not options.key:
            raise InputError("A study with [[parties]] always uses TLS. Give this party's --key.")
        seat = arguments.network_seat(study.parties, study.sites, options)
    elif options.parties is None:
        raise InputError(
            "The study has no [[parties]]. Add them for separate machines, "
            "or give -M COUNT for terminals on this one."
        )
    else:
        _refuse_options(options, "a study without [[parties]]", **_NETWORK_OPTIONS)
        seat = arguments.loopback_seat(options)
    _take_seat(job, options, seat, Parcel(study, str(paths[0]) if paths else None))


def _find_site(study: Study, options: argparse.Namespace) -> int:
    _refuse_options(options, "a site that only dials out", index="-I", listen="--listen")
    names = [site.name for site in study.sites]
    if not names:
        raise InputError("--site needs a --study with [[sites]]. A computing party gives -I.")
    if (key := name_key(options.site)) not in map(name_key, names):
        hint = suggestion(options.site, names)
        raise InputError(f'--site: the study has no site "{options.site}". {hint}')
    if not (options.data or options.test_connection):
        raise InputError("A site brings a table. Give it with --data.")
    return [*map(name_key, names)].index(key)


def _refuse_options(options: argparse.Namespace, form: str, **flags: str) -> None:
    for name, flag in flags.items():
        if getattr(options, name) is not None:
            raise InputError(f"{flag} has no use in {form}. Leave it out, or see --help.")


def _prepare(
    job: Job[Any], study: Study, options: argparse.Namespace, indices: Sequence[int], sites: int
) -> None:
    if sites:
        job.check_for_sites(study)
    job.check(study, options)
    if options.out and not options.test_connection:
        check_folder(options.out, ["ledger.jsonl", *job.file_names(list(map(file_label, indices)))])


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
        _report_connection(study, len(seat.parties), len(seat.sites), links)


def _report_connection(study: Study, parties: int, sites: int, links: str) -> None:
    everyone = f"{parties} parties" + f" and {counted(sites, 'site')}" * bool(sites)
    print_result(
        f"All {everyone} are connected {links} and hold the same study.\n"
        f"Fingerprint: {study.fingerprint()}\n"
    )
