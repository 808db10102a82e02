"""What `mpc.transfer` sends in place of a pickle: plain data, and MPyC's own values.

Each value is a pair of a tag and its content, in MessagePack. Reading one imports nothing and
calls nothing that the sender names. It can only fill in the data of a class that this process has
made already, below one of `_MPYC_BASES`.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from numbers import Integral
from typing import Any

import msgspec
import numpy as np

from protocols.shares.quiet_mpyc import finfields, mpyc, sectypes

_MPYC_BASES = (
    finfields.FiniteFieldElement,
    finfields.FiniteFieldArray,
    mpyc.gfpx.Polynomial,
    mpyc.fingroups.FiniteGroupElement,
    sectypes.SecureObject,
)
_MPYC_SLOTS = ("value", "share", "constant", "shape", "integral")
_AS_THEY_ARE = (type(None), bool, float, str, bytes)
_COLLECTIONS: dict[str, Callable[[Any], Any]] = {
    cls.__name__: cls for cls in (list, tuple, set, frozenset)
}
_RECORDS = {
    complex: ("real", "imag"),
    Fraction: ("numerator", "denominator"),
    range: ("start", "stop", "step"),
}
_RECORD_NAMES: dict[str, Callable[..., Any]] = {cls.__name__: cls for cls in _RECORDS}
_FLAT_KINDS = "biufcSUMm"  # of NumPy types whose bytes hold no pointers


class Unreadable(Exception):
    """These bytes are not what `encode` writes."""


def encode(value: object, is_secret: bool = True) -> bytes:
    """Unless `is_secret`, a share is the value itself, and so may go too."""
    return msgspec.msgpack.encode(_pack(value, is_secret))


def decode(payload: bytes) -> Any:
    try:
        return _Reader().unpack(msgspec.msgpack.decode(payload))
    except (msgspec.DecodeError, ValueError, TypeError, ArithmeticError, RecursionError):
        raise Unreadable from None


def _pack(value: Any, is_secret: bool) -> tuple[str, Any]:
    cls, pack = type(value), partial(_pack, is_secret=is_secret)
    if cls in _AS_THEY_ARE:
        return "plain", value
    if cls in _COLLECTIONS.values():
        return cls.__name__, list(map(pack, value))
    if cls is dict:
        return "dict", list(map(pack, value.items()))
    if cls in _RECORDS:
        return cls.__name__, [pack(getattr(value, part)) for part in _RECORDS[cls]]
    if cls is np.ndarray and value.dtype == object:
        return "objects", (value.shape, list(map(pack, value.flat)))
    if (cls is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind in _FLAT_KINDS:
        shape = value.shape if cls is np.ndarray else None
        return "numpy", (value.dtype.str, shape, np.asarray(value).tobytes())
    if isinstance(value, Integral):
        return "int", int(value).to_bytes(int(value).bit_length() // 8 + 1, signed=True)
    if cls is mpyc.seclists.seclist:
        return "seclist", (_name(value.sectype), pack(list(value)))
    if isinstance(value, _MPYC_BASES):
        slots = {slot: getattr(value, slot) for slot in _slots(cls)}
        if is_secret and "constant" in slots:
            slots["share"] = _constant(value)
        return "mpyc", (_name(cls), {slot: pack(content) for slot, content in slots.items()})
    raise TypeError(
        f"transfer never pickles, so it cannot send a {cls.__name__}: send numbers, text, bytes, "
        "NumPy arrays and MPyC's field and group elements, in lists, tuples, sets and dicts"
    )


def _constant(secure: Any) -> Any:
    if secure.constant is None:
        raise TypeError(
            "transfer would send this party's share of a secret, which can give it away: "
            "use mpc.output, with receivers if only some parties may see it"
        )
    return secure.constant


def _slots(cls: type) -> list[str]:
    """Those that the class stores. A field array's shape, for one, is only a property."""
    return [s for s in _MPYC_SLOTS if hasattr(cls, s) and not isinstance(getattr(cls, s), property)]


def _name(cls: type) -> str:
    """Fields of one size share a name, so their modulus tells them apart."""
    return f"{cls.__name__} {getattr(getattr(cls, 'field', cls), 'modulus', '')}".strip()


def _descendants(cls: type) -> Iterator[type]:
    children: list[type] = cls.__subclasses__()
    for child in children:
        yield child
        yield from _descendants(child)


class _Reader:
    def __init__(self) -> None:
        self._classes: dict[str, type] = {}

    def unpack(self, packed: Any) -> Any:
        match packed:
            case ["plain", value] if type(value) in _AS_THEY_ARE:
                return value
            case ["int", bytes(digits)]:
                return int.from_bytes(digits, signed=True)
            case [str(name), list(items)] if name in _COLLECTIONS:
                return _COLLECTIONS[name](map(self.unpack, items))
            case ["dict", list(items)]:
                return dict(map(self.unpack, items))
            case [str(name), list(parts)] if name in _RECORD_NAMES:
                numbers = list(map(self.unpack, parts))
                if {int, float}.issuperset(map(type, numbers)):
                    return _RECORD_NAMES[name](*numbers)
            case ["objects", [list(shape), list(items)]]:
                return np.fromiter(map(self.unpack, items), object, len(items)).reshape(shape)
            case ["numpy", [str(kind), shape, bytes(data)]] if np.dtype(kind).kind in _FLAT_KINDS:
                flat = np.frombuffer(data, kind).copy()
                return flat.reshape(())[()] if shape is None else flat.reshape(shape)
            case ["seclist", [str(name), items]]:
                return mpyc.seclists.seclist(self.unpack(items), self._class(name))
            case ["mpyc", [str(name), dict(slots)]] if list(slots) == _slots(self._class(name)):
                value = object.__new__(self._class(name))
                for slot, content in slots.items():
                    setattr(value, slot, self.unpack(content))
                return value
        raise Unreadable

    def _class(self, name: str) -> type:
        if name not in self._classes:
            found = {c for base in _MPYC_BASES for c in _descendants(base) if _name(c) == name}
            if len(found) != 1:
                raise LookupError(
                    f"transfer brought a {name[:80]!r}, and this party has {len(found)} such "
                    "types: make the type at every party first"
                )
            self._classes[name] = found.pop()
        return self._classes[name]
