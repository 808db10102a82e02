"""The cost of mining: one table of every run, its phases, the ratios, and plots."""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import workloads
from benchmarks.latency import mine_with_delay
from benchmarks.runs import (
    REPO,
    Run,
    Workload,
    in_all_modes,
    markdown,
    mine,
    python_of,
    side_by_side,
)
from hushrules.base.meter import PHASES
from hushrules.base.text import notify

Runs = dict[str, Run]  # by mode
Sweeps = dict[str, dict[int, Runs]]  # by what varies, then by its value

MILLION = 1_000_000
_SWEEP_ROWS = 10_000
_DELAYED_HEART = "heart, round trip 100 ms"  # only slow links give an exact count of rounds


def measure(scratch: Path, out: Path, repeats: int, spu: Path | None) -> str:
    def timed(name: str, workload: Workload) -> Runs:
        notify(f"Mining {name}")
        return in_all_modes(workload, repeats)

    def synthetic(rows: int = _SWEEP_ROWS, **shape: Any) -> Runs:
        return timed(f"{rows:,} rows {shape or ''}", workloads.synthetic(scratch, rows, **shape))

    default = {
        "heart": timed("heart", workloads.heart()),
        _DELAYED_HEART: _delayed(workloads.heart(), 100),
    }
    sweeps: Sweeps = {
        "rows": {rows: synthetic(rows) for rows in (10_000, 100_000, MILLION, 10 * MILLION)},
        "columns": {columns: synthetic(columns=columns) for columns in (5, 30, 100)},
        "parties": {parties: synthetic(parties=parties) for parties in (3, 5, 7, 9)},
        "round trip, ms": {
            ms: _delayed(workloads.synthetic(scratch, _SWEEP_ROWS), ms) for ms in (0, 20, 100)
        },
    }
    _plot(sweeps, out / "scaling.png")
    default |= {f"{what}: {at:,}": runs for what in sweeps for at, runs in sweeps[what].items()}

    comparisons = _comparisons(spu)
    by_phase = {"heart": default["heart"], "1,000,000 × 14": sweeps["rows"][MILLION]}
    return "\n".join(
        [
            "## Ratios\n\n" + _ratio_table(comparisons, default),
            "## One comparison\n\n" + _comparison_table(comparisons),
            "## Whole runs\n\n" + _run_table(default) + "\n![Time by size](scaling.png)\n",
            "## By phase\n\n" + _phase_table(by_phase),
        ]
    )


def _delayed(workload: Workload, milliseconds: int) -> Runs:
    notify(f"Mining with a round trip of {milliseconds} ms")
    secure = partial(mine_with_delay, workload, "secure", milliseconds / 1000)
    return side_by_side({"cleartext": partial(mine, workload, "cleartext"), "secure": secure}, 1)


def _comparisons(spu: Path | None) -> dict[str, dict[str, float]]:
    notify("Timing comparisons")
    costs = {}
    for engine, batch in (("default", "200000"), ("mpyc", "4000")):
        command = [sys.executable, "-m", "benchmarks.comparisons", batch, "-M3", "--engine", engine]
        for verdict, cost in json.loads(subprocess.check_output(command, cwd=REPO)).items():
            costs[f"{engine}_{verdict}"] = cost
    if spu:
        script = REPO / "benchmarks" / "spu_comparison.py"
        printed = subprocess.check_output([python_of(spu), "-P", script])
        costs["spu"] = {"microseconds": float(printed.split()[-1])}
    return costs


def _comparison_table(costs: dict[str, dict[str, float]]) -> str:
    names = {
        "default_opened": "ours, verdict opened",
        "default_kept_secret": "ours, verdict kept secret",
        "mpyc_opened": "MPyC's, verdict opened",
        "mpyc_kept_secret": "MPyC's, verdict kept secret",
        "spu": "SPU (ABY3, C++, links in memory)",
    }
    return markdown(
        ["64 bits, three parties", "µs each", "Bytes sent per party"],
        [
            [
                names[key],
                f"{cost['microseconds']:.2f}",
                f"{cost['bytes']:,.0f}" if "bytes" in cost else "",
            ]
            for key, cost in costs.items()
        ],
    )


def _ratio_table(costs: dict[str, dict[str, float]], default: dict[str, Runs]) -> str:
    def faster(verdict: str) -> str:
        ours, mpyc = (costs[f"{name}_{verdict}"]["microseconds"] for name in ("default", "mpyc"))
        return f"{mpyc / ours:.0f} times faster"

    three, nine = (default[f"parties: {count}"]["secure"].processor_seconds for count in (3, 9))
    small, large = (default[f"rows: {rows:,}"]["secure"] for rows in (MILLION, 10 * MILLION))
    traffic = large.sent_bytes / small.sent_bytes - 1
    table = [
        [
            "10,000,000 rows against 1,000,000",
            f"{large.seconds / small.seconds:.1f} times, traffic {traffic:+.0%}",
        ],
        ["Nine parties against three, processor time for each", f"{nine / three:.1f} times"],
        ["Heart, rounds", str(default[_DELAYED_HEART]["secure"].rounds)],
        ["64-bit comparisons, opened, against MPyC's", faster("opened")],
        ["The same, kept secret", faster("kept_secret")],
    ]
    if spu := costs.get("spu"):
        opened, secret = (costs[f"default_{v}"]["microseconds"] for v in ("opened", "kept_secret"))
        ratios = [f"{spu['microseconds'] / ours:.2f}" for ours in (opened, secret)]
        table.append(
            ["Against SPU, opened and kept secret", f"{' and '.join(ratios)} times as fast"]
        )
    return markdown(["Work", "Measured"], table)


def _run_table(everything: dict[str, Runs]) -> str:
    modes = list(next(iter(everything.values())))
    return markdown(
        [
            "Work",
            "Rules",
            *(f"{mode.capitalize()}, s" for mode in modes),
            "Peak MB",
            "Sent MB",
            "Comparisons",
        ],
        [
            [
                name,
                len(runs["cleartext"].rules),
                *(f"{runs[mode].seconds:.2f}" for mode in modes),
                " / ".join(f"{runs[mode].peak_bytes / 1e6:.0f}" for mode in modes),
                " / ".join(f"{runs[mode].sent_bytes / 1e6:.1f}" for mode in modes[1:]),
                " / ".join(f"{runs[mode].total('comparisons'):,}" for mode in modes[1:]),
            ]
            for name, runs in everything.items()
        ],
    )


def _phase_table(by_phase: dict[str, Runs]) -> str:
    def cell(run: Run, phase: str) -> str:
        if not (counts := run.phases.get(phase)):
            return ""
        parts = [f"{counts['microseconds'] / 1e3:,.0f} ms", f"{counts['peak_bytes'] / 1e6:.0f} MB"]
        parts += [f"{counts['bytes'] / 1e3:,.0f} kB"] if counts["bytes"] > 500 else []
        return ", ".join(
            parts + ([f"{counts['comparisons']:,} cmp"] if counts["comparisons"] else [])
        )

    return markdown(
        ["Work", "Mode", *map(str.capitalize, PHASES)],
        [
            [name, mode, *(cell(run, phase) for phase in PHASES)]
            for name, modes in by_phase.items()
            for mode, run in modes.items()
        ],
    )


def _plot(sweeps: Sweeps, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 3.2), layout="constrained")
    panels = figure.subplots(1, len(sweeps), sharey=True)
    for panel, (what, points) in zip(panels, sweeps.items(), strict=True):
        for mode in ("cleartext", "secure"):
            panel.plot(
                list(points), [runs[mode].seconds for runs in points.values()], "o-", label=mode
            )
        panel.set(xlabel=what, yscale="log", xscale="log" if what == "rows" else "linear")
        panel.yaxis.set_major_formatter("{x:g}")
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("seconds, whole process")
    panels[0].legend()
    figure.savefig(path, dpi=90)
