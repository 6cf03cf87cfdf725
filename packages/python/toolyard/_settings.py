"""What a host is set up with."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import timedelta
from typing import Literal, TypeAlias

from . import _checks as check

PathLike: TypeAlias = str | os.PathLike[str]
Span: TypeAlias = float | timedelta | str
"""Seconds, or text such as `10m`."""
Access: TypeAlias = Literal["read", "write"]
Effect: TypeAlias = Literal["read", "write", "destructive"]
Approval: TypeAlias = Literal["never", "destructive", "writes", "always"]


def settle(settings: object, **checked: object) -> None:
    for name, value in checked.items():
        object.__setattr__(settings, name, value)


@dataclass(frozen=True, kw_only=True)
class Exec:
    """What real commands may use. The fields are the keys of `[exec]`, with times in seconds."""

    allow: Sequence[str] | None = None
    net: Sequence[str] = ()
    read: PathLike | Sequence[PathLike] = ()
    env: Sequence[str] = ()
    caches: Sequence[str] = ()
    timeout: Span | None = None

    def __post_init__(self) -> None:
        allow = tuple(check.each(check.text, "allow", self.allow))
        settle(
            self,
            allow=None if self.allow is None else allow,
            net=tuple(check.each(check.text, "net", self.net)),
            read=tuple(check.each(check.path, "read", self.read)),
            env=tuple(check.each(check.text, "env", self.env)),
            caches=tuple(check.each(check.text, "caches", self.caches)),
            timeout=check.optional(check.seconds, "timeout", self.timeout),
        )


@dataclass(frozen=True, kw_only=True)
class Limits:
    """What a call may use, in seconds and bytes. The fields are keys of `[limits]`."""

    timeout: Span | None = None
    approval: Span | None = None
    memory: int | None = None
    output: int | None = None
    writes: int | None = None
    request: int | None = None
    files: int | None = None
    calls: int | None = None

    def __post_init__(self) -> None:
        for name, value in list(vars(self).items()):
            kind = check.seconds if name in ("timeout", "approval") else check.count
            settle(self, **{name: check.optional(kind, name, value)})


@dataclass(frozen=True, kw_only=True)
class Grants:
    """What a plugin is given. A call gets only what its tool also needs and its scope allows."""

    workspace: Access | None = None
    dirs: Mapping[PathLike, Access] = field(default_factory=dict)
    net: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    state: bool = False

    def __post_init__(self) -> None:
        settle(
            self,
            workspace=check.optional(check.access, "workspace", self.workspace),
            dirs=check.table(check.path, check.access, "dirs", self.dirs),
            net=tuple(check.each(check.text, "net", self.net)),
            env=check.table(check.text, check.text, "env", self.env),
            state=check.flag("state", self.state),
        )


@dataclass(frozen=True)
class Plugin:
    """A component's file or `oci://` reference. By default it is named after that, and given nothing."""

    source: PathLike
    _: KW_ONLY
    name: str | None = None
    prefix: str | None = None
    """What its tools' names start with, in place of its name. May be empty."""
    grants: Grants = field(default_factory=Grants)

    def __post_init__(self) -> None:
        check.path("source", self.source)
        check.optional(check.text, "name", self.name)
        check.optional(check.text, "prefix", self.prefix)
        settle(self, grants=check.settings(Grants)("grants", self.grants))
