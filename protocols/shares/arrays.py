"""The secure integers of `Party`: MPyC's, in fields that fill their bytes, and without `/`."""

from functools import cache
from math import comb
from typing import Any, NoReturn, TypeAlias

from hushrules.base.limits import threshold
from protocols.shares.quiet_mpyc import finfields, sectypes

STATISTICAL_BITS = 40
ARRAYS = (sectypes.SecureArray, finfields.FiniteFieldArray)  # and arrays of bare shares

# Exact sums of floats need wide fields, where each party would search up to two seconds for a
# prime. So these come in steps, and this is how far below its power of two MPyC finds each.
_WIDE_BITS, _WIDE_STEP = 1024, 128
_PRIME_GAPS = {
    1152: 2769, 1280: 1665, 1408: 413, 1536: 3453, 1664: 1233, 1792: 1685, 1920: 3965, 2048: 1557,
    2176: 1833, 2304: 1857, 2432: 4277, 2560: 2745, 2688: 2529, 2816: 5853, 2944: 89, 3072: 2165,
}  # fmt: skip

SecureArray: TypeAlias = Any  # an instance of a class from `secure_integers`


def _no_division(self: object, other: object) -> NoReturn:
    raise TypeError("/ on secure integers is field division: use protocols.divide")


def spare_bits(parties: int, colluders: int) -> int:
    """MPyC splits a mask into C(parties, t) parts, of which colluders lack only one."""
    return STATISTICAL_BITS + (comb(parties, colluders) - 1).bit_length()


def _field_bits(bits: int, spare: int) -> int:
    least = bits + spare + 2  # what MPyC asks of a prime
    step = _WIDE_STEP if least > _WIDE_BITS else 8  # bytes are sent whole anyway
    return least + -least % step


@cache
def _prime(field_bits: int) -> int:
    if gap := _PRIME_GAPS.get(field_bits):
        return (1 << field_bits) - gap
    return finfields.find_prime_root(field_bits)[0]


def integer_field(bits: int, parties: int) -> Any:
    """The field of `secure_integers(bits)` among these parties, for a site without a runtime."""
    return finfields.GF(_prime(_field_bits(bits, spare_bits(parties, threshold(parties)))))


def secure_integers(bits: int) -> Any:
    """The secure array class for signed integers of at least this many bits."""
    spare = sectypes.runtime.options.sec_param
    field_bits = _field_bits(bits, spare)
    return _secure_integers(field_bits - spare - 2, field_bits)


@cache
def _secure_integers(bits: int, field_bits: int) -> Any:
    # Naming the prime gives classes apart from a program's own SecInt(bits), which keeps its `/`.
    scalar = sectypes.SecInt(bits, p=_prime(field_bits))
    for cls, name in ((scalar, f"Integer{bits}"), (scalar.array, f"Integers{bits}")):
        cls.__name__ = name
        cls.__truediv__ = cls.__rtruediv__ = _no_division
    return scalar.array


def as_array(secret: Any) -> SecureArray:
    """A secure array as it is, and a secure number as an array without axes."""
    if isinstance(secret, sectypes.SecureNumber):
        return sectypes.runtime.np_fromlist([secret]).reshape(())
    if not isinstance(secret, sectypes.SecureArray):
        raise TypeError(f"a secure array or number is needed here, not {type(secret).__name__}")
    return secret


def field_of(secret: Any) -> Any:
    """The field of a secure number or array, or of a bare share of one."""
    cls = getattr(type(secret), "sectype", type(secret))
    return getattr(cls, "field", cls)
