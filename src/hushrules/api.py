"""The Python API. Wherever a table is asked for, a data frame or a file will do."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from hushrules.errors import InputError
from hushrules.options import drafted_study
from hushrules.output import write_new
from hushrules.result import Result, load_result
from hushrules.similarity import Difference, compare_rules
from hushrules.study import Study
from hushrules.study_file import load_study, parse_study
from hushrules.text import notify

if TYPE_CHECKING:
    import polars as pl

    from hushrules.applying import Answers

PathLike = str | os.PathLike[str]
StudyLike = Study | Mapping[str, Any] | PathLike | None


def mine(tables: object, study: StudyLike = None, *, target: str | Sequence[str] = ()) -> Result:
    """Mine a table, or a list of tables pooled, in the clear.

    `study` is a Study, a study file, or its contents as a dictionary. Without one, it is drafted
    from the tables. `target` replaces the study's targets.
    """
    from hushrules.reading import read_table
    from hushrules.reference import mine_tables

    sources = list(tables) if isinstance(tables, list | tuple) else [tables]
    if not sources:
        raise InputError("Give at least one table to mine.")
    resolved = resolve_study(study, sources, target)
    read = [read_table(source, resolved) for source in sources]
    for notice in (notice for table in read for notice in table.notices):
        notify(notice)
    return mine_tables(resolved, read)


def resolve_study(
    study: StudyLike, sources: Sequence[object], target: str | Sequence[str]
) -> Study:
    targets = [target] if isinstance(target, str) else list(target)
    if study is None:
        study = drafted_study(sources, targets)
    elif isinstance(study, Mapping):
        study = parse_study(study)
    elif not isinstance(study, Study):
        study = load_study(study)
    return study.with_targets(targets or study.targets)


def to_frame(result: Result) -> "pl.DataFrame":
    """The rules as a polars data frame, with the columns of rules.csv."""
    import polars as pl

    from hushrules.render import RULE_FIELDS, rule_record

    numbers = ("fit", "p", "c", "base", "lift")
    schema = {name: pl.Float64 if name in numbers else pl.String for name in RULE_FIELDS}
    return pl.DataFrame(list(map(rule_record, result.rules)), schema, orient="row")


def predict(result: Result, table: object, target: str | None = None) -> "Answers":
    """Answers for each row of `table`. `target` is needed if the result has several."""
    from hushrules.applying import apply

    return apply(result, table, target)


def compare(first: Result, second: Result, *, min_similarity: float | None = None) -> Difference:
    """How two results' rules differ, by the first one's [comparison] settings."""
    settings = first.settings.comparison
    if min_similarity is not None:
        if not 0 <= min_similarity <= 1:
            raise InputError(f"The least similarity is {min_similarity}. Use a value from 0 to 1.")
        settings = replace(settings, min_similarity=min_similarity)
    return compare_rules(first.rules, second.rules, settings)


def save(result: Result, path: PathLike, *, overwrite: bool = False) -> None:
    """Write the result as JSON. An existing file is replaced only with `overwrite`."""
    write_new(Path(path), result.to_json(), overwrite)


def load(path: PathLike) -> Result:
    """Read a saved result."""
    return load_result(path)
