"""Results as text: the terminal's tables, and the files that --out saves."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from hushrules.base.saving import RESULT_FILES
from hushrules.base.text import counted, printable, spreadsheet_cell
from hushrules.privacy.statement import Passage
from hushrules.rules.result import Result
from hushrules.rules.rule import FIGURES, Rule, term_text
from hushrules.rules.similarity import Difference
from hushrules.study.terms import ColumnTerms

if TYPE_CHECKING:
    from hushrules.mining.site_view import SiteView

RULE_FIELDS = ("if", "then", "quantifier", "fit", "p", "c", "base", "lift", "lower_bounds")


def rule_table(result: Result) -> str:
    lines = [
        f"{result.study}: {counted(len(result.rules), 'rule')} from {counted(result.rows, 'row')}"
    ]
    if result.rules:
        digits = result.settings.privacy.digits
        rows = [["P", "C", "base", "rule"]]
        for _, rules in groupby(result.rules, key=lambda rule: rule.target[0]):
            rows += [[]] if len(rows) > 1 else []
            rows += [[*(r.figure_text(f, digits) for f in FIGURES), r.sentence()] for r in rules]
        lines += ["", *_aligned(rows, right=3), "", *_legend(result)]
    if unused := [name for name, terms in result.columns.items() if not terms.names]:
        lines += ["", f"Left out for too few known values: {', '.join(unused)}"]
    if result.inferred_columns:
        lines += ["", f"Hold inferred values: {', '.join(result.inferred_columns)}"]
    return _text(lines)


def _legend(result: Result) -> list[str]:
    lines = [
        "P: the share of rows with the conditions that have the outcome.",
        "C: the share of rows with the outcome that have the conditions.",
        "base: the share of all rows that have the outcome.",
    ]
    if any(rule.lower_bounds for rule in result.rules):
        fewest = result.settings.privacy.min_rows
        lines.append(f"≥: a lower bound, given where there are fewer than {fewest} exceptions.")
    used = {name for rule in result.rules for name, _ in (*rule.conditions, rule.target)}
    meanings = [
        [name, ", ".join(term_meanings(terms))]
        for name, terms in result.columns.items()
        if name in used and terms.knots
    ]
    if meanings:
        lines += ["", "Where each term holds fully; in between, neighbours share a row:"]
        lines += ["  " + line for line in _aligned(meanings, right=0)]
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


def no_rules_hint(result: Result) -> str:
    mining = result.settings.mining
    return (
        f"No rule meets the thresholds. Try a lower min_coverage (now {mining.min_coverage:g}) or "
        f"min_proportion (now {mining.min_proportion:g}) under [mining] in the study."
    )


def view_summary(view: "SiteView") -> str:
    here, jointly = view.difference.only_first, view.difference.only_second
    return (
        f"Private to this site: {counted(len(here), 'rule')} only here, {len(jointly)} only "
        f"jointly, similarity {view.difference.similarity:.2f}."
    )


def difference_text(difference: Difference, first: str, second: str) -> str:
    lines = []
    for place, rules in ((first, difference.only_first), (second, difference.only_second)):
        lines.append(f"Only {place}: {counted(len(rules), 'rule')}")
        lines += [f"  {rule.sentence()} ({_figures(rule)})" for rule in rules]
    return _text(lines)


def _figures(rule: Rule) -> str:
    return ", ".join(
        f"{name.upper()} {'≥ ' if name in rule.lower_bounds else ''}{getattr(rule, name):g}"
        for name in ("p", "c")
    )


def statement_text(statement: Iterable[Passage]) -> str:
    import textwrap

    lines = []
    for heading, points in statement:
        lines += ["", heading]
        for point in points:
            lines += textwrap.wrap(
                printable(point), 96, initial_indent="- ", subsequent_indent="  "
            )
    return _text(lines)


def rule_record(rule: Rule) -> tuple[object, ...]:
    """A rule's values for RULE_FIELDS."""
    lift = None if rule.lift is None else round(rule.lift, 2)
    return (
        *(rule.premise, term_text(rule.target), rule.quantifier, rule.fit),
        *(rule.p, rule.c, rule.base, lift, " ".join(rule.lower_bounds)),
    )


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """CSV in which no text can become a spreadsheet formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        (spreadsheet_cell(cell) if isinstance(cell, str) else cell for cell in row) for row in rows
    )
    return text.getvalue()


def result_files(result: Result) -> dict[str, str]:
    from hushrules.report.pages import report_html

    table = csv_text([RULE_FIELDS, *map(rule_record, result.rules)])
    if not table.isascii():
        table = "\ufeff" + table  # without the mark, Excel misreads UTF-8
    return dict(zip(RESULT_FILES, (table, report_html(result), result.to_json()), strict=True))


def _aligned(rows: Sequence[Sequence[str]], right: int) -> list[str]:
    """Rows as lines, the first `right` columns flush right. An empty row is a blank line."""
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(_width, column)) for column in zip(*filter(None, rows), strict=True)]
    lines = []
    for row in rows:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=False)]
        cells = [
            g + c if i < right else c + g for i, (c, g) in enumerate(zip(row, gaps, strict=True))
        ]
        lines.append("  ".join(cells).rstrip())
    return lines


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def _text(lines: Iterable[str]) -> str:
    return "".join(printable(line) + "\n" for line in lines)
