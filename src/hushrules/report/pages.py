"""Results as self-contained pages. The same result always gives the same bytes."""

from hushrules.mining.site_view import SiteView
from hushrules.report.lift import published_lift
from hushrules.report.methods import methods_paragraph, spread_demand, target_names
from hushrules.report.no_rules import no_rules_advice
from hushrules.report.rule_plot import rule_plot
from hushrules.report.rule_rows import rule_rows, strongest
from hushrules.report.templating import render_page
from hushrules.report.term_chart import TermChart, term_chart
from hushrules.rules.result import Result
from hushrules.statistics.percentiles import values_needed


def report_html(result: Result) -> str:
    """The shareable report. It holds nothing that `result` does not."""
    rows = rule_rows(result)
    used = {name for row in rows for name in row.columns}
    return render_page(
        "report.html",
        result=result,
        rows=rows,
        example=strongest(rows, result.settings.privacy.digits),
        plot=rule_plot(result.rules, result.columns),
        menu={name: place for place, name in enumerate(result.columns) if name in used},
        charts=_charts(result),
        targets=target_names(result),
        spread=spread_demand(result),
        values_needed=values_needed(result.count_step),
        methods=methods_paragraph(result),
        advice=[] if rows or not result.is_searched else no_rules_advice(result),
    )


def _charts(result: Result) -> dict[str, TermChart]:
    """For each number column that rules could use, with the hedges that they do use."""
    used = {
        term for find in result.rules + result.steps + result.hypotheses for term in find.conditions
    }
    return {
        name: term_chart(terms, [label for label in terms.hedges if (name, label) in used])
        for name, terms in result.columns.items()
        if terms.knots and name not in (*result.settings.mining.adjust, *result.left_out_columns)
    }


def site_view_html(view: SiteView) -> str:
    """The page that stays at one site: the joint rules in its own rows, and its own rules."""
    here, digits = set(view.difference.only_first), view.joint.settings.privacy.digits
    return render_page(
        "site_view.html",
        view=view,
        joint_rows=rule_rows(view.joint),
        own={rule: (own, published_lift(own, digits)) for rule, own in view.own.items()},
        only_jointly=set(view.only_jointly),
        only_here=[row for row in rule_rows(view.local) if row.rule in here],
    )
