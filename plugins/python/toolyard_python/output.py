"""A program's output, with the middle left out if it is too long for one answer."""

import io
from typing import Any

# Kept free for the notes and for what the host adds.
RESERVE = 2048


class Stream(io.RawIOBase):
    """Keeps the first and the last bytes written to it."""

    def __init__(self, keep: int) -> None:
        self._keep = keep
        self._head = bytearray()
        self._tail = bytearray()
        self.size = 0

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        view = memoryview(data).cast("B")
        self.size += len(view)
        self._head += view[: self._keep - len(self._head)]
        self._tail += view[-self._keep :]
        del self._tail[: -self._keep]
        return len(view)

    def show(self, room: int) -> str:
        """About `room` bytes, ending in a line feed."""
        shown = self._head
        if self.size > room:
            half = room // 2
            note = f"\n[{self.size - 2 * half} bytes left out. To see them, write them to a file"
            note += " and use read_file.]\n"
            shown = shown[:half] + note.encode() + self._tail[len(self._tail) - half :]
        text = shown.decode(errors="replace")
        return text if text.endswith("\n") or not text else text + "\n"


class Transcript:
    def __init__(self, limit: int) -> None:
        self._budget = limit - min(RESERVE, limit // 2)
        self._stdout = Stream(self._budget)
        self._stderr = Stream(self._budget)
        self.stdout = _as_text(self._stdout)
        self.stderr = _as_text(self._stderr)

    def add_error(self, text: str) -> None:
        """Works even if the program has closed its streams."""
        self._flush()
        self._stderr.write(text.encode(errors="backslashreplace"))

    def __str__(self) -> str:
        self._flush()
        stdout, stderr = self._stdout, self._stderr
        for_stderr = min(stderr.size, max(self._budget // 4, self._budget - stdout.size))
        text = stdout.show(self._budget - for_stderr)
        return f"{text}[stderr]\n{stderr.show(for_stderr)}" if stderr.size else text

    def _flush(self) -> None:
        flush(self.stdout)
        flush(self.stderr)


def flush(file: io.IOBase) -> None:
    try:
        file.flush()
    except ValueError:
        pass  # It was closed or detached, and flushed then.


def _as_text(stream: Stream) -> "io.TextIOWrapper[io.BufferedWriter]":
    return io.TextIOWrapper(io.BufferedWriter(stream), "utf-8", "backslashreplace")
