"""Stands in for a pi that exits while its call of `run_shell` is still running."""

import json
import sys
import time
import urllib.request
from pathlib import Path

server = json.loads((Path.home() / ".pi/agent/mcp.json").read_text())["mcpServers"]["toolyard"]
headers = server["headers"] | {
    "Content-Type": "application/json",
    "Accept": "application/json, text/event-stream",
}


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    return urllib.request.urlopen(urllib.request.Request(server["url"], body, headers))


def run_shell(number, command):
    params = {"name": "run_shell", "arguments": {"command": command}}
    return send(id=number, method="tools/call", params=params)


client = {"name": "leave-early", "version": "1"}
hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
headers["Mcp-Session-Id"] = send(id=1, method="initialize", params=hello).headers["Mcp-Session-Id"]
send(method="notifications/initialized")
# The first call waits for the compiler, so that the second does not.
run_shell(2, "true").read()
pending = run_shell(3, sys.argv[1])
time.sleep(1)
