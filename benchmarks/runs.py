"""Timing whole commands, and reading what they say they cost."""

import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import median_low

from hushrules.base.meter import PHASES

REPO = Path(__file__).parents[1]


@dataclass(frozen=True)
class Workload:
    study: str  # TOML; with the thesis's search, it has REVEAL where the mode goes
    tables: Sequence[Path]
    parties: int = 3
    job: str = "mine"
    answer: str = "rules"  # the key of the result on which all modes must agree

    @property
    def modes(self) -> tuple[str, ...]:
        return (
            ("cleartext", "decisions", "rules")
            if "REVEAL" in self.study
            else ("cleartext", "secure")
        )

    def study_for(self, mode: str) -> str:
        return self.study.replace("REVEAL", "rules" if mode == "cleartext" else mode)


@dataclass(frozen=True)
class Run:
    """Phase times are party 0's. Bytes and memory are those of the party with the most."""

    seconds: float
    rules: list[object]
    rounds: int
    phases: dict[str, Counter[str]]
    sent_bytes: int
    processor_seconds: float  # of the party with the most

    @property
    def peak_bytes(self) -> int:
        return max(phase["peak_bytes"] for phase in self.phases.values())

    def total(self, what: str, phases: Sequence[str] = PHASES) -> int:
        return sum(self.phases[name][what] for name in phases if name in self.phases)


def mine(workload: Workload, mode: str, engine: str = "", python: Path | None = None) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        study = Path(folder, "study.toml")
        study.write_text(workload.study_for(mode))
        joint = [f"protocols.{workload.job}", f"-M{workload.parties}"]
        joint += ["--engine", engine] if engine else []
        program = ["hushrules", workload.job] if mode == "cleartext" else joint
        command = [*program, "--study", study, "--data", *workload.tables]
        return timed([command], Path(folder), workload.answer, python)


def timed(
    commands: Sequence[Sequence[object]],
    folder: Path,
    answer: str = "rules",
    python: Path | None = None,
) -> Run:
    """Run Python modules at once, from their start until the last one has ended.

    Another environment's `python` runs outside this repository, and so finds its own modules.
    """
    start = time.perf_counter()
    with ExitStack() as stack:
        processes = [
            stack.enter_context(
                subprocess.Popen(
                    # A shell in between keeps this process's peak memory from being inherited.
                    [
                        "sh",
                        "-c",
                        '"$@"; exit $?',
                        "sh",
                        python.absolute() if python else sys.executable,
                        "-m",
                        *map(str, command),
                        "--json",
                        "--cost",
                        str(folder / "cost"),
                    ],
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    cwd=folder if python else REPO,
                )
            )
            for command in commands
        ]
        outputs = [process.communicate() for process in processes]
    seconds = time.perf_counter() - start
    if any(process.returncode for process in processes):
        raise RuntimeError(b"".join(errors for _, errors in outputs).decode())
    costs = []
    for path in sorted(folder.glob("cost*")):
        costs.append(json.loads(path.read_text()))
        path.unlink()
    phases = {name: Counter(counts) for name, counts in costs[0]["phases"].items()}
    for name, counts in phases.items():
        for what in ("bytes", "peak_bytes"):
            counts[what] = max(cost["phases"].get(name, {}).get(what, 0) for cost in costs)
    sent = max(sum(phase.get("bytes", 0) for phase in cost["phases"].values()) for cost in costs)
    work = max(cost.get("processor_seconds", 0) for cost in costs)  # 0.1.0 gives none
    rounds = max(cost["rounds"] for cost in costs)
    return Run(seconds, json.loads(outputs[0][0])[answer], rounds, phases, sent, work)


def side_by_side(contenders: Mapping[str, Callable[[], Run]], repeats: int) -> dict[str, Run]:
    """Each contender's median run, taking turns. All must find the same rules."""
    runs = [{name: run() for name, run in contenders.items()} for _ in range(repeats)]
    if len({json.dumps(run.rules) for turn in runs for run in turn.values()}) != 1:
        raise RuntimeError(f"{list(contenders)} did not all find the same rules")
    chosen = {}
    for name in contenders:
        by_time = {turn[name].seconds: turn[name] for turn in runs}
        chosen[name] = by_time[median_low(by_time)]
    return chosen


def in_all_modes(workload: Workload, repeats: int) -> dict[str, Run]:
    return side_by_side(
        {mode: lambda m=mode: mine(workload, m) for mode in workload.modes}, repeats
    )


def clear_against_secure(workloads: Iterable[tuple[str, Workload]], repeats: int) -> str:
    rows = []
    for name, workload in workloads:
        clear, secure = in_all_modes(workload, repeats).values()
        seconds = [
            f"{x:.1f}" for x in (clear.seconds, secure.seconds, secure.seconds / clear.seconds)
        ]
        rows.append(
            [name, *seconds, f"{secure.total('comparisons'):,}", f"{secure.sent_bytes / 1e6:.1f}"]
        )
    return markdown(["Work", "Cleartext, s", "Secure, s", "Ratio", "Comparisons", "Sent, MB"], rows)


def markdown(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(map(str, line)) + " |\n" for line in lines)


def python_of(environment: Path) -> Path:
    return environment / "bin" / "python" if environment.is_dir() else environment
