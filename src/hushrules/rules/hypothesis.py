"""What a run found of a stated hypothesis, and how that is worded."""

from collections.abc import Sequence
from fractions import Fraction
from math import ceil, expm1
from typing import Annotated, Literal

import msgspec
from msgspec import UNSET, UnsetType

from hushrules.privacy.rounding import Ladder, rounded_down, rounded_up
from hushrules.rules.listing import wrapped
from hushrules.rules.phrases import (
    Columns,
    Term,
    knot_texts,
    listed,
    rate_text,
    term_text,
    terms_text,
    title,
)
from hushrules.rules.rule import Share
from hushrules.study.settings import Privacy

Count = Annotated[int, msgspec.Meta(ge=0, le=10**12)]
Ratio = Annotated[float, msgspec.Meta(ge=1e-12, le=1e12)]
Verdict = Literal["more", "less", "null", "untested"]
Obstacle = Literal[
    "no such term", "too few rows", "not estimable", "repeat", "idle condition", "small cell"
]

_VERDICTS = {
    "more": "The outcome is more common with the conditions",
    "less": "The outcome is less common with the conditions",
    "null": "Null: no difference was shown",
    "untested": "Not tested",
}
_OBSTACLES = {
    "no such term": "a number column has no such term, as its knots coincide or were withheld",
    "too few rows": "too few rows, or too few sites, know all its columns",
    "not estimable": "within the strata, too few rows or sites compare both arms and both outcomes",
    "repeat": "too few rows or sites set it apart from another hypothesis, so no count is given",
    "idle condition": "one of its conditions excludes too few rows, so no count is given",
    "small cell": "among rows that can be compared, a count rests on too few rows or sites",
}
_REMEDIES = {
    "no such term": "Give that column knots in the study.",
    "too few rows": "Leave out the column that is least known, or add sites that know it.",
    "not estimable": "More sites, broader terms or fewer columns under adjust can help.",
    "repeat": "State only one of two that are so alike.",
    "idle condition": "Leave out the condition that nearly all rows with the others meet.",
    "small cell": "More sites, broader terms or fewer columns under adjust can help.",
}


class Arm(msgspec.Struct, frozen=True):
    """The rows that know a hypothesis's columns and meet its conditions, or those that do not."""

    hits: Count  # with the outcome
    misses: Count
    rate: Share | None  # None if both may be a handful
    bound: Literal["upper", "lower"] | None = None  # what the rate is, if one of them may be

    @classmethod
    def of(cls, hits: int, misses: int, ladder: Ladder, digits: int, slack: int = 0) -> "Arm":
        """From counts as they are published."""
        fewest = ladder.width + slack
        if not hits + misses:
            return cls(hits, misses, None)
        if not fewest:
            return cls(hits, misses, rounded_down(Fraction(hits, hits + misses), digits))
        # The share of a count given as 0.
        most = Fraction(fewest - 1, hits + misses + fewest - 1)
        if not hits:
            return cls(hits, misses, rounded_up(most, digits), "upper")
        if not misses:
            return cls(hits, misses, rounded_down(1 - most, digits), "lower")
        part, rest = ladder.middle(hits), ladder.middle(misses)
        return cls(hits, misses, rounded_down(part / (part + rest), digits))

    def rate_text(self, digits: int) -> str:
        if self.rate is None:
            return "unknown"
        return {"upper": "≤ ", "lower": "≥ ", None: ""}[self.bound] + rate_text(self.rate, digits)


class Finding(msgspec.Struct, frozen=True, rename={"conditions": "if", "target": "then"}):
    conditions: Annotated[tuple[Term, ...], msgspec.Meta(min_length=1)]
    target: Term
    verdict: Verdict = "untested"
    meeting: Arm | None = None
    others: Arm | None = None
    wide_steps: bool | UnsetType = UNSET  # of the four counts, if one lacks the spread
    step_factor: Annotated[int, msgspec.Meta(ge=1, le=4)] | UnsetType = UNSET  # if wider still
    slack: Count | UnsetType = UNSET  # if they can lie this far off their steps
    thin: tuple[str, ...] | UnsetType = UNSET  # which do; only in files of 0.3.0
    odds_ratio: Ratio | None = None
    odds_interval: tuple[Ratio, Ratio] | None = None
    odds_step: Annotated[float, msgspec.Meta(ge=0, le=3)] | UnsetType = UNSET  # in the logarithm
    obstacle: Obstacle | None = None  # why there is no odds ratio

    @property
    def terms(self) -> tuple[Term, ...]:
        return (*self.conditions, self.target)

    def step_width(self, privacy: Privacy) -> int:
        return privacy.min_rows * (self.step_factor or 1 + bool(self.wide_steps))

    def fewest(self, privacy: Privacy) -> int:
        """A count that is given as 0 is under this."""
        return self.step_width(privacy) + (self.slack or 0)

    def steps_text(self, privacy: Privacy) -> str:
        width = self.step_width(privacy)
        further = f", and can be off by up to {self.slack:,} more" if self.slack else ""
        return f"Those counts are rounded down to steps of {width:,} rows or more{further}."

    def question(self, columns: Columns) -> str:
        return f"{terms_text(self.conditions, columns)} → {term_text(self.target, columns)}"

    @property
    def verdict_text(self) -> str:
        if (self.verdict, self.obstacle) == ("untested", "small cell"):
            return "Not tested: with so thin a count, three sites must know its columns"
        return _VERDICTS[self.verdict]

    @property
    def interval_text(self) -> str:
        return " to ".join(map(ratio_text, self.odds_interval or ()))

    @property
    def rounding_text(self) -> str:
        """How far the exact ratio may be from this one. Three digits widen a step by up to 0.01."""
        if not self.odds_step:
            return ""
        return f"rounded by up to {ceil(50 * expm1(self.odds_step + 0.01))}%"

    def cuts(self, columns: Columns) -> list[str]:
        """Which values each of its terms on a number column stands for."""
        return [
            _cut_text(term, columns)
            for term in self.terms
            if (own := columns[term[0]]).knots and not own.is_crisp and term[1] in own.conditions
        ]

    @property
    def obstacle_text(self) -> str:
        if self.obstacle == "not estimable" and not self.meeting:
            return "an arm or an outcome rests on too few rows or sites, so no count is given"
        return _OBSTACLES[self.obstacle] if self.obstacle else ""

    @property
    def remedy(self) -> str:
        return _REMEDIES[self.obstacle] if self.obstacle else ""

    @property
    def odds_text(self) -> str:
        if self.odds_ratio:
            return ratio_text(self.odds_ratio)
        return "not estimable" if self.obstacle == "not estimable" else "withheld"


def _cut_text(term: Term, columns: Columns) -> str:
    """A membership of ½ begins halfway between two knots. Tied knots go to the outer term."""
    (name, label), terms = term, columns[term[0]]
    last = len(terms.labels) - 1
    if hedge := terms.hedges.get(label):
        first, final = (1, last) if hedge.is_high else (0, last - 1)
    else:
        first = final = terms.labels.index(label)
    ends = []
    for pair, is_lower in ((first - 1, True), (final, False)):
        if 0 <= pair < last:
            low, high = terms.knots[pair : pair + 2]
            is_open = low == high and is_lower == (pair == 0)
            words = ("above", "below") if is_open else ("at least", "at most")
            ends.append(f"{words[not is_lower]} {knot_texts([(low + high) / 2])[0]}")
    return f"{title(name, columns)} = {label} means {listed(ends)} {terms.unit}".rstrip()


def ratio_text(ratio: float) -> str:
    return f"{ratio:,.0f}" if ratio >= 10_000 else f"{ratio:.4g}"


def count_text(count: int, fewest: int) -> str:
    return f"{count:,}" if count or fewest < 2 else f"<{fewest:,}"


def confidence_text(significance: float, hypotheses: int) -> str:
    """Of each interval, so that all hold together at 1 − `significance`."""
    level = 100 * significance / hypotheses
    return f"{100 - float(f'{level:.2g}'):.14g}%"


def finding_lines(
    findings: Sequence[Finding], columns: Columns, privacy: Privacy, confidence: str
) -> list[str]:
    lines = []
    for number, finding in enumerate(findings, 1):
        details = [f"{text}." for text in (*finding.cuts(columns), finding.verdict_text)]
        if finding.odds_ratio:
            interval = f"{confidence} interval {finding.interval_text}"
            figures = [f"Odds ratio {finding.odds_text} ({interval})", finding.rounding_text]
            details.append(", ".join(filter(None, figures)))
            low, high = finding.odds_interval or (1, 1)
            if (low <= 1 <= high) != (finding.verdict == "null"):
                details.append("A borderline case: the test and the interval disagree.")
        else:
            details.append(f"Odds ratio {finding.odds_text}: {finding.obstacle_text}.")
            details.append(finding.remedy)
        fewest = finding.fewest(privacy)
        for name, arm in (("With", finding.meeting), ("Without", finding.others)):
            if arm:
                hits, misses = (count_text(n, fewest) for n in (arm.hits, arm.misses))
                details.append(
                    f"{name} the conditions: rate {arm.rate_text(privacy.digits)}, "
                    f"{hits} rows with the outcome and {misses} without"
                )
        if finding.wide_steps or finding.step_factor:
            details.append(finding.steps_text(privacy))
        lines += wrapped(f"Hypothesis {number}: {finding.question(columns)}", "", "    ")
        lines += [*(line for text in details for line in wrapped(text, "  ", "    ")), ""]
    return [*lines, "Verdicts and odds ratios compare rows within a site. The rates are pooled."]
