"""A launcher, and an optional package for each platform. Neither has an install script."""

import json
from pathlib import Path

from builder.archive import write_tar
from builder.compiling import Built
from builder.project import DESCRIPTION, LICENCE, ROOT, VERSION, Files, Project, own_texts
from builder.targets import TARGETS, Target


def write(project: Project, name: str, fields: dict[str, object], files: Files) -> Path:
    manifest: dict[str, object] = {"name": name, "version": VERSION, "description": DESCRIPTION}
    manifest["license"] = LICENCE
    manifest["repository"] = {"type": "git", "url": f"git+{project.url}.git"}
    files = {"package.json": json.dumps(manifest | fields, indent=2).encode()} | files
    return write_tar(project.output / f"{name}-{VERSION}.tgz", "package", files)


def make(project: Project, target: Target, built: Built, texts: Files) -> Path:
    fields: dict[str, object] = {"os": [target.system], "cpu": [target.processor]}
    if target.system == "linux":
        fields["libc"] = ["glibc"]
    # Yarn would otherwise leave the program in a zip file.
    fields["preferUnplugged"] = True
    files = {target.program: built.program} | texts
    return write(project, f"toolyard-{target.platform}", fields, files)


def make_launcher(project: Project) -> Path:
    fields: dict[str, object] = {
        "mcpName": project.registry_name,
        "bin": {"toolyard": "toolyard.js"},
        "engines": {"node": ">=18"},
        "optionalDependencies": {f"toolyard-{it.platform}": VERSION for it in TARGETS.values()},
    }
    launcher = {"toolyard.js": (ROOT / "packages/npm/toolyard.js").read_bytes()}
    return write(project, "toolyard", fields, launcher | own_texts())
