"""A Python function as a tool: its description, its schema, and how it is called."""

import functools
import inspect
from collections.abc import Callable
from inspect import Parameter
from typing import Any

from . import _docstring
from ._hints import Field, Forms
from ._tool_call import ToolCall
from ._values import JsonObject


class ToolFunction:
    def __init__(
        self, function: Callable[..., Any], schema: JsonObject | None, has_timeout: bool
    ) -> None:
        self.function = function
        self.has_timeout = has_timeout
        inner = function
        while isinstance(inner, functools.partial):
            inner = inner.func
        self.name: str = getattr(inner, "__name__", type(inner).__name__)
        self.description, described = _docstring.parse(inspect.getdoc(inner) or "")
        if inspect.isgeneratorfunction(inner) or inspect.isasyncgenfunction(inner):
            raise TypeError(f"{self.name} cannot be a tool: it must return, and not yield")
        try:
            parameters = inspect.signature(function, eval_str=True).parameters.values()
            self._call_names = [it.name for it in parameters if it.annotation is ToolCall]
            self._read: Callable[[JsonObject], JsonObject] = dict
            if schema is None:
                # What a partial has bound is not the model's to choose.
                taken = [*self._call_names, *getattr(function, "keywords", ())]
                forms = Forms()
                fields = [field(it, described) for it in parameters if it.name not in taken]
                schema, self._read = forms.record(fields)
                schema["$defs"] = forms.definitions
        except (NameError, TypeError) as error:
            raise TypeError(f"{self.name} cannot be a tool: {error}") from None
        self.schema = schema

    def bind(self, arguments: JsonObject, call: ToolCall) -> Callable[[], Any]:
        """Raises `ValueError` for arguments that fit the schema but not the hints."""
        values = self._read(arguments) | dict.fromkeys(self._call_names, call)
        return lambda: self.function(**values)


def field(parameter: Parameter, described: dict[str, str]) -> Field:
    if parameter.kind not in (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY):
        raise TypeError(f"`{parameter.name}` cannot be passed by its name")
    if type(parameter.default).__name__ == "FieldInfo":
        raise TypeError(f"`{parameter.name}`: put its Field in Annotated, and not in its default")
    hint = Any if parameter.annotation is Parameter.empty else parameter.annotation
    is_required = parameter.default is Parameter.empty
    return Field(
        parameter.name, hint, is_required, parameter.default, described.get(parameter.name)
    )
