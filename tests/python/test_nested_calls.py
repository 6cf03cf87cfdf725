"""The calls that a tool makes through `call.scope`."""

import pytest
from toolyard import Outcome, ToolCall

DELETE = "delete_file", {"path": "app.py"}


@pytest.mark.parametrize("staged", [False, True])
@pytest.mark.parametrize("is_declined", [False, True])
def test_a_call_that_fails_says_what_the_tools_it_called_have_changed(
    host, repo, staged, is_declined
):
    @host.tool
    def middle(call: ToolCall):
        call.scope.scope(name="child").call(*DELETE)

    @host.tool(staged=staged)
    def outer(call: ToolCall):
        call.files.write_text("own.txt", "x")
        call.scope.call("delete_file", {"path": "README.md"}, dry_run=True)
        call.scope.call("middle")
        return "done" if is_declined else 1 / 0

    scope = host.scope(approver=lambda request: request.tool != "outer" or not request.change)
    answer = scope.call("outer")
    [deletion] = scope.history()
    assert answer.outcome == (Outcome.DECLINED if is_declined else Outcome.FAILED)
    assert "Nothing was changed" not in answer.text
    assert f"did change files: app.py (deleted) (change {deletion.id})." in answer.text
    assert sorted(it.name for it in repo.iterdir()) == ["README.md", "tests"]


def test_all_that_a_dry_run_calls_is_dry(host, repo):
    made = host.call("save_to_file", {"path": "made.txt", "content": "x"}).change
    host.tool(lambda: (repo / "app.py").unlink(), name="unstaged")

    @host.tool(staged=True)
    def outer(call: ToolCall):
        assert call.scope.call(*DELETE).change
        assert call.scope.scope(dir="tests").call("delete_file", {"path": "test_app.py"}).change
        assert call.scope.undo(made.id) and call.scope.rewind(last=1)
        assert call.scope.call("unstaged").outcome == Outcome.REFUSED

    answer = host.call("outer", dry_run=True)
    assert not answer.is_error and "would have changed files: app.py (deleted);" in answer.text
    assert [it.id for it in host.scope().history()] == [made.id]
    assert all((repo / it).exists() for it in ("app.py", "made.txt", "tests/test_app.py"))


def test_a_conflict_does_not_repeat_what_has_landed(host):
    runs = []

    @host.tool(staged=True)
    def outer(call: ToolCall):
        runs.append(call.files.read_text("app.py"))
        call.files.write_text("app.py", "mine")
        call.scope.call("edit_file", {"path": "app.py", "old_text": "helo", "new_text": "hi"})

    answer = host.call("outer")
    assert answer.outcome == Outcome.CONFLICT and len(runs) == 1
    assert "Nothing was changed" not in answer.text and "app.py (modified)" in answer.text


def test_a_returned_answer_is_passed_on(host):
    host.tool(lambda: {"a": 1}, name="data")

    @host.tool
    def relay(tool: str, arguments: dict, call: ToolCall):
        return call.scope.call(tool, arguments)

    for tool, arguments in [("data", {}), ("read_file", {"path": "app.py"}), ("read_file", {})]:
        meant = host.call(tool, arguments)
        got = host.call("relay", {"tool": tool, "arguments": arguments})
        assert (got.text, got.is_error) == (meant.text, meant.is_error)
        assert got.structured == meant.structured
