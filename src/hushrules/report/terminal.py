"""Results as text for the terminal."""

import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from hushrules.base.saving import print_result
from hushrules.base.text import counted, joined_lines, notify, printable
from hushrules.privacy.statement import Passage
from hushrules.report.no_rules import no_rules_advice
from hushrules.rules.listing import figures_text, wrapped
from hushrules.rules.result import Result
from hushrules.rules.rule import Rule

# A launcher shows results, and should not pay for importing the miner.
if TYPE_CHECKING:
    from hushrules.mining.site_view import SiteView


def show_result(result: Result, as_json: bool) -> None:
    print_result(result.to_json() if as_json else str(result))
    if not result.rules and result.is_searched:
        notify("\n".join(line for advice in no_rules_advice(result) for line in wrapped(advice)))


def view_summary(view: "SiteView") -> str:
    if not view.joint.is_searched:
        ratios = ", ".join(finding.odds_text for finding in view.local.hypotheses)
        return f"Private to this site: in its rows alone, each hypothesis's odds ratio is {ratios}."
    here, jointly = view.difference.only_first, view.only_jointly
    unjudged = f"{len(view.unjudged):,} cannot be judged here, " if view.unjudged else ""
    return (
        f"Private to this site: {counted(len(here), 'rule')} only here, {len(jointly):,} only "
        f"jointly, {unjudged}similarity {view.difference.similarity:.2f}."
    )


def view_text(view: "SiteView") -> str:
    def own(rule: Rule) -> str:
        if rule in view.unjudged:
            return view.unjudged[rule]
        return f"here: {figures_text(view.own[rule], view.joint.settings.privacy.digits)}"

    text = joined_lines(view.local.hypothesis_lines()) if view.local.hypotheses else ""
    if not view.joint.is_searched:
        return text
    text += rules_text("Only here", view.difference.only_first, view.local)
    text += rules_text("Only jointly", view.only_jointly, view.joint, own)
    if view.unjudged:
        text += rules_text("Cannot be judged here", list(view.unjudged), view.joint, own)
    return text


def rules_text(
    heading: str, rules: Sequence[Rule], result: Result, note: Callable[[Rule], str] = lambda _: ""
) -> str:
    """Some of a result's rules, each with its figures and marks."""
    lines = [f"{heading}: {counted(len(rules), 'rule' if result.is_tested else 'untested rule')}"]
    for rule in rules:
        sentence = rule.sentence(result.columns)
        details = [
            figures_text(rule, result.settings.privacy.digits),
            "; ".join(rule.worded_marks(result.columns)),
        ]
        if rule.is_tested:
            lines += wrapped(sentence, "  ", "    ")
        else:
            lines.append(f"  {sentence} ({details.pop(0)})")
        lines += [line for text in (*details, note(rule)) for line in wrapped(text, *[" " * 6] * 2)]
    return joined_lines(lines)


def statement_text(statement: Iterable[Passage]) -> str:
    lines = []
    for heading, points in statement:
        lines += ["", heading]
        for point in points:
            lines += textwrap.wrap(
                printable(point), 96, initial_indent="- ", subsequent_indent="  "
            )
    return joined_lines(lines)
