"""A small study, its sites' rows, and pairs of runs on which the sites' histories must rule."""

import random
from typing import NamedTuple

from msgspec.structs import replace

from cases import Case
from hushrules.privacy.history import Run
from hushrules.study.loading import parse_study

HOLDERS = ("north", "south", "east")
COLUMNS = {
    "dose": {"type": "number"},
    "smoker": {"type": "category", "values": ["no", "yes"]},
    "ill": {"type": "category", "values": ["no", "yes"]},
}
KNOTTED = COLUMNS | {"dose": {"type": "number", "knots": [10, 50, 90]}}
WIDER = COLUMNS | {"ill": {"type": "category", "values": ["no", "yes", "unsure"]}}


def patients(site, count):
    """A longer list for one site begins with the shorter."""
    rng, rows = random.Random(site), []
    for _ in range(count):
        smokes = rng.random() < 0.5
        is_ill = rng.random() < (0.85 if smokes else 0.15)
        cells = round(rng.uniform(1, 99), 3), ["no", "yes"][smokes], ["no", "yes"][is_ill]
        rows.append(dict(zip(COLUMNS, cells, strict=True)))
    return rows


def study_with(**changes):
    return parse_study({"columns": COLUMNS, "targets": ["ill"]} | changes)


def run_on(rows, key, study=None, approved="", job="mine", **fields):
    study = study or study_with()
    run = Run.of(job, study, Case(study, [rows]).table(0), key, approved)
    return replace(run, **{"holders": HOLDERS} | fields)


class Attempt(NamedTuple):
    passes: bool
    rows: tuple = (40, 40, 40)
    settings: dict | None = None
    approving: tuple = ()
    holders: tuple = HOLDERS


ALL = (0, 1, 2)
FIRST = Attempt(True)
WITHDRAWN = (40, 39, 40)

# Each story starts with empty histories.
STORIES = {
    "a repeat": [FIRST, FIRST, FIRST],
    "other thresholds": [FIRST, Attempt(True, settings={"mining": {"min_coverage": 0.2}})],
    "other targets": [FIRST, Attempt(True, settings={"targets": ["smoker"]})],
    "one row fewer": [FIRST, Attempt(False, WITHDRAWN), FIRST],
    "every site changed enough": [FIRST, Attempt(True, (45, 35, 60)), FIRST],
    "one site changed too little": [FIRST, Attempt(False, (45, 44, 60))],
    "one site unchanged": [FIRST, Attempt(False, (40, 60, 60)), Attempt(False, (60, 60, 40))],
    "rows from two earlier runs": [
        FIRST,
        Attempt(True, (50, 50, 50)),
        Attempt(False, (40, 50, 50)),
        Attempt(False, (50, 50, 40)),
    ],
    "other holders": [FIRST, Attempt(False, holders=("north", "south", "west"))],
    "other knots": [
        FIRST,
        Attempt(False, settings={"columns": KNOTTED}),
        Attempt(False, (60, 60, 60), {"columns": KNOTTED}),
        Attempt(False, settings={"mining": {"partition": "range"}}),
    ],
    "other min_rows": [FIRST, Attempt(False, settings={"privacy": {"min_rows": 6}})],
    "nobody approves for another": [FIRST, Attempt(False, WITHDRAWN, approving=(1,))],
    "approved, then repeated": [
        FIRST,
        Attempt(True, WITHDRAWN, approving=ALL),
        Attempt(True, WITHDRAWN),
    ],
    "back to earlier columns": [
        FIRST,
        Attempt(True, (60, 60, 60), {"columns": WIDER}, ALL),
        Attempt(False, (60, 59, 60)),
        Attempt(False, (60, 60, 60)),
        Attempt(True, (70, 70, 70)),
        FIRST,
    ],
    "more runs than are compared": [FIRST] * 18,
    "too few rows": [
        Attempt(False, (80, 1, 0)),
        Attempt(False, (80, 80, 4), approving=ALL),
        Attempt(True, (5, 5, 5)),
    ],
}
