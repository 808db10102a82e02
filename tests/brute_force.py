"""The method read word for word: one path at a time, row by row, in fractions.

It shares no code with the product, and takes rows as dictionaries in which None is missing.
"""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction
from functools import cache
from itertools import pairwise
from math import ceil, floor

GRID = 2**16
BREVITY = [None, 1, *(Fraction(n, 10) for n in (9, 6, 4, 2)), 0, 0, 0, 0, 0]


def nearest(x):
    return floor(x + Fraction(1, 2))


@cache
def times(x, y):
    return nearest(Fraction(x * y, GRID))


def s_curve(x, a, b):
    t = min(max((Fraction(x) - Fraction(a)) / (Fraction(b) - Fraction(a)), 0), 1)
    return 2 * t * t if t <= Fraction(1, 2) else 1 - 2 * (1 - t) ** 2


def roundest(low, high):
    if low <= 0 <= high:
        return 0.0
    for digits in range(1, 18):
        # The least decimal that reaches `low` is next to it, on one side or the other.
        for rounding in (ROUND_FLOOR, ROUND_CEILING):
            near = float(Context(digits, rounding).create_decimal(repr(low)))
            if low <= near <= high:
                return near


def percentile(values, q, min_rows):
    values, n, h = sorted(values), len(values), min_rows // 2
    k = max(min_rows + h, 1)
    rank = min(max(ceil(Fraction(q * n, 100)), k), n - k + 1)
    return roundest(float(values[rank - h - 1]), float(values[rank + h - 1]))


def has_spread(counts, privacy):
    """`counts` has a number of rows for each site."""
    sites, m = min(privacy.min_sites, len(counts)), privacy.min_rows
    return sum(counts) >= m and sum(min(count, m) for count in counts) >= (sites - 1) * m


def outcome_has_spread(counts, privacy):
    m, may_be_one_sites = privacy.min_rows, min(privacy.min_sites, len(counts)) < 3
    is_clear = not m or may_be_one_sites or sum(counts) // m * m >= max(counts) + m
    return is_clear and has_spread(counts, privacy)


def step(count, privacy, wide=1):
    """The ends of the step that a count is on."""
    if not privacy.min_rows:
        return count, count
    units = floor(count / privacy.min_rows)
    width = 10 ** max(len(str(units)) - privacy.digits - 1, 0) * wide
    low = units - units % width
    return low * privacy.min_rows, (low + width) * privacy.min_rows


def widening(rules, parts, study):
    """How many steps are taken as one, for these pairs of conditions and an outcome."""
    outcomes = {outcome[0] for _, outcome in rules}
    m, targets = study.privacy.min_rows, study.target_columns
    sizes = [sum(any(row[name] is not None for name in targets) for row in part) for part in parts]
    is_lopsided = max(sizes) >= 40 * m and sum(sizes) - max(sizes) < 20 * m
    is_lopsided &= min(len(sizes), study.privacy.min_sites) > 2
    columns = outcomes | {c for rule, _ in rules for c, _ in rule}
    return 2 ** ((len(outcomes) >= 2) + is_lopsided) if len(columns) >= 3 else 1


def four_steps(a, b, b0, known, privacy, wide, stand_in=None):
    hits, misses, yes, no = (step(x, privacy, wide) for x in (b, a - b, b0, known - b0))
    if stand_in is not None:
        low, high = step(stand_in, privacy, wide)
        misses = low, high + privacy.min_rows
        assert misses[0] <= a - b < misses[1]
    hits, yes = ((max(low, privacy.min_rows), high) for low, high in (hits, yes))
    return hits, misses, yes, no


def figures(a, b, b0, known, privacy, wide, stand_in=None):
    """P, C and base, each with whether it is a lower bound."""
    hits, misses, yes, no = four_steps(a, b, b0, known, privacy, wide, stand_in)

    def shown(x, z, is_bound):
        rate, places = Fraction(x) / z, privacy.digits
        while rate < Fraction(1, 10) and rate * 10**places < 10:
            places += 1
        return floor(rate * 10**places) / 10**places, is_bound

    def share(part, rest):
        if privacy.min_rows and rest[0] == 0:
            return shown(part[0], part[0] + rest[1], True)
        return shown(sum(part), sum(part) + sum(rest), False)

    if privacy.min_rows and hits == yes:
        return [share(hits, misses), shown(hits[0], yes[1], True), share(yes, no)]
    return [share(hits, misses), shown(sum(hits), sum(yes), False), share(yes, no)]


def mean_of(values, rows, privacy):
    mean = sum(map(Fraction, values)) / len(values)
    if not privacy.min_rows:
        return float(mean)
    total = rows - rows % (2 * privacy.min_rows) + privacy.min_rows
    deviation = float(sum((Fraction(x) - mean) ** 2 for x in values) / total) ** 0.5
    if not deviation:
        return values[0]
    unit = Fraction(10) ** (int(f"{deviation:.1e}".partition("e")[2]) - 1)
    return float(nearest(mean / unit) * unit)


def find_knots(parts, name, study):
    known = [[row[name] for row in part if row[name] is not None] for part in parts]
    values, m, partition = (
        [x for own in known for x in own],
        study.privacy.min_rows,
        study.mining.partition,
    )
    if len(values) < max(2 * (m + m // 2), 1) or not has_spread([*map(len, known)], study.privacy):
        return []
    if partition == "quantile":
        return [percentile(values, q, m) for q in (10, 50, 90)]
    low, high = percentile(values, 0, m), percentile(values, 100, m)
    if partition == "range":
        return [low, (low + high) / 2, high]
    mean = min(max(mean_of(values, sum(map(len, parts)), study.privacy), low), high)
    return [low + (mean - low) / 3, mean, high - (high - mean) / 3]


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


def mine(study, parts, columns):
    """The rules as tuples. `columns` gives each number column's knots and labels."""
    member, rows = {}, [row for part in parts for row in part]
    site_of = [site for site, part in enumerate(parts) for _ in part]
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
        by_site = [[i for i in known if site_of[i] == site] for site in range(len(parts))]
        if sum(member[target]):
            rules += rules_for(target, member, by_site, study)
    wide = widening([rule[:2] for rule in rules], parts, study)
    return [(path, target, figures(*sums, study.privacy, wide)) for path, target, sums in rules]


def rules_for(target, member, by_site, study):
    mining, y, known = study.mining, member[target], [i for own in by_site for i in own]
    w1, w2, w3 = (Fraction(str(weight)) for weight in mining.weights)
    b0 = Fraction(sum(y), GRID)
    base = b0 / len(known)
    need = max(Fraction(str(mining.min_proportion)), Fraction(str(mining.min_lift)) * base)
    least = Fraction(str(mining.min_coverage)) * b0
    if not outcome_has_spread(
        [Fraction(sum(y[i] for i in own), GRID) for own in by_site], study.privacy
    ):
        return []

    def sums(path, rows=known):
        a = b = 0
        for i in rows:
            w = GRID
            for term in path[:-1]:
                w = times(w, member[term][i])
            a += w * member[path[-1]][i]
            b += times(w, y[i]) * member[path[-1]][i]
        return Fraction(a, GRID**2), Fraction(b, GRID**2)

    def proportion(path):
        a, b = sums(path)
        return b / a

    def evaluation(path):
        return w1 * proportion(path) + w2 * sums(path)[1] / b0 + w3 * BREVITY[len(path)]

    pool, rules = [term for term in member if term[0] != target[0]], []
    while True:
        path, previous = [], base
        while len(path) < mining.max_conditions:
            candidates = []
            for term in pool:
                if term[0] in [column for column, _ in path]:
                    continue
                a, b = sums([*path, term])
                spread = [sums([*path, term], own)[1] for own in by_site]
                covers = b > 0 and b >= least and has_spread(spread, study.privacy)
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
            rules.append((tuple(best), target, (*sums(best), b0, len(known))))
        pool.remove(path[0])
