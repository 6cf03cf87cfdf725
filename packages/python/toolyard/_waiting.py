"""Waiting for the extension's tasks, with a thread or with an event loop."""

import asyncio
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any, TypeAlias, TypeVar, cast

from . import _native
from ._errors import Error

T = TypeVar("T")

Handler: TypeAlias = Callable[[str, Any], Awaitable[object] | None]
"""What it gives is awaited before the next event. Only `wait_async` may be given anything."""

working_on: ContextVar[_native.Question | None] = ContextVar("toolyard_question", default=None)
"""Inside a tool or an approver: what it is answering."""


def wait(task: "_native.Task[T]", handle: Handler | None = None) -> T:
    """Waits without the GIL. Any exception, such as that of Ctrl-C, cancels the task."""
    question = working_on.get()
    try:
        # A plain tool cannot be stopped, but the calls that it makes can.
        while question is None or not question.is_withdrawn:
            match task.wait():
                case "done", result:
                    return cast(T, result)
                case kind, payload if handle:
                    handle(kind, payload)
        raise Error("the call that this tool works for has been cancelled")
    finally:
        task.cancel()


async def wait_async(task: "_native.Task[T]", handle: Handler | None = None) -> T:
    """Waits in the running event loop. Cancelling that wait cancels the task."""
    loop, news = asyncio.get_running_loop(), asyncio.Event()
    try:
        task.start(lambda: loop.call_soon_threadsafe(news.set))
        while True:
            await news.wait()
            news.clear()
            while event := task.poll():
                if event[0] == "done":
                    return cast(T, event[1])
                if handle and (rest := handle(*event)) is not None:
                    await rest
    finally:
        task.cancel()
