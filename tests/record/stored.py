"""Has a released binary write each thing that users store, and keeps the bytes.

    python3 stored.py TOOLYARD FILES_GUEST FOLDER

TOOLYARD is a debug build, since only that can be stopped in mid-commit. FILES_GUEST is built from
`tests/guests/files`. FOLDER has `config/toolyard.toml`. Needs `faketime` and `docker-registry`.

Git keeps no modes, links or inodes, so a workspace is kept as a list of its entries: `disk.json`.
"""

import base64
import http.server
import itertools
import json
import os
import re
import shutil
import signal
import stat
import struct
import subprocess
import sys
import threading
import time
from pathlib import Path

ROOT = Path("/tmp/toolyard-fixture")
WORKSPACE, STATE = ROOT / "ws", ROOT / "home/state"
FROZEN = Path(__file__).resolve().parents[1] / "fixtures/frozen/frozen.wasm"
ENV = {"PATH": os.environ["PATH"], "TOOLYARD_HOME": str(ROOT / "home"), "FIXTURE_TOKEN": "x" * 32}
GUEST = ["--plugin=../files.wasm", "--grant=files:workspace=write", "--grant=files:state"]
PHASES = ["preparing", "attaching", "reverting"]

# Each script, with what its change must list.
CHANGES = [
    ("write new.txt first; write naïve-文.txt é", "naïve-文.txt created, new.txt created"),
    ("write notes.txt second", "notes.txt modified"),
    ("append run.sh exit", "run.sh modified"),
    ("rm secret.txt", "secret.txt deleted"),
    ("mv new.txt src/moved.txt", "src/moved.txt moved from new.txt"),
    ("mv src lib", "lib moved from src"),
    ("ln notes.txt new-link; rm link", "link deleted, new-link created"),
    ("mkdir new-empty; rmdir empty", "empty deleted, new-empty created"),
    ("patch data.bin 2 xy; fill new.bin 300", "data.bin modified, new.bin created"),
    ("rmtree lib/deep", "lib/deep/b.txt deleted"),
    ("write $STATE/count 1; write notes.txt third", "notes.txt modified"),
]
INTERRUPTED = (
    "write notes.txt after; rm secret.txt; mv src lib; mkdir made; write made/c.txt c;"
    "ln notes.txt new-link; write $STATE/count after"
)
# Each shows that one or more keys of the configuration have their effect.
CONFIGURED = [
    "call read_file path=notes.txt",
    "call read_file path=secret.txt",
    "call read_file path=.env.local",
    "call read_file path=../further/f.txt",
    "call save_to_file path=../further/f.txt content=x --dry-run",
    "call save_to_file path=run.sh content=x --dry-run",
    "call save_to_file path=notes.txt content=x",
    "call delete_file path=notes.txt",
    "call old_tally folder=src --dry-run",
    "call old_tally folder=empty --dry-run",
    "call recall",
    "call recall --preliminary",
    "call read_file path=a.txt --profile reviewer",
    "call read_file path=../notes.txt --profile reviewer",
    "call save_to_file path=a.txt content=x --profile reviewer",
    "call search_files pattern=a --profile reviewer",
    "call save_to_file path=notes.txt content=y --profile careful",
]


def run(*words, code=0, prefix=(), **env):
    command, env = [*prefix, TOOLYARD, *words], ENV | env
    ran = subprocess.run(
        command, env=env, cwd=WORKSPACE, input=b"", capture_output=True, check=False
    )
    # Text mode would change the line ends in a diff.
    ran.stdout = ran.stdout.decode()
    assert code is None or ran.returncode == code, ran
    return ran


def script(text, **options):
    return run("call", *GUEST, "files_run", f"script={text}", **options)


def start_afresh():
    for folder in [WORKSPACE, STATE]:
        shutil.rmtree(folder, ignore_errors=True)
    (WORKSPACE / "src/deep").mkdir(parents=True)
    (WORKSPACE / "empty").mkdir(mode=0o750)
    (WORKSPACE / "link").symlink_to("notes.txt")
    for name, contents, mode in [
        ("notes.txt", b"one\r\ntwo\n", 0o644),
        ("run.sh", b"#!/bin/sh\n", 0o755),
        ("secret.txt", b"mine\n", 0o600),
        ("data.bin", b"\0\xff\xfe\1\x80", 0o640),
        ("src/a.txt", b"a\n", 0o644),
        ("src/deep/b.txt", b"b\n", 0o444),
    ]:
        (WORKSPACE / name).write_bytes(contents)
        (WORKSPACE / name).chmod(mode)


def state():
    [folder] = (STATE / "workspaces").iterdir()
    return folder


def tree(folder=WORKSPACE):
    def describe(path):
        mode = f"{stat.S_IMODE(path.lstat().st_mode):o}"
        if path.is_symlink():
            return f"link {path.readlink()}"
        if path.is_dir():
            return f"folder {mode}"
        return f"file {mode} {base64.b64encode(path.read_bytes()).decode()}"

    return {str(path.relative_to(folder)): describe(path) for path in sorted(folder.rglob("*"))}


def save(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def snapshot():
    """File names and their bytes: the histories as they are, and all else in `disk.json`."""
    files = {path.name: path.read_bytes() for path in state().glob("history*")}
    entries = []
    for folder in [WORKSPACE, state()]:
        for name, entry in tree(folder).items():
            now = (folder / name).lstat()
            stamp = {"inode": now.st_ino, "modified": now.st_mtime_ns, "changed": now.st_ctime_ns}
            if folder == WORKSPACE or name not in [*files, "audit.jsonl"]:
                entries.append({"path": str(folder / name), "is": entry, **stamp})
    lines = ",\n".join(json.dumps(entry, ensure_ascii=False) for entry in entries)
    return files | {"disk.json": f"[\n{lines}\n]\n".encode()}


def keep(files, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, contents in files.items():
        (folder / name).write_bytes(contents)


def history(out):
    start_afresh()
    changes = []

    def note(before, files):
        id, _, _, tool, *_ = run("log", "--changes").stdout.split()
        diff = run("log", id).stdout.partition("\n")[2]
        changes.append({"id": id, "tool": tool, "files": files, "diff": diff, "before": before})

    for index, (text, files) in enumerate(CHANGES):
        before = tree()
        # A history that is over a day old is set aside by the next change.
        prefix = ["faketime", "-f", "-2d"] if index < 4 else []
        answer = script(text, prefix=prefix, NO_FAKE_STAT="1", DONT_FAKE_MONOTONIC="1").stdout
        assert answer.startswith("ok\n" * len(text.split(";"))), answer
        note(before, files)
    before = tree()
    run("undo", changes[2]["id"])
    note(before, "run.sh modified")
    assert len(list(state().glob("history.*"))) == 1
    keep(snapshot(), out)
    save(out / "changes.json", changes)


def interrupted(out):
    def attempt(faults):
        """None if the commit ran to its end. Else its phase, the disk, and how it was settled."""
        start_afresh()
        script("write earlier.txt earlier; write $STATE/count before")
        before = tree()
        if script(INTERRUPTED, code=None, TOOLYARD_FAULTS=faults).returncode != -signal.SIGKILL:
            return None
        files = snapshot()
        _, _, phase, settled = struct.unpack_from("<4Q", files["history"])
        lands = len(run("log", "--changes").stdout.splitlines()) == 2
        assert lands != (tree() == before)
        outcome = {"faults": faults, "lands": lands, "before": before, "settled": tree()}
        return PHASES[phase] if settled < len(files["history"]) else "none", files, outcome

    def sweep(faults, first):
        attempts = (attempt(faults.format(step)) for step in itertools.count(first))
        return list(itertools.takewhile(bool, attempts))

    found = sweep("kill:{}", 1)
    # The disk fills at the last rename into place: there is one for each of six entries.
    full = [phase for phase, *_ in found].index("attaching") + 6
    reverting = [it for it in sweep(f"full:{full},kill:{{}}", full + 1) if it[0] == "reverting"]
    for phase in PHASES:
        cases = [it for it in found + reverting if it[0] == phase]
        chosen = {"early": cases[1], "midway": cases[len(cases) // 2], "late": cases[-1]}
        if phase == "attaching":
            chosen["midway"] = cases[3]
        for when, (_, files, outcome) in chosen.items():
            keep(files, out / f"{phase}-{when}")
            save(out / f"{phase}-{when}/outcome.json", outcome)


def audit(out):
    start_afresh()
    run("call", "read_file", "path=notes.txt")
    run("call", "save_to_file", "path=new.txt", "content=new")
    run("call", "save_to_file", "path=dry.txt", "content=dry", "--dry-run")
    run("call", "read_file", "path=absent.txt", code=1)
    run("call", "read_file", "path=secret.txt", "--hide=secret.txt", code=1)
    (ROOT / "careful.toml").write_text('[profiles.careful]\napprove = "always"\n')
    careful = ["--config=../careful.toml", "--profile=careful"]
    run("call", "delete_file", "path=notes.txt", *careful, code=1)

    class Page(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\npage")

    with http.server.HTTPServer(("127.0.0.1", 0), Page) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        address = f"127.0.0.1:{server.server_port}"
        run("call", "fetch_url", f"url=http://{address}/", f"--grant=research:net={address}")
    waiting = [TOOLYARD, "call", *GUEST, "files_run", "script=wait empty"]
    with subprocess.Popen(waiting, env=ENV, cwd=WORKSPACE) as call:
        time.sleep(3)
        call.send_signal(signal.SIGINT)
    run("undo")
    log = (state() / "audit.jsonl").read_bytes()
    outcomes = {json.loads(line)["outcome"] for line in log.splitlines()}
    assert outcomes == {"ok", "dry_run", "error", "refused", "cancelled"}, outcomes
    keep({"audit.jsonl": log}, out)


def memories(out):
    start_afresh()
    for text in ["Tests run with make.", 'Le café: "noir"\n日本語', "To be forgotten."]:
        run("call", "remember", f"text={text}")
    run("call", "forget", "id=3")
    [file] = state().rglob("memories.json")
    keep({str(file.name): file.read_bytes()}, out)
    save(out / "place.json", str(file.relative_to(state())))


def config(out):
    start_afresh()
    shutil.copytree(out, ROOT, dirs_exist_ok=True)
    shutil.copy(FROZEN, ROOT)
    (WORKSPACE / ".env.local").write_text("A=1\n")
    save(out / "workspace.json", tree())
    codes = {it: run(*it.split(), "--config=../toolyard.toml", code=None) for it in CONFIGURED}
    save(out / "statuses.json", {line: ran.returncode for line, ran in codes.items()})


def lock(out):
    (ROOT / "registry.yml").write_text(
        "version: 0.1\nhttp: { addr: '127.0.0.1:0' }\nstorage: { inmemory: {} }\n"
    )
    command = ["docker-registry", "serve", ROOT / "registry.yml"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **quiet) as registry:
        try:
            found = (re.search(r'listening on ([^"]+)', line) for line in registry.stderr)
            reference = f"{next(filter(None, found))[1]}/frozen:1"
            shutil.copy(FROZEN, ROOT)
            run("push", "../frozen.wasm", reference)
            (ROOT / "toolyard.toml").write_text(
                '[plugins.local]\nsource = "frozen.wasm"\nworkspace = "write"\n\n'
                f'[plugins.pulled]\nsource = "oci://{reference}"\nworkspace = "write"\n'
            )
            run("lock", "--config=../toolyard.toml")
        finally:
            registry.terminate()
    keep({name: (ROOT / name).read_bytes() for name in ["toolyard.toml", "toolyard.lock"]}, out)


if __name__ == "__main__":
    TOOLYARD, guest, folder = (Path(it).resolve() for it in sys.argv[1:])
    os.umask(0o022)
    ROOT.mkdir()
    try:
        shutil.copy(guest, ROOT / "files.wasm")
        for part in [history, interrupted, audit, memories, config, lock]:
            part(folder / part.__name__)
    finally:
        shutil.rmtree(ROOT)
