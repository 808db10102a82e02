"""What a computing party and a site that only dials out have in common."""

import asyncio
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hushrules.base.arrays import whole_numbers
from hushrules.base.calculator import Secret
from hushrules.base.meter import Meter
from protocols.net.agreement import Occasion
from protocols.shares.ledger import Ledger

T = TypeVar("T")


class Role(ABC):
    """Any sites are numbered first, and then the computing parties."""

    occasion: Occasion  # once everyone is connected

    def __init__(self, index: int, count: int, sites: int, ledger: Ledger, meter: Meter) -> None:
        self.index, self.count, self.sites = index, count, sites  # `count` parties compute
        self.ledger, self.meter = ledger, meter
        self.holders: Sequence[int] = range(sites, sites + count)  # whose values `sum` adds up

    @abstractmethod
    def sum(self, values: ArrayLike, bits: int) -> Secret: ...

    @abstractmethod
    async def open(self, kind: str, about: str, secret: Secret) -> Any: ...

    @abstractmethod
    async def close_ledger(self) -> None:
        """Bring the sites' ledgers up to the parties' count of masked values."""

    async def announce(self, kind: str, about: str, values: ArrayLike, bits: int) -> NDArray[Any]:
        """Open each holder's own `values`: a row for each party, with zeros for the others."""
        is_own = whole_numbers(np.arange(self.count) + self.sites == self.index)
        rows = np.multiply.outer(is_own, whole_numbers(values))
        return await self.open(kind, about, self.sum(rows, bits))

    async def locally(self, work: Callable[[], T]) -> T:
        """Do long local work in a thread, so that this process keeps answering and can exit."""
        outcome: Future[T] = Future()
        outcome.set_running_or_notify_cancel()

        def run() -> None:
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return await asyncio.wrap_future(outcome)
