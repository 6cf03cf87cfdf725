"""A scope's tools in LangChain: `create_agent(model, middleware=[middleware(scope)])`."""

import itertools
import re
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from ._adapting import Reply, call, call_async, extra, in_base64
from ._host import Host
from ._scope import Scope
from ._values import JsonObject

with extra("langchain"):
    from langchain.agents.middleware import AgentMiddleware, ModelRequest, ToolCallRequest
    from langchain_core.messages import ToolMessage
    from langchain_core.tools import BaseTool, ToolException

__all__ = ["middleware", "tools"]

_T = TypeVar("_T")

_NO_SUCH_TOOL = re.compile(r"(Error: .* is not a valid tool, try one of )\[(.*)\]\.")
_numbers = itertools.count(1)


def middleware(scope: Host | Scope) -> AgentMiddleware[Any, Any]:
    """For `create_agent`. It adds the scope's tools anew to each request to the model.

    A tool that the agent has under the same name, or gets from an earlier middleware, stays in
    place of the scope's.
    """
    return _ScopeMiddleware(scope)


def tools(scope: Host | Scope) -> list[BaseTool]:
    """For `bind_tools`, a `ToolNode` and their like: the tools that the scope has now."""
    return [
        _ScopeTool(
            name=tool["name"],
            description=tool["description"],
            args_schema=tool["input_schema"],
            handle_tool_error=True,
            scope=scope,
        )
        for tool in scope.tools().to_anthropic()
    ]


class _ScopeTool(BaseTool):
    scope: Any

    def _to_args_and_kwargs(
        self, tool_input: str | JsonObject, tool_call_id: str | None
    ) -> tuple[tuple[Any, ...], JsonObject]:
        # As keywords, an argument named `self` or `config` would meet LangChain's own.
        return (tool_input,), {}

    def _run(self, arguments: str | JsonObject) -> str | list[JsonObject]:
        return _content(call(self.scope, self.name, arguments))

    async def _arun(self, arguments: str | JsonObject) -> str | list[JsonObject]:
        return _content(await call_async(self.scope, self.name, arguments))


def _content(reply: Reply) -> str | list[JsonObject]:
    if reply.is_error:
        raise ToolException(reply.text)
    images = [
        {"type": "image", "base64": in_base64(image), "mime_type": image.mime_type}
        for image in reply.images
    ]
    text = [{"type": "text", "text": reply.text}] if reply.text else []
    return [*text, *images] if images else reply.text


class _ScopeMiddleware(AgentMiddleware[Any, Any]):
    def __init__(self, scope: Host | Scope) -> None:
        self._scope = scope
        # An agent refuses two of one name.
        self._name = f"toolyard-{next(_numbers)}"

    @property
    def name(self) -> str:
        return self._name

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], _T]
    ) -> _T:
        return handler(self._with_tools(request))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[_T]]
    ) -> _T:
        return await handler(self._with_tools(request))

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _T]
    ) -> _T:
        return self._with_advice(request, handler(self._with_tool(request)))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_T]]
    ) -> _T:
        return self._with_advice(request, await handler(self._with_tool(request)))

    def _with_tools(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        taken = {tool.name for tool in request.tools if isinstance(tool, BaseTool)}
        ours = [tool for tool in tools(self._scope) if tool.name not in taken]
        return request.override(tools=[*request.tools, *ours])

    def _with_advice(self, request: ToolCallRequest, result: _T) -> _T:
        """For an unknown tool, LangChain suggests only those that the agent was made with."""
        if (
            request.tool is None
            and isinstance(result, ToolMessage)
            and (found := _NO_SUCH_TOOL.fullmatch(str(result.content)))
        ):
            names = [*found[2].split(", "), *(tool.name for tool in self._scope.tools())]
            result.content = f"{found[1]}[{', '.join(filter(None, dict.fromkeys(names)))}]."
        return result

    def _with_tool(self, request: ToolCallRequest) -> ToolCallRequest:
        if request.tool is None:
            for tool in tools(self._scope):
                if tool.name == request.tool_call["name"]:
                    return request.override(tool=tool)
        return request
