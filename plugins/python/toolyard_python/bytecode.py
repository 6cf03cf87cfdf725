"""Compiles a library module to as few bytes as will do."""

import marshal
from pathlib import Path
from types import CodeType

# The first byte of an entry in a code object's table of locations, less the entry's length.
LINE_ONLY = 0x80 | 13 << 3
NO_LOCATION = 0x80 | 15 << 3
MAX_LENGTH = 8


def compile_small(path: Path) -> bytes:
    """Leaves out docstrings, and the columns that only serve to underline source."""
    code = compile(path.read_bytes(), path, "exec", dont_inherit=True, optimize=2)
    return marshal.dumps(_without_columns(code))


def _without_columns(code: CodeType) -> CodeType:
    table = bytearray()
    previous = code.co_firstlineno
    for start, end, line in code.co_lines():
        for remaining in range((end - start) // 2, 0, -MAX_LENGTH):
            length = min(remaining, MAX_LENGTH) - 1
            if line is None:
                table.append(NO_LOCATION | length)
            else:
                table += bytes([LINE_ONLY | length]) + _signed_varint(line - previous)
                previous = line
    constants = [_without_columns(c) if isinstance(c, CodeType) else c for c in code.co_consts]
    small = code.replace(co_linetable=bytes(table), co_consts=tuple(constants))
    if _lines(small) != _lines(code):
        raise ValueError("this version of Python has another format for locations")
    return small


def _signed_varint(number: int) -> bytes:
    number = abs(number) << 1 | (number < 0)
    digits = bytearray()
    while number >= 64:
        digits.append(64 | number & 63)
        number >>= 6
    return bytes(digits) + bytes([number])


def _lines(code: CodeType) -> list[int | None]:
    return [line for line, _, _, _ in code.co_positions()]
