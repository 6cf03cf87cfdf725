"""`os.path` for a host on Windows: drives, backslashes and any case are taken, as by `ntpath`, but
the separator stays `/`. The C library and the host know `C:/a` as `/C:/a`."""

import importlib
import ntpath
import os
import pathlib
import posix
import posixpath
import re
import sys
import zipimport
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any

from wit_world.imports import names  # type: ignore[import-not-found]

_DRIVE = re.compile(
    r"(?://\?/|/)?(?P<letter>[A-Za-z]:)(?=/|$)|(?://(?:\?/UNC/)?|/UNC/)(?P<share>[^/]+/[^/]+)"
)
_is_host = False


def start() -> None:
    """Gives `os.path` and `Path` a module of their own: `posixpath` is also used for URLs."""
    global _is_host
    _is_host = True
    own = [abspath, expanduser, isabs, join, normcase, normpath, realpath, relpath]
    own += [splitdrive, splitroot]
    paths = ModuleType("os.path")
    vars(paths).update(vars(posixpath), __name__=paths.__name__, altsep="\\", commonpath=commonpath)
    vars(paths).update({it.__name__: it for it in own})
    vars(paths).update(
        {it: vars(ntpath)[it] for it in ("basename", "dirname", "split", "splitext")}
    )
    vars(os).update(path=paths, altsep="\\", chdir=_chdir, getcwd=_getcwd)
    vars(os)["getcwdb"] = lambda: os.fsencode(_getcwd())
    sys.modules["os.path"] = paths
    _adapt_pathlib(paths)
    # The import system has path functions of its own.
    importing = vars(importlib)["_bootstrap_external"]
    vars(importing).update(_path_abspath=abspath, path_separators="/\\")
    vars(zipimport)["alt_path_sep"] = "\\"


def _adapt_pathlib(paths: ModuleType) -> None:
    pure: Any = pathlib.PurePath
    real: Any = pathlib.PosixPath
    pure.parser = real.parser = paths
    # It would make a `PurePosixPath`, which no `Path` equals now.
    pure.__new__ = lambda kind, *_, **__: object.__new__(kind)
    as_uri = real.as_uri
    real.as_uri = lambda path: as_uri(path).replace("file:%5C%5C", "file://", 1)


def adapt_tarfile(tarfile: ModuleType) -> None:
    """It takes only `os.sep` for a separator."""
    describe = tarfile.TarFile.gettarinfo

    def gettarinfo(archive: Any, name: Any = None, arcname: Any = None, fileobj: Any = None) -> Any:
        found = describe(archive, name, arcname, fileobj)
        if _is_host and found:
            found.name = found.name.replace("\\", "/").lstrip("/")
        return found

    tarfile.TarFile.gettarinfo = gettarinfo


def adapt_zipfile(zipfile: ModuleType) -> None:
    """The host would take `out/a/C:/b` for `C:/b`."""
    extract = zipfile.ZipFile._extract_member

    def extract_inside(archive: Any, member: Any, *rest: Any) -> Any:
        name = getattr(member, "filename", member)
        if _is_host and ":" in splitdrive(name)[1]:
            raise ValueError(f"on Windows, a name cannot hold a colon: {name!r}")
        return extract(archive, member, *rest)

    zipfile.ZipFile._extract_member = extract_inside


def _on_text(function: Callable[..., Any]) -> Callable[..., Any]:
    """Lets it take bytes and path objects, and answer bytes with bytes."""

    def call(path: Any, *others: Any, **options: Any) -> Any:
        found = function(os.fsdecode(path), *(it and os.fsdecode(it) for it in others), **options)
        if not isinstance(os.fspath(path), bytes) or isinstance(found, bool):
            return found
        return tuple(map(os.fsencode, found)) if isinstance(found, tuple) else os.fsencode(found)

    call.__name__ = function.__name__
    return call


@_on_text
def splitroot(path: str) -> tuple[str, str, str]:
    found = _DRIVE.match(path.replace("\\", "/"))
    drive, rest = "", path
    if found:
        drive, rest = found["letter"] or rf"\\{found['share']}", path[found.end() :]
    return (drive, rest[0], rest[1:]) if rest.startswith(("/", "\\")) else (drive, "", rest)


@_on_text
def splitdrive(path: str) -> tuple[str, str]:
    drive, root, rest = splitroot(path)
    return drive, root + rest


@_on_text
def isabs(path: str) -> bool:
    return any(splitroot(path)[:2])


@_on_text
def join(path: str, *others: str) -> str:
    for other in others:
        if other.startswith("\\") and not splitdrive(other)[0]:
            path = splitdrive(path)[0] + other
        elif isabs(other) or not path:
            path = other
        else:
            path += other if path.endswith(("/", "\\")) else f"/{other}"
    return path


@_on_text
def expanduser(path: str) -> str:
    return posixpath.expanduser(re.sub(r"^~\\", "~/", path))


@_on_text
def normcase(path: str) -> str:
    return path.replace("\\", "/").lower()


@_on_text
def normpath(path: str) -> str:
    drive, root, rest = splitroot(path)
    start = "/" if drive or root else ""
    return f"{drive}{posixpath.normpath(start + rest.replace(ntpath.sep, '/').lstrip('/'))}"


@_on_text
def abspath(path: str) -> Any:
    return normpath(join(_getcwd(), path))


def _for_library(path: str) -> str:
    """As the host does, it starts anew at each drive."""
    drive, _, rest = splitroot(join(_getcwd(), path))
    whole = (drive.replace("\\\\", "UNC/") + "/" + rest).replace("\\", "/").lstrip("/")
    return re.sub(r"^/(?:.*/)?([A-Za-z]:/)", lambda it: f"/{it[1].upper()}", f"/{whole}")


@_on_text
def realpath(path: str, *, strict: Any = False) -> Any:
    return normpath(_spelled(posixpath.realpath(_for_library(path), strict=strict)))


def _spelled(path: str) -> str:
    folder, name = posixpath.split(path)
    if not name:
        return path
    return str(names.spelled(path) or posixpath.join(_spelled(folder), name))


@_on_text
def relpath(path: str, start: Any = None) -> str:
    if not path:
        raise ValueError("no path specified")
    ends = [abspath(it).rstrip("/").split("/") for it in (path, start or ".")]
    shared = len(posixpath.commonprefix([[name.lower() for name in end] for end in ends]))
    if shared:
        return "/".join([".."] * (len(ends[1]) - shared) + ends[0][shared:]) or "."
    if ends[0][0] and ends[1][0]:
        raise ValueError(f"path is on mount {ends[0][0]!r}, start on mount {ends[1][0]!r}")
    # No relative path leads between a drive and `/tmp`.
    return str(abspath(path))


def commonpath(paths: Iterable[Any]) -> Any:
    return normpath(ntpath.commonpath([normpath(path) for path in paths]))


def _getcwd() -> str:
    return str(normpath(posix.getcwd()))


def _chdir(path: Any) -> None:
    posix.stat(path)
    posix.chdir(_for_library(realpath(os.fsdecode(path))))
