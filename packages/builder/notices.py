"""The licence texts and notices of all that a package embeds, read from each work's own files."""

import functools
import html
import json
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from builder.project import ROOT, tools
from builder.targets import Target

Crate = dict[str, Any]
Notice = tuple[str, str]
"""A work, and one of its texts."""

IS_NOTICE = re.compile(
    r"(licen[cs]e|copying|copyright|notice|unlicense)(?!.*\.(rs|sh)$)", re.IGNORECASE
)
# zstd offers the GPL beside the BSD licence, which is the one that we take.
NOT_USED = re.compile(r"^zstd/COPYING|^test_data/")
# The crates in componentize-py's runtime. Other versions of them, which ours use, have the texts.
IN_PYTHON_RUNTIME = {"anyhow", "num-bigint", "once_cell", "pyo3", "pyo3-ffi", "wit-component"}

# Works that come with no licence file: the licence, and the holders that their source names.
WITHOUT_FILES = {
    "HACL*, in CPython": (
        "MIT",
        "2016-2022 INRIA, CMU and Microsoft Corporation; 2022-2023 HACL* Contributors",
    ),
    "uutils coreutils, in bashkit": ("MIT", "uutils developers"),
    "The runtime of componentize-py": ("Apache-2.0 WITH LLVM-exception", ""),
    "The Unicode Character Database": ("Unicode-3.0", ""),
}
PUBLIC_DOMAIN = ("SQLite", "The IANA time zone database", "dlmalloc, in wasi-libc")

# Below the folder of Zig, which carries the source of each.
C_LIBRARIES = {
    "wasi-libc": ("lib/libc/wasi/LICENSE", "lib/libc/wasi/LICENSE-*"),
    "cloudlibc, in wasi-libc": ("lib/libc/wasi/libc-bottom-half/cloudlibc/LICENSE",),
    "musl, in wasi-libc": ("lib/libc/musl/COPYRIGHT",),
    "LLVM's libunwind": ("lib/libunwind/LICENSE.TXT",),
    "Zig's compiler runtime": ("LICENSE",),
}
BY_SYSTEM = {
    "linux": {"glibc's start-up code": ("lib/libc/glibc/LICENSES",)},
    "win32": {"The mingw-w64 runtime": ("lib/libc/mingw/COPYING",)},
}


def output(*command: str | Path) -> str:
    ran = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, encoding="utf-8")
    return ran.stdout


def read(file: Path) -> str:
    return file.read_text("utf-8", errors="replace")


@functools.cache
def all_crates() -> list[Crate]:
    listed = json.loads(output("cargo", "metadata", "--quiet", "--locked", "--format-version=1"))
    return [crate for crate in listed["packages"] if crate["source"]]


@functools.cache
def rust_documents() -> Path:
    return Path(output("rustc", "--print=sysroot").strip(), "share/doc/rust")


def linked(packages: list[str], triple: str) -> set[str]:
    """Each crate whose code ends up in these, as `NAME vVERSION`."""
    command = ["cargo", "tree", "--quiet", "--prefix=none", "--edges=normal,no-proc-macro"]
    tree = output(*command, f"--target={triple}", *(f"--package={name}" for name in packages))
    return {" ".join(line.split()[:2]) for line in tree.splitlines()}


def texts_in(crate: Crate, pattern: str) -> list[str]:
    folder = Path(crate["manifest_path"]).parent
    files = sorted(it for it in folder.glob(pattern) if IS_NOTICE.match(it.name) and it.is_file())
    return [read(it) for it in files if not NOT_USED.search(it.relative_to(folder).as_posix())]


def standard_text(work: str, licence: str, holders: str) -> str:
    """Of a choice of licences, the first whose text Rust's own documents have."""
    for choice in re.split(" OR |/", licence):
        parts = [rust_documents() / f"licenses/{it}.txt" for it in choice.split(" WITH ")]
        if all(part.is_file() for part in parts):
            text = "\n".join(map(read, parts))
            return text.replace("<year> <copyright holders>", holders or f"the authors of {work}")
    sys.exit(f"{work} has no licence file, and there is no text of {licence} to stand for it")


def of_crate(crate: Crate) -> Iterator[Notice]:
    work = f"{crate['name']} {crate['version']} ({crate['license'] or 'see its text'})"
    texts = texts_in(crate, "**/*")
    if not texts_in(crate, "*"):
        # Of the crates from one repository, often only the main one has the file.
        origin = (crate["repository"] or crate["id"], crate["license"])
        siblings = (it for it in all_crates() if (it["repository"], it["license"]) == origin)
        found = next(filter(None, (texts_in(it, "*") for it in siblings)), None)
        holders = ", ".join(name.partition(" <")[0] for name in crate["authors"])
        texts += found or [standard_text(crate["name"], crate["license"], holders)]
    return ((work, text) for text in texts)


def of_others(target: Target) -> Iterator[Notice]:
    yield "CPython 3.14, and the works within it", read(ROOT / "packages/notices/cpython.txt")
    for work, (licence, holders) in WITHOUT_FILES.items():
        yield f"{work} ({licence})", standard_text(work, licence, holders)
    yield from ((work, "Its authors have put it in the public domain.") for work in PUBLIC_DOMAIN)
    page = read(rust_documents() / "COPYRIGHT-library.html").partition("<body>")[2]
    text = html.unescape(re.sub("<[^>]*>", "", page))
    yield "Rust's standard library", re.sub(r"\n\s*\n\s*", "\n\n", text)
    zig = Path(output(tools() / "python", "-c", "import ziglang; print(*ziglang.__path__)").strip())
    for work, patterns in (C_LIBRARIES | BY_SYSTEM.get(target.system, {})).items():
        for pattern in patterns:
            files = sorted(zig.glob(pattern)) or sys.exit(f"Zig has no {pattern}, for {work}")
            yield from ((work, read(file)) for file in files)


def notices(target: Target) -> str:
    """Each text stands once, below the works that it covers."""
    folders = [path.parent.name for path in ROOT.glob("plugins/*/Cargo.toml")]
    plugins = [f"toolyard-{name}" for name in folders if name != "bundled"]
    names = linked(plugins, "wasm32-wasip2") | linked(["toolyard-python"], target.triple)
    found = list(of_others(target))
    for crate in all_crates():
        if f"{crate['name']} v{crate['version']}" in names or crate["name"] in IN_PYTHON_RUNTIME:
            found += of_crate(crate)
    works, texts = defaultdict[str, list[str]](list), dict[str, str]()
    for work, text in found:
        words = " ".join(text.split())
        texts.setdefault(words, text.strip("\n"))
        works[words] += [work] * (work not in works[words])
    rule = "=" * 100
    parts = ("\n".join([rule, *works[words], rule, "", text]) for words, text in texts.items())
    return "\n\n".join([f"toolyard for {target.triple} embeds the works below.", *parts]) + "\n"
