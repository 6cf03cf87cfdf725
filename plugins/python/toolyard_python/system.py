"""What programs ask of an operating system, and WASI has not: an answer, or a clear error."""

import errno
import os
import shutil
import sys
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn

USER = "user"
USER_ID = 1000

NO_PROCESSES = "run_python cannot start processes. Use Python itself, or another tool"
NO_NETWORK = "run_python has no network. fetch_url reads web pages"
NO_DISKS = "run_python cannot measure disks. get_system_stats shows their use"


def _unsupported(message: str) -> Callable[..., NoReturn]:
    def fail(*_: Any, **__: Any) -> NoReturn:
        raise OSError(errno.ENOTSUP, message)

    return fail


def complete_os() -> None:
    added: dict[str, Any] = {
        "chdir": _to_real_path(os.chdir),
        "getlogin": lambda: USER,
        "getppid": lambda: 1,
        "times": lambda: os.times_result((time.process_time(), 0.0, 0.0, 0.0, time.monotonic())),
        # The host would fail the whole call, even if the program went on to copy the file.
        "link": _unsupported("Hard links are not supported. Copy the file instead"),
        "rename": _moving_folders(os.rename),
        "replace": _moving_folders(os.replace),
        "write": _with_standard_streams(os.write),
    }
    added |= dict.fromkeys(["getuid", "geteuid", "getgid", "getegid"], lambda: USER_ID)
    added |= dict.fromkeys(["system", "execv", "execve"], _unsupported(NO_PROCESSES))
    vars(os).update(added)


def start() -> None:
    """Sets what differs from call to call."""
    os.environ.setdefault("USER", USER)
    # If the real home folder is out of reach, a write to `~` must be refused, not kept for a moment.
    os.environ.setdefault("HOME", os.environ.get("TOOLYARD_USER_HOME", f"/home/{USER}"))
    # The interpreter's own count began when it was built.
    began = time.monotonic_ns()
    vars(time).update(
        process_time_ns=lambda: time.monotonic_ns() - began,
        process_time=lambda: (time.monotonic_ns() - began) / 1e9,
    )


def adapt_subprocess(subprocess: ModuleType) -> None:
    subprocess.Popen.__init__ = _unsupported(NO_PROCESSES)


def adapt_shutil(module: ModuleType) -> None:
    vars(module).update(disk_usage=_unsupported(NO_DISKS), _destinsrc=_is_inside)


def _is_inside(src: Any, dst: Any) -> bool:
    """`shutil.move` compares the texts. Where case is ignored, it would copy a folder into itself
    and then delete both."""
    folder, path = (os.path.join(os.path.abspath(os.fsdecode(it)), "") for it in (src, dst))
    start = path[: len(folder)]
    is_alike = start.lower() == folder.lower() and os.path.exists(start)
    return is_alike and os.path.samefile(start, folder)


def adapt_socket(socket: ModuleType) -> None:
    socket.socket.__init__ = _unsupported(NO_NETWORK)
    lookups = ["getaddrinfo", "gethostbyname"]
    vars(socket).update(dict.fromkeys(lookups, _unsupported(NO_NETWORK)))


def adapt_urllib(request: ModuleType) -> None:
    """Without `ssl`, the error would be that `https` is an unknown kind of URL."""
    request.HTTPHandler.https_open = _unsupported(NO_NETWORK)


def adapt_metadata(metadata: ModuleType) -> None:
    """The library's own folder is not on the disk, and a look for packages there is refused."""
    children, library = metadata.FastPath.children, metadata.__path__[0].rsplit("/", 2)[0]
    metadata.FastPath.children = lambda folder: [] if folder.root == library else children(folder)


def _to_real_path(chdir: Callable[[Any], None]) -> Callable[[Any], None]:
    """WASI would keep `..` and links in the working folder's name."""

    def enter(path: Any) -> None:
        chdir(path)
        chdir(os.path.realpath(os.getcwd()))

    return enter


def _moving_folders(rename: Callable[..., None]) -> Callable[..., None]:
    """`/tmp` is a disk of its own, which only files can be renamed to and from."""

    def move(src: Any, dst: Any, **folders: int | None) -> None:
        try:
            rename(src, dst, **folders)
        except OSError as error:
            if error.errno != errno.EXDEV or folders or os.path.islink(src):
                raise
            shutil.copytree(src, dst, symlinks=True, dirs_exist_ok=True)
            shutil.rmtree(src)

    return move


def _with_standard_streams(write: Callable[[int, Any], int]) -> Callable[[int, Any], int]:
    def write_anywhere(descriptor: int, data: Any, /) -> int:
        stream = {1: sys.__stdout__, 2: sys.__stderr__}.get(descriptor)
        if stream is None:
            return write(descriptor, data)
        stream.flush()
        stream.buffer.write(data)
        return memoryview(data).nbytes

    return write_anywhere
