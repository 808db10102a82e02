"""Table 1, in the clear and on shares."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks import workloads
from benchmarks.runs import Workload, clear_against_secure


def measure(scratch: Path, repeats: int) -> str:
    jobs = ((name, replace(w, job="describe", answer="columns")) for name, w in _workloads(scratch))
    return "## Table 1\n\n" + clear_against_secure(jobs, repeats)


def _workloads(scratch: Path) -> Iterator[tuple[str, Workload]]:
    yield "Heart, by disease", workloads.heart()
    for rows, columns in ((10_000, 100), (1_000_000, 14)):
        yield f"{rows:,} × {columns}, by three classes", workloads.synthetic(scratch, rows, columns)
