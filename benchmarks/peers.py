"""The default search as whole processes: cleartext, secure, and a peer, side by side."""

import subprocess
import time
from pathlib import Path

from benchmarks import rules_tables, workloads
from benchmarks.runs import REPO, Workload, in_all_modes, markdown, python_of
from hushrules.base.text import notify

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
        ("10,000 × 100", workloads.drafted(scratch / "wide", rules_tables.wide(), "y"), ""),
    ]
    if data:
        adult = rules_tables.adult(data)
        found.append(
            ("Adult, income", workloads.drafted(scratch / "income", adult, "income"), "income")
        )
        found.append(("Adult, all targets", workloads.drafted(scratch / "adult", adult), ""))
    return found


def _peer_seconds(environment: Path, target: str, workload: Workload) -> float:
    program = [python_of(environment), "-P", REPO / "benchmarks" / "pysubgroup_run.py"]
    start = time.perf_counter()
    subprocess.run([*program, target, *workload.tables], check=True, capture_output=True)
    return time.perf_counter() - start
