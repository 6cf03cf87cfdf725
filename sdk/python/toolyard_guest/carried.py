"""The files that a plugin carries, as read-only files at the paths that they had in the build.

`open`, `stat` and listings find them. So do imports, `importlib.resources`, package metadata and
tracebacks, which are built on those.
"""

import builtins
import errno
import io
import marshal
import os
import posixpath
import stat
import sys
import tokenize
import zlib
from collections.abc import Callable, Iterator
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any, Self

# Both are compressed.
_files: dict[str, bytes] = {}
_bytecode: dict[str, bytes] = {}
_folders: dict[str, set[str]] = {}


def add(path: str, data: bytes, level: int = 1) -> None:
    _files[path] = zlib.compress(data, level)
    while (folder := posixpath.dirname(path)) != "/":
        _folders.setdefault(folder, set()).add(posixpath.basename(path))
        path = folder


def add_folder(path: str) -> None:
    _folders.setdefault(path, set())


def add_from_disk(path: str, is_standard: bool = False) -> None:
    """A module is compiled now, to spare each call. The standard library keeps only its bytecode."""
    with open(path, "rb") as file:
        data = file.read()
    add(path, b"" if is_standard else data)
    is_loaded = is_standard and path.split("/", 2)[2][:-3].replace("/", ".") in sys.modules
    if path.endswith(".py") and not is_loaded:
        try:
            code = compile(data, path, "exec", dont_inherit=True, optimize=2 * is_standard)
        except (SyntaxError, ValueError):
            return  # A template, perhaps. An import of it would say what is wrong.
        _bytecode[path] = zlib.compress(marshal.dumps(code), 1)


def serve() -> None:
    """From now on, the folders that hold these files hold nothing else."""
    for module in os, sys.modules["posix"]:
        for name, stand_in in ("stat", _stat), ("lstat", _stat), ("listdir", _list):
            _divert(module, name, stand_in)
    _divert(os, "scandir", _Listing)
    for module in builtins, io:
        _divert(module, "open", _open)
    _divert(tokenize, "_builtin_open", _open)
    read_code = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        if loader.path in _bytecode:
            code: CodeType = marshal.loads(zlib.decompress(_bytecode[loader.path]))
            return code
        return read_code(loader, name)

    def get_data(_: SourceFileLoader, path: str) -> bytes:
        with open(path, "rb") as file:
            return file.read()

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
    SourceFileLoader.get_data = get_data  # type: ignore[method-assign, assignment]
    sys.dont_write_bytecode = True
    sys.path[:] = [folder for folder in sys.path if folder in _folders]
    sys.path_importer_cache.clear()


def _divert(module: Any, name: str, stand_in: Callable[..., Any]) -> None:
    real = getattr(module, name)

    def either(*arguments: Any, **options: Any) -> Any:
        path = _carried(arguments[0]) if arguments else None
        return stand_in(path, *arguments[1:], **options) if path else real(*arguments, **options)

    # Like the built-in function, it must not become a method in a class that names it.
    setattr(module, name, staticmethod(either))


def _carried(given: Any) -> str | None:
    path = os.fspath(given) if isinstance(given, os.PathLike) else given
    if not isinstance(path, str) or not path.startswith("/"):
        return None
    path = posixpath.normpath(path)
    top = "/" + path.split("/")[1]
    if top not in _folders:
        return None
    is_workspace = f"{os.environ.get('PWD')}/".startswith(f"{top}/")
    return None if is_workspace and path not in _files and path not in _folders else path


def _missing(path: str) -> OSError:
    reason = "The plugin carries only its imported modules and packages, and its folder `data`"
    return FileNotFoundError(errno.ENOENT, reason, path)


def _stat(path: str, **_: Any) -> os.stat_result:
    if path in _folders:
        mode, size = stat.S_IFDIR | 0o555, 0
    elif path in _files:
        mode, size = stat.S_IFREG | 0o444, len(zlib.decompress(_files[path]))
    else:
        raise _missing(path)
    times = {f"st_{kind}time{unit}": 0 for kind in "amc" for unit in ("", "_ns")}
    return os.stat_result((mode, hash(path), 0, 1, 0, 0, size, 0, 0, 0), times)


def _list(path: str) -> list[str]:
    if path not in _folders:
        raise _missing(path)
    return sorted(_folders[path])


def _open(
    path: str,
    mode: str = "r",
    buffering: int = -1,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    **_: Any,
) -> Any:
    if set(mode) & set("wax+"):
        raise PermissionError(errno.EROFS, "A plugin's own files are read-only", path)
    if path not in _files:
        raise _missing(path)
    data = io.BytesIO(zlib.decompress(_files[path]))
    data.name = path
    return data if "b" in mode else io.TextIOWrapper(data, encoding, errors, newline)


class _Entry:
    def __init__(self, folder: str, name: str) -> None:
        self.name, self.path = name, f"{folder}/{name}"

    def __fspath__(self) -> str:
        return self.path

    def is_dir(self, **_: bool) -> bool:
        return self.path in _folders

    def is_file(self, **_: bool) -> bool:
        return self.path in _files

    def is_symlink(self) -> bool:
        return False

    is_junction = is_symlink

    def stat(self, **_: bool) -> os.stat_result:
        return _stat(self.path)


class _Listing(Iterator[_Entry]):
    def __init__(self, path: str) -> None:
        self._entries = iter([_Entry(path, name) for name in _list(path)])

    def __next__(self) -> _Entry:
        return next(self._entries)

    def __enter__(self) -> Self:
        return self

    def close(self, *_: object) -> None:
        pass

    __exit__ = close
