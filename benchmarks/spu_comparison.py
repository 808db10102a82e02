"""Microseconds for each 64-bit comparison in SecretFlow SPU (ABY3, three parties, in memory).

Runs in an environment of its own, since `spu` needs NumPy 1. It prints the time last.
"""

import time
from statistics import median

import jax
import numpy as np
from spu import libspu
from spu.utils import simulation

BATCH = 200_000

jax.config.update("jax_enable_x64", True)
simulator = simulation.Simulator.simple(3, libspu.ProtocolKind.ABY3, libspu.FieldType.FM64)
values = np.random.default_rng(0).integers(-(2**62), 2**62, BATCH)
compare = simulation.sim_jax(simulator, lambda x: x < 0)
copy = simulation.sim_jax(simulator, lambda x: -x)


def seconds(function: object) -> float:
    start = time.perf_counter()
    function(values)
    return time.perf_counter() - start


if (compare(values) != (values < 0)).any():
    raise RuntimeError("SPU gave a wrong verdict")
# Sharing the inputs and collecting the outputs are not part of the comparison.
print(median(seconds(compare) - seconds(copy) for _ in range(7)) / BATCH * 1e6)
