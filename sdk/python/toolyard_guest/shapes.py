"""What a type hint means: its form in JSON, and the way there and back."""

import base64
import collections.abc
import dataclasses
import enum
import inspect
import itertools
import os
import re
import types
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

from toolyard_sdk import Directory, File, Range, ToolError, WritableDirectory, WritableFile

NO_DEFAULT: Any = inspect.Parameter.empty
# The default of a field that is computed anew each time, and so has no place in a schema.
COMPUTED: Any = object()

HANDLES: dict[type, str] = {
    File: "file",
    WritableFile: "writable-file",
    Directory: "directory",
    WritableDirectory: "writable-directory",
}
SCALARS = {bool: "bool", int: "s64", float: "f64", str: "string", Path: "string", **HANDLES}
# What travels as a string, and how it is written.
TEXTS: dict[type, str] = {
    date: "a date, such as 2030-01-31",
    datetime: "a date and time, such as 2030-01-31T09:30:00Z",
    time: "a time, such as 09:30:00",
    Decimal: "a decimal number, such as 12.50",
    UUID: "a UUID",
}
LISTS: dict[Any, type] = {
    list: list,
    set: set,
    frozenset: frozenset,
    collections.abc.Sequence: list,
    collections.abc.Iterable: list,
}
SUPPORTED = (
    "bool, int, float, str, bytes, a date or time, Decimal, UUID, a list, tuple, set or dict, "
    "a dataclass, an Enum, a Literal, `T | None`, a File or Directory, or Any"
)


class Unsupported(Exception):
    """A hint that no schema can express. `owner` and `member` say where it stands."""

    owner: Any = None
    member = ""


class Mismatch(Exception):
    """A value that does not fit its hint."""


@dataclass
class Member:
    """A parameter or a field."""

    name: str
    shape: "Shape"
    default: Any = NO_DEFAULT
    range: Range | None = None
    description: str = ""


@dataclass
class Shape:
    kind: typing.Literal[
        "scalar", "text", "bytes", "json", "option", "list", "tuple", "map", "record", "enum"
    ]
    # The class that a value has in Python.
    type: Any = None
    parts: list["Shape"] = field(default_factory=list)
    # By their names in the WIT, in snake_case. The host shows callers the author's own spelling.
    members: dict[str, Member] = field(default_factory=dict)
    cases: dict[str, Any] = field(default_factory=dict)

    def read(self, value: Any, place: str) -> Any:
        """From JSON that the host has checked, but for its texts. `place` names the argument."""
        match self.kind:
            case "scalar":
                return self.type(value)
            case "text":
                return _parsed(self.type, value, place)
            case "bytes":
                return base64.b64decode(value)
            case "option":
                return None if value is None else self.parts[0].read(value, place)
            case "list":
                return self.type(
                    self.parts[0].read(v, f"{place}[{i}]") for i, v in enumerate(value)
                )
            case "tuple":
                return tuple(it.read(value[i], f"{place}[{i}]") for i, it in enumerate(self.parts))
            case "map":
                return {k: self.parts[0].read(v, f"{place}[{k!r}]") for k, v in value.items()}
            case "record":
                return self.type(**read_members(self.members, value, place))
            case "enum":
                return self.cases[value]
        return value

    def write(self, value: Any, place: str) -> Any:
        """To JSON. `place` names the value in a `Mismatch`."""
        match self.kind, value:
            case ("json", _) | ("option", None):
                return value
            case "option", _:
                return self.parts[0].write(value, place)
            case "scalar", os.PathLike() | str() if issubclass(self.type, str | Path):
                return os.fspath(value)
            case "scalar", _ if isinstance(value, int | float if self.type is float else self.type):
                return self.type(value)
            case "text", _ if isinstance(value, self.type):
                is_too_exact = self.type is date and isinstance(value, datetime)
                return plain(value.date() if is_too_exact else value)
            case "bytes", bytes() | bytearray():
                return base64.b64encode(value).decode()
            case "map", Mapping() if all(isinstance(key, str) for key in value):
                return {k: self.parts[0].write(v, f"{place}[{k!r}]") for k, v in value.items()}
            case "list", collections.abc.Iterable() if not isinstance(value, str | bytes | Mapping):
                items = [self.parts[0].write(v, f"{place}[{i}]") for i, v in enumerate(value)]
                return _in_order(items) if isinstance(value, set | frozenset) else items
            case "tuple", tuple() | list() if len(value) == len(self.parts):
                return [part.write(value[i], f"{place}[{i}]") for i, part in enumerate(self.parts)]
            case "record", _ if isinstance(value, dict if _is_typed_dict(self.type) else self.type):
                return self._write_members(value, place)
            case "enum", _ if value in self.cases.values():
                return next(name for name, case in self.cases.items() if case == value)
        declared = self.type.__name__ if self.type else f"such a {self.kind}"
        if self.kind == "enum":
            declared = f"one of {list(self.cases.values())}"
        raise Mismatch(f"{place} is {value!r:.80}, where {declared} is declared")

    def _write_members(self, value: Any, place: str) -> dict[str, Any]:
        def get(name: str) -> Any:
            return value.get(name) if isinstance(value, dict) else getattr(value, name)

        members = self.members.items()
        return {key: it.shape.write(get(it.name), f"{place}.{it.name}") for key, it in members}


def _parsed(kind: Any, text: str, place: str) -> Any:
    try:
        return getattr(kind, "fromisoformat", kind)(text)
    except (ValueError, ArithmeticError):
        problem = f"expected {TEXTS[kind]}, but got {text!r:.80}"
        raise ToolError(f"Wrong argument `{place}`: {problem}.") from None


def plain(value: Any) -> Any:
    """What stands in JSON for a value that `json` does not know."""
    match value:
        case date() | time():
            return value.isoformat()
        case Decimal() | UUID() | Path():
            return str(value)
        case enum.Enum():
            return value.value
        case set() | frozenset():
            return _in_order(list(value))
        case _ if dataclasses.is_dataclass(value):
            return {it.name: getattr(value, it.name) for it in dataclasses.fields(value)}
    raise TypeError(f"{value!r:.80}")


def _in_order(items: list[Any]) -> list[Any]:
    return sorted(items, key=lambda item: item if isinstance(item, int | float) else str(item))


def read_members(
    members: dict[str, Member], given: dict[str, Any], record: str = ""
) -> dict[str, Any]:
    """By their names in Python. `record` is the place of what holds them, if they are fields."""
    sent = {key: it for key, it in members.items() if key in given or it.default is not COMPUTED}
    return {
        it.name: it.shape.read(given.get(key), f"{record}.{it.name}" if record else key)
        for key, it in sent.items()
    }


def json_name(name: str) -> str:
    """In snake_case."""
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", name).lower()
    words = re.sub(r"[-_ ]+", "_", words).strip("_")
    if not re.fullmatch("[a-z][a-z0-9_]*", words):
        raise Unsupported(
            f"{name!r} cannot be a name in a schema: start with a letter, and use a-z, 0-9 and `_`"
        )
    return words


def signature(function: Callable[..., Any]) -> tuple[dict[str, Member], Shape | None]:
    """A tool's parameters, and its result if it has one."""
    hints, defaults = _hints(function), {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise _at(function, name, "a tool takes each argument by name: no `*`, `**` or `/`")
        defaults[name] = parameter.default
    parameters = _members(function, hints, defaults, ())
    if "return" not in hints:
        raise _at(function, "return", "a tool needs a return type, such as `-> str` or `-> None`")
    if hints["return"] is types.NoneType:
        return parameters, None
    return parameters, _members(function, hints, {"return": NO_DEFAULT}, ())["return"].shape


def _at(owner: Any, member: str, problem: object) -> Unsupported:
    error = Unsupported(str(problem))
    error.owner, error.member = owner, member
    return error


def _hints(owner: Any) -> dict[str, Any]:
    try:
        return typing.get_type_hints(owner, include_extras=True)
    except (NameError, TypeError, AttributeError, SyntaxError) as error:
        raise _at(owner, "", f"its type hints cannot be read: {error}") from None


def _members(
    owner: Any, hints: dict[str, Any], defaults: dict[str, Any], around: tuple[type, ...]
) -> dict[str, Member]:
    members: dict[str, Member] = {}
    for name, default in defaults.items():
        try:
            if name not in hints:
                raise Unsupported(f"`{name}` needs a type hint")
            notes: list[Any] = []
            member = Member(name, _shape(hints[name], around, notes), default)
            if default is COMPUTED and member.shape.kind != "option":
                member.shape = Shape("option", parts=[member.shape])
            member.range = next((note for note in notes if isinstance(note, Range)), None)
            member.description = next((note for note in notes if isinstance(note, str)), "")
            key = _free_name(members, name) if around else json_name(name)
            if members.setdefault(key, member) is not member:
                raise Unsupported(f"two names would both be `{key}` in the schema")
        except Unsupported as error:
            raise error if error.owner else _at(owner, name, error) from None
    return members


def _free_name(taken: dict[str, Any], spelling: str) -> str:
    """One that WIT admits, for a field or a case of any spelling."""
    words = re.findall("[a-z0-9]+", spelling.lower())
    name = "_".join(words if words and words[0][0].isalpha() else ["x", *words])
    names = itertools.chain([name], (f"{name}_x{number}" for number in itertools.count(2)))
    # Some compilers take `a-b` and `ab` for one name.
    joined = {it.replace("_", "") for it in taken}
    return next(it for it in names if it.replace("_", "") not in joined)


def _shape(hint: Any, around: tuple[type, ...], notes: list[Any] | None = None) -> Shape:
    """`around` are the classes that hold it. `notes` gathers a member's own `Annotated` values."""
    origin, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin is typing.Annotated:
        _check_notes(parts[1:], notes)
        return _shape(parts[0], around, notes)
    if _wrapper(hint) in ("Required", "NotRequired", "ReadOnly"):
        return _shape(parts[0], around, notes)
    if isinstance(hint, typing.NewType):
        return _shape(hint.__supertype__, around, notes)
    if type(hint).__name__ == "TypeAliasType" and hint not in around:
        return _shape(hint.__value__, (*around, hint), notes)
    if origin in (typing.Union, types.UnionType):
        present = [part for part in parts if part is not types.NoneType]
        if len(present) > 1:
            raise Unsupported(f"`{hint}` has no schema: the only union is `T | None`. Try Any")
        inner = _shape(present[0], around, notes)
        return inner if inner.kind == "option" else Shape("option", parts=[inner])
    if origin is typing.Literal:
        if not all(isinstance(part, str) for part in parts):
            raise Unsupported("a Literal holds only strings. For numbers, use int with a Range")
        return _enum(None, parts)
    if hint in (Any, object):
        return Shape("json")
    if hint is bytes:
        return Shape("bytes", bytes)
    if isinstance(origin, type):
        return _class(origin, parts, around)
    raise Unsupported(f"`{hint}` has no schema: use {SUPPORTED}")


def _check_notes(given: tuple[Any, ...], notes: list[Any] | None) -> None:
    for note in given:
        if type(note).__module__.startswith(("annotated_types", "pydantic")):
            raise Unsupported(f"`{type(note).__name__}` would not be applied: use a Range")
        if isinstance(note, Range) and notes is None:
            raise Unsupported("only a parameter or a field has a Range, and not its items")
    if notes is not None:
        notes += given


def _class(kind: type, parts: tuple[Any, ...], around: tuple[type, ...]) -> Shape:
    if kind in SCALARS:
        return Shape("scalar", kind)
    if kind in TEXTS:
        return Shape("text", kind)
    if kind is tuple and parts and parts[-1] is not ...:
        return Shape("tuple", parts=[_shape(part, around) for part in parts])
    if kind in LISTS or kind is tuple:
        return Shape("list", LISTS.get(kind, tuple), [_shape(parts[0] if parts else Any, around)])
    if kind in (dict, Mapping):
        key, value = parts or (str, Any)
        if key is not str:
            raise Unsupported("the keys of a dict are `str`, as in JSON")
        return Shape("map", parts=[_shape(value, around)])
    if issubclass(kind, enum.Enum) and not issubclass(kind, enum.Flag) and len(kind):
        return _enum(kind, list(kind))
    defaults = _fields(kind)
    if not defaults or parts:
        raise Unsupported(f"`{kind.__name__}` has no schema: use {SUPPORTED}")
    if kind in around:
        raise Unsupported(f"`{kind.__name__}` holds itself, which no schema can: use Any there")
    return Shape("record", kind, members=_members(kind, _hints(kind), defaults, (*around, kind)))


def spelling(case: str | enum.Enum) -> str:
    """What callers know a Literal's string or an enum's member by."""
    if not isinstance(case, enum.Enum):
        return case
    if all(isinstance(it.value, str) for it in type(case)):
        return str(case.value)
    return case.name.lower() if case.name.isupper() else case.name


def _enum(kind: type | None, cases: collections.abc.Collection[Any]) -> Shape:
    named: dict[str, Any] = {}
    # Sorted, since `typing` may give a call a Literal's strings in another order than the build.
    for case in sorted(cases, key=spelling):
        named[_free_name(named, spelling(case))] = case
    names = {case: name for name, case in named.items()}
    return Shape("enum", kind, cases={names[case]: case for case in cases})


def _is_typed_dict(kind: Any) -> bool:
    return hasattr(kind, "__required_keys__")


def _fields(kind: Any) -> dict[str, Any]:
    """Each field's default. Empty for a class that is no record."""
    if dataclasses.is_dataclass(kind):
        return {it.name: _default(kind, it) for it in dataclasses.fields(kind)}
    if _is_typed_dict(kind):
        hints = _hints(kind).items()
        return {it: NO_DEFAULT if _is_required(kind, it, hint) else COMPUTED for it, hint in hints}
    if issubclass(kind, tuple):
        return {it: kind._field_defaults.get(it, NO_DEFAULT) for it in getattr(kind, "_fields", ())}
    return {}


def _is_required(kind: Any, key: str, hint: Any) -> bool:
    """`__required_keys__` misses the marks under `from __future__ import annotations`."""
    while (wrapper := _wrapper(hint)) in ("Annotated", "ReadOnly"):
        hint = typing.get_args(hint)[0]
    return wrapper == "Required" or (wrapper != "NotRequired" and key in kind.__required_keys__)


def _wrapper(hint: Any) -> str:
    """By its name, since `typing_extensions` has its own."""
    origin = typing.get_origin(hint)
    is_typing = getattr(origin, "__module__", "") in ("typing", "typing_extensions")
    return str(getattr(origin, "__name__", "")) if is_typing else ""


def _default(kind: Any, it: "dataclasses.Field[Any]") -> Any:
    if not it.init:
        raise _at(kind, it.name, "a field with `init=False` cannot be in a schema")
    if it.default_factory is dataclasses.MISSING:
        return NO_DEFAULT if it.default is dataclasses.MISSING else it.default
    return it.default_factory() if it.default_factory in (list, dict, set) else COMPUTED
