"""`reveal = "rules"`: the thesis's search, branching only on what its result will show.

Secret inputs: the sites' local sums. Output: the rules in the method's order, with their sums still
secret. Reveals: which first conditions have a rule, and after each further condition whether a
rule's published counts make it unbeatable. Both follow from the study and the result, and so do
all message sizes. A path's winners stay secret marks that select among the sums.
"""

from collections.abc import AsyncIterator, Iterator, Sequence
from itertools import count, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import Indices, Integers, bits_for, starts
from hushrules.base.calculator import Calculator, Margin, Secret
from hushrules.base.errors import Refusal
from hushrules.mining.leads import Found, Goal, Lead, Sums
from hushrules.mining.thesis.checks import Checks
from hushrules.mining.thesis.criteria import brevity
from hushrules.mining.thesis.unbeatable import corners
from hushrules.mining.workload import goals_shape, workload
from hushrules.statistics.contests import mark_eligible_best, marked_place
from hushrules.statistics.joint import Joint
from hushrules.study.terms import ONE_ROW, Vocabulary
from protocols.mining.firsts import Firsts, sum_by_fan
from protocols.mining.slots import Block, Fan, Slots, batches_of_slots

_AS_COLUMN = np.s_[:, None]  # lets a path's one value meet each of its prefixes


class _Prefixes(NamedTuple):
    """A row for each path and a column for each length. All is 0 where a path ended earlier."""

    a: Secret
    b: Secret
    may_be_rule: Secret
    last_term: Secret


class _Paths(NamedTuple):
    """A path for each fan of a block."""

    block: Block
    prefixes: _Prefixes
    winners: list[Secret]  # for each condition after the first, a mark among the candidates

    @property
    def length(self) -> int:
        return 1 + len(self.winners)

    def only(self, kept: NDArray[np.bool_]) -> "_Paths":
        fans, candidates = np.flatnonzero(kept), np.flatnonzero(kept[self.block.fan_of])
        prefixes = _Prefixes(*(field[fans] for field in self.prefixes))
        return _Paths(
            self.block.only(kept), prefixes, [marks[candidates] for marks in self.winners]
        )


async def search_obliviously(
    joint: Joint, checks: Checks, goals: Sequence[Goal], vocabulary: Vocabulary, kind: str
) -> Found:
    _refuse_if_too_large(goals, vocabulary, checks.criteria.max_conditions)
    nothing = joint.calculator.public([], checks.bits)
    rules: list[Lead] = []
    sums = [Sums(nothing, nothing)]
    for slots in batches_of_slots(goals, vocabulary):
        found = await _search(await Firsts.of(joint, checks, slots), kind)
        rules += found.rules
        sums.append(found.sums)
    joint.calculator.meter.reach("")
    return Found(rules, Sums.joined(sums), checks.bits)


def _refuse_if_too_large(goals: Sequence[Goal], vocabulary: Vocabulary, conditions: int) -> None:
    """The study's own targets were checked before the run; inference depends on who has what."""
    if not (cost := workload(goals_shape(goals, vocabulary), conditions)).fits:
        raise Refusal(
            'Inferring the absent columns is too large for reveal = "rules": it takes '
            f"{cost.against_limits()}. "
            'Lower max_conditions, or use absent_columns = "skip" or reveal = "decisions".'
        )


async def _search(firsts: Firsts, kind: str) -> Found:
    slots, ranked = firsts.slots, await firsts.open_rules(kind)
    # A path that cannot grow is its own rule. The others' entries are replaced.
    leads, sums = [slots.leads[slot] for slot in ranked], [firsts.sums.at(ranked)]
    place = {slot: index for index, slot in enumerate(ranked.tolist())}
    fans = _fans_of_rules(slots, ranked) if firsts.checks.criteria.max_conditions > 1 else ()
    for block in slots.blocks(fans):
        async for finished, found in _grow(firsts, block, kind):
            place.update(zip(finished.tolist(), count(len(leads))))
            leads += found.rules
            sums.append(found.sums)
    order = np.array(list(place.values()), np.intp)
    return Found([leads[i] for i in order], Sums.joined(sums).at(order), firsts.checks.bits)


def _fans_of_rules(slots: Slots, ranked: Indices) -> Iterator[Fan]:
    """Everyone knows that a path may not use the first conditions of the rules before it."""
    is_left = np.ones(len(slots.leads), bool)
    for slot, candidates in map(slots.fan, ranked):
        is_left[slot] = False
        yield Fan(slot, candidates[is_left[candidates]])


async def _grow(firsts: Firsts, block: Block, kind: str) -> AsyncIterator[tuple[Indices, Found]]:
    """Lengthen the paths until each one's rule is certain. Yields slots with their rules."""
    checks, own = firsts.checks, block.slots[_AS_COLUMN]
    terms = checks.calculator.public(firsts.slots.terms[own], checks.bits)
    paths = _Paths(block, _Prefixes(*firsts.sums.at(own), firsts.reaches_need[own], terms), [])
    while paths.block.fans:
        paths = await _extended(firsts, paths)
        best = _mark_best_prefixes(firsts, paths)
        longest = np.array([firsts.slots.longest_path(fan) for fan in paths.block.fans])
        is_done = np.minimum(longest, checks.criteria.max_conditions) == paths.length
        # So far that is public. A path that ran out of eligible candidates goes on, as zeros.
        if len(could_grow := np.flatnonzero(~is_done)):
            prefixes = paths.only(~is_done).prefixes
            is_done[could_grow] = await _open_unbeatable(checks, prefixes, best[could_grow], kind)
        if len(done := np.flatnonzero(is_done)):
            finished = paths.only(is_done)
            yield finished.block.slots, await _open_rules(firsts, finished, best[done], kind)
        paths = paths.only(~is_done)


async def _extended(firsts: Firsts, paths: _Paths) -> _Paths:
    """With each path's best eligible candidate as its next condition."""
    checks, calculator, block = firsts.checks, firsts.checks.calculator, paths.block
    sums, spread = await _candidates_sums(firsts, paths)
    before = Sums(paths.prefixes.a[:, -1], paths.prefixes.b[:, -1])
    eligible = firsts.eligible(block, sums, spread, before, paths.length + 1)
    scores = checks.scores(sums, firsts.roots.at(block.slot_of))
    marks = mark_eligible_best(calculator, scores, eligible, block.sizes)
    terms = firsts.slots.terms[block.candidates].astype(object)
    a, b = (_follow(calculator, block, marks, options) for options in sums)
    # An eligible candidate has reached the need, so a path that has a winner may be the rule.
    has_winner, term = (sum_by_fan(calculator, block, own) for own in (marks, marks * terms))
    last = _Prefixes(a, b, may_be_rule=has_winner, last_term=term)
    prefixes = (
        np.concatenate([earlier, new[_AS_COLUMN]], axis=1)
        for earlier, new in zip(paths.prefixes, last, strict=True)
    )
    return _Paths(block, _Prefixes(*prefixes), [*paths.winners, marks])


async def _candidates_sums(firsts: Firsts, paths: _Paths) -> tuple[Sums, Secret]:
    """The sums and the spread of each path with each of its candidates.

    No site knows the winners so far, so it shares its sums for all that they could have been.
    """
    calculator, length = firsts.checks.calculator, paths.length + 1
    parts, start = [], 0
    for part in firsts.slots.blocks(paths.block.fans, length):
        done, total = paths.block.fan_of[start], len(paths.block.fans)
        share = firsts.slots.share_of_search((1 + done / total) / 2)
        calculator.meter.reach(f"Condition {length}, path {done + 1:,} of {total:,}.", share)
        sums, spread = await firsts.share(part, length)
        tables, end = [*sums, spread], start + len(part.candidates)
        for axes_left, marks in zip(range(length - 2, 0, -1), paths.winners, strict=True):
            tables = [_follow(calculator, part, marks[start:end], t, axes_left) for t in tables]
        await calculator.settle(*tables)
        parts.append(tables)
        start = end
    a, b, spread = map(np.concatenate, zip(*parts, strict=True))
    return Sums(a, b), spread


def _follow(
    calculator: Calculator, block: Block, marks: Secret, tables: Secret, axes_left: int = 0
) -> Secret:
    """Of each fan's table, the row at its mark, or zeros. Tables and rows lie end to end.

    A table has 1 + `axes_left` axes, each as long as the fan has candidates.
    """
    rows = block.sizes**axes_left

    def follow(marks: Integers, tables: Integers) -> Integers:
        by_fan = (
            np.split(marks, starts(block.sizes)[1:]),
            np.split(tables, starts(block.sizes * rows)[1:]),
        )
        return np.concatenate([m @ t.reshape(len(m), -1) for m, t in zip(*by_fan, strict=True)])

    return calculator.quadratic(follow, marks, tables, shape=(int(rows.sum()),))


def _mark_best_prefixes(firsts: Firsts, paths: _Paths) -> Secret:
    checks, (a, b, may_be_rule, _) = firsts.checks, paths.prefixes
    brevities = np.array([brevity(length + 1) for length in range(paths.length)], object)
    scores = checks.scores(Sums(a, b), firsts.roots.at(paths.block.slots[_AS_COLUMN]), brevities)
    return mark_eligible_best(checks.calculator, scores, may_be_rule, np.full(*a.shape))


async def _open_unbeatable(
    checks: Checks, prefixes: _Prefixes, best: Secret, kind: str
) -> NDArray[np.bool_]:
    """Whether each path's best prefix lies inside one of the `corners`.

    If it does, it is the rule, and its published counts show as much. If not, either it is the
    rule and they show that, or the rule is longer than the path is now.
    """
    calculator, (paths, length) = checks.calculator, best.shape
    least_hits, misses_below = corners(checks.criteria, checks.rows, length)
    shape, bits = (paths, len(least_hits)), bits_for(checks.rows * ONE_ROW + 1)
    a, b = (
        calculator.quadratic(lambda m, s: (m * s).sum(axis=1), best, sums, shape=(paths, 1))
        for sums in (prefixes.a, prefixes.b)
    )
    hits = calculator.linear(lambda b: b - least_hits, b, shape=shape)
    misses = calculator.linear(
        lambda m, a, b: m @ misses_below - (a - b + 1), best, a, b, shape=shape
    )
    inside = calculator.as_integers(calculator.holds(Margin(hits, bits), Margin(misses, bits)))
    spare = calculator.linear(lambda i: i.sum(axis=1) - 1, inside, shape=(paths,))
    about = f"whether each rule's published counts rule out a condition {length + 1}"
    return await calculator.open(kind, about, calculator.holds(Margin(spare, bits_for(shape[1]))))


async def _open_rules(firsts: Firsts, paths: _Paths, best: Secret, kind: str) -> Found:
    calculator, (a, b, _, terms) = firsts.checks.calculator, paths.prefixes
    places = marked_place(calculator, best, np.full(*best.shape))
    lengths = (await calculator.open(kind, "the rules' lengths", places)).astype(np.intp)

    # Only the terms within a rule are opened; the rest of its path stays secret.
    within = (np.arange(paths.length) < lengths[_AS_COLUMN]).nonzero()
    about = "the rules' conditions, by term number"
    opened = iter(await calculator.open(kind, about, terms[within]))
    rules = [
        Lead(firsts.slots.leads[slot].goal, tuple(islice(opened, length)))
        for slot, length in zip(paths.block.slots, lengths, strict=True)
    ]
    return Found(rules, Sums(a, b).at((np.arange(len(rules)), lengths - 1)), firsts.checks.bits)
