"""Answers for a table of new rows, and how good they are if it has the true column."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hushrules.base.errors import InputError
from hushrules.base.text import spreadsheet_cell
from hushrules.collaboration.model import Model
from hushrules.reading.reader import read_table
from hushrules.rules.prediction import answer, strengths
from hushrules.rules.result import Result
from hushrules.rules.rule import Rule, term_text
from hushrules.study.settings import Column, Study, find_column
from hushrules.study.table import Table, is_known
from hushrules.study.terms import ColumnTerms


@dataclass(frozen=True)
class Answers:
    """A row of `frame` for each row of the table, in order. A null is no answer, or no truth."""

    frame: pl.DataFrame  # row, predicted, rules' strength and rules or a model's score, actual
    remarks: tuple[str, ...] = ()

    @property
    def answered(self) -> float | None:
        """The share of rows that got an answer."""
        return _mean(self.frame["predicted"].is_not_null())

    @property
    def accuracy(self) -> float | None:
        """For a category: the share of right answers, among answered rows with a true value."""
        if "actual" not in self.frame or self.frame["predicted"].dtype != pl.String:
            return None
        return _mean(self.frame["predicted"] == self.frame["actual"])

    @property
    def mean_error(self) -> float | None:
        """For a number: the mean absolute error, among answered rows with a true value."""
        if "actual" not in self.frame or self.frame["predicted"].dtype == pl.String:
            return None
        return _mean((self.frame["predicted"] - self.frame["actual"]).abs())

    def notices(self) -> list[str]:
        answered = self.frame["predicted"].count()
        summary = f"Answered {answered:,} of {len(self.frame):,} rows ({self.answered or 0:.1%})."
        if self.accuracy is not None:
            summary += f" Accuracy on those with a true value: {self.accuracy:.1%}."
        if self.mean_error is not None:
            summary += f" Mean absolute error on those with a true value: {self.mean_error:.6g}."
        return [*self.remarks, summary]

    def to_csv(self) -> str:
        inert = []
        for column in self.frame.select(pl.col(pl.String)):
            texts = column.drop_nulls().unique().to_list()
            inert.append(column.replace(texts, [spreadsheet_cell(text) for text in texts]))
        return self.frame.with_columns(inert).write_csv()


def _mean(values: pl.Series) -> float | None:
    mean = values.cast(pl.Float64).mean()
    return mean if isinstance(mean, float) else None


def apply(result: Result | Model, source: object, target: str | None = None) -> Answers:
    """What a model, or a result's rules for `target`, say of each row of a file or data frame."""
    if isinstance(result, Model):
        return _apply_model(result, source, target)
    target = _choose_target(result, target)
    rules = [rule for rule in result.rules if rule.target[0] == target]
    needed = {name for rule in rules for name, _ in rule.conditions}
    study = Study(columns={name: _column(terms) for name, terms in result.columns.items()})
    table = read_table(source, study, optional=frozenset(result.columns) - needed, by_person=False)
    terms = result.columns[target]
    predicted, strength = answer(rules, target, result.columns, table)
    columns = {
        "row": table.row_numbers,
        "predicted": decoded(predicted, terms.values),
        "strength": pl.Series(np.where(strength > 0, strength.round(6), np.nan), nan_to_null=True),
        "rules": _fired(rules, result, table),
    }
    if target not in table.absent:
        columns["actual"] = decoded(table.columns[target], terms.values)
    remarks = () if rules else (f"The result has no rule for {target}.",)
    return Answers(pl.DataFrame(columns), (*table.notices, *remarks))


def _apply_model(model: Model, source: object, target: str | None) -> Answers:
    if target is not None and find_column(target, model.columns) != model.label:
        raise InputError(f"This model predicts {model.label}, not {target}. Leave out --target.")
    table = model.read(source)
    scores = model.table_scores(table)
    columns = {
        "row": table.row_numbers,
        "predicted": decoded(scores.argmax(axis=1), model.classes),
        "score": scores.max(axis=1).round(6),
    }
    if model.label not in table.absent:
        values = model.columns[model.label].as_study_column().categories
        columns["actual"] = decoded(table.columns[model.label], values)
    return Answers(pl.DataFrame(columns), table.notices)


def _choose_target(result: Result, target: str | None) -> str:
    targets = result.settings.targets
    if target is None and len(targets) > 1:
        raise InputError(f"Say what to predict with --target: one of {', '.join(targets)}.")
    name = find_column(target or targets[0], result.columns)
    if name not in targets:
        raise InputError(
            f"{name} was not a target of this run. Choose from {', '.join(targets)}, or mine again."
        )
    if not result.columns[name].names:
        raise InputError(f"{name} had too few known values to get terms, so it has no rules.")
    return name


def _column(terms: ColumnTerms) -> Column:
    if not terms.values:
        return Column("number")
    return Column("category", terms.values[: -1 if terms.other else None], terms.other)


def decoded(values: NDArray[Any], categories: tuple[str, ...]) -> pl.Series:
    """A Table's column as text or numbers, with null where it is missing."""
    if not categories:
        return pl.Series(values, nan_to_null=True)
    places = np.where(is_known(values), values, len(categories))
    return pl.Series([*categories, None], dtype=pl.String).gather(places)


def _fired(rules: list[Rule], result: Result, table: Table) -> pl.Series:
    fired = [
        pl.Series([None, f"{rule.premise} -> {term_text(rule.target)}"]).gather((s > 0).astype(int))
        for rule, s in zip(rules, strengths(rules, result.columns, table), strict=True)
    ]
    if not fired:
        return pl.Series([None] * table.rows, dtype=pl.String)
    joined = pl.concat_str(fired, separator="; ", ignore_nulls=True)
    return pl.select(joined.replace("", None)).to_series()
