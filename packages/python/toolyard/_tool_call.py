"""What a Python tool can do while it runs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from . import _native
from ._settings import PathLike
from ._waiting import wait

if TYPE_CHECKING:
    from ._scope import Scope


class Files:
    """The workspace, through one call's transaction.

    It sees its own changes at once. They land as one change when the tool returns, and are dropped
    if it raises or is refused a write. Relative paths start in the scope's workspace. What cannot
    be done raises the usual `OSError`.
    """

    def __init__(self, native: _native.ToolCall) -> None:
        self._native = native

    def read_bytes(self, path: PathLike) -> bytes:
        return wait(self._native.read(path))

    def read_text(self, path: PathLike, encoding: str = "utf-8") -> str:
        """Line ends stay as they are."""
        return self.read_bytes(path).decode(encoding)

    def write_bytes(self, path: PathLike, data: bytes) -> None:
        """Makes or replaces a file, and makes the folders that lead to it."""
        wait(self._native.write(path, data))

    def write_text(self, path: PathLike, text: str, encoding: str = "utf-8") -> None:
        self.write_bytes(path, text.encode(encoding))

    def remove(self, path: PathLike) -> None:
        """Deletes a file, a link or an empty folder."""
        wait(self._native.remove(path))

    def rename(self, source: PathLike, target: PathLike) -> None:
        wait(self._native.rename(source, target))

    def list(self, folder: PathLike = ".") -> Sequence[str]:
        """Its names, sorted and without the hidden ones. A folder's name ends in `/`."""
        return wait(self._native.list(folder))


class ToolCall:
    """The running call. A tool gets it in a parameter with this type, which the model never sees."""

    scope: "Scope"
    """The caller's, in which the tool can call other tools. In a dry run, those are dry too."""
    files: Files

    def __init__(self, scope: "Scope", native: _native.ToolCall, question: _native.Question):
        self.scope = scope
        self.files = Files(native)
        self._native = native
        self._question = question

    @property
    def cancelled(self) -> bool:
        """Whether nobody waits any more. Nothing can stop a plain function, so a long one should ask."""
        return self._question.is_withdrawn

    def progress(self, done: float, total: float | None = None, message: str | None = None) -> None:
        self._native.progress(done, total, message)

    def attach_image(self, data: bytes, mime_type: str) -> None:
        """Adds an image file to the answer, after the text."""
        self._native.attach_image(data, mime_type)
