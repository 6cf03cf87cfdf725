"""Each package, installed outside the checkout with no compiler on PATH, answers a tool call."""

import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import time
import tomllib
import zipfile
from pathlib import Path

import pytest
from conftest import ROOT, Yard
from elftools.elf.elffile import ELFFile

sys.path.insert(0, str(ROOT / "packages"))
from builder.project import VERSION
from builder.targets import GLIBC, TARGETS, this_machine

HERE = this_machine()
CALL = ["call", "read_file", "path=a.txt"]
TOOLS = Path(os.environ.get("TOOLYARD_TEST_TOOLS", ROOT / "target/test-tools"))
unix_only = pytest.mark.skipif(sys.platform == "win32", reason="it needs signals and links")


class Machine:
    """A new user's: an empty home, and on PATH only what installs packages."""

    def __init__(self, packages, folder):
        self.packages, self.folder = packages, folder.resolve()
        self.project = self.folder / "my project"
        self.project.mkdir()
        (self.project / "a.txt").write_text("hello")
        self.env = {**os.environ, "TOOLYARD_HOME": str(self.folder / "home")}
        self.env |= {"npm_config_cache": str(self.folder / "npm"), "npm_config_offline": "true"}
        self.env |= {"UV_CACHE_DIR": str(self.folder / "uv"), "UV_PYTHON": sys.executable}
        search = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.env["PATH"] = search
        if sys.platform != "win32":
            self.env["PATH"] = str(self.folder / "bin")
            os.mkdir(self.env["PATH"])
            for name in ("node", "npm", "npx", "uv", "uvx", "sh", "chmod", "dirname", "realpath"):
                os.symlink(shutil.which(name, path=search), self.folder / "bin" / name)
        self.started = time.monotonic()

    def run(self, program, *arguments, status=0):
        program = shutil.which(program, path=self.env["PATH"]) or program
        options = {"cwd": self.project, "env": self.env, "capture_output": True, "text": True}
        ran = subprocess.run([program, *arguments], check=False, **options)
        assert ran.returncode == status, ran.stdout + ran.stderr
        return ran.stdout + ran.stderr if status else ran.stdout

    def answers(self, what, *words):
        assert self.run(*words, *CALL).strip() == "hello"
        print(f"\n{what}: {time.monotonic() - self.started:.1f} s from install to answer")

    def package(self, pattern):
        (found,) = self.packages.glob(pattern)
        return str(found)

    def wheel(self):
        return self.package(f"*{HERE.wheel_tag}.whl")

    def tarballs(self):
        return [self.package(f"toolyard{it}-{VERSION}.tgz") for it in ("", f"-{HERE.platform}")]

    def npm_install(self, *tarballs):
        self.run("npm", "install", "--prefix", self.folder / "prefix", *tarballs)
        return self.folder / "prefix/node_modules/toolyard/toolyard.js"

    def serves(self, command, args):
        """Starts it as a client would, and calls a tool."""
        client = {"name": "test", "version": "1"}
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
        call = {"name": "read_file", "arguments": {"path": "a.txt"}}
        words = [shutil.which(command, path=self.env["PATH"]), *args]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        server = subprocess.Popen(words, cwd=self.folder, env=self.env, **pipes)
        for method, params in (("initialize", hello), ("tools/call", call)):
            request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
            print(json.dumps(request), file=server.stdin, flush=True)
            answer = json.loads(server.stdout.readline())
        assert answer["result"]["content"][0]["text"] == "hello"
        return server

    def connects_for_good(self, cache, *words):
        entry = json.loads(self.run(*words, "connect", "cursor"))["mcpServers"]["toolyard"]
        shutil.rmtree(self.folder / cache)
        server = self.serves(entry["command"], entry["args"])
        server.communicate()
        assert server.returncode == 0


@pytest.fixture
def packages(request):
    return request.config.getoption("--packages").resolve()


@pytest.fixture
def machine(packages, tmp_path):
    return Machine(packages, tmp_path)


def test_the_wheel_has_the_command_and_the_library(machine):
    venv = machine.folder / "venv"
    programs = venv / ("Scripts" if sys.platform == "win32" else "bin")
    machine.run(sys.executable, "-m", "venv", venv)
    machine.started = time.monotonic()
    machine.run(str(programs / "pip"), "install", "--no-index", machine.wheel())
    machine.answers("pip", str(programs / "toolyard"))
    code = "import toolyard; print(toolyard.Host('.').scope().call('read_file', {'path': 'a.txt'}).text)"
    assert machine.run(str(programs / "python"), "-c", code).strip() == "hello"
    entry = json.loads(machine.run(str(programs / "toolyard"), "connect", "cursor"))
    assert Path(entry["mcpServers"]["toolyard"]["command"]).parent == programs


def test_what_connect_prints_under_uvx_outlasts_its_cache(machine):
    words = ["uvx", "--offline", "--from", machine.wheel(), "toolyard"]
    machine.answers("uvx", *words)
    machine.connects_for_good("uv", *words)


def test_what_connect_prints_under_uv_run_outlasts_its_cache(machine):
    words = ["uv", "run", "--offline", "--no-project", "--with", machine.wheel(), "toolyard"]
    machine.connects_for_good("uv", *words)


def test_connect_names_the_registry_that_npx_was_given(machine):
    packages = [f"--package={it}" for it in machine.tarballs()]
    words = ["npx", "--yes", "--registry=http://127.0.0.1:9/", *packages, "toolyard"]
    entry = json.loads(machine.run(*words, "connect", "cursor"))["mcpServers"]["toolyard"]
    assert "--registry=http://127.0.0.1:9/" in entry["args"]


def test_what_connect_prints_under_npx_outlasts_its_cache(machine):
    words = ["npx", "--yes", *(f"--package={it}" for it in machine.tarballs()), "toolyard"]
    machine.answers("npx", *words)
    machine.connects_for_good("npm", *words)


@unix_only
def test_the_launcher_passes_on_stdio_signals_and_the_status(machine):
    launcher = str(machine.npm_install(*machine.tarballs()))
    machine.answers("npm", launcher)
    assert "missing" in machine.run(launcher, "call", "read_file", "path=missing", status=1)
    assert "--nope" in machine.run(launcher, "--nope", status=2)
    program = str(machine.folder / f"prefix/node_modules/toolyard-{HERE.platform}/toolyard")
    for sent in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1):
        ends = []
        for command in (program, launcher):
            server = machine.serves(command, ["serve", "--workspace", machine.project])
            server.send_signal(sent)
            # Its input is still open, so only the signal can end the output.
            server.stdout.read()
            ends.append(server.wait())
        assert ends[0] == ends[1], sent


def test_the_launcher_says_why_it_has_no_program(machine):
    launcher = machine.npm_install(machine.tarballs()[0])
    assert f"toolyard-{HERE.platform} is missing" in machine.run("node", launcher, status=2)
    elsewhere = machine.folder / "riscv.js"
    elsewhere.write_text("Object.defineProperty(process, 'arch', { value: 'riscv64' })")
    said = machine.run("node", "--require", elsewhere, launcher, status=2)
    assert f"no package for {sys.platform}-riscv64" in said and "linux-arm64" in said


def test_the_bundle_is_valid_and_starts_without_its_execute_bits(machine):
    folder = machine.folder / "my extension"
    zipfile.ZipFile(machine.package(f"*{HERE.platform}.mcpb")).extractall(folder)
    manifest = json.loads((folder / "manifest.json").read_text())
    assert manifest["user_config"]["workspace"]["type"] == "directory"

    def filled(word):
        word = word.replace("${__dirname}", str(folder))
        return word.replace("${user_config.workspace}", str(machine.project))

    start = manifest["server"]["mcp_config"]
    machine.serves(filled(start["command"]), map(filled, start["args"])).communicate()
    print(f"\nmcpb: {time.monotonic() - machine.started:.1f} s from install to answer")
    validator = TOOLS / "platforms-js/node_modules/@anthropic-ai/mcpb/dist/cli/cli.js"
    machine.run("node", validator, "validate", folder / "manifest.json")


def built(packages):
    return [it for it in TARGETS.values() if any(packages.glob(f"toolyard-{it.triple}.*"))]


def test_each_archive_is_where_binstall_is_told_and_answers(packages, tmp_path):
    told = tomllib.loads((ROOT / "host/Cargo.toml").read_text())["package"]["metadata"]["binstall"]
    assert built(packages)
    for target in built(packages):
        kind = (told | told["overrides"].get(target.triple, {}))["pkg-fmt"]
        values = {"name": "toolyard", "bin": "toolyard", "target": target.triple}
        values["archive-suffix"] = {"tgz": ".tar.gz", "zip": ".zip"}[kind]
        values["binary-ext"] = target.executable("")
        archive, program = told["pkg-url"].rpartition("/")[2], told["bin-dir"]
        for key, value in values.items():
            archive, program = (it.replace(f"{{ {key} }}", value) for it in (archive, program))
        folder, started = tmp_path / target.triple, time.monotonic()
        shutil.unpack_archive(packages / archive, folder)
        yard = Yard(folder / program, folder, folder / "home")
        yard.write("a.txt", "hello")
        assert yard.run(*CALL).strip() == "hello"
        print(f"\n{archive}: {time.monotonic() - started:.1f} s from install to answer")


@pytest.mark.release
def test_a_release_needs_no_compiling_and_no_new_glibc(packages, tmp_path):
    for target in built(packages):
        folder = tmp_path / target.triple
        shutil.unpack_archive(next(packages.glob(f"toolyard-{target.triple}.*")), folder)
        program = next(folder.glob(f"*/{target.program}"))
        yard = Yard(program, folder, folder / "home")
        yard.write("a.txt", "hello")
        yard.run(*CALL)
        assert yard.run("call", "run_python", "code=print(6 * 7)").startswith("42")
        assert yard.run("call", "run_shell", "command=echo $((6 * 7))").startswith("42")
        # A plugin that had to be compiled would have quick code.
        endings = [it.suffix for it in folder.glob("home/cache/compiled/*")]
        assert endings == [".v1"] * 3
        yard.run("call", "recall")
        assert list(folder.glob("home/cache/compiled/*.quick-v1"))
        if target.system != "linux":
            continue
        if target == HERE:
            limited = ["sh", "-c", 'ulimit -v 4000000 && exec "$0" "$@"', program]
            options = {"cwd": yard.folder, "env": yard.env, "text": True}
            assert subprocess.check_output([*limited, *CALL], **options).strip() == "hello"
            with pytest.raises(subprocess.CalledProcessError) as refused:
                subprocess.check_output([*limited, "call", "run_python", "code=1"], **options)
            assert "`ulimit -v`" in refused.value.output
        wheel = zipfile.ZipFile(next(packages.glob(f"*{target.wheel_tag}.whl")))
        for binary in (program, wheel.extract("toolyard/_native.abi3.so", folder)):
            with open(binary, "rb") as file:
                needs = ELFFile(file).get_section_by_name(".gnu.version_r").iter_versions()
                names = [version.name for _, versions in needs for version in versions]
            minors = [int(it.split(".")[1]) for it in names if it.startswith("GLIBC_")]
            assert max(minors) <= int(GLIBC.split(".")[1])


def contents(package):
    """By each file's last name."""
    if package.name.endswith("gz"):
        with tarfile.open(package) as tar:
            return {Path(it.name).name: tar.extractfile(it).read() for it in tar}
    with zipfile.ZipFile(package) as archive:
        return {Path(it).name: archive.read(it) for it in archive.namelist()}


def test_every_package_has_its_notices_and_checksum(packages):
    sums = dict(reversed(it.split()) for it in (packages / "SHA256SUMS").read_text().splitlines())
    assert sums.keys() == {it.name for it in packages.iterdir()} - {"SHA256SUMS"}
    for name, digest in sums.items():
        file = packages / name
        assert hashlib.sha256(file.read_bytes()).hexdigest() == digest
        if name in ("server.json", f"toolyard-{VERSION}.tgz"):
            continue
        files = contents(file)
        assert {"LICENSE-MIT", "LICENSE-APACHE"} <= files.keys(), name
        assert "scripts" not in json.loads(files.get("package.json", "{}"))
        notices = files["THIRD-PARTY-NOTICES"].decode()
        for phrase in ("wasmtime", "bashkit", "PYTHON SOFTWARE FOUNDATION", "LLVM Exceptions"):
            assert phrase in notices, (name, phrase)


def test_server_json_names_what_the_registry_will_look_for(packages):
    server = json.loads((packages / "server.json").read_text())
    assert re.fullmatch(r"[a-zA-Z0-9.-]+/[a-zA-Z0-9._-]+", server["name"])
    assert len(server["description"]) <= 100
    launcher = json.loads(contents(packages / f"toolyard-{VERSION}.tgz")["package.json"])
    assert launcher["mcpName"] == server["name"] and "scripts" not in launcher
    wheel = zipfile.ZipFile(next(packages.glob("*.whl")))
    metadata = wheel.read(f"toolyard-{VERSION}.dist-info/METADATA").decode()
    assert f"mcp-name: {server['name']} " in metadata
    bundles = {
        it.name: hashlib.sha256(it.read_bytes()).hexdigest() for it in packages.glob("*.mcpb")
    }
    listed = [it for it in server["packages"] if it["registryType"] == "mcpb"]
    assert {it["identifier"].rpartition("/")[2]: it["fileSha256"] for it in listed} == bundles
