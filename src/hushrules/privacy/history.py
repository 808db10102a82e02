"""A site's memory of its runs, so that two results cannot be subtracted to show a few rows."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
from msgspec.structs import replace

from hushrules.base.documents import read_text
from hushrules.base.errors import InputError
from hushrules.base.saving import CannotSave
from hushrules.base.spelling import name_key, value_key
from hushrules.base.text import composed, counted, joined_lines
from hushrules.privacy.row_digest import Digest, column_keys, digest_rows, rows_apart
from hushrules.study.parts import Parts
from hushrules.study.question import cohort_texts
from hushrules.study.settings import Study

ID_BITS = 48
# A threshold is held against exact sums, so each new one tells a bit, and a series tells a count.
_FREE_THRESHOLDS = 3
# Each target's counts have narrow steps, and those of several interlock as in one run's rules.
_FREE_TARGETS = 2


class Question(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a study asks beyond its columns. Wording is no part of the digests."""

    cohort: str = ""  # a digest of its criteria, and of the dates behind each duration
    hypotheses: str = ""  # a digest
    unmined: tuple[str, ...] = ()  # these relate two studies whose durations have new names
    criteria: tuple[str, ...] = ()  # in words, for the operator
    refused: bool = False  # by the gate, which told everyone a bit about the cohort's rows

    @classmethod
    def of(cls, study: Study) -> "Question":
        needed = study.needed_columns
        cohort: dict[str, object] = {
            f"days {name_key(name)}": [*map(name_key, column.days_between)]
            for name, column in needed.items()
            if column.days_between
        }
        for name, criterion in study.cohort.items():
            # What `other` gathers depends on all the values that are listed.
            values = (criterion.values, needed[name].categories)
            keys = [sorted(map(value_key, some)) for some in values]
            cohort[f"keep {name_key(name)}"] = [[end + 0.0 for end in criterion.bounds], keys]
        hypotheses = sorted(
            [sorted(map(_term_key, h.conditions)), [_term_key(h.target)]] for h in study.hypotheses
        )
        return cls(
            _digest(cohort) if cohort else "",
            _digest(hypotheses) if hypotheses else "",
            tuple(name_key(name) for name in needed if name in study.unmined),
            cohort_texts(study),
        )


def _term_key(term: tuple[str, str]) -> tuple[str, str]:
    return name_key(term[0]), value_key(term[1])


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
    question: Question | msgspec.UnsetType = msgspec.UNSET
    table: Digest
    target_columns: tuple[str, ...]
    knowing: dict[str, Digest]  # for each column with gaps, the rows that know it

    @classmethod
    def of(cls, job: str, study: Study, table: Parts, key: Path, approved: str) -> "Run":
        secret = "".join(read_text(key).split()).encode()
        whole, knowing = digest_rows(study, table, secret)
        partition = study.mining.partition
        is_scorecard = job == "collaborate" and study.collaboration.method == "scorecard"
        has_terms = job == "mine" or is_scorecard
        knots = {
            name_key(name): column.knots + column.tails or partition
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
            thresholds=_digest(msgspec.to_builtins([study.mining, study.inference, study.privacy])),
            question=Question.of(study),
            table=whole,
            target_columns=tuple(map(name_key, study.target_columns)),
            knowing=knowing,
        )

    @property
    def asked(self) -> Question:
        return self.question or Question()

    def as_refused(self) -> "Run":
        return replace(self, question=replace(self.asked, refused=True))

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
    """Kept beside the key, a line of JSON for each run that passed the gate.

    A run with a cohort is also kept if the gate refused it without this site's objection.
    """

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
                f"{run.time:%Y-%m-%d %H:%M} UTC  {run.job} {run.study}"
                + " (refused)" * run.asked.refused,
                f"  targets: {', '.join(run.targets)}",
                *(f"  cohort: {criterion}" for criterion in run.asked.criteria),
                f"  {counted(run.table.rows, 'row')} here; tables at {', '.join(run.holders)}",
                f"  fingerprint {run.fingerprint}",
                *([f"  approved: {run.approved}"] if run.approved else []),
            ]
        return joined_lines([f"{self.path}: {counted(len(runs), 'run')}", *lines])


def review(new: Run, history: Sequence[Run]) -> Review:
    names = {*new.columns, *new.asked.unmined}
    tried = [run for run in reversed(history) if names & {*run.columns, *run.asked.unmined}]
    related = [run for run in tried if not run.asked.refused]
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
    # A series of refusals would find the cohort that has just enough rows, so those count too.
    question = _new_cohort(new, comparable or related or tried) or _new_question(
        new, related, comparable
    )
    if near and not same:
        return Review(f"{question} {_near(near[0], new)}".lstrip())
    # Under other columns or another key, only the numbers of rows can be compared.
    alike = [run for run in related if run.layout != new.layout and _as_many_rows(run, new)]
    if alike and comparable and not same:
        return Review(
            f"{question} It has about as many rows as in {alike[0].label}, which had other columns "
            "or another key, so it cannot tell whether only a few have changed.".lstrip()
        )
    unless_repeat = ""
    if same:
        unless_repeat = f"Its rows are those of {same[0].label}, " + (
            "so it objects if another site's rows have changed since."
            if ids
            else "but other sites now bring the tables."
        )
    return Review(question or _probing(new, same), unless_repeat, ids)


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
    targets = {frozenset(run.target_columns) for run in same if run.job == new.job}
    if frozenset(new.target_columns) not in targets and len(targets) >= _FREE_TARGETS:
        return (
            f"These rows have been used with {len(targets)} other targets, and the counts for "
            "several targets together can narrow a small one down to the row. Rather than a "
            "series, approve one run with all the targets, which has wider steps."
        )
    tried = {run.thresholds for run in same if run.job == new.job}
    if new.thresholds in tried or len(tried) < _FREE_THRESHOLDS:
        return ""
    return (
        f"These rows have been mined with {len(tried)} other settings under [mining] or [privacy], "
        "and a series of thresholds can narrow a rounded count down to the row."
    )


def _new_cohort(new: Run, earlier: Sequence[Run]) -> str:
    if not earlier or any(run.asked.cohort == new.asked.cohort for run in earlier):
        return ""
    return (
        f"The study's cohort, or the dates behind a duration, have changed since {earlier[0].label}"
        ", and two cohorts can differ by one person."
    )


def _on_its_cohort(new: Run, runs: list[Run]) -> list[Run]:
    """What was approved for one cohort is not thereby approved for another that has run."""
    return [run for run in runs if run.asked.cohort == new.asked.cohort] or runs


def _new_question(new: Run, related: Sequence[Run], comparable: Sequence[Run]) -> str:
    """Never depends on the rows: a refusal that did would be a test for one person."""
    if related and not comparable:
        return f"The study's columns or this key have changed since {related[0].label}."
    if comparable and all(run.min_rows != new.min_rows for run in comparable):
        return (
            f"min_rows has changed since {comparable[0].label}, which shifts every count's steps."
        )
    knotted = _on_its_cohort(new, [run for run in comparable if run.knots and new.knots])
    if knotted and all(run.knots != new.knots for run in knotted):
        return f"The study's knots have changed since {knotted[0].label}."
    mined = _on_its_cohort(new, [run for run in comparable if run.job == new.job == "mine"])
    if mined and all(run.asked.hypotheses != new.asked.hypotheses for run in mined):
        return f"The study's hypotheses have changed since {mined[0].label}."
    models = _on_its_cohort(new, [r for r in comparable if r.job == new.job == "collaborate"])
    if models and all(run.training != new.training for run in models):
        return (
            f"The label, the method or its settings have changed since {models[0].label}, or "
            "the order of the study's columns or values has, so the two models together "
            "would say more about the rows than one may."
        )
    return ""
