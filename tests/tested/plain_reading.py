"""The tested search read word for word: one candidate at a time, row by row, in fractions.

It shares no code with the product. Rows are dictionaries in which None is missing, a term is a
column and a label, and a rule is its terms in the order in which they were found.
"""

from collections import Counter, defaultdict
from decimal import Decimal
from fractions import Fraction
from functools import cache
from itertools import combinations
from math import ceil, prod

from scipy import stats

from brute_force import (
    GRID,
    figures,
    find_knots,
    four_steps,
    has_spread,
    nearest,
    number_memberships,
    outcome_has_spread,
    percentile,
    s_curve,
    step,
    widening,
)

HALF = Fraction(1, 2)


def typed(setting):
    return Fraction(str(setting))


def decimal(fraction):
    return Decimal(fraction.numerator) / fraction.denominator


def times(x, y):
    return (x * y + GRID // 2) // GRID


def excess_variance_skew(n, r, a, b):
    if n < 2:
        return 0, 0, 0
    variance = a * (n - a) * r * (n - r) / (n * n * (n - 1))
    skew = variance * max(0, (1 - 2 * a / n) * (1 - 2 * r / n))
    return [Fraction(nearest(x * GRID), GRID) for x in (b - a * r / n, variance, skew)]


def over_strata(tables):
    figures = [(0, 0, 0), *(excess_variance_skew(*table) for table in tables)]
    return [sum(column) for column in zip(*figures, strict=True)]


def is_significant(excess, variance, skew, z):
    g = 6 * variance * (excess - HALF) - (z * z - 1) * skew
    return g > 0 and g * g >= 36 * z * z * variance**3


def wilson(hits, misses, sign):
    n, z = decimal(Fraction(hits + misses)), Decimal(stats.norm.isf(0.025))
    p = decimal(Fraction(hits)) / n
    spread = z * (p * (1 - p) / n + z * z / (4 * n * n)).sqrt()
    return float((p + z * z / (2 * n) + sign * spread) / (1 + z * z / n))


class Reading:
    """`filled` is `parts` with the inferred values, and `events` counts what the search met."""

    def __init__(self, study, parts, filled):
        self.study, self.mining, self.privacy, self.parts = (
            study,
            study.mining,
            study.privacy,
            parts,
        )
        self.recorded = [row for part in parts for row in part]
        self.filled = [row for part in filled for row in part]
        self.site = [site for site, part in enumerate(parts) for _ in part]
        self.events = Counter()
        self.member, self.side, self.plain = {}, {}, {}
        for name in study.columns:
            self.add_terms(name)
        self.place = {term: place for place, term in enumerate(self.member)}
        bands = [self.bands(name) for name in self.mining.adjust]
        self.stratum = list(zip(self.site, *bands, strict=True))
        self.usable = [
            name
            for name in study.columns
            if name not in self.mining.adjust and self.is_well_known(name)
        ]
        self.targets = [
            (name, label)
            for name, terms in self.plain.items()
            for _, label in terms
            if name in study.targets or f"{name}={label}" in study.targets
        ]
        self.z, self.rows_knowing = cache(self.z), cache(self.rows_knowing)

    def values(self, name):
        return [row[name] for row in self.recorded if row[name] is not None]

    def is_well_known(self, name):
        known = [sum(row[name] is not None for row in part) for part in self.parts]
        return has_spread(known, self.privacy)

    def is_common(self, term):
        counts = [0] * len(self.parts)
        for site, y in zip(self.site, self.member[term], strict=True):
            counts[site] += Fraction(y, GRID)
        return outcome_has_spread(counts, self.privacy)

    def add_terms(self, name):
        column, cells = self.study.columns[name], [row[name] for row in self.filled]
        if column.type != "number":
            self.plain[name] = [(name, value) for value in column.values]
            for value in column.values:
                self.add((name, value), value, [GRID * (x == value) for x in cells])
            return
        knots, m = column.knots or find_knots(self.parts, name, self.study), self.privacy.min_rows
        crisp = knots and knots[0] == knots[-1]
        labels = column.labels or (
            ["below", "at", "above"] if crisp else ["small", "middle", "large"]
        )
        self.plain[name] = [(name, label) for label in labels if knots]
        table = [number_memberships(x, knots) for x in cells]
        for i, term in enumerate(self.plain[name]):
            self.add(term, term[1], [memberships[i] for memberships in table])
        if crisp or not knots:
            return
        low, high = labels[0], labels[-1]
        for outer, side in ((low, high), (high, low)):
            pairs = zip(cells, self.member[name, outer], strict=True)
            self.add((name, f"not {outer}"), side, [0 if x is None else GRID - w for x, w in pairs])
        opened_rows = len(cells) - len(cells) % (2 * m or 1)
        if opened_rows >= 1000 and self.mining.partition == "quantile" and not column.knots:
            for side, start, q in ((low, knots[0], 1), (high, knots[-1], 99)):
                if (end := percentile(self.values(name), q, m)) != start:
                    tail = [
                        0 if x is None else nearest(GRID * s_curve(x, start, end)) for x in cells
                    ]
                    self.add((name, f"very {side}"), side, tail)

    def add(self, term, side, memberships):
        self.member[term], self.side[term] = memberships, (term[0], side)

    def bands(self, name):
        cells = [row[name] for row in self.recorded]
        if self.study.columns[name].type != "number":
            return cells
        cuts = [percentile(self.values(name), q, self.privacy.min_rows) for q in range(10, 100, 10)]
        return [None if x is None else sum(cut < x for cut in cuts) for x in cells]

    def conditions(self, taken):
        return [term for term in self.member if term[0] in self.usable and term[0] not in taken]

    def z(self, k):
        """What is left out for its few rows still counts, so that the bar owes nothing to them."""
        offered = Counter(name for name, _ in self.member if name not in self.mining.adjust)
        pairs = sum(
            prod(offered[name] for name in names)
            for column, _ in self.targets
            for names in combinations(offered.keys() - {column}, k)
        )
        return Fraction(ceil(100 * stats.norm.isf(self.mining.significance / 2**k / pairs)), 100)

    def rows_knowing(self, *terms):
        """Filled-in values are never evidence."""
        return [
            i for i, row in enumerate(self.recorded) if all(row[c] is not None for c, _ in terms)
        ]

    def product(self, terms):
        weights = [GRID] * len(self.site)
        for term in sorted(terms, key=self.place.get):
            weights = list(map(times, weights, self.member[term]))
        return weights

    def tables(self, rule, outcome, given, groups):
        """For each group, n, r, a and b of `rule` under the weight of `given`."""
        u, w = self.product(given), self.product([*given, *rule[:-1]])
        x, y = self.member[rule[-1]], self.member[outcome]
        sums = defaultdict(lambda: [0, 0, 0, 0])
        for i in self.rows_knowing(*rule, *given, outcome):
            own = sums[groups[i]]
            own[0] += u[i] * GRID
            own[1] += times(u[i], y[i]) * GRID
            own[2] += w[i] * x[i]
            own[3] += times(w[i], y[i]) * x[i]
        return [[Fraction(total, GRID**2) for total in own] for own in sums.values()]

    def whole(self, rule, outcome):
        return over_strata(self.tables(rule, outcome, [], self.stratum))

    def strength(self, rule, outcome):
        excess, variance, _ = self.whole(rule, outcome)
        return excess**2 / variance if excess > 0 and variance > 0 else 0

    def counts(self, rule, outcome, site=None):
        """a, b, b0 and the rows that know the outcome, with filled-in values."""
        w, x, y = self.product(rule[:-1]), self.member[rule[-1]], self.member[outcome]
        known = [i for i, row in enumerate(self.filled) if row[outcome[0]] is not None]
        known = [i for i in known if site in (None, self.site[i])]
        a = sum(w[i] * x[i] for i in known)
        b = sum(times(w[i], y[i]) * x[i] for i in known)
        return Fraction(a, GRID**2), Fraction(b, GRID**2), Fraction(sum(y), GRID), len(known)

    def objection(self, rule, outcome):
        """Why the rule does not pass, if it does not."""
        for term in reversed(rule):
            others = [other for other in rule if other != term]
            excess, variance, skew = over_strata(self.tables([term], outcome, others, self.stratum))
            if not is_significant(excess, variance, skew, self.z(len(rule))):
                return "chance" if term == rule[-1] else "an earlier condition"
            if excess < Fraction(Decimal(str(self.mining.min_odds_ratio)).ln()) * variance:
                return "odds ratio"
        _, b, b0, _ = self.counts(rule, outcome)
        if b < typed(self.mining.min_coverage) * b0:
            return "coverage"
        hits = [table[3] for table in self.tables(rule, outcome, [], self.site)]
        if not has_spread(hits + [0] * (len(self.parts) - len(hits)), self.privacy):
            return "spread"
        return None if self.strength(rule, outcome) else "no excess"

    def by_strength(self, rules, outcome):
        strengths = {rule: self.strength(rule, outcome) for rule in rules}
        self.events["tie"] += len(set(strengths.values())) < len(rules)
        return sorted(rules, key=lambda r: (-strengths[r], sorted(map(self.place.get, r))))

    def strongest(self, candidates, outcome):
        objections = {rule: self.objection(rule, outcome) for rule in candidates}
        self.events.update(filter(None, objections.values()))
        return self.by_strength([r for r in candidates if not objections[r]], outcome)[:1]

    def finds(self, outcome):
        """For each length, the finds by strength."""
        sides = defaultdict(list)
        for term in self.conditions([outcome[0]]):
            sides[self.side[term]].append((term,))
        contests = sides.values()
        for _ in range(self.mining.max_conditions):
            found = [rule for contest in contests for rule in self.strongest(contest, outcome)]
            yield (found := self.by_strength(found, outcome))
            beam, contests = found[: self.mining.width], []
            self.events["narrow beam"] += len(beam) < len(found)
            for at, rule in enumerate(beam):
                longer = [(*rule, t) for t in self.conditions([c for c, _ in (*rule, outcome)])]
                contests.append([r for r in longer if not any({*e} < {*r} for e in beam[:at])])

    def mine(self):
        """The rules, each with its figures, and the steps, each with its rank."""
        rules, steps = [], []
        for outcome in filter(self.is_common, self.targets):
            reached = []
            for found in self.finds(outcome):
                for rank, rule in enumerate(found, 1):
                    if self.reaches_thresholds(rule, outcome):
                        reached.append(rule)
                    else:
                        is_last = len(rule) == self.mining.max_conditions
                        steps.append((rule, outcome, None if is_last else rank))
            rules += [(rule, outcome) for rule in self.by_strength(reached, outcome)]
        wide = widening(rules, self.parts, self.study)
        stand_ins = self.stand_ins(rules)
        return [self.published(*rule, wide, stand_ins.get(rule)) for rule in rules], steps

    def stand_ins(self, rules):
        """The largest site's exceptions, for the rules that have few elsewhere."""
        m, found = self.privacy.min_rows, {}
        columns = {name for rule, outcome in rules for name, _ in (*rule, outcome)}
        if not m or min(self.privacy.min_sites, len(self.parts)) < 3 or len(columns) < 3:
            return {}
        for rule in rules:
            by_site = (self.counts(*rule, site) for site in range(len(self.parts)))
            misses = [a - b for a, b, _, _ in by_site]
            if sum(misses) // m * m < max(*misses, m) + m:
                found[rule] = max(misses)
        self.events["stand-ins" if len(found) > 1 else "exact exceptions"] += bool(found)
        return found if len(found) > 1 else {}

    def expected(self, rule, outcome):
        a, b, _, _ = self.counts(rule, outcome)
        return (b - self.whole(rule, outcome)[0]) / a

    def reaches_thresholds(self, rule, outcome):
        a, b, _, _ = self.counts(rule, outcome)
        by_lift = typed(self.mining.min_lift) * self.expected(rule, outcome)
        return b / a >= max(typed(self.mining.min_proportion), by_lift)

    def published(self, rule, outcome, wide, stand_in):
        """`expected` and `interval` are as they follow from the steps, with all their digits."""
        a, b, b0, known = self.counts(rule, outcome)
        hits, misses, yes, no = four_steps(a, b, b0, known, self.privacy, wide, stand_in)
        wider = max(yes[0] // (hits[1] + misses[1]), 1)
        by_chance = step(self.expected(rule, outcome) * known / wider, self.privacy, wide)
        expected = Fraction(sum(by_chance) * wider) / (sum(yes) + sum(no))
        p = Fraction(sum(hits)) / (sum(hits) + sum(misses))
        if self.privacy.min_rows and not misses[0]:
            p = Fraction(hits[0], hits[0] + misses[1])
        others = [name for name in self.usable if name not in dict([*rule, outcome])]
        return {
            "if": rule,
            "then": outcome,
            "figures": figures(a, b, b0, known, self.privacy, wide, stand_in),
            "counts": (hits[0], misses[0]),
            "expected": expected,
            "lift": p / expected,
            "interval": (wilson(hits[0], misses[1], -1), wilson(hits[1], misses[0], 1)),
            "reverses_within": tuple(c for c in others if self.reverses(rule, outcome, c)),
            "sites_differ": self.sites_differ(rule, outcome),
        }

    def reverses(self, rule, outcome, column):
        against = [
            (n, n - r, a, a - b)
            for term in self.plain[column]
            for n, r, a, b in self.tables(rule, outcome, [term], self.stratum)
        ]
        by_term = [self.tables(rule, outcome, [term], self.site) for term in self.plain[column]]
        knowing = [sum(a for _, _, a, _ in tables) for tables in zip(*by_term, strict=True)]
        if not has_spread(knowing + [0] * (len(self.parts) - len(knowing)), self.privacy):
            return False
        return is_significant(*over_strata(against), typed(1.96))

    def sites_differ(self, rule, outcome):
        counting = 0
        weights = first = second = 0
        for n, r, a, b in self.tables(rule, outcome, [], self.site):
            if 0 < a < n and 0 < r < n:
                cells = [decimal(cell + HALF) for cell in (b, a - b, r - b, n - a - r + b)]
                log_ratio = (cells[0] * cells[3] / cells[1] / cells[2]).ln()
                h = 1 / sum(1 / cell for cell in cells)
                counting += 1
                weights, first, second = (
                    weights + h,
                    first + h * log_ratio,
                    second + h * log_ratio**2,
                )
        if counting < 2:
            return False
        return weights * second - first**2 > Decimal(stats.chi2.ppf(0.95, counting - 1)) * weights
