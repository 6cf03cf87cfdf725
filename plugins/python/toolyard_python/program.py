"""Runs one program, from start to exit, as the `python` command would."""

import _random
import atexit
import gc
import io
import json
import linecache
import os
import posix
import random
import sys
import traceback
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

from . import modes, system, threads, wal, windows
from .output import Transcript, flush

FILENAME = "<code>"


def run(code: str) -> tuple[bool, str]:
    """Returns whether the program ended without an uncaught exception, and the answer."""
    transcript = Transcript(int(os.environ.get("TOOLYARD_OUTPUT_LIMIT", "65536")))
    main = _start(transcript)
    try:
        status = _execute(code, main, transcript)
        _finish(main)
    except BaseException as error:  # noqa: BLE001 (whatever the program raised)
        transcript.add_error(_describe(error))
        return False, f"{transcript}[exit status 1]"
    return True, f"{transcript}[exit status {status}]"


def _start(transcript: Transcript) -> ModuleType:
    # The saved interpreter would give every call the same numbers.
    # Each function that runs costs a copy of its pages, so this start uses few.
    _random.Random.seed(random._inst)
    # The first file operation, which tells the host that later paths are absolute.
    # Without a workspace it fails, and a program can still compute.
    try:
        workspace = os.environ["PWD"]
        posix.chdir(workspace)
        sys.path.insert(0, workspace)
        if workspace[2:3] == ":" or workspace.startswith("/UNC/"):
            windows.start()
    except (KeyError, OSError):
        pass
    # After the standard library, as installed packages are.
    if (folders := os.environ.get("TOOLYARD_PYTHON_PATH", "[]")) != "[]":
        sys.path += json.loads(folders)
    system.start()
    modes.start()
    os.environ.setdefault("PYTHONTZPATH", "")
    sys.meta_path.append(_SecondLook())
    sys.dont_write_bytecode = True
    sys.argv = ["-c"]
    streams = {
        "stdin": io.TextIOWrapper(io.BytesIO(), "utf-8"),
        "stdout": transcript.stdout,
        "stderr": transcript.stderr,
    }
    for name, stream in streams.items():
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)
    main = sys.modules["__main__"] = ModuleType("__main__")
    return main


class _SecondLook:
    """Finds a module that the program has just written.

    Python lists a folder again only when its time changes, which a staged write does not cause.
    """

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        sys.path_importer_cache.clear()
        return PathFinder.find_spec(fullname, path, target)


def _execute(code: str, main: ModuleType, transcript: Transcript) -> int:
    code = code.removeprefix("\N{BYTE ORDER MARK}")
    lines = io.StringIO(code, newline=None).readlines()
    linecache.cache[FILENAME] = (len(code), None, lines, FILENAME)
    try:
        exec(compile(code, FILENAME, "exec", dont_inherit=True), vars(main))  # noqa: S102
    except SystemExit as request:
        if request.code is None or isinstance(request.code, int):
            return int(request.code or 0) % 256
        transcript.add_error(f"{request.code}\n")
        return 1
    return 0


def _finish(main: ModuleType) -> None:
    """The interpreter never shuts down, so files that were left open must be written here."""
    threads.finish()
    atexit._run_exitfuncs()
    wal.finish()
    _flush_open_files()
    # Archives write their last bytes only when they are destroyed.
    for name in reversed(list(vars(main))):
        vars(main)[name] = None
    gc.collect()
    _flush_open_files()


def _flush_open_files() -> None:
    for found in gc.get_objects():
        if type(found) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            flush(found)


def _describe(error: BaseException) -> str:
    """The traceback, without this module's frames."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)) + _advice(error)


def _advice(error: BaseException) -> str:
    if isinstance(error, ModuleNotFoundError) and error.name:
        package = error.name.partition(".")[0]
        if package == "multiprocessing":
            return f"{system.NO_PROCESSES}.\n"
        if package in sys.stdlib_module_names:
            return "run_python may lack this part of the standard library.\n"
        return (
            "There is no pip. `python_path` under [plugins.coding] in toolyard.toml adds folders of "
            "pure-Python packages.\n"
        )
    if (
        getattr(error, "sqlite_errorname", "") == "SQLITE_READONLY"
        and wal.is_read_only_for_its_log()
    ):
        return "A database with a `-wal` file is only read, since a program may have it open.\n"
    return ""
