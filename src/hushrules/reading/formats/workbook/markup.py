"""What a worksheet shows beyond its values, whatever its format."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

_SPAN_PER_CELL = 10  # a table may be this sparse
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')


class Merge(NamedTuple):
    """The first column of a merged range."""

    column: int
    top: int
    end: int  # the row below it


@dataclass
class Markup:
    """Rows and columns count from 0, and the dictionaries are keyed by column."""

    height: int = 0  # of the rectangle from A1 around the cells that hold something
    width: int = 0
    cells: int = 0  # how many of them the file spells out
    percentages: defaultdict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    errors: defaultdict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    merges: list[Merge] = field(default_factory=list)

    @property
    def expanse(self) -> int:
        """The cells of the rectangle that the file's own size does not account for."""
        return max(self.height * self.width - _SPAN_PER_CELL * self.cells, 0)

    def count(self, row: int, column: int) -> None:
        self.cells += 1
        if row >= self.height:
            self.height = row + 1
        if column >= self.width:
            self.width = column + 1


def is_percent_format(code: str) -> bool:
    """Whether it shows 0.2 as 20%. A sign in quotes is mere text."""
    return "%" in _LITERAL.sub("", code)
