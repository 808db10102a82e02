"""Where the table is in a source: its sheet or separator, its header and its first row."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Set
from dataclasses import dataclass, replace
from functools import cached_property

from hushrules.base import limits
from hushrules.base.spelling import name_key, name_words
from hushrules.base.text import counted
from hushrules.reading.cells import parse_number
from hushrules.reading.findings import listed, quoted
from hushrules.reading.sheet import HEAD_ROWS, Row, Sheet
from hushrules.reading.sources import Source

HEADER_REMEDY = (
    'If the table has no header, name its columns in a site file, as in header = ["age", "sex"]. '
    "If it has one, give its place there, as in header_row = 1."
)
_ROW_KEY = re.compile(r"(id|no|nr|number|row|index|patient|subject|case|record|^n?)$")


@dataclass(frozen=True)
class Layout:
    sheet: Sheet
    names: list[str]
    header_row: int | None  # None if only the site file names the columns
    first_row: int
    has_row_names: bool = False  # in a first column that the header leaves out

    @classmethod
    def below(cls, sheet: Sheet, header: Row) -> "Layout":
        lines = 1 + sum(cell.count("\n") for cell in header.cells) * sheet.is_delimited
        layout = cls(sheet, header.cells, header.number, header.number + lines)
        if _lacks_row_names(layout):
            return replace(layout, names=["", *layout.names], has_row_names=True)
        return layout

    @cached_property
    def sample(self) -> list[Row]:
        return [row for row in self.sheet.head if row.number >= self.first_row]

    @cached_property
    def width(self) -> int:
        """Cells per row. The header or the rows may end in a separator that the other lacks."""
        named = _used_length(self.names)
        lengths = Counter(len(row.cells) for row in self.sample)
        usual = lengths.most_common(1)[0][0] if lengths else 0
        spills = any(_used_length(r.cells) > named for r in self.sample if len(r.cells) == usual)
        is_usual_sound = usual >= named and not (spills and self.sheet.is_delimited)
        return usual if is_usual_sound else len(self.names)

    def positions(self) -> dict[str, int]:
        return {name_key(name): at for at, name in enumerate(self.names) if name_key(name)}

    def find(self, column: str | int) -> list[int]:
        """Where the columns of this name are, or the one at this position, counting from 1."""
        if isinstance(column, int):
            return [column - 1] if 1 <= column <= len(self.names) else []
        return self._places.get(name_key(column), [])

    def title(self, at: int) -> str:
        return self.names[at].strip() or str(at + 1)

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for at, name in enumerate(self.names):
            if name_key(name):
                places.setdefault(name_key(name), []).append(at)
        return places


def column_text(column: str | int) -> str:
    return quoted(column) if isinstance(column, str) else f"at position {column}"


def twins_problem(layout: Layout, places: list[int]) -> str:
    first, second = places[:2]
    return (
        f"columns {first + 1} and {second + 1} of the header are both named "
        f"{quoted(layout.names[second])}. Rename one, or in a site file give the position of the "
        f"one to read as a column's source, as in source = {first + 1}."
    )


def find_layout(source: Source, sources: Collection[str | int]) -> Layout:
    """The table whose header names most of the `sources`."""
    wanted = [name for name in sources if isinstance(name, str)]
    keys = set(map(name_key, wanted))

    def matches(cells: list[str]) -> int:
        return len(keys.intersection(map(name_key, cells)))

    def best_row(sheet: Sheet) -> Row:
        for row in sheet.head:  # spares looking at every cell of a usual file
            if matches(row.cells) == len(keys):
                return row
        return max(sheet.head, key=lambda row: matches(row.cells))

    def merit(layout: Layout) -> tuple[int, ...]:
        return matches(layout.names), not layout.sheet.is_last_resort, *regularity(layout)

    layout = choose_layout(source, best_row, merit, keys)
    is_placed = source.site.header or (source.site.header_row and not wanted)
    if not matches(layout.names) and not is_placed:
        raise source.findings.error(
            f"none of the first {HEAD_ROWS} rows names a column of the study "
            f"({listed(wanted, 5)}). Check that this is the right file. {HEADER_REMEDY} "
            f"If its names differ, give each column's source there.{encoding_hint(layout.sheet)}"
        )
    return layout


def choose_layout(
    source: Source,
    find_header: Callable[[Sheet], Row],
    merit: Callable[[Layout], tuple[int, ...]],
    wanted: Set[str] = frozenset(),
) -> Layout:
    """The best of the source's sheets. What the site file says overrides `find_header`."""
    sheets = [sheet for sheet in source.sheets if sheet.head and sheet.head[0].cells]
    if not sheets:
        raise source.findings.error("there is no table in it, not even a header. Export it again.")
    widest = max(len(row.cells) for sheet in sheets for row in sheet.head)
    if min(max(len(row.cells) for row in s.head) for s in sheets) > limits.MAX_FILE_COLUMNS:
        raise source.findings.error(
            f"{widest:,} columns, and the limit is {limits.MAX_FILE_COLUMNS:,}. "
            "Leave out those that the study does not use."
        )
    layouts = [layout for sheet in sheets if (layout := _layout(source, sheet, find_header))]
    if not layouts:
        raise source.findings.error(
            f"row {source.site.header_row} is blank or not among the first {HEAD_ROWS}. "
            "Change header_row in the site file."
        )
    best = max(layouts, key=merit)
    needed = best.positions().keys() & wanted if wanted else best.positions().keys()
    if twins := [
        layout.sheet.name
        for layout in layouts
        if layout is not best and layout.sheet.name and layout.sample
        if needed and layout.positions().keys() >= needed
    ]:
        source.findings.notice(
            f"only sheet {quoted(best.sheet.name)} is read, though the same columns are in "
            f"{listed(twins)}. A site file's sheet picks another."
        )
    return best


def regularity(layout: Layout) -> tuple[int, int]:
    """How many rows fit the header, and how many columns it names."""
    if not layout.sheet.is_delimited:
        return layout.sheet.likely_rows - layout.first_row + 1, len(layout.positions())
    width = layout.width
    return sum(len(row.cells) == width for row in layout.sample), len(layout.positions())


def check_layout(source: Source, layout: Layout) -> None:
    """Refuses a header that cannot be used, and tells what was guessed or skipped."""
    findings, sheet = source.findings, layout.sheet
    if sheet.guessed_encoding:
        findings.notice(
            f"read as {sheet.guessed_encoding} text. If letters come out wrong, "
            "set encoding in a site file."
        )
    last = layout.first_row + len(source.site.skip_rows) - 1
    if source.is_one_of_several and max(source.site.skip_rows, default=0) > last:
        raise findings.error(
            "skip_rows would leave those rows out of every file, so with several files it may only "
            "list rows right below the header. Delete any other row from its own file."
        )
    top = layout.first_row if layout.header_row is None else layout.header_row
    if above := [row for row in sheet.head if row.number < top]:
        findings.notice(
            f"skipped {counted(len(above), 'row')} above the table, which starts at row {top}."
        )
        if not source.site.header_row and _continues_into_table(above[-1], layout):
            findings.row_problem(
                "rows above the header",
                above[-1].number,
                f"this row looks like data, but is above the header in row {top}. Move the header "
                f"to the top, or set header_row = {top} in a site file to skip what is above it.",
            )
    if source.site.header and layout.sample:
        usual = Counter(_used_length(row.cells) for row in layout.sample)
        longest = max(len(row.cells) for row in layout.sample)
        if not usual.most_common(1)[0][0] <= len(layout.names) <= longest:
            raise findings.error(
                f"the site file's header has {len(layout.names)} names, but the rows have "
                f"{usual.most_common(1)[0][0]} cells. List every column, in order."
            )
    if layout.has_row_names:
        findings.notice(
            "the header is one name short, so the first column is taken for row names, as R "
            "writes them. If it is not, name every column with header in a site file."
        )


def encoding_hint(sheet: Sheet) -> str:
    if not sheet.guessed_encoding:
        return ""
    return f" The file was read as {sheet.guessed_encoding}; a site file's encoding changes that."


def _layout(source: Source, sheet: Sheet, find_header: Callable[[Sheet], Row]) -> Layout | None:
    site = source.site
    header: Row | None
    if not sheet.is_freehand:
        header = sheet.head[0]
    elif site.header_row:
        header = next((row for row in sheet.head if row.number == site.header_row), None)
    elif site.header:
        first = next((row for row in sheet.head if not _is_title(row)), sheet.head[0])
        return Layout(sheet, list(site.header), None, first.number)
    else:
        header = find_header(sheet)
    if header is None:
        return None
    found = Layout.below(sheet, header)
    return replace(found, names=list(site.header), has_row_names=False) if site.header else found


def _lacks_row_names(layout: Layout) -> bool:
    """R quotes its row names or counts from 1. A header may also lack its last name."""
    rows = [row for row in layout.sample if len(row.cells) == len(layout.names) + 1]
    if not layout.sheet.is_delimited or len(rows) < max(2, len(layout.sample)):
        return False
    labels = [row.cells[0].strip() for row in rows]
    if len(set(labels) - {""}) < len(rows) or not any(row.cells[-1].strip() for row in rows):
        return False
    if all(layout.sheet.starts_with_quote(row) for row in rows):
        return True
    is_counted = labels == [str(number) for number in range(1, len(rows) + 1)]
    return is_counted and not _ROW_KEY.search(name_words(layout.names[0]))


def _continues_into_table(row: Row, layout: Layout) -> bool:
    """As when a sheet was sorted with its header among the rows."""

    def shape(row: Row) -> list[bool]:
        return [bool(parse_number(cell)) for cell in row.cells]

    is_adjacent = row.number + 1 == layout.header_row
    is_full = len(row.filled) >= len(layout.positions())
    is_alike = not layout.sample or shape(row) == shape(layout.sample[0])
    return is_adjacent and is_full and any(shape(row)) and is_alike


def _is_title(row: Row) -> bool:
    return len(row.cells) == 1 and not parse_number(row.cells[0])


def _used_length(cells: list[str]) -> int:
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1].strip()), 0)
