"""The real frameworks, each on its own scripted model."""

import asyncio
import base64
import subprocess
from dataclasses import dataclass

import agents
import pydantic_ai
import pytest
import toolyard.langchain
import toolyard.openai_agents
import toolyard.pydantic_ai
from agents.testing import ScriptedModel, assistant_message, function_call
from conftest import PATIENCE, start_python
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import FunctionModel


@dataclass
class Run:
    offered: list[set[str]]
    """The tools in each request to the model."""
    results: list[object]
    """What the model was told of each step."""


def openai_agents(scope, steps, is_live=True):
    calls = [[function_call(*step, call_id=str(number))] for number, step in enumerate(steps)]
    model = ScriptedModel([*calls, [assistant_message("done")]])
    if is_live:
        agent = agents.Agent("a", model=model, mcp_servers=[toolyard.openai_agents.server(scope)])
    else:
        agent = agents.Agent("a", model=model, tools=toolyard.openai_agents.tools(scope))
    assert asyncio.run(agents.Runner.run(agent, "go")).final_output == "done"
    told = [
        it["output"] for it in model.last_call.input if it.get("type") == "function_call_output"
    ]
    return Run([{tool.name for tool in call.tools} for call in model.calls], told)


def pydantic(scope, steps):
    offered, parts = [], iter([*(ToolCallPart(*step) for step in steps), TextPart("done")])

    def respond(_, info):
        offered.append({tool.name for tool in info.function_tools})
        return ModelResponse([next(parts)])

    agent = pydantic_ai.Agent(
        FunctionModel(respond), toolsets=[toolyard.pydantic_ai.toolset(scope)]
    )
    result = asyncio.run(agent.run("go"))
    assert result.output == "done"
    said = [part for message in result.all_messages() for part in message.parts]
    return Run(offered, [part.content for part in said if isinstance(part, ToolReturnPart)])


def langchain(scope, steps, is_live=True, is_async=False, others=()):
    offered = []

    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **_):
            offered.append({convert_to_openai_tool(tool)["function"]["name"] for tool in tools})
            return self

    calls = [
        AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": str(number)}])
        for number, (name, arguments) in enumerate(steps)
    ]
    model = Model(messages=iter([*calls, "done"]))
    if is_live:
        agent = create_agent(model, middleware=[toolyard.langchain.middleware(scope), *others])
    else:
        agent = create_agent(model, toolyard.langchain.tools(scope))
    task = {"messages": ["go"]}
    messages = (asyncio.run(agent.ainvoke(task)) if is_async else agent.invoke(task))["messages"]
    assert messages[-1].content == "done"
    return Run(offered, [it.content for it in messages if isinstance(it, ToolMessage)])


LIVE = {
    "openai-agents": openai_agents,
    "pydantic-ai": pydantic,
    "langchain": langchain,
    "langchain-async": lambda *given: langchain(*given, is_async=True),
}
ALL = LIVE | {
    "openai-agents-tools": lambda *given: openai_agents(*given, is_live=False),
    "langchain-tools": lambda *given: langchain(*given, is_live=False),
}


def git(*arguments):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", "-C", "repo", *who, *arguments], text=True)


@pytest.mark.parametrize("framework", ALL)
def test_an_agent_edits_a_repository_is_declined_once_and_is_rewound(host, framework):
    for command in ["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]:
        git(*command)
    scope = host.scope(
        approve="writes",
        approver=lambda request: request.effect != "destructive" or "The README stays.",
    )
    start = scope.checkpoint()
    run = ALL[framework](
        scope,
        [
            ("read_file", {"path": "app.py"}),
            ("edit_file", {"path": "app.py", "old_text": "helo", "new_text": "hello"}),
            ("delete_file", {"path": "README.md"}),
            ("edit_file", {"path": "app.py"}),
            ("edit_file", {"path": "app.py"}),
            ("save_to_file", {"path": "NOTES.md", "content": "Fixed.\n"}),
        ],
    )
    expected = ["helo", "app.py (modified)", "The README stays.", "old_text", "old_text", "created"]
    for result, words in zip(run.results, expected, strict=True):
        assert words in str(result)
    assert run.offered[0] == {tool.name for tool in scope.tools()}
    assert git("status", "--porcelain") == " M app.py\n?? NOTES.md\n"
    scope.rewind(to=start)
    assert git("status", "--porcelain") == ""


@pytest.mark.parametrize("framework", LIVE)
def test_a_subagent_sees_a_tool_that_came_while_it_ran(host, framework):
    @host.tool(effect="read")
    def learn():
        host.tool(lambda: "learnt", name="late", effect="read")
        host.remove_tool("learn")

    run = LIVE[framework](host.scope(read_only=True), [("learn", {}), ("late", {})])
    assert [names & {"learn", "late", "edit_file"} for names in run.offered[:2]] == [
        {"learn"},
        {"late"},
    ]
    assert "learnt" in str(run.results[1])


@pytest.mark.parametrize("framework", ALL)
def test_images_and_awkward_names_get_through(host, framework):
    @host.tool
    async def draw(self: str, config: str, call: toolyard.ToolCall):
        call.attach_image(b"picture", "image/png")
        return self + config

    run = ALL[framework](host, [("draw", {"self": "ab", "config": "cd"})])
    text, image = run.results[0]
    assert "abcd" in str(text)
    assert getattr(image, "data", None) == b"picture" or base64.b64encode(
        b"picture"
    ).decode() in str(image)


def test_strict_mode_takes_null_for_what_is_left_out(host):
    [tool] = toolyard.openai_agents.tools(host.scope(allow="read_file"))
    arguments = dict.fromkeys(tool.params_json_schema["required"]) | {"path": "app.py"}
    assert tool.strict_json_schema and len(arguments) > 1
    assert openai_agents(host, [("read_file", arguments)], False).results == ['print("helo")\n']


def test_a_missing_framework_is_named_with_its_extra():
    child = start_python("import sys; sys.modules['agents'] = None; import toolyard.openai_agents")
    assert "toolyard[openai-agents]" in child.communicate(timeout=PATIENCE)[1]


@pytest.mark.parametrize("framework", ALL)
def test_an_approvers_exception_ends_the_run(host, framework):
    scope = host.scope(approve="writes", approver=lambda _: 1 / 0)
    with pytest.raises((ZeroDivisionError, agents.AgentsException)) as raised:
        ALL[framework](scope, [("delete_file", {"path": "app.py"})])
    assert ZeroDivisionError in (raised.type, type(raised.value.__cause__))


@pytest.mark.parametrize("is_async", [False, True])
def test_two_middlewares_serve_one_agent_and_suggest_their_tools(host, is_async):
    host.tool(lambda: "one", name="first")
    host.tool(lambda: "two", name="second")
    steps = [("first", {}), ("second", {}), ("gone", {})]
    others = [toolyard.langchain.middleware(host.scope(allow="second"))]
    run = langchain(host.scope(allow="first"), steps, is_async=is_async, others=others)
    assert run.results[:2] == ["one", "two"] and "[second, first]" in run.results[2]
