"""The work itself, free of bindings so that plain Python can test it."""

from pathlib import Path


def greeting(name: str) -> str:
    return f"Hello, {name}!"


def words_per_file(folder: Path) -> list[int]:
    files = [path for path in folder.iterdir() if path.suffix == ".txt"]
    return [len(path.read_text("utf-8").split()) for path in files]
