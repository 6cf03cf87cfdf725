"""Descriptions, from docstrings."""

import ast
import inspect
import itertools
import re
import textwrap
from typing import Any

from .places import definition

HEADING = re.compile(r"(Args|Arguments|Parameters|Keyword Args|Attributes):")
ENTRY = re.compile(r"(\w+)(?: \(.*?\))?:(.*)")
OWN_ENTRY = re.compile(r"- `([\w-]+)`:(.*)")
SPHINX_ENTRY = re.compile(r":param (?:[^:]* )?(\w+):(.*)")
NUMPY_SECTION = re.compile(
    r"^(Parameters|Attributes)\n-{3,}\n(.*?)(?=^[^\n]+\n-{3,}$|\Z)", re.MULTILINE | re.DOTALL
)


def _as_google(section: re.Match[str]) -> str:
    """NumPy's `name : type` with the text below it, as `name:` under a heading."""
    entries = re.sub(r"(?m)^(\w+)( *:.*)?$", r"\1:", section[2])
    return f"{section[1]}:\n{textwrap.indent(entries, '    ')}"


def split(docstring: str | None, names: set[str]) -> tuple[str, dict[str, str]]:
    """The text, and what it says of each of `names`, which is taken out of the text."""
    text: list[str] = []
    described: dict[str, str] = {}
    in_code = in_section = False
    current, depth = None, 0
    for line in NUMPY_SECTION.sub(_as_google, inspect.cleandoc(docstring or "")).splitlines():
        words, indent = line.strip(), len(line) - len(line.lstrip())
        in_code ^= words.startswith("```")
        in_section = in_section and (indent > 0 or not words)
        entry = (ENTRY if in_section else SPHINX_ENTRY).fullmatch(words) or OWN_ENTRY.match(words)
        if in_code:
            text.append(line)
        elif current and words and indent > depth:
            described[current] = f"{described[current]} {words}".strip()
        elif entry and (name := entry[1].replace("-", "_")) in names:
            current, depth, described[name] = name, indent, entry[2].strip()
        elif HEADING.fullmatch(line):
            current, in_section = None, True
        else:
            current = None
            text.append(line)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(text)).strip(), described


def of_members(owner: Any, names: set[str]) -> dict[str, str]:
    """From a class's docstring, and from the string below each field or case."""
    described: dict[str, str] = {}
    for kind in reversed(owner.__mro__):
        if kind.__module__ != "enum" and (found := definition(kind)):
            assert isinstance(found[1], ast.ClassDef)
            described |= split(ast.get_docstring(found[1]), names)[1]
            for statement, below in itertools.pairwise(found[1].body):
                match statement, below:
                    case (
                        ast.AnnAssign(target=ast.Name(name)) | ast.Assign([ast.Name(name)]),
                        ast.Expr(ast.Constant(str(text))),
                    ):
                        described[name] = inspect.cleandoc(text)
    return described
