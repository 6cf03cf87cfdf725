"""The entry point of a plugin whose tools are decorated functions.

It is imported once, in the build of the base, and the interpreter is then saved as it stands. Each
call starts from a copy of that, and imports the author's source from the plugin's section.
"""

import asyncio
import importlib
import inspect
import io
import json
import sys
import traceback
import zipfile
from pathlib import Path

import toolyard_sdk
from componentize_py_types import Err  # type: ignore[import-not-found]
from toolyard_python import heap, threads
from wit_world.imports import answer, source  # type: ignore[import-not-found]

from . import carried, shapes, system

PROJECT = "/toolyard-plugin"
MOST_FRAMES = 8


class BuildMistake(Exception):
    """`toolyard build` knows this name, and shows the message in place of the traceback."""


class Dispatch:
    def call(self, tool: str, arguments: str) -> str:
        try:
            system.start()
            _import_app()
            return _run(tool, arguments)
        except toolyard_sdk.ToolError as error:
            message = str(error) or "The tool failed, and did not say why."
        except shapes.Mismatch as error:
            message = f"The tool returned another type than it declares: {error}."
        except BaseException as error:  # noqa: BLE001 (whatever the tool raised)
            message = _describe(error)
        raise Err(message.encode(errors="backslashreplace").decode())


def _import_app() -> None:
    with zipfile.ZipFile(io.BytesIO(source.read())) as archive:
        for name in archive.namelist():
            carried.add(f"{PROJECT}/{name}", archive.read(name), level=0)
    sys.path.insert(0, PROJECT)
    importlib.import_module("app")


def _run(tool: str, arguments: str) -> str:
    functions = (it.function for it in toolyard_sdk._tools)
    function = next((it for it in functions if shapes.json_name(it.__name__) == tool), None)
    if function is None:
        raise toolyard_sdk.ToolError(f"app.py defined `{tool}` in the build, but not in this call.")
    parameters, result = shapes.signature(function)
    value = function(**shapes.read_members(parameters, json.loads(arguments)))
    if inspect.iscoroutine(value):
        value = asyncio.run(value)
    written = result and result.write(value, "the result")
    threads.finish()
    try:
        return json.dumps(written, allow_nan=False, default=shapes.plain)
    except (TypeError, ValueError) as error:
        raise toolyard_sdk.ToolError(f"The tool returned what JSON cannot hold: {error}.") from None


def _describe(error: BaseException) -> str:
    """The message, and then the author's own lines that led to it, the nearest first."""
    text = "".join(traceback.format_exception_only(error))
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in reversed(frames) if frame.filename.startswith(f"{PROJECT}/")]
    for frame in own[:MOST_FRAMES]:
        file = frame.filename.removeprefix(f"{PROJECT}/")
        text += f"  at {file}:{frame.lineno}, in {frame.name}: {frame.line}\n"
    return text.rstrip()


def _build() -> None:
    base = json.loads(Path(__file__).with_name("base.json").read_bytes())
    toolyard_sdk._answer = answer
    system.adapt()
    system.carry(base["files"])
    for module, place, is_optional in base["imports"]:
        try:
            importlib.import_module(module)
        except Exception as error:  # noqa: BLE001 (whatever the package raised)
            if not is_optional:
                raise BuildMistake(f"{place}: `{module}` {_why_not(error)}") from None
    heap.settle()


def _why_not(error: Exception) -> str:
    name = getattr(error, "name", None) or ""
    if isinstance(error, ModuleNotFoundError) and name in sys.stdlib_module_names:
        return f"needs `{name.lstrip('_')}`, which a plugin's Python lacks: use another package"
    last = traceback.extract_tb(error.__traceback__)[-1]
    return f"cannot be imported in a plugin: {error!r}, at {last.filename}:{last.lineno}"


_build()
