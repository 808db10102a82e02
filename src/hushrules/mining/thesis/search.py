"""The adaptive search. It asks a judge for one batch of decisions at a time."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from hushrules.base.errors import Refusal
from hushrules.mining.leads import Choice, Found, Goal, Lead
from hushrules.mining.thesis.checks import Checks
from hushrules.mining.thesis.decisions import Judge
from hushrules.mining.workload import clear_workload, goals_shape
from hushrules.statistics.joint import Joint
from hushrules.study.terms import Vocabulary

Question = TypeVar("Question")
Answer = TypeVar("Answer")

# All paths are one batch unless a depth would hold more sums than this, which bounds memory.
_BATCH_SUMS = 250_000


def _first_choices(
    orders: Iterable[tuple[Choice, list[int]]], vocabulary: Vocabulary, depth: int
) -> Iterator[Choice]:
    """Each first condition, with the terms that have not yet been one as its candidates."""
    for root, order in orders:
        pool = list(root.candidates) if depth > 1 else []
        for first in order:
            pool = [term for term in pool if term != first]
            yield Choice(root.goal, (first,), vocabulary.beside(first, pool))


async def search_adaptively(
    joint: Joint, checks: Checks, goals: Sequence[Goal], vocabulary: Vocabulary, kind: str
) -> Found:
    """The rules for all goals, in the method's order. A batch's paths advance together."""
    depth = checks.criteria.max_conditions
    # The study's own targets were checked before the run; inference depends on who has what.
    if not (cost := clear_workload(goals_shape(goals, vocabulary), depth)).fits:
        raise Refusal(
            f"Inferring the absent columns is too large: it takes {cost.against_limits()}. "
            'Use fewer columns, or absent_columns = "skip".'
        )
    judge = Judge(joint, checks, goals, vocabulary, kind)
    batch = max(_BATCH_SUMS // (len(vocabulary) + 1), 1)

    async def ask(
        decide: Callable[[Sequence[Question]], Awaitable[list[Answer]]], questions: list[Question]
    ) -> list[tuple[Question, Answer]]:
        answers = []
        for start in range(0, len(questions), batch):
            answers += await decide(questions[start : start + batch])
        return list(zip(questions, answers, strict=True))

    async def covering(choices: list[Choice]) -> list[Choice]:
        survivors = await ask(judge.covering, [choice for choice in choices if choice.candidates])
        return [choice._replace(candidates=terms) for choice, terms in survivors if terms]

    roots = await covering([Choice(index, (), goal.pool) for index, goal in enumerate(goals)])
    starts = _first_choices(await ask(judge.first_conditions, roots), vocabulary, depth)
    leads: list[Lead] = []
    while choices := list(islice(starts, batch)):
        paths, kept = {(choice.goal, choice.path[0]): choice.path for choice in choices}, judge.kept
        for _ in range(depth - 1):
            # A candidate's b only falls as the path before it grows, so only survivors go on.
            choices = [
                Choice(
                    choice.goal,
                    (*choice.path, winner),
                    vocabulary.beside(winner, choice.candidates),
                )
                for choice, winner in await ask(judge.winners, await covering(choices))
                if winner is not None
            ]
            paths.update({(choice.goal, choice.path[0]): choice.path for choice in choices})
        ended = [Lead(goal, path) for (goal, _), path in paths.items()]
        judge.forget(kept, but=[prefix for lead in ended for prefix in lead.prefixes()[1:]])
        leads += ended

    best = await ask(judge.best_prefixes, leads)
    rules = [Lead(goal, path[:length]) for (goal, path), length in best if length]
    return Found(rules, judge.sums(rules), checks.bits)
