"""Describing a cohort, told once for the reference and for a joint run."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial

from msgspec.structs import asdict

from hushrules.base.arrays import Integers
from hushrules.base.meter import Meter
from hushrules.describing.counting import Layout, open_table
from hushrules.describing.statement import grouping_target
from hushrules.describing.table_one import Described, Summary, TableOne
from hushrules.statistics.clear import finish
from hushrules.statistics.counts import open_row_count
from hushrules.statistics.joint import Joint
from hushrules.statistics.percentiles import open_round_percentiles, rank_margin, values_needed
from hushrules.statistics.site import Site
from hushrules.statistics.units import check_units
from hushrules.study.parts import Parts
from hushrules.study.question import cohort_texts
from hushrules.study.settings import Study
from hushrules.study.table import Table


def describe_tables(study: Study, tables: Sequence[Parts], meter: Meter | None = None) -> TableOne:
    """The reference: describe the sites' tables in the clear."""
    return finish(describe(study, Joint.pooled(tables, meter)))


async def describe(study: Study, joint: Joint) -> TableOne:
    """Secret inputs: the sites' tables. Output: Table 1. Reveals: see `describing_disclosure`."""
    rows = await open_row_count(joint, "the total number of rows", study.privacy)
    most, layout = int(rows.high), Layout.of(study, grouping_target(study))
    joint.calculator.meter.phase("publishing")
    await check_units(study, joint, most)
    table = await open_table(study, joint, layout, most)

    target, groups, places = layout.target, {}, {}
    if target:
        sizes = table[layout.span(target), 0].tolist()
        for place, value in enumerate(study.columns[target].categories):
            if sizes[place]:
                groups[value], places[value] = sizes[place], place

    joint.calculator.meter.phase("knots")
    overall = await _summaries(study, joint, layout, table[:, 0], most)
    by_group = {}
    for value, place in places.items():
        within = await joint.with_tables(partial(_group_table, target or "", place))
        by_group[value] = await _summaries(study, within, layout, table[:, 1 + place], most)
    return TableOne(
        study=study.name,
        date=datetime.now(UTC).date(),
        cohort=cohort_texts(study),
        rows=int(rows.low),
        target=target,
        groups=groups,
        columns={
            name: Described(
                **asdict(overall[name]),
                by={value: summaries[name] for value, summaries in by_group.items()},
                values=column.categories,
                description=column.description,
                unit=column.unit,
                meanings=column.meanings,
            )
            for name, column in study.columns.items()
        },
        privacy=study.privacy,
        fingerprint=study.fingerprint(),
    )


def _group_table(target: str, code: int, site: Site) -> Parts:
    return site.table.changed(partial(_rows_with, target, code))


def _rows_with(target: str, code: int, part: Table) -> Table:
    return part.take(part.columns[target] == code)


async def _summaries(
    study: Study, joint: Joint, layout: Layout, counts: Integers, most: int
) -> dict[str, Summary]:
    fewest = study.privacy.min_rows
    known = dict(zip(layout.names, counts[layout.lines :], strict=True))
    # Judged by the published count: asking would open a finer one.
    numbers = {n: known[n] or 0 for n, column in study.columns.items() if column.is_number}
    # A rank is kept clear of both ends, so with fewer values the outer two would be other centiles.
    plenty = [n for n, count in numbers.items() if count > 10 * (rank_margin(fewest) - 1)]
    few = [n for n, count in numbers.items() if count >= values_needed(fewest) and n not in plenty]
    knots: dict[str, tuple[float, ...]] = {}
    for names, percents in ((plenty, (10, 50, 90)), (few, (50,))):
        found = await open_round_percentiles(joint, "knots", names, percents, most, fewest)
        knots.update(zip(names, map(tuple, found.tolist()), strict=True))
    summaries = {}
    for name, column in study.columns.items():
        *values, missing = counts[layout.span(name)]
        shown = {v: n for v, n in zip(column.categories, values, strict=False) if n is not None}
        summaries[name] = Summary(known[name], missing, shown, knots.get(name, ()))
    return summaries
