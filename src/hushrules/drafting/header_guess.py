"""Finding a table's header by its shape, when there is no study to say what it names."""

from collections import Counter

from hushrules.base.spelling import value_key
from hushrules.reading.cells import is_date, is_missing, parse_number
from hushrules.reading.columns.units import parse_amount
from hushrules.reading.findings import listed
from hushrules.reading.layout import HEADER_REMEDY, Layout, choose_layout, regularity
from hushrules.reading.sheet import Row, Sheet
from hushrules.reading.sources import Source


def guess_layout(source: Source) -> Layout:
    """Refuses a first row that looks like data, since a draft would publish it as names."""
    layout = choose_layout(source, _likely_header, _merit)
    site, sheet = source.site, layout.sheet
    if sum(bool(name.strip()) for name in layout.names) < 2:
        raise source.findings.error(
            "found no table with two or more named columns. Give CSV, Excel or Parquet; for an "
            'unusual separator, name it in a site file, as in separator = ":".'
        )
    is_guess = sheet.is_freehand and not site.header and not site.header_row
    if is_guess and _is_data(layout.names, layout.sample):
        raise source.findings.error(
            f"row {layout.header_row} looks like data, not like column names. {HEADER_REMEDY}"
        )
    cells = (cell for row in layout.sample for cell in row.cells)
    if is_guess and not any(_is_figure(cell) or _unit(cell) for cell in cells):
        source.findings.notice(
            f"took {listed(layout.names, 5)} for column names, which in a table of nothing but "
            "text is a guess. If they are data, do not send this draft: give header in a site file."
        )
    return layout


def _merit(layout: Layout) -> tuple[int, ...]:
    rows, columns = regularity(layout)
    if not layout.sheet.is_delimited:
        return (rows * columns,)
    return columns > 1, not layout.sheet.is_last_resort, rows


def _likely_header(sheet: Sheet) -> Row:
    """The fullest row above the data, and of several, the first after the last blank row."""
    usual = Counter(len(row.filled) for row in sheet.head).most_common(1)[0][0]
    length = Counter(len(row.cells) for row in sheet.head).most_common(1)[0][0]
    best: Row | None = None
    previous = 0
    for index, row in enumerate(sheet.head):
        follows_gap, previous = row.number > previous + 1, row.number
        is_caption = row.filled and row.filled[0].rstrip().endswith(":") and len(row.filled) <= 2
        if len(row.filled) < 2 or 2 * len(row.filled) <= usual or is_caption:
            continue
        if len(row.cells) < length - 1:
            continue
        if _is_data(row.cells, sheet.head[index + 1 :]):
            return best or row
        if best is None or len(row.filled) + follows_gap > len(best.filled):
            best = row
        elif index > sheet.head.index(best) + 2:
            break  # rows of names and remarks give no sign of where the data starts
    return best or sheet.head[0]


def _is_data(cells: list[str], below: list[Row]) -> bool:
    figures = recurring = names_over_figures = 0
    for at, cell in enumerate(cells):
        if is_missing(cell):
            continue
        column = [row.cells[at] for row in below[:20] if at < len(row.cells)]
        known = [other for other in column if not is_missing(other)]
        if _is_figure(cell) or _unit(cell) in set(map(_unit, known)) - {None}:
            figures += 1
        elif 2 * sum(_is_figure(other) or bool(_unit(other)) for other in known) > len(known):
            names_over_figures += 1
        else:
            key = value_key(cell)
            # A column called y may well hold y and n.
            recurring += key != "y" and any(
                at < len(row.cells) and value_key(row.cells[at]) == key for row in below
            )
    return figures + recurring > names_over_figures


def _unit(cell: str) -> str | None:
    return amount[1] if (amount := parse_amount(cell)) else None


def _is_figure(cell: str) -> bool:
    return bool(parse_number(cell)) or is_date(cell) or "@" in cell[1:-1]
