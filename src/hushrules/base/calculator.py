"""The computing parties' role: arithmetic on joint sums, with never a row in sight.

A job is written once against `Calculator`. The reference runs it on plain integers, and a joint
run on secret shares.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from numpy.typing import ArrayLike, NDArray

from hushrules.base.arrays import Indices, Integers
from hushrules.base.meter import Meter

T = TypeVar("T")

CHEAP_BATCH = 4096  # fewer comparisons than this cost less than the rounds that more would save
ONE_STEP_BATCH = 4 * CHEAP_BATCH  # and this many are worth it if they leave no second step

Secret: TypeAlias = Any  # an array of integers, or of verdicts, that only `open` may look into
Shape: TypeAlias = tuple[int, ...] | None


class Margin(NamedTuple):
    """Secret values, each from -2^(bits-1) up to but excluding 2^(bits-1)."""

    values: Secret
    bits: int


class Ratios(NamedTuple):
    """Secret fractions with positive denominators. Their cross products fit `bits`."""

    numerators: Secret
    denominators: Secret
    bits: int

    def at(self, index: object) -> "Ratios":
        return Ratios(self.numerators[index], self.denominators[index], self.bits)


class Calculator(Protocol):
    """`protocols.Party` describes each call, and what it reveals."""

    meter: Meter
    largest_radix: int  # of a search: more guesses in a step save only rounds

    async def locally(self, work: Callable[[], T]) -> T: ...
    def public(self, values: ArrayLike, bits: int) -> Secret: ...
    def sum(self, values: ArrayLike, bits: int) -> Secret: ...
    def stack(self, values: Sequence[ArrayLike], bits: int) -> Secret: ...
    def linear(self, f: Callable[..., Integers], *of: Secret, shape: Shape = None) -> Secret: ...
    def quadratic(self, f: Callable[..., Integers], *of: Secret, shape: Shape = None) -> Secret: ...
    def holds(self, *margins: Margin) -> Secret: ...
    def as_integers(self, verdicts: Secret) -> Secret: ...
    def mark_best(self, ratios: Ratios, sizes: Indices) -> Secret: ...
    def truncate(self, values: Secret, shift: int) -> Secret: ...
    async def settle(self, *arrays: Secret) -> None: ...
    async def open(self, kind: str, about: str, secret: Secret) -> NDArray[Any]: ...
    async def open_ranking(self, kind: str, about: str, of: Ratios, sizes: Indices) -> Indices: ...
