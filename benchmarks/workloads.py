"""The studies and tables that the benchmarks mine."""

import re
import subprocess
import sys
from pathlib import Path

import polars as pl

from benchmarks.runs import REPO, Workload
from benchmarks.tables import study_text, write_table
from hushrules.examples import HEART_STUDY, HEART_TABLES, IRIS_STUDY, IRIS_TABLES

_TARGETS = re.compile("^targets = .*", re.MULTILINE)
THESIS = (
    '[mining]\nsearch = "thesis"\nmin_proportion = 0.6\nmin_coverage = 0.2\n'
    '[privacy]\nreveal = "REVEAL"\n'
)


def iris() -> Workload:
    study = IRIS_STUDY.read_text().replace("[privacy]", '[privacy]\nreveal = "REVEAL"')
    return Workload(study, IRIS_TABLES)


def wine(folder: Path, all_targets: bool) -> Workload:
    """With the thesis's settings for wine, and its rows dealt out in turn."""
    rows = pl.read_csv(REPO / "tests" / "data" / "thesis" / "wine.csv", infer_schema=False)
    tables = [folder / f"wine{party}.csv" for party in range(3)]
    for party, path in enumerate(tables):
        rows[party::3].write_csv(path)
    study = (
        ("" if all_targets else 'targets = ["class"]\n')
        + '[mining]\nsearch = "thesis"\npartition = "range"\n'
        + "min_proportion = 0.7\nweights = [0.5, 0.2, 0.3]\n"
        + '[privacy]\nmin_rows = 0\ndigits = 6\nreveal = "REVEAL"\n'
        + "".join(f'[columns.{name}]\ntype = "number"\n' for name in rows.columns[:-1])
        + '[columns.class]\ntype = "category"\nvalues = ["C1", "C2", "C3"]\n'
    )
    return Workload(study, tables)


def heart() -> Workload:
    return Workload(HEART_STUDY.read_text(), HEART_TABLES, parties=4)


def synthetic(
    folder: Path, rows: int, columns: int = 14, parties: int = 3, settings: str = ""
) -> Workload:
    """Replaces the previous synthetic workload's files."""
    tables = [folder / f"synthetic{party}.csv" for party in range(parties)]
    for party, path in enumerate(tables):
        write_table(path, (rows + party) // parties, columns, seed=party)
    return Workload(study_text(columns, settings), tables, parties)


def drafted(folder: Path, frame: pl.DataFrame, target: str = "") -> Workload:
    """The study that `init` drafts, and the rows dealt out in turn."""
    folder.mkdir()
    tables = [folder / f"site{site}.csv" for site in range(3)]
    for site, path in enumerate(tables):
        frame[site :: len(tables)].write_csv(path)
    command = [sys.executable, "-m", "hushrules", "init", *tables]
    draft = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    wanted = f'targets = ["{target}"]\n' if target else ""
    return Workload(wanted + _TARGETS.sub("", draft), tables)
