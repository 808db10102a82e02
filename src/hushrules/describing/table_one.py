"""The result of describing a cohort: the same at every party, and complete without the study."""

import datetime
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from hushrules import __version__
from hushrules.base.documents import check_format, convert, json_by_lines
from hushrules.base.errors import InputError
from hushrules.base.text import aligned, counted, joined_lines
from hushrules.privacy.rounding import Ladder
from hushrules.rules.hypothesis import Count, count_text
from hushrules.rules.listing import wrapped
from hushrules.rules.phrases import knot_texts
from hushrules.rules.result import JointRun
from hushrules.study.loading import check_settings
from hushrules.study.settings import Privacy

WITHHELD = "withheld"


class Summary(msgspec.Struct, frozen=True):
    """One column in some rows. A count of 0 is any under `min_rows`, and None is withheld."""

    known: Count | None = None
    missing: Count | None = None
    counts: dict[str, Count] = {}
    knots: tuple[float, ...] = ()  # the 10th, 50th and 90th percentile; of few values, the 50th


class Described(Summary, frozen=True, kw_only=True):
    """One column in all rows, and in those with each of the target's values."""

    by: dict[str, Summary]
    values: tuple[str, ...]  # none for a number
    description: str
    unit: str
    meanings: dict[str, str]


class Line(NamedTuple):
    """Of the table as people read it, with a cell for all rows and then one for each group."""

    label: str
    cells: list[str]
    is_heading: bool = False


class TableOne(msgspec.Struct, frozen=True, kw_only=True):
    format: int = 1
    study: str
    date: datetime.date
    cohort: tuple[str, ...]
    rows: Count
    target: str | None
    groups: dict[str, Count]  # the rows with each of the target's values that has the spread
    columns: dict[str, Described]
    privacy: Privacy
    fingerprint: str
    versions: dict[str, str] = msgspec.field(default_factory=lambda: {"hushrules": __version__})
    joint_run: JointRun | None = None  # None for the reference

    @property
    def headings(self) -> list[str]:
        meanings = self.columns[self.target].meanings if self.target else {}
        return ["all", *(meanings.get(value, value) for value in self.groups)]

    @property
    def target_title(self) -> str:
        return self.columns[self.target].description or self.target if self.target else ""

    @property
    def left_out(self) -> list[str]:
        return [c.description or name for name, c in self.columns.items() if c.known is None]

    def share(
        self, part: int | None, rest: int | None = None, of: int | None = None
    ) -> float | None:
        """Of the rows `of`, or of `part` and `rest` together, from the middles of their steps."""
        ladder = Ladder.of_counts(self.privacy)

        def middle(count: int) -> Fraction:
            return ladder.step(ladder.index_of(count)).middle if ladder.unit else Fraction(count)

        if part is None or (of is None and rest is None) or not (part or (of and not ladder.unit)):
            return None
        return min(
            float(middle(part) / (middle(of) if of else middle(part) + middle(rest or 0))), 1
        )

    def lines(self) -> Iterator[Line]:
        for label, cells, is_heading in self._lines():
            yield Line(label, cells + [""] * (len(self.groups) + 1 - len(cells)), is_heading)

    def _lines(self) -> Iterator[Line]:
        yield Line("rows", [f"{rows:,}" for rows in (self.rows, *self.groups.values())], True)
        for name, column in self.columns.items():
            if column.known is None:
                continue
            summaries = [column, *(column.by.values() if name != self.target else ())]
            title = (column.description or name) + f", {column.unit}" * bool(column.unit)
            yield Line(title, ["" if column.values else _knots_text(s) for s in summaries], True)
            for value in column.values:
                cells = [self._count_text(s.counts.get(value), of=s.known) for s in summaries]
                yield Line(column.meanings.get(value, value), cells)
            if any(summary.missing != 0 for summary in summaries):
                yield Line("missing", [self._count_text(s.missing, s.known) for s in summaries])

    def _count_text(self, count: int | None, rest: int | None = None, of: int | None = None) -> str:
        if count is None:
            return WITHHELD
        share, text = self.share(count, rest, of), count_text(count, self.privacy.min_rows)
        if share is None:
            return text
        percent = (
            "<1" if 0 < share < 0.005 else ">99" if 0.995 <= share < 1 else f"{100 * share:.0f}"
        )
        return f"{text} ({percent}%)"

    def notes(self) -> Iterator[str]:
        fewest = self.privacy.min_rows
        yield (
            "A number is given as its median and, if there are enough values, its 10th and 90th "
            "percentile. A value's share is of the rows that know the column. Where no line says "
            "missing, " + (f"fewer than {fewest:,} rows are." if fewest > 1 else "no row is.")
        )
        if fewest:
            yield (
                f"Counts are rounded down to steps of {counted(fewest, 'row')} or more, the total "
                f"to {2 * fewest:,}, and percentiles to a round number nearby. Shares come from "
                "the middles of the steps, and need not add up to 100%. A figure that rests "
                "on too few rows or sites is withheld."
            )
        if self.left_out:
            yield f"Left out, with too few rows or at too few sites: {', '.join(self.left_out)}"
        if not self.target:
            yield "For a split by group, name one category as the target, as with --target COLUMN."

    def __str__(self) -> str:
        headings = self.headings
        table = [["", "", f"{self.target_title}:", *[""] * (len(headings) - 2)]] * bool(self.groups)
        table.append(["", *headings])
        table += [["  " * (not line.is_heading) + line.label, *line.cells] for line in self.lines()]
        cohort = wrapped(f"Cohort: {'; '.join(self.cohort)}", "", "  ") if self.cohort else []
        notes = [line for note in self.notes() for line in wrapped(note)]
        title = f"{self.study}: Table 1 of {counted(self.rows, 'row')}"
        return joined_lines([title, *cohort, "", *aligned(table, right=0), "", *notes])

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        """What a notebook shows."""
        printer.text(str(self))

    def to_json(self) -> str:
        return json_by_lines(msgspec.to_builtins(self), ["columns"])


def table_from(document: dict[str, Any], path: Path) -> TableOne:
    check_format(document, 1, path)
    table = convert(document, TableOne, str(path))
    check_settings(table.privacy, f"{path}: privacy")
    columns = table.columns.values()
    if table.target not in (None, *table.columns) or any(
        list(column.by) != list(table.groups) or len(summary.knots) not in (0, 1, 3)
        for column in columns
        for summary in (column, *column.by.values())
    ):
        raise InputError(f"{path}: its parts do not fit. Restore the file as hushrules wrote it.")
    return table


def _knots_text(summary: Summary) -> str:
    if not summary.knots:
        return WITHHELD
    texts = knot_texts(summary.knots)
    return "{1} ({0} to {2})".format(*texts) if len(texts) == 3 else texts[0]
