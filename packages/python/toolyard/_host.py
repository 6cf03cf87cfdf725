"""The host, which holds every tool."""

import atexit
import json
import os
import shlex
import shutil
import threading
import warnings
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeVar, overload

from . import _checks as check
from . import _native
from ._errors import ConfigError, Error
from ._function import ToolFunction
from ._hints import to_json
from ._scope import Arguments, Scope, keyed, keys
from ._settings import Approval, Effect, Exec, Grants, Limits, PathLike, Plugin, Span
from ._values import Answer, Approver, JsonObject, Progress, ToolList
from ._waiting import wait, wait_async, working_on

if TYPE_CHECKING:
    # Type checkers bring this with them. The package depends on nothing.
    from typing_extensions import Self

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
        approve: Which calls need an approval, in every scope. By default none does, or `writes`
            if there is an approver and `config` sets no level.
        approver: Decides on those. It returns True, False, or a reason for declining.
    """

    def __init__(
        self,
        workspace: PathLike | None = None,
        *,
        home: PathLike | None = None,
        config: PathLike | None = None,
        bundled: bool = True,
        exec: bool | Exec | Mapping[str, Any] = False,
        plugins: Iterable[PathLike | Plugin] = (),
        grants: Mapping[str, Grants | Mapping[str, Any]] | None = None,
        mcp_config: PathLike | Iterable[PathLike] | None = None,
        skills: PathLike | Iterable[PathLike] | None = None,
        hide: str | Iterable[str] = (),
        protect: str | Iterable[str] = (),
        expose: str | Iterable[str] = (),
        limits: Limits | Mapping[str, Any] | None = None,
        read_only: bool = False,
        preliminary: bool = False,
        approve: Approval | None = None,
        approver: Approver | None = None,
    ) -> None:
        self._approvers = keyed(approver)
        if isinstance(mcp_config, Mapping):
            raise TypeError(
                "`mcp_config` takes files: add a server from code with `add_mcp_server`"
            )
        commands = Exec() if exec is True else None if exec is False else exec
        settings = SimpleNamespace(
            workspace=check.optional(check.path, "workspace", workspace),
            home=check.optional(check.path, "home", home),
            config=check.optional(check.path, "config", config),
            bundled=check.flag("bundled", bundled),
            exec=check.optional(check.settings(Exec), "exec", commands),
            grants=check.table(check.text, check.settings(Grants), "grants", grants),
            mcp_config=check.each(check.path, "mcp_config", mcp_config),
            skills=check.each(check.path, "skills", skills),
            hide=check.each(check.text, "hide", hide),
            protect=check.each(check.text, "protect", protect),
            expose=check.each(check.text, "expose", expose),
            limits=check.optional(check.settings(Limits), "limits", limits),
            read_only=check.flag("read_only", read_only),
            preliminary=check.flag("preliminary", preliminary),
            approve=check.optional(check.approval, "approve", approve),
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
            for plugin in check.each(as_plugin, "plugins", plugins):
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
        timeout: Span | None = ...,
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
        timeout: Span | None = ...,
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
        timeout: Span | None = None,
        staged: bool = False,
        top_level: bool = False,
        replace: bool = False,
    ) -> F | Callable[[F], F]:
        """Makes a function, plain or async, a tool. The function itself stays as it is.

        Its hints give the schema, and its docstring the descriptions. A returned string is the
        answer's text, an `Answer` or an `Image` is passed on, any other value is JSON, and an
        exception is a failed answer.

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
            if schema is not None and not isinstance(schema, Mapping):
                raise check.wrong("schema", schema, "a JSON Schema as a mapping")
            tool = ToolFunction(function, schema, has_timeout=timeout is not None)
            settings = SimpleNamespace(
                key=next(keys),
                name=tool.name if name is None else check.text("name", name),
                description=tool.description
                if description is None
                else check.text("description", description),
                schema=to_json(tool.schema),
                effect=check.effect("effect", effect),
                group=check.optional(check.text, "group", group),
                timeout=check.optional(check.seconds, "timeout", timeout),
                staged=check.flag("staged", staged),
                top_level=check.flag("top_level", top_level),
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
        wait(self._open().add_plugin(as_plugin("plugin", plugin), replace))

    def remove_plugin(self, name: str) -> bool:
        """Removes a plugin and its tools. False if there is none of this name."""
        return self._open().remove_plugin(name)

    def add_mcp_server(
        self,
        name: str,
        *,
        command: PathLike | Sequence[PathLike] = (),
        env: Mapping[str, str] | None = None,
        cwd: PathLike | None = None,
        url: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        """Connects to an upstream server, and returns once its tools are there, as `NAME_TOOL`.

        `command` is a program and its arguments, as a list or as one line. No shell reads it.
        """
        folder = check.optional(check.path, "cwd", cwd)
        settings = SimpleNamespace(
            command=words_of(command, folder),
            env=check.table(check.text, check.text, "env", env),
            cwd=folder,
            url=check.optional(check.text, "url", url),
            headers=check.table(check.text, check.text, "headers", headers),
        )
        try:
            wait(self._open().add_mcp_server(name, settings))
        except ConfigError as error:
            # The library words this for `mcp.json`.
            advice = "each argument is an item of its own in `command`"
            raise ConfigError(str(error).replace("arguments belong in `args`", advice)) from None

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
        entries: list[JsonObject] = json.loads(wait(self._native.log(check.count("limit", limit))))
        return entries

    def close(self) -> None:
        """Cancels every call, waits for commits that have begun, and stops upstream servers."""
        # A tool that closes its own host is cancelled by that, and must still see it through.
        outer = working_on.set(None)
        try:
            wait(self._shut_down())
        finally:
            working_on.reset(outer)

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> "Self":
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


def as_plugin(name: str, value: object) -> Plugin:
    return value if isinstance(value, Plugin) else Plugin(check.path(name, value))


def words_of(command: object, folder: str | None) -> list[str]:
    """A line is split as a shell would, unless all of it names a program."""
    if not isinstance(command, str):
        return check.each(check.path, "command", command)
    if shutil.which(command) or os.path.isfile(os.path.join(folder or "", command)):
        return [command]
    try:
        # On Windows a backslash is a part of a path.
        return shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise ConfigError(f"`command` cannot be split into words: {error}") from None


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
