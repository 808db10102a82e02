"""The best subgroup of pysubgroup's beam search, for each fold in a folder.

Runs in an environment of its own, since pysubgroup needs NumPy 1. For each `NAME.train.csv` it
prints the held-out rows that the subgroup covers, and the processor time of the search.
"""

import json
import sys
import time
from pathlib import Path

import pandas as pd
import pysubgroup as ps

CUTS = {
    "fifths": {"nbins": 5, "intervals_only": True},  # its defaults
    "deciles": {"nbins": 10, "intervals_only": False},
}


class Correlation(ps.SimplePositivesQF):
    """The measure that the subgroup is then judged by, but for a constant factor."""

    def evaluate(self, subgroup, target, data, statistics=None):
        size, hits = self.ensure_statistics(subgroup, target, data, statistics)
        rows, positives = self.dataset_statistics
        if not 5 <= size < rows:
            return float("-inf")
        return (hits - size * positives / rows) / (size * (rows - size)) ** 0.5


def search(train: pd.DataFrame, test: pd.DataFrame, cuts: dict) -> dict:
    start = time.process_time()
    selectors = ps.create_selectors(train, ignore=["outcome"], **cuts)
    target = ps.BinaryTarget("outcome", True)
    task = ps.SubgroupDiscoveryTask(train, target, selectors, Correlation(), 1, depth=3)
    (_, best, *_), *_ = ps.BeamSearch().execute(task).results
    return {"seconds": time.process_time() - start, "covers": best.covers(test).tolist()}


found = {}
for path in Path(sys.argv[1]).glob("*.train.csv"):
    name = path.name.removesuffix(".train.csv")
    frames = pd.read_csv(path), pd.read_csv(path.with_name(f"{name}.test.csv"))
    found[name] = {label: search(*frames, cuts) for label, cuts in CUTS.items()}
print(json.dumps(found))
