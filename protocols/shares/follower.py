"""A site that only dials out. It follows the job step by step, but computes nothing."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hushrules.base.arrays import Indices, Integers, whole_numbers
from hushrules.base.calculator import Margin, Ratios, Shape
from protocols.shares import contests
from protocols.shares.arrays import integer_field
from protocols.shares.ledger import Openable
from protocols.shares.role import Role
from protocols.shares.site_links import LinksToParties


def _unknown(shape: tuple[int, ...]) -> Integers:
    """Stands for a secret, of which a site holds no share."""
    return np.zeros(shape, object)


class Follower(Role):
    """Implements `Calculator`.

    A site works out for itself which sums the job needs, from the study and from what was opened.
    So no party can ask it for any other.
    """

    largest_radix: int  # that of the parties' engine
    links: LinksToParties  # once everyone is connected

    def sum(self, values: ArrayLike, bits: int) -> Integers:
        own = whole_numbers(values)
        if self.index in self.holders:
            self.meter.count("sums", own.size)
            self.links.share(integer_field(bits, self.count), own, to_add=True)
        return _unknown(own.shape)

    def stack(self, values: Sequence[ArrayLike], bits: int) -> Integers:
        (own,) = map(whole_numbers, values)
        self.links.share(integer_field(bits, self.count), own, to_add=False)
        return _unknown((len(self.holders), *own.shape))

    async def open(self, kind: str, about: str, secret: NDArray[Any]) -> NDArray[Any]:
        hear = partial(self.links.hear, secret.shape, secret.dtype == bool)
        return await self.ledger.open(kind, about, Openable(secret.shape, hear))

    async def open_ranking(self, kind: str, about: str, of: Ratios, sizes: Indices) -> Indices:
        return await contests.open_ranking(self, kind, about, of, sizes)

    async def close_ledger(self) -> None:
        (self.ledger.masked,) = await self.links.hear((1,), are_verdicts=False)

    # The rest happens among the parties. Here only its shape is kept.

    def public(self, values: ArrayLike, bits: int) -> Integers:
        return _unknown(np.shape(values))

    def linear(self, f: Callable[..., Integers], *of: Integers, shape: Shape = None) -> Integers:
        return _unknown(np.broadcast_shapes(*map(np.shape, of)) if shape is None else shape)

    quadratic = linear

    def holds(self, *margins: Margin) -> NDArray[np.bool_]:
        return np.zeros(np.shape(margins[0].values), bool)

    def as_integers(self, verdicts: NDArray[np.bool_]) -> Integers:
        return _unknown(verdicts.shape)

    def mark_best(self, ratios: Ratios, sizes: Indices) -> Integers:
        return _unknown(ratios.numerators.shape)

    def truncate(self, values: Integers, shift: int) -> Integers:
        return _unknown(values.shape)

    async def settle(self, *arrays: Integers) -> None:
        pass
