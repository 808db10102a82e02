"""One process's run from start to end: connect, agree, compute, confirm, leave."""

import asyncio
import hashlib
import signal
from collections.abc import Awaitable, Callable, Mapping
from contextlib import nullcontext
from math import inf
from typing import Any, TypeVar

from hushrules.base.errors import Refusal
from hushrules.base.meter import Meter
from hushrules.base.progress import hiding_progress
from hushrules.base.text import composed
from protocols.net.agreement import Occasion
from protocols.net.faults import Interrupted
from protocols.net.network import Network
from protocols.net.seat import FIRST_SITE, Seat
from protocols.shares.blocking import Driver
from protocols.shares.engines import ENGINES
from protocols.shares.follower import Follower
from protocols.shares.ledger import Ledger
from protocols.shares.party import Party
from protocols.shares.site_links import LinksToParties, LinksToSites

Loaded = TypeVar("Loaded")
T = TypeVar("T")

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def take_part(
    seat: Seat,
    terms: Mapping[str, str],
    openings: Mapping[str, str],
    meter: Meter,
    load: Callable[[], Loaded],
    compute: Callable[[Any, Loaded], Awaitable[tuple[T, str]]],
    engine: str = "default",
) -> T:
    """Run one joint computation. A process can do so once.

    No share is sent until all parties agree on `terms` and `engine`, and have finished `load`.
    `compute` gets a `Party`, or at a site a `Follower`, and may open only the kinds in `openings`.
    It returns this process's value, and a text that all then confirm they hold alike, along with
    the ledger's entries.
    """

    async def steps(role: Party | Follower, network: Network) -> T:
        loaded = loaded_early[0] if loaded_early else await role.locally(load)
        meter.reach("Done here, and waiting for the others.", 1)
        # A wait that may take hours has notices of its own.
        with hiding_progress() if seat.sites and seat.wait < inf else nullcontext():
            await _join(role, seat, network)
        meter.reach("")
        try:
            value, common = await compute(role, loaded)
        except Refusal:
            await network.confirm(b"refused")
            raise
        if isinstance(role, Party):
            await asyncio.gather(*role.runtime.under_way)
        held = composed(common + role.ledger.in_any_order())
        await network.confirm(hashlib.sha256(held.encode()).digest())
        return value

    async def supervise() -> T:
        role = _role(seat, Ledger(openings), meter, engine, driver)
        network = Network(meter, seat, {**terms, "the engine": engine})
        _route_failures(loop, network)
        work = loop.create_task(steps(role, network))
        ends: list[asyncio.Future[Any]] = [work, network.failure]
        await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        error = work.exception() if work.done() else network.failure.result()
        work.cancel()
        error = await network.leave(None if isinstance(error, Refusal) else error) or error
        if error:
            raise error
        return work.result()

    # A site dials once its table is read, so that a bad one costs those who wait nothing.
    loaded_early = [load()] if seat.is_site else []
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    driver = Driver(loop)
    outcome = loop.create_task(supervise())
    driver.drive(outcome)
    for number in _SIGNALS:
        signal.signal(number, signal.default_int_handler)
    return outcome.result()


def _role(
    seat: Seat, ledger: Ledger, meter: Meter, engine: str, driver: Driver
) -> Party | Follower:
    parties, sites = len(seat.parties), len(seat.sites)
    if not seat.is_site:
        return Party(ENGINES[engine](seat.index, parties, ledger, meter, driver), sites)
    follower = Follower(seat.index - FIRST_SITE, parties, sites, ledger, meter)
    follower.largest_radix = ENGINES[engine].largest_radix
    return follower


async def _join(role: Party | Follower, seat: Seat, network: Network) -> None:
    links = await network.connected()
    role.occasion = Occasion.of(network.hellos.values())
    if isinstance(role, Follower):
        role.links = LinksToParties(links, network.fault)
        return
    role.site_links = LinksToSites({site: links[site] for site in seat.sites})
    await role.runtime.attach({peer: links[peer] for peer in links if peer in seat.parties})


def _route_failures(loop: asyncio.AbstractEventLoop, network: Network) -> None:
    """Make signals and errors in any task end the run in good order."""

    def interrupt(*_: object) -> None:
        loop.call_soon_threadsafe(network.fail, Interrupted())

    def handle(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        # A broken connection is reported by its link, which knows whether it was a stray.
        error = context.get("exception")
        if error and ("in_protocol" in context or not isinstance(error, OSError)):
            network.fail(error)

    loop.set_exception_handler(handle)
    for number in _SIGNALS:
        signal.signal(number, interrupt)
