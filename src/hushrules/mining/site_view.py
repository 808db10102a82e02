"""The private view: how one site's own rules differ from the joint ones."""

from typing import NamedTuple

from msgspec.structs import replace

from hushrules.mining.job import Miner
from hushrules.privacy.rounding import Step
from hushrules.rules.result import Result
from hushrules.rules.similarity import Difference, compare_rules
from hushrules.statistics.clear import finish
from hushrules.statistics.joint import Joint
from hushrules.study.settings import Study
from hushrules.study.table import Table


class SiteView(NamedTuple):
    """Never leaves the site. `difference.only_first` holds only here, `only_second` jointly."""

    site: str
    joint: Result
    local: Result
    difference: Difference
    absent: tuple[str, ...]  # joint rules on these columns cannot be judged here


def site_view(site: str, study: Study, table: Table, joint: Result) -> SiteView:
    """Mine this site's real rows with the joint knots, and compare."""
    alone = replace(study, mining=replace(study.mining, absent_columns="skip"))
    local = finish(
        Miner(alone, Joint.pooled([table]), Step(table.rows, table.rows)).mine(joint.columns, ())
    )
    difference = compare_rules(local.rules, joint.rules, study.comparison)
    absent = tuple(name for name in study.columns if name in table.absent)
    return SiteView(site, joint, local, difference, absent)
