"""What must work on every system."""

import asyncio
import json
import os
import re

import pytest
from mcp import Client, StdioServerParameters


def over_mcp(yard, calls, *flags):
    command, *arguments = [*yard.words, "serve", *flags]
    server = StdioServerParameters(command=command, args=arguments, cwd=yard.folder, env=yard.env)

    async def talk():
        async with Client(server, mode="legacy") as client:
            results = [await client.call_tool(*call) for call in calls]
            assert not [it for it in results if it.is_error]
            return client.instructions, ["\n".join(c.text for c in it.content) for it in results]

    return asyncio.run(talk())


def test_a_client_edits_and_undoes_over_stdio(yard):
    yard.write("d/a.txt", "één\r\ntwo\r\n")
    edit = {"path": "d/a.txt", "old_text": "two", "new_text": "2\n3"}
    calls = [("edit_file", edit), ("read_file", {"path": "d/a.txt"})]
    instructions, (edited, read) = over_mcp(yard, calls)
    over_mcp(yard, [("undo_change", {"id": re.search(r"Change (\w+)", edited)[1]})])
    assert f"The workspace is {yard.absolute(yard.folder)}." in instructions
    assert read.splitlines() == ["één", "2", "3"]
    assert yard.files() == {"d/a.txt": "één\r\ntwo\r\n"}


def test_the_editing_tools_and_a_rewind(yard):
    before = {"src/a.rs": "fn one() {}\n", "src/deep/b.rs": "one\n", "old/x": "x", ".env": "one"}
    for name, text in before.items():
        yard.write(name, text)
    assert yard.call("list_workspace_files").split() == ["old/x", "src/a.rs", "src/deep/b.rs"]
    found = yard.call("search_files", pattern="one", glob="src/**/*.rs").splitlines()
    assert found == ["src/a.rs:1:fn one() {}", "src/deep/b.rs:1:one"]
    yard.call("replace_in_files", pattern="one", replacement="two")
    yard.call("move_file", source="src", destination="new/lib")
    yard.call("delete_file", path="old", recursive=True)
    yard.call("apply_patch", patch="*** Begin Patch\n*** Add File: n/é.md\n+hi\n*** End Patch")
    after = {"new/lib/a.rs": "fn two() {}\n", "new/lib/deep/b.rs": "two\n", "n/é.md": "hi\n"}
    assert yard.files() == after | {".env": "one"}
    yard.run("rewind", "--last", "4")
    assert yard.files() == before


def test_python_and_the_shell_commit_whole_or_not_at_all(yard):
    yard.write("d/in.csv", "b,2\na,1\n")
    code = """
import os, shutil, tempfile
from pathlib import Path
with tempfile.TemporaryDirectory() as scratch:
    shutil.copy("d/in.csv", scratch)
    Path("d/out.txt").write_text(Path(scratch, "in.csv").read_text().upper())
print(sorted(map(str, Path("d").iterdir())))
os.rename("d", "e")
"""
    assert "['d/in.csv', 'd/out.txt']" in yard.call("run_python", code=code)
    line = "cd e && mkdir -p f && sort in.csv > f/sorted && rm in.csv && find . -type f | sort"
    assert yard.call("run_shell", command=line).startswith("./f/sorted\n./out.txt\n")
    after = {"e/out.txt": "B,2\nA,1\n", "e/f/sorted": "a,1\nb,2\n"}
    assert yard.files() == after
    yard.call("run_python", status=1, code="import shutil; shutil.rmtree('e'); 1 / 0")
    assert yard.files() == after
    yard.run("undo")
    assert yard.files() == {"e/in.csv": "b,2\na,1\n", "e/out.txt": "B,2\nA,1\n"}
    yard.run("rewind", "--last", "3")
    assert yard.files() == {"d/in.csv": "b,2\na,1\n"}


def test_the_shell_walks_folders_and_takes_a_glob_that_matches_nothing(yard):
    yard.write("d/a.txt", "found\n")
    line = "grep -r found d && rm -f *.nope && stat -c %a d"
    assert yard.call("run_shell", command=line).startswith("d/a.txt:found\n755\n[exit status 0]")


def test_a_read_only_file_is_deleted_and_comes_back(yard):
    yard.write("kept.txt", "kept")
    (yard.folder / "kept.txt").chmod(0o444)
    yard.call("delete_file", path="kept.txt")
    assert yard.files() == {}
    assert "warning" not in yard.run("undo")
    assert yard.files() == {"kept.txt": "kept"}
    assert not (yard.folder / "kept.txt").stat().st_mode & 0o200


def test_a_link_that_cannot_be_made_is_no_conflict(yard):
    if not yard.is_wine:
        pytest.skip("only Wine is sure to have no links")
    yard.write("a", "a")
    for line in ("ln -s a b", "ln -s missing b"):
        assert "links cannot be made" in yard.call("run_shell", status=1, command=line)


def test_a_commit_that_is_killed_is_settled(yard):
    old = {f"f{number}": "old" for number in range(400)}
    for name, text in old.items():
        yard.write(name, text)
    process = yard.start("call", "replace_in_files", "pattern=old", "replacement=new")
    while process.poll() is None and len(os.listdir(yard.folder)) < len(old) + 20:
        pass
    process.kill()
    process.communicate()
    assert any(name.startswith(".toolyard-commit-") for name in yard.files())
    yard.call("list_workspace_files", limit=1)
    assert yard.files() in (old, dict.fromkeys(old, "new"))


def test_an_upstream_server_answers(yard):
    other = yard.folder.parent / "other"
    other.mkdir()
    (other / "note").write_text("from upstream")
    words = [yard.absolute(yard.program)] if yard.is_wine else yard.words
    server = {
        "command": words[0],
        "args": [*words[1:], "serve", "--workspace", yard.absolute(other)],
        "env": {"TOOLYARD_HOME": yard.env["TOOLYARD_HOME"]},
    }
    (other / "mcp.json").write_text(json.dumps({"mcpServers": {"up": server}}))
    flags = ("--mcp-config", yard.absolute(other / "mcp.json"))
    assert over_mcp(yard, [("up_read_file", {"path": "note"})], *flags)[1] == ["from upstream"]


def test_paths_are_shown_in_one_form(yard, home):
    outside = yard.folder.parent / "outside"
    outside.mkdir()
    (outside / "c.txt").write_text("c")
    (home / "config").mkdir()
    config = f"[dirs.outside]\npath = '{yard.absolute(outside)}'\naccess = 'read'\n"
    (home / "config/toolyard.toml").write_text(config)
    listed = yard.call("list_workspace_files", path=yard.absolute(outside)).strip()
    assert listed == yard.absolute(outside / "c.txt")
    assert yard.call("read_file", path=listed).strip() == "c"
    shown = [
        yard.call("save_to_file", path="d/b.txt", content="b"),
        yard.call("move_file", source="d/b.txt", destination="d/c.txt"),
        yard.call("list_changes"),
        yard.run("log"),
        yard.run("undo"),
        yard.run("diff", "--last", "3"),
        yard.call("read_file", status=1, path="d/b.txt/../../.git/config"),
    ]
    for text in shown[:-1]:
        assert "d/b.txt" in text
    shown += [yard.run("doctor"), yard.run("tools"), yard.run("connect", "cursor")]
    for text in shown:
        assert "\\" not in text.replace("\\ No newline", "").replace("\\n", ""), text
