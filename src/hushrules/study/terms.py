"""Terms: the labelled fuzzy sets of each column, and rows' memberships in them."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from hushrules.base.limits import MAX_MAGNITUDE
from hushrules.study.settings import CRISP_LABELS, FUZZY_LABELS, Study, split_target

GRID = 1 << 16  # the membership that stands for 1
ONE_ROW = GRID * GRID  # in a sum of products of two memberships

_AS_STATED = ("description", "unit", "meanings", "days_between")
_BLOCK_ROWS = 1 << 13  # temporaries of this size stay in the processor's cache


class Hedge(NamedTuple):
    """A condition made from an outer term: all that is not it, or its far tail."""

    is_tail: bool
    is_high: bool


class ColumnTerms(msgspec.Struct, frozen=True, omit_defaults=True):
    """A number column's knots and labels, or a category column's values.

    A number column with too few known values has neither.
    """

    knots: tuple[float, ...] = ()
    labels: tuple[str, ...] = ()
    fixed: bool = False  # whether the knots are the study's own rather than the data's
    values: tuple[str, ...] = ()
    other: bool = False  # whether the last value gathers all unlisted ones
    tails: tuple[float, ...] = ()  # the 1st and 99th percentile, where those were opened
    deciles: tuple[float, ...] = ()  # of a number column that is held fixed
    description: str = ""
    unit: str = ""
    meanings: dict[str, str] = {}
    days_between: tuple[str, ...] = ()

    def __hash__(self) -> int:
        return hash((self.knots, self.values))

    @property
    def names(self) -> tuple[str, ...]:
        return self.values or self.labels

    @property
    def is_crisp(self) -> bool:
        """Whether a number column's knots all coincide, leaving below, at and above."""
        return bool(self.knots) and self.knots[0] == self.knots[-1]

    @property
    def hedges(self) -> dict[str, Hedge]:
        """The tested search's further conditions for a number column with ramps, by label."""
        if not self.knots or self.is_crisp:
            return {}
        small, large = self.labels[0], self.labels[-1]
        hedges = {f"not {small}": Hedge(False, True), f"not {large}": Hedge(False, False)}
        if self.tails and self.tails[0] < self.knots[0]:
            hedges[f"very {small}"] = Hedge(True, False)
        if self.tails and self.tails[1] > self.knots[-1]:
            hedges[f"very {large}"] = Hedge(True, True)
        return {label: hedge for label, hedge in hedges.items() if label not in self.labels}

    @property
    def conditions(self) -> tuple[str, ...]:
        return (*self.names, *self.hedges)

    @property
    def sides(self) -> list[list[int]]:
        """Places among `conditions`. Each hedge sides with the outer term that it points to."""
        sides = [[place] for place in range(len(self.names))]
        for place, hedge in enumerate(self.hedges.values(), len(self.names)):
            sides[-1 if hedge.is_high else 0].append(place)
        return sides

    def problem(self) -> str | None:
        """What is wrong with terms from a file, in words that follow their key."""
        finite = [knot for knot in self.knots if abs(knot) <= MAX_MAGNITUDE]
        if len(self.knots) != len(self.labels) or list(self.knots) != sorted(finite):
            return " needs finite, rising knots and one label for each"
        if len(self.tails) not in (0, 2) or not all(abs(t) <= MAX_MAGNITUDE for t in self.tails):
            return ".tails needs two finite numbers"
        return None

    def tail_membership(self, values: NDArray[np.float64], is_high: bool) -> NDArray[np.float32]:
        """Rises from the outer knot to the percentile beyond it."""
        start, end = (self.knots[-1], self.tails[1]) if is_high else (self.knots[0], self.tails[0])
        result = np.zeros(len(values), np.float32)
        beyond = np.flatnonzero(values > start if is_high else values < start)
        result[beyond] = np.floor(ramp(values[beyond], start, end) * GRID + 0.5)
        return result

    def memberships(self, values: NDArray[Any]) -> NDArray[np.float32]:
        """A row for each term and a column for each of `values`, in whole steps of 1/GRID."""
        if self.values:
            codes = np.arange(len(self.values), dtype=np.int16)
            return (codes[:, None] == values) * np.float32(GRID)
        result = np.zeros((len(self.knots), len(values)), np.float32)
        if self.knots:
            for start in range(0, len(values), _BLOCK_ROWS):
                block = slice(start, start + _BLOCK_ROWS)
                _fill_memberships(result[:, block], values[block], self.knots)
        return result


def _fill_memberships(
    out: NDArray[np.float32], values: NDArray[np.float64], knots: tuple[float, ...]
) -> None:
    # Each term is what the ramp on its right leaves of the ramp on its left.
    left = (values == values) * float(GRID)
    for index, (low, high) in enumerate(pairwise(knots)):
        if low == high:
            # A value on tied knots goes to the outer term, or to `at` if all three are tied.
            stays_left = (index == 0) != (knots[0] == knots[-1])
            right = (values > low if stays_left else values >= low) * float(GRID)
        elif index == 0:
            # It is the first term, not its complement, that rounds halves up.
            right = np.ceil(ramp(values, low, high) * GRID - 0.5)
        else:
            right = np.floor(ramp(values, low, high) * GRID + 0.5)
        np.subtract(left, right, out=out[index], casting="unsafe")
        left = right
    out[-1] = left


def ramp(x: NDArray[np.float64] | float, low: float, high: float) -> NDArray[np.float64]:
    """The S-curve that rises from 0 at `low` to 1 at `high`. It is 0 for a missing value."""
    with np.errstate(over="ignore"):
        t = np.fmin(np.fmax((x - low) / np.float64(high - low), 0.0), 1.0)
    # 2t² up to halfway and 1 - 2(1 - t)² after, without a branch that the processor would miss.
    return np.copysign(2 * np.minimum(t, 1 - t) ** 2, 0.5 - t) + (t > 0.5)


def column_terms(study: Study, knots: Mapping[str, tuple[float, ...]]) -> dict[str, ColumnTerms]:
    """Every column's terms, given the joint `knots` of columns that have none in the study."""
    columns = {}
    for name, column in study.columns.items():
        if name in knots:
            crisp = knots[name][0] == knots[name][-1]
            labels = CRISP_LABELS if crisp else FUZZY_LABELS
            columns[name] = ColumnTerms(knots[name], labels)
        elif column.is_number:
            columns[name] = ColumnTerms(
                column.knots, column.labels, fixed=bool(column.knots), tails=column.tails
            )
        else:
            columns[name] = ColumnTerms(values=column.categories, other=column.other)
        columns[name] = replace(columns[name], **{key: getattr(column, key) for key in _AS_STATED})
    return columns


class Vocabulary:
    """All terms, numbered in study order.

    If it is `hedged`, each column's plain terms are followed by its hedges, and last by a term that
    holds wherever the column is known.
    """

    def __init__(self, columns: Mapping[str, ColumnTerms], hedged: bool = False) -> None:
        self.columns = dict(columns)
        self.terms: list[tuple[str, str]] = []
        self.spans: dict[str, range] = {}
        self.plain: dict[str, range] = {}
        for name, column in columns.items():
            start = len(self.terms)
            labels = (*column.conditions, "") if hedged and column.names else column.names
            self.terms += [(name, label) for label in labels]
            self.spans[name] = range(start, len(self.terms))
            self.plain[name] = range(start, start + len(column.names))

    def __len__(self) -> int:
        return len(self.terms)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Vocabulary):
            return NotImplemented
        return (self.terms, self.columns) == (other.terms, other.columns)

    def __hash__(self) -> int:
        return len(self.terms)

    def column(self, term: int) -> str:
        return self.terms[term][0]

    def outcomes(self, study: Study) -> list[int]:
        """The plain terms that the study's targets name."""
        wanted = {split_target(target, self.columns) for target in study.targets}
        plain = (term for terms in self.plain.values() for term in terms)
        return [t for t in plain if self.terms[t] in wanted or (self.column(t), None) in wanted]

    def terms_of(self, columns: Iterable[str]) -> tuple[int, ...]:
        return tuple(sorted(term for name in columns for term in self.spans[name]))

    def beside(self, term: int, pool: Iterable[int]) -> tuple[int, ...]:
        """The terms of `pool` that may join `term` in a rule: those of other columns."""
        span = self.spans[self.column(term)]
        return tuple(other for other in pool if other not in span)
