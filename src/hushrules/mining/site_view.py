"""The private view: how the joint rules fare in one site's rows, and what it finds alone."""

from collections.abc import Container, Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from hushrules.mining.job import Miner
from hushrules.mining.leads import Goal, Lead, SumRequest
from hushrules.mining.tested.significance import stratum_evidence
from hushrules.privacy.rounding import Step
from hushrules.rules.figures import Counts, rule_from, with_test_figures
from hushrules.rules.result import Result
from hushrules.rules.rule import Rule
from hushrules.rules.similarity import Difference, compare_rules
from hushrules.statistics.clear import finish
from hushrules.statistics.joint import Joint
from hushrules.statistics.site import Site
from hushrules.study.parts import Parts
from hushrules.study.settings import Study
from hushrules.study.terms import GRID, ONE_ROW, Vocabulary


class SiteView(NamedTuple):
    """Never leaves the site."""

    site: str
    joint: Result
    local: Result
    difference: Difference  # of the local rules, and the joint ones on columns with values here
    absent: tuple[str, ...]  # the columns that this site lacks, or has left wholly blank
    own: dict[Rule, Rule]  # each joint rule that can be judged here, with this site's figures
    unjudged: dict[Rule, str]  # each of the others, and why not

    @property
    def only_jointly(self) -> list[Rule]:
        return [rule for rule in self.difference.only_second if rule in self.own]


class _Sums(NamedTuple):
    """A site's sums for one rule, in the tested search's notation."""

    a: int
    b: int
    known: int
    b0: int
    excess: int
    variance: int


def site_view(site: str, study: Study, table: Parts, joint: Result) -> SiteView:
    """Work out each joint rule's figures on this site's real rows, and mine those alone."""
    alone = replace(study, mining=replace(study.mining, absent_columns="skip"))
    local = finish(
        Miner(alone, Joint.pooled([table]), Step(table.rows, table.rows)).mine(joint.columns, ())
    )
    here, names, privacy = Site(0, table), list(study.columns), study.privacy
    absent = tuple(name for name, known in zip(names, here.known(names), strict=True) if not known)
    own, unjudged = {}, {}
    for rule, sums in zip(joint.rules, _own_sums(here, joint), strict=True):
        if obstacle := _obstacle(rule, sums, absent, privacy.min_rows):
            unjudged[rule] = obstacle
        else:
            own[rule] = _with_own_figures(rule, sums, privacy.digits)
    recorded = [rule for rule in joint.rules if not _lacking(rule, absent)]
    difference = compare_rules(local.rules, recorded, study.comparison)
    return SiteView(site, joint, local, difference, absent, own, unjudged)


def _own_sums(site: Site, joint: Result) -> Iterator[_Sums]:
    if not joint.rules:
        return
    vocabulary = Vocabulary(joint.columns, hedged=True)
    number = {term: index for index, term in enumerate(vocabulary.terms)}
    # Goal i is term i. A column's last term holds wherever the column is known.
    request = SumRequest([Goal(term, ()) for term in range(len(vocabulary))], vocabulary)
    leads = [Lead(number[r.target], tuple(number[t] for t in r.conditions)) for r in joint.rules]
    known = [vocabulary.spans[name][-1] for name, _ in vocabulary.terms]
    knowing = [Lead(goal, tuple(sorted(known[term] for term in path))) for goal, path in leads]
    roots = [Lead(goal, ()) for goal, _ in leads]
    cells = np.concatenate([request.cells(some) for some in (knowing, leads, roots)])

    totals = np.zeros((len(_Sums._fields), len(leads)), np.int64)
    for table in site.by_stratum(vocabulary, request.weighings, joint.settings.mining.adjust):
        sums = table.reshape(-1)[cells]
        totals += np.concatenate([sums[2:], stratum_evidence(*sums[:4])[:2]])
    yield from map(_Sums._make, totals.T.tolist())


def _lacking(rule: Rule, absent: Container[str]) -> list[str]:
    return [name for name, _ in rule.terms if name in absent]


def _obstacle(rule: Rule, sums: _Sums, absent: Container[str], fewest: int) -> str | None:
    if lacking := _lacking(rule, absent):
        return f"this site has no values of {', '.join(lacking)}"
    if not sums.a:
        return "no row here meets the conditions and has the outcome's column"
    if sums.a < fewest * ONE_ROW:
        return f"fewer than {fewest:,} rows here meet the conditions"
    if sums.variance <= 0:
        return "the rows here do not differ in the outcome, or not in the conditions"
    return None


def _with_own_figures(rule: Rule, sums: _Sums, digits: int) -> Rule:
    a, b, known, b0, excess, _ = sums
    rows = (Fraction(max(total, 0), ONE_ROW) for total in (b, a - b, b0, known - b0))
    hits, misses, with_outcome, without = (Step(count, count) for count in rows)
    counts = Counts(hits, misses, with_outcome, without)
    own = rule_from(rule.conditions, rule.target, counts, digits)
    if not rule.is_tested:
        return own
    return with_test_figures(own, counts, Fraction(max(b - excess * GRID, 1), a), digits, (), False)
