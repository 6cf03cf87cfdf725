"""What the adapters for agent frameworks share."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ._errors import UnknownToolError
from ._host import Host
from ._scope import Arguments, Scope
from ._values import Answer, Image


@contextmanager
def extra(name: str) -> Iterator[None]:
    """Around the imports of a framework."""
    try:
        yield
    except ImportError as error:
        raise ImportError(f"{error}: `pip install 'toolyard[{name}]'` installs it") from error


class Reply(NamedTuple):
    """What a model is told of a call."""

    text: str
    is_error: bool
    images: tuple[Image, ...] = ()


def reply_to(answer: Answer) -> Reply:
    """Text that an answer embeds as a resource counts as text, and other parts are named."""
    lines = [answer.text] if answer.text else []
    for part in answer.to_mcp()["content"]:
        if part["type"] not in ("text", "image"):
            resource = part.get("resource", part)
            label = resource.get("uri") or resource.get("mimeType", "")
            lines.append(resource.get("text") or f"[Not shown: {part['type']} {label}]")
    return Reply("\n".join(lines), answer.is_error, answer.images)


def call(scope: Host | Scope, tool: str, arguments: Arguments) -> Reply:
    """A tool may have gone since the model was shown it, which must not end the agent's run."""
    try:
        return reply_to(scope.call(tool, arguments))
    except UnknownToolError as error:
        return Reply(str(error), True)


async def call_async(scope: Host | Scope, tool: str, arguments: Arguments) -> Reply:
    try:
        return reply_to(await scope.call_async(tool, arguments))
    except UnknownToolError as error:
        return Reply(str(error), True)


def in_base64(image: Image) -> str:
    return base64.b64encode(image.data).decode()
