"""MPyC's runtime on our links: labelled messages, sharing arrays, and the one `open`."""

import asyncio
from argparse import Namespace
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b
from typing import Any, TypeVar

import numpy as np

from hushrules.base.arrays import Integers
from hushrules.base.errors import InputError
from hushrules.base.limits import threshold
from hushrules.base.meter import Meter
from hushrules.base.text import printable
from protocols.net.link import Link
from protocols.shares import lines, shamir
from protocols.shares.arrays import SecureArray, spare_bits
from protocols.shares.blocking import Driver
from protocols.shares.ledger import Envelope, Ledger, Openable
from protocols.shares.quiet_mpyc import StockRuntime, asyncoro, mpyc, runtime, sectypes

T = TypeVar("T")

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
        """Wait until all parties are ready, and exchange the keys for pseudorandom sharings."""
        self.links = links
        for peer, link in links.items():
            self.parties[peer].protocol = link
        await self.post(self.everyone, [b""] * len(self.everyone), 0)()
        self._program_counter[0] += 1
        for peer in self.everyone[self.pid + 1 :]:
            self._send_message(peer, b"".join(self._prss_keys_to_peer(peer)))
        for peer in self.everyone[: self.pid]:
            keys = await links[peer].expect(
                self._program_counter[0], self._prss_keys_from_peer(peer)
            )
            self._prss_keys_from_peer(peer, keys)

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

    async def deal(
        self,
        field: Any,
        values: Integers,
        dealers: Sequence[int],
        combine: Callable[[list[Integers]], Integers],
    ) -> Integers:
        """Each dealer shares its flat `values`; of the others' only the length counts.

        Returns `combine` of this party's shares from the dealers, joined along the last axis.
        """
        width, pending = field.byte_length, []
        for start in range(0, max(len(values), 1), PIECE):
            piece = values[start : start + PIECE]
            own, payloads = piece, []
            if self.pid in dealers:
                shares = list(shamir.split(piece, field, self.threshold, len(self.everyone)))
                own = shares[self.pid]
                payloads = [None if s is own else shamir.encode(s, field) for s in shares]
            pending.append((own, self.post(dealers, payloads, len(piece) * width)))
            if start:
                await asyncio.sleep(0)
        pieces = []
        while pending:
            own, collect = pending.pop(0)
            received = zip(dealers, await collect(), strict=True)
            pieces.append(
                combine([own if p == self.pid else shamir.decode(b, width) for p, b in received])
            )
        return np.concatenate(pieces, axis=-1)

    async def deal_sum(self, field: Any, values: Integers, dealers: Sequence[int]) -> Integers:
        """Shares of the sum of the dealers' flat `values`."""
        return await self.deal(
            field, values, dealers, lambda shares: sum(shares[1:], shares[0]) % field.modulus
        )

    async def reduce_degree(self, field: Any, products: Integers) -> Integers:
        """Fresh shares of degree t from shares of degree 2t, which need not be reduced."""
        dealers = self.committee(2 * self.threshold + 1)
        flat = np.asarray(products, object).reshape(-1)
        flat = flat % field.modulus if self.pid in dealers else flat
        combine = partial(shamir.recombine, field=field, parties=dealers)
        return (await self.deal(field, flat, dealers, combine)).reshape(np.shape(products))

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
