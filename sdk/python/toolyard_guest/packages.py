"""Which of the installed packages go into a plugin."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

# They may stand in requirements.txt, and are no part of the plugin.
TOOLS = {"componentize-py", "pytest", "mypy", "ruff"}
NOT_NEEDED = (".pyc", ".pyi", ".pth", ".so", ".pyd", ".dll", ".dylib", ".exe", ".c", ".h")


@dataclass
class Package:
    distribution: metadata.Distribution
    record: str
    # From the folder that it is installed in.
    files: list[str]

    def modules(self) -> set[str]:
        return {re.split("[/.]", file)[0] for file in self.files}


def installed() -> dict[str, Package]:
    found: dict[str, Package] = {}
    for distribution in metadata.distributions():
        if record := distribution.read_text("RECORD"):
            files = [row[0] for row in csv.reader(record.splitlines()) if row]
            files = [it for it in files if it[0] not in "./" and not it.endswith(NOT_NEEDED)]
            found.setdefault(_name(distribution.name or ""), Package(distribution, record, files))
    return found


def needed(packages: dict[str, Package], project: Path, modules: Iterable[str]) -> list[Package]:
    """Those that the project requires or that hold one of `modules`, and what they depend on."""
    tops = {module.partition(".")[0] for module in modules}
    waiting = [name for name in _required(project) if name not in TOOLS]
    waiting += [name for name, package in packages.items() if package.modules() & tops]
    chosen = set()
    while waiting:
        name = waiting.pop()
        if name in packages and name not in chosen:
            chosen.add(name)
            requirements = packages[name].distribution.requires or []
            waiting += [_name(it) for it in requirements if not re.search(r";.*\bextra\b", it)]
    return [packages[name] for name in sorted(chosen)]


def is_test(name: str) -> bool:
    return bool(re.fullmatch(r"tests?|conftest\.py|test_.*\.py|.*_test\.py", name))


def _required(project: Path) -> list[str]:
    file = project / "requirements.txt"
    data = file.read_bytes() if file.is_file() else b""
    # PowerShell's `>` writes UTF-16.
    text = data.decode("utf-16" if data.startswith(b"\xff\xfe") else "utf-8-sig", "replace")
    return [_name(line) for line in text.splitlines()]


def _name(requirement: str) -> str:
    return re.sub("[-_.]+", "-", re.split(r"[^\w.-]", requirement.strip())[0]).lower()
