"""The axis of a forest plot: odds ratios on a logarithmic scale, with 1 always in sight."""

from collections.abc import Sequence
from math import ceil, floor, log
from typing import NamedTuple

from hushrules.rules.hypothesis import Finding

_MOST_STEPS = 6


class Axis(NamedTuple):
    ticks: list[float]

    @classmethod
    def of(cls, findings: Sequence[Finding]) -> "Axis":
        ends = [0.9, 1.1, *(end for finding in findings for end in finding.odds_interval or ())]
        for base in (2, 5, 10, 100, 1000, 10**6):
            low, high = floor(log(min(ends), base)), ceil(log(max(ends), base))
            if high - low <= _MOST_STEPS:
                break
        return cls([float(base) ** power for power in range(low, high + 1)])

    def at(self, ratio: float) -> str:
        first, last = self.ticks[0], self.ticks[-1]
        return f"{100 * log(ratio / first) / log(last / first):.1f}%"
