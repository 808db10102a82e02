"""The first of three sites solves for the others' small cells, from every published count.

All columns are yes or no. The site has gaps of its own, which shift each count's steps for it.
The others have none.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy.optimize import LinearConstraint, milp  # type: ignore[import-untyped]

from hushrules.describing.job import describe_tables
from hushrules.mining.job import mine_tables
from hushrules.rules.phrases import Term
from hushrules.study.loading import parse_study
from hushrules.study.settings import Study
from hushrules.study.table import MISSING_CODE, Table

COLUMNS = 5
FEWEST = 5  # the default min_rows

Sites = list[np.ndarray]  # each with a line of codes for each row
Cell = dict[int, list[int]]  # the codes that each of some columns may have


class Count(NamedTuple):
    cell: Cell
    low: float
    width: int  # of its step
    has_spread: bool = False
    slack: int = 0  # if the sites may have evened it out


Job = Callable[[Sites], Iterable[Count]]
Rows = Callable[[np.random.Generator], Sites]


def _alike(random: np.random.Generator, rows: int, noise: tuple[float, float]) -> np.ndarray:
    scatter = random.normal(size=(rows, COLUMNS)) * random.uniform(*noise, COLUMNS)
    return (random.random((rows, 1)) + scatter > random.uniform(0.3, 0.7, COLUMNS)).astype(np.int16)


def equal_sites(random: np.random.Generator) -> Sites:
    """60 to 200 rows whose columns nearly agree, so that small cells abound."""
    codes = _alike(random, int(random.integers(60, 200)), (0.05, 0.3))
    return [codes[site::3] for site in range(3)]


def one_large_site(random: np.random.Generator) -> Sites:
    """Beside 2,000 rows, which make many rules significant, the others have 15 each."""
    return np.split(_alike(random, int(random.integers(2030, 2040)), (0.2, 0.5)), [-30, -15])


def _study(job: str, targets: Iterable[int], stated: bool, search: str) -> Study:
    hypotheses = [{"if": [[f"c{i}", 1]], "then": ["c0", 1]} for i in range(1, COLUMNS) if stated]
    document = {
        "columns": {f"c{i}": {"type": "category", "values": [0, 1]} for i in range(COLUMNS)},
        "targets": [f"c{i}" for i in targets],
        "hypotheses": hypotheses,
        "mining": {"search": search},
    }
    return parse_study(document).read_by(job)


def _tables(sites: Sites) -> list[Table]:
    return [Table({f"c{i}": own.copy() for i, own in enumerate(site.T)}) for site in sites]


def _cell(*terms: Term) -> Cell:
    return {int(name[1:]): [int(value)] for name, value in terms}


def _opposite(term: Term) -> Term:
    return term[0], str(1 - int(term[1]))


def mining(targets: Iterable[int] = (0,), stated: bool = False, search: str = "tested") -> Job:
    """If `stated`, there is a hypothesis on the first column and each other one."""
    study = _study("mine", targets, stated, search)

    def counts(sites: Sites) -> Iterator[Count]:
        result = mine_tables(study, _tables(sites))
        width = result.ladder.width
        yield Count({}, result.rows, 2 * FEWEST)
        for outcome in result.outcomes:
            yield Count(_cell(outcome.term), outcome.rows, width, has_spread=True)
            yield Count(_cell(_opposite(outcome.term)), outcome.others, width)
        for rule in result.rules:
            yield Count(_cell(*rule.conditions, rule.target), rule.hits or 0, width, True)
            exceptions = _cell(*rule.conditions, _opposite(rule.target))
            yield Count(exceptions, rule.misses or 0, width, slack=int(rule.slack or 0))
        for finding in result.hypotheses:
            (condition,), slack = finding.conditions, finding.slack or 0
            width = finding.step_width(study.privacy)
            for term, arm in [(condition, finding.meeting), (_opposite(condition), finding.others)]:
                if arm:
                    yield Count(_cell(term, finding.target), arm.hits, width, slack=slack)
                    yield Count(
                        _cell(term, _opposite(finding.target)), arm.misses, width, slack=slack
                    )

    return counts


def table_one(sites: Sites) -> Iterator[Count]:
    """Its other counts are worked out from these."""
    table = describe_tables(_study("describe", [0], False, "tested"), _tables(sites))
    yield Count({}, table.rows, 2 * FEWEST)
    slack = table.slack or 0
    wide = table.fewest - slack
    for place, (name, column) in enumerate(table.columns.items()):
        if column.known:
            yield Count({place: [0, 1]}, column.known, FEWEST, True, slack)
        for value, count in column.counts.items():
            yield Count(_cell((name, value)), count, FEWEST, True, slack)
        for group, summary in column.by.items() if place else ():
            within = _cell(("c0", group))
            if summary.missing:
                yield Count(within | {place: [MISSING_CODE]}, summary.missing, wide, True, slack)
            for value, count in summary.counts.items():
                yield Count(within | _cell((name, value)), count, wide, True, slack + FEWEST)


def _meets(rows: np.ndarray, cell: Cell) -> np.ndarray:
    return np.all([np.ones(len(rows)), *(np.isin(rows[:, c], cell[c]) for c in cell)], axis=0)


def pinned(counts: Sequence[Count], sites: Sites, is_told: bool) -> tuple[int, int]:
    """How many cells of 1 to 4 rows elsewhere can have no other count, and how many there are.

    The cells are the published ones, and all those of one or two columns. `is_told` says whether
    the site knows from elsewhere that the others have no gaps.
    """
    kinds = np.array(list(product((0, 1) if is_told else (0, 1, MISSING_CODE), repeat=COLUMNS)))
    true = (np.vstack(sites[1:])[:, None] == kinds).all(axis=2).sum(axis=0)
    masks = np.array([_meets(kinds, count.cell) for count in counts])
    lows = np.array([count.low - _meets(sites[0], count.cell).sum() for count in counts])
    highs = lows + [count.width - 1 for count in counts]
    # The site is told which counts the evening out took off their steps, and allows for just those.
    leeway = [count.slack for count in counts] * ((masks @ true < lows) | (masks @ true > highs))
    lows, highs = lows - leeway, highs + leeway
    lows = np.maximum(lows, [FEWEST * count.has_spread for count in counts])
    if not ((lows <= masks @ true) & (masks @ true <= highs)).all():
        raise ValueError("A published count does not hold the true one.")
    terms = list(product(range(COLUMNS), (0, 1)))
    cells = [
        (kinds[:, a] == x) & (kinds[:, b] == y)
        for (a, x), (b, y) in (*combinations(terms, 2), *zip(terms, terms, strict=True))
    ]
    small = [cell for cell in np.unique([*masks, *cells], axis=0) if 0 < cell @ true < FEWEST]
    steps, witnesses = LinearConstraint(masks * 1.0, lows, highs), list[np.ndarray]()

    def can_differ(cell: np.ndarray) -> bool:
        if any(cell @ other != cell @ true for other in witnesses):
            return True
        for way in (1, -1):
            beyond = LinearConstraint(way * cell[None], way * (cell @ true) + 1)
            found = milp(np.zeros(len(kinds)), constraints=[steps, beyond], integrality=1).x
            if found is not None:
                witnesses.append(found.round())
                return True
        return False

    return sum(not can_differ(cell) for cell in small), len(small)


def trial(
    jobs: Sequence[Job], rows: Rows, tables: int, own_gaps: float = 0.1
) -> tuple[int, int, int]:
    """The cells that are pinned, those that are once the site is told, and all small cells."""
    random, alone, told, cells = np.random.default_rng(0), 0, 0, 0
    for _ in range(tables):
        sites = rows(random)
        sites[0][random.random(sites[0].shape) < own_gaps] = MISSING_CODE
        counts = [count for job in jobs for count in job(sites)]
        some, small = pinned(counts, sites, is_told=True)
        alone += pinned(counts, sites, is_told=False)[0] if some else 0
        told, cells = told + some, cells + small
    return alone, told, cells
