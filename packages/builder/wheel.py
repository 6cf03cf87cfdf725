"""The wheel: the library, and the command as a script over it.

maturin writes its metadata from pyproject.toml. It does not compile the module, since it would
compile the whole host once more to do so.
"""

import subprocess
import tempfile
from pathlib import Path

from builder.compiling import Built
from builder.project import ROOT, VERSION, Files, Project, tools
from builder.targets import Target

SOURCE = ROOT / "packages/python/toolyard"
INTERPRETER = "cp310-abi3"


def make(project: Project, target: Target, built: Built, texts: Files) -> Path:
    tag = f"{INTERPRETER}-{target.wheel_tag}"
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch)
        describe = ["pep517", "write-dist-info", "--metadata-directory", scratch]
        subprocess.run([tools() / "maturin", *describe], cwd=ROOT, check=True, capture_output=True)
        info = f"toolyard-{VERSION}.dist-info"
        sources = [it for it in SOURCE.iterdir() if it.suffix in (".py", ".pyi", ".typed")]
        files = {f"toolyard/{it.name}": it.read_bytes() for it in sources}
        ending = "pyd" if target.system == "win32" else "abi3.so"
        files[f"toolyard/_native.{ending}"] = built.module
        files[f"{info}/licenses/THIRD-PARTY-NOTICES"] = texts["THIRD-PARTY-NOTICES"]
        headers = f"Wheel-Version: 1.0\nGenerator: toolyard\nRoot-Is-Purelib: false\nTag: {tag}\n"
        files[f"{info}/WHEEL"] = headers.encode()
        metadata = (top / info / "METADATA").read_text("utf-8")
        notices = "License-File: THIRD-PARTY-NOTICES\nLicense-File: "
        metadata = metadata.replace("License-File: ", notices, 1)
        # This is how the MCP registry knows whose package it is.
        files[f"{info}/METADATA"] = (
            f"{metadata}\n<!-- mcp-name: {project.registry_name} -->\n".encode()
        )
        for name, data in files.items():
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_bytes(data)
        pack = ["pack", scratch, f"--dest-dir={project.output}"]
        subprocess.run([tools() / "wheel", *pack], check=True, stdout=subprocess.DEVNULL)
    return project.output / f"toolyard-{VERSION}-{tag}.whl"
