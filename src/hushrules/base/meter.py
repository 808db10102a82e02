"""What a run costs, phase by phase, and progress reports when it takes long."""

import json
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from hushrules.base.text import notify

_REPORT_SECONDS = 5
_ACTIVITIES = {
    "reading": "Reading the tables",
    "knots": "Finding the knots",
    "sums": "Summing the rows",
    "checks": "Checking the candidates",
    "publishing": "Working out the figures",
    "reporting": "Comparing this site's rules and writing up",
}
PHASES = tuple(_ACTIVITIES)


class Meter:
    def __init__(self, first_phase: str = "reading") -> None:
        self.progress = ""  # how far the work has got, in words
        # The longest chain of messages, each sent after the one before arrived. On quick links it
        # overcounts, since a message may arrive before an unrelated one is sent.
        self.rounds = 0
        self._phases: dict[str, Counter[str]] = {}
        self._phase = first_phase
        self._is_quiet = False
        self._started = self._since = time.perf_counter()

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

    def to_json(self) -> str:
        self.phase(self._phase)
        totals = {"rounds": self.rounds, "processor_seconds": round(time.process_time(), 3)}
        return json.dumps(totals | {"phases": self._phases}) + "\n"

    @contextmanager
    def waiting(self, quietly: bool) -> Iterator[None]:
        """For the other parties. A wait that may take hours has notices of its own."""
        self.progress, self._is_quiet = "Done here, and waiting for the other parties.", quietly
        yield
        self.progress, self._is_quiet = "", False

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Say what is going on every few seconds. A quick run says nothing."""
        done = threading.Event()

        def report() -> None:
            while not done.wait(_REPORT_SECONDS):
                if self._is_quiet:
                    continue
                activity = _ACTIVITIES.get(self._phase, self._phase.capitalize())
                elapsed = time.perf_counter() - self._started
                notify(f"[{elapsed:.0f} s] {activity}. {self.progress}".rstrip())

        threading.Thread(target=report, daemon=True).start()
        try:
            yield
        finally:
            done.set()


def _peak_bytes() -> int:
    if sys.platform == "win32":
        return 0
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024
