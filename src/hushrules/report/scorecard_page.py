"""A scorecard as a self-contained page. It holds nothing that the model does not."""

from typing import NamedTuple

import numpy as np

from hushrules.collaboration.items import far_labels
from hushrules.collaboration.scorecard import POINTS, Item, Scorecard
from hushrules.report.templating import render_page
from hushrules.rules.phrases import knot_texts, phrase, term_meanings

_RUNGS = (0, 5, 10, 25, 40, 50, 60, 75, 90, 100)


class Points(NamedTuple):
    text: str
    length: float  # of its bar, from -1 to 1


class Line(NamedTuple):
    item: Item
    name: str  # of its first condition's term
    meaning: str
    share: str
    points: list[Points]  # for each shown class


def scorecard_html(card: Scorecard) -> str:
    shown, rank = card.shown_classes, dict[Item, int]()
    longest = max(abs(item.points[c]) for item in card.items for c in shown) or 1
    for item, _ in card.most_telling():
        rank.setdefault(item, len(rank))

    def lines(items: list[Item]) -> list[Line]:
        return [
            Line(
                item,
                phrase(item.conditions[0], card.terms).value,
                _meaning(card, item),
                share_text(item.share),
                [Points(card.points_text(item.points[c]), item.points[c] / longest) for c in shown],
            )
            for item in items
        ]

    def telling(item: Item) -> int:
        return rank.get(item, len(rank))

    columns = {name: [card.items[i] for i in own] for name, own in card.terms_by_column().items()}
    names = sorted(columns, key=lambda name: min(map(telling, columns[name])))
    return render_page(
        "scorecard.html",
        card=card,
        classes=[(card.label, card.classes[c]) for c in shown],
        bases=[(card.points_text(card.base[c]), share_text(card.shares[c])) for c in shown],
        columns={name: lines(columns[name]) for name in names},
        rules=lines(sorted(card.rules, key=telling)),
        ladder=_ladder(card) if len(shown) == 1 else [],
    )


def share_text(share: float) -> str:
    percent = 100 * share
    if percent < 0.001:
        return "under 0.001%"
    if percent < 1:
        return f"{np.format_float_positional(percent, 2, fractional=False, trim='-')}%"
    return f"{percent:.0f}%" if percent < 99.5 else "over 99%"


def _meaning(card: Scorecard, item: Item) -> str:
    """The values that meet a number's term fully."""
    (name, label), *others = item.conditions
    terms = card.terms[name]
    if others or terms.values or (terms.is_crisp and label in terms.labels):
        return ""
    if label in terms.labels:
        return term_meanings(terms)[terms.labels.index(label)].removeprefix(label).strip()
    if (is_high := far_labels(terms).get(label)) is None:
        return ""
    start, end = knot_texts([terms.knots[-is_high], terms.tails[is_high]])
    return f"{'≥' if is_high else '≤'} {end}, from {start}"


def _ladder(card: Scorecard) -> list[tuple[str, str]]:
    """Some totals of the one shown class, and their probabilities."""
    (shown,) = card.shown_classes
    average = float(f"{POINTS * card.shares[shown]:.1g}")
    totals = np.array(sorted({*_RUNGS, min(average, _RUNGS[1])}))
    scores = np.where(np.arange(2) == shown, totals[:, None], POINTS - totals[:, None]) / POINTS
    chances = card.probabilities(scores)[:, shown]
    return [
        (f"{total:g}", share_text(chance))
        for total, chance in zip(totals.tolist(), chances.tolist(), strict=True)
    ]
