"""Runs the Python tools and approvers that one call asks for."""

import asyncio
import contextlib
import contextvars
import inspect
import json
import logging
import signal
import threading
import traceback
from collections.abc import Awaitable, Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from . import _native
from ._function import ToolFunction
from ._hints import to_exact_json
from ._tool_call import ToolCall
from ._values import Answer, ApprovalRequest, Image, Progress, read_change
from ._waiting import working_on

if TYPE_CHECKING:
    from ._scope import Scope

log = logging.getLogger("toolyard")

# An event loop holds its tasks only weakly.
running_tasks: set[asyncio.Task[None]] = set()


class Answering:
    """Handles the events of one call.

    Without a loop, a plain function runs on the caller's thread, unless that must stay free to keep
    a time limit or pass on progress. With one, an async function runs in that loop. Everything
    else gets a thread of its own.
    """

    def __init__(
        self,
        scope: "Scope",
        on_progress: Callable[[Progress], object] | None,
        loop: asyncio.AbstractEventLoop | None,
    ) -> None:
        self._scope = scope
        self._on_progress = on_progress
        self._loop = loop
        # A tool may be replaced while its call waits for an approval.
        self._functions_at_start: Mapping[int, ToolFunction] = scope._host._functions
        self._jobs: dict[int, Job] = {}

    def close(self) -> None:
        """Cancels what still runs."""
        for job in self._jobs.values():
            job.cancel()

    def raise_failure(self) -> None:
        """An approver's exception is its program's fault, which the model cannot mend."""
        for job in self._jobs.values():
            if job.failure is not None:
                raise job.failure

    def handle(self, kind: str, payload: Any) -> Awaitable[object] | None:
        if kind == "question":
            self._start(payload)
        elif kind == "withdrawn" and payload in self._jobs:
            self._jobs[payload].cancel()
        elif kind == "progress" and self._on_progress:
            return self._finish_report(self._on_progress(Progress(*payload)))
        return None

    def _finish_report(self, result: object) -> Awaitable[object] | None:
        if not inspect.isawaitable(result):
            return None
        if self._loop:
            return result

        async def report() -> None:
            await result

        # This thread may be in an event loop already.
        context = contextvars.copy_context()
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(lambda: context.run(asyncio.run, report())).result()

    def _start(self, question: _native.Question) -> None:
        details, native_call = json.loads(question.details), question.call
        if native_call is None:
            approver = self._scope._approvers[question.key]
            change = details["change"] and read_change(details["change"])
            request = ApprovalRequest(**details | {"change": change})
            job: Job = ApprovalJob(question, lambda: approver(request), self._loop)
            is_async, may_block = inspect.iscoroutinefunction(approver), True
        else:
            functions = {**self._functions_at_start, **self._scope._host._functions}
            if (tool := functions.get(question.key)) is None:
                return question.fail("The tool has been removed.")
            caller = self._scope
            scope = type(caller)(caller._host, native_call.scope(), caller._approvers)
            try:
                work = tool.bind(details, ToolCall(scope, native_call, question))
            except (TypeError, ValueError) as error:
                native_call.blame_arguments()
                return question.fail(encodable(f"Invalid arguments: {error}"))
            job = ToolJob(question, work, self._loop)
            is_async = inspect.iscoroutinefunction(tool.function)
            may_block = not tool.has_timeout and self._on_progress is None

        self._jobs[question.id] = job
        context = contextvars.copy_context()
        context.run(working_on.set, question)
        runs_here = is_async if self._loop else may_block
        if runs_here:
            context.run(job.run)
        else:
            in_thread(lambda: context.run(job.run_apart))


class Job:
    """One run of a function, whose result answers a question."""

    failure: BaseException | None = None

    def __init__(
        self,
        question: _native.Question,
        work: Callable[[], Any],
        loop: asyncio.AbstractEventLoop | None,
    ) -> None:
        self.question = question
        self._work = work
        self._loop = loop
        self._task: asyncio.Task[None] | None = None
        self._is_cancelled = False

    def returned(self, result: object) -> None:
        raise NotImplementedError

    def raised(self, error: BaseException) -> None:
        raise NotImplementedError

    def run(self) -> None:
        try:
            result = self._work()
            if not inspect.isawaitable(result):
                self.returned(result)
            elif self._loop:
                self._loop.call_soon_threadsafe(self._spawn, result)
            else:
                context = contextvars.copy_context()
                in_thread(lambda: context.run(asyncio.run, self._finish(result)))
        except SystemExit as error:
            if is_from_a_signal(error):
                raise
            self.raised(error)
        except Exception as error:  # noqa: BLE001
            self.raised(error)

    def run_apart(self) -> None:
        """On a thread where no exception has anywhere to go."""
        try:
            self.run()
        except BaseException as error:  # noqa: BLE001
            self.raised(error)

    def cancel(self) -> None:
        self._is_cancelled = True
        if task := self._task:
            # Its loop may have just closed.
            with contextlib.suppress(RuntimeError):
                task.get_loop().call_soon_threadsafe(task.cancel)

    def _spawn(self, result: Awaitable[object]) -> None:
        task = asyncio.create_task(self._finish(result))
        running_tasks.add(task)
        task.add_done_callback(running_tasks.discard)

    async def _finish(self, result: Awaitable[object]) -> None:
        self._task = asyncio.current_task()
        if self._is_cancelled:
            self.cancel()
        try:
            self.returned(await result)
        except BaseException as error:
            if isinstance(error, asyncio.CancelledError):
                # A loop that ends cancels all of its tasks, and the caller's may come after this.
                await asyncio.sleep(0)
            if not self._is_cancelled:
                self.raised(error)
            if isinstance(error, KeyboardInterrupt | GeneratorExit):
                raise
        finally:
            self._task = None


class ToolJob(Job):
    def returned(self, result: object) -> None:
        if isinstance(result, Answer):
            self._attach(result.images)
            if result.is_error:
                return self.question.fail(result.text)
            # Only the text tells of a change.
            result = result.text if result.change or not result.structured else result.structured
        parts = result if isinstance(result, list | tuple) else [result]
        if images := [part for part in parts if isinstance(part, Image)]:
            self._attach(images)
            rest = [part for part in parts if not isinstance(part, Image)]
            lines = [part for part in rest if isinstance(part, str)]
            result = ("\n".join(lines) or None) if len(lines) == len(rest) else rest
        self.question.answer(to_exact_json(encodable(result) if type(result) is str else result))

    def _attach(self, images: Iterable[Image]) -> None:
        if call := self.question.call:
            for image in images:
                call.attach_image(image.data, image.mime_type)

    def raised(self, error: BaseException) -> None:
        log.info("a tool raised an exception", exc_info=error)
        self.question.fail(encodable(f"{type(error).__name__}: {error}".removesuffix(": ")))


class ApprovalJob(Job):
    def returned(self, result: object) -> None:
        if result is True:
            self.question.answer("null")
        elif result is False or isinstance(result, str):
            self.question.fail(encodable(result or ""))
        else:
            raise TypeError(f"an approver returns True, False or a reason, and not {result!r}")

    def raised(self, error: BaseException) -> None:
        self.failure = error
        self.question.fail("")


def is_from_a_signal(error: SystemExit) -> bool:
    """A handler runs in the middle of whatever tool is running, and means the program to end."""
    handlers = [getattr(signal.getsignal(it), "__code__", None) for it in signal.valid_signals()]
    return any(frame.f_code in handlers for frame, _ in traceback.walk_tb(error.__traceback__))


def in_thread(work: Callable[[], object]) -> None:
    """A daemon, since a function that never returns must not keep the interpreter from ending."""
    threading.Thread(target=work, name="toolyard-tool", daemon=True).start()


def encodable(text: str) -> str:
    """Without the lone surrogates that a file's name may bring."""
    return text.encode(errors="backslashreplace").decode()
