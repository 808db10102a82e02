"""How good a classifier's answers are, from tallies that add up over any split of the rows."""

from functools import reduce
from itertools import compress
from math import floor, log10
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import astuple
from numpy.typing import NDArray

from hushrules.base.arrays import Floats, Indices
from hushrules.base.text import aligned
from hushrules.collaboration.features import blocks
from hushrules.collaboration.model import Model, class_of_interest
from hushrules.study.parts import Parts
from hushrules.study.table import Table, is_known

# A probability is tallied by its log odds. Two within 0.1% of each other may count as a tie.
_BINS_PER_UNIT, _FARTHEST = 1024, 24
_BINS = 2 * _FARTHEST * _BINS_PER_UNIT + 1
_CHANCES = 1 / (1 + np.exp(np.linspace(_FARTHEST, -_FARTHEST, _BINS)))
_CALIBRATION_GROUPS = 10
_BLOCK_ROWS = 1 << 17


class Tally(NamedTuple):
    label: str
    values: tuple[str, ...]
    shown: int | None  # the value that the model's points are for, if they are for one
    confusion: Indices  # rows by true value, then by predicted value
    bins: Indices  # for each value: the rows without and with it, by its probability

    @property
    def rows(self) -> int:
        return int(self.confusion.sum())

    @property
    def by_class(self) -> Indices:
        return self.confusion.sum(axis=1)

    @property
    def judged(self) -> list[int]:
        """The values that the figures are about: those that occur, or one of two."""
        present = np.flatnonzero(self.by_class).tolist()
        if len(present) != 2:
            return present
        if self.shown in present:
            return [self.shown]
        return [present[class_of_interest(self.by_class[present].tolist())]]

    def plus(self, other: "Tally") -> "Tally":
        return self._replace(
            confusion=self.confusion + other.confusion, bins=self.bins + other.bins
        )

    def remarks(self) -> list[str]:
        """To follow the figures. Accuracy alone would hide that a rare class is never predicted."""
        if len(self.judged) > 1:
            never = (self.by_class > 0) & (self.confusion.sum(axis=0) == 0)
            missed = ", ".join(compress(self.values, never))
            remark = "All but accuracy are means over the classes."
            return [remark + f" The model never predicted {missed}." * bool(missed)]
        (code,) = self.judged
        right, predicted = int(self.confusion[code, code]), int(self.confusion[:, code].sum())
        return [
            f"All but accuracy are for {self.label} = {self.values[code]}. The model predicted "
            f"that for {right:,} of the {self.by_class[code]:,} rows that have it, and for "
            f"{predicted - right:,} of the rest."
        ]


class Figures(msgspec.Struct, frozen=True):
    """All but the accuracy are for one value against the rest, or the mean over the values."""

    accuracy: float
    auc: float | None  # None, like the next, if all rows are of one class
    average_precision: float | None
    brier: float
    calibration_error: float  # the mean gap between predicted and observed, over tenths of the rows


def tally_answers(
    model: Model, predicted: Indices, probabilities: Floats, truth: NDArray[np.int16]
) -> Tally:
    """`predicted` has places among the model's classes. Rows without a true class do not count."""
    known, codes = is_known(truth), model.class_codes
    truth, chances = truth[known], np.zeros((len(model.label_values), int(known.sum())))
    chances[codes] = probabilities[known].T
    with np.errstate(divide="ignore"):
        odds = (np.log(chances) - np.log1p(-chances)).clip(-_FARTHEST, _FARTHEST)
    places = np.rint((odds + _FARTHEST) * _BINS_PER_UNIT).astype(np.intp)
    bins = [
        np.bincount(own + _BINS * (truth == code), minlength=2 * _BINS).reshape(2, _BINS)
        for code, own in enumerate(places)
    ]
    pairs = truth.astype(np.intp) * len(chances) + codes[predicted[known]]
    confusion = np.bincount(pairs, minlength=len(chances) ** 2).reshape(len(chances), -1)
    shown = int(codes[model.shown_classes[0]]) if len(model.shown_classes) == 1 else None
    return Tally(model.label, model.label_values, shown, confusion, np.array(bins))


def tally_rows(model: Model, rows: Parts) -> Tally:
    def tally(block: Table) -> Tally:
        scores, truth = model.table_scores(block), block.columns[model.label]
        return tally_answers(model, scores.argmax(axis=1), model.probabilities(scores), truth)

    pieces = (block for table in rows.tables() for block in blocks(table, _BLOCK_ROWS))
    return reduce(Tally.plus, map(tally, pieces))


def figures(tally: Tally) -> Figures:
    """For a tally of at least one row."""
    by_value = [_against_the_rest(*tally.bins[code]) for code in tally.judged]
    auc, precision, brier, calibration = np.mean(by_value, axis=0).tolist()
    if np.count_nonzero(tally.by_class) < 2:
        auc = precision = None
    return Figures(int(tally.confusion.trace()) / tally.rows, auc, precision, brier, calibration)


def majority_figures(tally: Tally) -> Figures:
    """Of the best answer that ignores the columns: each class's share of these very rows."""
    shares = tally.by_class[tally.judged] / tally.rows
    auc, precision = (0.5, float(shares.mean())) if shares.max() < 1 else (None, None)
    brier = float((shares * (1 - shares)).mean())
    return Figures(int(tally.by_class.max()) / tally.rows, auc, precision, brier, 0.0)


def _against_the_rest(others: Indices, own: Indices) -> tuple[float, float, float, float]:
    both = others + own
    rows, positives = int(both.sum()), int(own.sum())
    outranked = np.cumsum(others) - others / 2
    auc = float(own @ outranked) / (positives * max(rows - positives, 1))
    precisions = np.cumsum(own[::-1]) / np.cumsum(both[::-1]).clip(min=1)
    brier = (others @ _CHANCES**2 + own @ (1 - _CHANCES) ** 2) / rows
    groups = (np.cumsum(both) - both) * _CALIBRATION_GROUPS // rows
    gaps = np.bincount(groups, both * _CHANCES - own)
    return auc, own[::-1] @ precisions / positives, brier, abs(gaps).sum() / rows


def figures_table(rows: dict[str, Figures]) -> list[str]:
    def number(value: float | None) -> str:
        if value is None:
            return "none"
        return (
            f"{value:.3f}"
            if value >= 0.01 or value < 1e-7
            else f"{value:.{1 - floor(log10(value))}f}"
        )

    header = ["", "accuracy", "AUC", "average precision", "Brier", "calibration error"]
    lines = [
        [name, f"{of.accuracy:.1%}", *map(number, astuple(of)[1:])] for name, of in rows.items()
    ]
    return ["  " + line for line in aligned([header, *lines], right=len(header))]
