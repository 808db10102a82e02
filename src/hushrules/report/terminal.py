"""Results as text for the terminal."""

import textwrap
from collections.abc import Iterable

from hushrules.base.saving import print_result
from hushrules.base.text import counted, joined_lines, notify, printable
from hushrules.privacy.statement import Passage
from hushrules.rules.result import Result
from hushrules.rules.rule import Rule
from hushrules.rules.similarity import Difference


def show_result(result: Result, as_json: bool) -> None:
    print_result(result.to_json() if as_json else str(result))
    if not result.rules:
        notify(no_rules_hint(result))


def no_rules_hint(result: Result) -> str:
    mining = result.settings.mining
    return (
        f"No rule meets the thresholds. Try a lower min_coverage (now {mining.min_coverage:g}) or "
        f"min_proportion (now {mining.min_proportion:g}) under [mining] in the study."
    )


def view_summary(difference: Difference) -> str:
    here, jointly = difference.only_first, difference.only_second
    return (
        f"Private to this site: {counted(len(here), 'rule')} only here, {len(jointly)} only "
        f"jointly, similarity {difference.similarity:.2f}."
    )


def difference_text(difference: Difference, first: str, second: str) -> str:
    lines = []
    for place, rules in ((first, difference.only_first), (second, difference.only_second)):
        lines.append(f"Only {place}: {counted(len(rules), 'rule')}")
        lines += [f"  {rule.sentence()} ({_figures(rule)})" for rule in rules]
    return joined_lines(lines)


def _figures(rule: Rule) -> str:
    return ", ".join(
        f"{name.upper()} {'≥ ' if name in rule.lower_bounds else ''}{getattr(rule, name):g}"
        for name in ("p", "c")
    )


def statement_text(statement: Iterable[Passage]) -> str:
    lines = []
    for heading, points in statement:
        lines += ["", heading]
        for point in points:
            lines += textwrap.wrap(
                printable(point), 96, initial_indent="- ", subsequent_indent="  "
            )
    return joined_lines(lines)
