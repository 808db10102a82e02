"""Seeded columns of awkward numbers. As a script, real parties find their round percentiles."""

import json
import random

import numpy as np

import protocols
from hushrules.statistics.joint import Joint
from hushrules.statistics.percentiles import open_round_percentiles
from hushrules.statistics.site import Site
from hushrules.study.table import Table

PERCENTS = (0, 10, 50, 90, 100)
KINDS = {
    "negative": lambda rng: -rng.expovariate(0.01),
    "across zero": lambda rng: rng.gauss(0, 1),
    "across decades": lambda rng: rng.choice([-1, 1]) * 10 ** rng.uniform(-30, 30),
    "about a power of ten": lambda rng: rng.choice([-1, 1]) * rng.gauss(1000, 2),
    "tiny": lambda rng: rng.randint(-9, 40) * 5e-324,
    "huge": lambda rng: rng.choice([-1e100, 1e100, rng.uniform(9e99, 1e100)]),
    "ties": lambda rng: rng.choice([-0.0, 0.1, 0.1 + 0.2, -7.25, 123456.789]),
    "17 digits": lambda rng: rng.choice([-1, 1]) * (1 + rng.randint(1, 9) * 2**-52),
}


def awkward_columns(seed, count):
    rng = random.Random(seed)
    return {name: [draw(rng) for _ in range(count)] for name, draw in KINDS.items()}


def lookalike(seed):
    """Other values, and another number of them, with the same round percentiles."""
    rng = random.Random(seed)
    clusters = [-370, 0, 4.25]
    values = [c + rng.uniform(1e-6, 1e-3) * (-1) ** i for c in clusters for i in range(14)]
    return {"x": [*values, *[None] * seed], "y": [0.1 + 0.2] * (20 + seed) + [None] * 22}


def table_of(columns, site, sites):
    return Table({name: np.array(values[site::sites], float) for name, values in columns.items()})


async def find(joint, columns, min_rows):
    found = await open_round_percentiles(joint, "knots", list(columns), PERCENTS, 100, min_rows)
    return dict(zip(columns, found.tolist(), strict=True))


async def find_jointly(party):
    outcomes = []
    for columns in (awkward_columns(0, 40), lookalike(1), lookalike(2)):
        party.ledger.entries.clear()
        joint = Joint(party, [Site(party.index, table_of(columns, party.index, 3))], range(3))
        outcomes.append({"found": await find(joint, columns, 5), "ledger": party.ledger.entries[:]})
    return json.dumps(outcomes)


if __name__ == "__main__":
    protocols.run(find_jointly, {"knots": "percentiles"})
