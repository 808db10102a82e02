"""A process's links as a whole: admitting peers, watching them, and ending the run together."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import count

from hushrules.base.meter import Meter
from hushrules.base.saving import CannotSave
from protocols.net.agreement import Hello
from protocols.net.connecting import Connector
from protocols.net.faults import EXPLANATIONS, Cause, Fault, Interrupted
from protocols.net.link import Frame, Link
from protocols.net.lobby import Lobby
from protocols.net.seat import Seat, is_site

_TICK_SECONDS = 0.25
_ROLL_TICKS = 8  # sites hear a changed roll this often, however many of them come and go
_BEATS_PER_TIMEOUT = 10
_SLOWEST_BEAT_SECONDS = 20  # proxies and firewalls cut a link that is idle for longer
_REFUSALS = 3  # before a site believes that its certificate is the cause, and not its network
_LATECOMER_SECONDS = 5  # after an early failure, how long a late party may still hear why
_GOODBYE_SECONDS = 2


class Network:
    """Any fault sets `failure`, once. Implements `link.Listener`."""

    def __init__(self, meter: Meter, seat: Seat, terms: Mapping[str, str]) -> None:
        self._loop = asyncio.get_running_loop()
        self.failure: asyncio.Future[BaseException] = self._loop.create_future()
        self._seat = seat
        self._hello = Hello.of(seat.index, len(seat.addresses), terms, seat.timeout)
        self.hellos = {} if seat.is_site else {seat.index: self._hello}  # the computing parties'
        self._links: dict[int, Link] = {}
        self._lobby = Lobby(seat, self._links)
        self._results: dict[int, bytes] = {}
        self._departed: set[int] = set()
        self._refusals = Counter[int]()
        self._goodbye: bytes | None = None
        self._diagnosis: Fault | None = None  # found here, so more telling than a peer's report
        self._changed = asyncio.Event()
        self._connector = Connector(
            seat, lambda peer: Link(meter, peer, self), self._refuse_certificate, self.fail
        )
        self._connector.start()
        self._watchdog = self._loop.create_task(self._watch())

    def fail(self, error: BaseException) -> None:
        if not self.failure.done():
            self.failure.set_result(error)

    async def connected(self) -> Mapping[int, Link]:
        """Wait until everyone is linked and holds the same study."""
        self._lobby.is_ready = True
        self._lobby.call_roll()
        await self._until(lambda: self._lobby.may_start() and not self._diagnosis)
        self._lobby.start()
        return self._links

    async def confirm(self, digest: bytes) -> None:
        """Wait until everyone has saved a result with this digest.

        A site hears only the computing parties, so they confirm after all sites have.
        """
        await self._hear_results([peer for peer in self._links if is_site(peer)], digest)
        for link in self._links.values():
            link.send_frame(Frame.RESULT, digest)
        await self._hear_results(sorted(self._links), digest)

    async def _hear_results(self, peers: list[int], digest: bytes) -> None:
        await self._until(lambda: self._results.keys() >= {*peers})
        if differing := [peer for peer in peers if self._results[peer] != digest]:
            raise self.fault(Cause.OTHER_RESULT, differing)

    async def leave(self, error: BaseException | None) -> BaseException | None:
        """Tell the peers why this party leaves, and return the error that best explains it."""
        self._watchdog.cancel()
        cause, blamed = self._cause_of(error)
        self._goodbye = bytes([cause, *blamed])
        for link in self._links.values():
            self._say_goodbye(link)
        # A site that is turned away dials the rest all the same, so that each party sees why.
        is_turned_away = cause in (Cause.MISMATCH, Cause.CERTIFICATE)
        if is_turned_away or not (self._seat.is_site or cause in (Cause.ABSENT, Cause.INTERRUPTED)):
            await self._until(
                lambda: set(self._lobby.unlinked()) <= self._departed,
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
        peer = link.peer_pid
        if frame == Frame.HELLO:
            self._admit(link, Hello.decode(payload))
        elif peer is None or self._links.get(peer) is not link:
            return
        elif frame == Frame.RESULT:
            self._results[peer] = payload
        elif frame == Frame.GOODBYE:
            self._departed.add(peer)
            self._hear_goodbye(peer, payload)
        elif is_site(peer) or not {*payload} <= {*self._seat.everyone}:
            self.garbled(link)
        elif frame == Frame.ROLL:
            self._lobby.rolls[peer] = payload
        elif self._seat.is_site:
            self._lobby.started.add(peer)
        self._changed.set()

    def garbled(self, link: Link) -> None:
        if link.greeted and link.peer_pid is not None:
            # The link stays up for the goodbye, or the peer would blame this party for its loss.
            self.fail(self.fault(Cause.GARBLED, [link.peer_pid]))
        else:
            link.drop()

    def closed(self, link: Link) -> None:
        peer = link.peer_pid
        if peer is not None and link.greeted:
            self._departed.add(peer)
            if peer not in self._results:
                self._lose(peer, Cause.LOST)
        elif peer is not None and self._seat.credentials:
            # In TLS 1.3 a dialler learns only after its handshake that it was turned down.
            self._refusals[peer] += 1
            if not self._seat.is_site or self._refusals[peer] >= _REFUSALS:
                self._refuse_certificate(peer, "refused our certificate", self._seat.index)
        self._changed.set()

    def _lose(self, peer: int, cause: Cause) -> None:
        if self.failure.done() or not self._lobby.may_dial_again(peer):
            # A site cannot tell a party's failure from one of its own network.
            ends = [self._seat.index, peer]
            self.fail(
                self.fault(Cause.LINK, ends) if self._seat.is_site else self.fault(cause, [peer])
            )
            return
        self._unlink(peer, "it lost its link, and may dial again").drop()
        if self._seat.is_site:
            self._connector.dial(peer)

    def _unlink(self, peer: int, obstacle: str) -> Link:
        self._lobby.forget(link := self._links.pop(peer))
        self._lobby.rolls.pop(peer, None)
        self._connector.obstacles[peer] = obstacle
        self._lobby.call_roll()
        return link

    def _admit(self, link: Link, hello: Hello | None) -> None:
        if hello and is_site(hello.index) and self._seat.sites and not link.dialled:
            self._admit_site(link, hello)
            return
        expected = [link.peer_pid] if link.dialled else self._seat.accepts
        if hello is None or hello.index not in expected or hello.index in self._links:
            link.drop()
            return
        peer = hello.index
        if not link.dialled:
            if not self._is_authentic(link, peer):
                return
            link.send_frame(Frame.HELLO, self._hello.encode())
        self.hellos[peer] = hello
        if difference := self._hello.mismatch(hello):
            self._diagnose(Fault(Cause.MISMATCH, [peer], f"{self._seat.name(peer)} {difference}"))
        self._link(link, hello)

    def _admit_site(self, link: Link, hello: Hello) -> None:
        """A site that cannot take part is told so, and is awaited until it mends that."""
        site = hello.index
        holder = self._holder(link) if self._seat.credentials else site
        if holder is None or holder not in self._seat.everyone:
            link.drop()
            return
        link.send_frame(Frame.HELLO, self._hello.encode())
        obstacles = self._connector.obstacles
        if holder != site:
            if site in self._seat.sites:
                whose = self._seat.name(holder)
                obstacles[site] = f"a connection in its name presented the certificate of {whose}"
            _turn_away(link, Cause.CERTIFICATE, holder)
        elif difference := self._hello.mismatch(hello):
            obstacles[site] = f"it {difference.removesuffix('.')}"
            _turn_away(link, Cause.MISMATCH, site)
        elif not self._lobby.may_dial_again(site):
            _turn_away(link, Cause.TWICE, site)
        else:
            if site in self._links:  # most likely a dead link that has not been missed yet
                _turn_away(self._unlink(site, ""), Cause.TWICE, site)
            self._link(link, hello)

    def _link(self, link: Link, hello: Hello) -> None:
        link.peer_pid, link.greeted = hello.index, True
        link.beat_seconds = min(hello.timeout / _BEATS_PER_TIMEOUT, _SLOWEST_BEAT_SECONDS)
        self._links[hello.index] = link
        self._departed.discard(hello.index)
        self._refusals.pop(hello.index, None)
        self._lobby.call_roll()
        self._say_goodbye(link)

    def _holder(self, link: Link) -> int | None:
        assert self._seat.credentials
        return self._seat.credentials.holder(link.transport.get_extra_info("ssl_object"))

    def _is_authentic(self, link: Link, peer: int) -> bool:
        if not self._seat.credentials:
            return True
        if (holder := self._holder(link)) != peer:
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
        if is_site(peer) and self._lobby.may_dial_again(peer):
            self._unlink(peer, "it came and left, and may dial again").drop()
        elif not blamed or payload[0] not in EXPLANATIONS or {*blamed} - {*self._seat.everyone}:
            self.fail(self.fault(Cause.WITHDREW, [peer]))
        else:
            reporter = "" if blamed[0] == peer else f"{self._seat.name(peer)} reports that "
            self.fail(self.fault(Cause(payload[0]), blamed, reporter))

    # Deadlines

    async def _watch(self) -> None:
        for tick in count():
            before = self._loop.time()
            await asyncio.sleep(_TICK_SECONDS)
            # While this process was itself busy or stopped, it could not have heard anyone.
            elapsed = min(self._loop.time() - before, 2 * _TICK_SECONDS)
            for peer, link in list(self._links.items()):
                self._watch_link(peer, link, elapsed)
            self._lobby.call_roll(to_sites=tick % _ROLL_TICKS == 0)
            if not self._lobby.started:
                absent = self._lobby.absent()
                self._lobby.pass_time(elapsed, self._obstacles(absent))
                if self._lobby.waited >= self._seat.wait:
                    self.fail(self.fault(Cause.ABSENT, absent))

    def _watch_link(self, peer: int, link: Link, elapsed: float) -> None:
        link.unbeaten_seconds += elapsed
        if link.unbeaten_seconds >= link.beat_seconds:
            link.unbeaten_seconds = 0
            link.send_frame(Frame.HEARTBEAT)
        link.silent_seconds += elapsed
        if link.silent_seconds >= self._seat.timeout and peer not in self._results:
            self._lose(peer, Cause.SILENT)
        # Heartbeats would keep a party that has finished too early alive for ever.
        link.overdue_seconds += elapsed * (peer in self._results and link.is_awaited)
        if link.overdue_seconds >= self._seat.timeout:
            self.fail(self.fault(Cause.OUT_OF_STEP, [peer]))

    def _obstacles(self, peers: Iterable[int]) -> str:
        return "".join(
            f"\nAs for {self._seat.name(peer)}: {self._connector.obstacles[peer]}."
            for peer in peers
            if peer not in self._links and peer in self._connector.obstacles
        )

    def fault(self, cause: Cause, peers: list[int], reporter: str = "") -> Fault:
        who = self._seat.listing(peers)
        return Fault(cause, peers, f"{reporter}{who} {EXPLANATIONS[cause]}{self._obstacles(peers)}")

    async def _until(self, condition: Callable[[], bool], seconds: float | None = None) -> None:
        try:
            async with asyncio.timeout(seconds):
                while not condition():
                    self._changed.clear()
                    await self._changed.wait()
        except TimeoutError:
            pass


def _turn_away(link: Link, cause: Cause, blamed: int) -> None:
    link.send_frame(Frame.GOODBYE, bytes([cause, blamed]))
    link.muted = link.gone = True
    link.transport.close()
