"""Finding the degree of a NumPy expression in its secret arguments, before it runs on shares.

On shares, a function that is no polynomial of low enough degree gives garbage without any error.
"""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, NoReturn

import numpy as np

_ONLY = "only +, -, * and public integers work on shares"


class _Term:
    """Stands in for one secret element, and knows nothing but its degree."""

    __slots__ = ("degree",)

    def __init__(self, degree: int) -> None:
        self.degree = degree

    def __add__(self, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        return self if self.degree >= _degree(other) else other

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        return _Term(self.degree + added) if (added := _degree(other)) else self

    def __neg__(self) -> "_Term":
        return self

    def __pow__(self, power: Any) -> "_Term":
        if _degree(power) or power < 0:
            self._refuse()
        return _Term(self.degree * power)

    def __lshift__(self, places: Any) -> "_Term":
        return self._refuse() if _degree(places) else self

    def _refuse(self, *other: object) -> NoReturn:
        raise TypeError(f"this compares, divides or converts a secret, but {_ONLY}")

    __radd__ = __sub__ = __rsub__ = __add__
    __rmul__ = __mul__
    __pos__ = __neg__
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __bool__ = __abs__ = _refuse
    __truediv__ = __floordiv__ = __mod__ = __rshift__ = __int__ = __float__ = _refuse
    __rtruediv__ = __rfloordiv__ = __rmod__ = _refuse


def _degree(value: Any) -> int:
    if type(value) is _Term:
        return value.degree
    if type(value) is int or isinstance(value, Integral | np.bool_):
        return 0
    raise TypeError(f"this uses a {type(value).__name__}, but {_ONLY}")


def checked_shape(
    function: Callable[..., Any], shapes: Sequence[tuple[int, ...]], most: int
) -> tuple[int, ...]:
    """The shape of `function` of secret arrays of these shapes, if its degree is at most `most`."""
    result = np.asarray(function(*(np.full(shape, _Term(1)) for shape in shapes)), object)
    if (degree := max(map(_degree, result.flat), default=0)) > most:
        raise ValueError(
            f"this expression has degree {degree} in its secrets, and the most is {most}: "
            "work out a product first with `quadratic` or *, and pass that in"
        )
    return result.shape
