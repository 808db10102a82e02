"""The files that --out saves."""

import csv
import io
from collections.abc import Iterable

from hushrules.base.saving import RESULT_FILES
from hushrules.base.text import spreadsheet_cell
from hushrules.rules.result import Result
from hushrules.rules.rule import Rule, term_text

RULE_FIELDS = (
    "if",
    "then",
    "quantifier",
    "fit",
    "p",
    "c",
    "base",
    "lift",
    "lower_bounds",
    "hits",
    "misses",
)


def rule_record(rule: Rule) -> tuple[object, ...]:
    """A rule's values for RULE_FIELDS."""
    lift = rule.lift or (round(rule.p / rule.base, 2) if rule.base else None)
    return (
        *(rule.premise, term_text(rule.target), rule.quantifier, rule.fit),
        *(rule.p, rule.c, rule.base, lift, " ".join(rule.lower_bounds)),
        *(rule.hits, rule.misses),
    )


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """CSV in which no text can become a spreadsheet formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        (spreadsheet_cell(cell) if isinstance(cell, str) else cell for cell in row) for row in rows
    )
    return text.getvalue()


def result_files(result: Result) -> dict[str, str]:
    from hushrules.report.pages import report_html  # only a run with --out needs Jinja

    table = csv_text([RULE_FIELDS, *map(rule_record, result.rules)])
    if not table.isascii():
        table = "\ufeff" + table  # without the mark, Excel misreads UTF-8
    return dict(zip(RESULT_FILES, (table, report_html(result), result.to_json()), strict=True))
