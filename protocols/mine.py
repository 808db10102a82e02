"""`python -m protocols.mine`: mine fuzzy rules jointly, with no trusted hub."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from hushrules.base.errors import InputError
from hushrules.base.saving import RESULT_FILES, view_file
from hushrules.base.text import notify
from hushrules.mining.workload import study_workload, too_large
from hushrules.privacy.statement import mining_disclosure
from hushrules.study.settings import Study
from protocols.running.command import main
from protocols.running.job import Context, Job, Outcome

if TYPE_CHECKING:
    from hushrules.rules.result import Result

_LONG_RUN_COMPARISONS = 1_000_000


class MiningJob(Job["Result"]):
    name = "mine"
    module = "protocols.mine"
    disclosure = staticmethod(mining_disclosure)
    description = (
        "Mine fuzzy rules from several parties' tables without pooling them. "
        "With only -M3, it runs the bundled iris example."
    )

    def file_names(self, labels: Sequence[str]) -> list[str]:
        return [*reversed(RESULT_FILES), *map(view_file, labels)]

    def check(self, study: Study, options: argparse.Namespace) -> None:
        if problem := too_large(study):
            raise InputError(problem)
        cost = study_workload(study, study.targets, study.mining.max_conditions)
        if (
            study.mining.search == "thesis"
            and study.privacy.reveal == "rules"
            and cost.comparisons > _LONG_RUN_COMPARISONS
        ):
            notify(f"The search takes {cost}.")

    def value_type(self) -> "type[Result]":
        from hushrules.rules.result import Result

        return Result

    async def run(self, context: Context) -> "Outcome[Result]":
        from protocols.mining.run import mine_jointly

        return await mine_jointly(context)

    def show(self, values: "Sequence[Result]", study: Study, options: argparse.Namespace) -> None:
        from hushrules.report.terminal import show_result

        show_result(values[0], options.json)


if __name__ == "__main__":
    main(MiningJob())
