"""Where something stands in the author's source."""

import ast
import functools
import inspect
import os
from pathlib import Path
from typing import Any


class Mistake(Exception):
    def __init__(self, place: str, problem: object) -> None:
        super().__init__(f"{place}: {problem}")


def place(file: str | Path, line: int | None) -> str:
    path = Path(file)
    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    return f"{shown}:{line or 1}"


@functools.cache
def parse(file: Path) -> ast.Module:
    return ast.parse(file.read_bytes(), os.fspath(file))


def definition(owner: Any) -> tuple[Path, ast.AST] | None:
    """The statement that defines a function or a class."""
    owner = inspect.unwrap(owner)
    try:
        file = Path(inspect.getfile(owner))
        nodes = list(ast.walk(parse(file)))
    except (TypeError, OSError):
        return None
    first = owner.__code__.co_firstlineno if inspect.isfunction(owner) else None
    for node in nodes:
        if isinstance(node, ast.ClassDef) and not first and node.name == owner.__name__:
            return file, node
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and first in [
            node.lineno,
            *(it.lineno for it in node.decorator_list),
        ]:
            return file, node
    return None


def place_of(owner: Any, member: str = "") -> str:
    """That of a function or a class, or of its parameter, its `return` or its field."""
    if not (found := definition(owner)):
        return f"`{getattr(owner, '__name__', owner)}`"
    file, node = found
    lines = {}
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        lines["return"] = (node.returns or node).lineno
        lines |= {it.arg: it.lineno for it in ast.walk(node.args) if isinstance(it, ast.arg)}
    elif isinstance(node, ast.ClassDef):
        fields = (it for it in node.body if isinstance(it, ast.AnnAssign))
        lines |= {ast.unparse(it.target): it.lineno for it in fields}
    return place(file, lines.get(member, getattr(node, "lineno", None)))
