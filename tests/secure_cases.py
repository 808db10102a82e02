"""The lists of cases that real parties mine, by name, so that tests and parties build the same."""

import random
from itertools import cycle

import tested_cases
from cases import KNOWN_CASES, NUMBER, Case, deep_case, random_case, small_case, split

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


LOOKALIKES = [_lookalike(1, 1), _lookalike(16, 300)]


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
    "lookalike 0": lambda parties: in_both_modes(LOOKALIKES[:1])[:1],
    "lookalike 1": lambda parties: in_both_modes(LOOKALIKES[1:])[:1],
    "lookalike decisions": lambda parties: in_both_modes(LOOKALIKES)[1::2],
    "tested random": random_tested_cases,
    "tested edges": tested_edges,
    "tested long": lambda parties: [tested_cases.deep_tested_case(parties)],
    "tested lookalike 0": lambda parties: tested_cases.lookalikes()[:1],
    "tested lookalike 1": lambda parties: tested_cases.lookalikes()[1:],
}
