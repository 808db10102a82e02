"""Columns that a party lacks: which groups mine rules for them, and how they are filled."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

from hushrules.rules.prediction import answer
from hushrules.rules.result import Filling, GroupRules
from hushrules.rules.rule import Rule
from hushrules.statistics.site import Site
from hushrules.study.parts import Parts
from hushrules.study.settings import exact
from hushrules.study.table import Table
from hushrules.study.terms import Vocabulary


class Task(NamedTuple):
    """Mine rules for `column` from the `given` columns, on the rows of the parties in `group`."""

    column: str
    group: tuple[int, ...]
    given: tuple[str, ...]


Plan = dict[tuple[int, str], list[Task]]  # by party and the column that it lacks


def plan_tasks(held: Sequence[frozenset[str]], columns: Sequence[str]) -> Plan:
    """The tasks for each of `columns` that a party with a table lacks, groups in party order."""
    plan = {}
    for party, own in enumerate(held):
        for column in (name for name in columns if own and name not in own):
            donors = [other for other, theirs in enumerate(held) if column in theirs]
            # A group's largest column set is what its members all share with this party.
            shared: set[frozenset[str]] = set()
            for donor in donors:
                common = own.intersection(held[donor], columns)
                shared |= {common} | {common & earlier for earlier in shared}
            plan[party, column] = sorted(
                Task(
                    column,
                    tuple(donor for donor in donors if given <= held[donor]),
                    tuple(name for name in columns if name in given),
                )
                for given in shared
                if given
            )
    return plan


def choose_fillings(
    plan: Plan, found: Mapping[Task, GroupRules], means: Mapping[str, float]
) -> list[Filling]:
    """Of rules that differ only in their figures, keep the one with the most evidence."""
    fillings = []
    for (party, column), tasks in plan.items():
        best: dict[object, tuple[Fraction, Rule]] = {}
        for group in (found[task] for task in tasks if task in found):
            for rule in group.rules:
                key, evidence = (
                    (frozenset(rule.conditions), rule.target),
                    exact(rule.p) * group.rows,
                )
                if key not in best or evidence > best[key][0]:
                    best[key] = evidence, rule
        rules = tuple(rule for _, rule in best.values())
        if rules or column in means:
            fillings.append(Filling(party, column, rules, means.get(column)))
    return fillings


def fill(site: Site, fillings: Sequence[Filling], vocabulary: Vocabulary) -> Parts:
    """This site's table with its absent columns filled, each from its real columns alone."""
    own = [filling for filling in fillings if filling.party == site.index]
    return site.table.changed(partial(_filled, own, vocabulary)) if own else site.table


def _filled(fillings: Sequence[Filling], vocabulary: Vocabulary, part: Table) -> Table:
    columns = dict(part.columns)
    for filling in fillings:
        values, _ = answer(filling.rules, filling.column, vocabulary.columns, part)
        if filling.mean is not None:
            values = np.where(np.isnan(values), filling.mean, values)
        columns[filling.column] = values
    return replace(part, columns=columns)
