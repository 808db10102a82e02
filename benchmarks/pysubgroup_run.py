"""pysubgroup's beam search at depth 3, with its defaults, for each value of a target.

Arguments: the target, and the files to pool. Runs in an environment of its own.
"""

import sys

import pandas as pd
import pysubgroup as ps

target, *paths = sys.argv[1:]
table = pd.concat([pd.read_csv(path, na_values="?") for path in paths], ignore_index=True)
selectors = ps.create_selectors(table, ignore=[target])
for value in table[target].unique():
    outcome = ps.BinaryTarget(target, value)
    task = ps.SubgroupDiscoveryTask(table, outcome, selectors, ps.WRAccQF(), depth=3)
    print(ps.BeamSearch().execute(task).results[0][1])
