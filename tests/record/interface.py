"""Records the command lines and the stable tools of a released binary.

python3 interface.py TOOLYARD FOLDER
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

# What `--help` does not show.
UNLISTED = {"agent": ["--hook", "--mode mcp-only"], "connect": ["vs-code"]}
SAMPLES = {"ADDR": "127.0.0.1:8000", "COUNT": "3", "TIME": "1m"}
OPTION = re.compile(r"(?:(-\w), )?(--[\w-]+)(?: <(.*?)>)?(?:  |$)")


def run(*words):
    with tempfile.TemporaryDirectory() as home:
        env = {**os.environ, "TOOLYARD_HOME": home}
        command = [TOOLYARD, *words]
        return subprocess.run(
            command, env=env, cwd=home, capture_output=True, text=True, check=False
        )


def entries(text, heading):
    """The entries below each such heading, one line each."""
    sections = re.findall(rf"^{heading}:\n((?:  .*\n)+)", text, re.MULTILINE)
    return [it.strip() for it in re.sub(r"\n {8,}", "  ", "".join(sections)).splitlines()]


def values(entry, name):
    listed = re.search(r"\[possible\s+values:\s+(.*?)\]", entry)
    return re.split(r",\s+", listed[1]) if listed else [SAMPLES.get(name, "word")]


def record(command):
    text = run(*command.split(), "-h").stdout
    lines, before = list(UNLISTED.get(command, [])), ""
    for entry in entries(text, "Arguments"):
        name = entry.split()[0]
        if f"[-- <{name.strip('[].')}>" in text:
            lines.append(f"{before}-- word --word")
            continue
        choices = values(entry, name)
        lines += [before + choice for choice in choices]
        before += choices[0] + " "
        if name.endswith("..."):
            lines.append(before + choices[0])
    for entry in entries(text, "(?:Options|Common options)"):
        short, long, name = OPTION.match(entry).groups()
        for flag in filter(None, [short, long]):
            lines += [f"{flag} {value}" for value in values(entry, name)] if name else [flag]
        if name and "[possible" not in entry:
            # A flag that may be repeated must stay so.
            twice = f"{lines[-1]} {lines[-1]}"
            lines += [twice] * is_accepted(command, twice)
    for line in lines:
        assert is_accepted(command, line), (command, line)
    usage = re.search(r"^Usage: \S+ (.*)", text, re.MULTILINE)[1]
    return {"usage": usage, "accepts": lines}


def is_accepted(command, line):
    return run(*command.split(), *line.partition(" -- ")[0].split(), "--help").returncode == 0


if __name__ == "__main__":
    TOOLYARD, folder = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
    names = [entry.split()[0] for entry in entries(run("-h").stdout, "Commands")]
    commands = {name: record(name) for name in ["", *names] if name != "help"}
    (folder / "commands.json").write_text(json.dumps(commands, indent=1) + "\n")
    tools = run("tools", "--json", "--grant=research:net=*", "--grant=system:camera")
    tools.check_returncode()
    (folder / "tools.json").write_text(tools.stdout)
