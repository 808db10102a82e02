"""What makes a test run, with its many processes, quick."""

import compileall
import os
from pathlib import Path

import pytest

# NumPy's idle threads would spin on the cores that the other tests need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_configure(config):
    """Under PYTHONDONTWRITEBYTECODE, every party would compile the product afresh."""
    if not hasattr(config, "workerinput"):
        for folder in ("src", "protocols", "tests"):
            compileall.compile_dir(Path(__file__).parents[1] / folder, quiet=2)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """More than the cores, since the tests of faults mostly wait for a deadline."""
    return os.cpu_count() * 3 // 2
