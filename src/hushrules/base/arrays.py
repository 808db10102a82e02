"""Array types, and exact integers of any length."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Integers: TypeAlias = NDArray[Any]  # of Python integers, so that nothing overflows
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]


def whole_numbers(values: Any) -> Integers:
    """A copy of `values` as Python integers. MPyC would reduce them in place and zero floats."""
    array = np.asarray(values) if isinstance(values, np.ndarray) else np.array(values, object)
    if array.dtype.kind in "iu":
        return array.astype(object)
    classes = set(map(type, array.flat)) if array.dtype == object else {array.dtype.type}
    if classes <= {int}:
        return array.copy()
    if all(issubclass(cls, int | np.integer | np.bool_) for cls in classes):
        return np.fromiter(map(int, array.flat), object, array.size).reshape(array.shape)
    raise TypeError("only integers can be shared: scale and round other numbers first")


def bits_for(bound: int) -> int:
    """The bit length of a signed integer whose magnitude is at most `bound`."""
    return bound.bit_length() + 1


def starts(sizes: Indices) -> Indices:
    """Where each of some consecutive groups begins."""
    return np.cumsum(sizes) - sizes
