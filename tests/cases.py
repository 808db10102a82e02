"""Studies with their parties' rows: seeded random ones, and small ones with a known outcome."""

import random
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from hushrules.mining.job import mine_tables
from hushrules.study.loading import parse_study
from hushrules.study.settings import Study
from hushrules.study.table import MISSING_CODE, Table


@dataclass
class Case:
    study: Study
    parts: list  # each party's rows, as dictionaries in which None is missing
    absent: dict = field(default_factory=dict)  # columns that a party lacks, by its index

    @property
    def rows(self):
        return [row for part in self.parts for row in part]

    def table(self, party):
        if party >= len(self.parts):
            return Table.empty(self.study)
        absent, columns = frozenset(self.absent.get(party, ())), {}
        for name, column in self.study.columns.items():
            cells = [None if name in absent else row[name] for row in self.parts[party]]
            if column.is_number:
                columns[name] = np.array([np.nan if x is None else x for x in cells], float)
            else:
                codes = [MISSING_CODE if x is None else column.values.index(x) for x in cells]
                columns[name] = np.array(codes, np.int16)
        return Table(columns, absent)

    def reference(self):
        return mine_tables(self.study, [self.table(party) for party in range(len(self.parts))])

    def with_privacy(self, **settings):
        study = replace(self.study, privacy=replace(self.study.privacy, **settings))
        return Case(study, self.parts, self.absent)

    def revealing(self, reveal):
        return self.with_privacy(reveal=reveal)


def split(rows, parties, rng):
    """Any split, often with an empty party."""
    rows = rng.sample(rows, len(rows))
    cuts = sorted(
        rng.choice([0, rng.randint(0, len(rows)), len(rows) // 2]) for _ in range(parties - 1)
    )
    return [rows[start:end] for start, end in zip([0, *cuts], [*cuts, len(rows)], strict=True)]


def random_case(seed, parties=3, infer=False):
    """Few distinct values and a copied column make ties; hidden causes make longer rules."""
    rng = random.Random(seed)
    causes = [[rng.random() for _ in range(3)] for _ in range(rng.choice([3, 14, 30, 45, 60]))]
    columns, cells = {}, {}
    for index in range(rng.randint(2, 6)):
        name = f"c{index}"
        if index and rng.random() < 0.15:
            columns[name], cells[name] = columns["c0"], cells["c0"]
            continue
        drivers = range(3) if index == 0 else [index % 3]
        levels = [max(0, min(row[d] for d in drivers) + rng.gauss(0, 0.08)) for row in causes]
        columns[name], values = _random_column(rng, levels)
        gaps = rng.choice([0, 0, 0, 0.1, 0.1, 0.4, 1 if index else 0])
        cells[name] = [None if rng.random() < gaps else value for value in values]
    study = {
        "columns": columns,
        "targets": ["c0", *rng.sample(sorted(columns), rng.randint(0, 2))],
        "mining": {
            "search": "thesis",
            "min_proportion": rng.choice([0, 0.3, 0.5, 0.5, 0.6, 0.75, 1]),
            "min_coverage": rng.choice([0, 0.07, 0.1, 0.25, 0.5]),
            "min_lift": rng.choice([0, 1, 1, 1, 1.25, 2]),
            "weights": rng.choice([[0.4, 0.2, 0.4], [1, 0, 0], [0.9, 0.05, 0.05], [0, 0, 1]]),
            "max_conditions": rng.choice([1, 2, 3, 3, 4]),
            "partition": rng.choice(["quantile", "quantile", "range", "mean"]),
            "absent_columns": "infer" if infer else "skip",
        },
        "privacy": {"min_rows": rng.choice([0, 0, 1, 2, 5]), "digits": rng.choice([1, 2, 6])},
    }
    study["privacy"]["min_sites"] = [2, 3, 3][seed % 3]
    rows = [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
    absent = {p: rng.sample(sorted(columns), rng.randint(0, 2)) for p in range(parties) if infer}
    return Case(parse_study(study), split(rows, parties, rng), absent)


def deep_case(seed, parties=3):
    """The outcome needs four conditions at once, and brevity counts for little."""
    rng = random.Random(seed)
    two_terms = {"type": "number", "knots": [0, 1]}
    columns = {
        "p": two_terms,
        "q": two_terms,
        "r": "uv",
        "s": two_terms,
        "y": rng.choice([two_terms, "uv"]),
    }
    rows = []
    for _ in range(60):
        p, q, s = (rng.uniform(-0.4, 2) for _ in range(3))
        r = rng.choice("uvv")
        level = min(p, q, s, r == "v")
        y = level if columns["y"] == two_terms else "uv"[level > 0.5]
        rows.append((1, (p, q, r, None if rng.random() < 0.05 else s, y)))
    settings = {"min_proportion": 0.2, "min_coverage": 0.2, "weights": [0.9, 0.05, 0.05]}
    return small_case(columns, split(rows, parties, rng), max_conditions=4, **settings)


def _random_column(rng, levels):
    if rng.random() < 0.4:
        values = ["u", "v", "w"][: rng.randint(2, 3)]
        chosen = [values[min(int(level * 1.4 * len(values)), len(values) - 1)] for level in levels]
        return {"type": "category", "values": values}, chosen
    steps, scale = rng.choice([1, 2, 4, 16, 512]), rng.choice([1, 1, -1, 0.1, 1e12, -3e-9])
    column = {"type": "number"}
    if rng.random() < 0.25:
        knots = sorted(scale * k for k in rng.sample([0, 0.25, 0.5, 0.75, 1], rng.randint(2, 4)))
        column |= {"knots": knots, "labels": list("pqrs"[: len(knots)])}
    return column, [round(level * steps) / steps * scale for level in levels]


def small_case(columns, parts, targets=("y",), min_rows=0, **mining):
    """`parts` holds, for each party, pairs of a count and a row."""
    columns = {
        name: kind if isinstance(kind, dict) else {"type": "category", "values": list(kind)}
        for name, kind in columns.items()
    }
    study = parse_study(
        {
            "columns": columns,
            "targets": targets,
            "mining": {"search": "thesis"} | mining,
            "privacy": {"min_rows": min_rows},
        }
    )
    rows = [
        [dict(zip(columns, row, strict=True)) for count, row in part for _ in range(count)]
        for part in parts
    ]
    return Case(study, rows)


NUMBER = {"type": "number"}
KNOTTED = {"type": "number", "knots": [0, 3, 6]}
XY = {"x": "ac", "y": "bd"}
SEVEN_OF_100 = [[(7, "ab"), (30, "cb")], [(63, "cb"), (50, "cd")], [(50, "cd")]]

KNOWN_CASES = {
    "coverage met exactly": small_case(XY, SEVEN_OF_100, min_coverage=0.07),
    "coverage just missed": small_case(XY, SEVEN_OF_100, min_coverage=0.0701),
    "proportion of exactly one": small_case(
        {"t": KNOTTED, "y": ["no", "yes"]},
        [[(1, (1, "yes")), (1, (2, "yes")), (1, (3, "no"))]] * 3,
        min_proportion=1,
    ),
    "one party is crisp": small_case(
        {"t": KNOTTED, "y": "bd"},
        [[(5, (0, "b")), (5, (6, "d"))], [(5, (1.3, "b"))], [(5, (4.9, "d"))]],
    ),
    "category at one party": small_case(XY, [[(9, "ab")], [(9, "cd")], [(9, "cd"), (3, "cb")]]),
    "mostly zero and constant": small_case(
        {"dose": NUMBER, "constant": NUMBER, "y": "bd"},
        [[(45, (0, 7, "d"))], [(50, (0, 7, "d"))], [(5, (2.5, 7, "b"))]],
    ),
    "beyond the outer knots": small_case(
        {"t": KNOTTED, "y": "bd"}, [[(4, (-50, "b"))], [(4, (900, "d"))], []]
    ),
    "two yes/no columns": small_case(
        {"first": ["no", "yes"], "y": ["no", "yes"]},
        [[(6, ("yes", "no"))], [(6, ("no", "yes"))], []],
    ),
    "identical columns": small_case(
        {"later_name": "ac", "earlier_name": "ac", "y": "bd"}, [[(6, "aab")], [(6, "ccd")], []]
    ),
    "too few rows": small_case(XY, [[(4, "ab")], [(48, "cd")], [(48, "cd")]], min_rows=5),
    "one site has nearly all rows": small_case(
        {"z": "ac"} | XY,
        [[(6 * n, "aab"), (6 * n, "ccd"), (n, "cab"), (n, "acd")] for n in (43, 1, 1)],
        ["x", "y"],
        min_rows=5,
    ),
    "no rules": small_case(XY, [[(5, "ab"), (5, "ad")], [(5, "cb"), (5, "cd")], []]),
    "no rows": small_case({"t": NUMBER, "y": "bd"}, [[], [], []]),
    **{
        f"{exceptions} exceptions": small_case(
            XY, [[(40, "ab")], [(7, "ab"), (exceptions, "ad"), (9, "cd")], [(91, "cd")]], min_rows=5
        )
        for exceptions in (0, 1, 4, 5)
    },
}
