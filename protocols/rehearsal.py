"""A rehearsal from Python: real parties, each in a process of its own on this machine."""

from collections.abc import Sequence

import msgspec

from hushrules.app.api import StudyLike, read_tables, resolve_study
from hushrules.base.errors import InputError
from hushrules.base.limits import MIN_PARTIES
from hushrules.collaboration import task
from hushrules.collaboration.abstraction import find_transformer
from hushrules.collaboration.model import Model
from hushrules.collaboration.summary import PartyResult
from hushrules.mining.thesis.workload import too_large
from hushrules.rules.result import Result
from hushrules.study.loading import check_party_count
from hushrules.study.settings import Study
from protocols.collaborate import CollaborationJob
from protocols.mine import MiningJob
from protocols.running import command


class _Printed(msgspec.Struct):
    parties: list[PartyResult]


def rehearse(
    tables: Sequence[object],
    study: StudyLike = None,
    *,
    target: str | Sequence[str] = (),
    parties: int | None = None,
) -> Result:
    """Mine data frames or files securely, each in a process of its own on this machine.

    Parties beyond the tables hold no data. `study` and `target` are as for `hushrules.mine`.
    """
    _check_tables(tables)
    parties = _party_count(parties, len(tables))
    resolved = resolve_study(study, tables, target)
    if problem := too_large(resolved):
        raise InputError(problem)
    return msgspec.json.decode(_run(MiningJob(), [], tables, resolved, parties), type=Result)


def rehearse_collaboration(
    tables: Sequence[object],
    study: StudyLike = None,
    *,
    target: str | Sequence[str] = (),
    parties: int | None = None,
    abstraction: str | None = None,
) -> list[Model]:
    """For each table, the classifier that its party gets. The arguments are as for `rehearse`.

    The hub method adds a party to be the hub. Its terminals are other processes, so they import
    their transformer: give `abstraction` as "module:name".
    """
    _check_tables(tables)
    resolved = resolve_study(study, tables, target)
    task.check_study(resolved)
    if resolved.collaboration.method == "hub":
        parties = len(tables) + 1 if parties is None else parties
        task.check_hub_count(max(parties - len(tables), 0), "Leave out parties.")
    parties = _party_count(parties, len(tables))
    if not isinstance(abstraction, str | None):
        raise InputError(
            'Give abstraction as "module:name", for each terminal to import. '
            "hushrules.collaborate takes the transformer itself."
        )
    arguments = [f"--abstraction={abstraction}"] if abstraction else []
    find_transformer(resolved, abstraction)
    printed = _run(CollaborationJob(), arguments, tables, resolved, parties)
    results = msgspec.json.decode(printed, type=_Printed).parties
    return [result.model for result in results[: len(tables)] if result.model]


def _check_tables(tables: Sequence[object]) -> None:
    if not isinstance(tables, list | tuple):
        raise InputError("Give rehearse a list of tables, one for each party that holds data.")
    if len(tables) < 2:
        raise InputError(command.TOO_FEW_HOLDERS)


def _party_count(parties: int | None, tables: int) -> int:
    parties = max(tables, MIN_PARTIES) if parties is None else parties
    check_party_count(parties, "parties")
    if tables > parties:
        raise InputError(f"{tables} tables need as many parties. Raise or leave out parties.")
    return parties


def _run(
    job: command.Job, arguments: list[str], tables: Sequence[object], study: Study, parties: int
) -> str:
    parcels = [command.table_parcel(study, table) for table in read_tables(tables, study)]
    return command.rehearse(job, ["--json", *arguments], parcels, study, parties)
