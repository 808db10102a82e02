"""Durations, and which rows the study's cohort keeps.

Every cell is checked before the cohort applies. An error stops the run at all parties, so one that
depended on which rows a cohort keeps would be a test for one person.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushrules.base.text import counted
from hushrules.reading.findings import Findings, quoted
from hushrules.reading.sheet import Mask, RowNumbers
from hushrules.reading.site_file import SiteFile
from hushrules.study.settings import Study
from hushrules.study.table import is_known

Arrays = Mapping[str, NDArray[Any]]


class Removed(NamedTuple):
    """The rows that one criterion removed, of those that the earlier ones had kept."""

    outside: int
    gaps: int


def columns_to_read(study: Study, site: SiteFile, has: Callable[[str | int], bool]) -> list[str]:
    """A duration is read like any number if the site says so, or has it and lacks its dates."""
    every, names = study.all_columns, []

    def is_there(name: str) -> bool:
        return name not in site.absent and has(site.column(name).source)

    for name in (name for name in (*study.columns, *study.cohort) if name not in site.absent):
        ends = every[name].days_between
        has_source = name in site.columns and site.columns[name].source != ""
        if not ends or has_source or (is_there(name) and not all(map(is_there, ends))):
            names.append(name)
        elif not {*ends} & {*site.absent}:
            names += ends
    return list(dict.fromkeys(names))


def durations(study: Study, read: Arrays, rows: RowNumbers, findings: Findings) -> Arrays:
    """Those that were not read themselves, and whose dates were."""
    found = {}
    for name, column in study.needed_columns.items():
        if name in read or not column.days_between or not {*column.days_between} <= read.keys():
            continue
        start, end = column.days_between
        days = found[name] = read[end] - read[start]
        low, high = column.range or (0, np.inf)
        if len(wrong := np.flatnonzero((days < low) | (days > high))):
            allowed = f"outside the study's range, {low:g} to {high:g}" if column.range else ""
            findings.cell_problem(
                name,
                int(rows[wrong[0]]),
                f"from {quoted(start)} to {quoted(end)} it is {days[wrong[0]]:g} days, which is "
                f"{allowed or 'negative'}. Correct or empty one of the two dates."
                + " If that can be, agree on a range for the column that allows it."
                * (not allowed),
                len(wrong),
            )
    return found


def select(study: Study, arrays: Arrays, rows: int) -> tuple[Mask, dict[str, Removed]]:
    """Which rows meet every criterion, and what each removed. A column that is lacking is a gap."""
    kept, removed = np.ones(rows, bool), {}
    for name, criterion in study.cohort.items():
        values = arrays[name] if name in arrays else np.full(rows, np.nan)
        if criterion.values:
            categories = study.all_columns[name].categories
            meets = np.isin(values, [categories.index(value) for value in criterion.values])
        else:
            low, high = criterion.bounds
            meets = (values >= low) & (values <= high)
        gaps = int(np.count_nonzero(kept & ~is_known(values)))
        removed[name] = Removed(int(np.count_nonzero(kept & ~meets)) - gaps, gaps)
        kept &= meets
    return kept, removed


def cohort_notice(removed: Mapping[str, Removed], rows: int) -> str:
    kept, gaps = rows - sum(map(sum, removed.values())), {n: r.gaps for n, r in removed.items()}
    lacking = [f"{count:,} for a gap in {quoted(name)}" for name, count in gaps.items() if count]
    return f"the cohort keeps {kept:,} of {counted(rows, 'row')}." + (
        f" It removes {', '.join(lacking)}." if lacking else ""
    )
