"""A secure rehearsal from Python."""

from collections.abc import Sequence

import msgspec

from hushrules.api import StudyLike, resolve_study
from hushrules.errors import InputError
from hushrules.limits import MIN_PARTIES
from hushrules.reading import read_table
from hushrules.result import Result
from hushrules.study_file import check_party_count
from hushrules.text import notify
from hushrules.workload import too_large
from protocols import command
from protocols.mine import MiningJob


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
    if not isinstance(tables, list | tuple):
        raise InputError("Give rehearse a list of tables, one for each party that holds data.")
    parties = max(len(tables), MIN_PARTIES) if parties is None else parties
    check_party_count(parties, "parties")
    if len(tables) < 2:
        raise InputError(command.TOO_FEW_HOLDERS)
    if len(tables) > parties:
        raise InputError(f"{len(tables)} tables need as many parties. Raise or leave out parties.")
    resolved = resolve_study(study, tables, target)
    if problem := too_large(resolved):
        raise InputError(problem)
    parcels = []
    for table in (read_table(source, resolved) for source in tables):
        for notice in table.notices:
            notify(notice)
        parcels.append(command.table_parcel(resolved, table))
    printed = command.rehearse(MiningJob(), ["--json"], parcels, resolved, parties)
    return msgspec.json.decode(printed, type=Result)
