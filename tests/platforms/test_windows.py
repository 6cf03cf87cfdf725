"""What Windows adds: drives, backslashes, reserved names, held files and a disk that ignores case."""

import io
import os
import subprocess
import tarfile
import time
import zipfile

import pytest
from test_core import over_mcp


@pytest.fixture(autouse=True)
def only_on_windows(yard):
    if not yard.is_windows:
        pytest.skip("only Windows has this")


def test_every_spelling_of_a_windows_path_is_taken(yard):
    yard.write("Docs/a.txt", "found")
    whole = yard.absolute(yard.folder / "Docs/a.txt")
    native = whole.replace("/", "\\")
    spellings = [whole, native, f"\\\\?\\{native}", f"/{whole}", whole.lower(), "docs\\A.TXT"]
    answers = over_mcp(yard, [("read_file", {"path": path}) for path in spellings])[1]
    assert answers == ["found"] * len(spellings)
    yard.call("save_to_file", path="new\\deep\\b.txt", content="b")
    assert yard.call("list_workspace_files", glob="new\\**\\*.txt").strip() == "new/deep/b.txt"
    yard.call("move_file", source="Docs", destination="DOCS")
    assert yard.files() == {"DOCS/a.txt": "found", "new/deep/b.txt": "b"}


def test_names_that_windows_reads_otherwise_are_refused(yard):
    yard.write(".env", "secret")
    for name in ("CON", "d/nul", "aux.txt", "COM1.tar.gz", "a:stream", "a.", ".ENV", ".env::$DATA"):
        yard.call("save_to_file", status=1, path=name, content="x")
    for name in ("LPT²", "a?b", "a:stream"):
        assert "On Windows, a name" in yard.call("save_to_file", status=1, path=name, content="x")
    yard.call("save_to_file", path="console.txt", content="x")
    assert yard.files() == {".env": "secret", "console.txt": "x"}


def test_a_commit_waits_for_a_program_that_holds_a_folder(yard):
    yard.write("d/a.txt", "a")
    hold = [*yard.runner, "cmd", "/c", "echo held & set /p line="]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(hold, cwd=yard.folder / "d", **pipes) as holder:
        holder.stdout.readline()
        refused = yard.call("move_file", status=1, source="d", destination="e")
        assert "Nothing was changed" in refused and yard.files() == {"d/a.txt": "a"}
        # The new file's temporary name shows that the commit has begun.
        move = yard.start("call", "run_shell", "command=mv d e; echo b > b")
        while move.poll() is None and len(os.listdir(yard.folder)) == 1:
            pass
        time.sleep(0.2)
    assert move.communicate() and move.returncode == 0
    assert yard.files() == {"e/a.txt": "a", "b": "b\n"}


def test_real_commands_are_refused_where_nothing_confines_them(yard):
    answer = yard.run("call", "--exec", "run_command", "command=echo x > made", status=1)
    assert "Linux" in answer and yard.files() == {}


def shell(yard, line):
    return yard.call("run_shell", command=line)


def test_a_path_with_a_root_and_no_drive_is_refused_as_such(yard):
    assert "starts with a drive" in yard.call("read_file", status=1, path="/tmp/a.txt")
    assert "starts with a drive" in yard.call("save_to_file", status=1, path="/a", content="a")
    assert "starts with a drive" in yard.call("save_to_file", status=1, path="\\a", content="a")


def test_the_shell_takes_drives_and_backslashes_from_any_folder(yard):
    yard.write("d/e/a.txt", "a\n")
    whole = yard.absolute(yard.folder)
    native = whole.replace("/", "\\")
    line = f"""
        cd '{whole}/d' && pwd && realpath '{native}\\d\\e\\a.txt' && cat '{whole.lower()}/d/e/a.txt'
        cd 'e\\..' && basename 'e\\a.txt' && dirname 'e\\a.txt' && mkdir -p 'p\\q' && cp 'e\\a.txt' p
        cd /tmp && grep -c a '{whole}/d/e/a.txt' && echo b > '{native}\\b.txt'
        tar cf t '{native}\\b.txt' && tar tf t
    """
    inside = whole.partition("/")[2]
    expected = [f"/{whole}/d", f"/{whole}/d/e/a.txt", "a", "a.txt", "e", "1", f"{inside}/b.txt"]
    assert shell(yard, line).splitlines()[:8] == [*expected, "[exit status 0]"]
    assert yard.files() == {"d/e/a.txt": "a\n", "d/p/a.txt": "a\n", "b.txt": "b\n"}


def test_python_takes_drives_and_backslashes_from_any_folder(yard):
    yard.write("d/a.txt", "a")
    whole = yard.absolute(yard.folder)
    code = rf"""
import glob, importlib.util, os, posixpath, sys
from pathlib import Path, PurePath, PurePosixPath
whole, native = {whole!r}, {whole.replace("/", chr(92))!r}
os.chdir(native + "\\d")
assert os.getcwd() == os.path.abspath(native + "\\d") == str(Path.cwd()) == whole + "/d"
assert open(whole + "/d/a.txt").read() == Path(native, "d\\a.txt").read_text() == "a"
assert os.path.isabs(whole) and Path(whole).is_absolute() and not os.path.isabs("d\\a.txt")
assert Path("a.txt").resolve().relative_to(native) == Path("d/a.txt")
assert os.path.relpath(whole.upper() + "/d/a.txt") == os.path.basename("d\\a.txt") == "a.txt"
assert os.path.join("x", native, "d") == native + "/d" and Path("d\\a.txt").name == "a.txt"
assert os.path.commonpath([native + "\\d\\a", f"/{{whole}}/d/b"]) == whole + "/d"
assert os.path.abspath(b"a") == os.fsencode(whole + "/d/a")
assert Path(whole).as_uri() == "file:///" + whole.replace(" ", "%20")
assert posixpath.basename("d\\a.txt") == "d\\a.txt" and glob.glob("*.TXT") == ["a.txt"]
assert Path("a/b").relative_to(PurePath("A")) == PurePath("b") and PurePath(native).is_absolute()
assert PurePosixPath("d\\a").name == "d\\a" and os.path.join("C:\\a", "\\b") == "C:\\b"
assert os.path.realpath(whole.lower() + "/D/A.TXT") == whole + "/d/a.txt"
assert os.path.realpath("../D/new/deep") == whole + "/d/new/deep"
assert Path("//host/share/a").as_uri() == "file://host/share/a"
assert importlib.util.cache_from_source("p\\m.py").startswith("p/__pycache__/m.")
os.makedirs("p\\q")
Path("p\\q\\m.py").write_text("")
sys.path.insert(0, native + "\\d\\p\\q")
import m
assert m.__file__ == whole + "/d/p/q/m.py"
os.chdir("/tmp")
assert os.getcwd() == "/tmp" and open(native + "\\d\\a.txt").read() == "a"
"""
    yard.call("run_python", code=code)
    assert yard.files() == {"d/a.txt": "a", "d/p/q/m.py": ""}


def test_python_unpacks_into_the_folder_that_it_is_given(yard):
    yard.write("a", "old")
    inside = yard.absolute(yard.folder).partition("/")[2]
    code = r"""
import os, tarfile, zipfile
whole = os.path.abspath("a")
with zipfile.ZipFile("/tmp/z", "w") as archive, tarfile.open("/tmp/t", "w") as tar:
    archive.write(whole)
    archive.writestr("top\\", "")
    archive.writestr("top\\b", "b")
    archive.writestr("x/" + whole, "astray")
    tar.add(whole.replace("/", "\\"))
open("a", "w").write("new")
tarfile.open("/tmp/t").extractall("t")
try:
    zipfile.ZipFile("/tmp/z").extractall("z")
except ValueError as error:
    print(error)
"""
    assert "cannot hold a colon" in yard.call("run_python", code=code)
    unpacked = {f"z/{inside}/a": "old", f"t/{inside}/a": "old", "z/top/b": "b"}
    assert yard.files() == unpacked | {"a": "new"}


def test_a_script_runs_without_an_execute_bit(yard):
    before = {"d/a.sh": "echo one\r\n", "b": "#!/bin/sh\r\necho two\r\n", "notes": "echo three\n"}
    for name, text in before.items():
        yard.write(name, text)
    answer = shell(yard, r"test -x d/a.sh && 'd\a.sh' && . 'd\a.sh' && bash b && ./b && ./notes")
    assert answer.startswith("one\none\ntwo\ntwo\n") and "Permission denied" in answer


def test_two_spellings_are_known_for_one_file(yard):
    yard.write("src/a", "a")
    for line, complaint in {
        "cp -r src SRC/in": "into itself",
        "mv src SRC/in": "subdirectory of itself",
        "cp src/a SRC/A": "the same file",
        "mv src/a SRC/a": "the same file",
        "ln -sf src/a SRC/A": "the same file",
    }.items():
        assert complaint in shell(yard, line), line
    assert "[exit status 0]" in shell(
        yard, "[ src/a -ef SRC/A ] && mv src SRC && mv -n src/a src/A"
    )
    assert "into itself" in yard.call("move_file", status=1, source="SRC", destination="src/in")
    code = "import shutil; shutil.move('SRC', 'src/in')"
    assert "into itself" in yard.call("run_python", status=1, code=code)
    shell(yard, "sed -i s/a/b/ src/a")
    assert yard.files() == {"SRC/A": "b"}
    yard.call("move_file", source="src/a", destination="src/a")
    assert yard.files() == {"SRC/a": "b"}


def test_the_shell_never_makes_one_file_of_two(yard):
    with (
        tarfile.open(yard.folder / "t.tar", "w") as tar,
        zipfile.ZipFile(yard.folder / "z.zip", "w") as archive,
    ):
        for name in ("A", "a"):
            member = tarfile.TarInfo(name)
            member.size = 1
            tar.addfile(member, io.BytesIO(name.encode()))
            archive.writestr(name, name)
    lines = [
        "tar xf t.tar -C out",
        "unzip -oq z.zip -d out",
        "mv /tmp/s/* out",
        "cp -r /tmp/s/. out",
    ]
    for line in [*lines, "rmdir out; mv /tmp/s out"]:
        answer = shell(yard, f"rm -rf out; mkdir out /tmp/s; tar xf t.tar -C /tmp/s; {line}")
        assert "differs only in case" in answer and "[exit status 0]" not in answer, line
        assert [(it.name, it.read_text()) for it in (yard.folder / "out").iterdir()] == [("A", "A")]


def test_globs_ignore_files_and_history_ignore_case(yard):
    yard.write("Docs/README.MD", "old\n")
    yard.write("Build/out.md", "x")
    yard.write(".gitignore", "build/\n")
    assert yard.call("list_workspace_files", glob="*.md").split() == ["Docs/README.MD"]
    whole = yard.absolute(yard.folder)
    for start in (whole, f"/{whole}", whole.replace("/", "\\"), "\\\\?\\" + whole):
        assert yard.call("list_workspace_files", glob=start + "\\*\\*.md").split() == [
            "Docs/README.MD"
        ]
    assert shell(yard, r"find 'Docs\README.MD' -name 'R*'").startswith("Docs/README.MD\n")
    yard.call("delete_file", path="Docs/README.MD")
    for typed in ("docs/readme.md", "DOCS", yard.absolute(yard.folder / "docs").lower()):
        assert "\n-old\n" in yard.run("diff", "--last", "1", typed), typed
        assert "Docs/README.MD" in yard.run("log", "--", typed), typed
        assert "Docs/README.MD" in yard.call("list_changes", path=typed), typed
    yard.run("rewind", "--last", "1", "docs\\readme.md")
    assert yard.files()["Docs/README.MD"] == "old\n"


def test_a_diff_of_one_path_follows_it_through_changes_of_case(yard):
    yard.write("Docs/Guide.MD", "old\n")
    shell(yard, "mv Docs/Guide.MD Docs/guide.md; echo more >> Docs/guide.md")
    yard.call("move_file", source="Docs", destination="docs")
    assert yard.run("diff", "--last", "2", "docs\\guide.md") == yard.run("diff", "--last", "2")
