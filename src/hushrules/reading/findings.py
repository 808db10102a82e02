"""What reading one table turned up: problems, which stop the run, and notices."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hushrules.base import limits
from hushrules.base.errors import InputError
from hushrules.base.text import counted, printable

_MAX_SHOWN = 40
_MAX_PER_TOPIC = 4
_MAX_QUOTED = 60


def quoted(text: str) -> str:
    """A user's text, fit for a message."""
    return f'"{printable(text[:_MAX_QUOTED])}{"…" if len(text) > _MAX_QUOTED else ""}"'


def listed(texts: Iterable[str], most: int = 12) -> str:
    items = list(texts)
    return ", ".join(map(quoted, items[:most])) + (", …" if len(items) > most else "")


class Example(NamedTuple):
    row: int
    text: str


@dataclass(frozen=True)
class _Problem:
    row: int | None
    column: str | None
    message: str


class Findings:
    """Collects problems, so that a user can mend them all in one go."""

    def __init__(self, label: str, is_frame: bool = False) -> None:
        self.is_frame = is_frame
        self.label = printable(label)
        self.notices: list[str] = []
        self._problems: list[_Problem] = []
        self._counts: Counter[str] = Counter()
        self._whole_rows: set[int] = set()

    def notice(self, message: str) -> None:
        self.notices.append(f"{self.label}: {message}")

    def error(self, message: str) -> InputError:
        """For a problem that leaves nothing more to read."""
        return InputError(f"{self.label}: {message}")

    def too_many_rows(self, limit: int) -> InputError:
        if limit == limits.MAX_ROWS:
            return self.error(f"more rows than a site's limit of {limit:,}. Use a sample of them.")
        return self.error(
            f"more rows than the limit of {limit:,} for one text file or frame. "
            "Save them as Parquet, or split them into several files and give their folder."
        )

    def table_problem(self, message: str) -> None:
        self._problems.append(_Problem(None, None, message))

    def row_problem(self, topic: str, row: int, message: str) -> None:
        if row not in self._whole_rows and self._has_room(topic):
            self.rows_problem([row], message)

    def rows_problem(self, rows: Sequence[int], message: str) -> None:
        """It explains whatever is wrong with the cells of these rows."""
        self._whole_rows.update(rows)
        self._problems.append(_Problem(rows[0], None, message))

    def cell_problem(self, column: str, row: int, message: str, cells: int = 1) -> None:
        """`cells` counts the cells of the column that are wrong in just this way."""
        if row not in self._whole_rows and self._has_room(f"column {quoted(column)}"):
            also = f" The same goes for {counted(cells - 1, 'later row')}." if cells > 1 else ""
            self._problems.append(_Problem(row, column, message + also))

    def raise_problems(self) -> None:
        lines = [
            self._line(problem)
            for problem in sorted(self._problems, key=lambda problem: problem.row or 0)
            if problem.column is None or problem.row not in self._whole_rows
        ]
        lines += [
            f"{self.label}: {counted(count - _MAX_PER_TOPIC, 'more problem')} with {topic}."
            for topic, count in self._counts.items()
            if count > _MAX_PER_TOPIC
        ]
        if len(lines) > _MAX_SHOWN:
            lines[_MAX_SHOWN:] = [f"{self.label}: there are more problems. Mend these first."]
        if self.is_frame and any("site file" in line for line in lines):
            lines.append(
                "A data frame has no site file. Change the frame itself, or save it as Parquet "
                "and give a site file with that path."
            )
        if lines:
            raise InputError("\n".join(lines))

    def _has_room(self, topic: str) -> bool:
        self._counts[topic] += 1
        return self._counts[topic] <= _MAX_PER_TOPIC

    def _line(self, problem: _Problem) -> str:
        row = "" if problem.row is None else f", row {problem.row}"
        column = "" if problem.column is None else f", column {quoted(problem.column)}"
        return f"{self.label}{row}{column}: {problem.message}"
