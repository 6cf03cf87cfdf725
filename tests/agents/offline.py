"""Runs a command beside a scripted model, in a network namespace that has only loopback.

    unshare --net --map-root-user python3 offline.py SCENARIO.json COMMAND...

The scenario has the model's `script`, and may have:

- `terminal`: lists of a text to wait for and the keys to type then. The command gets a terminal.
- `patience`: the seconds after which the command is killed.
- `without_landlock`: the command finds a kernel that lacks Landlock.

What the model saw goes to `seen.json`, beside the scenario. The exit status is the command's.
"""

import ctypes
import errno
import fcntl
import json
import os
import re
import select
import signal
import socket
import struct
import subprocess
import sys
import termios
import threading
import time
from pathlib import Path

from model_api import ModelApi

PORT = 8000
PATIENCE = 180


def start_loopback():
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("refusing to start a coding CLI where it could reach a network")
    set_flags, up = 0x8914, 1
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", up))


def remove_landlock():
    """A seccomp filter answers `landlock_create_ruleset` as an old kernel does."""
    load_number, if_equal, answer = 0x20, 0x15, 0x06
    steps = [
        (load_number, 0, 0, 0),
        (if_equal, 0, 1, 444),
        (answer, 0, 0, 0x0005_0000 | errno.ENOSYS),
        (answer, 0, 0, 0x7FFF_0000),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    set_seccomp, as_filter = 22, 2
    if ctypes.CDLL(None).prctl(set_seccomp, as_filter, program, 0, 0):
        sys.exit("cannot install the seccomp filter")


def start_at_terminal(command, dialogue):
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (50, 160))
    process = subprocess.Popen(command, preexec_fn=lambda: os.login_tty(theirs))  # noqa: PLW1509
    os.close(theirs)
    threading.Thread(target=converse, args=(ours, dialogue), daemon=True).start()
    return process


def converse(terminal, dialogue):
    screen = b""
    while True:
        try:
            output = os.read(terminal, 65536) if select.select([terminal], [], [], 0.5)[0] else b""
        except OSError:
            return
        if b"\x1b[6n" in output:
            os.write(terminal, b"\x1b[1;1R")
        output = re.sub(rb"\x1b\[[0-9;?<>=]*[ -/]*[@-~]", b"", output)
        os.write(1, output)
        # Programs draw spaces by moving the cursor.
        screen += b"".join(output.split())
        if dialogue and "".join(dialogue[0][0].split()).encode() in screen:
            screen = b""
            for keys in dialogue.pop(0)[1:]:
                # Keys that arrive at once are taken for pasted text.
                time.sleep(0.7)
                os.write(terminal, keys.encode())


def main(scenario_file, *command):
    scenario = json.loads(Path(scenario_file).read_text())
    start_loopback()
    if scenario.get("without_landlock"):
        remove_landlock()
    model = ModelApi(PORT, scenario["script"])
    threading.Thread(target=model.serve_forever, daemon=True).start()

    if "terminal" in scenario:
        process = start_at_terminal(command, scenario["terminal"])
    else:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
    try:
        return process.wait(scenario.get("patience", PATIENCE))
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        return "the command did not end"
    finally:
        Path(scenario_file).with_name("seen.json").write_text(json.dumps(model.seen))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
