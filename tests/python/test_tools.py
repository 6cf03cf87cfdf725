"""Python functions as tools."""

import asyncio
import contextvars
import functools
import signal
import sys
import threading
from dataclasses import dataclass, field
from datetime import date, timedelta
from enum import Enum
from pathlib import Path
from typing import Annotated, Literal, NotRequired, TypedDict

import pydantic
import pytest
from conftest import PATIENCE
from toolyard import Image, Outcome, Progress, ToolCall


@pytest.fixture(params=["call", "call_async"])
def call(request, host):
    def in_a_loop(*arguments, **options):
        return asyncio.run(host.call_async(*arguments, **options))

    return host.call if request.param == "call" else in_a_loop


class Colour(Enum):
    RED = "red"


@dataclass
class Node:
    label: str
    children: list["Node"] = field(default_factory=list)


class Window(TypedDict):
    start: date
    days: NotRequired[int]


class Street(pydantic.BaseModel):
    name: str = pydantic.Field(min_length=2)


class Address(pydantic.BaseModel):
    street: Street


def taking(host, hint):
    """Registers `take(value)`, and gives the list of what it gets."""
    got = []

    def take(value):
        got.append(value)
        return {"value": value}

    take.__annotations__["value"] = hint
    host.tool(take)
    return got


@pytest.mark.parametrize(
    ("hint", "sent", "meant", "wrong"),
    [
        (str, "é\0", "é\0", [1]),
        (int, 5, 5, 1.5),
        (float, 2, 2.0, "x"),
        (float | int, 2, 2, "x"),
        (bool, True, True, 7),
        (str | None, None, None, [1]),
        (Literal["a", 1], 1, 1, "b"),
        (Colour, "red", Colour.RED, "RED?"),
        (list[Path], ["a"], [Path("a")], [{}]),
        (set[int], [1], {1}, {"a": 1}),
        (tuple[int, str], [1, "a"], (1, "a"), [1]),
        (tuple[int, ...], [1, 2], (1, 2), ["x"]),
        (dict[str, Colour], {"a": "red"}, {"a": Colour.RED}, {"a": "blue"}),
        (Annotated[int, pydantic.Field(ge=1)], 1, 1, 0),
        (Window, {"start": "2020-01-02"}, {"start": date(2020, 1, 2)}, {"start": "soon"}),
        (
            Node,
            {"label": "a", "children": [{"label": "b", "children": []}]},
            Node("a", [Node("b")]),
            {"label": "a", "children": [{}]},
        ),
        (
            Address,
            {"street": {"name": "Elm"}},
            Address(street=Street(name="Elm")),
            {"street": {"name": "E"}},
        ),
    ],
)
def test_an_argument_arrives_as_its_hint_says(host, hint, sent, meant, wrong):
    got = taking(host, hint)
    answer = host.call("take", {"value": sent})
    assert answer.structured == {"value": sent}, answer
    assert got == [meant] and type(got[0]) is type(meant)
    refused = host.call("take", {"value": wrong})
    assert refused.outcome == Outcome.INVALID_ARGUMENTS and "value" in refused.text
    assert len(got) == 1


def test_a_model_inside_a_model_is_in_the_schema(host):
    taking(host, list[Address])
    address = host.tools().find("take").input_schema["properties"]["value"]["items"]
    assert address["properties"]["street"]["required"] == ["name"]


@pytest.mark.parametrize(
    "section",
    [
        "Args:\n    city (str): Where,\n        by name.\n    days: How far: in days.",
        "Parameters\n----------\ncity : str\n    Where,\n    by name.\ndays\n    How far: in days.",
        ":param str city: Where,\n    by name.\n:param days: How far: in days.\n:type days: int",
    ],
)
def test_the_docstring_describes_the_tool_and_its_parameters(host, section):
    def forecast(city: "str", call: ToolCall, days: int = 1, *, unit: Annotated[str, "C or F."]):
        pass

    forecast.__doc__ = f"The weather.\n\nAll of it.\n\n{section}\n"
    assert host.tool(effect="read", group="sky")(forecast) is forecast
    tool = host.scope(read_only=True, allow="group:sky").tools()[0]
    assert tool.description == "The weather.\n\nAll of it."
    assert tool.input_schema["required"] == ["city", "unit"]
    assert tool.input_schema["properties"] == {
        "city": {"type": "string", "description": "Where, by name."},
        "days": {"type": "integer", "description": "How far: in days.", "default": 1},
        "unit": {"type": "string", "description": "C or F."},
    }


def test_what_cannot_be_a_tool_is_refused_with_its_cause(host):
    def socket(peer: threading.Thread): ...
    def starred(*words: str): ...
    def unknown(thing: "Nowhere"): ...  # noqa: F821
    def keyed(counts: dict[int, int]): ...
    def read_file(): ...
    def stream():
        yield

    for function, kind, cause in [
        (socket, TypeError, "`peer`.*Thread"),
        (starred, TypeError, "`words`"),
        (unknown, TypeError, "Nowhere"),
        (keyed, TypeError, "keys are strings"),
        (stream, TypeError, "yield"),
        (read_file, ValueError, "is taken"),
        (lambda: None, ValueError, "cannot name a tool"),
        ("name", TypeError, "a function"),
    ]:
        with pytest.raises(kind, match=cause):
            host.tool(function)


def test_tools_come_and_go_and_may_bring_their_schema(host):
    early, fixed = host.scope(name="early"), host.scope(isolated=True)
    host.tool(functools.partial(lambda secret, word: secret + word, secret="a"), name="say")
    assert early.call("say", {"word": "b"}).text == "ab" and not fixed.tools().find("say")
    assert early.call("say", {"word": "b", "secret": "c"}).is_error

    schema = {"type": "object", "properties": {"odd-name": {"type": "integer"}}}
    host.tool(lambda **given: given, name="say", schema=schema, replace=True)
    assert early.call("say", {"odd-name": "3"}).structured == {"odd-name": 3}
    assert host.remove_tool("say") and not host.remove_tool("say")


@pytest.mark.parametrize("is_async", [False, True])
def test_results_and_exceptions_are_answers(host, call, is_async):
    request = contextvars.ContextVar("request")
    request.set("the caller's")
    ends = {
        "nothing": (lambda: None, "Done."),
        "context": (request.get, "the caller's"),
        "list": (lambda: [1], '{"result":[1]}'),
        "name": (lambda: "a\udcff", "a\\udcff"),
        "!divide": (lambda: 1 / 0, "ZeroDivisionError: division by zero"),
        "!object": (object, "TypeError: the type object has no form in JSON"),
        "!nan": (lambda: float("nan"), "ValueError: Out of range"),
    }

    def plain(how: str):
        return ends[how][0]()

    async def awaited(how: str):
        await asyncio.sleep(0)
        return plain(how)

    host.tool(awaited if is_async else plain, name="end")
    for how, (_, text) in ends.items():
        answer = call("end", {"how": how})
        assert answer.text.startswith(text) and answer.is_error == how.startswith("!")


def test_a_tool_runs_where_its_caller_does(host):
    host.tool(lambda: threading.get_ident(), name="thread")
    assert host.call("thread").structured == {"result": threading.get_ident()}

    async def main():
        loop = asyncio.get_running_loop()

        @host.tool
        async def same_loop():
            return asyncio.get_running_loop() is loop

        assert (await host.call_async("same_loop")).structured == {"result": True}
        assert (await host.call_async("thread")).structured != {"result": threading.get_ident()}

    asyncio.run(main())


def test_a_tool_calls_other_tools(host, call):
    @host.tool
    def down(depth: int, call: ToolCall):
        if depth == 0:
            return call.scope.call("read_file", {"path": "app.py"}).text
        return call.scope.call("across", {"depth": depth}).text

    @host.tool
    async def across(depth: int, call: ToolCall):
        return (await call.scope.call_async("down", {"depth": depth - 1})).text

    assert call("down", {"depth": 40}).text == 'print("helo")\n'
    narrow = host.scope(allow="down").call("down", {"depth": 0})
    assert narrow.is_error and "unknown tool `read_file`" in narrow.text


def test_a_tool_has_files_progress_and_images(host, call, repo):
    @host.tool(staged=True)
    def tidy(call: ToolCall, fail: bool = False):
        files = call.files
        files.write_text("src/app.py", files.read_text("app.py").upper())
        files.remove(Path("app.py"))
        files.rename("README.md", "docs/index.md")
        with pytest.raises(FileNotFoundError, match="app.py"):
            files.read_bytes("app.py")
        call.progress(1, 2, "half")
        call.attach_image(b"\x89PNG", "image/png")
        return 1 / 0 if fail else " ".join(files.list())

    assert "dropped" in call("tidy", {"fail": True}).text
    assert call("tidy", dry_run=True).change and (repo / "app.py").exists()
    reports = []
    answer = call("tidy", on_progress=reports.append)
    assert answer.text.startswith("docs/ src/ tests/\nChange")
    assert answer.images == (Image(b"\x89PNG", "image/png"),)
    assert reports == [Progress(1, 2, "half")]
    assert (repo / "src/app.py").read_text() == 'PRINT("HELO")\n'
    host.scope().undo(answer.change.id)
    assert sorted(it.name for it in repo.iterdir()) == ["README.md", "app.py", "tests"]


def test_a_time_limit_ends_the_call_of_a_function_that_goes_on(host, call):
    release, ended, seen = threading.Event(), threading.Event(), []

    @host.tool(timeout=1)
    def stuck(call: ToolCall):
        release.wait(PATIENCE)
        seen.append(call.cancelled)
        try:
            call.scope.call("delete_file", {"path": "app.py"})
        finally:
            ended.set()

    assert call("stuck").outcome == Outcome.TIMED_OUT
    release.set()
    assert ended.wait(PATIENCE) and seen == [True]
    assert host.scope().history() == []


@pytest.mark.parametrize(
    ("hint", "shown", "right", "wrong"),
    [
        (pydantic.PositiveInt, {"exclusiveMinimum": 0}, 1, 0),
        (pydantic.conint(lt=3), {"exclusiveMaximum": 3}, 2, 3),
        (Annotated[float, pydantic.Field(multiple_of=0.1)], {"multipleOf": 0.1}, 0.3, 0.35),
        (Annotated[str, pydantic.Field(max_length=2)], {"maxLength": 2}, "éé", "abc"),
        (Annotated[str, pydantic.Field(pattern="^a")], {"pattern": "^a"}, "ab", "ba"),
        (pydantic.constr(min_length=2), {"minLength": 2}, "ab", "a"),
        (pydantic.conlist(int, min_length=1), {"minItems": 1}, [1], []),
        (Annotated[int | None, pydantic.Field(gt=0)], {}, None, -3),
        (Annotated[date, pydantic.Field(gt=date(2020, 1, 1))], {}, "2020-01-02", "2020-01-01"),
    ],
)
def test_a_constraint_is_shown_and_enforced(host, hint, shown, right, wrong):
    got = taking(host, hint)
    assert shown.items() <= host.tools().find("take").input_schema["properties"]["value"].items()
    assert host.call("take", {"value": right}).structured == {"value": right}
    assert host.call("take", {"value": wrong}).outcome == Outcome.INVALID_ARGUMENTS
    assert len(got) == 1


@pytest.mark.parametrize(
    "hint",
    [
        Annotated[int, pydantic.AfterValidator(abs)],
        pydantic.constr(to_lower=True),
        pydantic.FilePath,
    ],
)
def test_a_constraint_that_would_be_dropped_is_refused(host, hint):
    with pytest.raises(TypeError, match="`value`.*Pydantic model"):
        taking(host, hint)


@pytest.mark.parametrize(
    "docstring",
    [
        "Args:\n        a: One of\n            two.\n        b (int): One of two.\n    ",
        "Args:\n        a: One of two.\n        b: One of two.\n\n    Returns:\n        A sum.",
        "Adds.\n\nParameters\n----------\na, b : int\n    One of two.",
    ],
)
def test_no_description_is_lost_to_a_docstrings_layout(host, docstring):
    def add(a: int, b: int): ...

    add.__doc__ = docstring
    host.tool(add)
    properties = host.tools().find("add").input_schema["properties"]
    assert [it["description"] for it in properties.values()] == ["One of two."] * 2


def test_an_exit_is_a_failed_answer_unless_a_signal_asked_for_it(host, call):
    host.tool(lambda: sys.exit(2), name="leave")
    assert call("leave").text == "SystemExit: 2"

    host.tool(lambda: signal.raise_signal(signal.SIGUSR1), name="interrupted")
    before = signal.signal(signal.SIGUSR1, lambda *_: sys.exit(3))
    try:
        with pytest.raises(SystemExit):
            host.call("interrupted")
    finally:
        signal.signal(signal.SIGUSR1, before)


def test_large_integers_and_images_are_returned_whole(host):
    image = Image(b"\x89PNG", "image/png")
    host.tool(lambda: [2**64 - 1, 2**64 + 1, -(2**63) - 1], name="large")
    host.tool(lambda: image, name="bare")
    host.tool(lambda: ["A chart.", image], name="titled")
    assert host.call("large").structured["result"] == [2**64 - 1, str(2**64 + 1), str(-(2**63) - 1)]
    assert host.call("bare").images == (image,)
    titled = host.call("titled")
    assert (titled.text, titled.images) == ("A chart.", (image,))


def test_an_async_report_of_progress_is_awaited(host, call):
    reports = []

    async def report(progress):
        await asyncio.sleep(0.01)
        reports.append(progress)

    @host.tool
    def work(call: ToolCall):
        call.progress(1)

    call("work", on_progress=report)
    assert reports == [Progress(1, None, None)]


def test_a_tools_own_time_limit_is_named_as_such(host):
    host.tool(lambda: asyncio.sleep(PATIENCE), name="slow", timeout=timedelta(milliseconds=50))
    text = host.call("slow").text
    assert "own `timeout` of 50ms" in text and "[limits]" not in text
