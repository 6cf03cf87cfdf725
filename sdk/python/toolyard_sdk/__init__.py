"""Write tools for AI agents as plain functions, which `toolyard build` makes a plugin of.

A project's copy of this package serves its tests and its editor. A build uses toolyard's own.
"""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

__all__ = [
    "Directory",
    "File",
    "Range",
    "ToolError",
    "WritableDirectory",
    "WritableFile",
    "add_image",
    "progress",
    "state_dir",
    "tool",
]
__version__ = "0.1.0"

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Effect = Literal["read", "write", "destructive"]
_Stability = Literal["stable", "preliminary", "deprecated"]

if TYPE_CHECKING:
    _Path = Path
else:
    # `Path` itself takes no subclass before Python 3.12.
    _Path = type(Path())


class File(_Path):
    """A file that the caller names. The call may read it, and sees nothing beside it."""


class WritableFile(_Path):
    """A file that the caller names. The call may read and write it. It may not exist yet."""


class Directory(_Path):
    """A folder that the caller names. The call may read everything below it."""


class WritableDirectory(_Path):
    """A folder that the caller names. The call may change everything below it."""


@dataclass(frozen=True)
class Range:
    """The numbers that a caller may send, both ends included: `Annotated[int, Range(1, 10)]`."""

    low: float | None = None
    high: float | None = None


class ToolError(Exception):
    """Fails the call with this message alone, where another exception also shows its place."""


@dataclass(frozen=True)
class _Tool:
    function: Callable[..., Any]
    effect: str | None
    needs: tuple[str, ...]
    stability: str
    group: str | None


_tools: list[_Tool] = []
# The bindings of `toolyard:plugin/answer`, inside a plugin.
_answer: Any = None


@overload
def tool(function: _Function, /) -> _Function: ...
@overload
def tool(
    *,
    effect: _Effect | None = None,
    needs: str | Iterable[str] = (),
    stability: _Stability = "stable",
    group: str | None = None,
) -> Callable[[_Function], _Function]: ...
def tool(
    function: Callable[..., Any] | None = None,
    /,
    *,
    effect: _Effect | None = None,
    needs: str | Iterable[str] = (),
    stability: _Stability = "stable",
    group: str | None = None,
) -> Callable[..., Any]:
    """Makes a function a tool, and leaves it as it is for other callers.

    Args:
        effect: the most that it does. The default is `write`
        needs: what it may be granted, such as `net api.example.com`
        stability: what its callers are promised
        group: the title of a group of tools
    """

    def add(function: _Function) -> _Function:
        if not callable(function):
            raise TypeError('`tool` takes its options by name, as in `@tool(effect="read")`')
        listed = (needs,) if isinstance(needs, str) else tuple(needs)
        _tools.append(_Tool(function, effect, listed, stability, group))
        return function

    return add if function is None else add(function)


def progress(done: float, total: float | None = None, message: str | None = None) -> None:
    """Reports how far the call has come. Outside a plugin it does nothing."""
    if _answer:
        _answer.progress(float(done), None if total is None else float(total), _text(message))


def add_image(data: bytes, mime_type: str) -> None:
    """Adds an image to the answer. Outside a plugin it does nothing."""
    if _answer:
        _answer.add_image(bytes(memoryview(data)), _text(mime_type))


def state_dir() -> Path:
    """The plugin's own folder, which lasts between calls. A test sets `TOOLYARD_STATE`."""
    if "TOOLYARD_STATE" not in os.environ:
        raise ToolError('The plugin has no folder of its own: the tool lacks `needs="state"`.')
    return Path(os.environ["TOOLYARD_STATE"])


def _text(value: object) -> str | None:
    """The bindings crash on anything but valid text."""
    return None if value is None else str(value).encode(errors="replace").decode()
