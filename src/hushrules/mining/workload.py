"""What a search can cost in each mode, from public facts alone, and its limits."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from math import comb
from operator import le
from typing import TYPE_CHECKING, NamedTuple

from hushrules.base.errors import InputError
from hushrules.base.text import counted
from hushrules.study.settings import Study, split_target

if TYPE_CHECKING:  # a launcher imports this module, and needs no NumPy
    from hushrules.mining.leads import Goal
    from hushrules.study.terms import Vocabulary

MAX_COMPARISONS = 50_000_000  # a few minutes of computing, and some gigabytes to each peer
MAX_SUMS = 2_000_000_000  # hours, if every first condition has a rule that a longer one might beat
MAX_SLOT_SUMS = 1_500_000  # one first condition's sums must fit in memory together
_SUMS_A_PATH = 3  # a, b and the spread
_COMPARISONS_A_PATH = 5  # coverage, spread, gain, need, and the order of first conditions

MAX_PATHS = 1_000_000  # each is held in memory to the end, and may become a rule
MAX_CANDIDATES = 1_000_000_000  # hours in the clear, if the coverage floor stops none
MAX_DECISIONS = 50_000_000  # as long on shares

MAX_TESTED = 100_000_000  # candidates: about half an hour in the clear
MAX_TESTED_SECURELY = 10_000_000  # as long on shares
_HEDGES = 4  # at most, for a number column

# Groups of goals: how many target terms, and the sizes of the columns that conditions come from.
Shape = Sequence[tuple[int, Sequence[int]]]


class Workload(NamedTuple):
    """Of the oblivious search. The comparisons tell which first conditions have a rule, and do not
    depend on the data. The sums are for the worst case, and most data needs far fewer."""

    comparisons: int
    sums: int
    slot_sums: int

    @property
    def fits(self) -> bool:
        return all(map(le, self, (MAX_COMPARISONS, MAX_SUMS, MAX_SLOT_SUMS)))

    def __str__(self) -> str:
        return (
            f"up to {self.comparisons:,} comparisons to start and, at worst, "
            f"{self.sums:,} secure sums"
        )

    def against_limits(self) -> str:
        return (
            f"{self}, of which {self.slot_sums:,} are held at once. The limits are "
            f"{MAX_COMPARISONS:,}, {MAX_SUMS:,} and {MAX_SLOT_SUMS:,}"
        )


class AdaptiveWorkload(NamedTuple):
    """Of a search that walks in the open, if no candidate fails. Most data needs far less."""

    paths: int
    steps: int
    most_steps: int
    unit: str  # what a step is

    @property
    def fits(self) -> bool:
        return self.paths <= MAX_PATHS and self.steps <= self.most_steps

    def __str__(self) -> str:
        return f"up to {self.steps:,} {self.unit} on {self.paths:,} paths"

    def against_limits(self) -> str:
        return f"{self}. The limits are {self.most_steps:,} and {MAX_PATHS:,}"


def workload(shape: Shape, max_conditions: int) -> Workload:
    short = paths = slot_paths = 0
    for targets, sizes in shape:
        depth = min(max_conditions, len(sizes))
        for size, columns in Counter(sizes).items():
            slots, width = targets * columns * size, sum(sizes) - size
            by_length = [width**level for level in range(depth)]
            short += slots * sum(by_length[:2])
            # The paths of two conditions are shared again for each slot that has a rule.
            paths += slots * (sum(by_length) + sum(by_length[1:2]))
            slot_paths = max(slot_paths, by_length[-1])
    return Workload(_COMPARISONS_A_PATH * short, _SUMS_A_PATH * paths, _SUMS_A_PATH * slot_paths)


def clear_workload(shape: Shape, max_conditions: int) -> AdaptiveWorkload:
    paths = later = 0
    for targets, sizes in shape:
        # Of two terms in different columns, only one can come into the other's path.
        pairs = (sum(sizes) ** 2 - sum(size * size for size in sizes)) // 2
        paths += targets * sum(sizes)
        later += targets * pairs * (min(max_conditions, len(sizes)) - 1)
    return AdaptiveWorkload(paths, paths + later, MAX_CANDIDATES, "candidates")


def decisions_workload(shape: Shape, max_conditions: int) -> AdaptiveWorkload:
    """On shares, every two first conditions also meet, to be put in order."""
    clear = clear_workload(shape, max_conditions)
    meetings = sum(targets * comb(sum(sizes), 2) for targets, sizes in shape)
    return AdaptiveWorkload(clear.paths, clear.steps + meetings, MAX_DECISIONS, "secure decisions")


def _tested_workload(
    study: Study, most: int, shape: Shape, max_conditions: int
) -> AdaptiveWorkload:
    hedges = _HEDGES * sum(column.is_number for column in study.columns.values())
    paths = candidates = 0
    for targets, sizes in shape:
        extensions = study.mining.width * (min(max_conditions, len(sizes)) - 1)
        paths += targets * (sum(sizes) + extensions)
        candidates += targets * (sum(sizes) + hedges) * (1 + extensions)
    return AdaptiveWorkload(paths, candidates, most, "candidates")


class _Mode(NamedTuple):
    name: str
    cost: Callable[[Shape, int], Workload | AdaptiveWorkload]


_CLEAR = _Mode("mining in the clear, as each site does for its private view", clear_workload)
_JOINT = {
    "rules": _Mode('reveal = "rules"', workload),
    "decisions": _Mode('reveal = "decisions"', decisions_workload),
}


def _modes(study: Study) -> list[_Mode]:
    """How the study runs jointly, and in the clear."""
    if study.mining.search == "thesis":
        return [_JOINT[study.privacy.reveal], _CLEAR]
    return [
        _Mode("a joint run", partial(_tested_workload, study, MAX_TESTED_SECURELY)),
        _Mode(_CLEAR.name, partial(_tested_workload, study, MAX_TESTED)),
    ]


def goals_shape(goals: "Iterable[Goal]", vocabulary: "Vocabulary") -> Shape:
    pools = Counter(goal.pool for goal in goals).items()
    return [(count, [*Counter(map(vocabulary.column, pool)).values()]) for pool, count in pools]


def _study_shape(study: Study, targets: Sequence[str]) -> Shape:
    sizes = Counter(column.term_count for column in study.columns.values())
    aims: Counter[int] = Counter()  # target terms, by the size of their column
    for name, label in (split_target(target, study.columns) for target in targets):
        size = study.columns[name].term_count
        aims[size] += 1 if label else size
    return [(count, [*(sizes - Counter([size])).elements()]) for size, count in aims.items()]


def study_workload(study: Study, targets: Sequence[str], max_conditions: int) -> Workload:
    return workload(_study_shape(study, targets), max_conditions)


def cost_lines(study: Study) -> list[str]:
    """What `hushrules check` says of the cost, jointly and in the clear."""
    if study.mining.search == "none":
        return []
    shape, conditions = _study_shape(study, study.targets), study.mining.max_conditions
    joint, clear = (m.cost(shape, conditions) for m in _modes(study))
    passages = [
        too_large(study) or f"The search takes {joint}.",
        too_large(study, jointly=False)
        or f"In the clear, as for each site's private view, it takes {clear}.",
    ]
    return [line for passage in dict.fromkeys(passages) for line in passage.split("\n")]


def check_clear_size(study: Study) -> None:
    if problem := too_large(study, jointly=False):
        raise InputError(problem)


def too_large(study: Study, jointly: bool = True) -> str | None:
    """Why the study cannot run in its reveal mode or in the clear, and the settings that would."""
    modes = _modes(study) if jointly else _modes(study)[1:]
    targets, conditions = study.targets, study.mining.max_conditions

    def fits(
        count: int = len(targets), conditions: int = conditions, modes: list[_Mode] = modes
    ) -> bool:
        shape = _study_shape(study, targets[:count])
        return all(mode.cost(shape, conditions).fits for mode in modes)

    def most_targets(modes: list[_Mode]) -> int:
        return bisect_left(range(1, len(targets) + 1), True, key=lambda n: not fits(n, modes=modes))

    if study.mining.search == "none" or fits():
        return None
    remedies = []
    if fitting := most_targets(modes):
        remedies.append(f"fewer targets (--target or `targets`): the first {fitting} would fit")
    if fewer := max((n for n in range(1, conditions) if fits(conditions=n)), default=0):
        remedies.append(f"fewer conditions: max_conditions = {fewer} would fit")
    is_oblivious = modes[0] is _JOINT["rules"]
    if is_oblivious and (cheaply := most_targets([_JOINT["decisions"], _CLEAR])) > fitting:
        remedies.append(
            'reveal = "decisions", which is far cheaper but opens the search\'s decisions'
            + (
                f": then the first {counted(cheaply, 'target')} would fit"
                * (cheaply < len(targets))
            )
        )
    if study.mining.search == "tested" and conditions > 1:
        remedies.append("a smaller width")
    remedies.append("fewer columns or values in the study")
    mode = next(mode for mode in modes if not fits(modes=[mode]))
    cost = mode.cost(_study_shape(study, targets), conditions).against_limits()
    listed = "".join(f"\n  - {remedy}" for remedy in remedies)
    return f"This study is too large for {mode.name}: it takes {cost}. Use one of:{listed}"
