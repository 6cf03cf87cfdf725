"""The `toolyard` command that the wheel installs, beside the executable that cargo builds."""

import json
import os
import signal
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
import toolyard
from conftest import PATIENCE, TARGET

SCRIPT = Path(sys.executable).with_name("toolyard")
EXECUTABLE = TARGET / "debug/toolyard"


def run(program, *arguments, **options):
    ran = subprocess.run(
        [program, *arguments],
        cwd="repo",
        capture_output=True,
        timeout=PATIENCE,
        check=False,
        **options,
    )
    return ran.returncode, ran.stdout, ran.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["--version"],
        ["serve", "--help"],
        ["nonsense"],
        ["call", "read_file", "path=app.py"],
        ["call", "read_file", "path=../outside"],
        ["call", "read_file", b"path=\xff"],
        ["connect", "claude-code"],
    ],
)
def test_it_prints_and_exits_as_the_executable_does(arguments):
    status, stdout, stderr = run(EXECUTABLE, *arguments)
    stdout = stdout.replace(bytes(EXECUTABLE.resolve()), bytes(SCRIPT))
    assert run(SCRIPT, *arguments) == (status, stdout, stderr)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("arguments", [["serve"], ["log", "--follow"]])
def test_it_takes_signals_as_the_executable_does(arguments, stop):
    run(EXECUTABLE, "call", "read_file", "path=app.py")

    def status(program):
        with subprocess.Popen(
            [program, *arguments],
            cwd="repo",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
        ) as child:
            child.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
            child.stdin.flush()
            assert child.stdout.readline()
            child.send_signal(stop)
            return child.wait(PATIENCE)

    assert status(SCRIPT) == status(EXECUTABLE)


def test_a_confined_coding_agent_can_call_it_back(tmp_path):
    """The stand-in for cursor runs its hook, as the real one does before each tool."""
    cursor = tmp_path / "bin/cursor-agent"
    cursor.parent.mkdir()
    cursor.write_text(r"""#!/bin/sh
hook=$(sed -n 's/^ *"command": "\(.*\)",*$/\1/p' "$HOME/.cursor/hooks.json")
for tool in MCP:read_file Write; do
    echo "{\"hook_event_name\": \"preToolUse\", \"tool_name\": \"$tool\"}" | sh -c "$hook"
    echo "status $?"
done
""")
    cursor.chmod(0o755)
    env = {"PATH": f"{cursor.parent}:/usr/bin:/bin", "HOME": str(tmp_path / "user")}
    env["TOOLYARD_HOME"] = os.environ["TOOLYARD_HOME"]
    _, stdout, stderr = run(SCRIPT, "agent", "cursor", "--preliminary", env=env)
    allowed, *statuses = stdout.decode().splitlines() or [stderr]
    assert json.loads(allowed) == {"permission": "allow"}
    assert statuses == ["status 0", "status 2"]


def test_the_wheel_has_the_code_once_with_its_types_and_needs_nothing_else():
    files = metadata.files("toolyard")
    assert [it.name for it in files if (it.size or 0) > 1 << 20] == ["_native.abi3.so"]
    assert {"py.typed", "_native.pyi", "__init__.pyi"} <= {it.name for it in files}
    assert all("extra ==" in it for it in metadata.requires("toolyard"))
    assert toolyard.__version__ == metadata.version("toolyard")


def test_it_starts_without_loading_the_library():
    _, _, imports = run(SCRIPT, "--version", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert b"toolyard._native" in imports and b"asyncio" not in imports


@pytest.mark.parametrize("arguments", [["--version"], ["nonsense"], ["connect", "claude-code"]])
def test_the_module_is_the_command(arguments):
    assert run(sys.executable, "-m", "toolyard", *arguments) == run(SCRIPT, *arguments)
