"""One request through `wasi:http`."""

import contextlib
import errno
import importlib
import pkgutil
import socket
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from componentize_py_types import Err  # type: ignore[import-not-found]

from .tls import SSLCertVerificationError

Headers = list[tuple[str, bytes]]

MOST_WRITTEN = 4096
MOST_READ = 1 << 16


def _bindings() -> tuple[Any, Any]:
    """Their names depend on what else the plugin's world imports."""
    imports = importlib.import_module("wit_world.imports")
    names = (module.name for module in pkgutil.iter_modules(imports.__path__))
    name = next(name for name in names if "outgoing_handler" in name)
    handler = importlib.import_module(f"wit_world.imports.{name}")
    return handler, next(it for it in vars(handler).values() if hasattr(it, "OutgoingRequest"))


_handler, _types = _bindings()
# The handles of responses that are still open. If only an abandoned response held them, the cycle
# collector would drop them in any order.
_open: set[contextlib.ExitStack] = set()


@dataclass
class Request:
    method: str
    scheme: str
    authority: str
    target: str
    headers: Headers
    body: bytes


@contextlib.contextmanager
def send(request: Request, timeout: float | None) -> Iterator[tuple[int, Headers, Iterator[bytes]]]:
    """Gives the response's status, its headers and the chunks of its body."""
    # The host traps unless each handle is dropped before the one that it came from.
    try:
        with _start(request, timeout) as pending:
            with pending.subscribe() as ready:
                ready.block()
            outcome = pending.get().value
    except Err as error:
        raise _failure(error.value, request) from None
    if isinstance(outcome, Err):
        raise _failure(outcome.value, request)
    with contextlib.ExitStack() as handles:
        _open.add(handles)
        handles.callback(_open.remove, handles)
        response = handles.enter_context(outcome.value)
        with response.headers() as fields:
            headers = fields.entries()
        body = handles.enter_context(response.consume())
        yield response.status(), headers, _read(handles.enter_context(body.stream()), request)


def _start(request: Request, timeout: float | None) -> Any:
    outgoing = _types.OutgoingRequest(_types.Fields.from_list(request.headers))
    outgoing.set_method(_types.Method_Other(request.method))
    outgoing.set_scheme(getattr(_types, f"Scheme_{request.scheme.title()}")())
    outgoing.set_authority(request.authority)
    outgoing.set_path_with_query(request.target)
    options = _types.RequestOptions()
    if timeout:
        for wait in "connect", "first_byte", "between_bytes":
            getattr(options, f"set_{wait}_timeout")(int(timeout * 1e9))
    body = outgoing.body()
    pending = _handler.handle(outgoing, options)
    # If the host stops taking the body, the response says why.
    with contextlib.suppress(Err):
        with body.write() as stream:
            for start in range(0, len(request.body), MOST_WRITTEN):
                stream.blocking_write_and_flush(request.body[start : start + MOST_WRITTEN])
        _types.OutgoingBody.finish(body, None)
    return pending


def _read(stream: Any, request: Request) -> Iterator[bytes]:
    try:
        while True:
            if chunk := stream.blocking_read(MOST_READ):
                yield chunk
    except Err as end:
        if cause := getattr(end.value, "value", None):
            raise _failure(_types.http_error_code(cause), request) from None


def _failure(code: Any, request: Request) -> OSError:
    """The exception that a real socket would raise, since clients tell them apart."""
    name, host = type(code).__name__.removeprefix("ErrorCode_"), request.authority
    if name == "HttpRequestDenied":
        return PermissionError(f"toolyard refused the request to {host}")
    if name == "ConnectionRefused":
        return ConnectionRefusedError(errno.ECONNREFUSED, f"{host} refused the connection")
    if name == "DnsError":
        return socket.gaierror(f"{host} was not found")
    if name == "TlsCertificateError":
        return SSLCertVerificationError(f"the certificate of {host} is not trusted")
    if name.endswith("Timeout"):
        return TimeoutError("timed out")
    cause = "it is not valid" if code is None else getattr(code, "value", None) or name
    return OSError(f"the request to {host} failed: {cause}")
