"""The entry point of a plugin that starts from WIT. Its app.py is imported here, in the build."""

import importlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from . import packages, system


class _Exports:
    """One of app.py's classes, with each call prepared."""

    def __init__(self, target: object) -> None:
        self._target = target

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            system.start()
            return getattr(self._target, name)(*arguments)

        return call


def __getattr__(name: str) -> Callable[[], _Exports]:
    """componentize-py asks for a class for each exported interface."""
    if name.startswith("__"):
        raise AttributeError(name)
    own = getattr(_app, name)
    return lambda: _Exports(own())


def _modules(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if packages.is_test(path.name):
            continue
        if path.suffix == ".py":
            yield path
        elif (path / "__init__.py").is_file():
            yield from _modules(path)


system.adapt()
_app = importlib.import_module("app")
_project = Path(_app.__file__ or "").parent
system.carry(
    [str(path.relative_to(_project)) for path in _modules(_project)]
    + [
        it
        for p in packages.needed(packages.installed(), _project, [*sys.modules])
        for it in p.files
    ]
)
