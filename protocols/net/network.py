"""A party's links as a whole: admitting peers, watching them, and ending the run together."""

import asyncio
from collections.abc import Callable, Iterable, Mapping

from hushrules.base.meter import Meter
from hushrules.base.saving import CannotSave
from hushrules.base.text import notify
from protocols.net.agreement import Hello
from protocols.net.connecting import Connector
from protocols.net.faults import EXPLANATIONS, Cause, Fault, Interrupted
from protocols.net.link import Frame, Link
from protocols.net.seat import Seat

_TICK_SECONDS = 0.25
_WAITING_NOTICE_SECONDS = 3
_LATECOMER_SECONDS = 5  # after an early failure, how long a late party may still hear why
_GOODBYE_SECONDS = 2


class Network:
    """Any fault sets `failure`, once. Implements `link.Listener`."""

    def __init__(self, meter: Meter, seat: Seat, terms: Mapping[str, str]) -> None:
        self._loop = asyncio.get_running_loop()
        self.failure: asyncio.Future[BaseException] = self._loop.create_future()
        self._seat = seat
        self._hello = Hello.of(seat.index, len(seat.addresses), terms)
        self.hellos = [self._hello]
        self._peers = [party for party in range(len(seat.addresses)) if party != seat.index]
        self._links: dict[int, Link] = {}
        self._results: dict[int, bytes] = {}
        self._departed: set[int] = set()
        self._goodbye: bytes | None = None
        self._diagnosis: Fault | None = None  # found here, so more telling than a peer's report
        self._changed = asyncio.Event()
        self._connector = Connector(
            seat, lambda peer: Link(meter, peer, self), self._refuse_certificate
        )
        self._connector.start()
        self._watchdog = self._loop.create_task(self._watch())

    def fail(self, error: BaseException) -> None:
        if not self.failure.done():
            self.failure.set_result(error)

    async def connected(self) -> Mapping[int, Link]:
        """Wait until every party is linked and holds the same study."""
        await self._until(lambda: not self._absent() and not self._diagnosis)
        return self._links

    async def confirm(self, digest: bytes) -> None:
        """Wait until every party has saved a result with this digest."""
        for link in self._links.values():
            link.send_frame(Frame.RESULT, digest)
        await self._until(lambda: len(self._results) == len(self._peers))
        if differing := [party for party in self._peers if self._results[party] != digest]:
            raise self._fault(Cause.OTHER_RESULT, differing)

    async def leave(self, error: BaseException | None) -> BaseException | None:
        """Tell the peers why this party leaves, and return the error that best explains it."""
        self._watchdog.cancel()
        cause, blamed = self._cause_of(error)
        self._goodbye = bytes([cause, *blamed])
        for link in self._links.values():
            self._say_goodbye(link)
        if cause not in (Cause.ABSENT, Cause.INTERRUPTED):
            await self._until(
                lambda: set(self._absent()) <= self._departed,
                min(_LATECOMER_SECONDS, self._seat.timeout),
            )
        # Closing with bytes unread resets a connection, and the goodbye may go down with it.
        await self._until(
            lambda: (
                self._departed | ({*blamed} if cause == Cause.SILENT else set())
                >= self._links.keys()
            ),
            _GOODBYE_SECONDS,
        )
        for link in self._links.values():
            link.transport.close()
        await asyncio.sleep(0)
        return (self._diagnosis or error) if isinstance(error, Fault) else error

    def _cause_of(self, error: BaseException | None) -> tuple[Cause, Iterable[int]]:
        if error is None:
            return Cause.NONE, []
        if isinstance(error, Fault):
            return error.cause, error.parties
        own = {Interrupted: Cause.INTERRUPTED, CannotSave: Cause.CANNOT_SAVE}
        return own.get(type(error), Cause.WITHDREW), [self._seat.index]

    def _say_goodbye(self, link: Link) -> None:
        if self._goodbye is not None:
            link.send_frame(Frame.GOODBYE, self._goodbye)
            link.muted = True

    # What links report

    def opened(self, link: Link) -> None:
        if link.peer_pid is not None and self._is_authentic(link, link.peer_pid):
            link.send_frame(Frame.HELLO, self._hello.encode())

    def heard(self, link: Link, frame: Frame, payload: bytes) -> None:
        if frame == Frame.HELLO:
            self._admit(link, Hello.decode(payload))
        elif link.peer_pid is not None and frame == Frame.RESULT:
            self._results[link.peer_pid] = payload
        elif link.peer_pid is not None:
            self._departed.add(link.peer_pid)
            self._hear_goodbye(link.peer_pid, payload)
        self._changed.set()

    def garbled(self, link: Link) -> None:
        if link.greeted and link.peer_pid is not None:
            # The link stays up for the goodbye, or the peer would blame this party for its loss.
            self.fail(self._fault(Cause.GARBLED, [link.peer_pid]))
        else:
            link.drop()

    def closed(self, link: Link) -> None:
        peer = link.peer_pid
        if peer is not None and link.greeted:
            self._departed.add(peer)
            if peer not in self._results:
                self.fail(self._fault(Cause.LOST, [peer]))
        elif peer is not None and self._seat.credentials:
            # In TLS 1.3 a dialler learns only after its handshake that it was turned down.
            self._refuse_certificate(peer, "refused our certificate", self._seat.index)
        self._changed.set()

    def _admit(self, link: Link, hello: Hello | None) -> None:
        expected = [link.peer_pid] if link.dialled else range(self._seat.index)
        if hello is None or hello.index not in expected or hello.index in self._links:
            link.drop()
            return
        peer = hello.index
        if not link.dialled:
            if not self._is_authentic(link, peer):
                return
            link.send_frame(Frame.HELLO, self._hello.encode())
        link.peer_pid, link.greeted = peer, True
        self._links[peer] = link
        self.hellos.append(hello)
        if difference := self._hello.mismatch(hello):
            self._diagnose(Fault(Cause.MISMATCH, [peer], f"{self._seat.name(peer)} {difference}"))
        self._say_goodbye(link)

    def _is_authentic(self, link: Link, peer: int) -> bool:
        if not self._seat.credentials:
            return True
        holder = self._seat.credentials.holder(link.transport.get_extra_info("ssl_object"))
        if holder != peer:
            whose = "nobody in the study" if holder is None else self._seat.name(holder)
            self._refuse_certificate(peer, f"presented the certificate of {whose}")
            link.drop()
        return holder == peer

    def _refuse_certificate(self, peer: int, problem: str, blamed: int | None = None) -> None:
        self._departed.add(peer)
        self._changed.set()
        message = f"{self._seat.name(peer)} {problem}. Compare the certificates in the studies."
        self._diagnose(Fault(Cause.CERTIFICATE, [peer if blamed is None else blamed], message))

    def _diagnose(self, fault: Fault) -> None:
        self._diagnosis = self._diagnosis or fault
        self.fail(fault)

    def _hear_goodbye(self, peer: int, payload: bytes) -> None:
        if payload == bytes([Cause.NONE]) and peer in self._results:
            return
        blamed = list(payload[1:])
        if not blamed or payload[0] not in EXPLANATIONS or max(blamed) > len(self._peers):
            self.fail(self._fault(Cause.WITHDREW, [peer]))
            return
        reporter = "" if blamed == [peer] else f"{self._seat.name(peer)} reports that "
        self.fail(self._fault(Cause(payload[0]), blamed, reporter))

    # Deadlines

    async def _watch(self) -> None:
        waited = 0.0
        while True:
            before = self._loop.time()
            await asyncio.sleep(_TICK_SECONDS)
            # While this process was itself busy or stopped, it could not have heard anyone.
            elapsed = min(self._loop.time() - before, 2 * _TICK_SECONDS)
            for peer, link in self._links.items():
                link.send_frame(Frame.HEARTBEAT)
                link.silent_seconds += elapsed
                if link.silent_seconds >= self._seat.timeout and peer not in self._results:
                    self.fail(self._fault(Cause.SILENT, [peer]))
                # Heartbeats would keep a party that has finished too early alive for ever.
                link.overdue_seconds += elapsed * (peer in self._results and link.is_awaited)
                if link.overdue_seconds >= self._seat.timeout:
                    self.fail(self._fault(Cause.OUT_OF_STEP, [peer]))
            if absent := self._absent():
                if waited < _WAITING_NOTICE_SECONDS <= waited + elapsed:
                    notify(f"Waiting up to {self._seat.timeout:g} s for {self._names(absent)}.")
                waited += elapsed
                if waited >= self._seat.timeout:
                    self.fail(self._fault(Cause.ABSENT, absent))

    def _absent(self) -> list[int]:
        return [party for party in self._peers if party not in self._links]

    def _names(self, parties: Iterable[int]) -> str:
        return " and ".join(map(self._seat.name, parties))

    def _fault(self, cause: Cause, parties: list[int], reporter: str = "") -> Fault:
        obstacles = "".join(
            f"\nAs for {self._seat.name(party)}: {self._connector.obstacles[party]}."
            for party in parties
            if party in self._absent() and party in self._connector.obstacles
        )
        message = f"{reporter}{self._names(parties)} {EXPLANATIONS[cause]}{obstacles}"
        return Fault(cause, parties, message)

    async def _until(self, condition: Callable[[], bool], seconds: float | None = None) -> None:
        try:
            async with asyncio.timeout(seconds):
                while not condition():
                    self._changed.clear()
                    await self._changed.wait()
        except TimeoutError:
            pass
