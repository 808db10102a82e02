"""The files that --out saves."""

import csv
import io
from collections.abc import Iterable

from hushrules.base.saving import RESULT_FILES
from hushrules.base.text import spreadsheet_cell
from hushrules.rules.phrases import Columns, term_text, terms_text, titles
from hushrules.rules.result import Result
from hushrules.rules.rule import Rule

RULE_FIELDS: dict[str, type] = {
    "if": str,
    "then": str,
    "quantifier": str,
    "fit": float,
    "p": float,
    "c": float,
    "base": float,
    "lift": float,
    "lower_bounds": str,
    "hits": float,
    "misses": float,
    "expected": float,
    "interval_low": float,
    "interval_high": float,
    "reverses_within": str,
    "sites_differ": bool,
    "refines": str,
    "slack": float,
}


def rule_records(result: Result) -> list[tuple[object, ...]]:
    """Each rule's values for RULE_FIELDS."""
    return [_record(rule, result.columns) for rule in result.rules]


def _record(rule: Rule, columns: Columns) -> tuple[object, ...]:
    lift = rule.lift or (round(rule.p / rule.base, 2) if rule.base else None)
    within = ", ".join(titles(rule.reverses_within or (), columns)) if rule.is_tested else None
    return (
        *(terms_text(rule.conditions, columns), term_text(rule.target, columns)),
        *(rule.quantifier, rule.fit, rule.p, rule.c, rule.base, lift, " ".join(rule.lower_bounds)),
        *(rule.hits, rule.misses, rule.expected, *(rule.interval or (None, None))),
        *(within, rule.sites_differ),
        terms_text(rule.conditions[:-1], columns) if rule.is_tested else None,
        rule.slack,
    )


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """CSV in which no text can become a spreadsheet formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        (spreadsheet_cell(cell) if isinstance(cell, str) else cell for cell in row) for row in rows
    )
    return text.getvalue()


def spreadsheet_text(rows: Iterable[Iterable[object]]) -> str:
    text = csv_text(rows)
    return text if text.isascii() else "\ufeff" + text  # without the mark, Excel misreads UTF-8


def result_files(result: Result) -> dict[str, str]:
    from hushrules.report.pages import report_html  # only a run with --out needs Jinja

    table = spreadsheet_text([RULE_FIELDS, *rule_records(result)])
    return dict(zip(RESULT_FILES, (table, report_html(result), result.to_json()), strict=True))
