"""What a protocol sees of the engine: one party, its secure arrays, and `open`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hushrules.base.arrays import Indices, Integers, whole_numbers
from hushrules.base.calculator import Margin, Ratios, Shape
from protocols.shares import contests
from protocols.shares.arrays import SecureArray, as_array, secure_integers
from protocols.shares.comparison import Verdicts
from protocols.shares.degree import checked_shape
from protocols.shares.engines import Engine
from protocols.shares.ledger import MASKED
from protocols.shares.openings import Parties
from protocols.shares.quiet_mpyc import MPYC_VERSION as MPYC_VERSION
from protocols.shares.role import Role
from protocols.shares.site_links import LinksToSites


class Party(Role):
    """This process as a computing party. Implements `Calculator`.

    Every party must make the same calls in the same order, with the same shapes and bit lengths.
    Calls that return a secure array do not wait for it, so independent steps share their rounds.
    """

    def __init__(self, runtime: Engine, sites: int = 0) -> None:
        count = len(runtime.everyone)
        super().__init__(sites + runtime.pid, count, sites, runtime.ledger, runtime.meter)
        self.runtime = self.mpc = runtime  # the second is its name in MPyC's programs
        self.largest_radix = runtime.largest_radix
        self.site_links = LinksToSites({})

    def public(self, values: ArrayLike, bits: int) -> SecureArray:
        """Integers that every party knows, as a secure array of this bit length."""
        return secure_integers(bits)(whole_numbers(values))

    def sum(self, values: ArrayLike, bits: int) -> SecureArray:
        """The secret sum of the holders' `values`, as a secure array of this bit length."""
        array_type, own = secure_integers(bits), whole_numbers(values)
        field = array_type.sectype.field
        self.meter.count("sums", own.size)
        self.runtime.check_alike(array_type, own.shape)
        sites_add = self.holders[0] < self.sites
        from_sites = self.site_links.sum(field, own.size) if sites_add else None

        async def shares() -> Integers:
            dealt = await self._deal_sum(field, own)
            return (dealt + await from_sites()) % field.modulus if from_sites else dealt

        return self.runtime.secure(array_type, own.shape, shares)

    def stack(self, values: Sequence[ArrayLike], bits: int) -> SecureArray:
        """A secret row for each holder. `values` lists this process's own row, and no other."""
        array_type, (own,) = secure_integers(bits), map(whole_numbers, values)
        field, parties = array_type.sectype.field, np.array(self.holders[self.sites :], np.intp)
        from_sites = self.site_links.stack(field, own.size)

        async def shares() -> Integers:
            rows = np.multiply.outer(whole_numbers(parties == self.index), own)
            dealt = await self._deal_sum(field, rows)
            return np.concatenate([await from_sites(), dealt])

        return self.runtime.secure(array_type, (len(self.holders), *own.shape), shares)

    async def _deal_sum(self, field: Any, own: Integers) -> Integers:
        """Flat shares of the sum over those holders that are computing parties."""
        if dealers := [holder - self.sites for holder in self.holders if holder >= self.sites]:
            return await self.runtime.deal_sum(field, own.reshape(-1), dealers)
        return np.zeros(own.size, object)

    def linear(
        self, f: Callable[..., Integers], *of: SecureArray, shape: Shape = None
    ) -> SecureArray:
        """`f` of the arrays, at no cost in messages.

        It runs on this party's shares as arrays of Python integers, so it may only add, rearrange
        and use public integers. A job gives `shape` unless that is the arrays' broadcast shape.
        """
        return self._evaluate(f, of, shape, reshare=False)

    def quadratic(
        self, f: Callable[..., Integers], *of: SecureArray, shape: Shape = None
    ) -> SecureArray:
        """As `linear`, but each term may multiply two secrets. One round, however many terms."""
        return self._evaluate(f, of, shape, reshare=True)

    def _evaluate(
        self,
        function: Callable[..., Integers],
        arrays: Sequence[SecureArray],
        shape: Shape,
        reshare: bool,
    ) -> SecureArray:
        arrays = list(map(as_array, arrays))
        array_type = _one_type(arrays)
        field = array_type.sectype.field
        if self.runtime.checks_calls:
            found = checked_shape(function, [array.shape for array in arrays], 2 if reshare else 1)
            if shape is not None and np.prod(shape) != np.prod(found):
                raise ValueError(f"this expression has shape {found}, which does not fit {shape}")
            shape = found if shape is None else shape

        async def evaluate() -> Integers:
            result = function(*[await self.runtime.shares(array) for array in arrays])
            if reshare:
                return await self.runtime.reduce_degree(field, result)
            return result % field.modulus

        if shape is None:
            shape = np.broadcast_shapes(*(array.shape for array in arrays))
        return self.runtime.secure(array_type, shape, evaluate)

    def holds(self, *margins: Margin) -> Verdicts:
        """For each element, the secret verdict whether it is at least zero in all the margins."""
        margins = tuple(Margin(as_array(values), bits) for values, bits in margins)
        if len({values.shape for values, _ in margins}) != 1:
            raise ValueError(f"margins need one shape, not {[m.values.shape for m in margins]}")
        for values, bits in margins:
            if not 0 < bits <= values.sectype.bit_length:
                raise ValueError(f"cannot compare {bits} bits of {type(values).__name__}")
        self.meter.count("comparisons", sum(margin.values.size for margin in margins))
        return self.runtime.all_hold(margins)

    def as_integers(self, verdicts: Verdicts) -> SecureArray:
        """Verdicts as a secure array of 0 and 1."""
        return self.runtime.as_integers(verdicts)

    def mark_best(self, ratios: Ratios, sizes: Indices) -> SecureArray:
        """Mark with 1 the first largest of the flat ratios in each consecutive group.

        Secret inputs: the ratios. Output: the marks, still secret. Reveals: the sizes.
        """
        return contests.mark_best(self, ratios, sizes)

    async def open_ranking(self, kind: str, about: str, of: Ratios, sizes: Indices) -> Indices:
        """The indices that sort each consecutive group by falling ratio, ties in their order.

        Secret inputs: the ratios. Output and all that it reveals: the order, as pairs' verdicts.
        """
        return await contests.open_ranking(self, kind, about, of, sizes)

    def truncate(self, values: SecureArray, shift: int) -> SecureArray:
        """`values` over 2^shift, off by less than t + 1 at random, and by nothing on average.

        Opens each value under t + 1 masks that are 40 bits longer than it. That needs room in
        the field: the values must be at least four bits shorter than their array's bit length.
        """
        values = as_array(values)
        length = _one_type([values]).sectype.bit_length - 4
        if not 0 < shift < length:
            raise ValueError(f"cannot drop {shift} of {length} bits")
        return self.runtime.truncate(values, shift, length)

    async def open(self, kind: str, about: str, secret: Any, to: Parties = None) -> Any:
        """Open verdicts, or secure numbers or arrays, and write them to the ledger.

        A kind that the run did not declare stops it. Verdicts come back as booleans. With `to`,
        only those parties learn the values: the others get None, and ledgers say who got them.
        """
        if kind == MASKED:
            raise ValueError(f'the kind "{MASKED}" is kept for openings inside the engine')
        if not isinstance(secret, Verdicts):
            opened = await self.runtime.reveal(kind, about, secret, to)
        elif to is None:
            self.runtime.ledger.admit(kind)  # from here, the error names the caller's line
            opened = await self.runtime.spawn(self.runtime.open(kind, about, secret))
        else:
            opened = await self.runtime.reveal(kind, about, self.as_integers(secret), to)
            return None if opened is None else opened.astype(bool)
        if to is None:
            self.site_links.tell(opened)
        return opened

    async def close_ledger(self) -> None:
        self.site_links.tell(np.array([self.ledger.masked]))

    async def peek(self, secret: Any) -> Any:
        """Under --clear, the value of a secret, with no entry in the ledger. Otherwise None."""
        if self.runtime.is_secret:
            return None
        array = as_array(self.as_integers(secret) if isinstance(secret, Verdicts) else secret)
        values = await self.runtime.gather(array)
        return array._output_conversion(values) if array._output_conversion else values

    async def settle(self, *arrays: SecureArray) -> None:
        """Wait until the arrays are computed, to bound the work and memory that are under way."""
        for array in arrays:
            await self.runtime.shares(array)


def _one_type(arrays: Sequence[SecureArray]) -> Any:
    """The class of secure integer arrays that are all alike."""
    if len(names := {type(array).__name__ for array in arrays}) != 1:
        raise TypeError(f"secure arrays of different bit lengths cannot meet: {sorted(names)}")
    if arrays[0].frac_length:
        raise TypeError("this works on secure integers: on fixed point, use MPyC's operators")
    return type(arrays[0])
