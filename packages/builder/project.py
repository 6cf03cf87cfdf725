"""What all packages say of toolyard, and the tools that make them."""

import functools
import os
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WORKSPACE = tomllib.loads((ROOT / "Cargo.toml").read_text("utf-8"))["workspace"]["package"]
VERSION: str = WORKSPACE["version"]
LICENCE: str = WORKSPACE["license"]
DESCRIPTION = "Sandboxed file, shell and Python tools for AI agents, with diffs and undo."

Files = dict[str, bytes]
"""By their paths in a package."""


@dataclass(frozen=True)
class Project:
    repository: str
    output: Path

    @property
    def url(self) -> str:
        return f"https://github.com/{self.repository}"

    @property
    def registry_name(self) -> str:
        return f"io.github.{self.repository}"


def own_texts() -> Files:
    names = ("README.md", "LICENSE-APACHE", "LICENSE-MIT")
    return {name: (ROOT / name).read_bytes() for name in names}


def target_folder() -> Path:
    return Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()


@functools.cache
def tools() -> Path:
    """Installs packages/requirements.txt, and gives the folder of its programs."""
    home = Path(os.environ.get("TOOLYARD_TEST_TOOLS", target_folder() / "test-tools")) / "cross"
    programs = home / ("Scripts" if sys.platform == "win32" else "bin")
    wanted = (ROOT / "packages/requirements.txt").read_text().split()
    installed = home / "installed.txt"
    if not installed.is_file() or installed.read_text().split() != wanted:
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([programs / "pip", "install", "-q", *wanted], check=True)
        installed.write_text(" ".join(wanted))
    return programs
