"""What a host is set up with."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal, TypeAlias, TypeVar

T = TypeVar("T")

PathLike: TypeAlias = str | os.PathLike[str]
Access: TypeAlias = Literal["read", "write"]
Effect: TypeAlias = Literal["read", "write", "destructive"]
Approval: TypeAlias = Literal["never", "destructive", "writes", "always"]


def listed(values: T | Iterable[T] | None) -> list[T]:
    """A lone value counts as a list of one, so that a string is never taken for its letters."""
    if values is None:
        return []
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        return [values]
    return list(values)


@dataclass(frozen=True, kw_only=True)
class Exec:
    """What real commands may use. The fields are the keys of `[exec]`, with times in seconds."""

    allow: Sequence[str] | None = None
    net: Sequence[str] = ()
    read: Sequence[PathLike] = ()
    env: Sequence[str] = ()
    caches: Sequence[str] = ()
    timeout: float | None = None


@dataclass(frozen=True, kw_only=True)
class Limits:
    """What a call may use, in seconds and bytes. The fields are keys of `[limits]`."""

    timeout: float | None = None
    approval: float | None = None
    memory: int | None = None
    output: int | None = None
    writes: int | None = None
    request: int | None = None
    files: int | None = None
    calls: int | None = None


@dataclass(frozen=True, kw_only=True)
class Grants:
    """What a plugin is given. A call gets only what its tool also needs and its scope allows."""

    workspace: Access | None = None
    dirs: Mapping[PathLike, Access] = field(default_factory=dict)
    net: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    state: bool = False

    def __post_init__(self) -> None:
        # The extension reads dicts, and no other mapping.
        object.__setattr__(self, "dirs", dict(self.dirs))
        object.__setattr__(self, "env", dict(self.env))


@dataclass(frozen=True)
class Plugin:
    """A component's file or `oci://` reference. By default it is named after that, and given nothing."""

    source: PathLike
    _: KW_ONLY
    name: str | None = None
    prefix: str | None = None
    """What its tools' names start with, in place of its name. May be empty."""
    grants: Grants = field(default_factory=Grants)
