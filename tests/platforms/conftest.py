"""Runs one build of the command, which may be for another system, as a person or a client would."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def pytest_addoption(parser):
    parser.addoption("--program", type=Path, help="the toolyard for the other tests")
    parser.addoption("--packages", type=Path, help="the folder for test_packages.py")


def is_foreign_arm(program):
    with program.open("rb") as file:
        head = file.read(20)
    return head[:4] == b"\x7fELF" and head[18] == 183 and os.uname().machine != "aarch64"


class Yard:
    def __init__(self, program, folder, home):
        self.is_windows = program.suffix == ".exe"
        self.is_wine = self.is_windows and sys.platform != "win32"
        self.runner = [str(ROOT / "tests/platforms/wine")] if self.is_wine else []
        if is_foreign_arm(program):
            self.runner = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
        self.program = program
        self.words = [*self.runner, str(program)]
        self.folder = folder.resolve() / "my work"
        self.folder.mkdir()
        self.env = {**os.environ, "TOOLYARD_HOME": self.absolute(home)}

    def absolute(self, path):
        """In the one form that toolyard shows."""
        return ("Z:" if self.is_wine else "") + path.as_posix()

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(text.encode())

    def files(self):
        found = [it for it in self.folder.rglob("*") if it.is_file()]
        return {it.relative_to(self.folder).as_posix(): it.read_bytes().decode() for it in found}

    def start(self, *arguments, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        words = [*self.words, *arguments]
        return subprocess.Popen(words, cwd=self.folder, env=self.env, **pipes | options)

    def run(self, *arguments, status=0):
        process = self.start(*arguments)
        printed = b"".join(process.communicate(timeout=900)).decode()
        assert process.returncode == status, printed
        return printed

    def call(self, tool, status=0, **arguments):
        return self.run("call", tool, "--args", json.dumps(arguments), status=status)


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    """One for all tests, so that each plugin is compiled once."""
    return tmp_path_factory.mktemp("home").resolve()


@pytest.fixture
def yard(request, tmp_path, home):
    yield Yard(request.config.getoption("--program").resolve(), tmp_path, home)
    shutil.rmtree(home / "config", ignore_errors=True)
