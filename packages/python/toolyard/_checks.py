"""The caller's arguments in the forms that the extension reads, or an error that names them."""

import os
import re
import reprlib
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from datetime import datetime, timedelta
from typing import Any, TypeAlias, TypeVar

from ._errors import ConfigError

T = TypeVar("T")

Check: TypeAlias = Callable[[str, Any], T]
"""Takes an argument's name and its value."""

UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
SPAN = re.compile(r"(\d+(?:\.\d+)?) *(ms|s|m|h|d) *")


def wrong(name: str, value: object, wanted: str, kind: type[Exception] = TypeError) -> Exception:
    return kind(f"`{name}` takes {wanted}, and not {reprlib.repr(value)}")


def optional(check: Check[T], name: str, value: object) -> T | None:
    return None if value is None else check(name, value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise wrong(name, value, "True or False")
    return value


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise wrong(name, value, "a string")
    return value


def path(name: str, value: object) -> str:
    if not isinstance(value, str | os.PathLike):
        raise wrong(name, value, "a path")
    return os.fsdecode(value)


def count(name: str, value: object) -> int:
    if not isinstance(value, int) or isinstance(value, bool):
        raise wrong(name, value, "a whole number")
    if not 0 <= value <= sys.maxsize:
        raise wrong(name, value, f"a number from 0 to {sys.maxsize}", ConfigError)
    return value


def seconds(name: str, value: object) -> float:
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    if isinstance(value, str) and value and not SPAN.sub("", value):
        return sum(float(number) * UNITS[unit] for number, unit in SPAN.findall(value))
    kind = ConfigError if isinstance(value, str) else TypeError
    raise wrong(name, value, 'seconds, a timedelta or a span such as "10m"', kind)


def moment(name: str, value: object) -> float:
    """In seconds from the epoch. A span counts back from now."""
    wanted = 'a datetime, its ISO text, a timedelta or a span such as "10m"'
    if isinstance(value, datetime):
        return value.timestamp()
    if not isinstance(value, str | timedelta):
        raise wrong(name, value, wanted)
    try:
        if isinstance(value, str) and SPAN.sub("", value):
            return datetime.fromisoformat(value.replace("Z", "+00:00")).timestamp()
        return max(time.time() - seconds(name, value), 0)
    except ValueError:
        raise wrong(name, value, wanted, ConfigError) from None


def one_of(*words: str) -> Check[str]:
    def check(name: str, value: object) -> str:
        if isinstance(value, str) and value in words:
            return value
        kind = ConfigError if isinstance(value, str) else TypeError
        raise wrong(name, value, f"one of {', '.join(map(repr, words))}", kind)

    return check


access = one_of("read", "write")
effect = one_of("read", "write", "destructive")
approval = one_of("never", "destructive", "writes", "always")


def each(check: Check[T], name: str, values: object) -> list[T]:
    """A lone value counts as a list of one, so that a string is never taken for its letters."""
    if values is None:
        return []
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        return [check(name, values)]
    return [check(name, value) for value in values]


def table(key: Check[str], check: Check[T], name: str, values: object) -> dict[str, T]:
    if values is None:
        return {}
    if not isinstance(values, Mapping):
        raise wrong(name, values, "a mapping")
    return {key(name, it): check(f"{name}[{it!r}]", value) for it, value in values.items()}


def settings(kind: type[T]) -> Check[T]:
    """For a dataclass, in whose place a mapping of its fields will do."""
    described: Any = kind
    names = [field.name for field in fields(described)]

    def check(name: str, value: object) -> T:
        if isinstance(value, kind):
            return value
        if not isinstance(value, Mapping):
            raise wrong(name, value, f"a toolyard.{kind.__name__}")
        if unknown := [key for key in value if key not in names]:
            raise wrong(name, unknown[0], f"the keys {', '.join(names)}")
        return kind(**value)

    return check
