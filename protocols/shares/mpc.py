"""The `mpc` object that programs see: MPyC's own protocols, mended, on our links and ledger."""

import asyncio
import sys
import time
from argparse import Namespace
from collections.abc import Awaitable
from typing import Any, TypeVar

import numpy as np

from protocols.shares.arrays import ARRAYS, field_of
from protocols.shares.mended_types import with_public_flags
from protocols.shares.openings import OpeningRuntime, go_one_by_one
from protocols.shares.quiet_mpyc import StockRuntime, sectypes
from protocols.shares.views import View, expecting

T = TypeVar("T")

_TURN_BITS = 6  # MPyC's sine takes angles of up to this many bits more than the fraction has


class Mpc(OpeningRuntime):
    # Starting and stopping. The links are up before a program starts, and outlast it.

    async def start(self) -> None:
        self.start_time = time.time()

    async def shutdown(self) -> None:
        """Wait for all that the program has started."""
        while self._pc_level > self._program_counter[1]:
            await asyncio.sleep(0.001)

    async def barrier(self, name: str | None = None) -> None:
        """MPyC's own spins, and so takes the processor from parties on the same machine."""
        if not self.options.no_barrier:
            await self.shutdown()

    async def __aexit__(self, kind: object, error: object, trace: object) -> None:
        if not error:
            await self.shutdown()

    def run(self, work: Awaitable[T]) -> T:
        return self.driver.wait(work)

    # Input and resharing

    def _distribute(self, inputs: list[Any], senders: list[int]) -> Any:
        senders = self._listed(senders)
        if not inputs or hasattr(inputs[0], "_input"):  # which passes its parts back here
            return super()._distribute(inputs, senders)
        if len(inputs) > 1 and go_one_by_one(inputs):
            each = [self._distribute([single], senders) for single in inputs]
            return [[shares[place][0] for shares in each] for place in range(len(senders))]
        inputs = with_public_flags(inputs)
        first, is_array = inputs[0], isinstance(inputs[0], ARRAYS)
        if isinstance(first, sectypes.SecureObject):
            shape = first.shape if is_array else (len(inputs),)
            self.check_alike(type(first), shape, getattr(first, "integral", False))
        if isinstance(first, sectypes.SecureArray) and not first.size:  # MPyC's own would crash
            empty = type(first)(field_of(first).array(np.zeros(first.shape, int)))
            return [with_public_flags([empty]) for _ in senders]
        return self.share_inputs(inputs, senders)

    def share_inputs(self, inputs: list[Any], senders: list[int]) -> Any:
        """For each sender, shares of its numbers of one type or of its one array."""
        return StockRuntime._distribute(expecting(self, inputs[0], len(inputs)), inputs, senders)

    def _reshare(self, products: Any) -> Any:
        each = products if isinstance(products, list) else [products]
        if not each:
            return super()._reshare(products)
        if isinstance(each[0], ARRAYS) and not each[0].size:  # MPyC's own would crash
            is_secure = isinstance(each[0], sectypes.SecureArray)
            return products if is_secure else self.spawn(asyncio.sleep(0, products))
        return StockRuntime._reshare(expecting(self, each[0], len(each)), products)

    # Masks that MPyC makes too short

    def _longest_maskable(self, secret: Any) -> int:
        bits: int = field_of(secret).order.bit_length() - self.options.sec_param - 2
        return bits

    def trunc(self, x: Any, f: int | None = None, l: int | None = None) -> Any:  # noqa: E741
        """A product is f bits longer than its type. MPyC allows for that only on single numbers."""
        first = x[0] if isinstance(x, list) else x
        longest = self._longest_maskable(first)
        if isinstance(first, self.SecureFixedPoint):
            longest -= first.frac_length if f is None else f  # which MPyC adds again
        return super().trunc(x, f, max(longest, l or 1))

    def np_trunc(self, a: Any, f: int | None = None, l: int | None = None) -> Any:  # noqa: E741
        return super().np_trunc(a, f, max(self._longest_maskable(a), l or 1))

    def _mod(self, a: Any, modulus: int) -> Any:
        """MPyC masks the quotient as if it were a single bit."""
        if (quotient_bits := a.bit_length - modulus.bit_length() + 1) < 0:
            raise ValueError(f"the divisor does not fit {a.bit_length} bits: use a wider type")
        return StockRuntime._mod(self._with_longer_masks(quotient_bits), a, modulus)

    def sincos(self, a: Any) -> Any:
        """MPyC masks the number of whole turns as if it were a single bit."""
        whole_bits = a.frac_length + _TURN_BITS
        if a.bit_length - a.frac_length > whole_bits:  # a longer mask would not fit its field
            raise ValueError("the sine cannot hide so wide a number: make half its bits fraction")
        return StockRuntime.sincos(self._with_longer_masks(whole_bits), a)

    def _norm(self, a: Any) -> Any:
        """The factor that scales a fixed-point divisor. It is 0 for 0, so that the quotient is too.

        MPyC's is then its largest, and the quotient outgrows the mask under which it is truncated.
        """
        length = getattr(a, "sectype", a).bit_length
        largest_if_zero = (a == 0) * 2 ** (length - 1) * 2 ** (a.frac_length - length + 1)
        return super()._norm(a) - largest_if_zero

    def _with_longer_masks(self, bits: int) -> View:
        return View(self, _random=lambda field, bound: self._random(field, bound << bits))

    def _convert(self, numbers: list[Any], target: Any) -> Any:
        """MPyC sizes the mask by the narrower type, and so shows a value that does not fit it."""
        source = type(numbers[0])
        if issubclass(source, self.SecureFiniteField) and source.bit_length > target.bit_length:
            numbers = self._convert(numbers, self.SecInt(source.bit_length))  # for its `_mod`
        spare = self.options.sec_param + max(source.bit_length - target.bit_length, 0)
        view = View(self, options=Namespace(sec_param=spare, no_prss=False))
        return StockRuntime._convert(view, numbers, target)

    def to_bits(self, a: Any, l: int | None = None) -> Any:  # noqa: E741
        """In a binary field, MPyC masks only the bits that are asked for and opens the rest."""
        if not _is_binary(a) or l is None:
            return super().to_bits(a, l)
        return super().to_bits(a)[:l]

    def np_to_bits(self, a: Any, l: int | None = None) -> Any:  # noqa: E741
        if not _is_binary(a) or l is None:
            return super().np_to_bits(a, l)
        return super().np_to_bits(a)[..., :l]

    # Errors that MPyC raises after the call has returned, where `try` cannot catch them

    def np_convolve(self, a: Any, b: Any, mode: str = "full") -> Any:
        if any(getattr(array, "ndim", 1) != 1 for array in (a, b)):
            raise ValueError("convolve takes two flat arrays")
        return super().np_convolve(a, b, mode)

    def np_squeeze(self, a: Any, axis: Any = None) -> Any:
        np.squeeze(np.broadcast_to(0, a.shape), axis)  # for NumPy's own error
        return super().np_squeeze(a, axis)

    def np_diag(self, a: Any, k: int = 0) -> Any:
        if a.ndim not in (1, 2):
            raise ValueError(f"diag takes one or two axes, not shape {a.shape}")
        return super().np_diag(a, k)

    def indexOf(self, x: list[Any], a: Any, bits: bool = False) -> Any:
        """Only outside a coroutine can it wait to learn whether `a` is there."""
        if self._loop.is_running() or not x:
            return super().indexOf(x, a, bits)
        place = self.find(x, a, bits=bits, e=-1)
        if self.run(self.eq_public(place, -1)):
            raise ValueError("the value is not in the list")
        return place

    # Other wrong results

    def mod(self, a: Any, b: Any) -> Any:
        """MPyC takes each party's share for `b`. Only its own % is sure to pass a public one."""
        is_operator = sys._getframe(1).f_globals is vars(sectypes)
        return super().mod(a, b) if is_operator else a % b

    def np_unit_vector(self, a: Any, n: int) -> Any:
        return super().np_unit_vector(a + 0, n)  # a copy, which MPyC shifts in place

    def np_add(self, a: Any, b: Any) -> Any:
        return _without_extra_axis(super().np_add(a, b), a, b)

    def np_subtract(self, a: Any, b: Any) -> Any:
        return _without_extra_axis(super().np_subtract(a, b), a, b)

    def np_multiply(self, a: Any, b: Any) -> Any:
        return _without_extra_axis(super().np_multiply(a, b), a, b)

    def np_matmul(self, left: Any, right: Any) -> Any:
        if left.shape[-1:] != right.shape[-2:][:1]:
            raise ValueError(f"@ cannot multiply shapes {left.shape} and {right.shape}")
        return super().np_matmul(left, right)

    def np_argmin(self, a: Any, axis: int | None = None, *rest: Any, **options: Any) -> Any:
        return self._along(super().np_argmin, a, axis, *rest, **options)

    def np_argmax(self, a: Any, axis: int | None = None, *rest: Any, **options: Any) -> Any:
        return self._along(super().np_argmax, a, axis, *rest, **options)

    def _along(
        self,
        find: Any,
        a: Any,
        axis: int | None,
        keepdims: bool = False,
        key: Any = None,
        arg_unary: bool = False,
        arg_only: bool = True,
    ) -> Any:
        """MPyC swaps the axis with the last one, which mixes up the others unless it is next."""
        last = a.ndim - 1 - (getattr(key, "size", 1) > 1)  # a key may take a whole last axis
        if axis is None or axis % a.ndim >= last - 1:
            return find(a, axis, keepdims, key, arg_unary, arg_only)
        order = list(range(a.ndim))
        order.insert(last, order.pop(axis))
        found = find(a.transpose(order), last, keepdims, key, arg_unary, arg_only)

        def back(array: Any) -> Any:
            has_axis = array.ndim == last + 1
            return array.transpose(np.argsort(order[: last + 1]).tolist()) if has_axis else array

        return back(found) if arg_only else tuple(map(back, found))


def _is_binary(secret: Any) -> bool:
    """Whether its field is binary, of the two kinds whose elements have bits."""
    field = field_of(secret)
    if field.characteristic != 2 and field.ext_deg > 1:
        raise TypeError(f"elements of {field.__name__} have no bits: use a binary or prime field")
    return field.characteristic == 2


def _without_extra_axis(result: Any, a: Any, b: Any) -> Any:
    """MPyC takes a single number for an array of shape (1,), even beside one of shape ()."""
    has_axes = getattr(a, "shape", ()) or getattr(b, "shape", ())
    return result.reshape(()) if result.shape and not has_axes else result
