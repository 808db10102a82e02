"""The sign or unit that a number column's cells carry, which must be one throughout."""

import re
import unicodedata

import numpy as np
from numpy.typing import NDArray

from hushrules.base.spelling import value_key
from hushrules.reading.cells import MONTH, Number, as_ascii, parse_number
from hushrules.reading.findings import Example, Findings, quoted

_AMOUNT = re.compile(
    r"(?P<sign>[+-]?)(?P<before>[A-Z]{0,2}[^\w\s.,+-]|[A-Z]{3} )? ?"
    r"(?P<number>[+-]?[0-9.,](?:[0-9.,' ]*[0-9])?) ?"
    r"(?P<after>[^\w\s.,]|°? ?[^\W\d_²³][^\W\d_]*(?:/[^\W\d_]+[23]?)*\.?)?"
)
_TIME_WORD = re.compile(rf"{MONTH}|[ap]m", re.IGNORECASE)
_REMEDY = (
    "Write the whole column in one unit, or list the odd cells under its recode in a site file."
)


def parse_amount(cell: str) -> tuple[Number, str] | None:
    """The number in a cell such as 20%, $1,000.50 or 60 kg, and its sign or unit."""
    match = _AMOUNT.fullmatch(as_ascii(cell))
    if not match or bool(match["before"]) == bool(match["after"]):
        return None
    unit = (match["before"] or match["after"]).strip(" .")
    is_money = unicodedata.category(unit[-1]) == "Sc"
    is_word = unit[-1].isalnum()
    if not (is_money or is_word or unit in "%‰°℃℉"):  # <5 and 80+ are no amounts
        return None
    if _TIME_WORD.fullmatch(unit):
        return None
    number = parse_number(match["sign"] + match["number"])
    return (number, unit) if number else None


def unit_key(unit: str) -> str:
    """The same for `kg` and `KG`, and for `day` and `days`."""
    key = value_key(unit)
    return key.removesuffix("s") if len(key) > 2 else key


class Units:
    """Follows one column while it is being read."""

    def __init__(self, column: str, findings: Findings) -> None:
        self.examples: dict[str, Example] = {}
        self._column = column
        self._findings = findings
        self._explained: list[NDArray[np.intp]] = []

    def add(self, unit: str, example: Example) -> None:
        if len(self.examples) < 2 and unit_key(unit) not in map(unit_key, self.examples):
            self.examples[unit] = example

    def explain(self, indices: NDArray[np.intp]) -> None:
        """These cells have a unit, or else the site file says what they mean."""
        self._explained.append(indices)

    def check(self, values: NDArray[np.float64], rows: NDArray[np.uint32]) -> None:
        if not self.examples:
            return
        (unit, first), *others = self.examples.items()
        is_bare = np.abs(values) > 0  # 0 needs no unit
        for indices in self._explained:
            is_bare[indices] = False
        # 20 beside 21% is a percentage, but 0.2 is likely a fraction.
        if unit == "%" and (np.abs(values[is_bare]) > 1).any():
            is_bare[:] = False
        odd = others[0][1] if others else None
        if not odd and is_bare.any():
            odd = Example(int(rows[is_bare][0]), f"{values[is_bare][0]:g}")
        if odd:
            self._findings.cell_problem(
                self._column,
                odd.row,
                f"{quoted(odd.text)} is not in the unit of {quoted(first.text)} in row "
                f"{first.row}. {_REMEDY}",
            )
        else:
            self._findings.notice(
                f"column {quoted(self._column)} is read as numbers in {quoted(unit)}. If the study "
                "means another unit, give the column's scale in a site file."
            )
