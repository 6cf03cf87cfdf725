"""SQLite databases in WAL mode, which the interpreter's SQLite is built without.

Such a database is opened as a temporary copy in the ordinary mode, with its log applied. If the
copy has changed when it is closed, it is written back, in WAL mode again.
"""

import os
import shutil
import struct
from collections.abc import Iterator
from types import ModuleType
from typing import Any, BinaryIO

# Places in a database's header.
MODE_AT = 18
CHANGES = slice(24, 28)
WAL, ORDINARY = b"\2\2", b"\1\1"

LOG_HEADER = 32
FRAME_HEADER = 24

_copies: dict[str, "_Copy"] = {}


def finish() -> None:
    """Closes what the program left open."""
    for copy in list(_copies.values()):
        for connection in list(copy.connections):
            connection.close()


def adapt_sqlite(dbapi: ModuleType) -> None:
    open_plainly = dbapi.connect

    def connect(database: Any, *args: Any, **options: Any) -> Any:
        path, wants_to_write = _read_name(os.fsdecode(database), options.get("uri", False))
        if path in ("", ":memory:") or not _header(path)[MODE_AT:].startswith(WAL):
            return open_plainly(database, *args, **options)
        path = os.path.realpath(path)
        copy = _copies.get(path) or _copies.setdefault(path, _Copy(path))

        class Connection(options.get("factory", dbapi.Connection)):  # type: ignore[misc]
            def close(self) -> None:
                super().close()
                copy.release(self)

        from urllib.parse import quote

        mode = "rw" if wants_to_write and not copy.has_log else "ro"
        options |= {"factory": Connection, "uri": True}
        connection = open_plainly(f"file:{quote(copy.path)}?mode={mode}", *args, **options)
        copy.connections.append(connection)
        return connection

    vars(dbapi)["connect"] = connect


def is_read_only_for_its_log() -> bool:
    return any(copy.has_log for copy in _copies.values())


def _read_name(name: str, is_uri: bool) -> tuple[str, bool]:
    """The file's path, and whether it may be written."""
    if not (is_uri and name.startswith("file:")):
        return name, True
    from urllib.parse import parse_qsl, unquote, urlsplit

    parts = urlsplit(name)
    query = dict(parse_qsl(parts.query))
    path = "" if query.get("mode") == "memory" else unquote(parts.path)
    return path, query.get("mode") != "ro" and query.get("immutable") != "1"


def _header(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            header = file.read(100)
    except OSError:
        return b""
    return header if header.startswith(b"SQLite format 3\0") else b""


class _Copy:
    def __init__(self, original: str) -> None:
        import tempfile

        self._original = original
        self.path = os.path.join(tempfile.mkdtemp(), "copy.db")
        self.connections: list[Any] = []
        log = f"{original}-wal"
        # A program that has the database open would not notice a write, and would later undo it.
        self.has_log = os.path.exists(log) and os.path.getsize(log) > 0
        shutil.copyfile(original, self.path)
        with open(self.path, "r+b") as file:
            if self.has_log:
                with open(log, "rb") as frames:
                    _apply_log(frames, file)
            _set_mode(file, ORDINARY)
        self._changes = _header(self.path)[CHANGES]

    def release(self, connection: Any) -> None:
        if connection not in self.connections:
            return
        self.connections.remove(connection)
        changes = _header(self.path)[CHANGES]
        is_settled = not any(other.in_transaction for other in self.connections)
        if changes != self._changes and is_settled:
            # Not created anew: the program may have deleted it, or moved it.
            with open(self._original, "r+b") as file, open(self.path, "rb") as changed:
                shutil.copyfileobj(changed, file)
                file.truncate()
                _set_mode(file, WAL)
            self._changes = changes
        if not self.connections:
            del _copies[self._original]
            shutil.rmtree(os.path.dirname(self.path))


def _set_mode(database: BinaryIO, mode: bytes) -> None:
    database.seek(MODE_AT)
    database.write(mode)


def _apply_log(log: BinaryIO, database: BinaryIO) -> None:
    """Writes the pages of each transaction that the log holds whole."""
    pending: dict[int, bytes] = {}
    for number, pages_after_commit, page in _frames(log):
        pending[number] = page
        if pages_after_commit:
            for at, contents in pending.items():
                database.seek((at - 1) * len(contents))
                database.write(contents)
            database.truncate(pages_after_commit * len(page))
            pending.clear()


def _frames(log: BinaryIO) -> Iterator[tuple[int, int, bytes]]:
    """Up to the first frame that is torn, or is left from an earlier use of the log."""
    header = log.read(LOG_HEADER)
    if len(header) < LOG_HEADER or header[:3] != b"\x37\x7f\x06":
        return
    order = ">II" if header[3] & 1 else "<II"
    size, salt = int.from_bytes(header[8:12]), header[16:24]
    sums = _checksum(header[:24], order, (0, 0))
    if sums != struct.unpack(">II", header[24:]):
        return
    while len(frame := log.read(FRAME_HEADER + size)) == FRAME_HEADER + size:
        number, pages_after_commit, own_salt, *stated = struct.unpack_from(">II8sII", frame)
        sums = _checksum(frame[:8] + frame[FRAME_HEADER:], order, sums)
        if own_salt != salt or list(sums) != stated:
            return
        yield number, pages_after_commit, frame[FRAME_HEADER:]


def _checksum(data: bytes, order: str, sums: tuple[int, int]) -> tuple[int, int]:
    first, second = sums
    for even, odd in struct.iter_unpack(order, data):
        first = (first + even + second) & 0xFFFFFFFF
        second = (second + odd + first) & 0xFFFFFFFF
    return first, second
