"""What one party receives is distributed alike whatever the other parties hold.

The randomness is the operating system's, as in a real run, so the bound is set where chance
crosses it less than once in 10^12 runs.
"""

import sys
from itertools import combinations

import numpy as np
import pytest

from benchmarks.tables import study_text, write_table
from harness import ENVIRONMENT, TESTS, run

BOUND = 9  # standard deviations
STAGES = ("sum", "product", "comparison")


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A folder of records for each of two inputs of the other parties."""
    folders = {value: tmp_path_factory.mktemp("view") for value in (-70_000, 3)}
    for value, folder in folders.items():
        run(sys.executable, TESTS / "programs" / "record_view.py", value, "-M3", cwd=folder)
    return list(folders.values())


def saved(folder, name):
    with np.load(folder / f"{name}.npz") as arrays:
        return dict(arrays)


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


def stages_that_depend_on_the_data(runs, unmasked):
    low, high = (statistics(saved(folder, f"{unmasked} view0")) for folder in runs)
    assert low.keys() == high.keys()
    assert {name.split()[0] for name in low} == set(STAGES)
    assert all(low[name].sum() == high[name].sum() for name in low)
    return {name.split()[0] for name in low if distance(low[name], high[name]) > BOUND}


def test_received_shares_do_not_depend_on_the_others_data(runs):
    assert stages_that_depend_on_the_data(runs, "nothing") == set()


@pytest.mark.parametrize(
    ("unmasked", "stages"),
    [
        ("arithmetic", {"sum", "product"}),
        ("binary", {"comparison"}),
        ("conversion", {"comparison"}),
    ],
)
def test_it_would_notice_if_masking_were_removed(unmasked, stages, runs):
    assert stages_that_depend_on_the_data(runs, unmasked) >= stages


def test_nothing_that_is_drawn_from_a_key_comes_twice(runs):
    """Not for another message, receiver, dealer or run, and not by an overlap."""
    records = [saved(folder, f"nothing own{party}") for folder in runs for party in range(3)]
    blocks = np.concatenate([record["blocks"] for record in records]).tolist()
    assert len(set(blocks)) == len(blocks) > 50_000


def test_the_shares_of_a_verdict_that_is_opened_are_uniform(runs):
    """Any two of three fix the polynomial. A bare product's would too often be a straight line."""

    def distance_from_uniform(folder, unmasked):
        shares = [saved(folder, f"{unmasked} own{party}")["verdicts"] for party in (0, 1)]
        pairs = (1 << np.arange(4)) @ np.unpackbits(np.concatenate(shares), axis=1)
        commonest = np.sort(np.bincount(pairs))[-4:].sum()
        return (commonest - len(pairs) / 4) / np.sqrt(len(pairs) * 3 / 16)

    for folder in runs:
        assert distance_from_uniform(folder, "nothing") < BOUND
        assert distance_from_uniform(folder, "opening") > BOUND


def from_a_site(folder, rows, **switches):
    """How often each byte comes up in what a party gets from a site with so many rows."""
    tables = [folder / f"table{site}.csv" for site in range(4)]
    for site, path in enumerate(tables):
        write_table(path, 100 if site else rows, columns=6, seed=site)
    (folder / "study.toml").write_text(study_text(6))
    record = folder / f"{rows}{switches}"
    run(
        *(sys.executable, "-m", "programs.record_site", "-M3"),
        *("--study", folder / "study.toml", "--data", *tables),
        env=ENVIRONMENT | {"RECORD": str(record)} | switches,
    )
    return np.bincount(np.frombuffer(record.read_bytes(), np.uint8), minlength=256)


def test_what_a_party_gets_from_a_site_is_uniform_whatever_its_rows(tmp_path):
    def from_uniform(counts):
        assert counts.sum() > 50_000
        return distance(counts, np.full(256, counts.sum() / 256))

    assert from_uniform(from_a_site(tmp_path, 1)) < BOUND
    assert from_uniform(from_a_site(tmp_path, 900)) < BOUND
    assert from_uniform(from_a_site(tmp_path, 900, UNMASKED="1")) > BOUND
