"""A site's memory of its runs, so that two results cannot be subtracted to show a few rows."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from hushrules.base.documents import read_text
from hushrules.base.errors import InputError
from hushrules.base.saving import CannotSave
from hushrules.base.spelling import name_key, value_key
from hushrules.base.text import composed, counted, joined_lines
from hushrules.privacy.row_digest import Digest, column_keys, digest_rows, rows_apart
from hushrules.study.parts import Parts
from hushrules.study.settings import Study

ID_BITS = 48
# A threshold is held against exact sums, so each new one tells a bit, and a series tells a count.
_FREE_THRESHOLDS = 3


class Run(msgspec.Struct, frozen=True, kw_only=True):
    """One line of a history. It holds no row."""

    format: Annotated[int, msgspec.Meta(le=1)] = 1
    time: datetime
    job: str
    study: str
    targets: tuple[str, ...]
    holders: tuple[str, ...] = ()
    approved: str = ""  # the operator's reason
    id: Annotated[int, msgspec.Meta(ge=0, lt=1 << ID_BITS)] = 0  # the same at all its parties
    fingerprint: str
    min_rows: int
    columns: tuple[str, ...]
    layout: str  # a digest of the key, columns and values; without the same, rows do not compare
    knots: str  # a digest of the study's own, and of how the others are found; empty without terms
    training: str = ""  # a digest of what else decides a model's equations
    thresholds: str | msgspec.UnsetType = msgspec.UNSET  # a digest of the search's settings
    table: Digest
    target_columns: tuple[str, ...]
    knowing: dict[str, Digest]  # for each column with gaps, the rows that know it

    @classmethod
    def of(cls, job: str, study: Study, table: Parts, key: Path, approved: str) -> "Run":
        secret = "".join(read_text(key).split()).encode()
        whole, knowing = digest_rows(study, table, secret)
        partition = study.mining.partition
        has_terms = job != "collaborate" or study.collaboration.method == "scorecard"
        knots = {
            name_key(name): column.knots or partition
            for name, column in study.columns.items()
            if column.is_number
        }
        return cls(
            time=datetime.now(UTC).replace(microsecond=0),
            job=job,
            study=study.name,
            targets=study.targets,
            approved=approved,
            fingerprint=study.fingerprint(),
            min_rows=study.privacy.min_rows,
            columns=tuple(column_keys(study)),
            layout=_digest([secret.hex(), column_keys(study)]),
            knots=_digest(knots) if has_terms else "",
            training=_digest(_training(study.read_by(job))),
            thresholds=_digest(msgspec.to_builtins([study.mining, study.inference])),
            table=whole,
            target_columns=tuple(map(name_key, study.target_columns)),
            knowing=knowing,
        )

    @property
    def label(self) -> str:
        return f"the run of {self.time:%Y-%m-%d %H:%M} UTC"


def _training(study: Study) -> object:
    """Anchors are drawn feature by feature, so their order, or one more of them, moves them all."""
    order = [(name_key(name), [*map(value_key, c.categories)]) for name, c in study.columns.items()]
    label, knots = [*map(name_key, study.target_columns)], [c.knots for c in study.columns.values()]
    settings = [study.collaboration, study.mining, study.privacy]
    return msgspec.to_builtins([label, settings, order, knots])


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


class Review(NamedTuple):
    """What a history says of a new run. It stays at the site, and each reason may be empty."""

    objection: str = ""  # whatever the other sites hold
    unless_repeat: str = ""  # void if every site has the rows that it had in one earlier run
    same_runs: Sequence[int] = ()  # those with this site's rows and these holders, latest first


class History:
    """Kept beside the key, a line of JSON for each run that passed the gate."""

    def __init__(self, key: Path) -> None:
        self.path = key.with_suffix(".history.jsonl")

    def runs(self) -> list[Run]:
        text = read_text(self.path) if self.path.exists() else ""
        try:
            return msgspec.json.Decoder(Run).decode_lines(text)
        except msgspec.DecodeError as error:
            raise InputError(
                f"{self.path} is damaged or from a newer release ({error}). Restore it, or remove "
                "the broken line. Without the file, this site forgets its earlier runs."
            ) from None

    def append(self, text: bytes) -> None:
        """With no text, this only makes sure that a run can be recorded."""
        try:
            with open(
                os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab"
            ) as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise CannotSave(f"{self.path}, the history beside the key", error) from None

    def record(self, run: Run) -> None:
        self.append(msgspec.json.encode(run) + b"\n")

    def __str__(self) -> str:
        lines = []
        for run in (runs := self.runs()):
            lines += [
                f"{run.time:%Y-%m-%d %H:%M} UTC  {run.job} {run.study}",
                f"  targets: {', '.join(run.targets)}",
                f"  {counted(run.table.rows, 'row')} here; tables at {', '.join(run.holders)}",
                f"  fingerprint {run.fingerprint}",
                *([f"  approved: {run.approved}"] if run.approved else []),
            ]
        return joined_lines([f"{self.path}: {counted(len(runs), 'run')}", *lines])


def review(new: Run, history: Sequence[Run]) -> Review:
    related = [run for run in reversed(history) if set(run.columns) & set(new.columns)]
    comparable = [run for run in related if run.layout == new.layout]
    apart = [rows_apart(run.table, new.table) for run in comparable]
    same = [run for run, rows in zip(comparable, apart, strict=True) if not rows]
    near = [
        run
        for run, rows in zip(comparable, apart, strict=True)
        if rows and min([rows, *_knowing_apart(run, new)]) < new.min_rows
    ]
    ids = [run.id for run in same if _holders(run) == _holders(new)]
    if new.approved:
        return Review(same_runs=ids)
    if near and not same:
        return Review(_near(near[0], new))
    # Under other columns or another key, only the numbers of rows can be compared.
    alike = [run for run in related if run.layout != new.layout and _as_many_rows(run, new)]
    if alike and comparable and not same:
        return Review(
            f"It has about as many rows as in {alike[0].label}, which had other columns or "
            "another key, so it cannot tell whether only a few have changed."
        )
    unless_repeat = ""
    if same:
        unless_repeat = f"Its rows are those of {same[0].label}, " + (
            "so it objects if another site's rows have changed since."
            if ids
            else "but other sites now bring the tables."
        )
    objection = _new_question(new, related, comparable) or _probing(new, same)
    return Review(objection, unless_repeat, ids)


def _knowing_apart(earlier: Run, new: Run) -> Iterator[int]:
    """Rows with a gap move none of that column's counts, so they must not pass for a large change.

    A target's rows must also change at all, unless it is one of several and few rows knew it.
    """
    targets = {*earlier.target_columns, *new.target_columns}
    for name in new.columns:
        before, now = (run.knowing.get(name, run.table) for run in (earlier, new))
        is_sole = (name,) in (earlier.target_columns, new.target_columns)
        is_main = is_sole or (name in targets and 2 * before.rows >= earlier.table.rows)
        if (apart := rows_apart(before, now)) or (is_main and now.rows):
            yield apart


def _holders(run: Run) -> set[str]:
    return set(map(composed, run.holders))


def _as_many_rows(earlier: Run, new: Run) -> bool:
    return abs(earlier.table.rows - new.table.rows) < new.min_rows


def _near(earlier: Run, new: Run) -> str:
    return (
        f"Its rows differ from {earlier.label} by fewer than {new.min_rows}, in all or among those "
        "that know one of its columns, so the two results together could describe those few."
    )


def _probing(new: Run, same: Sequence[Run]) -> str:
    tried = {run.thresholds for run in same if run.job == new.job}
    if new.thresholds in tried or len(tried) < _FREE_THRESHOLDS:
        return ""
    return (
        f"These rows have been mined with {len(tried)} other settings under [mining], and a series "
        "of thresholds can narrow a rounded count down to the row."
    )


def _new_question(new: Run, related: Sequence[Run], comparable: Sequence[Run]) -> str:
    """Never depends on the rows: a refusal that did would be a test for one person."""
    if related and not comparable:
        return f"The study's columns or this key have changed since {related[0].label}."
    if comparable and all(run.min_rows != new.min_rows for run in comparable):
        return (
            f"min_rows has changed since {comparable[0].label}, which shifts every count's steps."
        )
    knotted = [run for run in comparable if run.knots and new.knots]
    if knotted and all(run.knots != new.knots for run in knotted):
        return f"The study's knots have changed since {knotted[0].label}."
    models = [run for run in comparable if run.job == new.job == "collaborate"]
    if models and all(run.training != new.training for run in models):
        return (
            f"The label, the method or its settings have changed since {models[0].label}, or "
            "the order of the study's columns or values has, so the two models together "
            "would say more about the rows than one may."
        )
    return ""
