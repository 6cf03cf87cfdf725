"""A scope's tools in Pydantic AI: `Agent(model, toolsets=[toolset(scope)])`."""

from typing import Any

from ._adapting import call_async, extra
from ._host import Host
from ._scope import Scope

with extra("pydantic-ai"):
    from pydantic_ai import BinaryContent, RunContext, ToolDefinition
    from pydantic_ai.exceptions import ToolFailed
    from pydantic_ai.toolsets import AbstractToolset, ToolsetTool
    from pydantic_core import SchemaValidator, core_schema

__all__ = ["toolset"]

# The host checks the arguments, and its messages say more.
_ANY_OBJECT = SchemaValidator(core_schema.dict_schema(core_schema.str_schema()))


def toolset(scope: Host | Scope, *, id: str | None = None) -> AbstractToolset[Any]:
    """For an agent's `toolsets`, which it lists anew at each step.

    A failed call is a failed result for the model to read, and uses up no retry.
    """
    return _ScopeToolset(scope, id)


class _ScopeToolset(AbstractToolset[Any]):
    def __init__(self, scope: Host | Scope, id: str | None) -> None:
        self._scope = scope
        self._id = id

    @property
    def id(self) -> str | None:
        return self._id

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        return {
            tool["name"]: ToolsetTool(
                toolset=self,
                tool_def=ToolDefinition(
                    name=tool["name"],
                    description=tool["description"],
                    parameters_json_schema=tool["input_schema"],
                ),
                max_retries=ctx.max_retries,
                args_validator=_ANY_OBJECT,
            )
            for tool in self._scope.tools().to_anthropic()
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> str | list[str | BinaryContent]:
        reply = await call_async(self._scope, name, tool_args)
        if reply.is_error:
            raise ToolFailed(reply.text)
        images = [BinaryContent(image.data, media_type=image.mime_type) for image in reply.images]
        return [*filter(None, [reply.text]), *images] if images else reply.text
