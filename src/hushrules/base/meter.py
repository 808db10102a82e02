"""What a run costs, phase by phase, and how far it has got."""

import json
import sys
import time
from collections import Counter

from hushrules.base.progress import Status, report

# What a phase does, and roughly from where to where in a run's work.
_ACTIVITIES = {
    "reading": ("Reading the tables", 0, 0.15),
    "knots": ("Finding the knots", 0.15, 0.25),
    "sums": ("Summing the rows", 0.25, 0.75),
    "checks": ("Checking the candidates", 0.25, 0.75),
    "publishing": ("Working out the figures", 0.8, 0.9),
    "reporting": ("Comparing this site's rows and writing up", 0.95, 1),
}
PHASES = tuple(_ACTIVITIES)
_ACTIVITIES |= {"solving": ("Solving", 0.8, 0.95), "fitting": ("Fitting", 0.95, 1)}


class Meter:
    def __init__(self, first_phase: str = "reading") -> None:
        # The longest chain of messages, each sent after the one before arrived. On quick links it
        # overcounts, since a message may arrive before an unrelated one is sent.
        self.rounds = 0
        self._phases: dict[str, Counter[str]] = {}
        self._phase = first_phase
        self._since = time.perf_counter()
        self.reach("")

    def reach(self, words: str, share: float = 0) -> None:
        """Say how far the phase has got, until this is called again."""
        self._step = words, share
        activity, start, end = _ACTIVITIES.get(self._phase, (self._phase.capitalize(), 0.15, 0.8))
        report(Status(f"{activity}. {words}".rstrip(), start + (end - start) * share))

    def count(self, what: str, amount: int) -> None:
        self._phases.setdefault(self._phase, Counter())[what] += amount

    def total(self, what: str) -> int:
        return sum(counts[what] for counts in self._phases.values())

    def phase(self, name: str) -> None:
        """End the current phase and start, or return to, the one called `name`."""
        now = time.perf_counter()
        self.count("microseconds", round((now - self._since) * 1e6))
        self._phases[self._phase]["peak_bytes"] = _peak_bytes()
        self._phase, self._since = name, now
        self.reach(*self._step)

    def to_json(self) -> str:
        self.phase(self._phase)
        totals = {"rounds": self.rounds, "processor_seconds": round(time.process_time(), 3)}
        return json.dumps(totals | {"phases": self._phases}) + "\n"


def _peak_bytes() -> int:
    if sys.platform == "win32":
        return 0
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024
