"""A launcher names the right party, never hangs, and leaves nothing behind."""

import os
import signal
import sys

import pytest

from harness import ENVIRONMENT, finished, next_notice, run, started, without_progress
from hushrules.base.errors import InputError, JointRunError
from protocols.running import launcher

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs POSIX signals and limits")

# Every party runs this first, so that `python -m protocols.mine` itself is what fails.
FAULTY_PARTY = """
import os, signal
if os.environ.get("HUSHRULES_REHEARSAL_PARTY") == "2":
    from protocols.mining import run
    from protocols.net.network import Network
    {place} = lambda *_: os.kill(os.getpid(), signal.{fault})
"""


def faulty_rehearsal(folder, place, fault):
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(FAULTY_PARTY.format(place=place, fault=fault))
    return started(
        *[sys.executable, "-m", "protocols.mine", "-M3", "--timeout", 4, "--out", folder / "out"],
        env=ENVIRONMENT | {"PYTHONPATH": str(folder)},
    )


def script(body, before=""):
    text = (
        f"import asyncio, os, subprocess, time, protocols\n{before}\n"
        f"async def protocol(party):\n    {body}\n"
        "protocols.run(protocol, {})"
    )
    return [sys.executable, "-c", text, "-M3"]


@pytest.mark.parametrize("place", ["Network.confirm", "run.site_view"])
def test_a_mining_party_frozen_before_or_after_the_confirmation_is_named(place, tmp_path):
    with faulty_rehearsal(tmp_path / "run", place, "SIGSTOP") as rehearsal:
        done = finished(rehearsal, 60)
    assert done.returncode == 3 and "party 2 has been silent" in done.stderr
    assert (tmp_path / "run" / "out" / "rules.json").exists() == (place == "run.site_view")
    assert not list(tmp_path.rglob(".unfinished-*"))


def test_a_party_killed_during_its_private_view_is_a_failure_and_the_others_finish(tmp_path):
    with faulty_rehearsal(tmp_path / "run", "run.site_view", "SIGKILL") as rehearsal:
        done = finished(rehearsal)
    assert done.returncode == 3 and "party 2 was killed by signal 9" in done.stderr
    assert len(list(tmp_path.rglob("site-view-party*.html"))) == 2


def test_a_party_that_never_starts_is_given_the_timeout(monkeypatch):
    monkeypatch.setattr(launcher, "_STRAGGLER_SECONDS", 0)
    with pytest.raises(JointRunError, match="party 0 has been silent"):
        launcher.launch([sys.executable, "-c", "import time; time.sleep(30)"], [b""], 0.2)


def test_a_party_that_cannot_be_started_is_an_error(tmp_path):
    with pytest.raises(InputError, match="Cannot start a party"):
        launcher.launch([str(tmp_path / "no-python")], [b""] * 3, 1)


def test_a_process_that_a_party_leaves_behind_does_not_hold_the_launcher():
    with started(*script("subprocess.Popen(['sleep', '1000'], stderr=1)")) as rehearsal:
        assert without_progress(*rehearsal.communicate(timeout=60)) == ("", "")
        assert rehearsal.returncode == 0


def test_party_0_is_not_blamed_for_the_launchers_output(tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"
    with (tmp_path / "out").open("w") as out:
        done = run(*script("print('a' * 20_000, flush=True)", limit), stdout=out, status=2)
    assert done.stderr.startswith("Cannot write to standard output")


def test_each_partys_prints_come_through_whole():
    halves = "os.write(1, b'\\xc3'); time.sleep(0.6); os.write(1, b'\\xa9')"  # a pulse between
    assert run(*script(halves), encoding="utf-8").stdout == "é" * 3


def test_children_leave_a_killed_launcher_without_waiting_on_standard_input():
    """A thread that is blocked on standard input hangs the import of NumPy on Windows."""
    body = (
        "assert os.read(0, 1) == b''\n"  # at its end already, so no thread can be blocked there
        "    os.write(2, b'ready\\n')\n"
        "    while party.index == 1: time.sleep(0.1)\n"  # deaf to an orderly stop
        "    await asyncio.sleep(1000)"
    )
    with started(*script(body)) as rehearsal:
        assert [next_notice(rehearsal) for _ in range(3)] == ["ready\n"] * 3
        os.kill(rehearsal.pid, signal.SIGKILL)
        # Standard error ends only once every child has.
        assert without_progress(*rehearsal.communicate(timeout=60)) == ("", "")
