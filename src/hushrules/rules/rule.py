"""A published rule and its quantifier."""

from typing import Annotated, NamedTuple

import msgspec

from hushrules.rules.phrases import (
    BY_LABEL,
    Columns,
    phrase,
    rate_text,
    term_text,
    terms_text,
    titles,
)
from hushrules.rules.phrases import Term as Term
from hushrules.study.terms import ramp

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Rows = Annotated[int, msgspec.Meta(ge=0, le=10**12)] | Annotated[float, msgspec.Meta(ge=0, le=1e12)]

FIGURES = ("p", "c", "base")

_CURVES = (
    ("Almost all", 0.85, 0.75, 0.95),
    ("Most", 0.7, 0.5, 0.9),
    ("More than about 50%", 0.5, 0.35, 0.65),
)


class Frame(NamedTuple):
    """The words of a sentence: two parts before its conditions, one between, one at the end."""

    how_many: str
    subject: str
    link: str
    how_often: str


class Rule(
    msgspec.Struct, frozen=True, omit_defaults=True, rename={"conditions": "if", "target": "then"}
):
    conditions: Annotated[tuple[Term, ...], msgspec.Meta(min_length=1)]
    target: Term
    quantifier: str
    fit: Share
    p: Share
    c: Share
    base: Share
    lower_bounds: tuple[str, ...]
    # Rows with the conditions, with and without the outcome. Format 1 has nothing from here on.
    hits: Rows | None = None
    misses: Rows | None = None
    lift: Annotated[float, msgspec.Meta(ge=0, le=1e30)] | None = None
    # Only the tested search gives these.
    expected: Share | None = None  # P, if the conditions made no difference within the strata
    interval: tuple[Share, Share] | None = None
    reverses_within: tuple[str, ...] | None = None
    sites_differ: bool | None = None
    slack: Rows | None = None  # if the exceptions can lie this far above the step of `misses`

    @property
    def is_tested(self) -> bool:
        return self.expected is not None

    @property
    def terms(self) -> tuple[Term, ...]:
        return (*self.conditions, self.target)

    @property
    def premise(self) -> str:
        return terms_text(self.conditions)

    @property
    def marks(self) -> list[str]:
        return self.worded_marks(BY_LABEL)

    def worded_marks(self, columns: Columns) -> list[str]:
        """The warnings that go wherever the rule does."""
        within = ", ".join(titles(self.reverses_within or (), columns))
        marks = [f"reverses within {within}"] if within else []
        return marks + ["strength differs between sites"] * bool(self.sites_differ)

    def frame(self, columns: Columns) -> Frame:
        """A tested rule with a low P is worded by its lift, of which "Some" would say nothing."""
        how_many, how_often = self.quantifier + " of" * self.quantifier.endswith("%") + " ", ""
        if self.is_tested and self.p < 0.5:
            more = " or more" * ("p" in self.lower_bounds)
            how_many, how_often = "", f" at {_times(self.lift)} times the expected rate{more}"
        has_clause = any(phrase(term, columns).is_clause for term in self.conditions)
        subject = "rows where " if has_clause else "rows with "
        if (outcome := phrase(self.target, columns)).is_clause:
            return Frame(f"For {how_many.lower()}", subject, ", ", how_often)
        link = " are " if outcome.column and self.target[1] == outcome.value else " have "
        return Frame(how_many, subject if how_many else subject.capitalize(), link, how_often)

    def sentence(self, columns: Columns = BY_LABEL) -> str:
        how_many, subject, link, how_often = self.frame(columns)
        premise, outcome = terms_text(self.conditions, columns), term_text(self.target, columns)
        return f"{how_many}{subject}{premise}{link}{outcome}{how_often}"

    def figure_text(self, name: str, digits: int) -> str:
        """One of FIGURES or `expected`, with ≥ before it if it is a lower bound."""
        rate, sign = getattr(self, name), "≥ " * (name in self.lower_bounds)
        if self.hits is not None:
            return sign + rate_text(rate, digits)
        # Format 1 cut even a rare rate to `digits` decimals.
        return f"{sign}{rate:.{digits}f}" if rate or sign else f"< {10**-digits:.{digits}f}"

    def interval_text(self, digits: int) -> str:
        return "–".join(rate_text(end, digits) for end in self.interval or ())

    @property
    def lift_text(self) -> str:
        return "≥ " * ("p" in self.lower_bounds) + _times(self.lift)


def _times(lift: float | None) -> str:
    return f"{lift:,.{2 if lift < 10 else 1}f}" if lift else "0"


def quantify(p: float) -> tuple[str, float]:
    """The quantifier with the highest rank × fit for this proportion, and its fit."""
    if p == 1:
        return "All", 1.0
    if p < 0.5:
        return "Some", 1.0
    fits = [(name, rank, float(ramp(p, low, high))) for name, rank, low, high in _CURVES]
    name, _, fit = max(fits, key=lambda choice: choice[1] * choice[2])
    return name, round(fit, 6)
