"""The whole job, from knots to rules, told once for the reference and for a joint run."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import compress

from msgspec.structs import asdict, replace

from hushrules.base.meter import Meter
from hushrules.mining.filling import Task, choose_fillings, fill, plan_tasks
from hushrules.mining.hypotheses.evaluation import evaluate
from hushrules.mining.knots import find_means, find_terms, well_known
from hushrules.mining.leads import Found, Goal
from hushrules.mining.publishing import Published, publish, rule_ladder, spread_out
from hushrules.mining.tested.appraisal import appraise
from hushrules.mining.tested.scope import Scope
from hushrules.mining.tested.search import search_tested
from hushrules.mining.thesis.checks import Checks
from hushrules.mining.thesis.criteria import Criteria
from hushrules.mining.thesis.search import search_adaptively
from hushrules.privacy.rounding import Ladder, Step, step_factor
from hushrules.rules.result import Absence, Filling, GroupRules, Result, Settings, Waypoint
from hushrules.rules.rule import Rule
from hushrules.statistics.clear import finish
from hushrules.statistics.counts import open_counts, open_row_count
from hushrules.statistics.joint import COUNT_BITS, Joint
from hushrules.statistics.units import check_units
from hushrules.study.parts import Parts
from hushrules.study.question import cohort_texts
from hushrules.study.settings import Study
from hushrules.study.terms import ColumnTerms, Vocabulary

Search = Callable[[Joint, Checks, Sequence[Goal], Vocabulary, str], Awaitable[Found]]


def mine_tables(study: Study, tables: Sequence[Parts], meter: Meter | None = None) -> Result:
    """The reference: mine the sites' tables in the clear."""
    return finish(mine(study, Joint.pooled(tables, meter)))


async def mine(study: Study, joint: Joint, search: Search = search_adaptively) -> Result:
    """Secret inputs: the sites' tables. Output: the result. Reveals: see `mining_disclosure`."""
    rows = await open_row_count(joint, "the total number of rows", study.privacy)
    joint.calculator.meter.phase("knots")
    await check_units(study, joint, int(rows.high))
    return await Miner(study, joint, rows, search).mine(*await find_terms(study, joint, rows))


@dataclass
class Miner:
    study: Study
    joint: Joint
    rows: Step
    search: Search = search_adaptively  # the form that the thesis's search takes

    async def mine(self, columns: Mapping[str, ColumnTerms], left_out: Sequence[str]) -> Result:
        study, vocabulary, unfilled = self.study, Vocabulary(columns), self.joint
        fillings: list[Filling] = []
        group_rules: list[GroupRules] = []
        absences: list[Absence] = []
        if study.mining.absent_columns == "infer":
            held = await self._open_columns()
            fillings, group_rules = await self._infer(vocabulary, held)
            for party in self.joint.holders:
                if absent := tuple(name for name in columns if name not in held[party]):
                    absences.append(Absence(party, absent))
            self.joint = await self.joint.with_tables(lambda s: fill(s, fillings, vocabulary))

        if study.mining.search == "tested":
            vocabulary = Vocabulary(columns, hedged=True)
        targets = [] if study.mining.search == "none" else vocabulary.outcomes(study)
        kept = await spread_out(self.joint, targets, vocabulary, study.privacy)
        published, steps = await self._find_rules(vocabulary, kept, left_out)
        findings = await evaluate(study, unfilled, columns, int(self.rows.high), published.rules)
        filled = {filling.column for filling in fillings}
        return Result(
            study=study.name,
            date=datetime.now(UTC).date(),
            cohort=cohort_texts(study),
            rows=int(self.rows.low),
            step_factor=published.ladder.stride if study.privacy.min_rows else 1,
            columns=vocabulary.columns,
            hypotheses=findings,
            rules=tuple(published.rules),
            steps=tuple(steps),
            outcomes=tuple(published.outcomes.values()),
            left_out_columns=tuple(name for name in left_out if name not in filled),
            left_out_outcomes=tuple(vocabulary.terms[t] for t in sorted({*targets} - {*kept})),
            absences=tuple(absences),
            inferred_columns=tuple(name for name in columns if name in filled),
            fillings=tuple(fillings),
            group_rules=tuple(group_rules),
            settings=Settings(
                study.targets, study.mining, study.inference, study.comparison, study.privacy
            ),
            fingerprint=study.fingerprint(),
        )

    async def _find_rules(
        self, vocabulary: Vocabulary, targets: Sequence[int], left_out: Sequence[str]
    ) -> tuple[Published, list[Waypoint]]:
        study, joint, sites = self.study, self.joint, len(self.joint.holders)
        if study.mining.search == "none":
            return Published({}, [], [], Ladder.of_counts(study.privacy)), []
        if study.mining.search == "tested":
            most, beside_counts = int(self.rows.high), bool(study.hypotheses)
            scope = Scope(study, vocabulary, targets, left_out, most, sites, beside_counts)
            finds = await search_tested(joint, scope)
            return await appraise(joint, scope, finds, study, self.rows)
        goals = [Goal(t, vocabulary.beside(t, range(len(vocabulary)))) for t in targets]
        widest = step_factor(study.target_columns, study.columns, is_lopsided=True)
        criteria = Criteria.of(study.mining, study.privacy, sites, widest)
        found = await self._search(goals, vocabulary, criteria, "rules")
        ladder = await rule_ladder(joint, study, found.rules, goals, vocabulary)
        return await self._publish(found, dict(enumerate(goals)), vocabulary, ladder, "rules"), []

    async def _open_columns(self) -> list[frozenset[str]]:
        """The columns that each party has."""
        joint, names = self.joint, list(self.study.columns)
        about = "for each party with a table, whether it has each column"
        has = await joint.calculator.open(
            "columns", about, await joint.each(lambda s: s.has(names), 2)
        )
        held = [frozenset[str]()] * (max(joint.holders) + 1)
        for holder, row in zip(joint.holders, has, strict=True):
            held[holder] = frozenset(compress(names, row))
        return held

    async def _infer(
        self, vocabulary: Vocabulary, held: Sequence[frozenset[str]]
    ) -> tuple[list[Filling], list[GroupRules]]:
        study, joint = self.study, self.joint
        usable = [name for name, span in vocabulary.spans.items() if span]
        plan = plan_tasks(held, usable)
        lacking = {column for _, column in plan}
        numbers = [name for name in usable if name in lacking and study.columns[name].is_number]
        numbers = await well_known(joint, "means", numbers, numbers, self.rows, study.privacy)
        means = await find_means(joint, "means", numbers, self.rows, study.privacy)

        tasks = list(dict.fromkeys(task for tasks in plan.values() for task in tasks))
        aims = [(task, target) for task in tasks for target in vocabulary.spans[task.column]]
        goals = [Goal(target, vocabulary.terms_of(task.given), task.group) for task, target in aims]
        settings = replace(study.mining, **asdict(study.inference))
        # A group may be a single party, so its rules need `min_rows` rows but no spread.
        criteria = Criteria.of(settings, study.privacy, 1)
        found = await self._search(goals, vocabulary, criteria, "inference")
        fruitful = {goal: goals[goal] for goal, _ in found.rules}
        published = await self._publish(found, fruitful, vocabulary, criteria.ladder, "inference")
        rules: dict[Task, list[Rule]] = {}
        for (goal, _), rule in zip(found.rules, published.rules, strict=True):
            rules.setdefault(aims[goal][0], []).append(rule)
        groups = {
            task: GroupRules(
                *(*task, rows, tuple(rules[task])),
                tuple(count for goal, count in published.outcomes.items() if aims[goal][0] == task),
            )
            for task, rows in zip(rules, await self._group_rows(list(rules)), strict=True)
        }
        return choose_fillings(plan, groups, means), list(groups.values())

    async def _group_rows(self, tasks: Sequence[Task]) -> list[int]:
        known = await self.joint.sum(
            lambda site: [site.known([t.column])[0] * (site.index in t.group) for t in tasks],
            COUNT_BITS,
        )
        about = "each group's rows in which the column to infer is known"
        ladder, most = Ladder.of_counts(self.study.privacy), int(self.rows.high)
        steps = await open_counts(self.joint.calculator, "inference", about, known, ladder, most)
        return [int(step.low) for step in steps]

    async def _search(
        self, goals: list[Goal], vocabulary: Vocabulary, criteria: Criteria, kind: str
    ) -> Found:
        checks = Checks(self.joint.calculator, criteria, int(self.rows.high))
        return await self.search(self.joint, checks, goals, vocabulary, kind)

    async def _publish(
        self,
        found: Found,
        goals: dict[int, Goal],
        vocabulary: Vocabulary,
        ladder: Ladder,
        kind: str,
    ) -> Published:
        digits = self.study.privacy.digits
        return await publish(self.joint, kind, found, goals, vocabulary, ladder, digits, self.rows)
