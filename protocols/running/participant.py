"""One party's process: read its table, take part in a job, and save."""

import argparse
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import TypeVar

from hushrules.base.errors import Refusal
from hushrules.base.meter import Meter
from hushrules.base.saving import Staging, write_new
from hushrules.statistics.joint import Joint
from hushrules.statistics.site import Site
from hushrules.study.table import Table
from protocols.net.seat import Seat
from protocols.running.arguments import TOO_FEW_HOLDERS, party_notice
from protocols.running.job import Context, Job, Outcome, Parcel
from protocols.running.launcher import launched_index
from protocols.running.session import take_part
from protocols.shares.party import Party

T = TypeVar("T")


def run_party(
    job: Job[T], options: argparse.Namespace, seat: Seat, parcel: Parcel, done: Callable[[T], None]
) -> None:
    study, meter = parcel.study, Meter()

    def load() -> Table | None:
        table = parcel.read()
        for notice in table.notices if table else ():
            party_notice(notice)
        return table

    async def compute(party: Party, table: Table | None) -> tuple[Outcome[T], str]:
        about = "whether each party brings a table"
        brings = await party.announce("holders", about, table is not None, 2)
        party.holders = [index for index in range(party.count) if brings[index]]
        if len(party.holders) < 2:
            raise Refusal(TOO_FEW_HOLDERS)
        joint = Joint(party, [Site(party.index, table or Table.empty(study))], party.holders)
        context = Context(seat, study, options, party, joint)
        outcome = await job.run(context)
        ledger = {"ledger.jsonl": party.ledger.to_jsonl()} if context.saves_for_all else {}
        if options.out:
            await party.locally(lambda: staging.write(ledger | outcome.files))
        return outcome, outcome.common

    terms, openings = {"the job": job.module} | study.meaning(), job.disclosure(study).openings
    with Staging(options.out) as staging, nullcontext() if launched_index() else meter.reporting():
        outcome = take_part(seat, terms, openings, meter, load, compute)
    done(outcome.value)
    outcome.afterwards()
    if options.cost:
        write_new(Path(f"{options.cost}.{seat.index}"), meter.to_json())


def only_connect(seat: Seat, parcel: Parcel) -> None:
    async def nothing(party: Party, loaded: None) -> tuple[None, str]:
        return None, ""

    terms = {"the job": "a connection test"} | parcel.study.meaning()
    take_part(seat, terms, {}, Meter(), lambda: None, nothing)
