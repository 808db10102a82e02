"""Where the two roles meet: sites work out local sums, and a calculator adds them up."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from numpy.typing import ArrayLike

from hushrules.base.arrays import Integers, bits_for, whole_numbers
from hushrules.base.calculator import Calculator, Secret
from hushrules.base.limits import MAX_TOTAL_ROWS
from hushrules.base.meter import Meter
from hushrules.base.threads import one_blas_thread
from hushrules.statistics.clear import ClearCalculator
from hushrules.statistics.site import Site
from hushrules.study.parts import Parts

COUNT_BITS = bits_for(MAX_TOTAL_ROWS)  # of any count of rows
_ROWS_FOR_THREADS = 50_000
_THREADS = 4  # more would only wait for the interpreter

Local = Callable[[Site], ArrayLike]  # integers, in a shape that does not depend on the rows


@dataclass(frozen=True)
class Joint:
    """All parties' tables as a job sees them: only through sums."""

    calculator: Calculator
    sites: Sequence[Site]  # at this process: its own in a joint run, and all in the clear
    holders: Sequence[int]  # the parties that bring a table, at any process

    @classmethod
    def pooled(cls, tables: Sequence[Parts], meter: Meter | None = None) -> "Joint":
        sites = [Site(index, table) for index, table in enumerate(tables)]
        return cls(ClearCalculator(meter or Meter()), sites, range(len(sites)))

    async def sum(self, local: Local, bits: int) -> Secret:
        """Secret inputs: each site's `local` sums. Output: their sum, still secret."""

        def own() -> Integers:
            first, *others = map(whole_numbers, self._at_each_site(local))
            return sum(others, first)

        return self.calculator.sum(await self.calculator.locally(own), bits)

    async def each(self, local: Local, bits: int) -> Secret:
        """As `sum`, but with a secret row for each holder."""
        own = await self.calculator.locally(lambda: self._at_each_site(local))
        return self.calculator.stack(own, bits)

    def _at_each_site(self, local: Local) -> list[ArrayLike]:
        """In the clear, large sites work side by side, as they would in a joint run."""
        if len(self.sites) == 1 or max(site.table.rows for site in self.sites) < _ROWS_FOR_THREADS:
            return list(map(local, self.sites))
        with one_blas_thread(), ThreadPoolExecutor(_THREADS) as threads:
            return list(threads.map(local, self.sites))

    async def with_tables(self, change: Callable[[Site], Parts]) -> "Joint":
        """The same parties, once each site has changed its own table."""
        sites = await self.calculator.locally(
            lambda: [Site(site.index, change(site), site) for site in self.sites]
        )
        return replace(self, sites=sites)
