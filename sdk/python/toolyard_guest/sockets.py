"""A socket that takes one HTTP/1.1 request, and has the host send it.

Python's HTTP clients all end in a socket, so this one stand-in serves them all.
"""

import errno
import http
import io
import re
import socket
from collections.abc import Iterator
from typing import Any, NoReturn, Self

from . import wasi_http

ONLY_HTTP = "A plugin's only network is HTTP, through a client that is not async"
# They describe one connection, which is the host's.
CONNECTION_HEADERS = re.compile(
    "host|connection|keep-alive|proxy-.*|te|transfer-encoding|upgrade|http2-settings|expect"
)


def adapt() -> None:
    def addresses(host: str, port: int, *_: Any, **__: Any) -> list[Any]:
        """The host looks the name up, once it has judged it."""
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (host, port))]

    vars(socket).update(socket=Socket, getaddrinfo=addresses, gethostbyname=_refuse)
    for name, value in ("IPPROTO_TCP", 6), ("TCP_NODELAY", 1):
        vars(socket).setdefault(name, value)

    # Only now, so that it finds the stand-ins.
    from urllib.error import URLError
    from urllib.request import AbstractHTTPHandler

    open_url = AbstractHTTPHandler.do_open

    def do_open(*arguments: Any, **options: Any) -> Any:
        """A connection fails only at the first read, where urllib would let the bare error out."""
        try:
            return open_url(*arguments, **options)
        except (URLError, TimeoutError):
            raise
        except OSError as error:
            raise URLError(error) from None

    AbstractHTTPHandler.do_open = do_open  # type: ignore[method-assign]


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise OSError(errno.ENOTSUP, ONLY_HTTP)


class Socket:
    def __init__(self, *_: Any, **__: Any) -> None:
        self.scheme = "http"
        self._address = ("", 0)
        self._timeout = socket.getdefaulttimeout()
        self._sent = io.BytesIO()
        self._response: Iterator[bytes] | None = None
        self._unread = b""

    def connect(self, address: tuple[str, int]) -> None:
        self._address = address[:2]

    def getpeername(self) -> tuple[str, int]:
        return self._address

    def settimeout(self, seconds: float | None) -> None:
        self._timeout = seconds

    def gettimeout(self) -> float | None:
        return self._timeout

    def send(self, data: bytes, flags: int = 0) -> int:
        return self._sent.write(data)

    sendall = send

    def recv(self, count: int, flags: int = 0) -> bytes:
        # A client reads once it has sent all of its request.
        self._response = self._response or self._exchange()
        self._unread = self._unread or next(self._response, b"")
        data, self._unread = self._unread[:count], self._unread[count:]
        return data

    def makefile(self, mode: str = "rb", *_: Any, **__: Any) -> io.BufferedReader:
        return io.BufferedReader(_Reader(self))

    def close(self, *_: object) -> None:
        """A file that was made from it can still be read."""

    def __enter__(self) -> Self:
        return self

    __exit__ = setsockopt = shutdown = close
    bind = listen = accept = sendto = setblocking = _refuse

    def _exchange(self) -> Iterator[bytes]:
        method, target, headers, body = _parse(self._sent.getvalue())
        host, port = self._address
        authority = f"[{host}]" if ":" in host else host
        if port != {"http": 80, "https": 443}[self.scheme]:
            authority += f":{port}"
        request = wasi_http.Request(method, self.scheme, authority, target, headers, body)
        with wasi_http.send(request, self._timeout) as (status, headers, chunks):
            reason = next((it.phrase for it in http.HTTPStatus if it == status), "")
            lines = [f"HTTP/1.1 {status} {reason}".encode(), b"connection: close"]
            lines += [name.encode() + b": " + value for name, value in headers]
            yield b"\r\n".join([*lines, b"", b""])
            yield from chunks


class _Reader(io.RawIOBase):
    def __init__(self, source: Socket) -> None:
        self._source = source

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._source.recv(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def _parse(sent: bytes) -> tuple[str, str, wasi_http.Headers, bytes]:
    head, _, body = sent.partition(b"\r\n\r\n")
    first, *lines = head.split(b"\r\n")
    start = re.fullmatch(r"(\S+) (/\S*) HTTP/1\.[01]", first.decode("latin-1"))
    if not start:
        _refuse()
    pairs = (line.partition(b":") for line in lines)
    headers = [(name.decode().lower(), value.strip()) for name, _, value in pairs]
    if ("transfer-encoding", b"chunked") in headers:
        body = b"".join(_chunks(io.BytesIO(body)))
        headers.append(("content-length", b"%d" % len(body)))
    return (
        start[1],
        start[2],
        [it for it in headers if not CONNECTION_HEADERS.fullmatch(it[0])],
        body,
    )


def _chunks(body: io.BytesIO) -> Iterator[bytes]:
    while size := int(body.readline(), 16):
        yield body.read(size)
        body.readline()
