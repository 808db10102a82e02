"""MPyC's secure types, with their silent wrong results put right. Importing this installs them.

MPyC makes each secure type from a base class that it looks up by name, so replacing the base
mends every type that a program asks for.
"""

import operator
import sys
from types import FrameType
from typing import Any

import numpy as np

from hushrules.base.arrays import Integers
from protocols.shares.quiet_mpyc import finfields, mpyc, sectypes

_MIRRORED = {
    np.less: operator.gt,
    np.less_equal: operator.ge,
    np.greater: operator.lt,
    np.greater_equal: operator.le,
}
# With a public left operand MPyC swaps these too, and it has no protocol for them that way round.
_ONE_WAY = {np.floor_divide, np.remainder, np.divmod, np.power, np.left_shift, np.right_shift}

_stock_ufunc = sectypes.SecureObject.__array_ufunc__
_stock_sample, _stock_remove = mpyc.random.sample, mpyc.seclists.seclist.remove
_stock_from_bytes = finfields.FiniteFieldElement.from_bytes.__func__


def _ufunc(self: Any, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    is_swapped = not isinstance(inputs[0], sectypes.SecureObject)
    if method != "__call__" or (is_swapped and ufunc in _ONE_WAY):
        return NotImplemented  # MPyC would take `np.multiply.outer` for a plain product
    if is_swapped and ufunc in _MIRRORED:
        public, secret = inputs
        return _MIRRORED[ufunc](secret, public.item() if np.ndim(public) == 0 else public)
    return _stock_ufunc(self, ufunc, method, *inputs, **options)


def _polynomials_from_bytes(field: Any, data: bytes) -> list[Any]:
    """Without pickle, MPyC would fill an input array over GF(p^d) with integers instead."""
    return list(map(type(field.modulus), _stock_from_bytes(field, data)))


def _fill_field_array(self: Any, value: Any, check: bool = True, copy: bool = False) -> None:
    """MPyC's own parses NumPy's version each time, which takes longer than a small operation."""
    self.value = np.array(value, object, copy=copy or None)
    if check:
        self.value %= self.field.modulus


def _is_mpycs(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith("mpyc.")


def _truth_value(self: Any) -> bool:
    if _is_mpycs(sys._getframe(1)):  # its polynomials ask in this way whether an array is empty
        return bool(self.size)
    raise TypeError("a secure array has no truth value: open it, or select by multiplying")


def _integer(value: Any) -> int:
    if isinstance(value, float | np.floating) and value.is_integer():
        return int(value)
    if not hasattr(value, "__index__"):
        raise TypeError("only integers fit a secure integer array: round first, or use SecFxp")
    return operator.index(value)


def _integers(values: Integers) -> Integers:
    """A copy, since MPyC reduces in place, and without floats, which it turns into 0."""
    if values.dtype.kind in "iu" or set(map(type, values.flat)) <= {int}:
        return values.astype(object)
    exact = map(_integer, values.astype(object).flat)
    return np.fromiter(exact, object, values.size).reshape(values.shape)


def _is_declared(integral: bool | None) -> bool:
    """Whether the program itself passed `integral=True` to the constructor that calls this.

    Otherwise MPyC works the flag out from values, and those of an input are private.
    """
    return bool(integral) and not _is_mpycs(sys._getframe(2))


def _constant(secure: Any, value: Any) -> Any:
    """A copy of the share, if the constructor that calls this was given a value in the clear.

    MPyC's protocols pass shares as plain numbers too. Its constructors pass on what they got.
    """
    if not isinstance(value, int | float | np.ndarray):
        return None
    caller = sys._getframe(2)
    if _is_mpycs(caller) and ".__init__" not in caller.f_code.co_qualname:
        return None
    return +secure.share


def _long_division(dividend: Any, divisor: Any) -> tuple[Any, Any]:
    """`divmod` of two secure integers, bit by bit. Opens only masked values."""
    sign = 1 - 2 * (divisor < 0)
    dividend, divisor = dividend * sign, divisor * sign
    is_negative = dividend < 0
    quotient = rest = 0
    for bit in reversed(sectypes.runtime.to_bits(is_negative.if_else(-1 - dividend, dividend))):
        rest = 2 * rest + bit
        fits = rest >= divisor
        quotient, rest = 2 * quotient + fits, rest - fits * divisor
    quotient, rest = is_negative.if_else([-1 - quotient, divisor - 1 - rest], [quotient, rest])
    return quotient, rest * sign


def _divmod_by_public(dividend: Any, divisor: Any) -> Any:
    """MPyC's own gives garbage for a negative divisor, and never ends for 0."""
    if isinstance(divisor, sectypes.SecureObject):
        raise TypeError("// and % need a public divisor, or two secure integers of one type")
    if divisor == 0:
        raise ZeroDivisionError("// or % by 0")
    if divisor < 0:
        quotient, rest = _divmod_by_public(-dividend, -divisor)
        return quotient, -rest
    if (public := dividend._coerce(divisor)) is NotImplemented:
        return NotImplemented
    rest, one = sectypes.SecureNumber.__mod__(dividend, divisor), 1 << dividend.frac_length
    # MPyC would invert the divisor as if it were secret.
    return (dividend - rest) * type(dividend)(one / public.share) * one, rest


def _is_positive(divisor: Any) -> bool:
    return isinstance(divisor, int | float) and divisor > 0


class SecureFiniteField(sectypes.SecureFiniteField):  # type: ignore[misc]
    __slots__ = ("constant",)

    def __init__(self, value: Any = None) -> None:
        super().__init__(value)
        self.constant = _constant(self, value)


class SecureInteger(sectypes.SecureInteger):  # type: ignore[misc]
    """For // and %, MPyC takes each party's share of a secret divisor for the divisor itself."""

    __slots__ = ("constant",)

    def __init__(self, value: Any = None) -> None:
        super().__init__(value)
        self.constant = _constant(self, value)

    def __divmod__(self, other: Any) -> Any:
        return (_long_division if type(other) is type(self) else _divmod_by_public)(self, other)

    def __mod__(self, other: Any) -> Any:
        return super().__mod__(other) if _is_positive(other) else divmod(self, other)[1]

    def __rdivmod__(self, other: Any) -> Any:
        return _long_division(type(self)(other), self)

    def __rfloordiv__(self, other: Any) -> Any:
        return divmod(other, self)[0]

    def __rmod__(self, other: Any) -> Any:
        return divmod(other, self)[1]


class SecureIntegerArray(sectypes.SecureIntegerArray):  # type: ignore[misc]
    __slots__ = ("constant",)

    def __init__(self, value: Any = None, shape: Any = None) -> None:
        super().__init__(_integers(value) if isinstance(value, np.ndarray) else value, shape)
        self.constant = _constant(self, value)


class SecureFiniteFieldArray(sectypes.SecureFiniteFieldArray):  # type: ignore[misc]
    __slots__ = ("constant",)

    def __init__(self, value: Any = None, shape: Any = None) -> None:
        if isinstance(value, np.ndarray):
            value = _integers(value) if value.dtype.kind == "f" else value.copy()
        super().__init__(value, shape)
        self.constant = _constant(self, value)


class SecureFixedPoint(sectypes.SecureFixedPoint):  # type: ignore[misc]
    __slots__ = ("constant", "is_declared_integral")

    def __init__(self, value: Any = None, integral: bool | None = None) -> None:
        super().__init__(value, integral)
        self.constant = _constant(self, value)
        self.is_declared_integral = _is_declared(integral)

    def __divmod__(self, other: Any) -> Any:
        return _divmod_by_public(self, other)

    def __mod__(self, other: Any) -> Any:
        return super().__mod__(other) if _is_positive(other) else divmod(self, other)[1]


class SecureFixedPointArray(sectypes.SecureFixedPointArray):  # type: ignore[misc]
    __slots__ = ("constant", "is_declared_integral")

    def __init__(self, value: Any = None, shape: Any = None, integral: bool | None = None) -> None:
        super().__init__(value, shape, integral)
        self.constant = _constant(self, value)
        self.is_declared_integral = _is_declared(integral)


def with_public_flags(inputs: list[Any]) -> list[Any]:
    """Inputs of one type, which count as integral only if the program declared them all so.

    The flag decides which protocols run, so it must not depend on a private value.
    """
    if not isinstance(inputs[0], SecureFixedPoint | SecureFixedPointArray):
        return inputs
    integral = all(getattr(each, "is_declared_integral", False) for each in inputs)
    if isinstance(inputs[0], SecureFixedPoint):
        return [type(number)(number.share, integral) for number in inputs]
    return [type(array)(array.share, array.shape, integral) for array in inputs]


def _sample(sectype: Any, population: Any, k: int) -> Any:
    """MPyC's own error would come after the call."""
    if not 0 <= k <= len(population):
        raise ValueError(f"cannot sample {k} of {len(population)} values")
    return _stock_sample(sectype, population, k)


def _remove(self: Any, value: Any) -> Any:
    """Outside a coroutine it ends before the next line runs, which MPyC's own does not."""
    runtime = sectypes.runtime
    if runtime._loop.is_running():
        return _stock_remove(self, value)
    del self[self.index(value)]
    done = runtime._loop.create_future()  # for a program that waits for it
    done.set_result(None)
    return done


mpyc.random.sample, mpyc.seclists.seclist.remove = _sample, _remove
finfields.FiniteFieldArray.__init__ = _fill_field_array
finfields.ExtensionFieldElement.from_bytes = classmethod(_polynomials_from_bytes)
sectypes.SecureObject.__array_ufunc__ = _ufunc
sectypes.SecureArray.__bool__ = _truth_value
for _base in (
    SecureFiniteField,
    SecureInteger,
    SecureIntegerArray,
    SecureFiniteFieldArray,
    SecureFixedPoint,
    SecureFixedPointArray,
):
    setattr(sectypes, _base.__name__, _base)
