"""The default search as whole processes: cleartext, secure, and a peer, side by side."""

import re
import subprocess
import sys
import time
from pathlib import Path

import polars as pl

from benchmarks import rules_tables, workloads
from benchmarks.runs import REPO, Workload, in_all_modes, markdown, python_of
from hushrules.base.text import notify

_TARGETS = re.compile("^targets = .*", re.MULTILINE)
_HEADER = (
    *("Work", "Rules", "Cleartext, s", "Secure, s", "Peak MB", "Sent MB", "pysubgroup, s"),
    "Cleartext / secure faster than it",
)


def measure(scratch: Path, data: Path | None, pysubgroup: Path | None, repeats: int) -> str:
    rows = []
    for name, workload, target in works(scratch, data):
        notify(f"Mining {name}")
        clear, secure = in_all_modes(workload, repeats).values()
        peer = _peer_seconds(pysubgroup, target, workload) if pysubgroup and target else None
        rows.append(
            [
                *(name, f"{len(secure.rules):,}", f"{clear.seconds:.2f}"),
                f"{secure.seconds:.2f} ({secure.seconds / clear.seconds:.2f}×)",
                f"{clear.peak_bytes / 1e6:.0f} / {secure.peak_bytes / 1e6:.0f}",
                f"{secure.sent_bytes / 1e6:,.0f}",
                f"{peer:.1f}" if peer else "",
                f"{peer / clear.seconds:.1f}× / {peer / secure.seconds:.1f}×" if peer else "",
            ]
        )
    return "## Against cleartext and a peer\n\n" + markdown(_HEADER, rows)


def works(scratch: Path, data: Path | None) -> list[tuple[str, Workload, str]]:
    """Each with its name and, if the peer is to run too, its target."""
    found = [
        ("1,000,000 × 14", workloads.synthetic(scratch, 1_000_000), "class"),
        ("10,000 × 100", _drafted(scratch / "wide", rules_tables.wide(), "y"), ""),
    ]
    if data:
        adult = rules_tables.adult(data)
        found.append(("Adult, income", _drafted(scratch / "income", adult, "income"), "income"))
        found.append(("Adult, all targets", _drafted(scratch / "adult", adult), ""))
    return found


def _drafted(folder: Path, frame: pl.DataFrame, target: str = "") -> Workload:
    """The study that `init` drafts, and the rows dealt out in turn."""
    folder.mkdir()
    tables = [folder / f"site{site}.csv" for site in range(rules_tables.SITES)]
    for site, path in enumerate(tables):
        frame[site :: len(tables)].write_csv(path)
    command = [sys.executable, "-m", "hushrules", "init", *tables]
    draft = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    wanted = f'targets = ["{target}"]\n' if target else ""
    return Workload(wanted + _TARGETS.sub("", draft), tables)


def _peer_seconds(environment: Path, target: str, workload: Workload) -> float:
    program = [python_of(environment), "-P", REPO / "benchmarks" / "pysubgroup_run.py"]
    start = time.perf_counter()
    subprocess.run([*program, target, *workload.tables], check=True, capture_output=True)
    return time.perf_counter() - start
