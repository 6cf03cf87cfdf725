"""Each function with `@tool` is a tool. A model reads its docstring and its signature."""

from dataclasses import dataclass

from toolyard_sdk import Directory, tool


@tool(effect="read")
def greet(name: str) -> str:
    """Greets someone.

    Args:
        name: whom to greet
    """
    return f"Hello, {name}!"


@dataclass
class Count:
    files: int
    words: int


@tool(effect="read")
def count_words(folder: Directory) -> Count:
    """Counts the words in a folder's `.txt` files.

    Args:
        folder: where the files are
    """
    texts = [path.read_text("utf-8") for path in folder.glob("*.txt")]
    return Count(files=len(texts), words=sum(len(text.split()) for text in texts))
