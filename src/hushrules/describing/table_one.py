"""The result of describing a cohort: the same at every party, and complete without the study."""

import datetime
from collections.abc import Iterator
from fractions import Fraction
from math import floor
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import UNSET, UnsetType

from hushrules import __version__
from hushrules.base.documents import check_format, convert, json_by_lines
from hushrules.base.errors import InputError
from hushrules.base.text import aligned, counted, joined_lines
from hushrules.privacy.rounding import SHARED_STEPS, Ladder, site_step
from hushrules.rules.figures import Rate
from hushrules.rules.hypothesis import Count, count_text
from hushrules.rules.listing import wrapped
from hushrules.rules.phrases import knot_texts
from hushrules.rules.result import JointRun
from hushrules.study.loading import check_settings
from hushrules.study.settings import Privacy

WITHHELD = "withheld"
KNOTS = "knots"


class Summary(msgspec.Struct, frozen=True):
    """One column in some rows. A count of 0 stands for a few rows or none, and None is withheld."""

    known: Count | None = None
    missing: Count | None = None
    counts: dict[str, Count] = {}
    knots: tuple[float, ...] = ()  # the 10th, 50th and 90th percentile; of few values, the 50th


class Described(Summary, frozen=True, kw_only=True):
    """One column in all rows, and in those with each of the target's values."""

    by: dict[str, Summary]
    values: tuple[str, ...]  # none for a number
    # What too few rows set apart from another column: values or KNOTS, and as None the gaps.
    alike: tuple[str | None, ...] | UnsetType = UNSET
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
    wide_steps: bool | UnsetType = UNSET  # within the groups
    slack: Count | UnsetType = UNSET  # of evening out; a value within a group can be further off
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

    @property
    def fewest(self) -> int:
        """A count of known rows that is given as 0 is under this."""
        return Ladder.of_counts(self.privacy, bool(self.wide_steps)).width + (self.slack or 0)

    @property
    def fewest_missing(self) -> int:
        """Likewise for missing values, which each site rounds if there are thousands of rows."""
        if self.wide_steps and self.rows >= Ladder.of_counts(self.privacy).uncut:
            return SHARED_STEPS * site_step(self.privacy)
        return self.fewest

    @property
    def fewest_of_a_value(self) -> int:
        return self.fewest + self._blur

    @property
    def _blur(self) -> int:
        """By how much more than the slack a value's count within a group can be off."""
        return self.privacy.min_rows * bool(self.slack)

    def share(self, column: Described, summary: Summary, value: str) -> Rate | None:
        """Of the known rows, from the middles of the steps, or a bound if it may be 1.

        A bound under a half would only mislead, so there is none.
        """
        narrow = Ladder.of_counts(self.privacy)
        ladder = Ladder.of_counts(self.privacy, bool(self.wide_steps) and summary is not column)
        if (part := summary.counts.get(value)) is None or (not part and ladder.unit):
            return None
        if self.wide_steps and all(map(summary.counts.get, column.values)):
            whole = sum(map(ladder.middle, summary.counts.values()))
            return Rate(ladder.middle(part) / whole, False)
        if not summary.known:
            return None
        if ladder.unit and ladder.step_of(part).high > summary.known:
            most = narrow.step_of(max(summary.known, part)).high
            least = part - (self.slack or 0) - self._blur * (summary is not column)
            return Rate(Fraction(least, most), True) if 2 * least >= most else None
        return Rate(ladder.middle(part) / narrow.middle(summary.known), False)

    def missing_share(self, summary: Summary) -> Rate | None:
        if not summary.missing or summary.known is None:
            return None
        middle = Ladder.of_counts(self.privacy).middle
        missing, known = middle(summary.missing), middle(summary.known)
        return Rate(missing / (missing + known), False)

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
                cells = [
                    _count_text(
                        s.counts.get(value), self.fewest_of_a_value, self.share(column, s, value)
                    )
                    for s in summaries
                ]
                yield Line(column.meanings.get(value, value), cells)
            if any(summary.missing != 0 for summary in summaries):
                yield Line(
                    "missing",
                    [
                        _count_text(s.missing, self.fewest_missing, self.missing_share(s))
                        for s in summaries
                    ],
                )

    def notes(self) -> Iterator[str]:
        fewest = self.privacy.min_rows
        yield (
            "A number is given as its median and, if there are enough values, its 10th and 90th "
            "percentile. A value's share is of the rows that know the column. Where no line says "
            "missing, "
            + (
                f"fewer than {self.fewest_missing:,} rows are."
                if self.fewest_missing > 1
                else "no row is."
            )
        )
        if fewest:
            yield (
                f"Counts are rounded down to steps of {counted(fewest, 'row')} or more, the total "
                f"to {2 * fewest:,}, and percentiles to a round number nearby. Shares come from "
                "the middles of the steps, and need not add up to 100%. A figure that rests "
                "on too few rows or sites is withheld."
            )
        if self.wide_steps:
            yield (
                "Within a group the steps are twice as wide. " * bool(self.groups)
                + "Known and missing counts can be off by a few steps."
            )
        if self.slack:
            most = self.slack + self._blur * bool(self.groups) - 1
            yield (
                "Where several columns single out the same rows at a site, their counts can be "
                f"off by up to {most:,} more, either way."
            )
        if alike := [c.description or n for n, c in self.columns.items() if any(c.alike or ())]:
            yield (
                f"Some figures of {', '.join(alike)} are not split by group, as they nearly repeat "
                "another column's. To have them split, keep just one of each such pair."
            )
        if any(c.missing and None in (c.alike or ()) for c in self.columns.values()):
            yield "Missing values are not split by group if another line has nearly the same rows."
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


def _count_text(count: int | None, fewest: int, rate: Rate | None) -> str:
    if count is None:
        return WITHHELD
    text = count_text(count, fewest)
    if rate is None:
        return text
    if rate.is_lower_bound:
        return f"{text} (≥{floor(100 * rate.value)}%)"
    share = float(rate.value)
    percent = "<1" if 0 < share < 0.005 else ">99" if 0.995 <= share < 1 else f"{100 * share:.0f}"
    return f"{text} ({percent}%)"


def _knots_text(summary: Summary) -> str:
    if not summary.knots:
        return WITHHELD
    texts = knot_texts(summary.knots)
    return "{1} ({0} to {2})".format(*texts) if len(texts) == 3 else texts[0]
