"""The first of three sites solves for the others' small cells, from every published count.

All columns are yes or no. The site has gaps of its own, which shift each count's steps for it.
The others have none.
"""

from itertools import combinations, product

import numpy as np
from scipy.optimize import LinearConstraint, milp

from hushrules.describing.job import describe_tables
from hushrules.mining.job import mine_tables
from hushrules.study.loading import parse_study
from hushrules.study.table import Table

GAP = -1


def linked_rows(rng, columns, own_gaps):
    """60 to 200 rows whose columns nearly agree, so that small cells abound."""
    rows = rng.integers(60, 200)
    noise = rng.normal(size=(rows, columns)) * rng.uniform(0.05, 0.3, columns)
    codes = (rng.random((rows, 1)) + noise > rng.uniform(0.3, 0.7, columns)).astype(np.int16)
    sites = [codes[site::3] for site in range(3)]
    sites[0][rng.random(sites[0].shape) < own_gaps] = GAP
    return sites


def study_of(columns, targets, hypotheses=(), **mining):
    return parse_study(
        {
            "columns": {f"c{i}": {"type": "category", "values": [0, 1]} for i in range(columns)},
            "targets": [f"c{i}" for i in targets],
            "hypotheses": [{"if": [[f"c{i}", 1]], "then": ["c0", 1]} for i in hypotheses],
            "mining": mining,
        }
    )


def _tables(sites):
    return [Table({f"c{i}": own.copy() for i, own in enumerate(site.T)}) for site in sites]


def _cell(*terms):
    """As the codes that each of its columns may have."""
    return {int(name[1:]): [int(value)] for name, value in terms}


def _opposite(term):
    return term[0], 1 - int(term[1])


def mined_counts(study, sites):
    """Each as its cell, and the start and width of its step."""
    result = mine_tables(study.read_by("mine"), _tables(sites))
    width = result.ladder.width
    yield {}, result.rows, 10
    for outcome in result.outcomes:
        yield _cell(outcome.term), outcome.rows, width
        yield _cell(_opposite(outcome.term)), outcome.others, width
    for rule in result.rules:
        yield _cell(*rule.conditions, rule.target), rule.hits, width
        yield _cell(*rule.conditions, _opposite(rule.target)), rule.misses, width
    for finding in result.hypotheses:
        (condition,), width = finding.conditions, finding.fewest(study.privacy)
        for term, arm in [(condition, finding.meeting), (_opposite(condition), finding.others)]:
            if arm:
                yield _cell(term, finding.target), arm.hits, width
                yield _cell(term, _opposite(finding.target)), arm.misses, width


def described_counts(study, sites):
    """Likewise. Table 1's other counts are worked out from these."""
    table = describe_tables(study.read_by("describe"), _tables(sites))
    yield {}, table.rows, 10
    for place, (name, column) in enumerate(table.columns.items()):
        if column.known:
            yield {place: [0, 1]}, column.known, 5
        for value, count in column.counts.items():
            yield _cell((name, value)), count, 5 if count else 10
        for group, summary in column.by.items() if name != table.target else ():
            within = _cell((table.target, group))
            if summary.known:
                yield within | {place: [GAP]}, summary.missing, 10
            for value, count in summary.counts.items():
                yield within | _cell((name, value)), count, 10


def _meets(rows, cell):
    return np.all([np.ones(len(rows)), *(np.isin(rows[:, c], cell[c]) for c in cell)], axis=0)


def pinned(counts, sites, is_told):
    """How many cells of 1 to 4 rows elsewhere can have no other count, and how many there are.

    The cells are the published ones, and all those of one or two columns. `is_told` says whether
    the site knows from elsewhere that the others have no gaps.
    """
    counts, columns = list(counts), sites[0].shape[1]
    kinds = np.array(list(product((0, 1) if is_told else (0, 1, GAP), repeat=columns)))
    true = (np.vstack(sites[1:])[:, None] == kinds).all(axis=2).sum(axis=0)
    masks = np.array([_meets(kinds, cell) for cell, _, _ in counts])
    lows = np.array([low - _meets(sites[0], cell).sum() for cell, low, _ in counts])
    highs = lows + [width - 1 for *_, width in counts]
    assert ((lows <= masks @ true) & (masks @ true <= highs)).all()
    pairs = combinations(product(range(columns), (0, 1)), 2)
    cells = [_meets(kinds, {a: [x]}) & _meets(kinds, {b: [y]}) for (a, x), (b, y) in pairs]
    cells += [kinds[:, column] == value for column in range(columns) for value in (0, 1)]
    small = [cell for cell in np.unique([*masks, *cells], axis=0) if 0 < cell @ true < 5]
    steps, witnesses = LinearConstraint(masks * 1.0, lows, highs), []

    def can_differ(cell):
        if any(cell @ other != cell @ true for other in witnesses):
            return True
        for way in (1, -1):
            beyond = LinearConstraint(way * cell[None], way * (cell @ true) + 1)
            found = milp(np.zeros(len(kinds)), constraints=[steps, beyond], integrality=1).x
            if found is not None:
                witnesses.append(found.round())
                return True
        return False

    return np.array([sum(not can_differ(cell) for cell in small), len(small)])
