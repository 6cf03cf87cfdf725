"""What `hashlib` takes from OpenSSL, which the interpreter lacks."""

import hashlib
from types import ModuleType


def pbkdf2_hmac(
    hash_name: str, password: bytes, salt: bytes, iterations: int, dklen: int | None = None
) -> bytes:
    """As in RFC 8018."""
    inner, outer = hashlib.new(hash_name), hashlib.new(hash_name)
    password, salt = bytes(memoryview(password)), bytes(memoryview(salt))
    if iterations < 1:
        raise ValueError("iteration value must be greater than 0.")
    if dklen is None:
        dklen = inner.digest_size
    if dklen < 1:
        raise ValueError("key length must be greater than 0.")
    if len(password) > inner.block_size:
        password = hashlib.new(hash_name, password).digest()
    for keyed, pad in (inner, 0x36), (outer, 0x5C):
        keyed.update(bytes(byte ^ pad for byte in password.ljust(inner.block_size, b"\0")))

    key = b""
    while len(key) < dklen:
        message, block = salt + (len(key) // inner.digest_size + 1).to_bytes(4), 0
        for _ in range(iterations):
            first, second = inner.copy(), outer.copy()
            first.update(message)
            second.update(first.digest())
            message = second.digest()
            block ^= int.from_bytes(message)
        key += block.to_bytes(inner.digest_size)
    return key[:dklen]


def adapt_hashlib(module: ModuleType) -> None:
    vars(module)["pbkdf2_hmac"] = pbkdf2_hmac
