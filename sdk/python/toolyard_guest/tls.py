"""Stands in for `ssl`, with as much as HTTP clients use.

The host makes the connection and always checks the certificate, so the settings have no effect.
"""

import enum
from typing import Any, NoReturn

# urllib3 refuses to load without these.
OPENSSL_VERSION = "OpenSSL 3.0.0 (a stand-in: toolyard makes the connections)"
OPENSSL_VERSION_INFO = (3, 0, 0, 0, 0)
OPENSSL_VERSION_NUMBER = 0x30000000
HAS_SNI = HAS_ALPN = HAS_NEVER_CHECK_COMMON_NAME = True

PROTOCOL_TLS = PROTOCOL_SSLv23 = 2
PROTOCOL_TLS_CLIENT = 16
OP_ALL = OP_NO_SSLv2 = OP_NO_SSLv3 = OP_NO_COMPRESSION = OP_NO_TICKET = 0
VERIFY_X509_PARTIAL_CHAIN = VERIFY_X509_STRICT = 0

Purpose = enum.Enum("Purpose", "SERVER_AUTH CLIENT_AUTH")
TLSVersion = enum.IntEnum(
    "TLSVersion", "MINIMUM_SUPPORTED TLSv1 TLSv1_1 TLSv1_2 TLSv1_3 MAXIMUM_SUPPORTED"
)
VerifyMode = enum.IntEnum("VerifyMode", "CERT_NONE CERT_OPTIONAL CERT_REQUIRED", start=0)
CERT_NONE, CERT_OPTIONAL, CERT_REQUIRED = VerifyMode


class SSLError(OSError): ...


class SSLCertVerificationError(SSLError, ValueError): ...


class SSLEOFError(SSLError): ...


class SSLSyscallError(SSLError): ...


class SSLWantReadError(SSLError): ...


class SSLWantWriteError(SSLError): ...


class SSLSocket: ...


class SSLObject: ...


class MemoryBIO: ...


CertificateError = SSLCertVerificationError


class SSLContext:
    check_hostname = True
    verify_mode = CERT_REQUIRED
    options = verify_flags = 0
    post_handshake_auth = None

    def __init__(self, *_: Any, **__: Any) -> None:
        pass

    def _ignore(self, *_: Any, **__: Any) -> None:
        pass

    load_default_certs = load_verify_locations = set_default_verify_paths = _ignore
    set_alpn_protocols = set_ciphers = _ignore

    def load_cert_chain(self, *_: Any, **__: Any) -> NoReturn:
        raise SSLError("a plugin cannot send a client certificate")

    def wrap_socket(self, sock: Any, *_: Any, **__: Any) -> Any:
        sock.scheme = "https"
        return sock


create_default_context = _create_default_https_context = _create_unverified_context = SSLContext
