"""What `Annotated` says of a value, in the terms of `annotated_types` and Pydantic's `Field`."""

import dataclasses
import operator
import re
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple

from ._values import JsonObject


class Rule(NamedTuple):
    keywords: dict[str, str]
    """Its name in the schema of each JSON type that it is about."""
    words: str
    holds: Callable[[Any, Any], object]


def numeric(keyword: str) -> dict[str, str]:
    return {"integer": keyword, "number": keyword}


def sized(end: str) -> dict[str, str]:
    return {"string": f"{end}Length", "array": f"{end}Items", "object": f"{end}Properties"}


RULES = {
    "gt": Rule(numeric("exclusiveMinimum"), "more than", operator.gt),
    "ge": Rule(numeric("minimum"), "at least", operator.ge),
    "lt": Rule(numeric("exclusiveMaximum"), "less than", operator.lt),
    "le": Rule(numeric("maximum"), "at most", operator.le),
    "multiple_of": Rule(
        numeric("multipleOf"),
        "a multiple of",
        # By their digits, since as floats 0.3 is no multiple of 0.1.
        lambda value, step: Fraction(str(value)) % Fraction(str(step)) == 0,
    ),
    "min_length": Rule(sized("min"), "a length of at least", lambda value, n: len(value) >= n),
    "max_length": Rule(sized("max"), "a length of at most", lambda value, n: len(value) <= n),
    "pattern": Rule(
        {"string": "pattern"}, "a match for", lambda value, pattern: re.search(pattern, str(value))
    ),
}
# These forbid nothing that could arrive.
HARMLESS = {"strict", "allow_inf_nan", "fail_fast", "unit", "documentation"}


class Constraint(NamedTuple):
    rule: Rule
    bound: Any

    def shown_in(self, schema: JsonObject) -> JsonObject:
        if "anyOf" in schema:
            return schema | {"anyOf": [self.shown_in(branch) for branch in schema["anyOf"]]}
        keyword = self.rule.keywords.get(str(schema.get("type")))
        is_json = type(self._plain_bound) in (int, float, str)
        return schema | {keyword: self._plain_bound} if keyword and is_json else schema

    def check(self, value: object) -> None:
        if value is not None and not self.rule.holds(value, self.bound):
            raise ValueError(f"expected {self.rule.words} {self._plain_bound}")

    @property
    def _plain_bound(self) -> object:
        return self.bound.pattern if isinstance(self.bound, re.Pattern) else self.bound


def constraints(notes: Iterable[object]) -> Iterator[Constraint]:
    """Raises `TypeError` for one that would not be enforced."""
    for note in notes:
        if type(note).__name__ == "FieldInfo":
            yield from constraints(getattr(note, "metadata", ()))
            continue
        if not is_understood(note):
            raise TypeError(f"{note!r} is enforced only in a field of a Pydantic model")
        for name, rule in RULES.items():
            if (bound := getattr(note, name, None)) is not None:
                yield Constraint(rule, compiled(bound) if name == "pattern" else bound)


def is_understood(note: object) -> bool:
    is_pydantics = type(note).__module__.partition(".")[0] in ("pydantic", "annotated_types")
    if not is_pydantics and not hasattr(note, "__get_pydantic_core_schema__"):
        return True
    if dataclasses.is_dataclass(note):
        names = [field.name for field in dataclasses.fields(note)]
    else:
        names = list(getattr(note, "__dict__", ()))
    given = {name for name in names if getattr(note, name, None) is not None}
    return bool(names) and given <= RULES.keys() | HARMLESS


def compiled(pattern: str | re.Pattern[str]) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise TypeError(f"Python cannot read the pattern {pattern!r}: {error}") from None
