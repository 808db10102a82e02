"""The whole job, from knots to rules, told once for the cleartext and the secure hub."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from msgspec.structs import asdict, replace

from hushrules.mining.filling import Task, choose_fillings, plan_tasks
from hushrules.mining.thesis.criteria import Criteria
from hushrules.mining.thesis.search import Goal, Lead
from hushrules.rules.result import Filling, GroupRules, Result, Settings
from hushrules.rules.rule import Figure, Rule
from hushrules.statistics.knots import PERCENTILES, knots_from, rank_margin
from hushrules.study.settings import Study
from hushrules.study.terms import ColumnTerms, Vocabulary, column_terms


class Hub(Protocol):
    """Answers questions about all parties' rows together.

    `kind` is what the answer counts as in the study's privacy statement.
    """

    async def count_rows(self) -> int: ...

    async def columns_held(self) -> list[frozenset[str]]:
        """The columns that each party has."""

    async def well_known(self, columns: Sequence[str], kind: str) -> list[str]:
        """Those of the number columns that have enough known values to be described."""

    async def percentiles(
        self, columns: Sequence[str], percents: Sequence[int], margin: int
    ) -> list[list[float]]: ...

    async def means(self, columns: Sequence[str], kind: str) -> list[float]: ...

    async def count_known(self, tasks: Sequence[Task]) -> list[int]:
        """For each task, the rows of its group in which its column is known."""

    async def find_rules(
        self, goals: Sequence[Goal], vocabulary: Vocabulary, criteria: Criteria, kind: str
    ) -> list[tuple[Lead, list[Figure]]]:
        """The rules in the method's order, each with its P, C and base."""

    async def fill(self, fillings: Sequence[Filling], vocabulary: Vocabulary) -> None:
        """Have each party fill in the columns that it lacks."""


async def mine(study: Study, hub: Hub) -> Result:
    rows = await hub.count_rows()
    return await mine_with_terms(study, hub, rows, await _find_terms(study, hub))


async def mine_with_terms(
    study: Study, hub: Hub, rows: int, columns: Mapping[str, ColumnTerms]
) -> Result:
    vocabulary = Vocabulary(columns)
    fillings: list[Filling] = []
    group_rules: list[GroupRules] = []
    if study.mining.absent_columns == "infer":
        fillings, group_rules = await _infer(study, hub, vocabulary)
        await hub.fill(fillings, vocabulary)

    goals = [
        Goal(target, vocabulary.beside(target, range(len(vocabulary))))
        for target in vocabulary.terms_of(study.targets)
    ]
    criteria = Criteria.of(study.mining, study.privacy.min_rows)
    found = await _find_rules(study, hub, goals, vocabulary, criteria, "rules")
    filled = {filling.column for filling in fillings}
    return Result(
        study=study.name,
        rows=rows,
        columns=vocabulary.columns,
        rules=tuple(rule for _, rule in found),
        inferred_columns=tuple(name for name in columns if name in filled),
        fillings=tuple(fillings),
        group_rules=tuple(group_rules),
        settings=Settings(
            study.targets, study.mining, study.inference, study.comparison, study.privacy
        ),
        fingerprint=study.fingerprint(),
    )


async def _find_terms(study: Study, hub: Hub) -> dict[str, ColumnTerms]:
    partition = study.mining.partition
    names = await hub.well_known(study.columns_without_knots, "knots")
    margin = rank_margin(partition, study.privacy.min_rows)
    percentiles = await hub.percentiles(names, PERCENTILES[partition], margin)
    means = await hub.means(names, "knots") if partition == "mean" else [None] * len(names)
    knots = {
        name: knots_from(partition, values, mean)
        for name, values, mean in zip(names, percentiles, means, strict=True)
    }
    return column_terms(study, knots)


async def _infer(
    study: Study, hub: Hub, vocabulary: Vocabulary
) -> tuple[list[Filling], list[GroupRules]]:
    usable = [name for name, span in vocabulary.spans.items() if span]
    plan = plan_tasks(await hub.columns_held(), usable)
    lacking = {column for _, column in plan}
    numbers = [name for name in usable if name in lacking and study.columns[name].is_number]
    numbers = await hub.well_known(numbers, "means")
    means = dict(zip(numbers, await hub.means(numbers, "means"), strict=True))

    tasks = list(dict.fromkeys(task for tasks in plan.values() for task in tasks))
    aims = [(task, target) for task in tasks for target in vocabulary.spans[task.column]]
    goals = [Goal(target, vocabulary.terms_of(task.given), task.group) for task, target in aims]
    criteria = Criteria.of(replace(study.mining, **asdict(study.inference)), study.privacy.min_rows)
    rules: dict[Task, list[Rule]] = {}
    for goal, rule in await _find_rules(study, hub, goals, vocabulary, criteria, "inference"):
        rules.setdefault(aims[goal][0], []).append(rule)
    found = {
        task: GroupRules(*task, rows, tuple(rules[task]))
        for task, rows in zip(rules, await hub.count_known(list(rules)), strict=True)
    }
    return choose_fillings(plan, found, means), list(found.values())


async def _find_rules(
    study: Study, hub: Hub, goals: list[Goal], vocabulary: Vocabulary, criteria: Criteria, kind: str
) -> list[tuple[int, Rule]]:
    terms, digits = vocabulary.terms, study.privacy.digits
    return [
        (goal, Rule.of(tuple(terms[i] for i in path), terms[goals[goal].target], figures, digits))
        for (goal, path), figures in await hub.find_rules(goals, vocabulary, criteria, kind)
    ]
