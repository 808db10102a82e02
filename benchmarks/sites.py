"""Sites that only dial out: the same million rows, split among more and more of them."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks.runs import REPO, markdown
from benchmarks.tables import study_text, write_table
from hushrules.base.text import notify
from hushrules.study.certificates import write_key_pair

ROWS = 1_000_000
SITE_COUNTS = (3, 10, 30, 100)
_PARTIES = 3
_FIRST_PORT = 21365


def measure(scratch: Path) -> str:
    write_table(whole := scratch / "whole.csv", ROWS)
    rows = pl.read_csv(whole, infer_schema=False)
    lines, base = [], None
    for count in SITE_COUNTS:
        notify(f"Mining with {count} sites")
        (folder := scratch / str(count)).mkdir()
        for site in range(count):
            rows[site::count].write_csv(folder / f"s{site}.csv")
        seconds, parties, sites = _run(folder, count)
        work = max(cost["processor_seconds"] for cost in parties)
        base = base or work
        lines.append(
            [
                count,
                f"{seconds:.1f}",
                max(cost["rounds"] for cost in parties + sites),
                f"{work:.2f} ({work / base:.1f}×)",
                *_megabytes(parties),
                f"{max(cost['processor_seconds'] for cost in sites):.2f}",
                *_megabytes(sites),
            ]
        )
    each = ("processor, s", "sent, MB", "memory, MB")
    header = [f"{who} {what}" for who in ("Party:", "Site:") for what in each]
    return "## Sites that only dial out\n\n" + markdown(["Sites", "s", "Rounds", *header], lines)


def _megabytes(costs: list[Any]) -> list[str]:
    phases = [cost["phases"].values() for cost in costs]
    sent = max(sum(phase.get("bytes", 0) for phase in own) for own in phases)
    peak = max(phase["peak_bytes"] for own in phases for phase in own)
    return [f"{sent / 1e6:.1f}", f"{peak / 1e6:.0f}"]


def _run(folder: Path, count: int) -> tuple[float, list[Any], list[Any]]:
    """Over TLS, each process started as its operator would. Gives the parties' and sites' costs."""
    study, seats = study_text(), {}
    for party in range(_PARTIES):
        study += f'[[parties]]\naddress = "127.0.0.1:{_FIRST_PORT + party}"\n' + _entry(f"p{party}")
        seats[f"p{party}"] = [f"-I{party}"]
    for name in (f"s{site}" for site in range(count)):
        study += "[[sites]]\n" + _entry(name)
        seats[name] = ["--site", name, "--data", folder / f"{name}.csv"]
    (folder / "study.toml").write_text(study)
    for name in seats:
        write_key_pair(folder / name, days=1)
    mine = [sys.executable, "-m", "protocols.mine", "--study", folder / "study.toml"]
    # A shell in between keeps this process's peak memory from being inherited.
    mine = ["sh", "-c", '"$@"; exit $?', "sh", *mine, "--cost", folder / "cost", "--json"]
    start = time.perf_counter()
    with (folder / "errors").open("w") as errors:
        processes = [
            subprocess.Popen(
                [*mine, *seat, "--key", folder / f"{name}.key", "--wait", "1800"],
                stdout=subprocess.PIPE,
                stderr=errors,
                cwd=REPO,
            )
            for name, seat in seats.items()
        ]
        results = {process.communicate()[0] for process in processes}
    seconds = time.perf_counter() - start
    if any(process.returncode for process in processes) or len(results) != 1:
        raise RuntimeError((folder / "errors").read_text())

    def costs(pattern: str) -> list[Any]:
        return [json.loads(path.read_text()) for path in folder.glob(pattern)]

    return seconds, costs("cost.[0-9]"), costs("cost.site*")


def _entry(name: str) -> str:
    return f'name = "{name}"\ncertificate = "{name}.crt"\n'
