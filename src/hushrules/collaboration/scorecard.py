"""The scorecard, which adds up points for terms and rules: format 2 of model.json."""

from collections.abc import Iterator
from math import floor, log10
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from hushrules.base.arrays import Floats, Indices
from hushrules.collaboration.items import (
    Conditions,
    degrees,
    far_labels,
    item_blocks,
    scored_labels,
)
from hushrules.collaboration.model import Model, as_probabilities, class_of_interest
from hushrules.rules.phrases import terms_text
from hushrules.study.table import Table
from hushrules.study.terms import GRID, ColumnTerms

POINTS = 100  # for a score of 1
_SOFTNESS = 0.2  # of a class's share of the rows, or of the others' if that is less

# The bounds also turn away NaN and infinity, which Python's JSON reader lets through.
_Points = Annotated[float, msgspec.Meta(ge=-1e12, le=1e12)]
_Share = Annotated[float, msgspec.Meta(ge=1e-15, le=1 - 1e-15)]


class Item(msgspec.Struct, frozen=True, rename={"conditions": "if"}):
    conditions: Conditions
    share: Annotated[float, msgspec.Meta(ge=0, le=1)]  # of the rows, from rounded counts
    points: tuple[_Points, ...]  # for each class, in a row that meets the conditions fully


class Reasons(NamedTuple):
    """For each row, what moved its points most from those of the average row, heaviest first."""

    texts: list[str]
    places: Indices  # among `texts`
    points: Floats  # 0 where there is no further reason


class Scorecard(Model, frozen=True, kw_only=True, tag=2):
    """A row's points for a class are its base, plus each item's points times the row's degree."""

    min_rows: Annotated[int, msgspec.Meta(ge=0)]
    shares: tuple[_Share, ...]  # of each class, from rounded counts
    base: tuple[_Points, ...]
    sharpness: Annotated[float, msgspec.Meta(ge=1, le=8)]
    crowded_out: int  # terms and rules for which the limit on its size left no room
    terms: dict[str, ColumnTerms]
    items: tuple[Item, ...]

    @property
    def used_columns(self) -> set[str]:
        return {name for item in self.items for name, _ in item.conditions}

    @property
    def shown_classes(self) -> list[int]:
        """Of two classes, one's points say it all: the other has the rest of POINTS."""
        if len(self.classes) != 2:
            return super().shown_classes
        in_study_order = np.argsort(self.class_codes).tolist()
        return [in_study_order[class_of_interest([self.shares[c] for c in in_study_order])]]

    def _degrees(self, block: Table) -> Floats:
        return degrees([item.conditions for item in self.items], self.terms, block) / GRID

    def table_scores(self, table: Table) -> Floats:
        points = np.array([item.points for item in self.items])
        sums = [self._degrees(block).T @ points for block in item_blocks(self.items, table)]
        return (np.vstack(sums) + self.base) / POINTS

    def probabilities(self, scores: Floats) -> Floats:
        shares = np.array(self.shares)
        # With rival classes, corners of different shapes could lift one above a higher score.
        softness = _SOFTNESS * float(np.minimum(shares, 1 - shares).min())
        return as_probabilities(scores, softness, self.sharpness)

    def reasons(self, block: Table, classes: Indices, count: int) -> Reasons:
        """Towards each row's own one of `classes`. A column's terms count together."""
        met, texts = self._degrees(block), [self.text(item) for item in self.items]
        points = np.array([item.points for item in self.items])[:, classes]
        moved = (met - np.array([[item.share] for item in self.items])) * points
        places, sums = [], []
        for name, own in self.terms_by_column().items():
            far = far_labels(self.terms[name])
            # Whatever is half `very large` is wholly `large`, so the first is named.
            bonus = [[1 + (self.items[place].conditions[0][1] in far)] for place in own]
            fullest = np.array(own)[(met[own] * bonus).argmax(axis=0)]
            places.append(np.where(met[own].any(axis=0), fullest, len(texts)))
            texts.append(f"{name} is missing or left out")
            sums.append(moved[own].sum(axis=0))
        for place, item in enumerate(self.items):
            if len(item.conditions) > 1:
                places.append(np.full(block.rows, place))
                sums.append(moved[place] * (met[place] > 0))
        weights = np.pad(np.stack(sums, axis=1), [(0, 0), (0, count)])
        named = np.pad(np.stack(places, axis=1), [(0, 0), (0, count)])
        heaviest = np.argsort(-abs(weights), axis=1, kind="stable")[:, :count]
        return Reasons(texts, *(np.take_along_axis(a, heaviest, 1) for a in (named, weights)))

    def terms_by_column(self) -> dict[str, list[int]]:
        """The places of the items that are single terms."""
        found: dict[str, list[int]] = {}
        for place, item in enumerate(self.items):
            if len(item.conditions) == 1:
                found.setdefault(item.conditions[0][0], []).append(place)
        return found

    @property
    def rules(self) -> list[Item]:
        return [item for item in self.items if len(item.conditions) > 1]

    def text(self, item: Item) -> str:
        return terms_text(item.conditions, self.terms)

    def points_text(self, points: float) -> str:
        """To one decimal place, or as many more as a rare class needs."""
        places = max(1, floor(-log10(min(self.shares))))
        return f"{points:+.{places}f}".replace("-", "−") if round(points, places) else "0"

    def most_telling(self) -> list[tuple[Item, int]]:
        """Items, each with a class, by how much they make its points vary between rows."""
        pairs = [(item, place) for place in self.shown_classes for item in self.items]
        return sorted(
            (pair for pair in pairs if pair[0].points[pair[1]]),
            key=lambda pair: -(pair[0].points[pair[1]] ** 2) * pair[0].share * (1 - pair[0].share),
        )

    def unscored(self) -> list[str]:
        """The columns without points, and the other columns' values that have none."""
        scored, by_column = {item.conditions for item in self.items}, self.terms_by_column()
        found = [name for name in self.columns if name not in (*by_column, self.label)]
        return found + [
            terms_text([(name, label)], self.terms)
            for name in by_column
            for label in self.terms[name].values
            if ((name, label),) not in scored
        ]

    def __repr__(self) -> str:
        return (
            f"<Scorecard of {self.label!r}: {len(self.classes)} classes, "
            f"{len(self.items) - len(self.rules)} terms, {len(self.rules)} rules, "
            f"{self.rows:,} rows>"
        )

    def inconsistencies(self) -> Iterator[str]:
        yield from super().inconsistencies()
        for name, terms in self.terms.items():
            column = self.columns.get(name)
            listed = column and column.as_study_column().categories
            if terms.values != listed or (listed and terms.knots):
                yield f"terms.{name} is not as in columns"
            if len(terms.knots) == 1:
                yield f"terms.{name} needs two knots or more"
            if problem := terms.problem():
                yield f"terms.{name}{problem}"
        by_class = [self.shares, self.base, *(item.points for item in self.items)]
        if len(self.classes) < 2 or any(len(row) != len(self.classes) for row in by_class):
            yield "shares, base and each item's points need a number for each of 2 or more classes"
        if not self.items or not all(item.conditions for item in self.items):
            yield "items needs at least one, and each needs a condition"
        for name, label in (term for item in self.items for term in item.conditions):
            terms = self.terms.get(name, ColumnTerms())
            if name == self.label or label not in (*terms.conditions, *scored_labels(terms)):
                yield f"an item uses {name} = {label}, which is not among the terms"
