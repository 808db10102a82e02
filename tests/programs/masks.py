"""Prints by how many bits the part of each mask that colluders lack outgrows what it hides."""

import json
from math import log2

import numpy as np
from mpyc.runtime import mpc

bounds, prfs = [], mpc.prfs
secint, secfxp = mpc.SecInt(32), mpc.SecFxp(32, 16)
whole, half, halves = secint(5), secfxp(0.5), secfxp.array(np.array([0.5]))

# What to run, the bits of the value that is hidden, and the factor by which the mask is scaled.
CASES = {
    "comparison": (lambda: whole < 0, 32, 2**32),
    "array comparison": (lambda: secint.array(np.array([5])) < 0, 32, 2**32),
    "remainder": (lambda: whole % 3, 32, 3),
    "conversion": (lambda: mpc.convert(whole, secfxp), 32, 1),
    "narrowing": (lambda: mpc.convert(whole, mpc.SecInt(8)), 32, 1),
    "product": (lambda: half * half, 48, 2**16),
    "product of lists": (lambda: mpc.schur_prod([half], [half]), 48, 2**16),
    "product of arrays": (lambda: halves * halves, 48, 2**16),
}
mpc.prfs = lambda bound: bounds.append(bound) or prfs(bound)
spare = {}
for name, (operation, bits, factor) in CASES.items():
    bounds.clear()
    mpc.run(mpc.gather(operation()))
    (bound,) = set(bounds) - {secint.field.order, secfxp.field.order}
    spare[name] = log2(bound * factor) - bits
print(json.dumps(spare))
