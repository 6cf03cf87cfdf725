"""Writes the WIT of a project's tools."""

import json
import re
from typing import Any

from toolyard_guest import shapes
from toolyard_guest.shapes import COMPUTED, HANDLES, NO_DEFAULT, SCALARS, TEXTS, Member, Shape
from toolyard_sdk import _Tool

from . import docstrings
from .places import Mistake, place_of

# A line of WIT, and the place in the author's source that it comes from.
Line = tuple[str, str]

GATES = {
    "stable": "",
    "preliminary": "@unstable(feature = preliminary)",
    "deprecated": "@since(version = 0.1.0) @deprecated(version = 0.1.0)",
}
KEYWORDS = """
    as async bool borrow char constructor enum error-context export f32 f64 flags from func future
    import include interface list map option own package record resource result s8 s16 s32 s64
    static stream string tuple type u8 u16 u32 u64 use variant with world
"""
TYPES = "tool-types"


def declare(tools: list[_Tool]) -> list[Line]:
    try:
        return _Writer(tools).lines()
    except shapes.Unsupported as error:
        raise Mistake(place_of(error.owner, error.member), error) from None


def _name(json_name: str) -> str:
    name = json_name.replace("_", "-")
    return f"%{name}" if name in KEYWORDS.split() else name


def _comment(text: str, place: str) -> list[Line]:
    return [(f"/// {line}".rstrip(), place) for line in text.splitlines()]


def _spelled(key: str, spelling: str, place: str) -> list[Line]:
    return _comment(f"json-name = {json.dumps(spelling)}" if spelling != key else "", place)


def _description(member: Member, described: dict[str, str]) -> str:
    """With the form of a string, which the schema cannot show."""
    text, shape = member.description or described.get(member.name, ""), member.shape
    while shape.kind in ("option", "list", "map"):
        shape = shape.parts[0]
    return f"{text} ({TEXTS[shape.type]})".lstrip() if shape.kind == "text" else text


def _block(head: str, body: list[Line], place: str = "app.py") -> list[Line]:
    inside = [(f"  {text}".rstrip(), at) for text, at in body]
    return [(f"{head} {{", place), *inside, ("}", place), ("", place)]


def _has_handle(shape: Shape) -> bool:
    inner = [*shape.parts, *(member.shape for member in shape.members.values())]
    return shape.type in HANDLES or any(map(_has_handle, inner))


class _Writer:
    def __init__(self, tools: list[_Tool]) -> None:
        self._tools: dict[str, _Tool] = {}
        for tool in tools:
            name = self._json_name(getattr(tool.function, "__name__", ""), tool)
            if self._tools.setdefault(name, tool) is not tool:
                raise Mistake(place_of(tool.function), f"there is a tool `{name}` already")
        # The name of each type that has been defined, by its class, its cases or its host name.
        self._names: dict[Any, str] = {}
        self._types: list[Line] = []

    def lines(self) -> list[Line]:
        groups: dict[str | None, list[Line]] = {None: []}
        for name, tool in self._tools.items():
            groups.setdefault(tool.group, []).extend(self._function(name, tool))
        lines = [("package local:tools@0.1.0;", "app.py"), ("", "")]
        uses = []
        if self._names:
            lines += _block(f"interface {TYPES}", self._types)
            uses = [(f"use {TYPES}.{{{', '.join(self._names.values())}}};", "app.py"), ("", "")]
        world = uses + groups.pop(None)
        for title, functions in groups.items():
            tool = next(it for it in self._tools.values() if it.group == title)
            name = _name(self._json_name(re.sub(r"\W+", " ", str(title)), tool))
            place = place_of(tool.function)
            lines += _comment(str(title), place)
            lines += _block(f"interface {name}", uses + functions, place)
            world.append((f"export {name};", place))
        return lines + _block("world tool-plugin", world)

    def _json_name(self, name: str, tool: _Tool) -> str:
        try:
            return shapes.json_name(name)
        except shapes.Unsupported as error:
            raise Mistake(place_of(tool.function), error) from None

    def _function(self, name: str, tool: _Tool) -> list[Line]:
        function, place = tool.function, place_of(tool.function)
        parameters, result = shapes.signature(function)
        if tool.stability not in GATES:
            raise Mistake(place, f"{tool.stability!r} is no stability: use one of {[*GATES]}")
        if result and _has_handle(result):
            problem = "only a caller names a File or a Directory: return a Path or a str"
            raise Mistake(place_of(function, "return"), problem)

        text, described = docstrings.split(function.__doc__, {p.name for p in parameters.values()})
        lines = _comment(f"{text}\n\n" if text else "", place)
        for key, it in parameters.items():
            if description := " ".join(_description(it, described).split()):
                lines += _comment(f"- `{key}`: {description}", place)
        lines += self._tags(function, parameters)
        lines += _comment(f"@effect {tool.effect}" if tool.effect else "", place)
        lines += [line for need in tool.needs for line in _comment(f"@needs {need}", place)]
        if gate := GATES[tool.stability]:
            lines.append((gate, place))
        listed = [f"{_name(key)}: {self._type(it.shape, key)}" for key, it in parameters.items()]
        returned = self._type(result, name) if result else "_"
        head = f"{'export ' * (tool.group is None)}{_name(name)}"
        signature = f"{head}: func({', '.join(listed)}) -> result<{returned}, string>;"
        return [*lines, (signature, place), ("", place)]

    def _tags(self, owner: Any, members: dict[str, Member]) -> list[Line]:
        lines = []
        for key, it in members.items():
            place = place_of(owner, it.name)
            if it.range:
                ends = ("*" if end is None else str(end) for end in (it.range.low, it.range.high))
                lines += _comment(f"@range {key} {' '.join(ends)}", place)
            if it.default is not NO_DEFAULT and it.default is not COMPUTED:
                try:
                    value = it.shape.write(it.default, f"the default of `{it.name}`")
                    text = json.dumps(value, allow_nan=False, default=shapes.plain)
                    lines += _comment(f"@default {key} {text}", place)
                except (shapes.Mismatch, TypeError, ValueError) as error:
                    raise Mistake(place, error) from None
        return lines

    def _type(self, shape: Shape, context: str) -> str:
        """`context` names a Literal, which has no name of its own."""
        parts = ", ".join(self._type(part, context) for part in shape.parts)
        match shape.kind:
            case "scalar" if shape.type in HANDLES:
                return self._supplied("files", HANDLES[shape.type])
            case "scalar":
                return SCALARS[shape.type]
            case "text":
                return "string"
            case "bytes":
                return "list<u8>"
            case "json":
                return self._supplied("types", "json")
            case "map":
                return f"list<tuple<{self._supplied('types', 'map-key')}, {parts}>>"
            case "record":
                return self._names.get(shape.type) or self._record(shape)
            case "enum":
                key = shape.type or tuple(shape.cases.values())
                return self._names.get(key) or self._enum(key, shape, context)
        return f"{shape.kind}<{parts}>"

    def _new_name(self, key: Any, wanted: str) -> str:
        name = shapes.json_name("type " * (not re.match("_*[A-Za-z]", wanted)) + _ascii(wanted))
        while name in self._tools or _name(name) in self._names.values():
            name += "_type"
        return self._names.setdefault(key, _name(name))

    def _supplied(self, interface: str, name: str) -> str:
        if name not in self._names:
            alias = self._new_name(name, name)
            used = name if alias == name else f"{name} as {alias}"
            self._types.append((f"use toolyard:plugin/{interface}@0.1.1.{{{used}}};", "app.py"))
        return self._names[name]

    def _record(self, shape: Shape) -> str:
        described = docstrings.of_members(shape.type, {it.name for it in shape.members.values()})
        body = []
        for key, it in shape.members.items():
            place = place_of(shape.type, it.name)
            body += _spelled(key, it.name, place)
            body += _comment(_description(it, described), place)
            body.append((f"{_name(key)}: {self._type(it.shape, key)},", place))
        name = self._new_name(shape.type, shape.type.__name__)
        self._types += self._tags(shape.type, shape.members)
        self._types += _block(f"record {name}", body, place_of(shape.type))
        return name

    def _enum(self, key: Any, shape: Shape, context: str) -> str:
        kind, described, place = shape.type, {}, "app.py"
        if kind:
            described, place = docstrings.of_members(kind, set(kind.__members__)), place_of(kind)
        body = []
        for case, value in shape.cases.items():
            body += _spelled(case, shapes.spelling(value), place)
            body += _comment(described.get(value.name, "") if kind else "", place)
            body.append((f"{_name(case)},", place))
        name = self._new_name(key, kind.__name__ if kind else context)
        self._types += _block(f"enum {name}", body, place)
        return name


def _ascii(name: str) -> str:
    return re.sub("[^A-Za-z0-9]", " ", name)
