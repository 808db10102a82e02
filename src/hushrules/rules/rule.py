"""A published rule and its quantifier."""

from typing import Annotated

import msgspec

from hushrules.privacy.rounding import decimals_for
from hushrules.study.settings import exact
from hushrules.study.terms import ramp

Term = tuple[str, str]  # column and label
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Rows = Annotated[int, msgspec.Meta(ge=0, le=10**12)] | Annotated[float, msgspec.Meta(ge=0, le=1e12)]

FIGURES = ("p", "c", "base")

_CURVES = (
    ("Almost all", 0.85, 0.75, 0.95),
    ("Most", 0.7, 0.5, 0.9),
    ("More than about 50%", 0.5, 0.35, 0.65),
)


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

    @property
    def premise(self) -> str:
        return " and ".join(map(term_text, self.conditions))

    @property
    def how_many(self) -> str:
        """The quantifier, as it stands before "rows"."""
        return self.quantifier + " of" * self.quantifier.endswith("%")

    def sentence(self) -> str:
        return f"{self.how_many} rows with {self.premise} are {term_text(self.target)}"

    def figure_text(self, name: str, digits: int) -> str:
        """One of FIGURES, with ≥ before it if it is a lower bound."""
        return ("≥ " if name in self.lower_bounds else "") + rate_text(getattr(self, name), digits)


def rate_text(rate: float, digits: int) -> str:
    return f"{rate:.{decimals_for(exact(rate), digits)}f}"


def term_text(term: Term) -> str:
    return f"{term[0]} = {term[1]}"


def quantify(p: float) -> tuple[str, float]:
    """The quantifier with the highest rank × fit for this proportion, and its fit."""
    if p == 1:
        return "All", 1.0
    if p < 0.5:
        return "Some", 1.0
    fits = [(name, rank, float(ramp(p, low, high))) for name, rank, low, high in _CURVES]
    name, _, fit = max(fits, key=lambda choice: choice[1] * choice[2])
    return name, round(fit, 6)
