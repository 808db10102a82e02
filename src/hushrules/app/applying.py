"""Answers for a table of new rows, and how good they are if it has the true column."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hushrules.base.errors import InputError
from hushrules.base.saving import print_result
from hushrules.base.text import spreadsheet_cell
from hushrules.collaboration.model import Model
from hushrules.reading.reader import read_table
from hushrules.rules.phrases import Columns, term_text, terms_text
from hushrules.rules.prediction import answer, degrees, weighed_answer
from hushrules.rules.result import Result
from hushrules.rules.rule import Rule
from hushrules.study.settings import Column, Study, split_target, target_column
from hushrules.study.table import is_known
from hushrules.study.terms import ColumnTerms

_BLOCK_FIRINGS = 500_000  # rows times rules; the text of what fired is the bulk of the answers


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

    def to_csv(self, header: bool = True) -> str:
        inert = []
        for column in self.frame.select(pl.col(pl.String)):
            texts = column.drop_nulls().unique().to_list()
            inert.append(column.replace(texts, [spreadsheet_cell(text) for text in texts]))
        return self.frame.with_columns(inert).write_csv(include_header=header)


def _mean(values: pl.Series) -> float | None:
    mean = values.cast(pl.Float64).mean()
    return mean if isinstance(mean, float) else None


def apply(result: Result | Model, source: object, target: str | None = None) -> Answers:
    """What a model, or a result's rules for `target`, say of each row of a file or data frame."""
    blocks = list(_apply_in_blocks(result, source, target))
    return Answers(pl.concat(block.frame for block in blocks), blocks[0].remarks)


def print_answers(result: Result | Model, source: object, target: str | None) -> list[str]:
    """Print the answers as CSV without holding them all, and return the notices."""
    scored: list[pl.DataFrame] = []
    for block in _apply_in_blocks(result, source, target):
        print_result(block.to_csv(header=not scored))
        scored.append(block.frame.select(pl.col("^(predicted|actual)$")))
    return Answers(pl.concat(scored), block.remarks).notices()


def _apply_in_blocks(
    result: Result | Model, source: object, target: str | None
) -> Iterator[Answers]:
    """The same for a few rows at a time, and at least once. Each block has all the remarks."""
    if isinstance(result, Model):
        yield _apply_model(result, source, target)
        return
    target = _choose_target(result, target)
    rules = [rule for rule in result.rules if rule.target[0] == target]
    needed = {name for rule in rules for name, _ in rule.conditions}
    study = Study(columns={name: _column(terms) for name, terms in result.columns.items()})
    table = read_table(source, study, optional=frozenset(result.columns) - needed, by_person=False)
    remarks = table.notices + (() if rules else (f"The result has no rule for {target}.",))
    texts = np.array([_rule_text(rule, result.columns) for rule in rules], object)
    values, size = result.columns[target].values, max(_BLOCK_FIRINGS // max(len(rules), 1), 100)
    numbers = np.asarray(table.row_numbers)
    for start in range(0, max(table.rows, 1), size):
        block = table.take(slice(start, start + size))
        if result.settings.mining.search == "tested":
            predicted, strength = weighed_answer(result, rules, target, block)
        else:
            predicted, strength = answer(rules, target, result.columns, block)
        fires = np.array([degree > 0 for degree in degrees(rules, result.columns, block)], bool)
        columns = {
            "row": numbers[start : start + size],
            "predicted": decoded(predicted, values),
            "strength": pl.Series(
                np.where(strength > 0, strength.round(6), np.nan), nan_to_null=True
            ),
            "rules": _fired(texts, fires.reshape(len(rules), block.rows)),
        }
        if target not in table.absent:
            columns["actual"] = decoded(block.columns[target], values)
        yield Answers(pl.DataFrame(columns), remarks)


def _apply_model(model: Model, source: object, target: str | None) -> Answers:
    if target is not None and target_column(target, model.columns)[0] != model.label:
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
    named = (split_target(text, result.columns)[0] for text in result.settings.targets)
    targets = list(dict.fromkeys(named))
    if target is None and len(targets) > 1:
        raise InputError(f"Say what to predict with --target: one of {', '.join(targets)}.")
    name, _ = target_column(target or targets[0], result.columns)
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


def _rule_text(rule: Rule, columns: Columns) -> str:
    text = f"{terms_text(rule.conditions, columns)} -> {term_text(rule.target, columns)}"
    if rule.reverses_within:
        text += f" (reverses within {', '.join(rule.reverses_within)})"
    return text


def _fired(texts: NDArray[Any], fires: NDArray[np.bool_]) -> pl.Series:
    """Each row's rules as one text, which is written once for all rows that have the same."""
    packed = np.packbits(np.vstack([fires, np.ones(fires.shape[1], bool)]), axis=0)
    patterns = np.ascontiguousarray(packed.T).view(f"V{len(packed)}")[:, 0]
    _, firsts, places = np.unique(patterns, return_index=True, return_inverse=True)
    joined = ["; ".join(texts[fires[:, row]]) or None for row in firsts]
    return pl.Series(joined, dtype=pl.String).gather(places)
