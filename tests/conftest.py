"""What makes the many processes of a test run start quickly."""

import compileall
import os
from pathlib import Path

# NumPy's idle threads would spin on the cores that the other tests need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_configure(config):
    """Under PYTHONDONTWRITEBYTECODE, every party would compile the product afresh."""
    if not hasattr(config, "workerinput"):
        for folder in ("src", "protocols", "tests"):
            compileall.compile_dir(Path(__file__).parents[1] / folder, quiet=2)
