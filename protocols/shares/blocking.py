"""Ordinary MPyC programs are not coroutines: they run the event loop themselves, in `mpc.run`.

So a session stops its loop to call one, and takes the loop back when the program has ended.
"""

import asyncio
import signal
from collections.abc import Awaitable, Callable
from typing import TypeVar

T = TypeVar("T")


class RunEnded(BaseException):
    """Unwinds a program whose joint run has failed. `except Exception` does not hold it up."""


class Driver:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._program: Callable[[], object] | None = None
        self._end: asyncio.Future[None] = loop.create_future()  # a failing run cancels it

    def drive(self, session: "asyncio.Future[T]") -> None:
        """Run the loop until the session is over, and on the way a program that it calls."""
        session.add_done_callback(self._stop)
        while not session.done():
            self._loop.run_forever()
            if program := self._program:
                self._program = None
                self._call(program)

    async def call(self, program: Callable[[], object]) -> None:
        """Have `program` called while the loop stands still, and wait for its end."""
        self._program = program
        self._end.add_done_callback(self._stop)
        self._loop.stop()
        await self._end

    def wait(self, work: Awaitable[T]) -> T:
        """For the program: run the loop until `work` is done."""
        if self._loop.is_running():
            raise RuntimeError("mpc.run cannot be called inside a coroutine: use await there")
        task = asyncio.ensure_future(work, loop=self._loop)
        task.add_done_callback(self._stop)
        while not (task.done() or self._end.done()):
            self._loop.run_forever()
        if self._end.done():
            raise RunEnded
        return task.result()

    def _call(self, program: Callable[[], object]) -> None:
        # The session's handlers act through the loop, which the program may not be running.
        numbers = (signal.SIGINT, signal.SIGTERM)
        handlers = [signal.signal(number, signal.default_int_handler) for number in numbers]
        try:
            program()
            self._end.set_result(None)
        except BaseException as error:
            if not self._end.done():
                self._end.set_exception(error)
        for number, handler in zip(numbers, handlers, strict=True):
            signal.signal(number, handler)

    def _stop(self, _: object) -> None:
        self._loop.stop()
