"""A Python function as a tool: its description, its schema, and how it is called."""

import functools
import inspect
import sys
import typing
from collections.abc import Callable
from inspect import Parameter
from types import SimpleNamespace, UnionType
from typing import Annotated, Any, Union

from . import _docstring
from ._hints import DEFINE_IT, Field, Forms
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
            # What a partial has bound is not the model's to choose.
            bound = getattr(function, "keywords", ())
            names = Names(inner)
            parameters = [
                it.replace(annotation=names.hint_of(it, is_needed=schema is None))
                for it in inspect.signature(function).parameters.values()
                if it.name not in bound
            ]
            self._call_names = [it.name for it in parameters if is_the_call(it.annotation)]
            self._read: Callable[[JsonObject], JsonObject] = dict
            if schema is None:
                forms = Forms(names.local)
                chosen = [it for it in parameters if it.name not in self._call_names]
                schema, self._read = forms.record(field(it, described) for it in chosen)
                schema["$defs"] = forms.definitions
        except (NameError, TypeError) as error:
            raise TypeError(f"{self.name} cannot be a tool: {error}") from None
        self.schema = schema

    def bind(self, arguments: JsonObject, call: ToolCall) -> Callable[[], Any]:
        """Raises `ValueError` for arguments that fit the schema but not the hints."""
        values = self._read(arguments) | dict.fromkeys(self._call_names, call)
        return lambda: self.function(**values)


class Names:
    """What the names in a function's hints mean, where those are strings."""

    def __init__(self, function: Any) -> None:
        function = inspect.unwrap(function)
        if not inspect.isroutine(function):
            function = function.__init__ if inspect.isclass(function) else type(function).__call__
        module = sys.modules.get(getattr(function, "__module__", ""))
        own = getattr(function, "__globals__", None) or getattr(module, "__dict__", {})
        self._global = {"ToolCall": ToolCall, **own}
        # Those of the functions around it, as far as they are still running.
        self.local: dict[str, Any] = {}
        code, frame = getattr(function, "__code__", None), inspect.currentframe()
        while code and frame and (frame := frame.f_back):
            if any(it is code for it in frame.f_code.co_consts):
                self.local, code = {**frame.f_locals, **self.local}, frame.f_code

    def hint_of(self, parameter: Parameter, is_needed: bool) -> Any:
        if parameter.annotation is Parameter.empty:
            return Any
        lone = SimpleNamespace(__annotations__={"it": parameter.annotation})
        try:
            return typing.get_type_hints(lone, self._global, self.local, include_extras=True)["it"]
        except NameError as error:
            if is_needed or "ToolCall" in str(parameter.annotation):
                raise TypeError(f"`{parameter.name}`: {error}. {DEFINE_IT}") from None
            return Any


def is_the_call(hint: object) -> bool:
    if typing.get_origin(hint) in (Union, UnionType, Annotated):
        return any(map(is_the_call, typing.get_args(hint)))
    return hint is ToolCall


def field(parameter: Parameter, described: dict[str, str]) -> Field:
    if parameter.kind not in (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY):
        raise TypeError(f"`{parameter.name}` cannot be passed by its name")
    if type(parameter.default).__name__ == "FieldInfo":
        raise TypeError(f"`{parameter.name}`: put its Field in Annotated, and not in its default")
    is_required = parameter.default is Parameter.empty
    return Field(
        parameter.name,
        parameter.annotation,
        is_required,
        parameter.default,
        described.get(parameter.name),
    )
