"""Hints that are strings, and name what only a type checker or an outer function knows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from collections import OrderedDict

    from toolyard import ToolCall


def test_only_the_parameters_hints_are_read_where_the_function_was_made(host):
    @dataclass
    class Point:
        x: int

    @dataclass
    class Line:
        ends: list[Point]

    @host.tool
    def length(line: Line, call: ToolCall | None = None) -> OrderedDict:
        return {"length": line.ends[1].x - line.ends[0].x, "scope": call.scope.name}

    answer = host.call("length", {"line": {"ends": [{"x": 1}, {"x": 4}]}})
    assert answer.structured == {"length": 3, "scope": "host"}
    assert list(host.tools().find("length").input_schema["properties"]) == ["line"]


def test_a_name_that_is_gone_comes_with_a_remedy(host):
    def made_elsewhere():
        @dataclass
        class Point:
            x: int

        def draw(at: Point): ...

        return draw

    with pytest.raises(TypeError, match="`at`.*Point.*top level"):
        host.tool(made_elsewhere())
    host.tool(made_elsewhere(), schema={"type": "object"})
