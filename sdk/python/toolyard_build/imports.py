"""Follows a project's imports, to find its own files and the packages that it uses."""

import ast
import importlib.util
import re
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from toolyard_guest.packages import is_test

from .places import Mistake, parse, place

# The parts of the standard library that the plugin's interpreter lacks.
LACKING = """
    bz2 ctypes curses ensurepip fcntl grp idlelib lzma mmap msvcrt multiprocessing pty pwd readline
    resource syslog termios tkinter tty turtle venv winreg winsound
"""


@dataclass
class Import:
    module: str
    # After `from module import`. Some may be modules.
    names: list[str]
    place: str
    # Whether the code is ready for it to fail.
    is_optional: bool


class WithoutC:
    """Hides packages' compiled modules, as they are hidden in a plugin, so that fallbacks run."""

    def __init__(self) -> None:
        self.hidden: list[str] = []

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path)
        if not spec or not isinstance(spec.loader, ExtensionFileLoader) or _is_standard(name):
            return None
        file = Path(spec.loader.path)
        source = file.with_name(file.name.partition(".")[0] + ".py")
        if source.is_file():
            return importlib.util.spec_from_file_location(name, source)
        self.hidden.append(name)
        raise ModuleNotFoundError(
            f"`{name}` is compiled code, which a plugin cannot run", name=name
        )


def _is_standard(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names


class Project:
    def __init__(self, folder: Path, installed: set[str]) -> None:
        """`installed` are the top-level modules of the installed packages."""
        self._folder, self._installed, self._seen = folder, installed, {"toolyard_sdk"}
        # By their paths in the plugin.
        self.files = {file.relative_to(folder).as_posix(): file for file in _below(folder / "data")}
        self.imports: list[Import] = []
        self._follow(Import("app", [], "app.py", False))

    def _follow(self, it: Import) -> None:
        top = it.module.partition(".")[0]
        is_here = (self._folder / f"{top}.py").is_file() or (
            self._folder / top / "__init__.py"
        ).is_file()
        if _is_standard(top):
            if is_here:
                raise Mistake(it.place, f"the standard library has a `{top}` too: rename your own")
            if top in LACKING.split() and not it.is_optional:
                raise Mistake(it.place, f"a plugin's Python has no `{top}`")
        elif top in self._seen:
            pass
        elif (top in self._installed and not is_here) or not (spec := _find(top)):
            self.imports.append(it)
        else:
            self._seen.add(top)
            for path in map(Path, spec.submodule_search_locations or [spec.origin or ""]):
                for file in _below(path):
                    self._add(file.relative_to(path.parent).as_posix(), file, it)

    def _add(self, name: str, file: Path, cause: Import) -> None:
        self.files[name] = file
        if file.suffix == ".py":
            for it in _imports(parse(file), file, cause.is_optional):
                self._follow(it)


def _find(top: str) -> ModuleSpec | None:
    try:
        spec = importlib.util.find_spec(top)
    except (ImportError, ValueError):
        return None
    is_library = spec and Path(spec.origin or "").parent == Path(sysconfig.get_path("stdlib"))
    return None if is_library else spec


def _below(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.is_dir():
        for child in sorted(path.iterdir()):
            if not (child.name.startswith((".", "__pycache__")) or is_test(child.name)):
                yield from _below(child)


def _imports(node: ast.AST, file: Path, is_optional: bool) -> Iterator[Import]:
    """Those inside functions too. A relative one stays in a package that is carried whole."""
    children = list(ast.iter_child_nodes(node))
    match node:
        case ast.Import(names):
            yield from (Import(it.name, [], place(file, it.lineno), is_optional) for it in names)
        case ast.ImportFrom(str(module), names, 0):
            yield Import(module, [it.name for it in names], place(file, node.lineno), is_optional)
        case ast.If(test) if re.fullmatch(
            r"(\w+\.)?TYPE_CHECKING|__name__ == '__main__'", ast.unparse(test)
        ):
            children = list(node.orelse)
        case ast.If(test):
            is_optional |= bool(re.search(r"sys\.version|platform|os\.name", ast.unparse(test)))
        case ast.Try(handlers=guards) | ast.With(items=guards):
            caught = (getattr(it, "type", it) or ast.Name("ImportError") for it in guards)
            is_optional |= any(
                re.search("ImportError|ModuleNotFoundError", ast.unparse(it)) for it in caught
            )
    for child in children:
        yield from _imports(child, file, is_optional)
