"""Type hints as JSON Schemas, and values on their way from and to JSON."""

import dataclasses
import json
import os
import re
import types
import typing
from collections import abc
from collections.abc import Callable, Iterable
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Annotated, Any, Literal, NamedTuple, Union
from uuid import UUID

from ._constraints import constraints
from ._values import JsonObject

SCALARS: dict[object, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    types.NoneType: "null",
}
FORMATS: dict[object, str] = {datetime: "date-time", date: "date", time: "time"}
COLLECTIONS: dict[object, Callable[[Iterable[Any]], object]] = {
    list: list,
    tuple: tuple,
    set: set,
    frozenset: frozenset,
    abc.Sequence: list,
    abc.Collection: list,
    abc.Iterable: list,
    abc.Set: set,
}
DEFINE_IT = "Define or import it at the top level of its module, and not under TYPE_CHECKING"


class Form(NamedTuple):
    schema: JsonObject
    read: Callable[[Any], Any]
    """Makes the hinted value from JSON, or raises `ValueError` or `TypeError`."""


class Field(NamedTuple):
    name: str
    hint: Any
    is_required: bool
    default: object = None
    description: str | None = None


class Forms:
    """Makes the forms of one tool's hints. A class has one definition, so it may contain itself."""

    def __init__(self, local_names: dict[str, Any]) -> None:
        self._local_names = local_names
        self.definitions: JsonObject = {}
        self._classes: dict[type, Form] = {}

    def of(self, hint: Any) -> Form:
        hint = types.NoneType if hint is None else hint
        origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
        if isinstance(hint, str):
            # Python 3.10 leaves the name in `list["Node"]` as it is.
            origin = hint = next((kind for kind in self._classes if kind.__name__ == hint), hint)
        if hint is Any or hint is object:
            return Form({}, lambda value: value)
        if origin is Annotated:
            return annotated(self.of(arguments[0]), arguments[1:])
        if getattr(origin, "_name", None) in ("Required", "NotRequired", "ReadOnly"):
            return self.of(arguments[0])
        if origin is Literal:
            return choices(arguments)
        if origin in (Union, types.UnionType):
            return union([self.of(argument) for argument in arguments])
        if origin in SCALARS:
            return scalar(origin)
        if origin is tuple and arguments and arguments[-1] is not ...:
            return self._fixed_tuple([self.of(argument) for argument in arguments])
        if origin in COLLECTIONS:
            item, collect = self.of(arguments[0] if arguments else Any), COLLECTIONS[origin]
            schema = {"type": "array", "items": item.schema}
            return Form(schema, lambda value: collect(map(item.read, expect(list, value))))
        if origin in (dict, abc.Mapping, abc.MutableMapping):
            return self._mapping(*(arguments or (str, Any)))
        if isinstance(hint, typing.NewType):
            return self.of(hint.__supertype__)
        if type(hint).__name__ == "TypeAliasType":
            return self.of(hint.__value__)
        if isinstance(hint, type) and (form := self._of_class(hint)):
            return form
        raise TypeError(f"{hint!r} has no form in JSON")

    def record(self, fields: Iterable[Field]) -> Form:
        """An object with these fields, which is read as a dict."""
        properties, required, readers = {}, [], {}
        for field in fields:
            try:
                schema, readers[field.name] = self.of(field.hint)
            except TypeError as error:
                raise TypeError(f"`{field.name}`: {error}") from None
            properties[field.name] = schema = dict(schema)
            if field.description:
                schema.setdefault("description", field.description)
            if field.is_required:
                required.append(field.name)
            elif field.default is not None:
                schema.update(shown_default(field.default))

        def read(value: object) -> JsonObject:
            given = expect(dict, value)
            if wrong := [*(given.keys() - readers), *(set(required) - given.keys())]:
                raise ValueError(f"`{wrong[0]}` is {'unknown' if wrong[0] in given else 'missing'}")
            values = {}
            for name, item in given.items():
                try:
                    values[name] = readers[name](item)
                except (TypeError, ValueError) as error:
                    raise ValueError(f"`{name}`: {error}") from None
            return values

        closed = {"required": required, "additionalProperties": False}
        return Form({"type": "object", "properties": properties, **closed}, read)

    def _of_class(self, kind: Any) -> Form | None:
        if issubclass(kind, Enum):
            return choices(list(kind))
        if kind in FORMATS:
            return Form(
                {"type": "string", "format": FORMATS[kind]},
                lambda value: kind.fromisoformat(expect(str, value).replace("Z", "+00:00")),
            )
        if issubclass(kind, PurePath | UUID):
            return Form({"type": "string"}, lambda value: kind(expect(str, value)))
        if kind in self._classes:
            return self._classes[kind]
        name = f"{kind.__name__}-{len(self._classes)}"
        reference = {"$ref": f"#/$defs/{name}"}
        if hasattr(kind, "model_json_schema"):
            template = f"#/$defs/{name}/$defs/{{model}}"
            self.definitions[name] = kind.model_json_schema(ref_template=template)
            self._classes[kind] = Form(
                reference, lambda value: kind.model_validate_json(json.dumps(value))
            )
        elif dataclasses.is_dataclass(kind) or hasattr(kind, "__required_keys__"):
            make: Any = kind
            self._classes[make] = Form(reference, lambda value: make(**record.read(value)))
            record = self.record(fields_of(make, self._local_names))
            self.definitions[name] = record.schema
        return self._classes.get(kind)

    def _mapping(self, key: Any, value: Any) -> Form:
        keys, values = self.of(key), self.of(value)
        if keys.schema.get("type", "string") != "string":
            raise TypeError(f"a JSON object's keys are strings, and not {key!r}")
        return Form(
            {"type": "object", "additionalProperties": values.schema or True},
            lambda given: {keys.read(k): values.read(v) for k, v in expect(dict, given).items()},
        )

    def _fixed_tuple(self, items: list[Form]) -> Form:
        def read(value: object) -> tuple[object, ...]:
            given = expect(list, value)
            if len(given) != len(items):
                raise ValueError(f"expected {len(items)} items, got {len(given)}")
            return tuple(item.read(part) for item, part in zip(items, given, strict=True))

        count = {"minItems": len(items), "maxItems": len(items)}
        return Form({"type": "array", "items": union(items).schema, **count}, read)


def fields_of(kind: Any, local_names: dict[str, Any]) -> list[Field]:
    """Those of a dataclass or a `TypedDict`."""
    names = (local_names if "<locals>" in kind.__qualname__ else {}) | {kind.__name__: kind}
    try:
        hints = typing.get_type_hints(kind, localns=names, include_extras=True)
    except NameError as error:
        raise TypeError(
            f"the hints of {kind.__name__} cannot be read: {error}. {DEFINE_IT}"
        ) from None
    if not dataclasses.is_dataclass(kind):
        # Where hints are strings, `__required_keys__` knows nothing of these marks.
        marks = {"Required": True, "NotRequired": False}
        marked = {name: getattr(typing.get_origin(it), "_name", "") for name, it in hints.items()}
        return [
            Field(name, hint, marks.get(marked[name], name in kind.__required_keys__))
            for name, hint in hints.items()
        ]
    missing = dataclasses.MISSING
    return [
        Field(
            field.name,
            hints[field.name],
            field.default is missing and field.default_factory is missing,
            None if field.default is missing else field.default,
        )
        for field in dataclasses.fields(kind)
        if field.init
    ]


def expect(kind: type, value: Any) -> Any:
    if type(value) is not kind:
        raise TypeError(f"expected {kind.__name__}, got {type(value).__name__}")
    return value


def scalar(kind: type) -> Form:
    def read(value: object) -> object:
        return float(value) if kind is float and type(value) is int else expect(kind, value)

    return Form({"type": SCALARS[kind]}, read)


def choices(members: Iterable[object]) -> Form:
    pairs = [(it.value if isinstance(it, Enum) else it, it) for it in members]
    values = [value for value, _ in pairs]
    if not all(type(value) in SCALARS for value in values):
        raise TypeError(f"the choices {values!r} have no form in JSON")

    def read(given: object) -> object:
        for value, member in pairs:
            if value == given and isinstance(value, bool) == isinstance(given, bool):
                return member
        raise ValueError(f"expected one of {values!r}")

    kinds = list(dict.fromkeys(SCALARS[type(value)] for value in values))
    return Form({"type": kinds[0] if len(kinds) == 1 else kinds, "enum": values}, read)


def union(forms: list[Form]) -> Form:
    # An integer fits `float` too, but is meant for `int` where there is one.
    in_turn = sorted(forms, key=lambda form: form.schema.get("type") == "number")

    def read(value: object) -> object:
        problems = []
        for form in in_turn:
            try:
                return form.read(value)
            except (TypeError, ValueError) as error:
                problems.append(str(error))
        raise ValueError("; or ".join(problems))

    schemas = [form.schema for form in forms]
    distinct = [schema for index, schema in enumerate(schemas) if schema not in schemas[:index]]
    return Form(distinct[0] if len(distinct) == 1 else {"anyOf": distinct}, read)


def annotated(form: Form, notes: tuple[object, ...]) -> Form:
    schema, limits = dict(form.schema), list(constraints(notes))
    for limit in limits:
        schema = limit.shown_in(schema)
    for note in notes:
        if description := note if isinstance(note, str) else getattr(note, "description", None):
            schema["description"] = description

    def read(given: object) -> object:
        value = form.read(given)
        for limit in limits:
            limit.check(value)
        return value

    return Form(schema, read)


def shown_default(value: object) -> JsonObject:
    try:
        return {"default": json.loads(to_json(value))}
    except (TypeError, ValueError):
        return {}


def plain(value: Any) -> object:
    """Something that `json` can write, in place of a value that it cannot."""
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, UUID | Decimal):
        return str(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, abc.Mapping):
        return dict(value)
    if isinstance(value, abc.Set):
        return list(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    raise TypeError(f"the type {type(value).__name__} has no form in JSON")


to_json = json.JSONEncoder(default=plain, allow_nan=False).encode


def to_exact_json(value: object) -> str:
    """An integer past 64 bits, which the host would round, becomes a string of its digits."""

    def exact(digits: str) -> int | str:
        return int(digits) if -(2**63) <= int(digits) < 2**64 else digits

    text = to_json(value)
    return to_json(json.loads(text, parse_int=exact)) if re.search(r"\d{19}", text) else text
