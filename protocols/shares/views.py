"""Changing one step inside a protocol of MPyC's, without copying the protocol."""

from collections.abc import Awaitable
from functools import lru_cache
from types import CoroutineType
from typing import Any

from protocols.shares.arrays import ARRAYS, field_of
from protocols.shares.runtime import Runtime


class View:
    """The runtime as a call of MPyC's code sees it, with some attributes replaced."""

    def __init__(self, runtime: Runtime, **replaced: Any) -> None:
        vars(self).update(replaced, _runtime=runtime)

    def __getattr__(self, name: str) -> Any:
        return vars(self).setdefault(name, getattr(self._runtime, name))

    @property
    def _program_counter(self) -> Any:
        """The one attribute that changes, and so is not kept."""
        return self._runtime._program_counter


def expecting(runtime: Runtime, first: Any, count: int) -> View:
    """A view for messages of one array, or of `count` numbers like this first one.

    MPyC's input, resharing and output would compute on a message of any size.
    """
    elements = first.size if isinstance(first, ARRAYS) else count
    return _expecting(runtime, elements * field_of(first).byte_length)


@lru_cache(256)
def _expecting(runtime: Runtime, size: int) -> View:
    def receive(peer: int) -> Awaitable[bytes]:
        return runtime.links[peer].expect(runtime._program_counter[0], size)

    async def gather(items: Any) -> Any:
        if isinstance(items, list) and CoroutineType in map(type, items):
            return [await item if type(item) is CoroutineType else item for item in items]
        return await runtime.gather(items)

    return View(runtime, _receive_message=receive, gather=gather)
