"""Which line of a user's script asked for an operation that runs, or fails, much later."""

import asyncio
import os
import sys
import sysconfig
import traceback
from collections.abc import Coroutine
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple, TypeVar

import numpy

import hushrules
from protocols.shares.quiet_mpyc import mpyc

T = TypeVar("T")

_EVENT_LOOP = f"{Path(asyncio.__file__).parent}{os.sep}"
_LIBRARIES = (
    *(f"{Path(str(package.__file__)).parent}{os.sep}" for package in (mpyc, numpy, hushrules)),
    f"{Path(__file__).parents[1]}{os.sep}",
    f"{sysconfig.get_path('stdlib')}{os.sep}",
    "<frozen ",
)


class Line(NamedTuple):
    file: str
    number: int

    def __str__(self) -> str:
        """Without the folder, so that it is the same at every party."""
        return f"{os.path.basename(self.file)}, line {self.number}"


def current_line() -> Line | None:
    """The user's line on the stack, or else the one that started the running task."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        file = frame.f_code.co_filename
        if not file.startswith(_LIBRARIES):
            return Line(file, frame.f_lineno)
        if file.startswith(_EVENT_LOOP):
            return getattr(asyncio.current_task(), "line", None)
        frame = frame.f_back
    return None


def start_task(work: Coroutine[Any, Any, T], loop: asyncio.AbstractEventLoop) -> "asyncio.Task[T]":
    """A task that knows the line of the task that started it, or else the user's current one."""
    parent, task = asyncio.current_task(loop), asyncio.Task(work, loop=loop)
    task.line = parent.line if hasattr(parent, "line") else current_line()  # type: ignore[attr-defined, union-attr]
    return task


def failure_of(task: "asyncio.Task[Any]") -> BaseException | None:
    """The error of a finished task from `start_task`, marked with the line that started it."""
    error = None if task.cancelled() else task.exception()
    if error:
        vars(error).setdefault("started_at", task.line)  # type: ignore[attr-defined]
    return error


def explain(error: BaseException) -> str:
    """The user's lines that led to an error, outermost first, and then the error."""
    frames = traceback.extract_tb(error.__traceback__)
    if not (own := [frame for frame in frames if not frame.filename.startswith(_LIBRARIES)]):
        line = getattr(error, "started_at", None)
        own = [traceback.FrameSummary(line.file, line.number, "")] if line else []
    places = "".join(f"{frame.filename}, line {frame.lineno}: {frame.line}\n" for frame in own)
    return places + "".join(traceback.format_exception_only(error)).rstrip()
