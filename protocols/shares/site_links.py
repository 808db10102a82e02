"""The messages between a site that only dials out and the computing parties, at both ends.

Secret inputs: a site's local sums. Output: Shamir shares of them, one at each party, where any t
are uniformly random. In return a site gets only what the parties have opened among themselves.
Both ends make the same calls in the same order, so counting them labels the messages.
"""

from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from itertools import count
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushrules.base.arrays import Integers
from hushrules.base.limits import MAX_SITES, threshold
from protocols.net.faults import Cause, Fault, garbled
from protocols.net.link import MAX_SUMMAND, MAX_UNCLAIMED, Frame, Link
from protocols.shares import shamir

_TALLY = np.min_scalar_type(255 * MAX_SITES)  # holds the sum of one byte from each site


class LinksToParties:
    """At a site."""

    def __init__(self, links: Mapping[int, Link], fault: Callable[[Cause, list[int]], Fault]):
        self._links = [links[party] for party in range(len(links))]
        self._fault = fault
        self._labels = count()

    def share(self, field: Any, values: Integers, to_add: bool) -> None:
        """Shares that are `to_add` go in small pieces, and then an empty message ends them."""
        parties = len(self._links)
        shares = shamir.split_afresh(values.reshape(-1), field, threshold(parties), parties)
        starts = _piece_starts(values.size * field.byte_length) if to_add else ()
        labels, end = [next(self._labels) for _ in starts], next(self._labels)
        for link, payload in zip(self._links, shares, strict=True):
            for label, start in zip(labels, starts, strict=True):
                link.send(label, payload[start : start + MAX_SUMMAND], Frame.SUMMAND)
            link.send(end, b"" if to_add else payload)

    async def hear(self, shape: tuple[int, ...], are_verdicts: bool) -> NDArray[Any]:
        """What was opened. Every party must tell the same."""
        label, size = next(self._labels), prod(shape)
        told = [await link.expect(label, None) for link in self._links]
        payload, tellers = Counter(told).most_common(1)[0]
        if tellers < len(told):
            has_majority = 2 * tellers > len(told)
            odd = [party for party, own in enumerate(told) if own != payload or not has_majority]
            raise self._fault(Cause.CONTRADICTS, odd)
        width = len(payload) // max(size, 1)
        if len(payload) != (-(-size // 8) if are_verdicts else size * max(width, 1)):
            raise garbled(0)
        if are_verdicts:
            bits = np.unpackbits(np.frombuffer(payload, np.uint8), count=size)
            return bits.astype(bool).reshape(shape)
        items = (payload[place * width : (place + 1) * width] for place in range(size))
        return np.array([int.from_bytes(item, signed=True) for item in items], object).reshape(
            shape
        )


class LinksToSites:
    """At a computing party, whose memory must not grow with the number of sites."""

    def __init__(self, links: Mapping[int, Link]) -> None:
        self._links = dict(sorted(links.items()))
        self._labels = count()
        # For each piece, by its label and size: the sum of each of its bytes, and who has added.
        self._tallies: dict[tuple[int, int], tuple[NDArray[Any], set[int]]] = {}
        for site, link in links.items():
            link.take_summand = partial(self._add, site)

    def _add(self, site: int, label: int, piece: bytes) -> bool:
        if (key := (label, len(piece))) not in self._tallies:
            self._tallies[key] = np.zeros(len(piece), _TALLY), set()
        tally, senders = self._tallies[key]
        if site in senders or len(self._tallies) > MAX_UNCLAIMED // MAX_SUMMAND:
            return False
        tally += np.frombuffer(piece, np.uint8)
        senders.add(site)
        return True

    def sum(self, field: Any, size: int) -> Callable[[], Awaitable[Integers]]:
        """A function that waits for this party's shares of the sum of all sites' flat values."""
        width = field.byte_length
        starts = _piece_starts(size * width)
        keys = [(next(self._labels), min(size * width - start, MAX_SUMMAND)) for start in starts]
        end = next(self._labels)

        async def collect() -> Integers:
            for link in self._links.values():
                await link.expect(end, 0)
            tally = np.concatenate([np.zeros(0, _TALLY), *map(self._claim, keys)])
            total = np.zeros(size, object)
            for shift in range(0, 8 * _TALLY.itemsize, 8):
                total += shamir.decode((tally >> shift).astype(np.uint8).tobytes(), width) << shift
            return total % field.modulus

        return collect

    def _claim(self, key: tuple[int, int]) -> NDArray[Any]:
        tally, senders = self._tallies.pop(key, (np.zeros(0), set()))
        for site in self._links.keys() - senders:
            raise garbled(site)
        return tally

    def stack(self, field: Any, size: int) -> Callable[[], Awaitable[Integers]]:
        """As `sum`, but with each site's shares after those of the one before."""
        label, width = next(self._labels), field.byte_length

        async def collect() -> Integers:
            rows = [await link.expect(label, size * width) for link in self._links.values()]
            return shamir.decode(b"".join(rows), width)

        return collect

    def tell(self, opened: NDArray[Any]) -> None:
        """Pass on what every party has just learnt. Its size follows from those values."""
        if not self._links:
            return
        if opened.dtype == bool:
            payload = np.packbits(opened).tobytes()
        else:
            values = list(map(int, opened.flat))
            width = max(map(int.bit_length, values), default=0) // 8 + 1
            payload = b"".join(value.to_bytes(width, signed=True) for value in values)
        label = next(self._labels)
        for link in self._links.values():
            link.send(label, payload)


def _piece_starts(size: int) -> range:
    return range(0, size, MAX_SUMMAND)
