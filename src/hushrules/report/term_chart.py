"""A number column's terms as curves, drawn from the memberships that the miner uses."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushrules.rules.phrases import hedge_meaning, term_meanings
from hushrules.study.terms import GRID, ColumnTerms, Hedge, ramp

# Coordinates in the picture that columns.html frames.
_LEFT, _RIGHT, _TOP, _BOTTOM = 20, 316, 22, 92
_MARGIN = 40  # beyond the outer knots
_LETTER_WIDTH = 6.8
_STEPS_PER_RAMP = 16


class Caption(NamedTuple):
    x: float
    text: str


class TermChart(NamedTuple):
    curves: list[str]  # each term's points
    meanings: list[str]
    knots: list[Caption]  # the text is empty where there is no room for it
    labels: list[Caption]  # likewise
    summits: dict[int, float]  # by term, the knot that it holds: a shared knot has one holder
    hedges: dict[str, str]  # each one's points, by its meaning


def term_chart(terms: ColumnTerms, hedges: Iterable[str] = ()) -> TermChart:
    knots = np.array(terms.knots)
    # The neighbouring floats show the jumps at knots that coincide.
    beside = [np.nextafter(knots, -np.inf), knots, np.nextafter(knots, np.inf)]
    ramps = [np.linspace(low, high, _STEPS_PER_RAMP + 1) for low, high in pairwise(knots)]
    values = np.unique(np.concatenate([*beside, *ramps]))
    xs = _positions(values, terms)
    xs[[0, -1]] = _LEFT, _RIGHT
    heights = _BOTTOM - terms.memberships(values).astype(float) / GRID * (_BOTTOM - _TOP)
    # Each end is drawn twice, so that a jump at an outer knot stays upright.
    first, last = _positions(knots[[0, -1]], terms)
    xs = np.insert(xs, [1, -1], [first, last])
    heights = np.insert(heights, [1, -1], heights[:, [0, -1]], axis=1)

    meanings = term_meanings(terms)
    places = _positions(knots, terms).round(1).tolist()
    figures = dict(zip(places, (meaning.rpartition(" ")[2] for meaning in meanings), strict=True))
    peaks = [float(xs[ys == ys.min()][[0, -1]].mean()) for ys in heights]
    return TermChart(
        [_points(xs, ys) for ys in heights],
        meanings,
        _where_room(figures.items()),
        _spread(peaks, terms.labels),
        dict(zip(terms.memberships(knots).argmax(axis=0).tolist(), places, strict=True)),
        {hedge_meaning(terms, h): _hedge_points(terms.hedges[h], xs, heights) for h in hedges},
    )


def _hedge_points(hedge: Hedge, xs: NDArray[np.float64], heights: NDArray[np.float64]) -> str:
    if not hedge.is_tail:
        return _points(xs, _TOP + _BOTTOM - heights[0 if hedge.is_high else -1])
    # A tail can be far longer than all the rest, so it is squeezed into the margin.
    start, end = (_RIGHT - _MARGIN, _RIGHT) if hedge.is_high else (_LEFT + _MARGIN, _LEFT)
    along = np.linspace(start, end, _STEPS_PER_RAMP + 1)
    return _points(along, _BOTTOM - ramp(along, start, end) * (_BOTTOM - _TOP))


def _positions(values: NDArray[np.float64], terms: ColumnTerms) -> NDArray[np.float64]:
    low, high = terms.knots[0], terms.knots[-1]
    if terms.is_crisp:
        return np.full(len(values), (_LEFT + _RIGHT) / 2)
    along = (values.clip(low, high) - low) / (high - low)
    return _LEFT + _MARGIN + along * (_RIGHT - _LEFT - 2 * _MARGIN)


def _points(xs: NDArray[np.float64], ys: NDArray[np.float64]) -> str:
    """The curve, without the stretches along which the term does not hold at all."""
    held = np.flatnonzero(ys < _BOTTOM)
    shown = slice(max(held[0] - 1, 0), held[-1] + 2) if len(held) else slice(0)
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs[shown], ys[shown], strict=True))


def _spread(peaks: list[float], labels: tuple[str, ...]) -> list[Caption]:
    """Each label as near its peak as the others allow, or none if they do not all fit."""
    halves = [_half_width(label) for label in labels]
    if 2 * sum(halves) > _RIGHT:
        return [Caption(peak, "") for peak in peaks]
    xs, edge = [], 0.0
    for peak, half in zip(peaks, halves, strict=True):
        xs.append(max(peak, edge + half))
        edge = xs[-1] + half
    edge = _RIGHT
    for index in reversed(range(len(xs))):
        xs[index] = min(xs[index], edge - halves[index])
        edge = xs[index] - halves[index]
    return [Caption(round(x, 1), label) for x, label in zip(xs, labels, strict=True)]


def _where_room(captions: Iterable[tuple[float, str]]) -> list[Caption]:
    placed, edge = [], 0.0
    for x, text in captions:
        half = _half_width(text)
        fits = edge <= x - half and x + half <= _RIGHT
        placed.append(Caption(x, text if fits else ""))
        edge = x + half if fits else edge
    return placed


def _half_width(text: str) -> float:
    """An estimate, with some air, that takes any letter beyond ASCII for a wide one."""
    return (sum(1 if letter.isascii() else 2 for letter in text) + 1) * _LETTER_WIDTH / 2
