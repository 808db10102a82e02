"""The lists of cases that real parties mine, by name, so that tests and parties build the same."""

import random
from itertools import cycle, product

import tested_cases
from cases import KNOTTED, KNOWN_CASES, NUMBER, Case, deep_case, random_case, small_case, split

MODES = ("rules", "decisions")


def in_both_modes(cases):
    return [case.revealing(mode) for case in cases for mode in MODES]


def random_cases(parties):
    first, count = {3: (300, 24), 4: (420, 8), 5: (500, 5)}[parties]
    return in_both_modes(random_case(first + seed, parties) for seed in range(count))


def with_long_rules(parties, count=2):
    """The first has a category as its target, the second a number."""
    return in_both_modes(deep_case(seed, parties) for seed in [0, 1][:count])


def inferring(parties):
    return in_both_modes(random_case(seed, parties, infer=True) for seed in range(500, 506))


def two_splits(parties):
    return [
        Case(case.study, split(case.rows, parties, random.Random(seed))).with_privacy(
            min_rows=2, min_sites=2
        )
        for case in in_both_modes([deep_case(0), KNOWN_CASES["mostly zero and constant"]])
        for seed in (1, 2)
    ]


def split_in_turn(rows, turns):
    return [[row for row, turn in zip(rows, cycle(turns)) if turn == site] for site in range(3)]


def _lookalike(z_with_b, spread):
    """One result from different rows: z differs in how near it comes to a rule, and t in values."""
    rows = [
        (z_with_b, ("a", "p", 1, "b")),
        (40 - z_with_b, ("a", "q", 1, "b")),
        (10, ("a", "q", 1, "d")),
        (10, ("c", "q", 1, "b")),
        (38, ("c", "q", 1, "d")),
        (1, ("c", "q", 1 - spread, "d")),
        (1, ("c", "p", 1 + spread, "d")),
    ]
    singles = [(1, row) for count, row in rows for _ in range(count)]
    parts = split_in_turn(singles, [0, 1, 2] if spread == 1 else [0, 1, 1, 1, 1, 2])
    columns = {"x": "ac", "z": "pq", "t": NUMBER, "y": "bd"}
    return small_case(columns, parts, min_rows=5, min_proportion=0.75, min_coverage=0.7)


def counted_case(counts, values=("pq", "pq", "pq"), **mining):
    """`counts` has the hits and misses of y = b for each combination of x, u and v."""
    cells = product(*values, "bd")
    numbers = (count for pair in counts for count in pair)
    singles = [(1, row) for row, count in zip(cells, numbers, strict=True) for _ in range(count)]
    columns = dict(zip("xuvy", (*values, "bd"), strict=True))
    return small_case(columns, split_in_turn(singles, [0, 1, 2]), ["y=b"], min_rows=5, **mining)


def _pair(first, second, **settings):
    return [counted_case(counts, **settings) for counts in (first, second)]


def _taking_seats(shares):
    """x = p is the one rule. Its hits fall to the six values of u in these shares."""
    counts = [(share, share) for share in shares] + [(0, 50)] * 6
    return counted_case(counts, ("pq", "pqrstw", "p"), min_coverage=0.5)


LONG_RULES = {"weights": [0.85, 0.05, 0.1], "min_coverage": 0.1}

# Pairs of data sets with one result, by what differs between them. `test_stages.py` confirms that.
LOOKALIKES = {
    "nearness to a rule": [_lookalike(1, 1), _lookalike(16, 300)],
    "best of two prefixes": _pair(
        [(12, 20), (12, 0), (30, 12), (12, 20), (5, 0), (0, 20), (12, 20), (0, 10)],
        [(9, 21), (12, 1), (31, 12), (12, 20), (5, 0), (0, 20), (12, 20), (0, 10)],
        **LONG_RULES,
    ),
    "first reaches the need": _pair(
        [(0, 10), (0, 20), (20, 12), (5, 5), (12, 0), (0, 10), (0, 10), (0, 10)],
        [(0, 10), (0, 21), (20, 12), (5, 5), (11, 0), (0, 10), (0, 10), (3, 10)],
        **LONG_RULES,
    ),
    "exact P of one condition": _pair(
        [(12, 0), (12, 20), (20, 10), (20, 10), (20, 12), (0, 20), (0, 30), (10, 10)],
        [(13, 0), (11, 20), (17, 9), (20, 14), (20, 12), (0, 19), (1, 30), (10, 10)],
        min_coverage=0.2,
    ),
    "exact P of two conditions": _pair(
        [(0, 20), (12, 20), (0, 0), (10, 30), (0, 0), (30, 12), (20, 20), (0, 30)],
        [(0, 20), (13, 20), (0, 0), (10, 26), (0, 1), (30, 13), (20, 20), (0, 31)],
        min_coverage=0.2,
    ),
    "path beyond the rule": _pair(
        [(18, 10), (18, 10), (9, 12), (9, 12), *[(2, 50)] * 4],
        [(18, 10), (9, 12), (18, 10), (9, 12), *[(2, 50)] * 4],
        min_coverage=0.2,
    ),
    "terms that take seats": [_taking_seats([0, 0, 30, 0, 0, 30]), _taking_seats([10] * 6)],
}


def every_stage_case(sites):
    """Terms take seats. One rule needs three conditions, and others are unbeatable."""
    columns = {"x": "pqrs", "u": "pqrs", "v": "pq", "y": "bd"}
    counts = {"pppb": 9, "pppd": 1, "ppqd": 3, "pqpd": 3, "pqqd": 9, "qppd": 9, "rrqd": 60}
    rows = [(count, row) for row, count in counts.items()]
    settings = {"min_coverage": 0.6, "min_proportion": 0.6, "weights": [0.6, 0.1, 0.3]}
    return small_case(columns, [rows] * sites, min_rows=2, **settings)


def many_values_case(seed, parties=3):
    """Columns with more values than can cover, in so few rows that shares often meet the floor."""
    rng = random.Random(seed)
    columns = {name: "cdefghijk"[: rng.choice([2, 7, 9, 9])] for name in "xuv"}
    common = {name: rng.sample(values, 2) * 8 + [*values, None] for name, values in columns.items()}
    rows = []
    for _ in range(rng.choice([8, 16, 40])):
        x, u, v = (rng.choice(common[name]) for name in "xuv")
        is_both = (x, u) == (common["x"][0], common["u"][0])
        rows.append(
            (1, (x, u, v, rng.choice([0, 1.5, 3, 6]) if rng.random() < 0.3 else 6 * is_both))
        )
    settings = {
        "min_coverage": rng.choice([0.3, 0.34, 0.5, 0.5, 0.6]),
        "min_proportion": rng.choice([0.5, 0.7]),
    }
    return small_case(columns | {"y": KNOTTED}, split(rows, parties, rng), ["y", "x"], **settings)


def random_tested_cases(parties):
    first, count = {3: (200, 13), 4: (300, 4), 5: (406, 4)}[parties]
    return [
        tested_cases.random_tested_case(seed, parties, infer=seed % 4 == 3)
        for seed in range(first, first + count)
    ]


def tested_edges(parties):
    return [
        *tested_cases.extreme_cases(parties),
        *tested_cases.barren_cases(parties),
        tested_cases.tail_case(1, parties),
        tested_cases.vaccination_case(parties),
        tested_cases.huge_case(parties),
    ]


CASE_LISTS = {
    "known": lambda parties: in_both_modes(KNOWN_CASES.values()),
    "random": random_cases,
    "long": with_long_rules,
    "one long": lambda parties: with_long_rules(parties, 1),
    "inferring": inferring,
    "two splits": two_splits,
    "many values": lambda parties: [many_values_case(seed, parties) for seed in range(3)],
    "every stage": lambda parties: [every_stage_case(parties)],
    "lookalike 0": lambda parties: [first for first, _ in LOOKALIKES.values()],
    "lookalike 1": lambda parties: [second for _, second in LOOKALIKES.values()],
    "lookalike decisions": lambda parties: in_both_modes(LOOKALIKES["nearness to a rule"])[1::2],
    "tested random": random_tested_cases,
    "tested edges": tested_edges,
    "tested long": lambda parties: [tested_cases.deep_tested_case(parties)],
    "tested lookalike 0": lambda parties: tested_cases.lookalikes()[:1],
    "tested lookalike 1": lambda parties: tested_cases.lookalikes()[1:],
}
