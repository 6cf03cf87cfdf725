"""Permission bits, which WASI lacks. They come from the host, which knows files only by path."""

import builtins
import errno
import gc
import genericpath
import io
import os
import stat
from collections.abc import Callable
from types import GenericAlias, SimpleNamespace
from typing import Any, Self

from wit_world.imports import modes as host  # type: ignore[import-not-found]

USUAL_MASK = 0o022

_wasi = SimpleNamespace(**vars(os))
_open: Callable[..., Any] = io.open
_opened: dict[int, str] = {}
_mask = USUAL_MASK
# The host cannot be asked while the component is built.
_has_host = False


class UnsupportedMode(OSError, NotImplementedError):
    """`shutil` goes on copying after this kind of error."""


def complete_os() -> None:
    added: dict[str, Callable[..., Any]] = {
        "access": _access,
        "chmod": _chmod,
        "fchmod": _chmod,
        "fstat": _stat,
        "lstat": lambda path, *, dir_fd=None: _stat(path, dir_fd=dir_fd, follow_symlinks=False),
        "open": _open_descriptor,
        "scandir": _Entries,
        "stat": _stat,
        "umask": _umask,
    }
    for able in os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks:
        able.update([added[name] for name in added if getattr(os, name, None) in able])
    vars(os).update(added, DirEntry=DirEntry)
    vars(os.path)["samefile"] = _samefile
    # `os.path.exists` and its like need no modes.
    vars(genericpath)["os"] = _wasi


def start() -> None:
    global _has_host
    _has_host = True


def _place(path: Any, dir_fd: int | None = None) -> str | None:
    """The absolute path of a name or a descriptor, if that is known."""
    if not isinstance(path, int):
        folder = os.getcwd() if dir_fd is None else _place(dir_fd)
        return folder and os.path.join(folder, os.fsdecode(path))

    def is_it(name: Any) -> bool:
        is_there = not isinstance(name, int) and os.path.exists(name)
        return is_there and os.path.samestat(_wasi.stat(name), _wasi.fstat(path))

    if is_it(_opened.get(path, path)):
        return _opened[path]
    files = (it for it in gc.get_objects() if type(it) is io.FileIO and not it.closed)
    return next((_place(it.name) for it in files if it.fileno() == path and is_it(it.name)), None)


def _with_mode(found: Any, path: Any, dir_fd: int | None = None) -> Any:
    place = _place(path, dir_fd) if _has_host else None
    get = host.get if stat.S_ISLNK(found.st_mode) else host.get_followed
    mode = get(place) if place else None
    if mode is None:
        mode = 0o755 if stat.S_ISDIR(found.st_mode) else 0o644
    fields, extras = found.__reduce__()[1]
    return os.stat_result((stat.S_IFMT(found.st_mode) | stat.S_IMODE(mode), *fields[1:]), extras)


def _stat(path: Any, *, dir_fd: int | None = None, follow_symlinks: bool = True) -> Any:
    found = _wasi.stat(path, dir_fd=dir_fd, follow_symlinks=follow_symlinks)
    if follow_symlinks and stat.S_ISDIR(found.st_mode) and not isinstance(path, int):
        # A link to a folder shows its own inode, unless a slash follows it.
        found = _wasi.stat(os.path.join(os.fsdecode(path), ""), dir_fd=dir_fd)
    return _with_mode(found, path, dir_fd)


def _samefile(f1: Any, f2: Any) -> bool:
    return os.path.samestat(_stat(f1), _stat(f2))


def _chmod(path: Any, mode: int, **how: Any) -> None:
    found, mode = _stat(path, **how).st_mode, stat.S_IMODE(mode)
    if stat.S_IMODE(found) == mode:
        return
    place = _place(path, how.get("dir_fd"))
    if place is None:
        raise UnsupportedMode(errno.ENOTSUP, "run_python needs this file's path to set its mode")
    if not stat.S_ISREG(found):
        raise UnsupportedMode(errno.ENOTSUP, "run_python sets the modes of files only", place)
    if not host.set(place, mode & 0o777):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), place)
    if mode > 0o777:
        raise UnsupportedMode(errno.ENOTSUP, "There are no setuid, setgid or sticky bits", place)


def _access(path: Any, mode: int, *, effective_ids: bool = False, **how: Any) -> bool:
    try:
        return bool(_stat(path, **how).st_mode >> 6 & mode == mode)
    except OSError:
        return False


def _open_descriptor(path: Any, flags: int, mode: int = 0o777, *, dir_fd: int | None = None) -> int:
    place = _place(path, dir_fd)
    is_new = flags & os.O_EXCL or flags & os.O_CREAT and place and not os.path.exists(place)
    # Elsewhere `O_RDONLY` is 0, so programs leave it out.
    flags |= 0 if flags & os.O_ACCMODE else os.O_RDONLY
    descriptor: int = _wasi.open(path, flags, mode, dir_fd=dir_fd)
    if place:
        _opened[descriptor] = place
        # The usual mode is left to the user's own mask.
        if is_new and (mode, _mask) != (0o666, USUAL_MASK):
            host.set(place, mode & ~_mask & 0o777)
    return descriptor


def _umask(mask: int, /) -> int:
    global _mask
    before, _mask = _mask, mask & 0o777
    for module in builtins, io:
        vars(module)["open"] = _open if _mask == USUAL_MASK else _open_masked
    return before


def _open_masked(*arguments: Any, opener: Any = None, **options: Any) -> Any:
    opener = opener or (lambda path, flags: _open_descriptor(path, flags, 0o666))
    return _open(*arguments, opener=opener, **options)


class DirEntry:
    """Stands for `os.DirEntry`, whose `stat` cannot be replaced."""

    __slots__ = ("_dir_fd", "_entry", "is_dir", "is_file", "is_symlink", "name", "path")
    __class_getitem__: Any = classmethod(GenericAlias)

    def __init__(self, entry: os.DirEntry[Any], dir_fd: int | None) -> None:
        self._entry, self._dir_fd, self.name, self.path = entry, dir_fd, entry.name, entry.path
        self.is_dir, self.is_file, self.is_symlink = entry.is_dir, entry.is_file, entry.is_symlink

    def stat(self, *, follow_symlinks: bool = True) -> Any:
        found = self._entry.stat(follow_symlinks=follow_symlinks)
        return _with_mode(found, self.path, self._dir_fd)

    def inode(self) -> int:
        return self._entry.inode()

    def is_junction(self) -> bool:
        return False

    def __fspath__(self) -> Any:
        return self.path

    def __repr__(self) -> str:
        return repr(self._entry)


class _Entries:
    def __init__(self, path: Any = None) -> None:
        self._entries = _wasi.scandir(path)
        self._dir_fd = path if isinstance(path, int) else None

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> DirEntry:
        return DirEntry(next(self._entries), self._dir_fd)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._entries.close()
