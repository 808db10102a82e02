"""The cost of mining: one table of every run, its phases, the ratios, and plots."""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks import workloads
from benchmarks.latency import mine_with_delay
from benchmarks.runs import MODES, REPO, Run, Workload, in_all_modes, markdown, mine, side_by_side
from hushrules.base.meter import PHASES
from hushrules.base.text import notify

Runs = dict[str, Run]  # by mode
Sweeps = dict[str, dict[int, Runs]]  # by what varies, then by its value

MILLION = 1_000_000
_SWEEP_ROWS = 10_000
_DELAYED_HEART = "heart, round trip 100 ms"  # only slow links give an exact count of rounds


def measure(scratch: Path, out: Path, repeats: int, spu: Path | None) -> str:
    named = {
        "iris": workloads.iris(),
        "wine, class": workloads.wine(scratch, all_targets=False),
        "wine, all targets": workloads.wine(scratch, all_targets=True),
        "heart": workloads.heart(),
    }
    runs = {}
    for name, workload in named.items():
        notify(f"Mining {name}")
        runs[name] = in_all_modes(workload, repeats)
    notify("Mining wine on MPyC's comparison")
    on_ours = partial(mine, named["wine, all targets"], "decisions")
    wine = side_by_side({"ours": on_ours, "mpyc": partial(on_ours, "benchmarks.mine_on_mpyc")}, 1)
    runs[_DELAYED_HEART] = _delayed(named["heart"], 100)
    sweeps = _sweeps(scratch, repeats)
    _plot(sweeps, out / "scaling.png")
    comparisons = _comparisons(spu)

    by_phase = {name: runs[name] for name in ("iris", "wine, class")}
    by_phase["1,000,000 × 14"] = sweeps["rows"][MILLION]
    everything = runs | {
        f"{what}: {value:,}": modes for what in sweeps for value, modes in sweeps[what].items()
    }
    return "\n".join(
        [
            "## Ratios\n\n" + _ratio_table(comparisons, wine, runs, sweeps["rows"]),
            "## One comparison\n\n" + _comparison_table(comparisons),
            "## Whole runs\n\n" + _run_table(everything) + "\n![Time by size](scaling.png)\n",
            "## By phase\n\n" + _phase_table(by_phase),
        ]
    )


def _sweeps(scratch: Path, repeats: int) -> Sweeps:
    def synthetic(rows: int = _SWEEP_ROWS, **shape: int) -> Runs:
        notify(f"Mining {rows:,} rows {shape or ''}")
        return in_all_modes(workloads.synthetic(scratch, rows, **shape), repeats)

    return {
        "rows": {rows: synthetic(rows) for rows in (10_000, 100_000, MILLION, 10 * MILLION)},
        "columns": {columns: synthetic(columns=columns) for columns in (5, 10, 20, 30)},
        "parties": {parties: synthetic(parties=parties) for parties in range(3, 10)},
        "round trip, ms": {
            ms: _delayed(workloads.synthetic(scratch, _SWEEP_ROWS), ms) for ms in (0, 20, 100)
        },
    }


def _delayed(workload: Workload, milliseconds: int) -> Runs:
    notify(f"Mining with a round trip of {milliseconds} ms")
    secure = {m: partial(mine_with_delay, workload, m, milliseconds / 1000) for m in MODES[1:]}
    return side_by_side({"cleartext": partial(mine, workload, "cleartext")} | secure, 1)


def _comparisons(spu: Path | None) -> dict[str, dict[str, float]]:
    notify("Timing comparisons")
    command = [sys.executable, "-m", "benchmarks.comparisons", "-M3"]
    costs = json.loads(subprocess.check_output(command, cwd=REPO))
    if spu:
        python = spu / "bin" / "python" if spu.is_dir() else spu
        printed = subprocess.check_output([python, "-P", REPO / "benchmarks" / "spu_comparison.py"])
        costs["spu"] = {"microseconds": float(printed.split()[-1])}
    return costs


def _comparison_table(costs: dict[str, dict[str, float]]) -> str:
    names = {
        "ours_opened": "ours, verdict opened",
        "ours_secret": "ours, verdict kept secret",
        "mpyc_opened": "MPyC's, verdict opened",
        "mpyc_secret": "MPyC's, verdict kept secret",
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


def _ratio_table(
    costs: dict[str, dict[str, float]], wine: Runs, runs: dict[str, Runs], rows: dict[int, Runs]
) -> str:
    def faster(verdict: str) -> str:
        ratio = costs[f"mpyc_{verdict}"]["microseconds"] / costs[f"ours_{verdict}"]["microseconds"]
        return f"{ratio:.0f} times faster"

    def slower(mode: str) -> str:
        return f"{rows[MILLION][mode].seconds / rows[MILLION]['cleartext'].seconds:.2f} times"

    def growth(mode: str) -> str:
        small, large = rows[MILLION][mode], rows[10 * MILLION][mode]
        traffic = large.sent_bytes / small.sent_bytes - 1
        return f"{large.seconds / small.seconds:.1f} times, traffic {traffic:+.0%}"

    searching = ("sums", "checks", "publishing")
    ours, theirs = (wine[name].total("microseconds", searching) for name in ("ours", "mpyc"))
    wine_ratio = (
        f"{wine['mpyc'].seconds / wine['ours'].seconds:.0f} times faster "
        f"({theirs / ours:.0f} without start-up and knots)"
    )
    wine_class = runs["wine, class"]["decisions"]
    peak = max(rows[MILLION][mode].peak_bytes for mode in MODES[1:])
    table = [
        ["64-bit comparisons, opened, against MPyC's", faster("opened")],
        ["The same, kept secret", faster("secret")],
        ["Wine, all targets, `decisions`, against MPyC's comparison", wine_ratio],
        [
            "Wine, class, `decisions`: comparisons to search, and to publish",
            f"{wine_class.total('comparisons', ['checks']):,} and "
            f"{wine_class.total('comparisons', ['publishing']):,}",
        ],
        ["1,000,000 × 14, `decisions`, against cleartext", slower("decisions")],
        ["The same, `rules`", slower("rules")],
        ["The same, peak memory of a party", f"{peak / 1e6:.0f} MB"],
        *([f"10,000,000 rows against 1,000,000, `{mode}`", growth(mode)] for mode in MODES[1:]),
        ["Heart with defaults, rounds", str(runs[_DELAYED_HEART]["rules"].rounds)],
    ]
    return markdown(["Work", "Measured"], table)


def _run_table(everything: dict[str, Runs]) -> str:
    def both(modes: Runs, figure: object) -> str:
        return " / ".join(figure(modes[mode]) for mode in MODES[1:])

    return markdown(
        [
            "Work",
            "Rules",
            "Cleartext, s",
            "`decisions`, s",
            "`rules`, s",
            "Peak MB",
            "Sent MB",
            "Comparisons",
        ],
        [
            [
                name,
                len(modes["rules"].rules),
                *(f"{modes[mode].seconds:.2f}" for mode in MODES),
                " / ".join(f"{modes[mode].peak_bytes / 1e6:.0f}" for mode in MODES),
                both(modes, lambda run: f"{run.sent_bytes / 1e6:.2f}"),
                both(modes, lambda run: f"{run.total('comparisons'):,}"),
            ]
            for name, modes in everything.items()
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
        for mode in MODES:
            panel.plot(
                list(points), [runs[mode].seconds for runs in points.values()], "o-", label=mode
            )
        panel.set(xlabel=what, yscale="log", xscale="log" if what == "rows" else "linear")
        panel.yaxis.set_major_formatter("{x:g}")
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("seconds, whole process")
    panels[0].legend()
    figure.savefig(path, dpi=90)
