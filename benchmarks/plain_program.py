"""A plain MPyC program. Arguments: `sort`, `argmax` or `sorted`, and how many values party 0 has.

Prints the seconds from the moment that the values are shared until the answer is opened.
"""

import sys
import time

import numpy as np
from mpyc.runtime import mpc

TASKS = {
    "sort": (np.sort, np.sort),
    "argmax": (np.argmax, np.argmax),
    "sorted": (lambda array: mpc.sorted(array.tolist()), sorted),  # one number at a time
}


async def main() -> None:
    (on_shares, in_the_clear), length = TASKS[sys.argv[1]], int(sys.argv[2])
    values = np.random.default_rng(0).integers(-(2**30), 2**30, length)
    await mpc.start()
    secret = mpc.input(mpc.SecInt(32).array(values), senders=0)
    await mpc.gather(secret)
    await mpc.transfer(None)  # so that all parties start together
    start = time.perf_counter()
    answer = await mpc.output(on_shares(secret))
    seconds = time.perf_counter() - start
    await mpc.shutdown()
    if not np.array_equal(answer, in_the_clear(values)):
        raise RuntimeError(f"{sys.argv[1]} gave a wrong answer")
    print(seconds)


mpc.run(main())
