"""server.json, by which the MCP registry lists the packages."""

import json
from pathlib import Path

from builder.archive import sha256
from builder.project import DESCRIPTION, VERSION, Project

SCHEMA = "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json"
STDIO = {"transport": {"type": "stdio"}}
ARGUMENTS = [
    {"type": "positional", "value": "serve"},
    {
        "type": "named",
        "name": "--workspace",
        "description": "The one folder that the tools may read and change.",
        "format": "filepath",
        "isRequired": True,
    },
]


def make(project: Project) -> Path:
    named = {"identifier": "toolyard", "version": VERSION, "packageArguments": ARGUMENTS}
    packages = [
        {"registryType": "pypi", "runtimeHint": "uvx", **named, **STDIO},
        {"registryType": "npm", "runtimeHint": "npx", **named, **STDIO},
    ]
    for bundle in sorted(project.output.glob("*.mcpb")):
        url = f"{project.url}/releases/download/v{VERSION}/{bundle.name}"
        found = {"registryType": "mcpb", "identifier": url, "fileSha256": sha256(bundle)}
        packages.append({**found, **STDIO})
    server = {
        "$schema": SCHEMA,
        "name": project.registry_name,
        "description": DESCRIPTION,
        "version": VERSION,
        "repository": {"url": project.url, "source": "github"},
        "packages": packages,
    }
    file = project.output / "server.json"
    file.write_bytes(f"{json.dumps(server, indent=2)}\n".encode())
    return file
