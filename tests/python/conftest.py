import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import toolyard

CHECKOUT = Path(__file__).resolve().parents[2]
TARGET = Path(os.environ["TOOLYARD_TEST_TARGET"])
TOOLS = Path(os.environ["TOOLYARD_TEST_TOOLS"])
PATIENCE = 120


@pytest.fixture(autouse=True)
def repo(tmp_path, monkeypatch):
    """A repository, `./repo`, beside a home that shares its compiled code with the other tests."""
    compiled = TARGET / "tmp/compiled"
    compiled.mkdir(0o700, parents=True, exist_ok=True)
    (tmp_path / "home/cache").mkdir(parents=True)
    (tmp_path / "home/cache/compiled").symlink_to(compiled)
    monkeypatch.setenv("TOOLYARD_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    monkeypatch.chdir(tmp_path)
    repo = tmp_path / "repo"
    (repo / "tests").mkdir(parents=True)
    (repo / "README.md").write_text("# Demo\n\nTODO: say more.\n")
    (repo / "app.py").write_text('print("helo")\n')
    (repo / "tests/test_app.py").write_text("import app\n")
    return repo


@pytest.fixture
def host(repo):
    with toolyard.Host(repo) as host:
        yield host


def guest(name):
    return TARGET / f"wasm32-wasip2/guest/guest_{name}.wasm"


def start_python(source):
    """In a process of its own, in which a warning is an error."""
    command = [sys.executable, "-W", "error", "-u", "-c", textwrap.dedent(source)]
    return subprocess.Popen(command, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
