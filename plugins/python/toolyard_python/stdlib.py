"""The standard library, carried in the component.

Its files exist only at build time. Common modules are imported then, and cost a call nothing. The
rest are kept as bytecode, which packs smaller than live objects, and run when they are imported.
"""

import importlib
import linecache
import marshal
import mimetypes
import os
import sys
from collections.abc import Iterator
from importlib.abc import InspectLoader, PathEntryFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from .adapters import adapt
from .bytecode import compile_small

FOLDER = os.path.dirname(importlib.__path__[0])

PRELOADED = """
    ast base64 collections copy csv dataclasses datetime decimal encodings.utf_8_sig fractions
    functools glob hashlib itertools json math pathlib pprint random re shutil statistics string
    textwrap time tokenize traceback typing unicodedata
"""

# These need a screen, a network, other processes, another system or a C library that the
# interpreter lacks, or stand in for a C module that it has.
LEFT_OUT = """
    __phello__ _aix_support _android_support _apple_support _ios_support _osx_support _pydatetime
    _pydecimal _pyio _pyrepl/unix_console _pyrepl/windows_console antigravity asyncio/tools
    asyncio/proactor_events asyncio/windows_events asyncio/windows_utils concurrent/interpreters
    ctypes curses dbm/gnu dbm/ndbm ensurepip ftplib http/server idlelib imaplib
    multiprocessing poplib pty pydoc_data site-packages smtplib ssl test tkinter tty turtle
    turtledemo venv webbrowser wsgiref xmlrpc
"""

# By path, as the import system looks for them.
_bytecode: dict[str, bytes] = {}


def embed() -> None:
    """Makes the standard library importable without its files."""
    for name in PRELOADED.split():
        importlib.import_module(name)
    loaded = {getattr(module, "__file__", None) for module in sys.modules.values()}
    for path in _sources(Path(FOLDER)):
        if str(path) not in loaded:
            _bytecode[str(path)] = compile_small(path)
    sys.path[:] = [FOLDER]
    sys.path_hooks.insert(0, _Folder)
    sys.path_importer_cache.clear()
    # Each look at a system file would be reported as an attempt to leave the workspace.
    mimetypes.knownfiles.clear()
    _keep_tracebacks_off_the_disk()


def _sources(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if str(path.relative_to(FOLDER)).removesuffix(".py") in LEFT_OUT.split():
            continue
        if path.is_dir():
            yield from _sources(path)
        elif path.suffix == ".py":
            yield path


def _keep_tracebacks_off_the_disk() -> None:
    read_source = linecache.updatecache

    def updatecache(filename: str, module_globals: dict[str, Any] | None = None) -> list[str]:
        is_embedded = filename.startswith((f"{FOLDER}/", "<frozen ", os.path.dirname(__file__)))
        return [] if is_embedded else read_source(filename, module_globals)

    linecache.updatecache = updatecache


class _Folder(PathEntryFinder):
    """Stands in for one of the library's folders, so that import's usual order holds."""

    def __init__(self, path: str) -> None:
        if not f"{path}/".startswith(f"{FOLDER}/"):
            raise ImportError(path)
        self._path = path

    def find_spec(self, fullname: str, target: ModuleType | None = None) -> ModuleSpec | None:
        stem = f"{self._path}/{fullname.rpartition('.')[2]}"
        for path, folders in (f"{stem}/__init__.py", [stem]), (f"{stem}.py", None):
            if path in _bytecode:
                spec = ModuleSpec(fullname, _Loader(path), origin=path)
                spec.submodule_search_locations = folders
                spec.has_location = True
                return spec
        return None


class _Loader(InspectLoader):
    def __init__(self, path: str) -> None:
        self._path = path

    def get_code(self, fullname: str) -> CodeType:
        code: CodeType = marshal.loads(_bytecode[self._path])
        return code

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        adapt(module)

    def get_source(self, fullname: str) -> None:
        return None
