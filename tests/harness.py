"""Running the product's commands as real processes."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

import pytest

from hushrules.examples import HEART_STUDY

TESTS = Path(__file__).parent
REPO = TESTS.parent
THESIS = TESTS / "data" / "thesis"
SHARED_DATA = REPO.parent / "shared" / "data"
HEART_SITES = ["cleveland.toml", "hungary.toml", "switzerland.toml", "va.toml"]

MINE = [sys.executable, "-m", "protocols.mine"]
HUSHRULES = [sys.executable, "-m", "hushrules"]
ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join([str(TESTS / "no_pickle"), str(TESTS)])}


@contextmanager
def started(*command, **options):
    """A process in a group of its own, all of which is gone when the block ends."""
    pipe = subprocess.PIPE
    settings = {"stdout": pipe, "stderr": pipe, "text": True, "env": ENVIRONMENT} | options
    with subprocess.Popen(list(map(str, command)), start_new_session=True, **settings) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


# Whether a run is long enough for these lines depends on the machine.
_PROGRESS = re.compile(r"^\[\d+ s\] .*\n", re.MULTILINE)


def next_notice(process):
    return next(line for line in process.stderr if not _PROGRESS.match(line))


def without_progress(out, err):
    return out, _PROGRESS.sub("", err) if isinstance(err, str) else err


def finished(process, seconds=240):
    """Wait for a started process, and check that it left nothing running and no traceback."""
    out, err = process.communicate(timeout=seconds)
    assert "Traceback" not in (err or ""), err
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)
    out, err = without_progress(out, err)
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def run(*command, status=0, **options):
    with started(*command, **options) as process:
        done = finished(process)
    assert done.returncode == status, done.stderr
    return done


def run_json(*command, **options):
    return json.loads(run(*command, "--json", **options).stdout)


def run_together(commands, **options):
    with ExitStack() as stack:
        processes = [stack.enter_context(started(*command, **options)) for command in commands]
        return [finished(process) for process in processes]


# Below the range that the system hands out, and apart for each test process.
_PORTS = count(12_000 + os.getpid() % 40 * 500, 10)


def free_base_port():
    """The first of ten free loopback ports."""
    for base in _PORTS:
        with suppress(OSError), ExitStack() as stack:
            for port in range(base, base + 10):
                stack.enter_context(socket.create_server(("127.0.0.1", port)))
            return base


def heart_folder(folder):
    """The heart example with its data, copied to `folder`."""
    for source in HEART_STUDY.parent.iterdir():
        shutil.copyfile(source, folder / source.name)
    return folder
