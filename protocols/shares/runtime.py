"""MPyC's runtime, guarded: no pickles, no unrecorded openings, and quicker array messages."""

import asyncio
from argparse import Namespace
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import Integers
from hushrules.base.limits import threshold
from hushrules.base.meter import Meter
from protocols.net.link import Link
from protocols.shares import shamir
from protocols.shares.arrays import STATISTICAL_BITS, SecureArray
from protocols.shares.ledger import MASKED, Envelope, Ledger
from protocols.shares.quiet_mpyc import asyncoro, finfields, runtime, sectypes, thresha

T = TypeVar("T")

# Arrays travel in pieces of this many elements. That bounds every message, and lets heartbeats
# out between pieces.
PIECE = 1 << 14


@dataclass(frozen=True)
class Openable:
    """Shares that are not a secure array, and how `Runtime.open` exchanges and joins them."""

    shape: tuple[int, ...]
    exchange: Callable[[], Awaitable[NDArray[Any]]]


@dataclass(frozen=True)
class Letter(Openable):
    """Cleartext for some parties only. Every party's ledger has its envelope instead."""

    envelope: Envelope


class Runtime(runtime.Runtime):  # type: ignore[misc]
    """One for each process, made inside the running event loop."""

    pid: int
    threshold: int

    def __init__(self, pid: int, parties: int, ledger: Ledger, meter: Meter) -> None:
        options = Namespace(
            threshold=threshold(parties),
            sec_param=STATISTICAL_BITS,
            bit_length=32,
            mix32_64bit=True,  # what is left to MPyC's own code is sent without pickle
            no_async=False,
            no_barrier=True,
            no_log=True,
            no_prss=False,
        )
        super().__init__(pid, [runtime.Party(index) for index in range(parties)], options)
        self.ledger = ledger
        self.meter = meter
        self.everyone = range(parties)
        asyncoro.runtime = sectypes.runtime = self
        asyncoro._hop = _portable_hop
        runtime.pickle = None  # so that any path missed here fails, rather than unpickles

    async def start(self, links: Mapping[int, Link]) -> None:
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
        task: asyncio.Task[T] = self._loop.create_task(asyncoro._wrap_in_coro(labelled))
        task.add_done_callback(self._report_failure)
        return task

    def _report_failure(self, task: "asyncio.Task[Any]") -> None:
        if not task.cancelled() and task.exception():
            self._loop.call_exception_handler({"exception": task.exception()})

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

    # Sharing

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
        flat = products.reshape(-1)
        flat = flat % field.modulus if self.pid in dealers else flat
        combine = partial(shamir.recombine, field=field, parties=dealers)
        return (await self.deal(field, flat, dealers, combine)).reshape(products.shape)

    def secure(
        self, array_type: Any, shape: tuple[int, ...], shares: Callable[[], Awaitable[Integers]]
    ) -> SecureArray:
        """A secure array of class `array_type`, whose reduced shares are on their way."""

        async def wrap() -> Any:
            return array_type.sectype.field.array(await shares(), check=False).reshape(shape)

        return array_type(self.spawn(wrap()), shape)

    async def shares(self, array: SecureArray) -> Integers:
        values: Integers = (await self.gather(array)).value
        return values

    def _reshare(self, x: Any) -> Any:
        if not isinstance(x, finfields.FiniteFieldArray):
            return super()._reshare(x)

        async def reshare() -> Any:
            return type(x)(await self.reduce_degree(x.field, x.value), check=False)

        return self.spawn(reshare())

    # Opening

    async def open(
        self, kind: str, about: str, secret: SecureArray | Openable, degree: int | None = None
    ) -> NDArray[Any]:
        """Open `secret` to every party and write it to the ledger. Nothing else opens anything.

        Verdicts come back as booleans and secure integers as signed Python integers.
        """
        self.ledger.admit(kind)
        if isinstance(secret, Openable):
            values = await secret.exchange()
        else:
            if isinstance(secret, sectypes.SecureArray):
                secret = await self.gather(secret)
            values = await self._join_shares(secret, degree or self.threshold)
        self.ledger.record(kind, about, secret.envelope if isinstance(secret, Letter) else values)
        return values

    async def _join_shares(self, shares: Any, degree: int) -> Integers:
        field, flat = shares.field, shares.value.reshape(-1)
        pending = [
            self.post_to_open(shamir.encode(flat[start : start + PIECE], field), degree)
            for start in range(0, max(len(flat), 1), PIECE)
        ]
        pieces = []
        for senders, collect in pending:
            received = [shamir.decode(payload, field.byte_length) for payload in await collect()]
            pieces.append(shamir.recombine(received, field, senders))
        values = np.concatenate(pieces).reshape(shares.shape)
        return np.where(values > field.modulus // 2, values - field.modulus, values)

    def output(self, x: Any, threshold: int | None = None) -> Any:
        """What MPyC's own array protocols call on their masked values, which are bare shares."""
        if not isinstance(x, finfields.FiniteFieldArray):
            raise TypeError("open one secure array at a time, with Party.open and its kind")

        async def open_masked() -> Any:
            is_product = threshold is not None and threshold > self.threshold
            shares = self._rerandomised(x) if is_product else x
            return type(x)(await self.open(MASKED, "", shares, threshold))

        return self.spawn(open_masked())

    # Guards

    def _rerandomised(self, products: Any) -> Any:
        """MPyC's zero and equality tests open bare products, whose shares give away a factor."""
        field, parties = products.field, len(self.everyone)
        zeros = thresha.np_pseudorandom_share_0(
            field, parties, self.pid, self.prfs(field.order), self._prss_uci(), products.size
        )
        return products + zeros.reshape(products.shape)

    def np_argmax(self, a: SecureArray, *arguments: Any, **options: Any) -> Any:
        if a.ndim > 2:
            raise TypeError("MPyC's argmax is wrong beyond two dimensions: use best_ratio")
        return super().np_argmax(a, *arguments, **options)

    def transfer(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError("transfer would unpickle a peer's bytes: share and open integers instead")

    @staticmethod
    def SecFxp(*arguments: Any, **options: Any) -> NoReturn:
        raise TypeError(
            "MPyC's fixed-point arrays truncate with too short a mask and branch on private "
            "values: use scaled integers and Party.truncate"
        )


def _portable_hop(counter: list[int]) -> int:
    """MPyC labels messages by hash(), which differs between 32-bit and 64-bit machines."""
    return int.from_bytes(blake2b(repr(counter).encode(), digest_size=7).digest())
