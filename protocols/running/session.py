"""One party's run from start to end: connect, agree, compute, confirm, leave."""

import asyncio
import hashlib
import signal
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

from hushrules.base.errors import Refusal
from hushrules.base.meter import Meter
from hushrules.base.text import composed
from protocols.net.agreement import Occasion
from protocols.net.faults import Interrupted
from protocols.net.network import Network
from protocols.net.seat import Seat
from protocols.shares.blocking import Driver
from protocols.shares.engines import ENGINES, Engine
from protocols.shares.ledger import Ledger
from protocols.shares.party import Party

Loaded = TypeVar("Loaded")
T = TypeVar("T")

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def take_part(
    seat: Seat,
    terms: Mapping[str, str],
    openings: Mapping[str, str],
    meter: Meter,
    load: Callable[[], Loaded],
    compute: Callable[[Party, Loaded], Awaitable[tuple[T, str]]],
    engine: str = "default",
) -> T:
    """Run one joint computation. A process can do so once.

    No share is sent until all parties agree on `terms` and `engine`, and have finished `load`.
    `compute` may open only the kinds in `openings`. It returns this party's value, and a text
    that all parties then confirm they hold alike, along with the ledger's entries.
    """

    async def steps(runtime: Engine, network: Network) -> T:
        party = Party(runtime)
        loaded = await party.locally(load)
        meter.progress = "Done here, and waiting for the other parties."
        await runtime.attach(await network.connected())
        party.occasion = Occasion.of(network.hellos)
        meter.progress = ""
        try:
            value, common = await compute(party, loaded)
        except Refusal:
            await network.confirm(b"refused")
            raise
        await asyncio.gather(*runtime.under_way)
        held = composed(common + runtime.ledger.in_any_order())
        await network.confirm(hashlib.sha256(held.encode()).digest())
        return value

    async def supervise() -> T:
        runtime = ENGINES[engine](seat.index, len(seat.addresses), Ledger(openings), meter, driver)
        network = Network(meter, seat, {**terms, "the engine": engine})
        _route_failures(loop, network)
        work = loop.create_task(steps(runtime, network))
        ends: list[asyncio.Future[Any]] = [work, network.failure]
        await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        error = work.exception() if work.done() else network.failure.result()
        work.cancel()
        error = await network.leave(None if isinstance(error, Refusal) else error) or error
        if error:
            raise error
        return work.result()

    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    driver = Driver(loop)
    outcome = loop.create_task(supervise())
    driver.drive(outcome)
    for number in _SIGNALS:
        signal.signal(number, signal.default_int_handler)
    return outcome.result()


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
