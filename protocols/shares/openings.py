"""Every way in which MPyC's interface opens something, each led through `Runtime.open`."""

import asyncio
import sys
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from hushrules.base.text import notify
from protocols.net.faults import garbled
from protocols.net.link import MAX_MESSAGE
from protocols.shares import plain_data
from protocols.shares.arrays import ARRAYS, field_of
from protocols.shares.ledger import DIVISOR, MASKED, OUTPUT, TRANSFER, Envelope, Openable
from protocols.shares.lines import current_line
from protocols.shares.quiet_mpyc import StockRuntime, finfields, sectypes, thresha
from protocols.shares.runtime import Letter, Runtime
from protocols.shares.views import View, expecting

T = TypeVar("T")

Parties = int | Iterable[int] | None
Shares = Any  # a list of field elements, or one field array

_LENGTH_BYTES = 4
_ZERO_TEST_BITS = 30  # MPyC's default: from twice as many, it saves the round that checks a mask

# The functions of MPyC 0.11 that open nothing but randomness, or a secret under a fresh mask. The
# ledger only counts those values. Whatever else opens anything is recorded as an output.
_MASKING = {
    "mpyc.runtime": {
        "_convert", "trunc", "np_trunc", "is_zero_public", "np_is_zero_public", "reciprocal",
        "np_reciprocal", "_is_zero", "_np_is_zero", "sgn", "np_sgn", "lsb", "np_lsb", "_mod",
        "trailing_zeros", "random_bits", "np_random_bits", "to_bits", "np_to_bits", "sincos",
        "np_unit_vector",
    },
    "mpyc.random": {"_randbelow", "random_unit_vector", "np_random_unit_vector"},
    "mpyc.secgroups": {"_bit_length"},
}  # fmt: skip
_RERANDOMISING = {"random_bits", "np_random_bits"}  # these add a sharing of zero themselves


def _masking_caller() -> str | None:
    """The name of the function that called our caller, if it is one of `_MASKING`."""
    frame = sys._getframe(2)
    name = frame.f_code.co_name
    return name if name in _MASKING.get(frame.f_globals.get("__name__", ""), ()) else None


@dataclass(frozen=True)
class _Output(Openable):
    """Numbers or an array, opened to all in the form that MPyC gives them to a program."""

    def entry(self, opened: Any) -> NDArray[Any]:
        values = opened.value if isinstance(opened, finfields.FiniteFieldArray) else opened
        if isinstance(values, list):
            return np.fromiter(values, object, len(values))
        return np.asarray(values)


class OpeningRuntime(Runtime):
    def _listed(self, parties: Parties) -> list[int]:
        if parties is None:
            return list(self.everyone)
        listed = [parties] if isinstance(parties, int) else list(parties)
        if not set(listed) <= set(self.everyone):
            raise ValueError(f"{listed} are not all parties: use 0 to {self.everyone[-1]}")
        return listed

    def output(
        self, x: Any, receivers: Parties = None, threshold: int | None = None, raw: bool = False
    ) -> Any:
        if caller := _masking_caller():
            is_fresh = caller in _RERANDOMISING
            return self.reveal(MASKED, "", x, receivers, threshold, raw, is_fresh)
        if hasattr(x[0] if isinstance(x, list) and x else x, "_output"):
            return super().output(x, receivers, threshold, raw)  # which passes its parts back here
        return self.reveal(OUTPUT, str(current_line()), x, receivers, threshold, raw)

    def reveal(
        self,
        kind: str,
        about: str,
        secret: Any,
        receivers: Parties = None,
        degree: int | None = None,
        raw: bool = False,
        is_fresh: bool = False,
    ) -> "asyncio.Future[Any]":
        """Open a number, an array or a list of them. Parties that receive nothing get None."""
        self.ledger.admit(kind)  # `open` will, too, but from here the error names the line
        to = self._listed(receivers)
        is_list = isinstance(secret, list)
        secrets = secret[:] if is_list else [secret]
        if is_list and (not secrets or go_one_by_one(secrets)):
            each = [self.reveal(kind, about, s, to, degree, raw, is_fresh) for s in secrets]
            return self.spawn(_all_of(each))
        first = secrets[0]
        if not isinstance(first, (sectypes.SecureNumber, finfields.FiniteFieldElement, *ARRAYS)):
            raise TypeError(f"only secure numbers and arrays can be opened, not {type(first)}")
        is_array = isinstance(first, ARRAYS)
        shape = first.shape if is_array else (len(secrets),)
        convert = None if raw else getattr(first, "_output_conversion", None)

        async def exchange() -> Any:
            shares = first if is_array else secrets
            if isinstance(first, sectypes.SecureObject):
                shares = await self.gather(shares)
            if degree is not None and degree > self.threshold and not is_fresh:
                opened = await self.join(self._rerandomised(shares), to, self._product(degree))
            else:
                opened = await self.join(shares, to, self.threshold if degree is None else degree)
            if self.pid not in to:
                return None if is_array else [None] * len(secrets)
            if convert and kind == OUTPUT:
                _notice_overflow(first, opened, about)
            if convert:
                return convert(opened) if is_array else list(map(convert, opened))
            return opened

        async def open_it() -> Any:
            to_all = set(to) == set(self.everyone)
            envelope = Envelope(None, to, shape)
            what = _Output(shape, exchange) if to_all else Letter(shape, exchange, envelope)
            opened = await self.open(kind, about, what)
            return opened if is_list or is_array else opened[0]

        return self.spawn(open_it()) if kind == MASKED else self.spawn_to_finish(open_it())

    async def join(self, shares: Shares, receivers: list[int], degree: int) -> Shares:
        """Send shares to the receivers, who put them together. For `Runtime.open` alone."""
        if isinstance(shares, list):
            view = expecting(self, shares[0], len(shares))
        elif shares.size:
            view = expecting(self, shares, 1)
        else:
            return shares
        return await StockRuntime.output(view, shares, receivers, degree)

    def _product(self, degree: int) -> int:
        """The degree of products once `_rerandomised` has added to them."""
        if degree >= len(self.everyone):
            raise ValueError(f"{len(self.everyone)} parties cannot open shares of degree {degree}")
        return max(degree, 2 * self.threshold)

    def _rerandomised(self, products: Shares) -> Shares:
        """The shares of a bare product give away its factors. Adding a sharing of zero stops it."""
        field = field_of(products[0] if isinstance(products, list) else products)
        seed = (field, len(self.everyone), self.pid, self.prfs(field.order), self._prss_uci())
        if isinstance(products, list):
            zeros = thresha.pseudorandom_share_zero(*seed, len(products))
            return [product + zero for product, zero in zip(products, zeros, strict=True)]
        zeros = thresha.np_pseudorandom_share_0(*seed, products.size)
        return products + zeros.reshape(products.shape)

    def is_zero_public(self, a: Any) -> Any:
        test = partial(StockRuntime.is_zero_public, self._for_zero_tests, a)
        return test() if _masking_caller() else self._open_verdict(test)

    def np_is_zero_public(self, a: Any) -> Any:
        test = partial(StockRuntime.np_is_zero_public, self._for_zero_tests, a)
        return test() if _masking_caller() else self._open_verdict(test)

    @cached_property
    def _for_zero_tests(self) -> View:
        """Their masks span the field. `sec_param` only says in which fields one may be zero."""
        return View(self, options=Namespace(sec_param=_ZERO_TEST_BITS, no_prss=False))

    def _open_verdict(self, test: Any) -> "asyncio.Future[Any]":
        """A zero test opens a random multiple, which shows just whether the secret is zero."""
        self.ledger.admit(OUTPUT)
        return self.spawn_to_finish(self.open(OUTPUT, str(current_line()), _Output((), test)))

    def reciprocal(self, a: Any) -> Any:
        return StockRuntime.reciprocal(self._after_zero_test(a), a)

    def np_reciprocal(self, a: Any) -> Any:
        is_retry = not isinstance(a, sectypes.SecureArray)  # for those whose mask was 0
        return StockRuntime.np_reciprocal(self if is_retry else self._after_zero_test(a), a)

    def _after_zero_test(self, divisors: Any) -> View:
        """MPyC opens a random multiple of each divisor, which hides it only if it is not 0."""
        if self.checks_calls:  # a script need not declare this kind, and a job has no use for it
            self.ledger.allowed.setdefault(DIVISOR, "Whether a secret divisor in a field is 0.")
        passed = self.spawn_to_finish(self._refuse_zero(divisors, str(current_line())))

        async def gather(secret: Any) -> Shares:
            await passed
            return await self.gather(secret)

        return View(self, gather=gather)

    async def _refuse_zero(self, divisors: Any, line: str) -> None:
        """Secret inputs: the divisors. Output and all that it reveals: whether any of them is 0."""
        product = await self.gather(divisors)
        if isinstance(divisors, ARRAYS):
            if not (factors := product.reshape(-1)).size:
                return
            while (half := factors.size // 2) > 0:
                pairs = await self._reshare(factors[:half] * factors[half : 2 * half])
                factors = np.concatenate([pairs, factors[2 * half :]])
            product = factors[0]
        test = partial(StockRuntime.is_zero_public, self._for_zero_tests, product)
        if await self.open(DIVISOR, line, _Output((), test)):
            raise ZeroDivisionError(
                "a secret divisor is 0, as all parties now know: divide by b + (b == 0) instead"
            )

    def transfer(
        self,
        obj: object,
        senders: Parties = None,
        receivers: Parties = None,
        sender_receivers: Any = None,
    ) -> "asyncio.Future[Any]":
        self.ledger.admit(TRANSFER)
        if sender_receivers is None:
            routes = dict.fromkeys(self._listed(senders), self._listed(receivers))
        elif senders is not None or receivers is not None:
            raise ValueError("give either sender_receivers, or senders and receivers")
        elif isinstance(sender_receivers, dict):
            routes = {sender: self._listed(to) for sender, to in sender_receivers.items()}
        else:
            arcs = list(sender_receivers)
            routes = {a: self._listed(to for b, to in arcs if b == a) for a, _ in arcs}
        payload = plain_data.encode(obj, self.is_secret) if routes.get(self.pid) else b""
        if len(payload) > MAX_MESSAGE:
            raise ValueError(f"transfer takes up to {MAX_MESSAGE:,} bytes: send this in parts")
        letters = {s: self._send_letter(s, routes[s], payload) for s in self._listed(routes)}

        async def collect() -> Any:
            received = [await letter for s, letter in letters.items() if self.pid in routes[s]]
            if isinstance(senders, int):
                return received[0] if received else None
            return received

        return self.spawn(collect())

    def _send_letter(self, sender: int, to: list[int], payload: bytes) -> "asyncio.Future[Any]":
        def post(content: bytes, size: int) -> Any:
            return self.post([sender], (content if p in to else None for p in self.everyone), size)

        async def exchange() -> Any:
            length = post(len(payload).to_bytes(_LENGTH_BYTES), _LENGTH_BYTES)
            size = int.from_bytes((await length())[0]) if self.pid in to else 0
            content = post(payload, size)
            try:
                return plain_data.decode((await content())[0]) if self.pid in to else None
            except plain_data.Unreadable:
                raise garbled(sender) from None

        letter = Letter((), exchange, Envelope(sender, to, ()))
        return self.spawn_to_finish(self.open(TRANSFER, str(current_line()), letter))


def go_one_by_one(items: list[Any]) -> bool:
    """Of a list, MPyC handles only the first array, and takes every type for the first one."""
    return isinstance(items[0], ARRAYS) or len(set(map(type, items))) > 1


async def _all_of(futures: "list[asyncio.Future[T]]") -> list[T]:
    return [await future for future in futures]


_noticed: set[str] = set()


def _notice_overflow(secret: Any, opened: Shares, line: str) -> None:
    """Say once for each line that an output does not fit its type. Some programs intend it."""
    cls = getattr(secret, "sectype", type(secret))
    if line in _noticed or not issubclass(
        cls, (StockRuntime.SecureInteger, StockRuntime.SecureFixedPoint)
    ):
        return
    values = (share.value for share in opened) if isinstance(opened, list) else opened.value.flat
    limit = 1 << cls.bit_length
    if any(limit <= value < cls.field.modulus - limit for value in values):
        _noticed.add(line)
        notify(
            f"{line}: an output does not fit its {cls.bit_length} bits. Something overflowed, "
            "or / left a remainder on secure integers, where // rounds down."
        )
