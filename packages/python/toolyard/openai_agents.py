"""A scope's tools in OpenAI Agents: `Agent(name="coder", mcp_servers=[server(scope)])`."""

from typing import Any

from ._adapting import call_async, extra, in_base64
from ._errors import UnknownToolError
from ._host import Host
from ._scope import Scope
from ._values import JsonObject

with extra("openai-agents"):
    from agents import FunctionTool, Tool, ToolOutputImage, ToolOutputText
    from agents.mcp import MCPServer
    from mcp import types

__all__ = ["server", "tools"]


def server(scope: Host | Scope, *, name: str = "toolyard") -> MCPServer:
    """For an agent's `mcp_servers`, which it lists anew at each turn.

    It runs in this process, and needs no connecting.
    """
    return _ScopeServer(scope, name)


def tools(scope: Host | Scope) -> list[Tool]:
    """For an agent's `tools`: those that the scope has now, in strict mode where they can be."""
    return [_function_tool(scope, tool) for tool in scope.tools().to_openai_responses(strict=True)]


def _function_tool(scope: Host | Scope, tool: JsonObject) -> FunctionTool:
    async def invoke(_: object, arguments: str) -> str | list[ToolOutputText | ToolOutputImage]:
        reply = await call_async(scope, tool["name"], arguments)
        urls = [f"data:{image.mime_type};base64,{in_base64(image)}" for image in reply.images]
        if not urls:
            return reply.text
        text = [ToolOutputText(text=reply.text)] if reply.text else []
        return [*text, *(ToolOutputImage(image_url=url) for url in urls)]

    return FunctionTool(
        name=tool["name"],
        description=tool["description"],
        params_json_schema=tool["parameters"],
        on_invoke_tool=invoke,
        strict_json_schema=tool["strict"],
    )


class _ScopeServer(MCPServer):
    def __init__(self, scope: Host | Scope, name: str) -> None:
        # A tool's failure is a result. What is raised is the program's fault, and not for the model.
        super().__init__(failure_error_function=None)
        self._scope = scope
        self._name = name

    @property
    def name(self) -> str:
        return self._name

    async def connect(self) -> None:
        """There is nothing to connect to."""

    async def cleanup(self) -> None:
        """The host is its owner's to close."""

    async def list_tools(
        self, run_context: object = None, agent: object = None
    ) -> list[types.Tool]:
        return types.ListToolsResult.model_validate(self._scope.tools().to_mcp()).tools

    async def call_tool(
        self, tool_name: str, arguments: JsonObject | None, meta: JsonObject | None = None
    ) -> types.CallToolResult:
        try:
            result = (await self._scope.call_async(tool_name, arguments)).to_mcp()
        except UnknownToolError as error:
            result = {"content": [{"type": "text", "text": str(error)}], "isError": True}
        return types.CallToolResult.model_validate(result)

    async def list_prompts(self) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[])

    async def get_prompt(
        self, name: str, arguments: dict[str, Any] | None = None
    ) -> types.GetPromptResult:
        raise LookupError(f"toolyard has no prompts, so none named {name!r}")
