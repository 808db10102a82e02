"""Rules as text: the thesis's in a table, and tested ones with their evidence."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby

from hushrules.base.text import aligned, counted, printable
from hushrules.rules.phrases import (
    Columns,
    Term,
    hedge_meaning,
    rows_text,
    term_meanings,
    term_text,
    terms_text,
    title_and_unit,
)
from hushrules.rules.rule import FIGURES, Rule

_WIDTH = 96
_MOST_OF_AN_OUTCOME = 5
_MOST_IN_ALL = 20  # unless there are more outcomes than that, which get one rule each


def wrapped(text: str, first: str = "", later: str = "") -> list[str]:
    return textwrap.wrap(
        printable(text),
        _WIDTH,
        initial_indent=first,
        subsequent_indent=later,
        break_long_words=False,
        break_on_hyphens=False,
    )


def table_lines(rules: Sequence[Rule], columns: Columns, digits: int, fewest: int) -> list[str]:
    """Every rule, a line each."""
    rows = [["P", "C", "base", "rule"]]
    for _, alike in groupby(rules, key=lambda rule: rule.target[0]):
        rows += [[]] if len(rows) > 1 else []
        rows += [[*(r.figure_text(f, digits) for f in FIGURES), r.sentence(columns)] for r in alike]
    return [*aligned(rows, right=3), "", *_legend(rules, columns, fewest)]


def strongest_lines(rules: Sequence[Rule], columns: Columns, digits: int, fewest: int) -> list[str]:
    """The first few tested rules of each outcome."""
    by_outcome = defaultdict(list)
    for rule in rules:
        by_outcome[rule.target].append(rule)
    few = min(max(_MOST_IN_ALL // len(by_outcome), 1), _MOST_OF_AN_OUTCOME)
    places = shorter_places(rules)
    lines, shown = [], []
    for outcome, own in by_outcome.items():
        count = counted(len(own), "rule") + ", strongest first" * (len(own) > 1)
        base = own[0].figure_text("base", digits)
        lines += wrapped(f"{term_text(outcome, columns)} (base {base}): {count}")
        for rule in own[:few]:
            notes = rule.worded_marks(columns)
            if stem := terms_text(rule.conditions[:-1], columns):
                place = places.get(rule)
                about = "a step" if place is None else f"P {rules[place].figure_text('p', digits)}"
                notes.append(f"refines {stem} ({about})")
            lines += wrapped(rule.sentence(columns), "  ", "    ")
            for detail in (figures_text(rule, digits), "; ".join(notes)):
                lines += wrapped(detail, " " * 6, " " * 6)
        shown += own[:few]
        lines += [f"  and {len(own) - few:,} more", ""] if len(own) > few else [""]
    if len(shown) < len(rules):
        lines += [
            f"To see all {len(rules):,} rules, use --out or --json, or to_frame in Python.",
            "",
        ]
    return lines + _legend(shown, columns, fewest)


def shorter_places(rules: Sequence[Rule]) -> dict[Rule, int]:
    """For each tested rule, where the rule is that it refines, unless that is a step."""
    places = {(rule.target, rule.conditions): place for place, rule in enumerate(rules)}
    stems = {rule: (rule.target, rule.conditions[:-1]) for rule in rules}
    return {rule: places[stem] for rule, stem in stems.items() if stem in places}


def figures_text(rule: Rule, digits: int) -> str:
    p, c = (f"{name.upper()} {rule.figure_text(name, digits)}" for name in ("p", "c"))
    if not rule.is_tested:
        return f"{p}, {c}"
    return (
        f"{p} ({rule.interval_text(digits)}), expected {rule.figure_text('expected', digits)}, "
        f"lift {rule.lift_text}, {c}, hits {rows_text(rule.hits or 0)}, "
        f"misses {rows_text(rule.misses or 0)}{'+' * bool(rule.slack)}"
    )


def _legend(rules: Sequence[Rule], columns: Columns, fewest: int) -> list[str]:
    lines = [
        "P: the share of rows with the conditions that have the outcome.",
        "C: the share of rows with the outcome that have the conditions.",
        "base: the share of all rows that have the outcome.",
    ]
    if rules[0].is_tested:
        lines[0] += " In brackets, its 95% interval."
        lines += [
            "expected: P, if the conditions made no difference within a site. lift: P over that.",
            "hits, misses: the rows that have the conditions, with and without the outcome.",
        ]
    if any(rule.reverses_within for rule in rules):
        lines.append("reverses within: among rows alike in that column, the outcome is rarer.")
    if any(rule.lower_bounds for rule in rules):
        lines.append(f"≥: a lower bound, given where there may be fewer than {fewest} exceptions.")
    return lines + meaning_lines((t for rule in rules for t in rule.terms), columns)


def meaning_lines(terms: Iterable[Term], columns: Columns) -> list[str]:
    used, rows = set(terms), []
    names = {name for name, _ in used}
    for name, column in columns.items():
        if name in names and column.knots and not column.is_crisp:
            rows.append([title_and_unit(name, columns), ", ".join(term_meanings(column))])
            for is_tail in (False, True):
                labels = [label for label, h in column.hedges.items() if h.is_tail == is_tail]
                if meanings := [hedge_meaning(column, h) for h in labels if (name, h) in used]:
                    rows.append(["", ", ".join(meanings)])
    if not rows:
        return []
    heading = "Where each term holds fully; in between, neighbours share a row:"
    return ["", heading, *("  " + line for line in aligned(rows, right=0))]
