"""`python -m protocols.describe`: a cohort's joint Table 1."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from hushrules.base.saving import TABLE_FILES, print_result, standing_file
from hushrules.describing.statement import describing_disclosure
from hushrules.study.settings import Study
from protocols.running.command import main
from protocols.running.job import Context, Job, Outcome

if TYPE_CHECKING:
    from hushrules.describing.table_one import TableOne


class DescribingJob(Job["TableOne"]):
    name = "describe"
    module = "protocols.describe"
    disclosure = staticmethod(describing_disclosure)
    description = (
        "Describe several parties' rows without pooling them: each column's counts or "
        "percentiles, overall and by one target. With only -M3, it runs the bundled iris example."
    )

    def file_names(self, labels: Sequence[str]) -> list[str]:
        return [*reversed(TABLE_FILES), *map(standing_file, labels)]

    def check(self, study: Study, options: argparse.Namespace) -> None:
        """The limits on a study bound this job too."""

    def value_type(self) -> "type[TableOne]":
        from hushrules.describing.table_one import TableOne

        return TableOne

    async def run(self, context: Context) -> "Outcome[TableOne]":
        from protocols.describing.run import describe_jointly

        return await describe_jointly(context)

    def show(self, values: "Sequence[TableOne]", study: Study, options: argparse.Namespace) -> None:
        print_result(values[0].to_json() if options.json else str(values[0]))


if __name__ == "__main__":
    main(DescribingJob())
