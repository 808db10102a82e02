"""`python -m protocols.mine`: mine fuzzy rules jointly, with no trusted hub."""

import argparse
import dataclasses
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from hushrules.base.errors import InputError
from hushrules.base.saving import PRIVATE_FOLDER, RESULT_FILES, Staging
from hushrules.base.text import notify
from hushrules.mining.thesis.workload import study_workload, too_large
from hushrules.privacy.statement import Disclosure, mining_disclosure, privacy_statement
from hushrules.study.settings import Study
from protocols.running.arguments import party_notice
from protocols.running.command import Job, Outcome, Site, main

if TYPE_CHECKING:
    from hushrules.rules.result import Result
    from protocols.shares.party import Party

_LONG_RUN_SUMS = 2_000_000


def _view_name(party: int) -> str:
    return f"{PRIVATE_FOLDER}/site-view-party{party}.html"


class MiningJob(Job):
    module = "protocols.mine"
    description = (
        "Mine fuzzy rules from several parties' tables without pooling them. "
        "With only -M3, it runs the bundled iris example."
    )

    def file_names(self, parties: Sequence[int]) -> list[str]:
        return [*reversed(RESULT_FILES), *map(_view_name, parties)]

    def check(self, study: Study, options: argparse.Namespace) -> None:
        if problem := too_large(study):
            raise InputError(problem)
        cost = study_workload(study, study.targets, study.mining.max_conditions)
        if study.privacy.reveal == "rules" and cost.sums > _LONG_RUN_SUMS:
            notify(f"The search takes {cost}.")

    def disclosure(self, study: Study) -> Disclosure:
        return mining_disclosure(study)

    async def run(self, party: "Party", site: Site) -> Outcome:
        from hushrules.mining.job import mine
        from hushrules.rules.result import JointRun
        from protocols.mining.hub import SecureHub
        from protocols.net.agreement import VERSIONS
        from protocols.shares.party import in_background

        study, names = site.study, site.seat.names
        result = await mine(study, SecureHub(party, site.table, study.privacy))
        statement = privacy_statement(self.disclosure(study), party.count, names)
        joint_run = JointRun(party.count, tuple(party.holders), names, statement)
        party.meter.phase("reporting")
        result = replace(result, joint_run=joint_run, versions=result.versions | VERSIONS)
        return await in_background(lambda: _outcome(site, result))


def _outcome(site: Site, result: "Result") -> Outcome:
    from hushrules.report import terminal as render

    outcome = Outcome(result.to_json(), afterwards=partial(_show_site_view, site, result))
    if not site.speaks_for_all:
        return outcome
    return dataclasses.replace(
        outcome,
        printed=outcome.common if site.options.json else render.rule_table(result),
        notice="" if result.rules else render.no_rules_hint(result),
        files=render.result_files(result) if site.options.out else {},
    )


def _show_site_view(site: Site, result: "Result") -> None:
    from hushrules.mining.site_view import site_view
    from hushrules.report import terminal as render

    if not site.has_table:
        return
    view = site_view(site.seat.name(site.seat.index), site.study, site.table, result)
    notice, out, name = render.view_summary(view), site.options.out, _view_name(site.seat.index)
    if out:
        from hushrules.report.pages import site_view_html

        with Staging(out) as staging:
            staging.write({name: site_view_html(view)})
        notice += f" See {out / name}."
    elif site.options.index is not None:
        notice += "\n" + render.difference_text(view.difference, "here", "jointly").rstrip()
    party_notice(notice)


if __name__ == "__main__":
    main(MiningJob())
