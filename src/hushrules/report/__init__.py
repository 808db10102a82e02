"""Results as pages that work offline."""

from html import escape
from typing import TYPE_CHECKING

from hushrules.render import difference_text, rule_table
from hushrules.result import Result

if TYPE_CHECKING:
    from hushrules.site_view import SiteView


def report_html(result: Result) -> str:
    return _page(result.study, rule_table(result))


def site_view_html(view: "SiteView") -> str:
    return _page("Private: do not share", difference_text(view.difference, "here", "jointly"))


def _page(title: str, text: str) -> str:
    return f'<!doctype html><meta charset="utf-8"><h1>{escape(title)}</h1><pre>{escape(text)}</pre>'
