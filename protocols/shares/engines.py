"""The ways to carry out input, multiplication, comparison, truncation and output.

`Party` and MPyC's array operations both come down to these steps. All parties use one engine.
"""

import os
from argparse import Namespace
from collections.abc import Awaitable, Callable, Sequence
from functools import partial, reduce
from operator import mul
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import Integers
from hushrules.base.calculator import Margin
from protocols.shares import comparison, shamir
from protocols.shares.arrays import STATISTICAL_BITS, SecureArray, as_array, field_of
from protocols.shares.comparison import Verdicts
from protocols.shares.ledger import MASKED
from protocols.shares.mpc import Mpc
from protocols.shares.openings import Shares
from protocols.shares.quiet_mpyc import StockRuntime, finfields
from protocols.shares.runtime import PIECE
from protocols.shares.views import View

_MPYC_PIECE = 1 << 10  # values to compare or truncate: MPyC spends a field element on each bit
_WIDE_FIELD_BITS = 128  # from here on, a square root costs more than dealing a bit
_MANY_BITS = 24  # for fewer random bits, MPyC's one round is quicker than our two
_FEW_DIVISORS = 256  # for more, MPyC's steps on whole arrays cost no more than our comparisons


class OwnEngine(Mpc):
    """Arrays go through our kernels. Single numbers, lists and unusual fields stay MPyC's."""

    largest_radix = 2048

    def all_hold(self, margins: Sequence[Margin]) -> Verdicts:
        return comparison.all_hold(self, margins)

    def as_integers(self, verdicts: Verdicts) -> SecureArray:
        return comparison.as_integers(self, verdicts)

    def truncate(self, values: SecureArray, shift: int, length: int) -> SecureArray:
        field, count = field_of(values), values.size

        async def truncate() -> Integers:
            dealers = self.committee(self.threshold + 1)
            own = shamir.decode(os.urandom(count * field.byte_length), field.byte_length)
            own >>= 8 * field.byte_length - length - STATISTICAL_BITS
            masks = await self.deal_sum(field, np.concatenate([own, own >> shift]), dealers)
            masked = (await self.shares(values)).reshape(-1) + masks[:count]
            opened = (await self.reveal(MASKED, "", field.array(masked))).signed_()
            # Each dealer's mask after the first carries half a unit on average.
            centred = opened - (self.threshold << (shift - 1))
            return ((centred >> shift) - masks[count:]) % field.modulus

        return self.secure(type(values), values.shape, truncate)

    # What MPyC's array operations call

    def share_inputs(self, inputs: list[Any], senders: list[int]) -> Any:
        array, field = inputs[0], field_of(inputs[0])
        if not (isinstance(array, self.SecureArray) and shamir.suits(field) and senders):
            return super().share_inputs(inputs, senders)

        async def deal() -> Integers:
            own = await self.shares(array) if self.pid in senders else np.zeros(array.size, object)
            return await self.deal(field, own.reshape(-1), senders)

        async def row(place: int) -> Integers:
            return (await rows)[place]

        rows, integral = self.spawn(deal()), getattr(array, "integral", False)
        return [
            [self.secure(type(array), array.shape, partial(row, place), integral)]
            for place in range(len(senders))
        ]

    def np_multiply(self, a: Any, b: Any) -> Any:
        """MPyC would reduce the products twice before `reduce_degree` does."""
        is_plain = type(a) is type(b) and isinstance(a, self.SecureIntegerArray)
        if not (is_plain and shamir.suits(field := field_of(a))):
            return super().np_multiply(a, b)

        async def multiply() -> Integers:
            return await self.reduce_degree(field, await self.shares(a) * await self.shares(b))

        return self.secure(type(a), np.broadcast_shapes(a.shape, b.shape), multiply)

    def _reshare(self, products: Any) -> Any:
        if not (isinstance(products, finfields.FiniteFieldArray) and shamir.suits(products.field)):
            return super()._reshare(products)

        async def reshare() -> Any:
            shares = await self.reduce_degree(products.field, products.value)
            return type(products)(shares, check=False)

        return self.spawn(reshare())

    async def join(self, shares: Shares, receivers: list[int], degree: int) -> Shares:
        to_all = set(receivers) == set(self.everyone)
        if isinstance(shares, list) or not (shamir.suits(shares.field) and to_all):
            return await super().join(shares, receivers, degree)
        field, flat = shares.field, shares.value.reshape(-1)
        pending = [
            self.post_to_open(shamir.encode(flat[start : start + PIECE], field), degree)
            for start in range(0, max(len(flat), 1), PIECE)
        ]
        pieces = []
        for senders, collect in pending:
            received, weights = await collect(), shamir.lagrange(field, senders)
            count = len(received[0]) // field.byte_length
            pieces.append(shamir.recombine(received, field, weights, count))
        return field.array(np.concatenate(pieces).reshape(shares.shape), check=False)

    def random_bits(self, sftype: Any, n: int, signed: bool = False) -> Any:
        if not self._deals_bits(sftype, n, signed):
            return super().random_bits(sftype, n, signed)
        return self.spawn(self._random_bits(sftype, n, lambda bits: list(map(sftype, bits))))

    def np_random_bits(self, sftype: Any, n: int, signed: bool = False) -> Any:
        if not self._deals_bits(sftype, n, signed):
            return super().np_random_bits(sftype, n, signed)
        return self.spawn(self._random_bits(sftype, n, sftype.array))

    def _deals_bits(self, field: Any, count: int, signed: bool) -> bool:
        """For the masks of MPyC's protocols, which would spend a square root on each bit."""
        is_bare = issubclass(field, finfields.FiniteFieldElement)
        return is_bare and shamir.suits(field) and count >= _MANY_BITS and not signed

    async def _random_bits(self, field: Any, count: int, wrap: Callable[[Integers], Any]) -> Any:
        return wrap(await comparison.random_bits(self, field, count))

    def np_sgn(
        self,
        a: SecureArray,
        l: int | None = None,  # noqa: E741
        LT: bool = False,
        EQ: bool = False,
    ) -> SecureArray:
        """MPyC's sign of an array, on which it builds <, minimum, argmax, sorting and more."""
        bits = (l or a.sectype.bit_length) + 1  # it is given differences of two l-bit numbers
        if not self._can_compare(a, bits):
            return super().np_sgn(a, l, LT, EQ)

        def at_least_zero(*arrays: SecureArray) -> SecureArray:
            return self.as_integers(self.all_hold([Margin(array, bits) for array in arrays]))

        if LT:
            return 1 - at_least_zero(a)
        return at_least_zero(a, -a) if EQ else at_least_zero(a) - at_least_zero(-a)

    def np_equal(self, a: Any, b: Any) -> SecureArray:
        difference = a - b
        if self._can_compare(difference, difference.sectype.bit_length + 1):
            return self.np_sgn(difference, EQ=True)
        return super().np_equal(a, b)

    def _norm(self, a: Any) -> Any:
        """The signed power of two that brings a fixed-point divisor between ½ and 1.

        MPyC finds its leading bit one step at a time. Comparing it with every power takes one.
        """
        array = as_array(a)
        cls, length = type(array), array.sectype.bit_length
        if array.size > _FEW_DIVISORS or not self._can_compare(array, length + 1):
            return super()._norm(a)
        powers = 1 << np.arange(length - 1).astype(object)
        bounds = field_of(array).array(np.concatenate([[0], powers, -powers]))
        reached = array.reshape(-1, 1) >= cls(bounds, integral=False)
        # Upwards, each negative bound doubles the factor. At 0 it becomes 0, as in `Mpc._norm`.
        # At 1 it leaps to its largest, and each further bound halves it.
        falls = -powers[::-1]
        steps = np.array([2 * powers[-1], powers[-1], *falls[1:], *falls], object)
        factors = (reached @ cls(steps) - 1) * 2 ** (array.frac_length - length + 1)
        return factors.reshape(a.shape) if a is array else factors[0]

    def _can_compare(self, array: SecureArray, bits: int) -> bool:
        is_ordered = not isinstance(array, self.SecureFiniteFieldArray)
        return is_ordered and comparison.can_compare(field_of(array), bits, self.threshold)


class _WithIntegerVerdicts(Mpc):
    """For engines whose comparison gives a secure array of 0 and 1 at once."""

    def verdicts(self, holds: SecureArray) -> Verdicts:
        async def exchange() -> NDArray[np.bool_]:
            opened = await self.join(await self.gather(holds), list(self.everyone), self.threshold)
            return opened.value.astype(bool)

        return Verdicts(holds.shape, exchange, holds, type(holds))

    def as_integers(self, verdicts: Verdicts) -> SecureArray:
        return verdicts.shares


class MpycEngine(_WithIntegerVerdicts):
    """Only MPyC's own protocols, under the guards of `Mpc`. We merely cut arrays into pieces."""

    largest_radix = 2  # its comparisons cost far more than its rounds

    def np_random_bits(self, sftype: Any, n: int, signed: bool = False) -> Any:
        """MPyC has two ways. Its usual one takes a square root for each bit, in cubic time."""
        is_wide = getattr(sftype, "field", sftype).order.bit_length() > _WIDE_FIELD_BITS
        view = View(self, options=Namespace(no_prss=is_wide))
        return StockRuntime.np_random_bits(view, sftype, n, signed)

    async def deal_sum(
        self, field: Any, values: Integers, dealers: Sequence[int], factor: int = 1
    ) -> Integers:
        async def input_and_add(piece: Integers) -> Any:
            dealt = await self.input(field.array(piece * factor), list(dealers))
            return sum(shares for (shares,) in dealt)

        return await _in_pieces(input_and_add, values, PIECE)

    async def reduce_degree(self, field: Any, products: Integers) -> Integers:
        reduced = products % field.modulus
        return await _in_pieces(lambda piece: self._reshare(field.array(piece)), reduced, PIECE)

    def all_hold(self, margins: Sequence[Margin]) -> Verdicts:
        cls = type(margins[0].values)

        def holds(bits: int, piece: SecureArray) -> SecureArray:
            verdicts = 1 - self.np_sgn(piece, l=bits, LT=True)
            if type(verdicts) is cls:
                return verdicts
            return self.np_fromlist(self.convert(verdicts.tolist(), cls.sectype))

        each = (self._mapped(partial(holds, bits), values, cls) for values, bits in margins)
        return self.verdicts(reduce(mul, each))

    def truncate(self, values: SecureArray, shift: int, length: int) -> SecureArray:
        return self._mapped(partial(self.np_trunc, f=shift), values, type(values))

    def _mapped(self, protocol: Callable[[Any], Any], array: SecureArray, cls: Any) -> SecureArray:
        """`protocol` of each piece of the array, joined in an array of class `cls`."""

        def step(piece: Integers) -> Any:
            return self.gather(protocol(type(array)(field_of(array).array(piece, check=False))))

        async def shares() -> Integers:
            return await _in_pieces(step, await self.shares(array), _MPYC_PIECE)

        return self.secure(cls, array.shape, shares, integral=True)


async def _in_pieces(
    step: Callable[[Integers], Awaitable[Any]], values: Integers, size: int
) -> Integers:
    """One piece at a time, which bounds the messages and the memory."""
    flat = np.asarray(values, object).reshape(-1)
    pieces = [(await step(flat[start : start + size])).value for start in range(0, len(flat), size)]
    return np.concatenate([flat[:0], *pieces]).reshape(np.shape(values))


class ClearEngine(_WithIntegerVerdicts, OwnEngine):
    """No secrecy, for debugging and as a baseline: each party's share is the value itself."""

    is_secret = False

    async def reduce_degree(self, field: Any, products: Integers) -> Integers:
        return products % field.modulus

    async def _random_bits(self, field: Any, count: int, wrap: Callable[[Integers], Any]) -> Any:
        """Public ones, alike at all parties. They hide nothing, but keep rounding unbiased."""
        seed = abs(self._program_counter[0])
        return wrap(np.random.default_rng(seed).integers(2, size=count).astype(object))

    def all_hold(self, margins: Sequence[Margin]) -> Verdicts:
        array = margins[0].values

        async def compare() -> Integers:
            holds = np.ones(array.shape, bool)
            for secret, bits in margins:
                values = (await self.gather(secret)).signed_()
                if outside := [v for v in values.flat if not -(1 << bits - 1) <= v < 1 << bits - 1]:
                    raise OverflowError(f"{outside[0]} is compared, but does not fit {bits} bits")
                holds &= values >= 0
            return holds.astype(int).astype(object) << array.frac_length

        return self.verdicts(self.secure(type(array), array.shape, compare, integral=True))

    def sgn(self, a: Any, l: int | None = None, LT: bool = False, EQ: bool = False) -> Any:  # noqa: E741
        return self.np_sgn(self.np_fromlist([a]), l, LT, EQ)[0]


Engine = OwnEngine | MpycEngine
ENGINES: dict[str, type[Engine]] = {"default": OwnEngine, "mpyc": MpycEngine, "clear": ClearEngine}
