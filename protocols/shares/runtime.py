"""MPyC's runtime on our links: labelled messages, sharing arrays, and the one `open`."""

import asyncio
from argparse import Namespace
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Coroutine,
    Iterable,
    Mapping,
    Sequence,
)
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import Integers
from hushrules.base.errors import InputError
from hushrules.base.limits import threshold
from hushrules.base.meter import Meter
from hushrules.base.text import printable
from protocols.net.link import Link
from protocols.shares import lines, seeds, shamir
from protocols.shares.arrays import SecureArray, spare_bits
from protocols.shares.blocking import Driver
from protocols.shares.ledger import Envelope, Ledger, Openable
from protocols.shares.quiet_mpyc import StockRuntime, asyncoro, mpyc, runtime, sectypes

T = TypeVar("T")
Split = Callable[[dict[int, bytes], tuple[int, ...]], list[bytes]]

# Arrays travel in pieces of this many elements. That bounds every message, and lets heartbeats
# out between pieces.
PIECE = 1 << 14
_DESCRIPTION_BYTES = 64
_TICK_SECONDS = 0.25
_COUNTER_BYTES = 16

_stock_reconcile = asyncoro._reconcile


@dataclass(frozen=True)
class Letter(Openable):
    """Cleartext for some parties only. Every party's ledger has its envelope instead."""

    envelope: Envelope

    def entry(self, opened: Any) -> Envelope:
        return self.envelope


class Runtime(StockRuntime):  # type: ignore[misc]
    """One for each process, made inside the running event loop."""

    pid: int
    is_secret = True

    def __init__(
        self, pid: int, parties: int, ledger: Ledger, meter: Meter, driver: Driver
    ) -> None:
        colluders = threshold(parties) if self.is_secret else 0
        options = Namespace(
            threshold=colluders,
            sec_param=spare_bits(parties, colluders),
            bit_length=32,
            mix32_64bit=True,  # what is left to MPyC's own code is sent without pickle
            no_async=False,
            no_barrier=False,
            no_log=True,
            no_prss=False,
        )
        super().__init__(pid, [runtime.Party(index) for index in range(parties)], options)
        self.ledger = ledger
        self.meter = meter
        self.driver = driver
        self.everyone = range(parties)
        # Openings and checks, which must end before the run does.
        self.under_way: set[asyncio.Future[Any]] = set()
        # On for scripts. Our jobs meet these checks in their tests, and so need not pay for them.
        self.checks_calls = False
        runtime.mpc = asyncoro.runtime = sectypes.runtime = self
        for module in ("mpctools", "random", "secgroups", "seclists", "secpols", "statistics"):
            getattr(mpyc, module).runtime = self
        asyncoro._hop = _portable_hop
        asyncoro.Task, asyncoro._reconcile = lines.start_task, self._reconcile
        runtime.pickle = None  # so that any path missed here fails, rather than unpickles

    @property
    def threshold(self) -> int:
        return self._threshold

    @threshold.setter
    def threshold(self, colluders: int) -> None:
        if not hasattr(self, "_threshold"):
            StockRuntime.threshold.fset(self, colluders)
        elif colluders != self._threshold:
            raise ValueError(
                f"mpc.threshold stays {self._threshold}: with less, inputs reach other parties "
                "unrecorded. To run without secrecy, use --clear"
            )

    async def attach(self, links: Mapping[int, Link]) -> None:
        """Exchange the keys for seeded shares and MPyC's masks. That waits until all are ready."""
        self.links = links
        self._program_counter[0] += 1
        self._streams_to, self._streams_from = {}, {}
        for peer, link in links.items():
            self.parties[peer].protocol = link
            self._streams_to[peer] = seeds.Stream(key := seeds.new_key())
            self._send_message(peer, b"".join([key, *self._prss_keys_to_peer(peer)]))
        for peer, link in links.items():
            size = seeds.KEY_BYTES + self._prss_keys_from_peer(peer)
            keys = await link.expect(self._program_counter[0], size)
            self._streams_from[peer] = seeds.Stream(keys[: seeds.KEY_BYTES])
            self._prss_keys_from_peer(peer, keys[seeds.KEY_BYTES :])

    # Messages

    def spawn(self, work: Coroutine[Any, Any, T]) -> "asyncio.Future[T]":
        """Start `work` beside the caller, with message labels of its own."""
        labelled = asyncoro._ProgramCounterWrapper(self, work)
        task: asyncio.Task[T] = lines.start_task(asyncoro._wrap_in_coro(labelled), self._loop)
        self._pc_level += 1  # MPyC's count of tasks, for which its barriers wait
        task.add_done_callback(partial(self._reconcile, None))
        return task

    def spawn_to_finish(self, work: Coroutine[Any, Any, T]) -> "asyncio.Future[T]":
        """As `spawn`, and the run waits for it even if the program does not."""
        task = self.spawn(work)
        self.under_way.add(task)
        task.add_done_callback(self.under_way.discard)
        return task

    def _reconcile(self, placeholder: Any, task: "asyncio.Task[Any]") -> None:
        """Fill in a finished task's result. If it failed, so does the run."""
        if error := lines.failure_of(task):
            self._loop.call_exception_handler({"exception": error, "in_protocol": True})
        else:
            _stock_reconcile(placeholder, task)

    def committee(self, size: int) -> list[int]:
        """`size` parties on whom all agree, and who vary from call to call to spread the work."""
        first = self._program_counter[0]
        return sorted((first + offset) % len(self.everyone) for offset in range(size))

    def post(
        self, senders: Sequence[int], payloads: Iterable[bytes | None], size: int
    ) -> Callable[[], Awaitable[list[bytes]]]:
        """If this party is a sender, send each party its payload now.

        Returns a function that waits for the `size` bytes from each of the senders.
        """
        self._program_counter[0] += 1
        label, own = self._program_counter[0], b""
        for party, payload in enumerate(payloads if self.pid in senders else ()):
            if payload is not None and party == self.pid:
                own = payload
            elif payload is not None:
                self._send_message(party, payload)

        async def collect() -> list[bytes]:
            return [
                own if sender == self.pid else await self.links[sender].expect(label, size)
                for sender in senders
            ]

        return collect

    def post_to_open(
        self, payload: bytes, degree: int
    ) -> tuple[list[int], Callable[[], Awaitable[list[bytes]]]]:
        """Send a share to the `degree` next parties. Also returns whose shares will come."""
        parties = len(self.everyone)
        senders = [(self.pid - offset) % parties for offset in range(degree + 1)]
        payloads = (payload if (p - self.pid) % parties <= degree else None for p in self.everyone)
        return senders, self.post(senders, payloads, len(payload))

    def watch_for_deadlock(self, seconds: float, idle: float = 0, before: object = None) -> None:
        """Fail once nothing has moved for this long. Heartbeats go on while all wait for all."""
        now = (self.meter.rounds, self.meter.total("bytes"), self._program_counter[0])
        awaited = [peer for peer, link in self.links.items() if link.is_awaited]
        idle = idle + _TICK_SECONDS if awaited and now == before else 0
        if idle >= seconds:
            raise InputError(
                f"Party {awaited[0]} has not sent what this party waits for within --timeout. "
                "Check that all parties make the same calls in the same order."
            )
        self._loop.call_later(_TICK_SECONDS, self.watch_for_deadlock, seconds, idle, now)

    # Sharing

    def _prss_uci(self) -> bytes:
        """The nonce of a pseudorandom sharing. If one came twice, so would a mask."""
        self._program_counter[0] += 1
        return int(self._program_counter[0]).to_bytes(_COUNTER_BYTES + 1)

    def check_alike(self, cls: type, shape: tuple[int, ...], integral: bool = False) -> None:
        """Fail the run unless all parties give an input the same public type and shape."""
        if not self.checks_calls:
            return
        text = f"shape {shape} of {'integral ' * integral}{cls.__name__}"
        own = text.encode()[:_DESCRIPTION_BYTES].ljust(_DESCRIPTION_BYTES)
        collect = self.post(self.everyone, [own] * len(self.everyone), _DESCRIPTION_BYTES)

        async def compare() -> None:
            for party, theirs in enumerate(await collect()):
                if theirs != own:
                    other = printable(theirs.decode(errors="replace").strip())
                    raise ValueError(
                        f"party {self.pid} gives {text} here, and party {party} gives {other}: "
                        "pad private inputs to one public shape"
                    )

        self.spawn_to_finish(compare())

    def post_shares(
        self, dealers: Sequence[int], degree: int, sizes: tuple[int, int], split: Split
    ) -> Callable[[], Awaitable[list[bytes]]]:
        """If this party is a dealer, deal now. Returns a function that waits for each one's shares.

        The `degree` parties after a dealer draw theirs from its keys, and `split` works out the
        rest from those. `sizes` are the bytes of shares that are drawn, and of those that are sent.
        """
        self._program_counter[0] += 1
        label, (drawn_size, sent_size), own = self._program_counter[0], sizes, b""

        def draws(party: int, dealer: int) -> bool:
            return 0 < (party - dealer) % len(self.everyone) <= degree

        if self.pid in dealers:
            drawers = [party for party in self.everyone if draws(party, self.pid)]
            drawn = {party: self._streams_to[party].draw(label, drawn_size) for party in drawers}
            others = tuple(party for party in self.everyone if party not in drawers)
            for party, shares in zip(others, split(drawn, others), strict=True):
                if party == self.pid:
                    own = shares
                else:
                    self._send_message(party, shares)

        async def from_dealer(dealer: int) -> bytes:
            if draws(self.pid, dealer):
                return self._streams_from[dealer].draw(label, drawn_size)
            return own if dealer == self.pid else await self.links[dealer].expect(label, sent_size)

        async def collect() -> list[bytes]:
            return [await from_dealer(dealer) for dealer in dealers]

        return collect

    async def deal(self, field: Any, values: Integers, dealers: Sequence[int]) -> Integers:
        """A row of shares of each dealer's flat `values`. Of the others' only the length counts."""
        pieces = [
            np.stack([shamir.recombine([own], field, [1], count) for own in shares])
            async for shares, count in self._dealt(field, values, dealers, 1)
        ]
        return np.concatenate(pieces, axis=1)

    async def deal_sum(
        self, field: Any, values: NDArray[Any], dealers: Sequence[int], factor: int = 1
    ) -> Integers:
        """Shares of the sum of the dealers' flat `values`, each times that dealer's `factor`."""
        pieces = [
            shamir.recombine(shares, field, [1] * len(dealers), count)
            async for shares, count in self._dealt(field, values, dealers, factor)
        ]
        return np.concatenate(pieces)

    async def _dealt(
        self, field: Any, values: Integers, dealers: Sequence[int], factor: int
    ) -> AsyncIterator[tuple[list[bytes], int]]:
        """For each piece of the values, this party's shares from each dealer, and how many."""
        pending = []
        for start in range(0, max(len(values), 1), PIECE):
            piece = values[start : start + PIECE]
            sizes = shamir.drawn_size(field, len(piece)), len(piece) * field.byte_length
            split = partial(shamir.split, piece, field, factor=factor)
            pending.append((self.post_shares(dealers, self.threshold, sizes, split), len(piece)))
            if start:
                await asyncio.sleep(0)
        while pending:
            collect, count = pending.pop(0)
            yield await collect(), count

    async def reduce_degree(self, field: Any, products: Integers) -> Integers:
        """Fresh shares of degree t from shares of degree 2t, which need not be reduced."""
        dealers = self.committee(2 * self.threshold + 1)
        weight = dict(zip(dealers, shamir.lagrange(field, dealers), strict=True)).get(self.pid, 0)
        flat = np.asarray(products, object).reshape(-1)
        return (await self.deal_sum(field, flat, dealers, weight)).reshape(np.shape(products))

    def secure(
        self,
        array_type: Any,
        shape: tuple[int, ...],
        shares: Callable[[], Awaitable[Integers]],
        integral: bool = False,
    ) -> SecureArray:
        """A secure array of class `array_type`, whose reduced shares are on their way."""

        async def wrap() -> Any:
            return array_type.sectype.field.array(await shares(), check=False).reshape(shape)

        array = array_type(self.spawn(wrap()), shape)
        if array_type.frac_length:
            array.integral = integral
        return array

    async def shares(self, array: SecureArray) -> Integers:
        values: Integers = (await self.gather(array)).value
        return values

    # Opening

    async def open(self, kind: str, about: str, secret: Openable) -> Any:
        return await self.ledger.open(kind, about, secret)


def _portable_hop(counter: list[int]) -> int:
    """MPyC uses hash(), which differs between machines and is too short for a mask's nonce."""
    return int.from_bytes(blake2b(repr(counter).encode(), digest_size=_COUNTER_BYTES).digest())
