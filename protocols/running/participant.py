"""One party's or site's process: read its table, take part in a job, and save."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from hushrules.base.errors import Refusal
from hushrules.base.meter import Meter
from hushrules.base.saving import Staging, write_new
from hushrules.privacy.history import ID_BITS, History, Review, Run, review
from hushrules.statistics.joint import Joint
from hushrules.statistics.site import Site
from hushrules.study.parts import Parts
from hushrules.study.table import Table
from protocols.net.seat import Seat, file_label
from protocols.running.arguments import TOO_FEW_HOLDERS, party_notice
from protocols.running.gate import pass_gate
from protocols.running.job import Context, Job, Outcome, Parcel
from protocols.running.session import take_part
from protocols.shares.follower import Follower
from protocols.shares.party import Party

T = TypeVar("T")


def run_party(
    job: Job[T], options: argparse.Namespace, seat: Seat, parcel: Parcel, done: Callable[[T], None]
) -> None:
    study, meter = parcel.study, Meter()

    history = History(options.key) if options.key else None
    earlier = history.runs() if history else []

    def load() -> tuple[Parts | None, Run | None]:
        table = parcel.read()
        for notice in table.notices if table else ():
            party_notice(notice)
        if table is None or history is None:
            return table, None
        history.append(b"")
        run = Run.of(job.name, study, table, options.key, options.approve or "")
        if seat.sites and study.privacy.min_rows and (reason := review(run, earlier).objection):
            party_notice(
                f"Private to this site: its history will refuse this run. {reason} To spare "
                'everyone the wait, stop now, and if the run is meant add --approve "REASON".'
            )
        return table, run

    async def compute(
        party: Party | Follower, loaded: tuple[Parts | None, Run | None]
    ) -> tuple[Outcome[T], str]:
        table, run = loaded
        about = "whether each party brings a table"
        brings = await party.announce("holders", about, table is not None, 2)
        party.holders = [n for n, has in enumerate([True] * party.sites + [*brings]) if has]
        if len(party.holders) < 2:
            raise Refusal(TOO_FEW_HOLDERS)
        joint = Joint(party, [Site(party.index, table or Table.empty(study))], party.holders)
        verdict = Review() if history else None
        if run:
            holders, number = tuple(seat.names[i] for i in party.holders), party.occasion.digest
            run = replace(run, holders=holders, id=int.from_bytes(number[: ID_BITS // 8]))
            verdict = review(run, earlier)
        try:
            await pass_gate(study, joint, job.rows_elsewhere * study.privacy.min_rows, verdict)
        except Refusal:
            if history and run and verdict and study.cohort and not verdict.objection:
                history.record(run.as_refused())
            raise
        if history and run:  # now, since a run that fails later may have opened much
            await party.locally(lambda: history.record(run))
        context = Context(seat, study, options, party, joint)
        outcome = await job.run(context)
        await party.close_ledger()
        ledger = {"ledger.jsonl": party.ledger.to_jsonl()} if context.saves_for_all else {}
        if options.out:
            await party.locally(lambda: staging.write(ledger | outcome.files))
        return outcome, outcome.common + party.ledger.to_jsonl()

    terms, openings = {"the job": job.module} | study.meaning(), job.disclosure(study).openings
    with Staging(options.out) as staging:
        outcome = take_part(seat, terms, openings, meter, load, compute, options.engine)
    done(outcome.value)
    outcome.afterwards()
    if options.cost:
        suffix = file_label(seat.index) if seat.is_site else seat.index
        write_new(Path(f"{options.cost}.{suffix}"), meter.to_json())


def only_connect(seat: Seat, parcel: Parcel, engine: str) -> None:
    async def nothing(party: object, loaded: None) -> tuple[None, str]:
        return None, ""

    terms = {"the job": "a connection test"} | parcel.study.meaning()
    take_part(seat, terms, {}, Meter(), lambda: None, nothing, engine)
