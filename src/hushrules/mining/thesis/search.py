"""The adaptive search. It asks a judge for one batch of decisions at a time."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from hushrules.mining.leads import Choice, Found, Goal, Lead
from hushrules.mining.thesis.checks import Checks
from hushrules.mining.thesis.decisions import Judge
from hushrules.statistics.joint import Joint
from hushrules.study.terms import Vocabulary

Question = TypeVar("Question")
Answer = TypeVar("Answer")

# A depth is one batch unless it would hold more sums than this, which bounds memory.
_BATCH_SUMS = 250_000


async def search_adaptively(
    joint: Joint, checks: Checks, goals: Sequence[Goal], vocabulary: Vocabulary, kind: str
) -> Found:
    """The rules for all goals, in the method's order. All paths advance together."""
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
    choices = []
    for root, order in await ask(judge.first_conditions, roots):
        pool = list(root.candidates)
        for first in order:
            pool.remove(first)
            choices.append(Choice(root.goal, (first,), vocabulary.beside(first, pool)))

    paths = {(choice.goal, choice.path[0]): choice.path for choice in choices}
    for _ in range(checks.criteria.max_conditions - 1):
        # Coverage only falls along a path, so only the survivors of one depth go on to the next.
        choices = [
            Choice(
                choice.goal, (*choice.path, winner), vocabulary.beside(winner, choice.candidates)
            )
            for choice, winner in await ask(judge.winners, await covering(choices))
            if winner is not None
        ]
        paths.update({(choice.goal, choice.path[0]): choice.path for choice in choices})

    leads = [Lead(goal, path) for (goal, _), path in paths.items()]
    best = await ask(judge.best_prefixes, leads)
    rules = [Lead(goal, path[:length]) for (goal, path), length in best if length]
    return Found(rules, judge.sums(rules), checks.bits)
