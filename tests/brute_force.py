"""The method read word for word: one path at a time, row by row, in fractions.

It shares no code with the product, and takes rows as dictionaries in which None is missing.
"""

from fractions import Fraction
from itertools import pairwise
from math import ceil, floor

GRID = 2**16
BREVITY = [None, 1, *(Fraction(n, 10) for n in (9, 6, 4, 2)), 0, 0, 0, 0, 0]


def nearest(x):
    return floor(x + Fraction(1, 2))


def s_curve(x, a, b):
    t = min(max((Fraction(x) - Fraction(a)) / (Fraction(b) - Fraction(a)), 0), 1)
    return 2 * t * t if t <= Fraction(1, 2) else 1 - 2 * (1 - t) ** 2


def find_knots(values, partition, min_rows):
    values, n = sorted(values), len(values)
    if n == 0 or n < 2 * min_rows:
        return []
    low, high = values[0], values[-1]
    if partition == "range":
        return [low, (low + high) / 2, high]
    if partition == "mean":
        mean = float(sum(map(Fraction, values)) / n)
        return [low + (mean - low) / 3, mean, high - (high - mean) / 3]
    k = max(min_rows, 1)
    return [values[min(max(ceil(Fraction(q * n, 100)), k), n - k + 1) - 1] for q in (10, 50, 90)]


def number_memberships(x, knots):
    if x is None or not knots:
        return [0] * len(knots)
    if knots[0] == knots[-1]:
        return [GRID * (x < knots[0]), GRID * (x == knots[0]), GRID * (x > knots[0])]
    if knots[0] == knots[1]:
        first = GRID * (x <= knots[0])
    else:
        first = nearest(GRID * (1 - s_curve(x, knots[0], knots[1])))
    later = []
    for a, b in pairwise(knots[1:]):
        later.append(GRID * (x >= b) if a == b else nearest(GRID * s_curve(x, a, b)))
    above = [GRID, GRID - first, *later, 0]
    return [above[i] - above[i + 1] for i in range(len(knots))]


def mine(study, rows, columns):
    """The rules as tuples. `columns` gives each number column's knots and labels."""
    member = {}
    for name, column in study.columns.items():
        if column.type == "number":
            table = [number_memberships(row[name], columns[name].knots) for row in rows]
            for i, label in enumerate(columns[name].labels):
                member[name, label] = [memberships[i] for memberships in table]
        else:
            for value in column.values:
                member[name, value] = [GRID * (row[name] == value) for row in rows]
    rules = []
    for target in (term for term in member if term[0] in study.targets):
        known = [i for i, row in enumerate(rows) if row[target[0]] is not None]
        if sum(member[target]):
            rules += rules_for(target, member, known, study)
    return rules


def rules_for(target, member, known, study):
    mining, min_rows, y = study.mining, study.privacy.min_rows, member[target]
    w1, w2, w3 = (Fraction(str(weight)) for weight in mining.weights)
    b0 = Fraction(sum(y), GRID)
    base = b0 / len(known)
    need = max(Fraction(str(mining.min_proportion)), Fraction(str(mining.min_lift)) * base)
    least = max(Fraction(str(mining.min_coverage)) * b0, min_rows)

    def sums(path):
        a = b = 0
        for i in known:
            w = GRID
            for term in path[:-1]:
                w = nearest(Fraction(w * member[term][i], GRID))
            a += w * member[path[-1]][i]
            b += nearest(Fraction(w * y[i], GRID)) * member[path[-1]][i]
        return Fraction(a, GRID**2), Fraction(b, GRID**2)

    def proportion(path):
        a, b = sums(path)
        return b / a

    def evaluation(path):
        return w1 * proportion(path) + w2 * sums(path)[1] / b0 + w3 * BREVITY[len(path)]

    def published(x, z):
        bound = z - x < min_rows
        scale = 10**study.privacy.digits
        return floor(x / (x + min_rows if bound else z) * scale) / scale, bound

    pool, rules = [term for term in member if term[0] != target[0]], []
    while True:
        path, previous = [], base
        while len(path) < mining.max_conditions:
            candidates = []
            for term in pool:
                if term[0] in [column for column, _ in path]:
                    continue
                a, b = sums([*path, term])
                covers = b > 0 and b >= least
                if covers and b / a > previous + Fraction(1, 10000) and (b / a >= need or not path):
                    candidates.append([*path, term])
            if not candidates:
                break
            path = max(candidates, key=evaluation)
            previous = proportion(path)
        if not path:
            return rules
        prefixes = [path[:n] for n in range(1, len(path) + 1) if proportion(path[:n]) >= need]
        if prefixes:
            best = max(prefixes, key=evaluation)
            a, b = sums(best)
            figures = [published(b, a), published(b, b0), published(b0, len(known))]
            rules.append((tuple(best), target, figures))
        pool.remove(path[0])
