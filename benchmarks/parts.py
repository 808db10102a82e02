"""Mining folders of Parquet at three sites: time and memory as the rows grow tenfold."""

import resource
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.runs import Workload, markdown, mine

ROWS = (10_000_000, 100_000_000)
_FILE_ROWS = 1_000_000
_SITES = 3

STUDY = """\
name = "parts"
targets = ["event=yes"]
[columns]
age = { type = "number" }
pressure = { type = "number" }
weight = { type = "number" }
floor = { type = "category", values = ["1", "2", "3"] }
ward = { type = "category", values = ["east", "north", "south", "west"] }
event = { type = "category", values = ["no", "yes"] }
"""


def stays(rows: int, seed: Sequence[int]) -> pl.DataFrame:
    """In narrow types, which keep the files small. Age, pressure and the ward bear on the event."""
    random = np.random.default_rng(seed)
    age, ward = random.integers(18, 86, rows), random.integers(4, size=rows)
    pressure = random.normal(130, 15, rows).round()
    odds = np.exp(-2 + (age - 50) / 15 + (pressure - 130) / 20 + (ward == 0))
    wards, events = ["east", "north", "south", "west"], ["no", "yes"]
    return pl.DataFrame(
        {
            "age": age.astype(np.int8),
            "pressure": pressure.astype(np.int16),
            "weight": random.integers(45, 140, rows, np.int16),
            "floor": random.integers(1, 4, rows, np.int8),
            "ward": pl.Series(wards, dtype=pl.Enum(wards)).gather(ward),
            "event": pl.Series(events, dtype=pl.Enum(events)).gather(
                (random.random(rows) < odds / (1 + odds)).astype(np.uint8)
            ),
        }
    )


def write_folder(folder: Path, rows: int, site: int) -> Path:
    folder.mkdir()
    for part, start in enumerate(range(0, rows, _FILE_ROWS)):
        frame = stays(min(_FILE_ROWS, rows - start), (site, part))
        frame.write_parquet(folder / f"part-{part}.parquet")
    return folder


def measure(scratch: Path, sizes: Sequence[int] = ROWS) -> str:
    lines = []
    for rows in sizes:
        folders = [
            write_folder(scratch / f"site{site}", (rows + site) // _SITES, site)
            for site in range(_SITES)
        ]
        before = _usage()[0]
        run = mine(Workload(STUDY, folders), "secure")
        processor, peak = _usage()
        lines.append((rows, run, processor - before, peak))
        for folder in folders:
            shutil.rmtree(folder)
    _, first, first_processor, _ = lines[0]
    return "## Folders of Parquet\n\n" + markdown(
        ["Rows × 6", "Rules", "Seconds", "Ratio", "Processor seconds", "Ratio", "Peak MB"],
        [
            [
                *(f"{rows:,}", len(run.rules)),
                *(f"{run.seconds:.1f}", f"{run.seconds / first.seconds:.1f}"),
                *(f"{processor:.1f}", f"{processor / first_processor:.1f}"),
                f"{peak / 1e6:.0f}",
            ]
            for rows, run, processor, peak in lines
        ],
    )


def _usage() -> tuple[float, int]:
    """Processor seconds of all processes that have ended, and the most bytes that one took."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        print(measure(Path(temporary), [int(rows) for rows in sys.argv[1:]] or ROWS))
