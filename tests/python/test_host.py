"""Hosts, scopes, approvals and history."""

import asyncio
import gc
import json
import os
import shlex
import weakref
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
import toolyard
from conftest import CHECKOUT, TOOLS, guest
from toolyard import Exec, FileChange, Grants, Host, Limits, Outcome, Plugin

FIX = {"path": "app.py", "old_text": "helo", "new_text": "hello"}


def names(scope):
    return {tool.name for tool in scope.tools()}


def test_a_change_has_a_diff_and_is_taken_back(host, repo):
    scope, before = host.scope(), datetime.now(timezone.utc)
    assert scope.call("edit_file", FIX, dry_run=True).change.id is None
    start = scope.checkpoint()
    change = scope.call("edit_file", FIX).change
    assert change.files == (FileChange(Path("app.py"), "modified"),)
    assert '+print("hello")' in change.diff
    assert change.tool == "edit_file" and change.time.timestamp() >= int(before.timestamp())
    moved = host.call("move_file", {"source": Path("README.md"), "destination": "é.md"}).change
    assert moved.files == (FileChange(Path("é.md"), "moved", Path("README.md")),)
    assert [it.id for it in scope.history()] == [moved.id, change.id]
    assert "README" not in scope.diff(to=start, paths="app.py")

    assert scope.rewind(last=2, dry_run=True) and (repo / "é.md").exists()
    scope.rewind(last=2)
    assert "helo" in (repo / "app.py").read_text() and (repo / "README.md").exists()
    scope.undo()
    (repo / "app.py").write_text("theirs\n")
    with pytest.raises(toolyard.WorkspaceError, match="app.py"):
        scope.rewind(to=start)
    scope.rewind(to=start, force=True)
    assert "helo" in (repo / "app.py").read_text()
    assert host.log(1)[0]["tool"] == "rewind"


def test_scopes_only_take_away(host, repo):
    assert "edit_file" not in names(host.scope(read_only=True))
    assert names(host.scope(allow="read_file")) == {"read_file"}
    assert names(host.scope(allow=[])) == set()
    assert names(host.scope(allow=["read_file", "edit_file"]).scope(deny="e*")) == {"read_file"}
    tester = host.scope(dir="tests", name="tester")
    assert (tester.name, tester.workspace) == ("tester", repo / "tests")
    assert tester.call("read_file", '{"path": "test_app.py"}').text == "import app\n"
    assert tester.call("read_file", {"path": "../app.py"}).outcome == Outcome.REFUSED
    assert tester.call("read_file", {"path": "\ud800"}).outcome == "invalid_arguments"


def test_tool_lists_have_a_form_for_each_api(host):
    tools = host.scope(allow="read_file").tools()
    assert tools.find("read_file") == tools[0] and tools[0].effect == "read"
    assert tools.to_anthropic()[0]["input_schema"] == tools[0].input_schema
    assert tools.to_openai()[0]["function"]["name"] == "read_file"
    assert tools.to_openai(strict=True)[0]["function"]["strict"]
    assert tools.to_openai_responses(strict=True)[0]["strict"]
    assert tools.to_gemini()[0]["functionDeclarations"][0]["name"] == "read_file"
    assert tools.to_mcp()["tools"][0]["annotations"]["readOnlyHint"]
    assert "read_file(path" in tools.to_prompt()


@pytest.mark.parametrize(
    ("mistake", "kind", "cause"),
    [
        (lambda _: Host("missing"), FileNotFoundError, "missing"),
        (lambda _: Host("repo", approve="often"), ValueError, "`approve`.*often"),
        (lambda _: Host("repo", config="repo/app.py"), toolyard.ConfigError, "app.py"),
        (lambda _: Host("repo", plugins=["repo/app.py"]), toolyard.PluginError, "WebAssembly"),
        (lambda _: Host("repo", limits=Limits(timeout=-1)), ValueError, "`timeout`"),
        (lambda _: Host("repo", grants={"x": Grants(state=True)}), ValueError, "`x`"),
        (lambda _: Host(7), TypeError, "workspace"),
        (lambda _: Host("repo", approver="yes"), TypeError, "a function"),
        (lambda _: Host("repo", approve=True), TypeError, "`approve` takes one of 'never'"),
        (lambda _: Host("repo", limits={"time": 1}), TypeError, "`limits` takes the keys timeout"),
        (lambda _: Host("repo", mcp_config={"mcpServers": {}}), TypeError, "add_mcp_server"),
        (lambda _: Host("repo", read_only="no"), TypeError, "`read_only` takes True or False"),
        (lambda _: Limits(memory="1GB"), TypeError, "`memory` takes a whole number"),
        (lambda _: Grants(env={"A": 1}), TypeError, r"`env\['A'\]` takes a string"),
        (lambda host: host.scope(deny=[1]), TypeError, "`deny` takes a string"),
        (lambda host: host.scope().rewind(last=-1), ValueError, "`last` takes a number from 0"),
        (lambda host: host.scope().diff(since="lately"), ValueError, "`since` takes a datetime"),
        (lambda host: host.add_mcp_server("up", command=["a b"]), ValueError, "own in `command`"),
        (lambda host: host.call("nothing"), LookupError, "nothing"),
        (lambda host: host.call("read_file", {"path": object()}), TypeError, "object"),
        (lambda host: host.scope(dir=".."), ValueError, "outside"),
        (lambda host: host.scope(allow="["), ValueError, "rule"),
        (lambda host: host.profile("other"), ValueError, "other"),
        (lambda host: host.scope().rewind(), ValueError, "exactly one"),
        (lambda host: host.scope().undo("abc"), toolyard.WorkspaceError, "abc"),
        (lambda host: host.add_mcp_server("up"), ValueError, "`command` or a `url`"),
        (lambda host: [host.close(), host.call("read_file")], toolyard.Error, "closed"),
    ],
)
def test_a_mistake_is_an_exception_that_names_it(host, mistake, kind, cause):
    with pytest.raises(kind, match=cause):
        mistake(host)


def test_what_is_skipped_is_a_warning():
    with pytest.warns(UserWarning, match="none.json"), Host("repo", mcp_config="none.json") as host:
        assert "none.json" in host.warnings[0]


@pytest.mark.parametrize("in_loop", [False, True])
@pytest.mark.parametrize("is_async", [False, True])
def test_an_approver_approves_declines_or_says_why(host, repo, in_loop, is_async):
    verdicts, asked = [False, "Leave it.", None, True], []

    def plain(request):
        asked.append(request)
        return verdicts.pop(0)

    async def awaited(request):
        await asyncio.sleep(0)
        return plain(request)

    scope = host.scope(approve="writes", approver=awaited if is_async else plain, name="coder")

    def edit():
        if in_loop:
            return asyncio.run(scope.call_async("edit_file", FIX))
        return scope.call("edit_file", FIX)

    assert edit().outcome == Outcome.DECLINED
    assert edit().text.endswith("The reason: Leave it.")
    with pytest.raises(TypeError, match="not None"):
        edit()
    assert "helo" in (repo / "app.py").read_text()
    assert edit().change.diff == asked[0].change.diff
    assert (asked[0].tool, asked[0].scope, asked[0].arguments) == ("edit_file", "coder", FIX)
    assert "Allow `edit_file`" in str(asked[0])


def test_the_hosts_approver_serves_its_scopes_until_the_request_expires(repo):
    async def never(_):
        await asyncio.Event().wait()

    with Host(repo, approver=never, limits=Limits(approval=0.05)) as host:
        answer = host.scope(approve="writes").call("edit_file", FIX)
        assert answer.outcome == Outcome.UNAPPROVED and "expired" in answer.text


@pytest.mark.filterwarnings("ignore:plugin `guest_echo`")
def test_plugins_and_configuration(repo):
    Path("toolyard.toml").write_text("[profiles.reader]\nread_only = true\n")
    probe = Plugin(guest("probe"), name="probe", grants=Grants(dirs={"tests": "read"}))
    with Host(repo, config="toolyard.toml", plugins=[probe, guest("echo")], hide="*.md") as host:
        assert host.call("probe_read", {"path": "tests/test_app.py"}).text == "import app\n"
        assert host.call("probe_read", {"path": "app.py"}).outcome == Outcome.REFUSED
        assert host.call("read_file", {"path": "README.md"}).outcome == Outcome.REFUSED
        assert "edit_file" not in names(host.profile("reader"))
        assert host.remove_plugin("guest_echo") and not host.remove_plugin("guest_echo")


def test_upstream_servers_from_a_file_and_from_code(repo):
    command = [TOOLS / "node/bin/node", CHECKOUT / "tests/upstreams/scripted.mjs"]
    entry = {"command": str(command[0]), "args": [str(command[1])]}
    Path("mcp.json").write_text(json.dumps({"mcpServers": {"filed": entry}}))
    with Host(repo, mcp_config="mcp.json") as host:
        host.add_mcp_server("up", command=[*command, "--label", "mine"])
        assert host.call("up_label").text == "mine"
        host.add_mcp_server("line", command=shlex.join([*map(str, command), "--label", "a b"]))
        assert host.call("line_label").text == "a b"
        process = int(host.call("up_pid").text)
        assert "filed_label" in names(host)
    with pytest.raises(ProcessLookupError):
        os.kill(process, 0)


def test_a_real_command_is_confined_and_undone(repo):
    with Host(repo, exec=True) as host:
        answer = host.call("run_command", {"command": "echo made > made.txt"})
        assert "+made" in answer.change.diff, answer
        host.scope().undo()
        assert not (repo / "made.txt").exists()
    with Host(repo, exec=Exec(allow=["true"])) as host:
        assert host.call("run_command", {"command": "ls"}).outcome == Outcome.REFUSED


def test_threads_and_tasks_share_a_host(host, repo):
    def note(number):
        return "save_to_file", {"path": f"{number}.txt", "content": str(number)}

    async def in_tasks(numbers):
        return await asyncio.gather(*(host.call_async(*note(it)) for it in numbers))

    with ThreadPoolExecutor(8) as pool:
        gathered = pool.submit(asyncio.run, in_tasks(range(40)))
        answers = [*pool.map(lambda it: host.call(*note(it)), range(40, 80)), *gathered.result()]
    assert not [answer for answer in answers if answer.is_error]
    assert all((repo / f"{it}.txt").read_text() == str(it) for it in range(80))
    assert len(host.log(1000)) == 80


def test_hosts_hold_no_thread_and_no_descriptor_of_their_own(repo):
    def held():
        return len(os.listdir("/proc/self/task")) + len(os.listdir("/proc/self/fd"))

    hosts, before = [], held()
    for number in range(100):
        (repo / str(number)).mkdir()
        hosts.append(Host(repo / str(number)))
        assert hosts[-1].call("save_to_file", {"path": "a", "content": ""}).change
    assert held() - before < 30


def test_a_host_that_its_own_functions_refer_to_is_collected(repo):
    class Agent:
        def __init__(self):
            self.host = Host(repo, approver=self.decide)
            self.host.tool(self.ping)

        def decide(self, _):
            return True

        def ping(self):
            return "pong"

    agent = Agent()
    assert agent.host.call("ping").text == "pong"
    agent = weakref.ref(agent)
    gc.collect()
    assert agent() is None


def test_an_approver_is_asked_about_writes_unless_a_level_is_set(host, repo):
    def outcome(scope):
        return scope.call("save_to_file", {"path": f"{len(host.log())}", "content": ""}).outcome

    def no(_):
        return False

    Path("lax.toml").write_text('approve = "destructive"\n')
    Path("silent.toml").write_text("")
    assert outcome(Host(repo, approver=no)) == Outcome.DECLINED
    assert outcome(Host(repo, approver=no, config="silent.toml")) == Outcome.DECLINED
    assert outcome(host.scope(approver=no)) == Outcome.DECLINED
    assert outcome(Host(repo, approver=no, approve="never")) == Outcome.OK
    assert outcome(Host(repo, approver=no, config="lax.toml")) == Outcome.OK
    assert outcome(Host(repo, config="lax.toml").scope(approver=no)) == Outcome.OK
    assert outcome(host.scope(approve="destructive").scope(approver=no)) == Outcome.OK


def test_an_undo_leaves_a_siblings_change(host, repo):
    first, second = host.scope(name="first"), host.scope(name="second")
    for scope in first, second:
        scope.call("save_to_file", {"path": scope.name, "content": ""})
    assert first.undo().files == (FileChange(Path("first"), "deleted"),)
    with pytest.raises(toolyard.WorkspaceError):
        host.scope(name="idle").undo()
    assert (repo / "second").exists()


def test_arguments_come_in_their_natural_forms(repo):
    assert Exec(allow="pytest", timeout="1m 30s") == Exec(allow=["pytest"], timeout=90)
    assert Limits(timeout=timedelta(minutes=1)) == Limits(timeout=60)
    with Host(repo, limits={"output": 5}, grants={"research": {"net": "example.com"}}) as host:
        assert "Cut here" in host.call("read_file", {"path": "app.py"}).text
        assert "read_file" in host.tools() and host.tools()[0] in host.tools()
        assert "read" not in host.tools()
        host.call("edit_file", FIX)
        earlier = datetime.now(timezone.utc) - timedelta(hours=1)
        for since in "10m", timedelta(hours=1), earlier.isoformat():
            assert "hello" in host.scope().diff(since=since)
