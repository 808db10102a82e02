"""One party's part in a joint Table 1, and afterwards where its own rows stand out."""

from functools import partial

from msgspec.structs import replace

from hushrules.base.saving import PrivateText, Staging, standing_file
from hushrules.describing.job import describe
from hushrules.describing.standing import contrasts, standing_text
from hushrules.describing.statement import describing_disclosure
from hushrules.describing.table_one import TableOne
from hushrules.report.table_files import table_files
from protocols.running.arguments import party_notice
from protocols.running.job import Context, Outcome
from protocols.running.record import run_fields

_MOST_SHOWN = 10  # unless there is no file for the rest


async def describe_jointly(context: Context) -> Outcome[TableOne]:
    table = await describe(context.study, context.joint)
    context.party.meter.phase("reporting")
    table = replace(table, **run_fields(context, describing_disclosure(context.study)))
    return await context.party.locally(lambda: _outcome(context, table))


def _outcome(context: Context, table: TableOne) -> Outcome[TableOne]:
    saved = table_files(table) if context.options.out and context.saves_for_all else {}
    return Outcome(table, table.to_json(), saved, partial(_tell_site, context, table))


def _tell_site(context: Context, table: TableOne) -> None:
    if not context.has_table:
        return
    found, out = contrasts(context.study, context.joint.sites[0], table), context.options.out
    party_notice(f"Private to this site: {standing_text(found, _MOST_SHOWN if out else None)}")
    if out:
        text = PrivateText(f"Private to this site, do not share: {standing_text(found)}\n")
        with Staging(out) as staging:
            staging.write({standing_file(context.label): text})
