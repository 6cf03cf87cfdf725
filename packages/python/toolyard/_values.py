"""Answers, changes, requests for approval and lists of tools."""

import json
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeAlias, overload

from . import _native
from ._settings import Effect

JsonObject: TypeAlias = dict[str, Any]


class Outcome(str, Enum):
    """How a call ended. All but `OK` are errors."""

    OK = "ok"
    FAILED = "failed"
    INVALID_ARGUMENTS = "invalid_arguments"
    REFUSED = "refused"
    DECLINED = "declined"
    UNAPPROVED = "unapproved"
    CONFLICT = "conflict"
    TIMED_OUT = "timed_out"
    LIMIT_EXCEEDED = "limit_exceeded"
    CANCELLED = "cancelled"

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True)
class FileChange:
    """One entry of a change. Its path starts at the scope's workspace."""

    path: Path
    kind: Literal["created", "modified", "deleted", "moved"]
    moved_from: Path | None = None


@dataclass(frozen=True, kw_only=True)
class Change:
    """The files that one call changed, or would change. It is false if there are none."""

    files: tuple[FileChange, ...] = ()
    diff: str = ""
    id: str | None = None
    """What `Scope.undo` takes. This, `tool` and `time` are None unless it was committed."""
    tool: str | None = None
    time: datetime | None = None

    def __bool__(self) -> bool:
        return bool(self.files)


def read_change(form: JsonObject) -> Change:
    files = (
        FileChange(Path(file["path"]), file["kind"], Path(file["from"]) if "from" in file else None)
        for file in form["files"]
    )
    time = form["time"]
    if time is not None:
        # Python 3.10 reads neither a `Z` nor nanoseconds.
        time = datetime.fromisoformat(time.removesuffix("Z")[:26] + "+00:00")
    return Change(
        files=tuple(files), diff=form["diff"], id=form["id"], tool=form["tool"], time=time
    )


@dataclass(frozen=True)
class Image:
    """An image file in an answer."""

    data: bytes = field(repr=False)
    mime_type: str


@dataclass(frozen=True)
class Progress:
    """How far a running call has come, in a unit of the tool's choice."""

    done: float
    total: float | None
    message: str | None


@dataclass(frozen=True, kw_only=True)
class ApprovalRequest:
    """A call that waits for an approval. As a string, it is a question for a person."""

    tool: str
    scope: str = "host"
    effect: Effect = "write"
    arguments: JsonObject = field(default_factory=dict)
    change: Change | None = None
    """Exactly what an approval commits. None if the call has not run yet, or changes nothing."""
    _question: str = field(default="", repr=False)

    def __str__(self) -> str:
        return self._question or f"Allow this call of `{self.tool}`?"


Approver: TypeAlias = Callable[[ApprovalRequest], bool | str | Awaitable[bool | str]]


class Answer:
    """The result of a call, whether the tool succeeded or failed."""

    def __init__(self, native: _native.Answer) -> None:
        self._native = native

    @cached_property
    def text(self) -> str:
        """What a model should read: the tool's words, then the host's notes on the call."""
        return self._native.text()

    @property
    def is_error(self) -> bool:
        return self._native.is_error()

    @property
    def outcome(self) -> Outcome:
        return Outcome(json.loads(self._native.outcome()))

    @cached_property
    def structured(self) -> JsonObject | None:
        """A result other than text. One that is no object stands under `result`."""
        structured: JsonObject | None = json.loads(self._native.structured())
        return structured

    @cached_property
    def change(self) -> Change:
        """The files that the call changed or, in a dry run, would have changed."""
        return read_change(json.loads(self._native.change()))

    @cached_property
    def images(self) -> tuple[Image, ...]:
        return tuple(Image(*image) for image in self._native.images())

    def to_mcp(self) -> JsonObject:
        """Every part of it, as the result of MCP's `tools/call`."""
        result: JsonObject = json.loads(self._native.to_mcp())
        return result

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Answer {self.outcome}: {self.text[:200]!r}>"


@dataclass(frozen=True, kw_only=True)
class Tool:
    """A tool's description."""

    name: str
    description: str = field(repr=False)
    group: str
    effect: Effect
    input_schema: JsonObject = field(repr=False)
    output_schema: JsonObject | None = field(repr=False)


class ToolList(Sequence[Tool]):
    """The tools that a scope had at one moment. Ask the scope again before each model request."""

    def __init__(self, native: _native.ToolList) -> None:
        self._native = native

    @cached_property
    def _tools(self) -> list[Tool]:
        return [Tool(**tool) for tool in json.loads(self._native.describe())]

    def find(self, name: str) -> Tool | None:
        return next((tool for tool in self if tool.name == name), None)

    def to_anthropic(self) -> list[JsonObject]:
        """The `tools` of Anthropic's Messages API."""
        return self._export("anthropic")

    def to_openai(self, *, strict: bool = False) -> list[JsonObject]:
        """The `tools` of OpenAI's Chat Completions API."""
        return self._export("openai_strict" if strict else "openai")

    def to_openai_responses(self, *, strict: bool = False) -> list[JsonObject]:
        """The `tools` of OpenAI's Responses API."""
        return self._export("openai_responses_strict" if strict else "openai_responses")

    def to_gemini(self) -> list[JsonObject]:
        """The `tools` of Gemini's `generateContent`."""
        return self._export("gemini")

    def to_mcp(self) -> JsonObject:
        """The result of MCP's `tools/list`."""
        result: JsonObject = json.loads(self._native.export("mcp"))
        return result

    def to_prompt(self) -> str:
        """A Markdown section for a system prompt: the tools by group, then the skills."""
        return self._native.to_prompt()

    def _export(self, form: str) -> list[JsonObject]:
        tools: list[JsonObject] = json.loads(self._native.export(form))
        return tools

    @overload
    def __getitem__(self, index: int) -> Tool: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Tool]: ...
    def __getitem__(self, index: int | slice) -> Tool | Sequence[Tool]:
        return self._tools[index]

    def __contains__(self, tool: object) -> bool:
        """Takes a tool or its name."""
        return any(tool in (it, it.name) for it in self)

    def __iter__(self) -> Iterator[Tool]:
        return iter(self._tools)

    def __len__(self) -> int:
        return len(self._tools)

    def __repr__(self) -> str:
        return f"<ToolList {' '.join(tool.name for tool in self)}>"
