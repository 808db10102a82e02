"""Filling the templates, so that users' text stays text and a page can load nothing."""

from base64 import b64encode
from decimal import Decimal
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from hushrules.base.text import counted, printable
from hushrules.report.forest import Axis
from hushrules.rules import phrases
from hushrules.rules.hypothesis import count_text


@cache  # it keeps the templates that it has compiled
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("hushrules.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"counted": counted, "percent": percent, "rows": phrases.rows_text}
    environment.filters["published"] = count_text
    environment.globals["forest_axis"] = Axis.of
    environment.globals["phrases"] = phrases
    return environment


def render_page(template: str, **context: object) -> str:
    script = _asset("page.js")
    return (
        _environment()
        .get_template(template)
        .render(
            context,
            style=_asset("page.css"),
            script=script,
            script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        )
    )


def percent(share: float) -> str:
    """With all of the figure's digits, so that only 1 reads as 100% and only 0 as 0%."""
    return f"{(Decimal(repr(share)) * 100).normalize():f}%"


def _asset(name: str) -> Markup:
    return Markup(files("hushrules.report").joinpath("templates", name).read_text("utf-8"))


def _visible(value: object) -> object:
    """Escaping leaves control characters and direction overrides, which can disguise a rule."""
    return printable(value) if type(value) is str else value
