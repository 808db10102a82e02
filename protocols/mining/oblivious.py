"""`reveal = "rules"`: the search with nothing to branch on.

Secret inputs: every party's local sums, for every path up to `max_conditions`. Output: the rules
in the method's order, with their sums still secret. Reveals: nothing else. A slot's winners stay
secret marks that select among the sums, and messages depend only on the study and the result.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from hushrules.mining.thesis.criteria import brevity
from hushrules.mining.thesis.search import Goal, Lead
from hushrules.statistics.path_sums import LocalSums
from hushrules.study.terms import Vocabulary
from protocols.mining.checks import Checks, Sums
from protocols.mining.sharing import share_cells
from protocols.mining.slots import Block, cut_into_blocks
from protocols.primitives import Indices, open_ranking, outranks
from protocols.shares.arrays import SecureArray
from protocols.shares.party import Party, in_background


class _Found(NamedTuple):
    """A block's rules, and for each its secret sums and the secret E of its first condition."""

    rules: list[Lead]
    sums: Sums
    roots: Sums
    first_scores: Sums  # the score over a, in the places of b and a


class _Stage(NamedTuple):
    """For each slot, its path at one length. All is 0 where the path ended earlier."""

    sums: Sums
    exists: SecureArray
    last_term: SecureArray


async def search_obliviously(
    checks: Checks, local: LocalSums, goals: Sequence[Goal], vocabulary: Vocabulary, kind: str
) -> tuple[list[Lead], Sums, Sums] | None:
    """The rules, their sums and their targets' sums. None if there is no rule."""
    party, parts = checks.party, []
    blocks = cut_into_blocks(goals, vocabulary, checks.criteria.max_conditions)
    for number, (slots, depth) in enumerate(blocks):
        party.meter.progress = f"Block {number + 1} of {len(blocks)} of the search."
        block = Block(slots, goals, vocabulary, depth)
        parts.append(await _search_block(checks, local, block, kind))
    party.meter.progress = ""
    rules = [rule for part in parts for rule in part.rules]
    if not rules:
        return None

    sums, roots, scores = (Sums.joined(list(side)) for side in list(zip(*parts, strict=True))[1:])
    # Ranking only the rules keeps hidden the first conditions that led nowhere.
    by_goal = np.array(sorted(range(len(rules)), key=rules.__getitem__))
    sizes = np.array([len(list(run)) for _, run in groupby(sorted(rule.goal for rule in rules))])
    denominators, numerators = scores.at(by_goal)
    ranking = await open_ranking(
        party, numerators, denominators, checks.score_bits, sizes,
        kind, "which of two rules comes first",
    )  # fmt: skip
    order = by_goal[ranking]
    return [rules[i] for i in order], sums.at(order), roots.at(order)


async def _search_block(checks: Checks, local: LocalSums, block: Block, kind: str) -> _Found:
    party = checks.party

    def all_cells() -> list[Indices]:
        later = (side for n in range(2, block.depth + 1) for side in block.cells(n))
        return [*block.request.cells(block.roots), *block.request.cells(block.firsts), *later]

    shared = await share_cells(checks, local, block.request, await in_background(all_cells))
    roots, firsts, *tables = (Sums(*shared[i : i + 2]) for i in range(0, len(shared), 2))

    shortfalls = checks.shortfall(roots)[block.root_of_first]
    roots = roots.at(block.root_of_first)
    margins = checks.covers(firsts, roots, shortfalls), checks.gains(firsts, roots)
    is_first = party.as_integers(party.holds(*margins))
    numerators, denominators = checks.ratios(checks.scores(firsts, roots), firsts, is_first)

    own = block.first_of_slot
    roots, firsts = roots.at(own), firsts.at(own)
    needed = party.as_integers(party.holds(*checks.reaches_need(firsts, roots)))
    stages = [_Stage(firsts, needed, party.public([p[0] for _, p in block.slots], checks.bits))]
    if tables:
        in_pool = outranks(
            party,
            numerators,
            denominators,
            own[:, None],
            block.first_of_candidate,
            checks.score_bits,
        )
        stages += _extend(
            checks, block, tables, firsts, roots, shortfalls[own], party.as_integers(in_pool)
        )

    rules, chosen, sums = await _open_rules(checks, block, stages, roots, is_first[own], kind)
    return _Found(rules, sums, roots.at(chosen), Sums(denominators, numerators).at(own[chosen]))


def _extend(
    checks: Checks,
    block: Block,
    tables: list[Sums],
    firsts: Sums,
    roots: Sums,
    shortfalls: SecureArray,
    in_pool: SecureArray,
) -> list[_Stage]:
    """Add each slot's best candidate, length by length."""
    party, (slots, width) = checks.party, block.candidates.shape
    column = np.s_[:, None]
    roots, before, terms = roots.at(column), firsts, block.candidates.astype(object)
    trail = None  # marks the winners so far, among all the ways that the slot could have gone
    stages = []
    for length, table in enumerate(tables, start=2):
        sums = table.at(np.s_[:, 0]) if trail is None else _marked(party, trail, table)
        margins = checks.extends(sums, before.at(column), roots, length)
        verdicts = party.holds(checks.covers(sums, roots, shortfalls[column]), *margins)
        eligible = party.as_integers(verdicts) * in_pool
        marks = checks.best(checks.scores(sums, roots), sums, eligible, np.full(slots, width))
        before = _marked(party, marks, sums)
        stages.append(
            _Stage(
                before,
                party.linear(lambda m: m.sum(axis=1), marks, shape=(slots,)),
                party.linear(lambda m: (m * terms).sum(axis=1), marks, shape=(slots,)),
            )
        )
        if length < block.depth:
            trail = (
                marks if trail is None else (trail[..., None] * marks[column]).reshape(slots, -1)
            )
    return stages


def _marked(party: Party, marks: SecureArray, options: Sums) -> Sums:
    """For each slot, the sums at its mark along the second axis, or zeros."""
    slots, count, *rest = options.a.shape
    return Sums(
        *(
            party.quadratic(
                lambda m, side: m[:, None] @ side.reshape(slots, count, -1),
                marks,
                side,
                shape=(slots, *rest),
            )
            for side in options
        )
    )


async def _open_rules(
    checks: Checks, block: Block, stages: list[_Stage], roots: Sums, started: SecureArray, kind: str
) -> tuple[list[Lead], Indices, Sums]:
    """Choose each slot's best prefix. Returns the rules, their slots and their sums."""
    party, shape = checks.party, (len(block.slots), len(stages))
    a, b, exists, terms = (
        party.linear(lambda *columns: np.stack(columns, axis=1), *columns, shape=shape)
        for columns in zip(*((*stage.sums, *stage[1:]) for stage in stages), strict=True)
    )
    prefixes = Sums(a, b)
    brevities = np.array([brevity(length + 1) for length in range(len(stages))], object)
    scores = checks.scores(prefixes, roots.at(np.s_[:, None]), brevities)
    sizes = np.full(len(block.slots), len(stages))
    marks = checks.best(scores, prefixes, exists * started[:, None], sizes)
    about = "for each target term and first condition, the length of its rule, or 0"
    lengths = (await party.open(kind, about, checks.marked_place(marks, sizes))).astype(np.intp)

    # Only the terms within a rule are opened; the rest of its path stays secret.
    chosen = np.flatnonzero(lengths)
    within = (np.arange(len(stages)) < lengths[:, None]).nonzero()
    opened = iter(await party.open(kind, "the rules' conditions, by term number", terms[within]))
    rules = [
        Lead(block.slots[slot].goal, tuple(next(opened) for _ in range(lengths[slot])))
        for slot in chosen
    ]
    return rules, chosen, prefixes.at((chosen, lengths[chosen] - 1))
