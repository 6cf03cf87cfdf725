"""Threads and an event loop for an interpreter that has one thread.

A started thread waits until the running one would block or ends, and then runs to its own end.
That is one of the orders in which real threads could run. What needs two to take turns is an error.
"""

import sys
import time
from collections import deque
from collections.abc import Callable
from types import ModuleType
from typing import Any

STUCK = (
    "this would wait for ever. In run_python a thread runs from its start to its end while the "
    "others wait, so two cannot take turns. Use asyncio, or plain calls"
)

_sleep = time.sleep
_started: deque[Any] = deque()
_running: list[Any] = []


class _Abandoned(BaseException):
    """Ends a daemon thread that has run out of work."""


def finish() -> None:
    """Runs the threads that the program's end would wait for."""
    while thread := next((thread for thread in _started if not thread.daemon), None):
        _run(thread)


def _run(thread: Any) -> None:
    import threading

    _started.remove(thread)
    active, ident = vars(threading)["_active"], threading.get_ident()
    outer, active[ident] = active[ident], thread
    _running.append(thread)
    try:
        thread._context.run(thread.run)
    except _Abandoned:
        pass
    except BaseException:  # noqa: BLE001 (reported as a real thread's would be)
        thread._invoke_excepthook(thread)
    finally:
        _running.pop()
        active[ident] = outer


def _due_within(seconds: float | None) -> Any:
    """The thread to run next. A timer must not fire during a shorter wait: it may be cancelled."""
    thread = min(_started, key=lambda thread: thread._due, default=None)
    is_due = thread and (seconds is None or thread._due <= time.monotonic() + seconds)
    return thread if is_due else None


def _wait(is_over: Callable[[], bool], timeout: float | None) -> bool:
    while not is_over():
        if thread := _due_within(timeout):
            _run(thread)
        elif timeout is not None:
            _sleep(max(timeout, 0))
            return False
        elif _running and _running[-1].daemon:
            raise _Abandoned
        else:
            raise RuntimeError(STUCK)
    return True


def sleep(seconds: float, /) -> None:
    while not _running and (thread := _due_within(seconds)):
        _run(thread)
    _sleep(seconds)


class _Waiter:
    """The lock that a `Condition` blocks on, and with it every event, queue and future."""

    def __init__(self) -> None:
        self._is_held = False

    def acquire(self, blocking: bool = True, timeout: float | None = None) -> bool:
        is_free = _wait(lambda: not self._is_held, timeout) if blocking else not self._is_held
        self._is_held = True
        return is_free

    def release(self) -> None:
        self._is_held = False


def adapt_threading(threading: ModuleType) -> None:
    def start(thread: Any) -> None:
        import contextvars

        if thread._started.is_set():
            raise RuntimeError("threads can only be started once")
        if thread._context is None:
            thread._context = contextvars.Context()
        thread._ident = id(thread)
        delay = thread.interval if isinstance(thread, threading.Timer) else 0
        thread._due = time.monotonic() + delay
        thread._started.set()
        _started.append(thread)

    def has_ended(thread: Any) -> bool:
        return thread not in _started and thread not in _running

    def join(thread: Any, timeout: float | None = None) -> None:
        if not thread._started.is_set():
            raise RuntimeError("cannot join thread before it is started")
        _wait(lambda: has_ended(thread), timeout)

    def is_alive(thread: Any) -> bool:
        # A program may do nothing but ask this.
        if thread in _started and not thread.daemon and thread._due <= time.monotonic():
            _run(thread)
        return thread is threading.main_thread() or not has_ended(thread)

    threading.Thread.start, threading.Thread.join = start, join
    threading.Thread.is_alive = is_alive
    vars(threading)["_allocate_lock"] = _Waiter


def adapt_pool(pool: ModuleType) -> None:
    """A pool's task runs when it is submitted."""

    def submit(executor: Any, task: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if executor._shutdown:
            raise RuntimeError("cannot schedule new futures after shutdown")
        if not hasattr(executor, "_worker"):
            executor._worker = executor._create_worker_context()
            executor._worker.initialize()
        future = pool._base.Future()
        try:
            future.set_result(task(*args, **kwargs))
        except BaseException as error:  # noqa: BLE001 (the future raises it)
            future.set_exception(error)
        return future

    pool.ThreadPoolExecutor.submit = submit


def adapt_event_loop(events: ModuleType) -> None:
    """With no sockets to watch, a loop waits only for its timers and for threads."""

    def select(_: Any, timeout: float | None = None) -> list[Any]:
        if thread := _due_within(timeout):
            _run(thread)
        elif timeout is None:
            raise RuntimeError("this would wait for ever: no task has anything left to do")
        else:
            _sleep(max(timeout, 0))
        return []

    sys.modules["selectors"].DefaultSelector.select = select
    for name in "_make_self_pipe", "_close_self_pipe", "_write_to_self":
        setattr(events.BaseSelectorEventLoop, name, lambda _: None)
