"""Results as self-contained pages. The same result always gives the same bytes."""

from msgspec.structs import replace

from hushrules.mining.site_view import SiteView
from hushrules.report.methods import methods_paragraph
from hushrules.report.rule_plot import rule_plot
from hushrules.report.rule_rows import rule_rows
from hushrules.report.templating import render_page
from hushrules.report.term_chart import term_chart
from hushrules.report.terminal import no_rules_hint
from hushrules.rules.result import Result


def report_html(result: Result) -> str:
    """The shareable report. It holds nothing that `result` does not."""
    rows = rule_rows(result)
    return render_page(
        "report.html",
        result=result,
        rows=rows,
        # A strong rule with plain figures explains them best.
        example=max(
            rows, key=lambda row: (not row.rule.lower_bounds, row.rule.p * row.rule.c), default=None
        ),
        plot=rule_plot(result.rules),
        charts={name: term_chart(terms) for name, terms in result.columns.items() if terms.knots},
        methods=methods_paragraph(result),
        hint=no_rules_hint(result),
    )


def site_view_html(view: SiteView) -> str:
    """The page that stays at one site: how its own rules differ from the joint ones."""
    jointly = set(view.difference.only_second)
    return render_page(
        "site_view.html",
        view=view,
        only_here=rule_rows(replace(view.local, rules=view.difference.only_first)),
        # These keep the numbers that they have in the report.
        only_jointly=[row for row in rule_rows(view.joint) if row.rule in jointly],
    )
