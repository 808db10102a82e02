"""What one party receives is distributed alike whatever the other parties hold.

The randomness is the operating system's, as in a real run, so the bound is set where chance
crosses it less than once in 10^12 runs.
"""

import sys
from itertools import combinations

import numpy as np
import pytest

from harness import TESTS, run

BOUND = 9  # standard deviations
STAGES = ("sum", "product", "comparison")


def view(folder, others_input, unmasked):
    run(
        sys.executable,
        TESTS / "programs" / "record_view.py",
        others_input,
        unmasked,
        "-M3",
        cwd=folder,
    )
    with np.load(folder / "view0.npz") as messages:
        return dict(messages)


def statistics(messages):
    """Counts of each byte value in every message, and in the XOR of any two of one size.

    The XOR shows a dependence that only appears when messages are put together.
    """
    counts = {name: np.bincount(data, minlength=256) for name, data in messages.items()}
    for (first, x), (second, y) in combinations(sorted(messages.items()), 2):
        if len(x) == len(y) and first.split()[0] == second.split()[0]:
            counts[f"{first} with {second}"] = np.bincount(x ^ y, minlength=256)
    return counts


def distance(first, second):
    """The largest difference in how often a bit is set or a high nibble occurs, in deviations."""
    byte = np.arange(256)
    features = np.array([*(byte >> n & 1 for n in range(8)), *(byte >> 4 == n for n in range(16))])
    x, y, total = features @ first, features @ second, first.sum()
    share = (x + y) / (2 * total)
    return np.max(np.abs(x - y) / np.sqrt(2 * total * share * (1 - share) + 1))


def stages_that_depend_on_the_data(folder, unmasked):
    low, high = (statistics(view(folder, value, unmasked)) for value in (-70_000, 3))
    assert low.keys() == high.keys()
    assert {name.split()[0] for name in low} == set(STAGES)
    assert all(low[name].sum() == high[name].sum() for name in low)
    return {name.split()[0] for name in low if distance(low[name], high[name]) > BOUND}


def test_received_shares_do_not_depend_on_the_others_data(tmp_path):
    assert stages_that_depend_on_the_data(tmp_path, "nothing") == set()


@pytest.mark.parametrize(
    ("unmasked", "stages"),
    [
        ("arithmetic", {"sum", "product"}),
        ("binary", {"comparison"}),
        ("conversion", {"comparison"}),
    ],
)
def test_it_would_notice_if_masking_were_removed(unmasked, stages, tmp_path):
    assert stages_that_depend_on_the_data(tmp_path, unmasked) >= stages
