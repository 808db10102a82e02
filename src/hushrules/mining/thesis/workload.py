"""What the oblivious search of `reveal = "rules"` costs, from public facts alone."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from operator import le
from typing import NamedTuple

from hushrules.study.settings import Study, split_target

MAX_SUMS = 100_000_000  # a few minutes of computing, and a few gigabytes to each peer
MAX_COMPARISONS = 20_000_000
MAX_SLOT_SUMS = 1_000_000  # one first condition's sums must fit in memory together


class Workload(NamedTuple):
    """Upper bounds: sums that appear twice are shared once."""

    sums: int = 0
    comparisons: int = 0
    slot_sums: int = 0

    @property
    def fits(self) -> bool:
        return all(map(le, self, (MAX_SUMS, MAX_COMPARISONS, MAX_SLOT_SUMS)))

    def __str__(self) -> str:
        return f"up to {self.sums:,} secure sums and about {self.comparisons:,} comparisons"


def slot_workload(width: int, depth: int) -> Workload:
    """For one target term and first condition, with `width` candidates for each later one."""
    sums = 2 * sum(width**level for level in range(depth))
    # Each candidate has two checks and on average 1.5 meetings in the contest for best. A second
    # condition is also checked for the needed P and for having been a first condition.
    return Workload(sums, 3 + depth + width * (7 * (depth - 1) // 2 + 2 * (depth > 1)), sums)


def workload(goals: Iterable[tuple[int, Sequence[int]]], max_conditions: int) -> Workload:
    """For goals given as a number of target terms, and the sizes of the columns in their pool."""
    sums = comparisons = slot_sums = 0
    for targets, sizes in goals:
        for size, columns in Counter(sizes).items():
            slot = slot_workload(sum(sizes) - size, min(max_conditions, len(sizes)))
            sums += targets * columns * size * slot.sums
            comparisons += targets * columns * size * slot.comparisons
            slot_sums = max(slot_sums, slot.sums)
    return Workload(sums, comparisons, slot_sums)


def study_workload(study: Study, targets: Sequence[str], max_conditions: int) -> Workload:
    sizes = {name: column.term_count for name, column in study.columns.items()}
    return workload(
        (
            (1 if label else sizes[t], [size for name, size in sizes.items() if name != t])
            for t, label in (split_target(target, sizes) for target in targets)
        ),
        max_conditions,
    )


def too_large(study: Study) -> str | None:
    """Why the study cannot run in its reveal mode, and the settings that would fit."""
    conditions = study.mining.max_conditions
    cost = study_workload(study, study.targets, conditions)
    if study.mining.search != "thesis" or study.privacy.reveal != "rules" or cost.fits:
        return None
    remedies = []
    fitting = bisect_left(
        range(1, len(study.targets)),
        True,
        key=lambda count: not study_workload(study, study.targets[:count], conditions).fits,
    )
    if fitting:
        remedies.append(f"fewer targets (--target or `targets`): the first {fitting} would fit")
    for fewer in range(conditions - 1, 0, -1):
        if study_workload(study, study.targets, fewer).fits:
            remedies.append(f"fewer conditions: max_conditions = {fewer} would fit")
            break
    remedies.append('reveal = "decisions", which is far cheaper but opens the search\'s decisions')
    return (
        f'This study is too large for reveal = "rules": it takes {cost}, with {cost.slot_sums:,} '
        f"sums held at once. The limits are {MAX_SUMS:,}, {MAX_COMPARISONS:,} and "
        f"{MAX_SLOT_SUMS:,}. Use one of:" + "".join(f"\n  - {remedy}" for remedy in remedies)
    )
