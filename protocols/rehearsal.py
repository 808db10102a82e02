"""A rehearsal from Python: real parties, each in a process of its own on this machine."""

from collections.abc import Sequence
from typing import TypeVar

from hushrules.app.api import StudyLike, read_tables, resolve_study
from hushrules.base.errors import InputError
from hushrules.base.limits import MAX_PARTIES, MIN_PARTIES
from hushrules.collaboration import task
from hushrules.collaboration.abstraction import find_transformer
from hushrules.collaboration.model import Model
from hushrules.describing.table_one import TableOne
from hushrules.mining.workload import too_large
from hushrules.reading.sources import Origin
from hushrules.rules.result import Result
from hushrules.study.members import check_party_count, check_site_count
from hushrules.study.settings import Study
from hushrules.study.table import Table
from protocols.collaborate import CollaborationJob
from protocols.describe import DescribingJob
from protocols.mine import MiningJob
from protocols.running import command
from protocols.running.arguments import TOO_FEW_HOLDERS
from protocols.running.job import Job, Parcel

T = TypeVar("T")


def rehearse(
    tables: Sequence[object],
    study: StudyLike = None,
    *,
    target: str | Sequence[str] = (),
    parties: int | None = None,
) -> Result:
    """Mine data frames or files securely, each in a process of its own on this machine.

    Parties beyond the tables hold no data. With more tables than `parties`, or than nine, each
    is a site that only dials out. `study` and `target` are as for `hushrules.mine`.
    """
    resolved = _resolve(study, tables, target, "mine")
    if problem := too_large(resolved):
        raise InputError(problem)
    return _run(MiningJob(), [], tables, resolved, parties)[0]


def rehearse_description(
    tables: Sequence[object],
    study: StudyLike = None,
    *,
    target: str = "",
    parties: int | None = None,
) -> TableOne:
    """The joint Table 1. The arguments are as for `rehearse`."""
    resolved = _resolve(study, tables, [target] if target else [], "describe")
    return _run(DescribingJob(), [], tables, resolved, parties)[0]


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
    resolved = _resolve(study, tables, target, "collaborate")
    task.check_study(resolved)
    if resolved.collaboration.method == "hub":
        parties = len(tables) + 1 if parties is None else parties
        if parties < len(tables):
            CollaborationJob().check_for_sites(resolved)
        task.check_hub_count(parties - len(tables), "Leave out parties.")
    if not isinstance(abstraction, str | None):
        raise InputError(
            'Give abstraction as "module:name", for each terminal to import. '
            "hushrules.collaborate takes the transformer itself."
        )
    arguments = [f"--abstraction={abstraction}"] if abstraction else []
    find_transformer(resolved, abstraction)
    trainings = _run(CollaborationJob(), arguments, tables, resolved, parties)[: len(tables)]
    return [training.model for training in trainings if training.model]


def _resolve(study: StudyLike, tables: Sequence[object], target: Sequence[str], job: str) -> Study:
    if not isinstance(tables, list | tuple):
        raise InputError("Give rehearse a list of tables, one for each party that holds data.")
    if len(tables) < 2:
        raise InputError(TOO_FEW_HOLDERS)
    return resolve_study(study, tables, target, job)


def _run(
    job: Job[T], arguments: list[str], tables: Sequence[object], study: Study, parties: int | None
) -> list[T]:
    if parties is None:
        parties = len(tables) if MIN_PARTIES < len(tables) <= MAX_PARTIES else MIN_PARTIES
    check_party_count(parties, "parties")
    check_site_count(len(tables), "tables")
    parcels = [_parcel(table, study) for table in tables]
    return command.rehearse(job, arguments, parcels, study, parties)


def _parcel(source: object, study: Study) -> Parcel:
    """A party reads a pattern, a folder or whatever else may not fit in memory itself."""
    table = None if Origin.of(source, study).files else read_tables([source], study)[0]
    if not isinstance(table, Table):
        return Parcel(study, str(source))
    columns = [values.tobytes() for values in table.columns.values()]
    return Parcel(study, None, columns, table.absent)
