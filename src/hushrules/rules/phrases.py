"""Terms and numbers in words, alike in the terminal, the files and the pages."""

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from hushrules.base.spelling import name_words
from hushrules.privacy.rounding import decimals_for
from hushrules.study.settings import CRISP_LABELS, exact
from hushrules.study.terms import ColumnTerms

Term = tuple[str, str]  # column and label
Columns = Mapping[str, ColumnTerms]
BY_LABEL: Columns = MappingProxyType({})  # without the columns, a term is named by its label


class Phrase(NamedTuple):
    column: str  # empty, like the verb, if the value says it all
    verb: str
    value: str

    @property
    def is_clause(self) -> bool:
        return self.verb == "is"


def title(column: str, columns: Columns) -> str:
    """Its description, with its name as well if another column could be taken for it."""
    if column not in columns or not (description := columns[column].description):
        return column
    is_shared = (
        sum((terms.description or name) == description for name, terms in columns.items()) > 1
    )
    return f"{description} ({column})" if is_shared else description


def titles(names: Iterable[str], columns: Columns) -> list[str]:
    return [title(name, columns) for name in names]


def title_and_unit(column: str, columns: Columns) -> str:
    return ", ".join(filter(None, [title(column, columns), columns[column].unit]))


def phrase(term: Term, columns: Columns) -> Phrase:
    """`cp = 4`, or `capital-gain is 0` where a column's knots are all one number.

    A meaning that names its column stands alone, as "no chest pain" does. "Yes" could not.
    """
    column, label = title(term[0], columns), term[1]
    terms = columns.get(term[0])
    if terms and (meaning := terms.meanings.get(label)):
        is_whole = f" {name_words(column) or column} " in f" {name_words(meaning)} "
        return Phrase("", "", meaning) if is_whole else Phrase(column, "=", meaning)
    if terms and terms.is_crisp and terms.labels == CRISP_LABELS:
        (knot,) = knot_texts(terms.knots[:1])
        knot = f"{knot} {terms.unit}".rstrip()
        return Phrase(column, "is", knot if label == "at" else f"{label} {knot}")
    return Phrase(column, "=", label)


def term_text(term: Term, columns: Columns = BY_LABEL) -> str:
    return " ".join(filter(None, phrase(term, columns)))


def terms_text(terms: Iterable[Term], columns: Columns = BY_LABEL) -> str:
    return " and ".join(term_text(term, columns) for term in terms)


def listed(items: Sequence[str], conjunction: str = "and") -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def rate_text(rate: float, digits: int) -> str:
    return f"{rate:.{decimals_for(exact(rate), digits)}f}" if rate else "0"


def rows_text(rows: float) -> str:
    """A count that is not rounded can have a fraction, since rows belong to terms by degrees."""
    return f"{rows:.2g}" if rows < 10 else f"{rows:,.0f}"


def knot_texts(knots: Sequence[float]) -> list[str]:
    """As few digits as tell the knots apart, but never so few that a count looks rounded."""
    digits = next(
        d for d in range(6, 18) if len({f"{knot:.{d}g}" for knot in knots}) == len(set(knots))
    )
    return [f"{knot:.{max(digits, 9) if abs(knot) >= 1e6 else digits}g}" for knot in knots]


def term_meanings(terms: ColumnTerms) -> list[str]:
    """For each term of a number column, the values that belong to it fully."""
    knots = terms.knots
    signs = ["≤", *["="] * (len(knots) - 2), "≥"]
    if terms.is_crisp:
        signs = ["<", "=", ">"]
    elif knots[0] == knots[1]:
        signs[1] = "just above"
    elif knots[-2] == knots[-1]:
        signs[1] = "just below"
    return [" ".join(words) for words in zip(terms.labels, signs, knot_texts(knots), strict=True)]


def hedge_meaning(terms: ColumnTerms, label: str) -> str:
    """The values that belong fully to `not small`, `very large` or the like."""
    is_tail, is_high = terms.hedges[label]
    shown = knot_texts([*terms.knots, *terms.tails])
    knots, tails = shown[: len(terms.knots)], shown[len(terms.knots) :]
    sign = "≥" if is_high else "≤"
    if is_tail:
        end = -1 if is_high else 0
        return f"{label} {sign} {tails[end]} (starting at {knots[end]})"
    outer, inner = knots[:2] if is_high else knots[:-3:-1]
    if outer == inner:
        sign = ">" if is_high else "<"
    return f"{label} {sign} {inner}"
