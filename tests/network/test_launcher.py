"""Rehearsals and terminals on one machine."""

import json
import os
import signal
import socket
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import polars as pl
import pytest

import protocols
from consortium import connect_when_open
from harness import (
    MINE,
    finished,
    free_base_port,
    next_notice,
    run,
    run_together,
    started,
    without_progress,
)
from hushrules import InputError
from hushrules.examples import IRIS_STUDY, IRIS_TABLES

WAITING = """
import asyncio, os, sys, protocols

async def wait(party):
    os.write(2, b"%d\\n" % os.getpid())
    await asyncio.sleep(1000)

protocols.run(wait, {})
"""


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.fixture
def waiting():
    """A launcher whose three children are connected and idle."""
    with started(sys.executable, "-c", WAITING, "-M3") as launcher:
        yield launcher, [int(next_notice(launcher)) for _ in range(3)]


def test_two_rehearsals_run_at_once():
    for done in run_together([[*MINE, "-M3"], [*MINE, "-M4"]]):
        assert done.stdout.startswith("iris: 28 rules from 150 rows\n")


def test_three_terminals_share_a_result_and_keep_their_views_apart(tmp_path):
    base = free_base_port()
    commands = [[*MINE, "-M3", f"-I{i}", "-B", base, "--json", "--out", tmp_path] for i in range(3)]
    with ExitStack() as stack:
        last = stack.enter_context(started(*commands[2]))
        with connect_when_open(("127.0.0.1", base + 2)) as stray:
            stray.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert stray.recv(1) == b""
        with pytest.raises(OSError):  # it is not listening on every interface
            socket.create_connection(("127.0.0.2", base + 2), timeout=2)
        printed = {done.stdout for done in [*run_together(commands[:2]), finished(last)]}
    assert printed == {(tmp_path / "rules.json").read_text()}
    assert len(json.loads(printed.pop())["rules"]) == 28
    assert len(list((tmp_path / "private-do-not-share").iterdir())) == 3


def test_a_childs_error_and_status_are_passed_on(tmp_path):
    bad = tmp_path / "bad.csv"
    bad.write_text(IRIS_TABLES[2].read_text().replace("setosa", "unheard-of", 1))
    done = run(*MINE, "-M3", "--study", IRIS_STUDY, "--data", *IRIS_TABLES[:2], bad, status=2)
    assert "[party 2]" in done.stderr and "unheard-of" in done.stderr
    assert done.stdout == ""


def test_a_party_that_finishes_early_does_not_hang_the_others():
    script = (
        "import protocols\n"
        "async def uneven(party):\n"
        "    if party.index != 1:\n"
        "        await party.open('sum', '', party.sum([1], 8))\n"
        "protocols.run(uneven, {'sum': 'A sum.'})"
    )
    done = run(sys.executable, "-c", script, "-M3", "--timeout", 4, status=3)
    assert "party 1 finished before the protocol did" in done.stderr


def test_a_killed_child_ends_the_rehearsal(waiting):
    launcher, children = waiting
    os.kill(children[0], signal.SIGKILL)
    done = finished(launcher)
    assert done.returncode == 3 and "killed by signal 9" in done.stderr


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_launcher_stops_its_children(waiting, signal_number):
    launcher, _ = waiting
    launcher.send_signal(signal_number)
    assert finished(launcher).returncode == 130


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_killed_launcher_leaves_no_orphans(waiting):
    launcher, children = waiting
    assert all(map(is_running, children))
    launcher.kill()
    launcher.communicate(timeout=60)  # ends when the children have closed their ends too
    for _ in range(100):
        time.sleep(0.05 * any(map(is_running, children)))
    assert not any(map(is_running, children))


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ([], "-M3 starts three"),
        (["-M2"], "Add a party that holds no data"),
        (["-M1", "-I0"], "a share is the secret itself"),
        (["-M10"], "the limit is 9"),
        (["-M3", "-I3"], "Use 0 to 2"),
        (["-M3", "--study", IRIS_STUDY, "--data", IRIS_TABLES[0]], "At least two parties"),
        (["-M3", "--data", *range(201)], "201 sites, and the limit is 200"),
        (["-M3", "--data", IRIS_TABLES[0], IRIS_TABLES[0]], "names a file twice"),
        (["-M3", "-I1", "--data", IRIS_TABLES[0]], "--data needs --study"),
        (["-I1", "--study", IRIS_STUDY], "no [[parties]]"),
        (["-M3", "--target", "clas"], "Did you mean class?"),
        (["-M3", "--timeout", "0"], "number of seconds"),
        (["-M3", "--key", "a.key"], "--key has no use"),
    ],
)
def test_refusals(arguments, phrase):
    assert phrase in run(*MINE, *arguments, status=2).stderr


def test_a_python_caller_learns_why_a_rehearsal_failed(capfd):
    frames = [
        pl.read_csv(path).with_columns(pl.lit("setosa").alias("class")) for path in IRIS_TABLES
    ]
    with pytest.raises(InputError, match=r"^Fewer than two classes of class"):
        protocols.rehearse_collaboration(frames, IRIS_STUDY, target="class")
    assert without_progress(*capfd.readouterr()) == ("", "")


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_party_frozen_before_or_after_the_confirmation_is_named(when):
    script = (
        "import os, signal, sys, protocols\n"
        "from protocols.running import scripting\n"
        "freeze = lambda *_: os.kill(os.getpid(), signal.SIGSTOP)\n"
        "if scripting.launched_index() == 1:\n"
        "    scripting.hand_over = freeze\n"
        "async def protocol(party):\n"
        "    if party.index == 1 and 'before' in sys.argv:\n"
        "        freeze()\n"
        "protocols.run(protocol, {})"
    )
    done = run(sys.executable, "-c", script, when, "-M3", "--timeout", 4, status=3)
    assert "party 1 has been silent" in done.stderr
