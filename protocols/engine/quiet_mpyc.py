"""MPyC's modules, imported without its start-up.

On import MPyC parses sys.argv, logs to standard output, replaces the event loop and may start
processes. It skips all of that when it believes that its documentation is being built.
"""

import os
import warnings

_environment = os.environ.copy()
os.environ.update(READTHEDOCS="True", MPYC_NOGMPY="0", MPYC_NONUMPY="0")
try:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # it imports numpy.core
        import mpyc
        from mpyc import asyncoro, finfields, runtime, sectypes, thresha
finally:
    os.environ.clear()
    os.environ.update(_environment)
os.environ["MPYC_MAXWORKERS"] = "0"  # read at every square root, and set by the skipped start-up

if mpyc.__version__ != "0.11":
    raise ImportError(f"hushrules needs mpyc 0.11, not {mpyc.__version__}: pip install mpyc==0.11")

__all__ = ["asyncoro", "finfields", "runtime", "sectypes", "thresha"]
