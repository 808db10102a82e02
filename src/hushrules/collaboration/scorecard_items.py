"""Choosing a scorecard's items: the terms, the mined rules, and how many there is room for."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from itertools import compress
from typing import NamedTuple

import numpy as np

from hushrules.base.arrays import Indices, bits_for
from hushrules.base.calculator import Margin
from hushrules.base.errors import Refusal
from hushrules.collaboration import task
from hushrules.collaboration.features import class_rows
from hushrules.collaboration.items import (
    Conditions,
    degrees,
    is_whole,
    item_blocks,
    scored_labels,
    table_lines,
)
from hushrules.collaboration.plan import Footing
from hushrules.collaboration.products import Products, item_products, only
from hushrules.collaboration.repeats import open_distinct
from hushrules.collaboration.taking_part import TakingPart
from hushrules.mining.knots import find_terms
from hushrules.mining.tested.scope import Scope
from hushrules.mining.tested.search import search_tested
from hushrules.privacy.rounding import Step, site_step
from hushrules.statistics.counts import by_part, open_all_hold
from hushrules.statistics.joint import Joint
from hushrules.statistics.secret_rounding import sum_in_steps
from hushrules.statistics.site import Site
from hushrules.study.table import Table
from hushrules.study.terms import GRID, ColumnTerms, Vocabulary

MAX_ITEMS = 1_000  # the work on shares grows with their square


class Selection(NamedTuple):
    """All of it is public."""

    terms: dict[str, ColumnTerms]
    items: list[Conditions]
    item_rows: list[Step]
    class_rows: list[Step]  # of the kept classes
    crowded_out: int
    is_rare: list[bool]  # for each item: whether it is a value that few rows have
    covering: list[list[int]]  # the other plain terms of each column, if few rows meet none of them


async def select_items(footing: Footing, part: TakingPart) -> tuple[Selection, Products]:
    """Secret inputs: each site's rows, as `find_footing` gives them. Output: the selection.

    It also reveals what `find_terms` and `search_tested` do, which of the terms and finds have the
    spread, the steps of those that fit, and which of them nearly repeat another. No rule's hits or
    misses are opened. The products stay local.
    """
    study, joint = footing.study, part.joint
    terms, left_out = await find_terms(study, part.counted, footing.rows)
    finds = await _finds(footing, joint, terms, left_out)
    candidates: list[Conditions] = [
        ((name, label),)
        for name, column in terms.items()
        if name != task.label_of(study) and name not in left_out
        for label in scored_labels(column)
    ]
    candidates += [find for find in finds if len(find) > 1]

    def part_sums(table: Table) -> Indices:
        sums = (degrees(candidates, terms, b).sum(axis=1) for b in item_blocks(candidates, table))
        return np.sum([own.astype(np.intp) for own in sums], axis=0)

    met = cache(lambda site: site.table.total(part_sums))

    def with_and_without(site: Site) -> Indices:
        # An item that nearly every row meets would give away the few rows that do not.
        # Gaps count in whole steps, or a flag's two verdicts would have edges in two places.
        gaps = site.table.rows - site.known([item[0][0] for item in candidates])
        odd = gaps % (study.privacy.min_rows or 1) * [len(item) == 1 for item in candidates]
        return np.stack([met(site), (site.table.rows - odd) * GRID - met(site)])

    def moves(site: Site) -> Indices:
        return np.outer([1, -1], part.moves([*table_lines(candidates, terms)], site))

    joint.calculator.meter.phase("sums")
    bits = bits_for(int(footing.rows.high) * GRID)
    task.check_features(study, len(candidates))
    sums = await joint.sum(with_and_without, bits)
    margins = by_part([Margin(sums - 1, bits), *await part.margins(with_and_without, moves, GRID)])
    about = "whether each term, in study order, and then each rule has the spread"
    usable = list(compress(candidates, await open_all_hold(joint, "features", about, *margins)))
    task.check_features(study, len(usable))
    fitting = _fitting(usable, finds, _room(footing, usable))
    places = [place for place, item in enumerate(candidates) if item in fitting]

    def counts(site: Site) -> Indices:
        return np.append(met(site)[places], class_rows(study, site.table)[footing.kept] * GRID)

    about = "rows that meet each item, then of each class"
    counted, count = [candidates[place] for place in places], len(places)
    lines = [*table_lines(counted, terms), *[None] * footing.kept.sum()]
    steps = await part.open_counts(about, counts, footing.rows, lines, GRID)
    products = item_products(footing, terms, counted)
    few = task.FEW_ROWS * study.privacy.min_rows
    is_value = np.array([len(item) == 1 and is_whole(item, terms) for item in counted])
    rare = is_value & [step.low < few for step in steps[:count]]
    stays = await open_distinct(joint, study.privacy, terms, counted, steps[:count], rare, products)
    items, places = [*compress(counted, stays)], [*compress(places, stays)]
    item_rows, is_rare = [*compress(steps, stays)], rare[stays].tolist()
    common: dict[str, list[int]] = {}
    for at, ((name, label), *others) in enumerate(items):
        if not (others or is_rare[at]) and label in terms[name].names:
            common.setdefault(name, []).append(at)
    covering = await _covering(part, [*common.values()], lambda site: met(site)[places], bits)
    selection = Selection(
        terms, items, item_rows, steps[count:], len(usable) - count, is_rare, covering
    )
    return selection, only(products, stays)


async def _covering(
    part: TakingPart, columns: list[list[int]], met: Callable[[Site], Indices], bits: int
) -> list[list[int]]:
    """Opens for each column's items whether few rows meet none of them."""
    if not (columns and (few := task.FEW_ROWS * part.privacy.min_rows * GRID)):
        return []

    def outside(site: Site) -> list[int]:
        own = met(site)
        return [site.table.rows * GRID - own[places].sum() for places in columns]

    # In whole steps, or a site's own gaps would move the bar from column to column.
    rows = await sum_in_steps(part.joint, outside, site_step(part.privacy) * GRID)
    margin = Margin(few - 1 - rows, max(bits, bits_for(few)))
    about = "for each column, whether few rows meet none of its commoner terms"
    return list(compress(columns, await open_all_hold(part.joint, "features", about, margin)))


async def _finds(
    footing: Footing, joint: Joint, terms: dict[str, ColumnTerms], left_out: Sequence[str]
) -> list[Conditions]:
    """Every rule of the tested search once: the shortest first, and then the classes in turn."""
    study, vocabulary = footing.study, Vocabulary(terms, hedged=True)
    if study.mining.search == "none":
        return []
    targets = list(compress(vocabulary.outcomes(study), footing.kept))
    # An earlier run may have stated a hypothesis on these rows.
    most, sites = int(footing.rows.high), len(joint.holders)
    scope = Scope(study, vocabulary, targets, left_out, most, sites, beside_counts=True)
    ranked, seen = [], Counter[tuple[int, int]]()
    for goal, path in await search_tested(joint, scope):
        seen[goal, len(path)] += 1
        ranked.append((len(path), seen[goal, len(path)], goal, sorted(path)))
    found = (tuple(vocabulary.terms[term] for term in path) for *_, path in sorted(ranked))
    return list(dict.fromkeys(found))


def solved_classes(classes: int) -> int:
    """Of two classes, one's points follow from the other's."""
    return 1 if classes == 2 else classes


def _room(footing: Footing, usable: Sequence[Conditions]) -> int:
    """Each item's points are an equation in the rows that a site lacks, and in their labels."""
    if footing.elsewhere is None:
        return MAX_ITEMS
    columns = len({name for item in usable for name, _ in item})
    numbers = footing.elsewhere * columns // task.CELLS_PER_NUMBER
    for_each_class = numbers // solved_classes(int(footing.kept.sum()))
    return min(for_each_class, footing.elsewhere // task.ROWS_PER_ITEM, MAX_ITEMS)


def _fitting(
    usable: Sequence[Conditions], finds: Sequence[Conditions], room: int
) -> set[Conditions]:
    """Whole columns that rules name come first, then those rules, and then the other columns."""
    by_column: dict[str, list[Conditions]] = {}
    for item in usable:
        if len(item) == 1:
            by_column.setdefault(item[0][0], []).append(item)
    named = dict.fromkeys(name for find in finds for name, _ in find)
    groups = [by_column.get(name, []) for name in named]
    groups += [[item] for item in usable if len(item) > 1]
    groups += [own for name, own in by_column.items() if name not in named]
    fitting: set[Conditions] = set()
    for group in groups:
        if len(fitting) + len(group) <= room:
            fitting.update(group)
    if not fitting:
        raise Refusal(
            "Even a scorecard of one column would say too much about the rows that a site lacks. "
            "Bring more rows to the smaller sites, merge classes, or list fewer values of the "
            "categories."
        )
    return fitting
