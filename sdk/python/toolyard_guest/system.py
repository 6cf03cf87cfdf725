"""Fits the interpreter to the sandbox: once in the build, and again at the start of each call."""

import contextlib
import errno
import importlib
import os
import random
import sys
import tempfile
import time
import warnings
from collections.abc import Iterable
from pathlib import Path

from toolyard_python import threads

from . import carried, sockets, tls

STANDARD = os.path.dirname(importlib.__path__[0])
# These are imported in the build, and then cost a call nothing.
PRELOADED = """
    _strptime asyncio base64 concurrent.futures.thread csv dataclasses datetime decimal
    encodings.idna encodings.latin_1 encodings.ascii encodings.cp437 glob hashlib json logging
    mimetypes shutil statistics string textwrap urllib.request uuid
"""
# These need a screen, or only serve work on Python itself.
LEFT_OUT = "__pycache__ ensurepip idlelib pydoc_data site-packages test tkinter turtledemo venv"
NO_TEMPORARY_FOLDER = (
    'A plugin has no temporary folder. Keep the data in memory, or add `needs="state"` and pass '
    "`dir=state_dir()`"
)


def adapt() -> None:
    """Comes before any package is imported."""
    sys.modules["ssl"] = tls
    sockets.adapt()
    for name in PRELOADED.split():
        importlib.import_module(name)
    threads.STUCK = threads.STUCK.replace("run_python", "a plugin")
    threads.adapt_threading(sys.modules["threading"])
    threads.adapt_pool(sys.modules["concurrent.futures.thread"])
    threads.adapt_event_loop(sys.modules["asyncio.selector_events"])
    vars(time)["sleep"] = threads.sleep
    vars(tempfile)["_get_default_tempdir"] = _temporary_folder
    _avoid_system_files()


def _temporary_folder() -> str:
    """Python's own search tries to write in /tmp, and a refused write drops the call's changes."""
    if folder := os.environ.get("TMPDIR"):
        return folder
    raise FileNotFoundError(errno.ENOENT, NO_TEMPORARY_FOLDER)


def _avoid_system_files() -> None:
    """Each look at one would be reported as an attempt to leave the workspace."""
    sys.modules["mimetypes"].knownfiles.clear()
    os.environ.setdefault("PYTHONTZPATH", "")
    os.environ.setdefault("NETRC", f"{STANDARD}/no-netrc")


def carry(files: Iterable[str]) -> None:
    """Keeps the standard library, and these files of the folders on `sys.path`."""
    with warnings.catch_warnings(action="ignore"):
        for folder, folders, names in os.walk(STANDARD):
            folders[:] = set(folders) - set(LEFT_OUT.split())
            for name in names:
                if name.endswith(".py"):
                    carried.add_from_disk(f"{folder}/{name}", is_standard=True)
        for file in files:
            places = (Path(folder, file) for folder in sys.path if folder != STANDARD)
            if path := next((place for place in places if place.is_file()), None):
                carried.add_from_disk(str(path))
    # So that a traceback does not ask the host for them.
    for module in list(sys.modules.values()):
        origin = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(origin, str) and origin.startswith("/"):
            carried.add_folder("/" + origin.split("/")[1])
    carried.serve()


def start() -> None:
    # The saved interpreter would give every call the same numbers.
    random.seed()
    _avoid_system_files()
    # It must be the first file operation. Without a workspace it fails, and a tool can still run.
    with contextlib.suppress(KeyError, OSError):
        os.chdir(os.environ["PWD"])
