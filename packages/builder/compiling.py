"""Compiles the command and the Python module for a target."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from builder.project import ROOT, target_folder, tools
from builder.targets import GLIBC, MACOS, Target, this_machine

MODULES = {
    "linux": "libtoolyard_python.so",
    "darwin": "libtoolyard_python.dylib",
    "win32": "toolyard_python.dll",
}


@dataclass(frozen=True)
class Built:
    program: bytes
    module: bytes


def for_release(target: Target) -> Built:
    """Builds twice: the first build compiles the plugins that the second, a short one, embeds."""
    if target.system == "darwin" != sys.platform:
        sys.exit(f"{target.triple} needs Apple's SDK, so it is built on a Mac")
    folder, start = target_folder() / target.triple / "dist", runner(target)
    subprocess.run(["rustup", "--quiet", "target", "add", target.triple], check=True)
    # The benchmark compares the plain command with the packaged one.
    cargo(target, {}, "--bin=toolyard-precompile", "--bin=toolyard")
    precompile = folder / target.executable("toolyard-precompile")
    code = subprocess.run([*start, precompile], check=True, stdout=subprocess.PIPE).stdout
    # Cargo sees a new name, where it might not see new contents.
    embedded = folder / f"precompiled-{hashlib.sha256(code).hexdigest()[:16]}"
    if not embedded.is_file():
        for old in folder.glob("precompiled-*"):
            old.unlink()
        embedded.write_bytes(code)
    chosen = ("--bin=toolyard-packaged", "--lib", "--features=toolyard-command/precompiled")
    cargo(target, {"TOOLYARD_PRECOMPILED": str(embedded)}, *chosen)
    program = folder / target.executable("toolyard-packaged")
    return Built(*(slimmed(it, target) for it in (program, folder / MODULES[target.system])))


def slimmed(file: Path, target: Target) -> bytes:
    """Turns the large plugins' WebAssembly into zeros, which pack into nothing.

    A package has no room for them beside their native code. To leave them out of the build would
    take a second one of the whole host, since the first needs them.
    """
    contents = file.read_bytes()
    for name in ["python", "shell", *(["editing"] if target.system == "win32" else [])]:
        packed = next(ROOT.glob(f"plugins/bundled/**/{name}.wasm.zst")).read_bytes()
        if contents.count(packed) != 1:
            sys.exit(f"{file} should hold the plugin {name} exactly once")
        contents = contents.replace(packed, bytes(len(packed)))
    slim = file.with_stem(f"{file.stem}-slim")
    slim.unlink(missing_ok=True)
    slim.write_bytes(contents)
    slim.chmod(0o755)
    if target.system == "darwin":
        subprocess.run(["codesign", "--force", "--sign", "-", slim], check=True)
    return slim.read_bytes()


def for_tests() -> Built:
    """What `tests/run` has built."""
    folder, target = target_folder() / "debug", this_machine()
    return Built(stripped(folder / target.program), stripped(folder / MODULES[target.system]))


def stripped(file: Path) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["strip", "-o", Path(scratch, "out"), file], check=True)
        return Path(scratch, "out").read_bytes()


def cargo(target: Target, variables: dict[str, str], *arguments: str) -> None:
    """Zig links against an old glibc, and for Windows, from any machine."""
    triple = f"{target.triple}.{GLIBC}" if target.system == "linux" else target.triple
    is_apple = target.system == "darwin"
    command = ["cargo", "build"] if is_apple else [str(tools() / "cargo-zigbuild"), "zigbuild"]
    command += ["--locked", "--profile=dist", "--target", triple, *arguments]
    command += ["--package=toolyard", "--package=toolyard-command", "--package=toolyard-python"]
    if target.system == "win32":
        # There the linker cannot drop unused functions, so the room must be found elsewhere.
        small = ("toolyard", "toolyard-python")
        command += [f'--config=profile.dist.package.{it}.opt-level="s"' for it in small]
    environment = os.environ | variables
    environment["PATH"] = f"{tools()}{os.pathsep}{os.environ['PATH']}"
    environment["MACOSX_DEPLOYMENT_TARGET"] = MACOS
    subprocess.run(command, cwd=ROOT, env=environment, check=True)


def runner(target: Target) -> list[str]:
    """The words that start one of the target's programs on this machine."""
    here = this_machine()
    if target == here or target.system == here.system == "darwin":
        return []
    if target.system == "win32" and here.system == "linux":
        return [str(ROOT / "tests/platforms/wine")]
    processor = target.triple.split("-")[0]
    emulator, libraries = f"qemu-{processor}", Path(f"/usr/{processor}-linux-gnu")
    if not (shutil.which(emulator) and libraries.is_dir()):
        cross = f"libc6-{'amd64' if target.processor == 'x64' else 'arm64'}-cross"
        sys.exit(f"{target.triple} is run once as it is built: install qemu-user and {cross}")
    return [emulator, "-L", str(libraries)]
