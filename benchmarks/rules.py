"""The tested search: how often it finds what is not there, and what it finds."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from benchmarks import rules_held_out, rules_tables
from benchmarks.rules_tables import NULLS, PLANTED, Data
from benchmarks.runs import markdown
from hushrules.base.text import notify
from hushrules.mining.job import mine_tables
from hushrules.rules.result import Result
from hushrules.study.settings import THESIS_DEFAULTS

TESTED_RUNS, THESIS_RUNS = 200, 20


def measure(scratch: Path, data: Path | None, pysubgroup: Path | None) -> str:
    parts = {
        "Where there is nothing to find": _null_table,
        "Planted patterns": _planted_table,
        "The best rule on held-out rows": lambda: rules_held_out.measure(scratch, data, pysubgroup),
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
