"""The host, which holds every tool."""

import atexit
import json
import os
import threading
import warnings
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, TypeVar, overload

from typing_extensions import Self

from . import _native
from ._errors import Error
from ._function import ToolFunction
from ._hints import to_json
from ._scope import Arguments, Scope, keyed, keys
from ._settings import Approval, Effect, Exec, Grants, Limits, PathLike, Plugin, listed
from ._values import Answer, Approver, JsonObject, Progress, ToolList
from ._waiting import wait, wait_async, working_on

H = TypeVar("H", bound="Host")
F = TypeVar("F", bound=Callable[..., Any])


class Host:
    """Holds every tool and runs their calls. Close it, or use it in `with` or `async with`.

    Args:
        workspace: The folder that the tools work in.
        home: Keeps the cache and the state below this folder, and not in the usual places.
        config: A `toolyard.toml`. By default none is read.
        bundled: Whether it has the bundled tools.
        exec: Adds `run_command`, which runs the machine's own programs, confined.
        plugins: Components to load.
        grants: What to give the bundled or configured plugins, by their names.
        mcp_config: `mcp.json` files. Their servers get a few seconds to connect.
        skills: Skills, or folders of them.
        hide: Globs for files that no tool lists, reads or writes.
        protect: Globs for files that no tool writes.
        expose: Globs for files from which the defaults of those two are lifted.
        limits: What each call may use.
        read_only: Offers only tools whose effect is `read`.
        preliminary: Offers the tools that may still change, too.
        approve: Which calls need an approval, in every scope. By default none does.
        approver: Decides on those. It returns True, False, or a reason for declining.
    """

    def __init__(
        self,
        workspace: PathLike | None = None,
        *,
        home: PathLike | None = None,
        config: PathLike | None = None,
        bundled: bool = True,
        exec: bool | Exec = False,
        plugins: Iterable[PathLike | Plugin] = (),
        grants: Mapping[str, Grants] | None = None,
        mcp_config: PathLike | Iterable[PathLike] | None = None,
        skills: PathLike | Iterable[PathLike] | None = None,
        hide: str | Iterable[str] = (),
        protect: str | Iterable[str] = (),
        expose: str | Iterable[str] = (),
        limits: Limits | None = None,
        read_only: bool = False,
        preliminary: bool = False,
        approve: Approval | None = None,
        approver: Approver | None = None,
    ) -> None:
        self._approvers = keyed(approver)
        settings = SimpleNamespace(
            workspace=workspace,
            home=home,
            config=config,
            bundled=bundled,
            exec=Exec() if exec is True else exec or None,
            grants=dict(grants or {}),
            mcp_config=listed(mcp_config),
            skills=listed(skills),
            hide=listed(hide),
            protect=listed(protect),
            expose=listed(expose),
            limits=limits,
            read_only=read_only,
            preliminary=preliminary,
            approve=approve,
            approver=next(iter(self._approvers), None),
        )
        self._native = wait(_native.open_host(settings))
        self._is_closed = False
        # Replaced and never changed, so that a call can keep the one that it started with.
        self._functions: Mapping[int, ToolFunction] = {}
        self._keys: dict[str, int] = {}
        self._registering = threading.Lock()
        open_hosts.add(self)
        try:
            each: list[PathLike | Plugin] = listed(plugins)
            for plugin in each:
                self.add_plugin(plugin)
            for warning in self.warnings:
                warnings.warn(warning, stacklevel=2)
        except BaseException:
            self.close()
            raise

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
    ) -> Scope:
        """With no argument, the host's own scope. With any, a child of it: see `Scope.scope`."""
        own = Scope(self, self._open().scope(), self._approvers)
        rules = allow, deny, dir, approve, approver, name
        if not read_only and not isolated and all(rule is None for rule in rules):
            return own
        return own.scope(
            allow=allow,
            deny=deny,
            read_only=read_only,
            dir=dir,
            isolated=isolated,
            approve=approve,
            approver=approver,
            name=name,
        )

    def profile(self, name: str) -> Scope:
        """A new scope with the rules of a profile in the configuration."""
        return Scope(self, self._open().profile(name), self._approvers)

    def tools(self) -> ToolList:
        """Short for `scope().tools()`."""
        return self.scope().tools()

    def call(
        self,
        tool: str,
        arguments: Arguments = None,
        *,
        dry_run: bool = False,
        on_progress: Callable[[Progress], object] | None = None,
    ) -> Answer:
        """Short for `scope().call(…)`."""
        return self.scope().call(tool, arguments, dry_run=dry_run, on_progress=on_progress)

    async def call_async(
        self,
        tool: str,
        arguments: Arguments = None,
        *,
        dry_run: bool = False,
        on_progress: Callable[[Progress], object] | None = None,
    ) -> Answer:
        """Short for `scope().call_async(…)`."""
        scope = self.scope()
        return await scope.call_async(tool, arguments, dry_run=dry_run, on_progress=on_progress)

    @overload
    def tool(
        self,
        function: F,
        /,
        *,
        name: str | None = ...,
        description: str | None = ...,
        effect: Effect = ...,
        schema: JsonObject | None = ...,
        group: str | None = ...,
        timeout: float | None = ...,
        staged: bool = ...,
        top_level: bool = ...,
        replace: bool = ...,
    ) -> F: ...
    @overload
    def tool(
        self,
        /,
        *,
        name: str | None = ...,
        description: str | None = ...,
        effect: Effect = ...,
        schema: JsonObject | None = ...,
        group: str | None = ...,
        timeout: float | None = ...,
        staged: bool = ...,
        top_level: bool = ...,
        replace: bool = ...,
    ) -> Callable[[F], F]: ...
    def tool(
        self,
        function: F | None = None,
        /,
        *,
        name: str | None = None,
        description: str | None = None,
        effect: Effect = "write",
        schema: JsonObject | None = None,
        group: str | None = None,
        timeout: float | None = None,
        staged: bool = False,
        top_level: bool = False,
        replace: bool = False,
    ) -> F | Callable[[F], F]:
        """Makes a function, plain or async, a tool. The function itself stays as it is.

        Its hints give the schema, and its docstring the descriptions. A returned string is the
        answer's text, any other value is JSON, and an exception is a failed answer.

        Args:
            name: In place of the function's.
            description: In place of the docstring.
            effect: The most that it does. Read-only scopes and approvals take this on trust.
            schema: A JSON Schema in place of the hints. The arguments come as keywords, as JSON.
            group: What a rule can name it by, as `group:NAME`. Default: `native`.
            timeout: In seconds. By default there is no limit.
            staged: Promises that it reads and changes things only through `ToolCall.files`.
            top_level: Keeps it in the host's own scope.
            replace: Lets it take the place of a Python tool of the same name.
        """

        def register(function: F) -> F:
            if not callable(function):
                raise TypeError(f"a tool is a function, and not {function!r}")
            tool = ToolFunction(function, schema, has_timeout=timeout is not None)
            settings = SimpleNamespace(
                key=next(keys),
                name=tool.name if name is None else name,
                description=tool.description if description is None else description,
                schema=to_json(tool.schema),
                effect=effect,
                group=group,
                timeout=timeout,
                staged=staged,
                top_level=top_level,
            )
            with self._registering:
                # First, since another thread may call it as soon as it is registered.
                self._functions = {**self._functions, settings.key: tool}
                try:
                    self._open().register(settings, replace)
                    self._keys[settings.name] = settings.key
                finally:
                    self._forget_unused_functions()
            return function

        return register if function is None else register(function)

    def remove_tool(self, name: str) -> bool:
        """Removes a Python tool. False if there is none of this name."""
        with self._registering:
            was_there = self._open().unregister(name)
            self._keys.pop(name, None)
            self._forget_unused_functions()
        return was_there

    def add_plugin(self, plugin: PathLike | Plugin, *, replace: bool = False) -> None:
        """Loads a plugin, or raises `PluginError` and changes nothing."""
        plugin = plugin if isinstance(plugin, Plugin) else Plugin(plugin)
        wait(self._open().add_plugin(plugin, replace))

    def remove_plugin(self, name: str) -> bool:
        """Removes a plugin and its tools. False if there is none of this name."""
        return self._open().remove_plugin(name)

    def add_mcp_server(
        self,
        name: str,
        *,
        command: Sequence[PathLike] = (),
        env: Mapping[str, str] | None = None,
        cwd: PathLike | None = None,
        url: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        """Connects to an upstream server, and returns once its tools are there, as `NAME_TOOL`."""
        words: list[PathLike] = listed(command)
        settings = SimpleNamespace(
            command=[os.fspath(word) for word in words],
            env=dict(env or {}),
            cwd=cwd,
            url=url,
            headers=dict(headers or {}),
        )
        wait(self._open().add_mcp_server(name, settings))

    def remove_mcp_server(self, name: str) -> bool:
        """Removes a server that `add_mcp_server` added. False if there is none of this name."""
        return wait(self._open().remove_mcp_server(name))

    def warm_up(self) -> None:
        """Compiles the plugins in the background. Otherwise each is compiled at its first call."""
        self._open().warm_up()

    @property
    def warnings(self) -> list[str]:
        """What was skipped or looks wrong so far."""
        return self._native.warnings()

    def log(self, limit: int = 100) -> list[JsonObject]:
        """The last lines of the workspace's audit log, newest first."""
        entries: list[JsonObject] = json.loads(wait(self._native.log(limit)))
        return entries

    def close(self) -> None:
        """Cancels every call, waits for commits that have begun, and stops upstream servers."""
        # A tool that closes its own host is cancelled by that, and must still see it through.
        outer = working_on.set(None)
        try:
            wait(self._shut_down())
        finally:
            working_on.reset(outer)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await wait_async(self._shut_down())

    def _shut_down(self) -> "_native.Task[object]":
        self._is_closed = True
        open_hosts.discard(self)
        return self._native.shutdown()

    def _forget_unused_functions(self) -> None:
        self._functions = {key: self._functions[key] for key in self._keys.values()}

    def _open(self) -> _native.Host:
        if self._is_closed:
            raise Error("the host is closed")
        return self._native

    def __repr__(self) -> str:
        return f"<Host {self._native.scope().workspace()}>"


open_hosts: weakref.WeakSet[Host] = weakref.WeakSet()


@atexit.register
def close_all() -> None:
    try:
        for host in list(open_hosts):
            host.close()
    finally:
        _native.stop_waking()


if hasattr(os, "register_at_fork"):
    # They are the parent's to close.
    os.register_at_fork(after_in_child=lambda: atexit.unregister(close_all))
