"""Every column's terms: what each partition asks of the data, and the knots that follow."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from msgspec.structs import replace

from hushrules.base.arrays import bits_for
from hushrules.base.calculator import Margin
from hushrules.base.errors import Refusal
from hushrules.privacy.rounding import Step
from hushrules.privacy.spread import Spread
from hushrules.statistics.counts import open_all_hold, spread_margin
from hushrules.statistics.joint import Joint
from hushrules.statistics.moments import open_means, open_scales
from hushrules.statistics.percentiles import open_round_percentiles, values_needed
from hushrules.study.settings import ROWS_FOR_TAILS, Privacy, Study
from hushrules.study.terms import ColumnTerms, column_terms

_PERCENTILES = {"quantile": (10, 50, 90), "range": (0, 100), "mean": (0, 100)}


async def find_terms(
    study: Study, joint: Joint, rows: Step
) -> tuple[dict[str, ColumnTerms], list[str]]:
    """Every column's terms, and the columns that too few rows or sites know.

    Secret inputs: the sites' values. Output and all that it reveals: those columns, the others'
    rounded percentiles and, for the `mean` partition, what `find_means` opens.
    """
    joint.calculator.meter.phase("knots")
    partition, privacy, wanting = study.mining.partition, study.privacy, study.columns_without_knots
    banded = [name for name in study.mining.adjust if study.columns[name].is_number]
    described = [name for name in study.columns if name in wanting or name in banded]
    asked, kind = (list(study.columns), "spread") if privacy.min_rows else (described, "knots")
    known = await well_known(joint, kind, asked, described, rows, privacy)
    for name in (name for name in banded if name not in known):
        raise Refusal(
            f"{name} is known in too few rows, or at too few sites, to be cut into deciles. "
            "Remove it from mining.adjust."
        )
    names = [name for name in wanting if name in known]

    async def percentiles(of: list[str], percents: Sequence[int]) -> dict[str, tuple[float, ...]]:
        found = await open_round_percentiles(
            joint, "knots", of, percents, int(rows.high), privacy.min_rows
        )
        return dict(zip(of, map(tuple, found.tolist()), strict=True))

    tails = {}
    if study.mining.has_tails and rows.low >= ROWS_FOR_TAILS:
        five = await percentiles(names, (1, *_PERCENTILES[partition], 99))
        knots = {name: values[1:-1] for name, values in five.items()}
        tails = {name: (values[0], values[-1]) for name, values in five.items()}
    else:
        knots = await percentiles(names, _PERCENTILES[partition])
    if partition == "range":
        knots = {name: (low, (low + high) / 2, high) for name, (low, high) in knots.items()}
    elif partition == "mean":
        for name, mean in (await find_means(joint, "knots", names, rows, privacy)).items():
            low, high = knots[name]
            mean = min(max(mean, low), high)  # rounding may have carried it outside
            knots[name] = low + (mean - low) / 3, mean, high - (high - mean) / 3
    deciles = await percentiles(banded, range(10, 100, 10))
    columns = {
        name: replace(terms, tails=tails.get(name, terms.tails), deciles=deciles.get(name, ()))
        for name, terms in column_terms(study, knots).items()
    }
    return columns, [name for name in asked if name not in known]


async def well_known(
    joint: Joint,
    kind: str,
    columns: Sequence[str],
    described: Sequence[str],
    rows: Step,
    privacy: Privacy,
) -> list[str]:
    """The columns whose known values have the spread and, if `described`, are enough for that."""
    if not columns:
        return []
    needed = values_needed(privacy.min_rows)
    bits = bits_for(int(rows.high) + needed)
    known = await joint.sum(lambda site: site.known(columns), bits)
    enough = Margin(known - needed * np.isin(columns, described), bits)
    spread = Spread.of(privacy, len(joint.holders))
    spread_out = await spread_margin(joint, lambda site: site.known(columns), spread)
    about = f"whether enough values are known, at enough sites, of {', '.join(columns)}"
    return list(compress(columns, await open_all_hold(joint, kind, about, enough, spread_out)))


async def find_means(
    joint: Joint, kind: str, columns: Sequence[str], rows: Step, privacy: Privacy
) -> dict[str, float]:
    """Secret inputs: the sites' values. Output: the means. With `min_rows`, it also reveals each
    column's deviation to two digits, which sets the last place of its mean."""
    if not privacy.min_rows:
        return dict(
            zip(columns, await open_means(joint, kind, columns, int(rows.high)), strict=True)
        )
    scales = await open_scales(
        joint, (kind, kind), [(name, None) for name in columns], rows, privacy
    )
    means = {name: scale.mean for (name, _), scale in scales.items()}
    constants = [name for name in columns if name not in means]
    values = await open_round_percentiles(
        joint, kind, constants, [50], int(rows.high), privacy.min_rows
    )
    return means | dict(zip(constants, values[:, 0].tolist(), strict=True))
