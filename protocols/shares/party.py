"""What a protocol sees of the engine: one party, its secure arrays, and `open`."""

import asyncio
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from math import prod
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hushrules.base.arrays import Indices, Integers, whole_numbers
from hushrules.base.calculator import Margin, Ratios, Shape
from protocols.net.agreement import Occasion
from protocols.shares import comparison, contests, shamir
from protocols.shares.arrays import STATISTICAL_BITS, SecureArray, secure_integers
from protocols.shares.comparison import Verdicts
from protocols.shares.ledger import MASKED
from protocols.shares.quiet_mpyc import MPYC_VERSION as MPYC_VERSION
from protocols.shares.runtime import Runtime

T = TypeVar("T")


class Party:
    """This process as a computing party. Implements `Calculator`.

    Every party must make the same calls in the same order, with the same shapes and bit lengths.
    Calls that return a secure array do not wait for it, so independent steps share their rounds.
    """

    largest_radix = 256
    occasion: Occasion  # once all parties are connected

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.index = runtime.pid
        self.count = len(runtime.everyone)
        self.meter, self.ledger = runtime.meter, runtime.ledger
        self.holders: Sequence[int] = runtime.everyone  # the parties whose values `sum` adds up

    def public(self, values: ArrayLike, bits: int) -> SecureArray:
        """Integers that every party knows, as a secure array of this bit length."""
        return secure_integers(bits)(whole_numbers(values))

    def sum(self, values: ArrayLike, bits: int) -> SecureArray:
        """The secret sum of the holders' `values`, as a secure array of this bit length."""
        array_type, own = secure_integers(bits), whole_numbers(values)
        field = array_type.sectype.field
        self.meter.count("sums", own.size)
        return self.runtime.secure(
            array_type,
            own.shape,
            lambda: self.runtime.deal_sum(field, own.reshape(-1), self.holders),
        )

    def linear(
        self, f: Callable[..., Integers], *of: SecureArray, shape: Shape = None
    ) -> SecureArray:
        """`f` of the arrays, at no cost in messages.

        It runs on this party's shares as arrays of Python integers, so it may only add, rearrange
        and use public integers. Give `shape` unless the result has the arrays' broadcast shape.
        """
        return self._evaluate(f, of, shape, reshare=False)

    def quadratic(
        self, f: Callable[..., Integers], *of: SecureArray, shape: Shape = None
    ) -> SecureArray:
        """As `linear`, but each term may multiply two secrets. One round, however many terms."""
        return self._evaluate(f, of, shape, reshare=True)

    def _evaluate(
        self,
        function: Callable[..., Integers],
        arrays: Sequence[SecureArray],
        shape: Shape,
        reshare: bool,
    ) -> SecureArray:
        array_type = type(arrays[0])
        field = array_type.sectype.field
        if any(type(array) is not array_type for array in arrays):
            raise TypeError("secure arrays of different bit lengths cannot be combined")

        async def evaluate() -> Integers:
            result = function(*[await self.runtime.shares(array) for array in arrays])
            if reshare:
                return await self.runtime.reduce_degree(field, result)
            return result % field.modulus

        if shape is None:
            shape = np.broadcast_shapes(*(array.shape for array in arrays))
        return self.runtime.secure(array_type, shape, evaluate)

    def holds(self, *margins: Margin) -> Verdicts:
        """For each element, the secret verdict whether it is at least zero in all the margins."""
        self.meter.count("comparisons", sum(margin.values.size for margin in margins))
        return comparison.all_hold(self.runtime, margins)

    def as_integers(self, verdicts: Verdicts) -> SecureArray:
        """Verdicts as a secure array of 0 and 1."""
        return comparison.as_integers(self.runtime, verdicts)

    def mark_best(self, ratios: Ratios, sizes: Indices) -> SecureArray:
        """Mark with 1 the first largest of the flat ratios in each consecutive group.

        Secret inputs: the ratios. Output: the marks, still secret. Reveals: the sizes.
        """
        return contests.mark_best(self, ratios, sizes)

    async def open_ranking(self, kind: str, about: str, of: Ratios, sizes: Indices) -> Indices:
        """The indices that sort each consecutive group by falling ratio, ties in their order.

        Secret inputs: the ratios. Output and all that it reveals: the order, as pairs' verdicts.
        """
        return await contests.open_ranking(self, kind, about, of, sizes)

    def truncate(self, values: SecureArray, shift: int) -> SecureArray:
        """`values` over 2^shift, off by less than t + 1 at random, and by nothing on average.

        Opens each value under t + 1 masks that are 40 bits longer than it. That needs room in
        the field: the values must be at least four bits shorter than their array's bit length.
        """
        runtime, array_type = self.runtime, type(values)
        field, count = array_type.sectype.field, prod(values.shape)
        length = array_type.sectype.bit_length - 4
        if not 0 < shift < length:
            raise ValueError(f"cannot drop {shift} of {length} bits")

        async def truncate() -> Integers:
            dealers = runtime.committee(runtime.threshold + 1)
            own = shamir.decode(os.urandom(count * field.byte_length), field.byte_length)
            own >>= 8 * field.byte_length - length - STATISTICAL_BITS
            masks = await runtime.deal_sum(field, np.concatenate([own, own >> shift]), dealers)
            masked = (await runtime.shares(values)).reshape(-1) + masks[:count]
            opened = await runtime.open(MASKED, "", field.array(masked))
            # Each dealer's mask after the first carries half a unit on average.
            centred = opened - (runtime.threshold << (shift - 1))
            return ((centred >> shift) - masks[count:]) % field.modulus

        return runtime.secure(array_type, values.shape, truncate)

    async def open(self, kind: str, about: str, secret: SecureArray | Verdicts) -> NDArray[Any]:
        """Open `secret` to every party, and write it to the ledger as `kind` and `about`.

        A kind that the run did not declare stops it. Verdicts come back as booleans.
        """
        if kind == MASKED:
            raise ValueError(f'the kind "{MASKED}" is kept for openings inside the engine')
        return await self.runtime.open(kind, about, secret)

    async def announce(self, kind: str, about: str, values: ArrayLike, bits: int) -> NDArray[Any]:
        """Open each holder's own `values`: a row for each party, with zeros for the others."""
        own = whole_numbers(values)
        rows = np.zeros((self.count, *own.shape), object)
        rows[self.index] = own[()]
        return await self.open(kind, about, self.sum(rows, bits))

    async def settle(self, *arrays: SecureArray) -> None:
        """Wait until the arrays are computed, to bound the work and memory that are under way."""
        for array in arrays:
            await self.runtime.shares(array)

    async def locally(self, work: Callable[[], T]) -> T:
        """Do long local work in a thread, so that this party keeps answering and can still exit."""
        outcome: Future[T] = Future()
        outcome.set_running_or_notify_cancel()

        def run() -> None:
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return await asyncio.wrap_future(outcome)
