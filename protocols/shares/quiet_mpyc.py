"""MPyC's modules, imported without its start-up.

On import MPyC parses sys.argv, logs to standard output, replaces the event loop and may start
processes. It skips all of that when it believes that its documentation is being built.
"""

import logging
import os
import warnings

_environment = os.environ.copy()
os.environ.update(READTHEDOCS="True", MPYC_NOGMPY="0", MPYC_NONUMPY="0")
_silence = logging.NullHandler()  # with no handler, its first log call would install one
logging.root.addHandler(_silence)
try:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # it imports numpy.core
        import mpyc
        from mpyc import asyncoro, finfields, runtime, sectypes, thresha
finally:
    logging.root.removeHandler(_silence)
    os.environ.clear()
    os.environ.update(_environment)
os.environ["MPYC_MAXWORKERS"] = "0"  # read at every square root, and set by the skipped start-up

MPYC_VERSION = "0.11"
if mpyc.__version__ != MPYC_VERSION:
    raise ImportError(f"mpyc {mpyc.__version__} will not do: pip install mpyc=={MPYC_VERSION}")

StockRuntime = runtime.Runtime

__all__ = [
    "MPYC_VERSION",
    "StockRuntime",
    "asyncoro",
    "finfields",
    "mpyc",
    "runtime",
    "sectypes",
    "thresha",
]
