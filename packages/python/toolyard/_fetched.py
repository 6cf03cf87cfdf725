"""`uvx` and `pipx run` keep the package in a cache, whose paths `toolyard connect` must not print."""

import json
import os
import shutil
import sys
from importlib import metadata
from pathlib import Path


def tell_how_started() -> None:
    """Gives the command the words that fetch this package again, if it is in such a cache."""
    environment = Path(sys.prefix).resolve()
    # `uv run --with` lays the package's environment over one of its own.
    above = (environment.parent, *Path(__file__).parents)
    if any(folder.name.startswith(("archive-v", "environments-v")) for folder in above):
        beside_uv = os.path.dirname(os.environ.get("UV", "")) or None
        words = [_whole("uvx", beside_uv), "--from"]
    elif (environment / "pipx_metadata.json").is_file() and _is_cache(environment.parent):
        words = [_whole("pipx", None), "run", "--spec"]
    else:
        return
    os.environ["TOOLYARD_STARTED_BY"] = json.dumps([*words, _source(), "toolyard"])


def _is_cache(folder: Path) -> bool:
    return (folder / "CACHEDIR.TAG").is_file()


def _whole(program: str, folder: str | None) -> str:
    """Desktop clients have little on their PATH."""
    found = shutil.which(program, path=folder) or shutil.which(program)
    return os.path.abspath(found) if found else program


def _source() -> str:
    package = metadata.distribution("toolyard")
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    if "vcs_info" in origin:
        return f"{origin['vcs_info']['vcs']}+{origin['url']}@{origin['vcs_info']['commit_id']}"
    return str(origin.get("url", f"toolyard=={package.version}"))
