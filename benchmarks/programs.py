"""Plain MPyC programs here and on stock MPyC, and the cost of the examples in docs/python.md."""

import json
import re
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.runs import REPO, markdown
from hushrules.base.text import notify

_PLAIN = REPO / "benchmarks" / "plain_program.py"
_TASKS = {
    "`np.sort` of 2,000": ["sort", "2000"],
    "`np.argmax` of 50,000": ["argmax", "50000"],
    "`mpc.sorted` of a list of 100": ["sorted", "100"],
}
_EXAMPLES = {"chi_squared.py": [], "survival.py": ["-m", "protocols"]}


def measure(scratch: Path, repeats: int) -> str:
    rows = []
    for name, arguments in _TASKS.items():
        notify(f"Timing {name}")
        command = ["-m", "protocols", _PLAIN, *arguments, "-M3", "--no-log"]
        ours = median(float(_printed([command])) for _ in range(repeats))
        stock = float(_printed(_on_stock_mpyc(arguments)))
        rows.append([name, f"{stock:.2f}", f"{ours:.2f}", f"{stock / ours:.1f}"])
    costs = [
        [f"`{name}`", mode, *_example_cost(scratch, name, options, repeats)]
        for name in _EXAMPLES
        for mode, options in (("`--clear`", ["--clear"]), ("on shares", []))
    ]
    return "\n".join(
        [
            "## MPyC programs\n",
            markdown(["32-bit integers", "Stock MPyC, s", "Here, s", "Times faster"], rows),
            markdown(["Example", "Mode", "Computing, ms", "Sent per party, kB"], costs),
        ]
    )


def _on_stock_mpyc(arguments: Sequence[str]) -> list[list[object]]:
    with ExitStack() as stack:
        free = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
        parties = [f"-P127.0.0.1:{listener.getsockname()[1]}" for listener in free]
    command = ["-m", "benchmarks.stock", _PLAIN, *arguments, *parties, "--no-log"]
    return [[*command, f"-I{index}"] for index in range(3)]


def _example_cost(scratch: Path, name: str, options: Sequence[str], repeats: int) -> list[str]:
    page = (REPO / "docs" / "python.md").read_text(encoding="utf-8")
    (code,) = re.findall(rf"`{name}`:\n\n```python\n(.*?)```", page, re.DOTALL)
    (scratch / name).write_text(code, encoding="utf-8")
    runs = []
    for _ in range(repeats):
        _printed([[*_EXAMPLES[name], scratch / name, "-M3", "--cost", scratch / "cost", *options]])
        runs.append([])
        for path in sorted(scratch.glob("cost.*")):
            runs[-1].append(json.loads(path.read_text())["phases"]["computing"])
            path.unlink()
    microseconds = median(parties[0]["microseconds"] for parties in runs)
    return [f"{microseconds / 1000:.0f}", f"{max(p['bytes'] for p in runs[0]) / 1000:,.1f}"]


def _printed(commands: Sequence[Sequence[object]]) -> str:
    """Run Python with each of these arguments at once, and return what the first printed."""
    with ExitStack() as stack:
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        processes = []
        for command in commands:
            process = subprocess.Popen([sys.executable, *map(str, command)], cwd=REPO, **pipes)
            processes.append(stack.enter_context(process))
            stack.callback(process.terminate)  # stock MPyC would wait for a failed party for ever
        outputs = []
        for process in processes:
            printed, errors = process.communicate()
            if process.returncode:
                raise RuntimeError(errors)
            outputs.append(printed)
    return outputs[0]
