"""Stated hypotheses without a search, in the clear and on shares."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, product
from pathlib import Path

from benchmarks import workloads
from benchmarks.runs import Workload, clear_against_secure
from benchmarks.tables import CLASSES


def measure(scratch: Path, repeats: int) -> str:
    return "## Hypotheses\n\n" + clear_against_secure(_workloads(scratch), repeats)


def _workloads(scratch: Path) -> Iterator[tuple[str, Workload]]:
    yield "Heart, one", _stating(workloads.heart(), "age", [(["fbs", "1"], ["disease", "yes"])])
    for rows, count in ((10_000, 100), (1_000_000, 10)):
        terms = product(range(2, 14), ("small", "middle", "large"), CLASSES)
        stated = [([f"x{x}", label], ["class", c]) for x, label, c in islice(terms, count)]
        yield f"{rows:,} × 14, {count}", _stating(workloads.synthetic(scratch, rows), "x1", stated)


def _stating(workload: Workload, adjust: str, stated: Sequence[tuple[list[str], ...]]) -> Workload:
    study = f'{workload.study}[mining]\nsearch = "none"\nadjust = ["{adjust}"]\n'
    study += "".join(f"[[hypotheses]]\nif = [{given}]\nthen = {then}\n" for given, then in stated)
    return replace(workload, study=study, answer="hypotheses")
