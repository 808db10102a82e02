"""Cases for the tested search: seeded random ones, and ones that are built to meet an edge."""

import random
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from cases import NUMBER, Case, small_case, split
from hushrules.study.loading import parse_study
from hushrules.study.table import Table


def with_mining(case, **settings):
    study = replace(case.study, mining=replace(case.study.mining, **settings))
    return Case(study, case.parts, case.absent)


def random_tested_case(seed, parties=3, rows=None, infer=False):
    """y needs several causes at once, and g confounds them. Sites differ, and a copy makes ties."""
    rng = random.Random(seed)
    rows = rows or rng.choice([100, 300, 400, 500])
    parts = split(range(rows), parties, rng)
    if rng.random() < 0.75:
        weights = rng.choice([[1] * parties, [1] * parties, [1] * (parties - 1) + [25 * parties]])
        owners = rng.choices(range(parties), weights, k=rows)
        parts = [range(owners.count(site)) for site in range(parties)]
    confounding, levels = rng.choice([0, 0, 0, 0.3, 0.7]), []
    for part in parts:
        noise = rng.choice([0.02, 0.02, 0.02, 0.1, 0.6])
        for _ in part:
            g, a, b, c = (rng.random() for _ in range(4))
            y = (b + c - a) * 0.8 + rng.gauss(0.1, noise) + confounding * (3 * g - 1.5)
            levels.append({"a": a + confounding * (3 * g - 1.5), "y": y, "b": b, "c": c, "g": g})
    columns, cells = {}, {}
    for name in levels[0]:
        columns[name], values = _random_column(rng, [row[name] for row in levels])
        gaps = rng.choice([0, 0, 0, 0.05, 0.2])
        cells[name] = [None if rng.random() < gaps else value for value in values]
    if rng.random() < 0.3:
        columns["copy"], cells["copy"] = columns["b"], cells["b"]
    if rng.random() < 0.2:
        columns["rare"], cells["rare"] = columns["c"], cells["c"][:4] + [None] * (rows - 4)

    study = {"columns": columns, "targets": ["y"]} | _random_settings(rng, infer)
    if rng.random() < 0.3:
        study["targets"] = [
            f"y={columns['y'].get('values', columns['y'].get('labels', ['large']))[-1]}"
        ]
    elif rng.random() < 0.2:
        study["targets"].append("b")
    table = iter([dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)])
    absent = {rng.randrange(parties): [name] for name in rng.sample("aybg", 2) if infer}
    parts = [
        [next(table) | dict.fromkeys(absent.get(site, ())) for _ in part]
        for site, part in enumerate(parts)
    ]
    return Case(parse_study(study), parts, absent)


def _random_settings(rng, infer):
    mining = {
        "min_proportion": rng.choice([0, 0, 0, 0.5, 0.7]),
        "min_coverage": rng.choice([0, 0.05, 0.05, 0.05, 0.4]),
        "min_lift": rng.choice([0, 1, 1, 1.5, 2]),
        "max_conditions": rng.choice([1, 2, 3, 3, 3, 3, 4]),
        "partition": rng.choice(["quantile"] * 4 + ["range"]),
        "significance": rng.choice([0.001, 0.05, 0.5, 0.5]),
        "min_odds_ratio": rng.choice([1, 1.5, 1.5, 4]),
        "width": rng.choice([1, 2, 10, 10]),
        "adjust": rng.choice([[], [], [], [], ["g"], ["g"], ["c", "g"]]),
        "absent_columns": "infer" if infer else "skip",
    }
    privacy = {
        "min_rows": rng.choice([0, 0, 1, 5, 5, 12]),
        "digits": rng.choice([1, 2, 4]),
        "min_sites": rng.choice([2, 3]),
    }
    return {"mining": mining, "privacy": privacy}


def _random_column(rng, levels):
    if rng.random() < 0.55:
        values = "uvw"[: rng.choice([2, 2, 3])]
        places = (min(max(int(level * len(values)), 0), len(values) - 1) for level in levels)
        return {"type": "category", "values": list(values)}, [values[place] for place in places]
    steps, column = rng.choice([1, 4, 64, 1024]), NUMBER
    if rng.random() < 0.25:
        knots = rng.choice([[0.25, 0.75], [0, 0.5, 1], [0, 0.25, 0.5, 0.75]])
        column = NUMBER | {"knots": knots, "labels": list("pqrs"[: len(knots)])}
    return column, [round(level * steps) / steps for level in levels]


def tail_case(seed, parties=3):
    """Enough rows for tails, and an outcome that lives in both of them."""
    rng, rows = random.Random(seed), []
    for _ in range(1100):
        t, s, x = round(rng.gauss(0, 30)), round(rng.gauss(0, 30)), rng.choice("ac")
        is_hit = t > 50 or (s < -45 and x == "a") or rng.random() < 0.02
        rows.append((1, (t, None if rng.random() < 0.03 else s, x, "db"[is_hit])))
    columns = {"t": NUMBER, "s": NUMBER, "x": "ac", "y": "bd"}
    parts = [rows[site::parties] for site in range(parties)]
    return small_case(columns, parts, ["y=b"], min_rows=5 * (seed % 2), search="tested")


def deep_tested_case(parties=3):
    """The outcome needs four conditions at once, three of them fuzzy."""
    rng, rows = random.Random(0), []
    for _ in range(420):
        p, q, s = (round(rng.uniform(-1, 3), 2) for _ in range(3))
        r = rng.choice("uvv")
        rows.append((1, (p, q, r, s, "db"[min(p, q, s) > 0.5 and r == "v"])))
    two_terms = NUMBER | {"knots": [0, 1]}
    columns = {"p": two_terms, "q": two_terms, "r": "uv", "s": two_terms, "y": "bd"}
    parts = [rows[site::parties] for site in range(parties)]
    return small_case(columns, parts, ["y=b"], search="tested", max_conditions=5, width=3)


def confounded_case(seed, parties=3):
    """g raises both t and y, and t lowers y a little: by enough to be marked, or not quite."""
    rng, rows = random.Random(seed), []
    for _ in range(360):
        g = rng.choice([0, 1, 2]) + rng.gauss(0, 0.1)
        t = g + rng.gauss(0, 0.5)
        y = 2 * g - t * rng.choice([0, 1.5]) + rng.gauss(0, 0.5) > 1
        rows.append((1, (None if rng.random() < 0.05 else round(g, 2), round(t, 2), "db"[y])))
    parts = [rows[site::parties] for site in range(parties)]
    return small_case({"g": NUMBER, "t": NUMBER, "y": "bd"}, parts, min_rows=5, search="tested")


def vaccination_case(parties=3, **mining):
    """Vaccination protects at each age, but it is the old who are vaccinated."""
    part = [
        *[(12, ("old", "no", "yes")), (8, ("old", "no", "no"))],
        *[(54, ("old", "yes", "yes")), (126, ("old", "yes", "no"))],
        *[(18, ("young", "no", "yes")), (162, ("young", "no", "no"))],
        (20, ("young", "yes", "no")),
    ]
    columns = {"age": ["young", "old"], "vaccinated": ["no", "yes"], "death": ["no", "yes"]}
    return small_case(columns, [part] * parties, ["death=yes"], 5, search="tested", **mining)


def extreme_cases(parties):
    """Each setting at either end of its range, with the most digits."""
    case = deep_tested_case(parties)
    lenient = {"significance": 0.5, "min_odds_ratio": 1, "min_coverage": 0, "min_lift": 0}
    return [
        with_mining(case, **lenient, width=1000, max_conditions=10).with_privacy(min_rows=0),
        with_mining(case, significance=1e-9, width=1).with_privacy(min_rows=1, digits=9),
        with_mining(case, min_odds_ratio=1000).with_privacy(min_rows=3, digits=1),
        with_mining(case, min_coverage=1, min_proportion=1),
        with_mining(case, min_lift=1_000_000),
        with_mining(case, min_coverage=1e-9, min_proportion=0.123456789, min_lift=1.000000001),
        case.with_privacy(min_rows=1_000_000),
    ]


def barren_cases(parties):
    """No rows, no link, gaps in all rows of one outcome, and sites split by the outcome."""
    columns, others = {"x": "ac", "y": "bd"}, [[]] * (parties - 2)
    even = [(20, row) for row in ("ab", "ad", "cb", "cd")]
    return [
        small_case(columns | {"t": NUMBER}, [[]] * parties, search="tested"),
        small_case(columns, [even] * parties, min_rows=5, search="tested"),
        small_case(columns, [[(9, "ab"), (9, (None, "d"))]] * parties, search="tested"),
        small_case(columns, [[(50, "ab")], [(50, "cd")], *others], search="tested"),
    ]


@dataclass
class RepeatedCase(Case):
    """Every row stands for many."""

    times: int = 1

    def table(self, party):
        columns = super().table(party).columns
        return Table({name: np.tile(cells, self.times) for name, cells in columns.items()})


def huge_case(parties=3):
    """Six million rows. x is the outcome itself, which makes U and V as large as they can be, and
    z has opposite odds at two sites, which does the same for Q."""
    parts = [[(1, "apb"), (1, "cqd")]] * (parties - 1) + [[(1, "aqb"), (1, "cpd")]]
    case = small_case({"x": "ac", "z": "pq", "y": "bd"}, parts, min_rows=5, search="tested")
    return RepeatedCase(case.study, case.parts, times=3_000_000 // parties)


def _in_turn(rows, sites):
    singles = [(1, row) for count, row in rows for _ in range(count)]
    return [singles[site::sites] for site in range(sites)]


def lookalikes():
    """One result from different rows. z differs in how near it comes to a rule, and the counts and
    their total differ within their steps. In the second, one site is tiny and lacks x = a."""
    first = [(100, "aqb"), (20, "aqd"), (21, "cqb"), (101, "cqd"), (1, "cpd")]
    second = [(8, "apb"), (93, "aqb"), (20, "aqd"), (19, "cqb"), (98, "cqd"), (1, "cpd")]
    return [
        small_case({"x": "ac", "z": "pq", "y": "bd"}, parts, ["y=b"], 5, search="tested")
        for parts in (_in_turn(first, 3), [*_in_turn(second, 2), [(2, "cqb"), (3, "cqd")]])
    ]
