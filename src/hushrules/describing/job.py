"""Describing a cohort, told once for the reference and for a joint run."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import compress

import numpy as np
from msgspec import UNSET
from msgspec.structs import asdict, replace

from hushrules.base.arrays import Indices, Mask, bits_for
from hushrules.base.calculator import Margin
from hushrules.base.meter import Meter
from hushrules.describing.counting import open_table
from hushrules.describing.statement import grouping_target
from hushrules.describing.summaries import Opened
from hushrules.describing.table_one import KNOTS, Described, Summary, TableOne
from hushrules.privacy.rounding import slack
from hushrules.statistics.clear import finish
from hushrules.statistics.counts import open_all_hold, open_row_count
from hushrules.statistics.joint import Joint
from hushrules.statistics.lines import Layout
from hushrules.statistics.percentiles import open_round_percentiles, rank_margin, values_needed
from hushrules.statistics.secret_rounding import ROUNDING_BITS, sum_in_steps
from hushrules.statistics.site import Site
from hushrules.statistics.units import check_units
from hushrules.study.parts import Parts
from hushrules.study.question import cohort_texts
from hushrules.study.settings import Study
from hushrules.study.table import Table

_UNSEEN_STEPS = 2  # the sites' gaps count in full once what they dropped makes this many


def describe_tables(study: Study, tables: Sequence[Parts], meter: Meter | None = None) -> TableOne:
    """The reference: describe the sites' tables in the clear."""
    return finish(describe(study, Joint.pooled(tables, meter)))


async def describe(study: Study, joint: Joint) -> TableOne:
    """Secret inputs: the sites' tables. Output: Table 1. Reveals: see `describing_disclosure`."""
    rows = await open_row_count(joint, "the total number of rows", study.privacy)
    most, layout = int(rows.high), Layout.of(study, grouping_target(study))
    joint.calculator.meter.phase("publishing")
    await check_units(study, joint, most)
    opened = Opened(study, layout, rows, *await open_table(study, joint, layout, rows))

    joint.calculator.meter.phase("knots")
    overall, target = await _summaries(joint, opened, 0), layout.target
    groups, by_group = {}, {}
    for code, value in enumerate(study.columns[target].categories if target else ()):
        if (size := opened.size(1 + code)) and size.low:
            within = await joint.with_tables(partial(_group_table, target or "", code))
            groups[value] = int(size.low)
            by_group[value] = await _summaries(within, opened, 1 + code)
    return TableOne(
        study=study.name,
        date=datetime.now(UTC).date(),
        cohort=cohort_texts(study),
        rows=int(rows.low),
        target=target,
        groups=groups,
        wide_steps=bool(study.privacy.min_rows),
        slack=slack(study.privacy, len(joint.holders)) or UNSET,
        columns={
            name: Described(
                **asdict(overall[name]),
                by={value: summaries[name] for value, summaries in by_group.items()},
                values=column.categories,
                alike=opened.alike(name) or UNSET,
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


async def _summaries(joint: Joint, opened: Opened, place: int) -> dict[str, Summary]:
    columns, fewest = opened.study.columns, opened.study.privacy.min_rows
    summaries = {name: opened.summary(name, place) for name in columns}
    numbers = [name for name in columns if columns[name].is_number and opened.is_given(name, place)]
    numbers = [name for name in numbers if not (place and KNOTS in opened.alike(name))]
    # A rank is kept clear of both ends, so with fewer values the outer two would be other centiles.
    needed = np.maximum([0, 10 * (rank_margin(fewest) - 1) + 1], values_needed(fewest))
    most = int(opened.rows.high)
    if fewest and numbers:
        reached = await _open_enough(joint, numbers, needed, fewest, most)
    else:
        reached = np.array([summaries[name].known for name in numbers])[:, None] >= needed
    for count, percents in ((2, (10, 50, 90)), (1, (50,))):
        names = list(compress(numbers, reached.sum(axis=1) == count))
        found = await open_round_percentiles(joint, "knots", names, percents, most, fewest)
        for name, knots in zip(names, found.tolist(), strict=True):
            summaries[name] = replace(summaries[name], knots=tuple(knots))
    return summaries


async def _open_enough(
    joint: Joint, numbers: list[str], needed: Indices, step: int, most: int
) -> Mask:
    """Opens whether each column surely has each of the `needed` numbers of values.

    A site counts its gaps in whole steps. Otherwise they would move the bar from column to column,
    and count the others' rows. The bars allow for that, and lie where the rows' steps begin.
    """
    bars = -(-(needed + _UNSEEN_STEPS * step - 1) // step) * step
    rows = await joint.sum(Site.rows, ROUNDING_BITS)
    gaps = await sum_in_steps(
        joint,
        lambda site: site.table.rows - site.known(numbers)[:, None],
        step,
        shared=_UNSEEN_STEPS,
    )
    margin = Margin(rows - gaps - bars, bits_for(most + int(bars.max())))
    about = "whether there are enough values of each number for the median, and for all three"
    return await open_all_hold(joint, "spread", about, margin)
