"""The reference's calculator: the published method's trusted party, which sees every sum."""

from collections.abc import Callable, Coroutine, Sequence
from functools import cmp_to_key
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hushrules.base.arrays import Indices, Integers, starts, whole_numbers
from hushrules.base.calculator import Margin, Ratios, Shape
from hushrules.base.meter import Meter

T = TypeVar("T")


class ClearCalculator:
    """Implements `Calculator` on plain integers, and checks the bit lengths that shares rely on."""

    largest_radix = 4

    def __init__(self, meter: Meter) -> None:
        self.meter = meter

    async def locally(self, work: Callable[[], T]) -> T:
        return work()

    def sum(self, values: ArrayLike, bits: int) -> Integers:
        return whole_numbers(values)

    def stack(self, values: Sequence[ArrayLike], bits: int) -> Integers:
        return np.stack(list(map(whole_numbers, values)))

    def linear(self, f: Callable[..., Integers], *of: Integers, shape: Shape = None) -> Integers:
        return f(*of) if shape is None else f(*of).reshape(shape)

    public, quadratic = sum, linear

    def holds(self, *margins: Margin) -> NDArray[np.bool_]:
        for values, bits in margins:
            if (
                not -(1 << bits - 1)
                <= values.min(initial=0)
                <= values.max(initial=0)
                < 1 << bits - 1
            ):
                raise OverflowError(f"bug: a margin does not fit its {bits} bits")
        return np.all([values >= 0 for values, _ in margins], axis=0)

    def as_integers(self, verdicts: NDArray[np.bool_]) -> Integers:
        return verdicts.astype(int).astype(object)

    def mark_best(self, ratios: Ratios, sizes: Indices) -> Integers:
        marks, falling = np.zeros(sizes.sum(), object), _falling(ratios)
        marks[[min(group, key=falling) for group in _groups(sizes)]] = 1
        return marks

    def truncate(self, values: Integers, shift: int) -> Integers:
        return values >> shift

    async def settle(self, *arrays: Integers) -> None:
        """Plain integers are never under way."""

    async def open(self, kind: str, about: str, secret: NDArray[Any]) -> NDArray[Any]:
        return secret

    async def open_ranking(self, kind: str, about: str, of: Ratios, sizes: Indices) -> Indices:
        falling = _falling(of)
        return np.array([i for g in _groups(sizes) for i in sorted(g, key=falling)], np.intp)


def _groups(sizes: Indices) -> list[range]:
    return list(map(range, starts(sizes), np.cumsum(sizes)))


def _falling(ratios: Ratios) -> Callable[[int], Any]:
    above, below = ratios.numerators.tolist(), ratios.denominators.tolist()
    return cmp_to_key(lambda i, j: above[j] * below[i] - above[i] * below[j])


def finish(job: Coroutine[Any, Any, T]) -> T:
    """Run a job that never waits. It needs no event loop, so it also works inside one."""
    try:
        job.send(None)
    except StopIteration as stop:
        return stop.value
    raise RuntimeError("bug: a cleartext job waited for something")
