"""One party's part in a mining run, and its private view afterwards."""

from functools import partial

import msgspec
from msgspec.structs import replace

from hushrules.base.saving import PrivateText, Staging, view_file
from hushrules.mining.job import mine
from hushrules.mining.site_view import site_view
from hushrules.mining.thesis.search import search_adaptively
from hushrules.privacy.statement import mining_disclosure
from hushrules.report import files, terminal
from hushrules.rules.result import Result
from hushrules.statistics.units import one_sided_notices
from protocols.mining.oblivious import search_obliviously
from protocols.running.arguments import party_notice
from protocols.running.job import Context, Outcome
from protocols.running.record import run_fields

SEARCHES = {"rules": search_obliviously, "decisions": search_adaptively}


async def mine_jointly(context: Context) -> Outcome[Result]:
    study, party = context.study, context.party
    result = await mine(study, context.joint, SEARCHES[study.privacy.reveal])
    party.meter.phase("reporting")
    result = replace(result, **run_fields(context, mining_disclosure(study)))
    return await party.locally(lambda: _outcome(context, result))


def _outcome(context: Context, result: Result) -> Outcome[Result]:
    saved = files.result_files(result) if context.options.out and context.saves_for_all else {}
    common = msgspec.json.encode(result).decode()
    return Outcome(result, common, saved, partial(_tell_site, context, result))


def _tell_site(context: Context, result: Result) -> None:
    for notice in one_sided_notices(context.study, context.joint.sites[0].table, result.columns):
        party_notice(f"Private to this site: {notice}")
    _show_site_view(context, result)


def _show_site_view(context: Context, result: Result) -> None:
    if not context.has_table:
        return
    seat, (site,), out = context.seat, context.joint.sites, context.options.out
    view = site_view(seat.name(seat.index), context.study, site.table, result)
    notice = terminal.view_summary(view)
    if out:
        from hushrules.report.pages import site_view_html

        with Staging(out) as staging:
            staging.write({view_file(context.label): PrivateText(site_view_html(view))})
        notice += f" See {out / view_file(context.label)}."
    elif context.options.index is not None:
        notice += "\n" + terminal.view_text(view).rstrip()
    party_notice(notice)
