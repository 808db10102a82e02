"""The best rule on rows that the search did not see, beside pysubgroup's best subgroup."""

import json
import subprocess
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.rules_tables import Data, real_tables, rows_of
from benchmarks.runs import markdown, python_of
from hushrules.mining.job import mine_tables
from hushrules.study.settings import Study, split_target
from hushrules.study.table import Table
from hushrules.study.terms import GRID

FOLDS = 3


def measure(scratch: Path, data: Path | None, environment: Path | None) -> str:
    ours, outcomes = {}, {}
    for name, table in real_tables(data):
        for fold in range(FOLDS):
            study, train, test = _fold(table, fold)
            outcomes[name, fold] = _outcome(study, test)
            ours[name, fold] = _our_figures(study, train, test)
            _frame(study, _pooled(train)).write_csv(scratch / f"{name} {fold}.train.csv")
            _frame(study, test).write_csv(scratch / f"{name} {fold}.test.csv")
    header = ["Table", "Ours", "Ours, cut at ½", "Ours, s"]
    if environment:
        script = Path(__file__).with_name("rules_pysubgroup.py")
        command = [python_of(environment), "-P", script, scratch]
        theirs = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        header += ["Fifths", "Fifths, s", "Deciles", "Deciles, s"]
        for (name, fold), figures in ours.items():
            for found in theirs[f"{name} {fold}"].values():
                covers = np.array(found["covers"])
                figures += [_correlation(covers, outcomes[name, fold]), found["seconds"]]
    means = {name: np.mean([ours[name, f] for f in range(FOLDS)], axis=0) for name, _ in ours}
    means["Mean"] = np.mean(list(means.values()), axis=0)
    places = [2 if title.endswith(", s") else 3 for title in header[1:]]
    return markdown(
        header,
        [
            [name, *(f"{x:.{n}f}" for x, n in zip(row, places, strict=True))]
            for name, row in means.items()
        ],
    )


def _fold(data: Data, fold: int) -> tuple[Study, list[Table], Table]:
    """Each site's rows for the search, and the others pooled."""
    study, tables = data
    random = np.random.default_rng(0)
    sites = [(table.columns, random.permutation(table.rows) % FOLDS == fold) for table in tables]
    held_out = _pooled([rows_of(cells, is_out) for cells, is_out in sites])
    return study, [rows_of(cells, ~is_out) for cells, is_out in sites], held_out


def _pooled(tables: list[Table]) -> Table:
    return Table({n: np.concatenate([t.columns[n] for t in tables]) for n in tables[0].columns})


def _outcome(study: Study, table: Table) -> np.ndarray:
    name, label = split_target(study.targets[0], study.columns)
    return table.columns[name] == study.columns[name].categories.index(label)


def _our_figures(study: Study, train: list[Table], test: Table) -> list[float]:
    start = time.process_time()
    result = mine_tables(study, train)
    seconds = time.process_time() - start
    membership = np.ones(test.rows)
    for name, label in result.rules[0].conditions if result.rules else ():
        membership *= test.membership(name, result.columns[name], label) / GRID
    outcome = _outcome(study, test)
    return [_correlation(membership, outcome), _correlation(membership >= 0.5, outcome), seconds]


def _correlation(membership: np.ndarray, outcome: np.ndarray) -> float:
    """No rule, or one that covers no row, scores 0."""
    return float(np.corrcoef(membership, outcome)[0, 1]) if membership.std() else 0.0


def _frame(study: Study, table: Table) -> pl.DataFrame:
    """Categories are written as text, so that they are not cut like numbers."""
    columns = {"outcome": _outcome(study, table)}
    for name, cells in table.columns.items():
        if name not in study.target_columns:
            is_number = study.columns[name].is_number
            columns[name] = cells if is_number else [f"code {code}" for code in cells]
    return pl.DataFrame(columns)
