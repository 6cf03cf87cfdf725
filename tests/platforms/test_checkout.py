"""Git for Windows changes line ends, makes no links and refuses some names, unless told otherwise."""

import re
import subprocess

from conftest import ROOT

DEVICE = r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?"


def git(folder, *arguments):
    return subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True).stdout


def test_a_default_checkout_on_windows_has_the_same_bytes(tmp_path):
    settings = ["-c", "core.autocrlf=true", "-c", "core.symlinks=false"]
    git(ROOT, *settings, "checkout-index", "--all", f"--prefix={tmp_path}/")
    entries = [
        it.split(maxsplit=3) for it in git(ROOT, "ls-files", "-sz").decode().split("\0") if it
    ]
    assert not [path for mode, _, _, path in entries if mode == "120000"]
    paths = [path for *_, path in entries]
    hashes = git(tmp_path, "hash-object", "--no-filters", *paths).decode().split()
    assert hashes == [it[1] for it in entries]
    assert len({it.lower() for it in paths}) == len(paths)
    for path in paths:
        assert len(path) < 160 and not re.search(r'[<>:"|?*\\]|[. ](/|$)', path), path
        assert not any(re.fullmatch(DEVICE, name, re.IGNORECASE) for name in path.split("/")), path
