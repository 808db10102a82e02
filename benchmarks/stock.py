"""`python -m benchmarks.stock SCRIPT.py ...` runs it on stock MPyC, listening on loopback only."""

import asyncio
import runpy
import sys
from functools import partialmethod

if __name__ == "__main__":
    loop = asyncio.BaseEventLoop
    loop.create_server = partialmethod(loop.create_server, host="127.0.0.1")
    sys.argv.pop(0)
    runpy.run_path(sys.argv[0], run_name="__main__")
