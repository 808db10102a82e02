"""Time and peak memory of `read_table` beside a bare `polars.read_csv`, on a clean CSV file."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.runs import markdown
from benchmarks.tables import study_text, write_table

_SETUPS = {
    "read_table": (
        "from hushrules.reading.reader import read_table\n"
        "from hushrules.study.loading import load_study\n"
        "study = load_study(sys.argv[2])\n"
        "read = lambda: read_table(sys.argv[1], study).rows"
    ),
    "polars": "import polars\nread = lambda: polars.read_csv(sys.argv[1]).height",
}
# VmHWM, unlike ru_maxrss, starts afresh in each process and does not inherit the parent's peak.
_PROGRAM = """\
import json, re, sys, time
{setup}
start = time.perf_counter()
rows = read()
seconds = time.perf_counter() - start
peak = int(re.search(r"VmHWM:\\s*(\\d+) kB", open("/proc/self/status").read())[1])
print(json.dumps([rows, seconds, peak * 1024 / 1e6]))
"""
_REPEATS = 3


def measure(folder: Path) -> str:
    header = ["Rows × 14", "File, MB", "Ours, s", "Bare polars, s", "Ratio"]
    return "## Reading\n\n" + markdown(
        [*header, "Ours, MB", "Bare polars, MB"],
        [
            [f"{r['rows']:,}", f"{r['file_mb']:.0f}"]
            + [f"{r[key]:.2f}" for key in ("read_table_seconds", "polars_seconds", "ratio")]
            + [f"{r[key]:.0f}" for key in ("read_table_peak_mb", "polars_peak_mb")]
            for r in time_reading(folder, [1_000_000, 10_000_000])
        ],
    )


def time_reading(folder: Path, rows: Sequence[int]) -> list[dict[str, Any]]:
    """One record for each size, from the fastest of three fresh processes. Needs Linux.

    Seconds leave out imports; peak memory is the whole process's.
    """
    study = folder / "reading.toml"
    study.write_text(study_text(), encoding="utf-8")
    records = []
    for count in rows:
        table = folder / f"reading-{count}.csv"
        write_table(table, count)
        record: dict[str, Any] = {"rows": count, "file_mb": table.stat().st_size / 1e6}
        for name, setup in _SETUPS.items():
            seconds, peak = min(_run(setup, table, study, count) for _ in range(_REPEATS))
            record |= {f"{name}_seconds": seconds, f"{name}_peak_mb": peak}
        table.unlink()
        records.append(record | {"ratio": record["read_table_seconds"] / record["polars_seconds"]})
    return records


def _run(setup: str, table: Path, study: Path, rows: int) -> tuple[float, float]:
    command = [sys.executable, "-c", _PROGRAM.format(setup=setup), str(table), str(study)]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    rows_read, seconds, peak = json.loads(output)
    if rows_read != rows:
        raise RuntimeError(f"{table} has {rows} rows, but {rows_read} were read")
    return seconds, peak


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sizes = [int(argument) for argument in sys.argv[1:]] or [1_000_000]
        print(json.dumps(measure(Path(scratch), sizes), indent=2))
