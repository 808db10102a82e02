"""Rules as a table of text."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from hushrules.base.text import aligned
from hushrules.rules.rule import FIGURES, Rule
from hushrules.study.settings import Privacy
from hushrules.study.terms import ColumnTerms


def rule_lines(
    rules: Sequence[Rule], columns: Mapping[str, ColumnTerms], privacy: Privacy
) -> list[str]:
    rows = [["P", "C", "base", "rule"]]
    for _, alike in groupby(rules, key=lambda rule: rule.target[0]):
        rows += [[]] if len(rows) > 1 else []
        rows += [
            [*(r.figure_text(f, privacy.digits) for f in FIGURES), r.sentence()] for r in alike
        ]
    return [*aligned(rows, right=3), "", *_legend(rules, columns, privacy.min_rows)]


def _legend(rules: Sequence[Rule], columns: Mapping[str, ColumnTerms], fewest: int) -> list[str]:
    lines = [
        "P: the share of rows with the conditions that have the outcome.",
        "C: the share of rows with the outcome that have the conditions.",
        "base: the share of all rows that have the outcome.",
    ]
    if any(rule.lower_bounds for rule in rules):
        lines.append(f"≥: a lower bound, given where there may be fewer than {fewest} exceptions.")
    used = {name for rule in rules for name, _ in (*rule.conditions, rule.target)}
    meanings = [
        [name, ", ".join(term_meanings(terms))]
        for name, terms in columns.items()
        if name in used and terms.knots
    ]
    if meanings:
        lines += ["", "Where each term holds fully; in between, neighbours share a row:"]
        lines += ["  " + line for line in aligned(meanings, right=0)]
    return lines


def term_meanings(terms: ColumnTerms) -> list[str]:
    """For each term of a number column, the values that belong to it fully."""
    knots = terms.knots
    # As few digits as tell the knots apart, but never so few that a count looks rounded.
    digits = next(
        d for d in range(6, 18) if len({f"{knot:.{d}g}" for knot in knots}) == len(set(knots))
    )
    shown = [f"{knot:.{max(digits, 9) if abs(knot) >= 1e6 else digits}g}" for knot in knots]
    signs = ["≤", *["="] * (len(knots) - 2), "≥"]
    if terms.is_crisp:
        signs = ["<", "=", ">"]
    elif knots[0] == knots[1]:
        signs[1] = "just above"
    elif knots[-2] == knots[-1]:
        signs[1] = "just below"
    return [" ".join(words) for words in zip(terms.labels, signs, shown, strict=True)]
