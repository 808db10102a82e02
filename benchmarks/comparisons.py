"""Time for each 64-bit comparison in a large batch.

Run as `python -m benchmarks.comparisons BATCH -M3`, with either engine. Prints JSON.
"""

import json
import sys
import time
from collections.abc import Awaitable, Callable
from statistics import median

import numpy as np

import protocols
from protocols import Margin, Party


async def measure(party: Party) -> str:
    values = np.random.default_rng(0).integers(-(2**63), 2**63, int(sys.argv[1]))
    secret = party.sum(values * (party.index == 0), 64)

    async def everyone_is_ready() -> None:
        await party.open("result", "", party.sum([0], 8))

    async def opened() -> object:
        return await party.open("result", "", party.holds(Margin(secret, 64)))

    async def kept_secret() -> object:
        await party.settle(verdicts := party.as_integers(party.holds(Margin(secret, 64))))
        return verdicts

    async def cost(compare: Callable[[], Awaitable[object]]) -> tuple[float, float]:
        await everyone_is_ready()
        start, sent = time.perf_counter(), party.meter.total("bytes")
        verdicts = await compare()
        await everyone_is_ready()
        seconds, sent = time.perf_counter() - start, party.meter.total("bytes") - sent
        if not isinstance(verdicts, np.ndarray):
            verdicts = await party.open("result", "", verdicts)
        if (verdicts != (values >= 0)).any():
            raise RuntimeError(f"{compare.__name__} gave a wrong verdict")
        return seconds / len(verdicts), sent / len(verdicts)

    await party.settle(secret)
    contenders = (opened, kept_secret)
    turns = [[await cost(compare) for compare in contenders] for _ in range(3)]
    report = {}
    for compare, costs in zip(contenders, zip(*turns, strict=True), strict=True):
        # The parties average their own measurements, so that one text is printed.
        own = [round(median(side) * 1e12) for side in zip(*costs, strict=True)]
        seconds, sent = await party.open("result", "", party.sum(own, 80)) / 1e12 / party.count
        report[compare.__name__] = {"microseconds": seconds * 1e6, "bytes": sent}
    return json.dumps(report)


if __name__ == "__main__":
    protocols.run(measure, {"result": "verdicts on public test values, and timings"})
