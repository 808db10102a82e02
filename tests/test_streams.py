"""Standard streams that are closed, full or unread."""

import fcntl
import os
import resource
import signal
import sys
from contextlib import ExitStack, contextmanager

import pytest

from harness import ENVIRONMENT, HUSHRULES, MINE, finished, free_base_port, run, started

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and pipe sizes")

BUFFERED = ENVIRONMENT | {"PYTHONUNBUFFERED": ""}
UNBUFFERED = ENVIRONMENT | {"PYTHONUNBUFFERED": "1"}
FAULTS = ["closed", "full", "unread", "abandoned"]


@contextmanager
def faulty(stream, fault):
    """Options for a process whose `stream` has this fault."""
    if fault == "closed":
        yield {"preexec_fn": lambda: os.close({"stdout": 1, "stderr": 2}[stream])}
    elif fault == "full":
        with open("/dev/full", "wb") as full:
            yield {stream: full}
    else:
        reading, writing = os.pipe()
        with open(reading, "rb") as reader, open(writing, "wb", buffering=0) as writer:
            writer.write(bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
            if fault == "abandoned":
                reader.close()
            yield {stream: writer}


def with_faulty_stderr(stack, fault, *command):
    options = stack.enter_context(faulty("stderr", fault))
    return stack.enter_context(started(*command, env=BUFFERED, **options))


def test_a_party_that_cannot_print_still_gives_up_on_absent_peers():
    with ExitStack() as stack:
        alone = [*MINE, "-M3", "-I1", "--timeout", 4]  # past the notice that it is waiting
        parties = [with_faulty_stderr(stack, f, *alone, "-B", free_base_port()) for f in FAULTS]
        assert [finished(party, 60).returncode for party in parties] == [3] * len(FAULTS)


def test_parties_that_cannot_print_finish_a_run():
    heart = [*MINE, "-M4", "-B", free_base_port(), "--example", "heart"]
    with ExitStack() as stack:
        parties = [with_faulty_stderr(stack, f, *heart, f"-I{i}") for i, f in enumerate(FAULTS)]
        for done in map(finished, parties):
            assert done.returncode == 0 and "from 920 rows" in done.stdout


def test_rehearsals_that_cannot_print_finish_and_a_protocols_own_prints_stop_no_heartbeat():
    script = (
        "import sys, protocols\n"
        "async def chatty(party):\n"
        "    print('chatter' * 20_000, file=sys.stderr or open('/dev/null', 'w'))\n"
        "    return await party.open('sum', '', party.sum([1], 8))\n"
        "protocols.run(chatty, {'sum': 'A sum.'})"
    )
    for fault in ("closed", "unread"):
        with ExitStack() as stack:
            done = finished(
                with_faulty_stderr(stack, fault, sys.executable, "-c", script, "-M3"), 60
            )
        assert (done.returncode, done.stdout) == (0, "[3]\n")


@pytest.mark.parametrize("fault", ["closed", "full"])
def test_a_commands_status_does_not_depend_on_its_notices(fault, tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n" + "a,b\nc,d\n" * 9)
    with faulty("stderr", fault) as options:
        command = [*HUSHRULES, "init", "a.csv", "--out", "study.toml"]
        for status in (0, 2):  # the second time, the file exists
            run(*command, status=status, cwd=tmp_path, env=BUFFERED, **options)


@pytest.mark.parametrize("command", [[*HUSHRULES, "mine"], [*MINE, "-M3", "--json"]])
def test_output_that_is_cut_short_is_an_error(command, tmp_path):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    with (tmp_path / "out").open("w") as out:
        done = run(*command, status=2, stdout=out, env=UNBUFFERED, preexec_fn=limit)
    assert "Cannot write to standard output" in done.stderr
    assert (tmp_path / "out").stat().st_size == 1000


@pytest.mark.parametrize("fault", ["closed", "full"])
@pytest.mark.parametrize("command", [[*HUSHRULES, "mine"], [*MINE, "-M3", "-I0"]])
def test_output_that_cannot_be_written_is_refused_before_any_work(command, fault, tmp_path):
    with faulty("stdout", fault) as options:
        done = run(*command, "--out", tmp_path / "out", status=2, **options)
    assert "standard output" in done.stderr.lower()
    assert not (tmp_path / "out").exists()
