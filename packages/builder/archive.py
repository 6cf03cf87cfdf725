"""Archives, under the names that host/Cargo.toml gives cargo-binstall, and their checksums."""

import gzip
import hashlib
import io
import stat
import tarfile
import zipfile
from pathlib import Path

from builder.compiling import Built
from builder.project import Files, Project
from builder.targets import Target

# So that the same files give the same archive. npm uses this day too.
DATE = (1985, 10, 26, 8, 15, 0)
SECONDS = 499162500


def mode_of(name: str) -> int:
    is_program = name.rpartition("/")[2] in ("toolyard", "toolyard.exe", "toolyard.js")
    return 0o755 if is_program else 0o644


def write_tar(file: Path, folder: str, files: Files) -> Path:
    with gzip.GzipFile(file, "wb", 6, mtime=0) as packed, tarfile.open(None, "w", packed) as tar:
        for name, data in files.items():
            entry = tarfile.TarInfo(f"{folder}/{name}")
            entry.size, entry.mode, entry.mtime = len(data), mode_of(name), SECONDS
            tar.addfile(entry, io.BytesIO(data))
    return file


def write_zip(file: Path, files: Files) -> Path:
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name, DATE)
            entry.external_attr = (stat.S_IFREG | mode_of(name)) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return file


def make(project: Project, target: Target, built: Built, texts: Files) -> Path:
    name, files = f"toolyard-{target.triple}", {target.program: built.program} | texts
    if target.system == "win32":
        inside = {f"{name}/{path}": data for path, data in files.items()}
        return write_zip(project.output / f"{name}.zip", inside)
    return write_tar(project.output / f"{name}.tar.gz", name, files)


def sha256(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def make_checksums(project: Project) -> Path:
    sums = project.output / "SHA256SUMS"
    files = sorted(it for it in project.output.iterdir() if it.is_file() and it != sums)
    sums.write_bytes("".join(f"{sha256(it)}  {it.name}\n" for it in files).encode())
    return sums
