"""The Python API. Wherever a table is asked for, a data frame or a file will do."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import replace

from hushrules.app.options import drafted_study
from hushrules.base.documents import read_json
from hushrules.base.errors import InputError
from hushrules.base.meter import Meter
from hushrules.base.progress import showing_progress
from hushrules.base.saving import PrivateText, write_new
from hushrules.base.text import notify
from hushrules.collaboration.hub_run import TerminalInputs
from hushrules.collaboration.model import Model
from hushrules.collaboration.model_file import model_from
from hushrules.collaboration.reference import hub_reference, sums_reference
from hushrules.collaboration.task import check_study
from hushrules.describing.job import describe_tables
from hushrules.describing.table_one import TableOne, table_from
from hushrules.mining.job import mine_tables
from hushrules.mining.workload import check_clear_size
from hushrules.report.files import RULE_FIELDS, rule_records
from hushrules.rules.result import Result, result_from
from hushrules.rules.similarity import Difference, compare_rules
from hushrules.statistics.units import one_sided_notices
from hushrules.study.loading import load_study, parse_study
from hushrules.study.parts import Parts
from hushrules.study.settings import Study

# Only what reads a table needs polars, which is slow to import.
if TYPE_CHECKING:
    import polars as pl

    from hushrules.app.applying import Answers

PathLike = str | os.PathLike[str]
StudyLike = Study | Mapping[str, Any] | PathLike | None


@showing_progress()
def mine(tables: object, study: StudyLike = None, *, target: str | Sequence[str] = ()) -> Result:
    """Mine a table, or a list of tables pooled, in the clear.

    `study` is a Study, a study file, or its contents as a dictionary. Without one, it is drafted
    from the tables. `target` replaces the study's targets.
    """
    sources = _listed(tables, "to mine")
    resolved = resolve_study(study, sources, target, "mine")
    check_clear_size(resolved)
    return mine_sources(sources, resolved)


def mine_sources(sources: Sequence[object], study: Study, meter: Meter | None = None) -> Result:
    tables = read_tables(sources, study)
    result = mine_tables(study, tables, meter)
    for index, table in enumerate(tables):
        for notice in one_sided_notices(study, table, result.columns):
            notify(f"Table {index}: {notice}")
    return result


@showing_progress()
def describe(tables: object, study: StudyLike = None, *, target: str = "") -> TableOne:
    """Table 1 of a table, or of a list of tables pooled, in the clear.

    It is split by the study's target, or by `target`, if that is one category.
    """
    sources = _listed(tables, "to describe")
    resolved = resolve_study(study, sources, [target] if target else [], "describe")
    return describe_tables(resolved, read_tables(sources, resolved))


@showing_progress()
def collaborate(
    tables: object,
    study: StudyLike = None,
    *,
    target: str | Sequence[str] = (),
    abstraction: object = None,
    first_anchors: object = None,
    second_anchors: object = None,
    seed: int | None = None,
) -> list[Model]:
    """For each table, the classifier that its party would get, worked out in the clear.

    `study` and `target` are as for `mine`; the one target is the label. The rest is for the hub
    method: a scikit-learn transformer in place of principal axes, tables in place of the random
    anchor sets, and a seed in place of the system's randomness.
    """
    sources = _listed(tables, "to learn from")
    resolved = resolve_study(study, sources, target, "collaborate")
    check_study(resolved)
    inputs = TerminalInputs.read(resolved, abstraction, (first_anchors, second_anchors))
    read = read_tables(sources, resolved)
    if resolved.collaboration.method != "hub":
        return [sums_reference(resolved, read)] * len(read)
    return [*hub_reference(resolved, read, np.random.default_rng(seed), inputs)]


def _listed(tables: object, purpose: str) -> list[object]:
    sources = list(tables) if isinstance(tables, list | tuple) else [tables]
    if not sources:
        raise InputError(f"Give at least one table {purpose}.")
    return sources


def read_tables(sources: Sequence[object], study: Study) -> list[Parts]:
    from hushrules.reading.reader import read_parts

    tables = [read_parts(source, study) for source in sources]
    for notice in (notice for table in tables for notice in table.notices):
        notify(notice)
    return tables


def resolve_study(
    study: StudyLike, sources: Sequence[object], target: str | Sequence[str], job: str
) -> Study:
    targets = [target] if isinstance(target, str) else list(target)
    if study is None:
        study = drafted_study(sources, targets)
    elif isinstance(study, Mapping):
        study = parse_study(study)
    elif not isinstance(study, Study):
        study = load_study(study)
    return study.with_targets(targets or study.targets).read_by(job)


def to_frame(result: Result) -> "pl.DataFrame":
    """The rules as a polars data frame, with the columns of rules.csv."""
    import polars as pl

    return pl.DataFrame(rule_records(result), RULE_FIELDS, orient="row")


@showing_progress()
def predict(
    result: Result | Model,
    table: object,
    target: str | None = None,
    *,
    threshold: float | str | None = None,
    carry: str | Sequence[str] = (),
) -> "Answers":
    """Answers for each row of `table`. `target` is needed if the result has several.

    For a model, `threshold` is the probability from which a class is predicted, as in "yes=0.05".
    `carry` names columns of `table` to copy into the answers, such as an ID.
    """
    from hushrules.app.applying import Question, apply

    names = [carry] if isinstance(carry, str) else carry
    return apply(result, table, Question(target, threshold, names))


def compare(first: Result, second: Result, *, min_similarity: float | None = None) -> Difference:
    """How two results' rules differ, by the first one's [comparison] settings."""
    settings = first.settings.comparison
    if min_similarity is not None:
        if not 0 <= min_similarity <= 1:
            raise InputError(f"The least similarity is {min_similarity}. Use a value from 0 to 1.")
        settings = replace(settings, min_similarity=min_similarity)
    return compare_rules(first.rules, second.rules, settings)


def save(result: Result | Model | TableOne, path: PathLike, *, overwrite: bool = False) -> None:
    """Write rules, a model or Table 1 as JSON. Only `overwrite` replaces a file."""
    text = result.to_json()
    write_new(Path(path), PrivateText(text) if isinstance(result, Model) else text, overwrite)


def load(path: PathLike) -> Result | Model | TableOne:
    """Read a saved rules.json, model.json or table1.json."""
    document = read_json(Path(path), "a rules.json or model.json written by hushrules")
    if "groups" in document:
        return table_from(document, Path(path))
    if "rules" in document or not {"kind", "anchors"} & document.keys():
        return result_from(document, Path(path))
    return model_from(document, Path(path))
