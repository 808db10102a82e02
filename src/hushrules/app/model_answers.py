"""A model's answers for a block of new rows: the class, its probabilities, and the reasons."""

from typing import NamedTuple

import numpy as np
import polars as pl

from hushrules.base.arrays import Floats, Indices
from hushrules.base.documents import suggestion
from hushrules.base.errors import InputError
from hushrules.base.spelling import value_key
from hushrules.collaboration.evaluation import Tally, tally_answers
from hushrules.collaboration.model import Model
from hushrules.collaboration.scorecard import POINTS, Scorecard
from hushrules.study.table import Table

_REASONS = 3
_BLOCK_CELLS = 4_000_000


class Answer(NamedTuple):
    """For a block of rows."""

    columns: dict[str, pl.Series]
    details: dict[str, pl.Series]  # these come after the true value
    tally: Tally | None


class Threshold(NamedTuple):
    """A class is predicted wherever its probability is at least this, and nowhere else."""

    place: int  # among the model's classes
    probability: float

    @classmethod
    def of(cls, model: Model, given: float | str) -> "Threshold":
        """From "CLASS=P" or, if it is clear which class is meant, from P alone."""
        name, has_name, number = str(given).rpartition("=")
        try:
            probability = float(number.replace(",", ".").rstrip("% "))
        except ValueError:
            probability = np.nan
        probability /= 100 if number.rstrip().endswith("%") else 1
        if not 0 < probability <= 1:
            raise InputError(
                f'The threshold is "{given}". Give a class and a probability above 0 and at most '
                f"1, as in {model.classes[-1]}=0.05."
            )
        if has_name:
            if value_key(name) not in (keys := list(map(value_key, model.classes))):
                raise InputError(
                    f'The model predicts no class "{name}". {suggestion(name, model.classes)}'
                )
            return cls(keys.index(value_key(name)), probability)
        if len(model.shown_classes) > 1:
            raise InputError(
                f"Say which class the threshold is for, as in {model.classes[-1]}={given}."
            )
        return cls(model.shown_classes[0], probability)

    def choose(self, scores: Floats, probabilities: Floats) -> Indices:
        others = np.where(np.arange(scores.shape[1]) == self.place, -np.inf, scores)
        reaches = probabilities[:, self.place] >= self.probability
        return np.where(reaches, self.place, others.argmax(axis=1))


def block_rows(model: Model) -> int:
    width = len(model.items) if isinstance(model, Scorecard) else len(model.classes)
    return _BLOCK_CELLS // max(width, 40)


def answer_block(model: Model, block: Table, threshold: Threshold | None) -> Answer:
    scores = model.table_scores(block)
    probabilities = model.probabilities(scores)
    predicted = threshold.choose(scores, probabilities) if threshold else scores.argmax(axis=1)
    chances = {
        f"p_{name}": pl.Series(own).round_sig_figs(6)
        for name, own in zip(model.classes, probabilities.T, strict=True)
    }
    explained, scale, reasons = predicted, 1, {}
    if isinstance(model, Scorecard):
        scale = POINTS
        if threshold or len(model.shown_classes) == 1:
            explained = np.full(
                block.rows, threshold.place if threshold else model.shown_classes[0]
            )
        reasons = _reasons(model, block, explained)
    answer = {
        "predicted": pl.Series(model.classes).gather(predicted),
        "score": pl.Series((scores[np.arange(block.rows), explained] * scale).round(6)),
    }
    tally = None
    if model.label not in block.absent:
        tally = tally_answers(model, predicted, probabilities, block.columns[model.label])
    return Answer(answer, chances | reasons, tally)


def _reasons(card: Scorecard, block: Table, classes: Indices) -> dict[str, pl.Series]:
    texts, places, points = card.reasons(block, classes, _REASONS)
    named, columns = pl.Series([*texts, None], dtype=pl.String), {}
    for rank, (own, moved) in enumerate(zip(places.T, points.T, strict=True), 1):
        columns[f"reason_{rank}"] = named.gather(np.where(moved != 0, own, len(texts)))
        weight = pl.Series(np.where(moved != 0, moved, np.nan), nan_to_null=True)
        columns[f"points_{rank}"] = weight.round_sig_figs(3)
    return columns
