"""The tested search: how often it finds what is not there, what it finds, and what it costs."""

import re
import resource
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from msgspec.structs import replace

from benchmarks import rules_held_out, rules_tables
from benchmarks.rules_tables import NULLS, PLANTED, SITES, Data
from benchmarks.runs import Workload, markdown, mine
from hushrules.base.text import notify
from hushrules.mining.job import mine_tables
from hushrules.rules.result import Result
from hushrules.study.settings import THESIS_DEFAULTS

TESTED_RUNS, THESIS_RUNS = 200, 20
_TARGETS = re.compile("^targets = .*", re.MULTILINE)


def measure(scratch: Path, data: Path | None, pysubgroup: Path | None) -> str:
    parts = {
        "Where there is nothing to find": _null_table,
        "Planted patterns": _planted_table,
        "The best rule on held-out rows": lambda: rules_held_out.measure(scratch, data, pysubgroup),
        "Cost": lambda: _cost_table(scratch, data),
    }
    sections = ["## The tested search\n"]
    for title, table in parts.items():
        notify(title)
        sections.append(f"### {title}\n\n{table()}")
    return "\n".join(sections)


def runs_with_rules(
    make: Callable[[np.random.Generator], Data], runs: int, search: str = "tested"
) -> int:
    """How many of some seeded data sets give any rule, with that search's default settings."""
    settings = {"search": search} | (THESIS_DEFAULTS if search == "thesis" else {})
    count = 0
    for seed in range(runs):
        study, tables = make(np.random.default_rng(seed))
        study = replace(study, mining=replace(study.mining, **settings))
        count += bool(mine_tables(study, tables).rules)
    return count


def planted_places(result: Result) -> list[int | None]:
    """Where each planted pattern is among the rules for fraud, counting from 1."""
    found = [set(rule.conditions) for rule in result.rules if rule.target == ("fraud", "1")]
    return [found.index(pattern) + 1 if pattern in found else None for pattern in PLANTED]


def _null_table() -> str:
    searches = {"tested": TESTED_RUNS, "thesis": THESIS_RUNS}
    return markdown(
        ["Data", *(f"`{search}`, of {runs} runs" for search, runs in searches.items())],
        [
            [name, *(f"{runs_with_rules(make, n, s) / n:.1%}" for s, n in searches.items())]
            for name, make in NULLS.items()
        ],
    )


def _planted_table() -> str:
    places = [planted_places(mine_tables(*rules_tables.fraud(seed=seed))) for seed in range(5)]
    return markdown(
        ["Pattern", "Its place in five data sets"],
        [
            [
                " and ".join(map(" = ".join, sorted(pattern))),
                ", ".join(str(p or "none") for p in own),
            ]
            for pattern, own in zip(PLANTED, zip(*places, strict=True), strict=True)
        ],
    )


def _cost_table(scratch: Path, data: Path | None) -> str:
    works = {"10,000 × 100, one target": _drafted(scratch / "wide", rules_tables.wide(), "y")}
    if data:
        works["Adult, all targets"] = _drafted(scratch / "adult", rules_tables.adult(data))
    rows = []
    for name, workload in works.items():
        runs, cpu = [], []
        for mode in ("cleartext", "rules"):
            before = _children_seconds()
            runs.append(mine(workload, mode))
            cpu.append(_children_seconds() - before)
        clear, secure = runs
        if secure.rules != clear.rules:
            raise RuntimeError(f"{name}: the parties did not find the reference's rules")
        rows.append(
            [
                *(name, f"{len(secure.rules):,}", f"{cpu[0]:.1f} / {cpu[1] / SITES:.1f}"),
                f"{clear.peak_bytes / 1e6:.0f} / {secure.peak_bytes / 1e6:.0f}",
                *(f"{secure.sent_bytes / 1e6:,.0f}", f"{secure.total('comparisons'):,}"),
            ]
        )
    return markdown(["Work", "Rules", "Processor, s", "Peak MB", "Sent MB", "Comparisons"], rows)


def _drafted(folder: Path, frame: pl.DataFrame, target: str = "") -> Workload:
    """The study that `init` drafts, and the rows dealt out in turn."""
    folder.mkdir()
    tables = [folder / f"site{site}.csv" for site in range(SITES)]
    for site, path in enumerate(tables):
        frame[site::SITES].write_csv(path)
    command = [sys.executable, "-m", "hushrules", "init", *tables]
    draft = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    wanted = f'targets = ["{target}"]\n' if target else ""
    return Workload(wanted + _TARGETS.sub("", draft), tables)


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
