"""`knots_from`: an earlier result's knots as a study's own, so that its terms mean the same."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from hushrules.base.documents import convert, read_json
from hushrules.base.errors import InputError
from hushrules.base.limits import MAX_MAGNITUDE
from hushrules.base.spelling import name_key
from hushrules.study.settings import Column

_WANTED = "a rules.json written by hushrules"


class _Terms(msgspec.Struct):
    """Part of `ColumnTerms`, which a launcher cannot import without NumPy."""

    knots: tuple[float, ...] = ()
    labels: tuple[str, ...] = ()
    tails: tuple[float, ...] = ()
    unit: str = ""


class _Earlier(msgspec.Struct):
    columns: dict[str, _Terms]


def with_earlier_knots(columns: dict[str, Column], path: Path, where: str) -> dict[str, Column]:
    """A column's own knots win. Unlike them, these may be tied, and they bring their tails."""
    try:
        earlier = convert(read_json(path, _WANTED), _Earlier, str(path)).columns
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    known = {name_key(name): terms for name, terms in earlier.items() if terms.knots}
    fixed = {}
    for name, column in columns.items():
        if column.is_number and not column.knots and (terms := known.get(name_key(name))):
            if not _is_sound(terms):
                raise InputError(f"{where}: the knots of {name} are damaged. Give {_WANTED}.")
            if terms.unit and column.unit and terms.unit != column.unit:
                raise InputError(
                    f"{where}: {name} was in {terms.unit} then and is in {column.unit} now. "
                    "Use the same unit, or give the column knots of its own."
                )
            fixed[name] = replace(column, knots=terms.knots, labels=terms.labels, tails=terms.tails)
    if not fixed:
        raise InputError(
            f"{where}: {path} has knots for none of the number columns that lack them. "
            "Name another result, or remove the key."
        )
    return columns | fixed


def _is_sound(terms: _Terms) -> bool:
    knots = terms.knots
    return (
        all(abs(knot) <= MAX_MAGNITUDE for knot in knots + terms.tails)
        and len({*terms.labels}) == len(terms.labels) == len(knots) >= 2
        and list(knots) == sorted(knots)
        and (len(knots) == 3 or len({*knots}) == len(knots))
        and len(terms.tails) in (0, 2)
    )
