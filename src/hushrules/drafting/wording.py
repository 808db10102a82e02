"""A drafted column's description and meanings, from the labels in SPSS, Stata and SAS files."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from hushrules.base.spelling import value_key
from hushrules.drafting.survey import Tally
from hushrules.study.loading import MAX_WORDING
from hushrules.study.settings import Column


def in_common_terms(tallies: Sequence[Tally]) -> list[Tally]:
    """Where another table writes a column's labels out, those stand in for its codes."""
    if not any(tally.labels for tally in tallies):
        return list(tallies)
    written = {value_key(v) for tally in tallies if not tally.labels for v in tally.counts}

    def shared(texts: Iterable[str]) -> int:
        return len(written.intersection(map(value_key, texts)))

    return [
        _by_label(tally) if shared(tally.labels.values()) > shared(tally.labels) else tally
        for tally in tallies
    ]


def _by_label(tally: Tally) -> Tally:
    renamed = dataclasses.replace(tally, counts=Counter(), people=defaultdict(set), labels={})
    for code, count in tally.counts.items():
        label = " ".join(tally.labels.get(value_key(code), code).split()) or code
        renamed.counts[label] += count
        if tally.people:
            renamed.people[label] |= tally.people[code]
    return renamed


def with_wording(name: str, column: Column, tallies: Sequence[Tally]) -> Column:
    """Only a listed value's label is carried over, so that a withheld value stays withheld."""
    description = next((_fitted(tally.description) for tally in tallies if tally.description), "")
    meanings: dict[str, str] = {}
    for value in column.values:
        labels = [_fitted(tally.labels.get(value_key(value), "")) for tally in tallies]
        if label := next(filter(None, labels), ""):
            meanings[value] = label
    read = [value_key(meanings.get(value, value)) for value in column.categories]
    if len(set(read)) < len(read):  # a study lets no two values read the same
        meanings = {value: _fitted(f"{value}: {label}") for value, label in meanings.items()}
    return replace(column, description=description, meanings=meanings)


def _fitted(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= MAX_WORDING else text[: MAX_WORDING - 1] + "…"
