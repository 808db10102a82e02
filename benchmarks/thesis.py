"""The thesis's search as whole processes: in the clear, in both modes, and at commit 2058a71."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks import rules_tables, workloads
from benchmarks.runs import Run, Workload, in_all_modes, markdown, mine, python_of, side_by_side
from hushrules.base.text import notify

_WINE, _COLUMNS = "wine, all targets", "10,000 × 30"
_HEADER = (
    *("Work", "Rules", "Cleartext, s", "Decisions, s", "Rules, s"),
    *("Peak MB", "Sent MB", "Comparisons"),
)


def measure(scratch: Path, data: Path | None, released: Path | None, repeats: int) -> str:
    def synthetic(rows: int, columns: int) -> Workload:
        (folder := scratch / f"{rows}x{columns}").mkdir()
        return workloads.synthetic(folder, rows, columns, settings=workloads.THESIS)

    small = {
        "iris": workloads.iris(),
        "wine, class": workloads.wine(scratch, all_targets=False),
        _WINE: workloads.wine(scratch, all_targets=True),
        _COLUMNS: synthetic(10_000, 30),
    }
    large = {"10,000 × 100": synthetic(10_000, 100), "1,000,000 × 14": synthetic(1_000_000, 14)}
    if data:
        large["Adult, all targets"] = _adult(scratch / "adult", data)
    runs = {}
    for name, workload in (small | large).items():
        notify(f"Mining {name}")
        runs[name] = in_all_modes(workload, repeats if name in small else 1)

    ratios = [_against_stock_protocols(small[_WINE])]
    if released:
        for name in (_WINE, _COLUMNS):
            ratios.append(_against_release(name, small[name], runs[name]["rules"], released))
    table = markdown(_HEADER, [_row(name, *by_mode.values()) for name, by_mode in runs.items()])
    return f"## The thesis's search\n\n{table}\n" + markdown(["Work", "Measured"], ratios)


def _adult(folder: Path, data: Path) -> Workload:
    """With the columns that `init` drafts, and the search's default settings."""
    drafted = workloads.drafted(folder, rules_tables.adult(data))
    columns = drafted.study[drafted.study.index("\n[columns.") :]
    settings = '[mining]\nsearch = "thesis"\n[privacy]\nreveal = "REVEAL"'
    return replace(drafted, study=settings + columns)


def _row(name: str, clear: Run, *secure: Run) -> list[object]:
    return [
        *(name, len(clear.rules), f"{clear.seconds:.2f}"),
        *(f"{run.seconds:.2f} ({run.seconds / clear.seconds:.1f}×)" for run in secure),
        " / ".join(f"{run.peak_bytes / 1e6:.0f}" for run in (clear, *secure)),
        " / ".join(f"{run.sent_bytes / 1e6:.1f}" for run in secure),
        " / ".join(f"{run.total('comparisons'):,}" for run in secure),
    ]


def _against_stock_protocols(wine: Workload) -> list[str]:
    notify("Mining wine with --engine mpyc")
    on_ours = partial(mine, wine, "decisions")
    ours, mpyc = side_by_side({"ours": on_ours, "mpyc": partial(on_ours, "mpyc")}, 1).values()
    return [
        f"`decisions`, {_WINE}, against `--engine mpyc`",
        f"{mpyc.seconds / ours.seconds:.0f} times faster",
    ]


def _against_release(name: str, workload: Workload, now: Run, environment: Path) -> list[str]:
    notify(f"Mining {name} at commit 2058a71")
    # That commit has no other search, and so no such setting.
    older = replace(workload, study=workload.study.replace('search = "thesis"\n', ""))
    then = mine(older, "rules", python=python_of(environment))
    return [
        f"`rules`, {name}, against commit 2058a71",
        f"{then.seconds / now.seconds:.1f} times faster than its {then.seconds:.1f} s, "
        f"{then.peak_bytes / 1e6:.0f} MB of memory and {then.sent_bytes / 1e6:.0f} MB sent",
    ]
