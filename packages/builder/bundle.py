"""The .mcpb bundle, which a desktop client installs when it is opened."""

import json
from pathlib import Path

from builder.archive import write_zip
from builder.compiling import Built
from builder.project import DESCRIPTION, LICENCE, VERSION, Files, Project
from builder.targets import Target

SETTINGS = {
    "workspace": {
        "type": "directory",
        "title": "Project folder",
        "description": "The one folder that the tools may read and change.",
        "required": True,
    }
}


def start(target: Target) -> dict[str, object]:
    words = [f"${{__dirname}}/{target.program}", "serve", "--workspace", "${user_config.workspace}"]
    if target.system != "win32":
        # Some clients unpack a bundle without its execute bits.
        words = ["/bin/sh", "-c", 'test -x "$0" || chmod +x "$0"; exec "$0" "$@"', *words]
    return {"command": words[0], "args": words[1:]}


def make(project: Project, target: Target, built: Built, texts: Files) -> Path:
    manifest = {
        "manifest_version": "0.3",
        "name": "toolyard",
        "version": VERSION,
        "description": DESCRIPTION,
        "author": {"name": project.repository.partition("/")[0]},
        "homepage": project.url,
        "license": LICENCE,
        "server": {"type": "binary", "entry_point": target.program, "mcp_config": start(target)},
        "tools_generated": True,
        "compatibility": {"platforms": [target.system]},
        "user_config": SETTINGS,
    }
    files = {
        "manifest.json": json.dumps(manifest, indent=2).encode(),
        target.program: built.program,
    }
    return write_zip(project.output / f"toolyard-{target.platform}.mcpb", files | texts)
