"""Reads the project in the current folder, and leaves what the build needs beside this package."""

import importlib
import json
import sys
import traceback
import zipfile
from pathlib import Path

import toolyard_sdk
from toolyard_guest import packages

from .declaration import declare
from .imports import Import, Project, WithoutC
from .places import Mistake, place

STAGE = Path(__file__).parent.parent


def main() -> int:
    try:
        _plan(Path.cwd())
    except Mistake as mistake:
        print(f"error: {mistake}", file=sys.stderr)
    except SyntaxError as error:
        at = place(error.filename or "app.py", error.lineno)
        print(f"error: {at}: {type(error).__name__}: {error.msg}", file=sys.stderr)
    else:
        return 0
    return 1


def _plan(folder: Path) -> None:
    installed, without_c = packages.installed(), WithoutC()
    # What a `.pth` file has loaded is not the project's.
    before = set(sys.modules)
    sys.path.insert(1, str(folder))
    sys.meta_path.insert(0, without_c)
    project = Project(folder, {name for it in installed.values() for name in it.modules()})
    imports = [(name, it) for it in project.imports for name in _import(it, without_c)]
    _import_app(project)
    lines = declare(toolyard_sdk._tools)

    used = {name for name, _ in imports}
    own = {name.partition("/")[0].removesuffix(".py") for name in project.files}
    loaded = {name for name in set(sys.modules) - before if name.partition(".")[0] not in own}
    needed = packages.needed(installed, folder, used | loaded)
    compiler = installed.get("componentize-py")
    plan = {
        "wit": "\n".join(text for text, _ in lines),
        "places": [at for _, at in lines],
        "folders": sorted({str(it.distribution.locate_file("")) for it in needed}),
        "key": [
            compiler.distribution.version if compiler else "",
            *sorted({name.partition(".")[0] for name in used}),
            *(it.record for it in needed),
        ],
    }
    base = {
        "files": [file for it in needed for file in it.files],
        "imports": [(name, it.place, it.is_optional) for name, it in imports],
    }
    (STAGE / "plan.json").write_text(json.dumps(plan))
    (STAGE / "toolyard_guest/base.json").write_text(json.dumps(base))
    with zipfile.ZipFile(STAGE / "source.zip", "w") as archive:
        for name, file in sorted(project.files.items()):
            archive.writestr(zipfile.ZipInfo(name), file.read_bytes())


def _import(it: Import, without_c: WithoutC) -> list[str]:
    """Gives the modules that the statement names, if they can be imported."""
    without_c.hidden.clear()
    top = it.module.partition(".")[0]
    try:
        __import__(it.module, fromlist=it.names)
    except Exception as error:  # noqa: BLE001 (whatever the package raised)
        if it.is_optional:
            return []
        if without_c.hidden:
            problem = (
                f"`{top}` needs compiled code (`{without_c.hidden[-1]}`), which a plugin cannot "
                "run: use a package in pure Python"
            )
        elif isinstance(error, ModuleNotFoundError) and error.name == top:
            problem = f"`{top}` is not installed: add it to requirements.txt, and install those"
        else:
            problem = f"`{it.module}` cannot be imported: {error!r}"
        raise Mistake(it.place, problem) from None
    named = [it.module, *(f"{it.module}.{name}" for name in it.names)]
    return [name for name in named if name in sys.modules]


def _import_app(project: Project) -> None:
    try:
        importlib.import_module("app")
    except (Exception, SystemExit) as error:  # noqa: BLE001 (whatever the author's code raised)
        files = set(project.files.values())
        frames = traceback.extract_tb(error.__traceback__)
        places = [place(it.filename, it.lineno) for it in frames if Path(it.filename) in files]
        problem = "".join(traceback.format_exception_only(error)).strip()
        raise Mistake(places[-1] if places else "app.py", problem) from None
    if not toolyard_sdk._tools:
        raise Mistake("app.py", "there is no tool: put `@tool` from toolyard_sdk above a function")
