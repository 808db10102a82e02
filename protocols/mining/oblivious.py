"""`reveal = "rules"`: the thesis's search with nothing to branch on.

Secret inputs: every site's local sums, for every path up to `max_conditions`. Output: the rules
in the method's order, with their sums still secret. Reveals: nothing else. A slot's winners stay
secret marks that select among the sums, and messages depend only on the study and the result.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hushrules.base.arrays import Indices
from hushrules.base.calculator import Calculator, Secret
from hushrules.base.errors import Refusal
from hushrules.mining.leads import Found, Goal, Lead, Sums
from hushrules.mining.thesis.checks import Checks
from hushrules.mining.thesis.criteria import brevity
from hushrules.mining.workload import goals_shape, workload
from hushrules.statistics.contests import eligible_only, mark_eligible_best, marked_place
from hushrules.statistics.joint import Joint
from hushrules.study.terms import Vocabulary
from protocols.mining.slots import Block, cut_into_blocks
from protocols.shares.contests import outranks

_AS_COLUMN = np.s_[:, None]  # lets a slot's one value meet each of its candidates


class _Stage(NamedTuple):
    """For each slot, its path at one length. All is 0 where the path ended earlier."""

    a: Secret
    b: Secret
    may_be_rule: Secret
    last_term: Secret


class _BlockRules(NamedTuple):
    """A block's rules, with the sums of each, of its first condition and of its target."""

    rules: list[Lead]
    sums: Sums
    firsts: Sums
    roots: Sums


async def search_obliviously(
    joint: Joint, checks: Checks, goals: Sequence[Goal], vocabulary: Vocabulary, kind: str
) -> Found:
    _refuse_if_too_large(goals, vocabulary, checks.criteria.max_conditions)
    calculator = joint.calculator
    nothing = calculator.public([], checks.bits)
    rules: list[Lead] = []
    sums = firsts = roots = Sums(nothing, nothing)
    blocks = cut_into_blocks(goals, vocabulary, checks.criteria.max_conditions)
    for number, (slots, depth) in enumerate(blocks):
        calculator.meter.progress = f"Block {number + 1} of {len(blocks)} of the search."
        block = Block(slots, goals, vocabulary, depth)
        found = await _search_block(joint, checks, block, kind)
        rules += found.rules
        sums = Sums.joined([sums, found.sums])
        firsts = Sums.joined([firsts, found.firsts])
        roots = Sums.joined([roots, found.roots])
    calculator.meter.progress = ""

    # Ranking only the rules keeps hidden the first conditions that led nowhere.
    by_goal = np.array(sorted(range(len(rules)), key=rules.__getitem__), np.intp)
    sizes = np.unique([rule.goal for rule in rules], return_counts=True)[1]
    scores = checks.scores(firsts, roots).at(by_goal)
    about = "which of two rules comes first"
    order = by_goal[await calculator.open_ranking(kind, about, scores, sizes)]
    return Found([rules[i] for i in order], sums.at(order), checks.bits)


def _refuse_if_too_large(goals: Sequence[Goal], vocabulary: Vocabulary, conditions: int) -> None:
    """The study's own targets were checked before the run; inference depends on who has what."""
    if not (cost := workload(goals_shape(goals, vocabulary), conditions)).fits:
        raise Refusal(
            f'Inferring the absent columns is too large for reveal = "rules": it takes {cost}. '
            'Lower max_conditions, or use absent_columns = "skip" or reveal = "decisions".'
        )


async def _search_block(joint: Joint, checks: Checks, block: Block, kind: str) -> _BlockRules:
    calculator, cells = joint.calculator, await joint.calculator.locally(block.cells)
    shared = await block.request.share(joint, cells, checks.criteria.spread, checks.bits)
    (roots, _), (firsts, spread), *tables = shared

    # Every term of the goals' pools: does it start a path, and with what score?
    roots = roots.at(block.root_of_first)
    margins = *checks.covers(firsts, spread, roots), checks.gains(firsts, roots)
    starts_path = calculator.as_integers(calculator.holds(*margins))
    scores = eligible_only(calculator, checks.scores(firsts, roots), starts_path)

    # From here on, only the block's own slots.
    own = block.first_of_slot
    roots, firsts = roots.at(own), firsts.at(own)
    reaches_need = calculator.as_integers(calculator.holds(*checks.reaches_need(firsts, roots)))
    first_terms = calculator.public([path[0] for _, path in block.slots], checks.bits)
    stages = [_Stage(firsts.a, firsts.b, reaches_need, first_terms)]
    if tables:
        # A path may use only the terms that its own first condition outranks.
        in_pool = outranks(calculator, scores, own[_AS_COLUMN], block.first_of_candidate)
        allowed = calculator.as_integers(in_pool)
        stages += _extend(checks, block, tables, firsts, roots, allowed)

    rules, chosen, sums = await _open_rules(checks, block, stages, roots, starts_path[own], kind)
    return _BlockRules(rules, sums, firsts.at(chosen), roots.at(chosen))


def _extend(
    checks: Checks,
    block: Block,
    tables: list[tuple[Sums, Secret]],
    before: Sums,
    roots: Sums,
    allowed: Secret,
) -> list[_Stage]:
    """Add each slot's best candidate, length by length."""
    calculator, (slots, width) = checks.calculator, block.candidates.shape
    roots, terms, sizes = (
        roots.at(_AS_COLUMN),
        block.candidates.astype(object),
        np.full(slots, width),
    )
    trail = None  # marks the winners so far, among all the ways that the slot could have gone
    stages = []
    for length, (table, spreads) in enumerate(tables, start=2):
        a, b, spread = (
            options[:, 0] if trail is None else _marked(calculator, trail, options)
            for options in (*table, spreads)
        )
        sums = Sums(a, b)
        covers = checks.covers(sums, spread, roots)
        extends = checks.extends(sums, before.at(_AS_COLUMN), roots, length)
        eligible = calculator.as_integers(calculator.holds(*covers, *extends)) * allowed
        marks = mark_eligible_best(calculator, checks.scores(sums, roots), eligible, sizes)
        before = Sums(_marked(calculator, marks, a), _marked(calculator, marks, b))
        has_winner = calculator.linear(lambda m: m.sum(axis=1), marks, shape=(slots,))
        winner = calculator.linear(lambda m: (m * terms).sum(axis=1), marks, shape=(slots,))
        stages.append(_Stage(before.a, before.b, has_winner, winner))
        if trail is None:
            trail = marks
        elif length < block.depth:
            trail = (trail[:, :, None] * marks[:, None, :]).reshape(slots, -1)
    return stages


def _marked(calculator: Calculator, marks: Secret, options: Secret) -> Secret:
    """For each slot, the options at its mark along the second axis, or zeros."""
    slots, count, *rest = options.shape
    return calculator.quadratic(
        lambda m, o: m[:, None] @ o.reshape(slots, count, -1), marks, options, shape=(slots, *rest)
    )


async def _open_rules(
    checks: Checks, block: Block, stages: list[_Stage], roots: Sums, started: Secret, kind: str
) -> tuple[list[Lead], Indices, Sums]:
    """Choose each slot's best prefix. Returns the rules, their slots and their sums."""
    calculator, shape = checks.calculator, (len(block.slots), len(stages))
    a, b, may_be_rule, terms = (
        calculator.linear(lambda *by_length: np.stack(by_length, axis=1), *field, shape=shape)
        for field in zip(*stages, strict=True)
    )
    prefixes, sizes = Sums(a, b), np.full(*shape)
    brevities = np.array([brevity(length + 1) for length in range(len(stages))], object)
    scores = checks.scores(prefixes, roots.at(_AS_COLUMN), brevities)
    marks = mark_eligible_best(calculator, scores, may_be_rule * started[_AS_COLUMN], sizes)
    about = "for each target term and first condition, the length of its rule, or 0"
    lengths = await calculator.open(kind, about, marked_place(calculator, marks, sizes))
    lengths = lengths.astype(np.intp)

    # Only the terms within a rule are opened; the rest of its path stays secret.
    chosen = np.flatnonzero(lengths)
    within = (np.arange(len(stages)) < lengths[_AS_COLUMN]).nonzero()
    about = "the rules' conditions, by term number"
    opened = iter(await calculator.open(kind, about, terms[within]))
    rules = [
        Lead(block.slots[slot].goal, tuple(next(opened) for _ in range(lengths[slot])))
        for slot in chosen
    ]
    return rules, chosen, prefixes.at((chosen, lengths[chosen] - 1))
