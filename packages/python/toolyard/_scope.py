"""One agent's view of a host."""

import asyncio
import itertools
import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _checks as check
from . import _native
from ._answering import Answering
from ._hints import to_json
from ._settings import Approval, PathLike
from ._values import Answer, Approver, Change, Progress, ToolList, read_change
from ._waiting import wait, wait_async

if TYPE_CHECKING:
    from ._host import Host

Arguments: TypeAlias = Mapping[str, Any] | str | None

keys = itertools.count()
"""The extension knows each Python function by one of these."""


def keyed(approver: Approver | None) -> dict[int, Approver]:
    if approver is not None and not callable(approver):
        raise TypeError(f"an approver is a function, and not {approver!r}")
    return {} if approver is None else {next(keys): approver}


class Scope:
    """The tools and folders that one agent may use, from `Host.scope`.

    It holds rules, not tools: one that is added later appears in every scope that admits it.
    """

    def __init__(self, host: "Host", native: _native.Scope, approvers: dict[int, Approver]) -> None:
        self._host = host
        self._native = native
        self._approvers = approvers

    @property
    def name(self) -> str:
        """Its name in the audit log and in requests for approval."""
        return self._native.name()

    @property
    def workspace(self) -> Path | None:
        """The folder in which its relative paths start."""
        return self._native.workspace()

    def scope(
        self,
        *,
        allow: str | Iterable[str] | None = None,
        deny: str | Iterable[str] | None = None,
        read_only: bool = False,
        dir: PathLike | None = None,
        isolated: bool = False,
        approve: Approval | None = None,
        approver: Approver | None = None,
        name: str | None = None,
    ) -> "Scope":
        """A child, which has what this scope has, less what its own rules take away.

        Args:
            allow: Keeps only the tools that match: globs for names, or `group:` and a glob.
            deny: Leaves out the tools that match.
            read_only: Keeps only the tools whose effect is `read`.
            dir: Makes a folder inside this scope's its workspace.
            isolated: Admits no tool that is added later.
            approve: Which calls need an approval, unless this scope is stricter. With an
                approver, and if this scope requires none, the default is `writes`.
            approver: Who decides, unless a scope above requires the approval and has its own.
            name: Its name in the audit log and in requests for approval.
        """
        own = keyed(approver)
        rules = SimpleNamespace(
            allow=None if allow is None else check.each(check.text, "allow", allow),
            deny=check.each(check.text, "deny", deny),
            read_only=check.flag("read_only", read_only),
            dir=check.optional(check.path, "dir", dir),
            isolated=check.flag("isolated", isolated),
            approve=check.optional(check.approval, "approve", approve),
            approver=next(iter(own), None),
            name=check.optional(check.text, "name", name),
        )
        return Scope(self._host, self._open().child(rules), self._approvers | own)

    def tools(self) -> ToolList:
        """Its tools, as of now."""
        return ToolList(self._open().tools())

    def call(
        self,
        tool: str,
        arguments: Arguments = None,
        *,
        dry_run: bool = False,
        on_progress: Callable[[Progress], object] | None = None,
    ) -> Answer:
        """Calls a tool with a mapping of arguments, or the JSON text of one. Ctrl-C cancels it.

        Raises `UnknownToolError` if the scope has no such tool. All that a model should read,
        wrong arguments and refusals included, is an answer.
        """
        with closing(Answering(self, on_progress, None)) as answering:
            task = self._call(tool, arguments, dry_run, on_progress is not None)
            answer = wait(task, answering.handle)
        answering.raise_failure()
        return Answer(answer)

    async def call_async(
        self,
        tool: str,
        arguments: Arguments = None,
        *,
        dry_run: bool = False,
        on_progress: Callable[[Progress], object] | None = None,
    ) -> Answer:
        """The same in an event loop. Cancelling the task cancels the call."""
        with closing(Answering(self, on_progress, asyncio.get_running_loop())) as answering:
            task = self._call(tool, arguments, dry_run, on_progress is not None)
            answer = await wait_async(task, answering.handle)
        answering.raise_failure()
        return Answer(answer)

    def cancel_all(self) -> None:
        """Cancels the calls that are running in it and in its children."""
        self._native.cancel_all()

    def history(self) -> list[Change]:
        """The changes within its folders that can still be undone, newest first."""
        return [read_change(form) for form in json.loads(wait(self._open().history()))]

    def undo(self, id: str | None = None) -> Change:
        """Takes back the change with this id, as a new change. Without one, it is `rewind(last=1)`."""
        if id is None:
            return self.rewind(last=1)
        return read_change(json.loads(wait(self._open().undo(id))))

    def checkpoint(self, name: str | None = None) -> str:
        """Names this moment for `diff` and `rewind`. The name is made up if there is none."""
        return wait(self._open().checkpoint(name))

    def diff(
        self,
        *,
        last: int | None = None,
        to: str | None = None,
        since: datetime | timedelta | str | None = None,
        paths: PathLike | Iterable[PathLike] = (),
    ) -> str:
        """The net effect of what `rewind` would take back, as a patch that `git apply` takes."""
        places = check.each(check.path, "paths", paths)
        return wait(self._open().diff(point(last, to, since), places))

    def rewind(
        self,
        *,
        last: int | None = None,
        to: str | None = None,
        since: datetime | timedelta | str | None = None,
        paths: PathLike | Iterable[PathLike] = (),
        dry_run: bool = False,
        force: bool = False,
    ) -> Change:
        """Takes back its own and its children's changes, as one change. Others' edits are kept.

        Args:
            last: This many changes. Give one of `last`, `to` and `since`.
            to: To the checkpoint of this name, or to just before the change with this id.
            since: To this time, or back by a span such as `10m`.
            paths: Only what was done to these files and folders.
            dry_run: Gives the change, and does not commit it.
            force: Overwrites later edits that overlap, in place of raising `WorkspaceError`.
        """
        places = check.each(check.path, "paths", paths)
        task = self._open().rewind(point(last, to, since), places, dry_run, force)
        return read_change(json.loads(wait(task)))

    def _call(
        self, tool: str, arguments: Arguments, dry_run: bool, wants_progress: bool
    ) -> "_native.Task[_native.Answer]":
        if not isinstance(arguments, str):
            arguments = to_json({} if arguments is None else arguments)
        return self._open().call(tool, arguments, dry_run, wants_progress)

    def _open(self) -> _native.Scope:
        self._host._open()
        return self._native

    def __repr__(self) -> str:
        return f"<Scope {self.name}>"


def point(last: object, to: object, since: object) -> tuple[int | None, str | None, float | None]:
    return (
        check.optional(check.count, "last", last),
        check.optional(check.text, "to", to),
        check.optional(check.moment, "since", since),
    )
