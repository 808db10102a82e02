"""Answers for a table of new rows, and how good they are if it has the true column."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hushrules.app.model_answers import Answer, Threshold, answer_block, block_rows
from hushrules.base.errors import InputError
from hushrules.base.saving import print_result
from hushrules.base.text import spreadsheet_cell
from hushrules.collaboration import evaluation
from hushrules.collaboration.evaluation import Figures, Tally
from hushrules.collaboration.model import Model, study_of_new_rows
from hushrules.reading.parts.files import folded
from hushrules.reading.reader import read_each
from hushrules.rules.phrases import Columns, term_text, terms_text, titles
from hushrules.rules.prediction import answer, degrees, weighed_answer
from hushrules.rules.result import Result
from hushrules.rules.rule import Rule
from hushrules.study.settings import Column, split_target, target_column
from hushrules.study.table import Table, is_known
from hushrules.study.terms import ColumnTerms

_BLOCK_FIRINGS = 500_000  # rows times rules; the text of what fired is the bulk of the answers
_MAY_NOT_BE_INERT = r"^[=+\-@\s]|[^ -~]"


class Question(NamedTuple):
    target: str | None = None
    threshold: float | str | None = None
    carry: Sequence[str] = ()


@dataclass
class _Totals:
    """All that is kept of answers that have been printed."""

    remarks: list[str] = field(default_factory=list)
    rows: int = 0
    answered: int = 0
    judged: int = 0  # answered rows with a true value
    right: int | None = None  # for a category
    error: float | None = None  # for a number
    tally: Tally | None = None  # for a model

    def add(self, frame: pl.DataFrame, tally: Tally | None) -> None:
        predicted = frame["predicted"]
        self.rows += len(frame)
        self.answered += predicted.count()
        if "actual" not in frame:
            return
        self.judged += int((predicted.is_not_null() & frame["actual"].is_not_null()).sum())
        if predicted.dtype == pl.String:
            self.right = (self.right or 0) + int((predicted == frame["actual"]).sum())
        else:
            self.error = (self.error or 0) + float((predicted - frame["actual"]).abs().sum())
        if tally:
            self.tally = self.tally.plus(tally) if self.tally else tally


@dataclass(frozen=True)
class Answers:
    """A row of `frame` for each row of the table, in order. A null is no answer, or no truth."""

    frame: pl.DataFrame
    _totals: _Totals = field(repr=False)

    @property
    def remarks(self) -> tuple[str, ...]:
        return tuple(self._totals.remarks)

    @property
    def answered(self) -> float | None:
        """The share of rows that got an answer."""
        return _share(self._totals.answered, self._totals.rows)

    @property
    def accuracy(self) -> float | None:
        """For a category: the share of right answers, among answered rows with a true value."""
        return _share(self._totals.right, self._totals.judged)

    @property
    def mean_error(self) -> float | None:
        """For a number: the mean absolute error, among answered rows with a true value."""
        return _share(self._totals.error, self._totals.judged)

    @property
    def figures(self) -> Figures | None:
        """For a model: how good its answers and probabilities are, on rows with a true class."""
        tally = self._totals.tally
        return evaluation.figures(tally) if tally and tally.rows else None

    def notices(self) -> list[str]:
        totals, figures = self._totals, self.figures
        summary = (
            f"Answered {totals.answered:,} of {totals.rows:,} rows ({self.answered or 0:.1%})."
        )
        if figures and (tally := totals.tally):
            rows = {"this model": figures, "majority class": evaluation.majority_figures(tally)}
            summary += f" On the {tally.rows:,} with a true value:"
            return [*self.remarks, summary, *evaluation.figures_table(rows), *tally.remarks()]
        if self.accuracy is not None:
            summary += f" Accuracy on those with a true value: {self.accuracy:.1%}."
        if self.mean_error is not None:
            summary += f" Mean absolute error on those with a true value: {self.mean_error:.6g}."
        return [*self.remarks, summary]

    def to_csv(self, header: bool = True) -> str:
        return _csv(self.frame, header)


def _share(part: float | None, whole: int) -> float | None:
    return part / whole if whole and part is not None else None


def _csv(frame: pl.DataFrame, header: bool) -> str:
    inert = []
    for column in frame.select(pl.col(pl.String)):
        texts = column.drop_nulls().unique()
        risky = texts.filter(texts.str.contains(_MAY_NOT_BE_INERT)).to_list()
        inert.append(column.replace(risky, [spreadsheet_cell(text) for text in risky]))
    return frame.with_columns(inert).rename(spreadsheet_cell).write_csv(include_header=header)


def apply(result: Result | Model, source: object, question: Question) -> Answers:
    """What a model, or a result's rules for a target, say of each row of a file or data frame."""
    totals = _Totals()
    return Answers(pl.concat(_frames(result, source, question, totals)), totals)


def print_answers(result: Result | Model, source: object, question: Question) -> list[str]:
    """Print the answers as CSV without holding them all, and return the notices."""
    totals = _Totals()
    for place, frame in enumerate(_frames(result, source, question, totals)):
        print_result(_csv(frame, header=not place))
    return Answers(frame.clear(), totals).notices()


class _Answerer(NamedTuple):
    """Rules or a model, ready for new rows."""

    target: str
    columns: dict[str, Column]
    needed: set[str]
    block_rows: int
    answer: Callable[[Table], Answer]
    remarks: tuple[str, ...] = ()


def _frames(
    result: Result | Model, source: object, question: Question, totals: _Totals
) -> Iterator[pl.DataFrame]:
    """The answers for a few rows at a time, and at least once. Adds each to `totals`."""
    if isinstance(result, Model):
        answerer, source = _of_model(result, question), result.as_source(source)
    else:
        answerer = _of_rules(result, question)
    target, size = answerer.target, answerer.block_rows
    study, optional = study_of_new_rows(answerer.columns, answerer.needed)
    notices: list[tuple[str, str]] = []
    has_truth = None
    for file, table, carried in read_each(source, study, optional, question.carry):
        notices += [(file, notice) for notice in table.notices]
        has_truth = target not in table.absent if has_truth is None else has_truth
        for start in range(0, max(table.rows, 1), size):
            block = table.take(slice(start, start + size))
            columns, details, tally = answerer.answer(block)
            if has_truth:
                columns["actual"] = decoded(block.columns[target], study.columns[target].categories)
            place = {"file": pl.repeat(file, block.rows, eager=True)} if file else {}
            place["row"] = pl.Series(np.asarray(table.row_numbers)[start : start + size])
            taken = {*place, *columns, *details, "actual"}
            for name, cells in carried.items():
                place[name + " (carried)" * (name in taken)] = cells.slice(start, size)
            frame = pl.DataFrame(place | columns | details)
            totals.add(frame, tally)
            yield frame
    totals.remarks += folded(notices) if file else [notice for _, notice in notices]
    totals.remarks += answerer.remarks


def _of_model(model: Model, question: Question) -> _Answerer:
    target = question.target
    if target is not None and target_column(target, model.columns)[0] != model.label:
        raise InputError(f"This model predicts {model.label}, not {target}. Leave out --target.")
    threshold = None if question.threshold is None else Threshold.of(model, question.threshold)
    return _Answerer(
        model.label,
        model.study_columns,
        model.used_columns,
        block_rows(model),
        lambda block: answer_block(model, block, threshold),
        (f"The model learnt only from this cohort: {'; '.join(model.cohort)}.",)
        * bool(model.cohort),
    )


def _of_rules(result: Result, question: Question) -> _Answerer:
    if question.threshold is not None:
        raise InputError("Rules give no probabilities, so leave out the threshold, or use a model.")
    target = _choose_target(result, question.target)
    rules = [rule for rule in result.rules if rule.target[0] == target]
    texts = np.array([_rule_text(rule, result.columns) for rule in rules], object)

    def answer_rows(block: Table) -> Answer:
        if result.settings.mining.search == "tested":
            predicted, strength = weighed_answer(result, rules, target, block)
        else:
            predicted, strength = answer(rules, target, result.columns, block)
        fires = np.array([degree > 0 for degree in degrees(rules, result.columns, block)], bool)
        strength = np.where(strength > 0, strength.round(6), np.nan)
        columns = {
            "predicted": decoded(predicted, result.columns[target].values),
            "strength": pl.Series(strength, nan_to_null=True),
            "rules": _fired(texts, fires.reshape(len(rules), block.rows)),
        }
        return Answer(columns, {}, None)

    return _Answerer(
        target,
        {name: _column(terms) for name, terms in result.columns.items()},
        {name for rule in rules for name, _ in rule.conditions},
        max(_BLOCK_FIRINGS // max(len(rules), 1), 100),
        answer_rows,
        () if rules else (f"The result has no rule for {target}.",),
    )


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
        return Column("number", days_between=terms.days_between)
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
        text += f" (reverses within {', '.join(titles(rule.reverses_within, columns))})"
    return text


def _fired(texts: NDArray[Any], fires: NDArray[np.bool_]) -> pl.Series:
    """Each row's rules as one text, which is written once for all rows that have the same."""
    packed = np.packbits(np.vstack([fires, np.ones(fires.shape[1], bool)]), axis=0)
    patterns = np.ascontiguousarray(packed.T).view(f"V{len(packed)}")[:, 0]
    _, firsts, places = np.unique(patterns, return_index=True, return_inverse=True)
    joined = ["; ".join(texts[fires[:, row]]) or None for row in firsts]
    return pl.Series(joined, dtype=pl.String).gather(places)
