"""The whole job, from knots to rules, told once for the reference and for a joint run."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

from msgspec.structs import asdict, replace

from hushrules.base.meter import Meter
from hushrules.mining.filling import Task, choose_fillings, fill, plan_tasks
from hushrules.mining.knots import find_terms, well_known
from hushrules.mining.leads import Found, Goal
from hushrules.mining.publishing import publish
from hushrules.mining.thesis.checks import Checks
from hushrules.mining.thesis.criteria import Criteria
from hushrules.mining.thesis.search import search_adaptively
from hushrules.rules.result import Filling, GroupRules, Result, Settings
from hushrules.rules.rule import Rule
from hushrules.statistics.clear import finish
from hushrules.statistics.joint import COUNT_BITS, Joint
from hushrules.statistics.moments import open_means
from hushrules.statistics.site import Site
from hushrules.study.settings import Mining, Study
from hushrules.study.table import Table
from hushrules.study.terms import ColumnTerms, Vocabulary

Search = Callable[[Joint, Checks, Sequence[Goal], Vocabulary, str], Awaitable[Found]]


def mine_tables(study: Study, tables: Sequence[Table], meter: Meter | None = None) -> Result:
    """The reference: mine the sites' tables in the clear."""
    return finish(mine(study, Joint.pooled(tables, meter)))


async def mine(study: Study, joint: Joint, search: Search = search_adaptively) -> Result:
    """Secret inputs: the sites' tables. Output: the result. Reveals: see `mining_disclosure`."""
    total = await joint.sum(Site.rows, COUNT_BITS)
    (rows,) = await joint.calculator.open("rows", "the total number of rows", total)
    return await Miner(study, joint, rows, search).mine(await find_terms(study, joint, rows))


@dataclass
class Miner:
    study: Study
    joint: Joint
    rows: int
    search: Search = search_adaptively

    async def mine(self, columns: Mapping[str, ColumnTerms]) -> Result:
        study, vocabulary = self.study, Vocabulary(columns)
        fillings: list[Filling] = []
        group_rules: list[GroupRules] = []
        if study.mining.absent_columns == "infer":
            fillings, group_rules = await self._infer(vocabulary)
            self.joint = await self.joint.with_tables(lambda s: fill(s, fillings, vocabulary))

        goals = [
            Goal(target, vocabulary.beside(target, range(len(vocabulary))))
            for target in vocabulary.terms_of(study.targets)
        ]
        found = await self._find_rules(goals, vocabulary, study.mining, "rules")
        filled = {filling.column for filling in fillings}
        return Result(
            study=study.name,
            rows=self.rows,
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

    async def _infer(self, vocabulary: Vocabulary) -> tuple[list[Filling], list[GroupRules]]:
        study, joint, names = self.study, self.joint, list(self.study.columns)
        about = "for each party with a table, whether it has each column"
        has = await joint.calculator.open(
            "columns", about, await joint.each(lambda s: s.has(names), 2)
        )
        held = [frozenset[str]()] * (max(joint.holders) + 1)
        for holder, row in zip(joint.holders, has, strict=True):
            held[holder] = frozenset(compress(names, row))
        usable = [name for name, span in vocabulary.spans.items() if span]
        plan = plan_tasks(held, usable)
        lacking = {column for _, column in plan}
        numbers = [name for name in usable if name in lacking and study.columns[name].is_number]
        numbers = await well_known(joint, "means", numbers, self.rows, study.privacy.min_rows)
        means = dict(
            zip(numbers, await open_means(joint, "means", numbers, self.rows), strict=True)
        )

        tasks = list(dict.fromkeys(task for tasks in plan.values() for task in tasks))
        aims = [(task, target) for task in tasks for target in vocabulary.spans[task.column]]
        goals = [Goal(target, vocabulary.terms_of(task.given), task.group) for task, target in aims]
        settings = replace(study.mining, **asdict(study.inference))
        rules: dict[Task, list[Rule]] = {}
        for goal, rule in await self._find_rules(goals, vocabulary, settings, "inference"):
            rules.setdefault(aims[goal][0], []).append(rule)
        known = await joint.sum(
            lambda site: [site.known([t.column])[0] * (site.index in t.group) for t in rules],
            COUNT_BITS,
        )
        about = "each group's rows in which the column to infer is known"
        counts = await joint.calculator.open("inference", about, known)
        found = {
            task: GroupRules(*task, rows, tuple(rules[task]))
            for task, rows in zip(rules, counts, strict=True)
        }
        return choose_fillings(plan, found, means), list(found.values())

    async def _find_rules(
        self, goals: list[Goal], vocabulary: Vocabulary, settings: Mining, kind: str
    ) -> list[tuple[int, Rule]]:
        calculator, privacy = self.joint.calculator, self.study.privacy
        checks = Checks(calculator, Criteria.of(settings, privacy.min_rows), self.rows)
        found = await self.search(self.joint, checks, goals, vocabulary, kind)
        rules = await publish(calculator, kind, found, goals, vocabulary, privacy, self.rows)
        return [(lead.goal, rule) for lead, rule in zip(found.rules, rules, strict=True)]
