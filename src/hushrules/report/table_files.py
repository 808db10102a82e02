"""Table 1 as the files that --out saves."""

from collections.abc import Iterator

from hushrules.base.saving import TABLE_FILES
from hushrules.describing.table_one import WITHHELD, Described, Summary, TableOne
from hushrules.report.files import spreadsheet_text
from hushrules.rules.hypothesis import count_text

_PERCENTILES = ("10th percentile", "median", "90th percentile")


def table_files(table: TableOne) -> dict[str, str]:
    texts = spreadsheet_text(_records(table)), table_html(table), table.to_json()
    return dict(zip(TABLE_FILES, texts, strict=True))


def table_html(table: TableOne) -> str:
    from hushrules.report.templating import render_page  # only a run with --out needs Jinja

    return render_page("table_one.html", table=table)


def _records(table: TableOne) -> Iterator[list[object]]:
    """One figure in each cell, so that a spreadsheet can compute with them."""
    groups = [f"{table.target} = {value}" for value in table.groups]
    yield ["column", "description", "unit", "figure", "value", "meaning", "all", *groups]
    yield ["", "", "", "rows", "", "", table.rows, *table.groups.values()]
    for name, column in table.columns.items():
        own = [_figures(table, column, s) for s in (column, *column.by.values())]
        for figure, value in own[0]:
            start = [name, column.description, column.unit, figure, value]
            yield [*start, column.meanings.get(value, ""), *(cells[figure, value] for cells in own)]


def _figures(table: TableOne, column: Described, summary: Summary) -> dict[tuple[str, str], object]:
    counts = {("known", ""): summary.known, ("missing", ""): summary.missing}
    counts |= {("count", value): summary.counts.get(value) for value in column.values}
    fewest = {
        "known": table.fewest,
        "count": table.fewest_of_a_value,
        "missing": table.fewest_missing,
    }
    figures: dict[tuple[str, str], object] = {
        key: WITHHELD if count is None else count or count_text(count, fewest[key[0]])
        for key, count in counts.items()
    }
    if not column.values:
        padding = [WITHHELD] * ((len(_PERCENTILES) - len(summary.knots)) // 2)
        knots = [*padding, *(summary.knots or [WITHHELD]), *padding]
        figures |= {(name, ""): knot for name, knot in zip(_PERCENTILES, knots, strict=True)}
    return figures
