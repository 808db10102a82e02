"""The secure hub: answers the mining job's questions from this party's table and shares."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from hushrules.mining import filling as inference
from hushrules.mining.thesis.criteria import Criteria, Integers
from hushrules.mining.thesis.search import Goal, Lead, search
from hushrules.mining.thesis.workload import workload
from hushrules.rules.result import Filling
from hushrules.rules.rule import Figure
from hushrules.statistics import knots
from hushrules.statistics.path_sums import LocalSums
from hushrules.study.settings import Privacy
from hushrules.study.table import Table, is_known
from hushrules.study.terms import Vocabulary
from protocols import primitives
from protocols.mining.checks import Checks
from protocols.mining.decisions import SecureJudge
from protocols.mining.oblivious import search_obliviously
from protocols.net.faults import Refusal
from protocols.primitives import COUNT_BITS
from protocols.shares.arrays import SecureArray, bits_for
from protocols.shares.comparison import Margin
from protocols.shares.party import Party, in_background


class SecureHub:
    """Implements `mining.Hub`.

    Secret inputs: this party's table. Each method opens its answer and nothing else, except that
    `find_rules` also opens the search's decisions under `reveal = "decisions"`.
    """

    def __init__(self, party: Party, table: Table, privacy: Privacy) -> None:
        self._party = party
        self._table = table
        self._privacy = privacy
        self._rows = 0

    def _own_count(self, column: str) -> int:
        return int(is_known(self._table.columns[column]).sum())

    def _known_counts(self, columns: Sequence[str], bits: int) -> SecureArray:
        return self._party.sum([self._own_count(column) for column in columns], bits)

    async def count_rows(self) -> int:
        total = self._party.sum([self._table.rows], COUNT_BITS)
        (self._rows,) = await self._party.open("rows", "the total number of rows", total)
        return self._rows

    async def columns_held(self) -> list[frozenset[str]]:
        names = list(self._table.columns)
        own = [name not in self._table.absent for name in names]
        about = "for each party, whether it has each column"
        held = await self._party.announce("columns", about, own, 2)
        return [frozenset(names[index] for index in np.flatnonzero(row)) for row in held]

    async def well_known(self, columns: Sequence[str], kind: str) -> list[str]:
        if not columns:
            return []
        self._party.meter.phase("knots")
        needed = knots.known_needed(self._privacy.min_rows)
        bits = bits_for(self._rows + needed)
        enough = primitives.at_least(self._party, self._known_counts(columns, bits), needed, bits)
        about = f"whether enough values are known of {', '.join(columns)}"
        verdicts = await self._party.open(kind, about, enough)
        return [column for column, verdict in zip(columns, verdicts, strict=True) if verdict]

    async def percentiles(
        self, columns: Sequence[str], percents: Sequence[int], margin: int
    ) -> list[list[float]]:
        if not columns:
            return []
        own = [self._table.columns[column] for column in columns]
        found = await primitives.percentiles(
            self._party, own, percents, self._rows, "knots", margin
        )
        return [row.tolist() for row in found]

    async def means(self, columns: Sequence[str], kind: str) -> list[float]:
        """Searches for the rounded means, so that nothing finer is opened."""
        if not columns:
            return []
        party, lowest = self._party, 1 - knots.MEAN_INDEX_BOUND
        bits = bits_for(2 * self._rows * knots.MEAN_MAGNITUDE << knots.SUM_BITS)
        own = (values[is_known(values)] for values in map(self._table.columns.__getitem__, columns))
        totals = party.sum(await in_background(lambda: list(map(knots.exact_sum, own))), bits)
        counts = self._known_counts(columns, bits)

        def reached(guesses: Integers) -> Margin:
            least = np.frompyfunc(knots.mean_threshold, 1, 1)(guesses + lowest)
            margin = party.linear(
                lambda total, count: total[:, None] - count[:, None] * least,
                totals,
                counts,
                shape=guesses.shape,
            )
            return Margin(margin, bits)

        found = await primitives.open_largest(
            party, len(columns), 1 - 2 * lowest, reached, kind, "means", radix=32
        )
        return [float(knots.mean_at(index + lowest)) for index in found]

    async def count_known(self, tasks: Sequence[inference.Task]) -> list[int]:
        own = [self._own_count(task.column) * (self._party.index in task.group) for task in tasks]
        about = "each group's rows in which the column to infer is known"
        return list(await self._party.open("inference", about, self._party.sum(own, COUNT_BITS)))

    async def find_rules(
        self, goals: Sequence[Goal], vocabulary: Vocabulary, criteria: Criteria, kind: str
    ) -> list[tuple[Lead, list[Figure]]]:
        party = self._party
        party.meter.phase("sums")
        local = await in_background(lambda: LocalSums(self._table, vocabulary, party.index))
        checks = Checks(party, criteria, self._privacy, self._rows)
        if self._privacy.reveal == "decisions":
            judge = SecureJudge(checks, local, goals, vocabulary, kind)
            rules = await search(goals, vocabulary, criteria.max_conditions, judge)
            sums, roots = judge.sums(rules), judge.roots(rules)
        else:
            _refuse_if_too_large(goals, vocabulary, criteria.max_conditions)
            found = await search_obliviously(checks, local, goals, vocabulary, kind)
            if found is None:
                return []
            rules, sums, roots = found
        return (
            list(zip(rules, await checks.publish(sums, roots, kind), strict=True)) if rules else []
        )

    async def fill(self, fillings: Sequence[Filling], vocabulary: Vocabulary) -> None:
        self._table = await in_background(
            lambda: inference.fill(self._table, self._party.index, fillings, vocabulary)
        )


def _refuse_if_too_large(goals: Sequence[Goal], vocabulary: Vocabulary, conditions: int) -> None:
    """The study's own targets were checked before the run; inference depends on who has what."""
    pools = Counter(goal.pool for goal in goals)
    cost = workload(
        (
            (count, list(Counter(map(vocabulary.column, pool)).values()))
            for pool, count in pools.items()
        ),
        conditions,
    )
    if not cost.fits:
        raise Refusal(
            f'Inferring the absent columns is too large for reveal = "rules": it takes {cost}. '
            'Lower max_conditions, or use absent_columns = "skip" or reveal = "decisions".'
        )
