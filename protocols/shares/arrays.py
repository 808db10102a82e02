"""MPyC's secure integer arrays, with their silent wrong results turned right or into errors."""

from functools import cache
from typing import Any, NoReturn, TypeAlias

import numpy as np

from hushrules.base.arrays import whole_numbers
from protocols.shares.quiet_mpyc import sectypes

STATISTICAL_BITS = 40

SecureArray: TypeAlias = Any  # an instance of a class from `secure_integers`


class _Guards:
    __slots__ = ()

    # Makes NumPy hand `ndarray < secure` to the reflected operator, which MPyC would reverse.
    __array_ufunc__ = None

    def __init__(self, value: Any = None, shape: tuple[int, ...] | None = None) -> None:
        if isinstance(value, np.ndarray):
            value = whole_numbers(value)
        super().__init__(value, shape)  # type: ignore[call-arg]

    def __bool__(self) -> NoReturn:
        raise TypeError("a secure array has no truth value: open it, or select by multiplying")

    def __truediv__(self, other: object) -> NoReturn:
        raise TypeError("/ on secure integers is field division: cross-multiply instead")

    __rtruediv__ = __truediv__


def secure_integers(bits: int) -> Any:
    """The secure array class for signed integers of at least this many bits."""
    # MPyC adds the statistical bits and two more. A prime that fills its bytes lets random
    # bytes serve as field elements.
    return _secure_integers(bits + -(bits + STATISTICAL_BITS + 2) % 8)


@cache
def _secure_integers(bits: int) -> Any:
    scalar = sectypes.SecInt(bits)
    scalar.array = type(scalar.array.__name__, (_Guards, scalar.array), {"__slots__": ()})
    return scalar.array
