"""Parts that the workers of a site's own Dask cluster read, keep and sum.

Dask remembers how each part was made, so it makes those of a lost worker again.
"""

import atexit
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial, reduce
from importlib.metadata import version
from itertools import chain
from operator import attrgetter, itemgetter, methodcaller
from typing import Any, TypeVar

import hushrules
from hushrules.base.errors import HushrulesError, InputError
from hushrules.base.extras import extra
from hushrules.base.text import printable
from hushrules.reading.parts.stored import StoredParts
from hushrules.study.parts import added, joined
from hushrules.study.table import Table

T = TypeVar("T")
U = TypeVar("U")

_CONNECT_SECONDS = 10
_WORKERLESS_SECONDS = 60  # time for a cluster to start or replace its workers
_POLL_SECONDS = 2
_ADDED_AT_ONCE = 8

_clients: dict[str, Any] = {}  # by address, kept until this process ends


class Cluster:
    def __init__(self, address: str) -> None:
        with extra("dask", "A site file's scheduler"):
            import distributed  # noqa: F401

        self._address = address
        # Dask would log each failure with its traceback, which becomes one message here.
        logging.getLogger("distributed").handlers[:] = [logging.NullHandler()]
        if address not in _clients or _clients[address].status != "running":
            with self._failures("cannot be reached"):
                _clients[address] = _connect(address)
        self._client = _clients[address]

    def read(
        self,
        readers: Sequence[Callable[[], tuple[StoredParts, T]]],
        report: Callable[[float], None],
    ) -> tuple["ClusterParts", list[T]]:
        """Run each reader on some worker, where its parts stay. What else it gives comes here."""
        read = self.each(partial(_with_versions, _versions()), readers)
        others = self.result(
            self.on(list, self.each(itemgetter(1), read)),
            lambda: report(sum(future.done() for future in read) / len(read)),
        )
        return ClusterParts.of(self, self.each(itemgetter(0), read)), others

    def each(self, work: Callable[[Any], Any], inputs: Sequence[Any]) -> list[Any]:
        with self._failures("failed"):
            return self._client.map(work, inputs, pure=False)

    def on(self, work: Callable[[list[Any]], Any], futures: list[Any]) -> Any:
        with self._failures("failed"):
            return self._client.submit(work, futures, pure=False)

    def result(self, future: Any, meanwhile: Callable[[], None] = lambda: None) -> Any:
        """Dask alone would wait for ever on a cluster without workers."""
        with self._failures("failed"):
            client, had_workers = self._client, time.monotonic()
            while time.monotonic() < had_workers + _WORKERLESS_SECONDS:
                meanwhile()
                with suppress(TimeoutError):
                    return future.result(_POLL_SECONDS)
                with suppress(TimeoutError):  # from a scheduler that is frozen
                    if client.sync(client.scheduler.ncores, callback_timeout=_WORKERLESS_SECONDS):
                        had_workers = time.monotonic()
            raise TimeoutError(f"it has shown no worker for {_WORKERLESS_SECONDS} seconds")

    @contextmanager
    def _failures(self, what: str) -> Iterator[None]:
        try:
            yield
        except (HushrulesError, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a cancelled task is no Exception
            cause = printable(str(error).strip().partition("\n")[0][:300].rstrip("."))
            raise InputError(
                f"The Dask cluster at {printable(self._address)} {what} "
                f"({cause or type(error).__name__}). Check that its scheduler and workers are "
                "running and have the same packages, or remove scheduler from the site file."
            ) from None


def _connect(address: str) -> Any:
    import dask
    from distributed import Client, LocalCluster

    place: Any = address
    if address == "local":
        # Whoever reaches a scheduler can run code on it. So this one wants a certificate that only
        # this process has, and its web servers have no pages.
        no_pages: dict[str, Any] = {
            f"distributed.{role}.http.routes": [] for role in ("scheduler", "worker")
        }
        with dask.config.set(no_pages):
            place = LocalCluster(
                n_workers=1,
                processes=False,
                host="127.0.0.1",
                protocol="tls",
                security=True,
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                worker_dashboard_address=None,
                memory_limit=0,
                silence_logs=False,
            )
        atexit.register(place.close)
    client = Client(place, timeout=_CONNECT_SECONDS, set_as_default=False)
    atexit.register(client.close)
    return client


def _versions() -> str:
    """With others, a worker could round a sum or hash a person differently."""
    return f"hushrules {hushrules.__version__} and polars {version('polars')}"


def _with_versions(wanted: str, work: Callable[[], T]) -> T:
    if _versions() != wanted:
        raise InputError(f"A Dask worker has {_versions()}. Install {wanted} there, as here.")
    return work()


@dataclass(frozen=True)
class ClusterParts:
    """Implements `Parts`, with a future of `StoredParts` for each bundle of files."""

    cluster: Cluster
    bundles: list[Any]
    rows: int
    absent: frozenset[str]
    notices: tuple[str, ...] = ()

    @classmethod
    def of(cls, cluster: Cluster, bundles: list[Any]) -> "ClusterParts":
        shapes = cluster.result(
            cluster.on(list, cluster.each(attrgetter("rows", "absent"), bundles))
        )
        return cls(cluster, bundles, sum(rows for rows, _ in shapes), shapes[0][1])

    def total(self, work: Callable[[Table], T]) -> T:
        sums = self._each("total", work)
        while len(sums) > 1:
            sums = [
                self.cluster.on(partial(reduce, added), sums[start : start + _ADDED_AT_ONCE])
                for start in range(0, len(sums), _ADDED_AT_ONCE)
            ]
        return self.cluster.result(sums[0])

    def merged(self, work: Callable[[Table], T], merge: Callable[[list[T]], U]) -> U:
        return self.cluster.result(self._merging(work, merge))

    def changed(self, change: Callable[[Table], Table]) -> "ClusterParts":
        return ClusterParts.of(self.cluster, self._each("changed", change))

    def regrouped(self, picks: Sequence[Callable[[Table], Table]]) -> "ClusterParts":
        groups = [self._merging(pick, lambda own: StoredParts.of([joined(own)])) for pick in picks]
        return ClusterParts.of(self.cluster, groups)

    def tables(self) -> Iterator[Table]:
        for bundle in self.bundles:
            yield from self.cluster.result(bundle).tables()

    def _each(self, method: str, *arguments: object) -> list[Any]:
        return self.cluster.each(methodcaller(method, *arguments), self.bundles)

    def _merging(self, work: Callable[[Table], T], merge: Callable[[list[T]], object]) -> Any:
        results = self._each("merged", work, list)
        return self.cluster.on(lambda lists: merge(list(chain.from_iterable(lists))), results)
