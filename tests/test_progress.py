"""A long run shows how far it has got, and a short one says nothing."""

import os
import pty
import queue
import re
import sys
from contextlib import suppress

import pytest

from harness import ENVIRONMENT, finished, started
from hushrules.base import progress
from hushrules.base.meter import Meter

# Each party stops in the search until the test has seen what it shows.
HELD_UP = """
import pathlib, sys, time
from hushrules.mining.tested import search
extensions = search._extensions
def wait(*arguments):
    while not pathlib.Path("seen").exists():
        time.sleep(0.05)
    return extensions(*arguments)
search._extensions = wait
"""
COMMANDS = {
    "cleartext": ("from hushrules.app.cli import main; main()", ["mine"]),
    "rehearsal": (
        "from protocols.mine import *; MiningJob.module = 'held'; main(MiningJob())",
        ["-M4"],
    ),
}


def test_without_a_terminal_there_are_lines(monkeypatch):
    lines = queue.SimpleQueue()
    monkeypatch.setattr(progress, "notify", lines.put)
    with progress.showing_progress():
        Meter()
    assert lines.empty()
    monkeypatch.setattr(progress, "_FIRST_SECONDS", 0.01)
    monkeypatch.setattr(progress, "_LINE_SECONDS", 0.01)
    with progress.showing_progress():
        with progress.hiding_progress():
            meter = Meter()
            meter.phase("checks")
            meter.reach("Block 2 of 5.")
        assert re.fullmatch(
            r"\[\d+ s\] Checking the candidates. Block 2 of 5.", lines.get(timeout=60)
        )


@pytest.mark.parametrize("name", COMMANDS)
def test_a_terminal_gets_a_bar_that_leaves_no_trace(name, tmp_path):
    program, arguments = COMMANDS[name]
    (tmp_path / "held.py").write_text(HELD_UP + program)
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "held", *arguments, "--example", "heart"]
    environment = ENVIRONMENT | {"TERM": "xterm", "COLUMNS": "100"}
    with started(*command, cwd=tmp_path, stderr=terminal, env=environment) as process:
        os.close(terminal)
        shown = b""
        while b"Checking the candidates. Condition 1, part 1 of 1." not in shown:
            shown += os.read(screen, 1000)
        (tmp_path / "seen").touch()
        with suppress(OSError):
            while chunk := os.read(screen, 1000):
                shown += chunk
        assert finished(process).stdout.startswith("heart: 22 rules")
    os.close(screen)
    assert re.search(r"█{5}░{15} \[\d+ s\] Checking the candidates", shown.decode())
    # What stays on the screen is what follows a line's last erasure.
    assert not any("░" in line.split("\x1b[K")[-1] for line in shown.decode().split("\n"))


def test_a_long_script_says_that_it_is_computing(tmp_path):
    (tmp_path / "slow.py").write_text("import time\nwhile True: time.sleep(0.1)")
    with started(sys.executable, "-m", "protocols", tmp_path / "slow.py", "-M3") as process:
        assert any(re.fullmatch(r"\[\d+ s\] Computing.\n", line) for line in process.stderr)
