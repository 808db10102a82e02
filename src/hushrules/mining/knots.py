"""Every column's terms: what each partition asks of the data, and the knots that follow."""

from collections.abc import Sequence

from hushrules.base.arrays import bits_for
from hushrules.base.calculator import Margin
from hushrules.statistics.joint import Joint
from hushrules.statistics.moments import open_means
from hushrules.statistics.percentiles import open_percentiles
from hushrules.study.settings import Study
from hushrules.study.terms import ColumnTerms, column_terms

_PERCENTILES = {"quantile": (10, 50, 90), "range": (0, 100), "mean": (0, 100)}


async def find_terms(study: Study, joint: Joint, rows: int) -> dict[str, ColumnTerms]:
    """Secret inputs: the sites' values. Output and all that it reveals: which number columns have
    enough known values, and their percentiles or their extremes and perhaps mean."""
    joint.calculator.meter.phase("knots")
    partition, min_rows = study.mining.partition, study.privacy.min_rows
    names = await well_known(joint, "knots", study.columns_without_knots, rows, min_rows)
    margin = max(min_rows, 1) if partition == "quantile" else 1
    found = await open_percentiles(joint, "knots", names, _PERCENTILES[partition], rows, margin)
    knots = dict(zip(names, map(tuple, found.tolist()), strict=True))
    if partition == "range":
        knots = {name: (low, (low + high) / 2, high) for name, (low, high) in knots.items()}
    elif partition == "mean":
        for name, mean in zip(names, await open_means(joint, "knots", names, rows), strict=True):
            low, high = knots[name]
            mean = min(max(mean, low), high)  # rounding may have carried it outside
            knots[name] = low + (mean - low) / 3, mean, high - (high - mean) / 3
    return column_terms(study, knots)


async def well_known(
    joint: Joint, kind: str, columns: Sequence[str], rows: int, min_rows: int
) -> list[str]:
    """Those of the number columns that have enough known values to be described."""
    if not columns:
        return []
    needed = max(2 * min_rows, 1)
    bits = bits_for(rows + needed)
    spare = await joint.sum(lambda site: site.known(columns), bits) - needed
    about = f"whether enough values are known of {', '.join(columns)}"
    verdicts = await joint.calculator.open(kind, about, joint.calculator.holds(Margin(spare, bits)))
    return [column for column, verdict in zip(columns, verdicts, strict=True) if verdict]
