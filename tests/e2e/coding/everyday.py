"""What programs do every day. The machine's Python and `run_python` must print the same."""

import asyncio
import getpass
import hashlib
import locale
import logging
import os
import queue
import shelve
import shutil
import sqlite3
import stat
import sys
import tarfile
import tempfile
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo, available_timezones

with open(os.devnull, "w") as null:
    print("lost", file=null)
print(repr(Path("/dev/null").read_text()), os.path.exists("/dev/null"))
print(Path.home().is_absolute(), bool(getpass.getuser()), os.getuid() >= 0)
print(0 <= time.process_time() < 600)
sys.stdout.flush()
os.write(1, b"by descriptor\n")

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    (folder / "a/b").mkdir(parents=True)
    (folder / "a/b/.env").write_text("text")
    (folder / "link").symlink_to(folder / "a")
    shutil.copytree(folder / "a", folder / "c")
    archive = shutil.make_archive(f"{name}/packed", "gztar", folder / "c")
    shutil.unpack_archive(archive, folder / "d")
    print(sorted(os.listdir(name)), (folder / "link/b/.env").read_text(), os.listdir(f"{name}/d/b"))
    with shelve.open(f"{name}/shelf") as shelf:
        shelf["tea"] = [1]
    with shelve.open(f"{name}/shelf") as shelf:
        print(dict(shelf))
    database = sqlite3.connect(folder / "t.db")
    database.executescript("pragma journal_mode=wal; create table t(a); insert into t values (7)")
    print(database.execute("select a from t").fetchall())
    database.close()
with tempfile.TemporaryFile() as file:
    file.write(b"nameless")
    file.seek(0)
    print(file.read())

Path("original").write_text("same")
try:
    os.link("original", "second")
except OSError:
    shutil.copy2("original", "second")
print(Path("second").read_text())


def modes(folder):
    return sorted((it.name, stat.filemode(it.stat().st_mode)) for it in os.scandir(folder))


os.umask(0o027)
for folder in Path("modes"), Path(tempfile.mkdtemp()):
    os.makedirs(folder / "a")
    script = folder / "a/script"
    script.write_text("echo")
    print(oct(script.stat().st_mode), os.access(script, os.X_OK), os.access(folder, os.X_OK))
    script.chmod(script.stat().st_mode | 0o111)
    (folder / "a/link").symlink_to("script")
    print(os.access(folder / "a/link", os.X_OK), bool(shutil.which("script", path=folder / "a")))
    shutil.copy(script, folder / "a/copy")
    os.close(os.open(folder / "a/key", os.O_CREAT | os.O_WRONLY, 0o600))
    with open(folder / "a/open", "w") as file:
        os.fchmod(file.fileno(), 0o700)
        print(oct(os.fstat(file.fileno()).st_mode))
    shutil.copytree(folder / "a", folder / "b")
    with tarfile.open(shutil.make_archive(str(folder / "t"), "tar", folder / "b")) as tar:
        tar.extractall(folder / "c", filter="data")
    with zipfile.ZipFile(shutil.make_archive(str(folder / "z"), "zip", folder / "b")) as zipped:
        print(oct(zipped.getinfo("script").external_attr >> 16))
    print(modes(folder / "a"), modes(folder / "b"), modes(folder / "c"))
    shutil.rmtree(folder)
print(oct(os.umask(0o022)))
for name, password, length in ("sha256", b"pass", None), ("sha1", b"long" * 20, 45):
    print(hashlib.pbkdf2_hmac(name, password, b"salt", 50, length).hex())

os.mkdir("inner")
before = os.getcwd()
os.chdir("inner")
os.chdir("..")
os.rmdir("inner")
print(os.getcwd() == before, 0 <= os.times().user < 600)
print(time.strftime("%-d|%k|%l|%P|%^a|%^B|%_m|%%k|%Q|%", time.gmtime(3600 * 15)))
try:
    locale.setlocale(locale.LC_ALL, "xx_YY.UTF-8")
except locale.Error as error:
    print(error)

summer = datetime(2024, 7, 1, 12, tzinfo=ZoneInfo("America/New_York"))
print(summer.astimezone(ZoneInfo("UTC")), summer.astimezone(ZoneInfo("Asia/Kolkata")))
print(summer.replace(year=2060, month=1).tzname(), "Europe/Paris" in available_timezones())
try:
    ZoneInfo("Mars/Olympus")
except KeyError as error:
    print(type(error).__name__)


async def tasks():
    passed = asyncio.Queue()

    async def send():
        await asyncio.sleep(0.01)
        await passed.put("sent")

    print(await asyncio.gather(passed.get(), send(), asyncio.to_thread(len, "abc")))
    try:
        await asyncio.wait_for(asyncio.sleep(60), 0.01)
    except TimeoutError:
        print("too slow")


asyncio.run(tasks())

with ThreadPoolExecutor(4) as pool:
    print(list(pool.map(abs, [-1, -2])), repr(pool.submit(int, None).exception())[:9])
    print(sorted(it.result() for it in as_completed(pool.submit(pow, n, 2) for n in range(3))))

jobs, done, lock = queue.Queue(), [], threading.Lock()


def work():
    while (job := jobs.get()) is not None:
        with lock:
            done.append((job, threading.current_thread().name))
        jobs.task_done()


for name, daemon in ("ends", False), ("stays", True):
    worker = threading.Thread(target=work, name=name, daemon=daemon)
    worker.start()
    jobs.put(1)
    if daemon:
        jobs.join()
    else:
        jobs.put(None)
        worker.join()
        jobs.task_done()
print(done, threading.Event().wait(0.01))

with tempfile.TemporaryDirectory(dir=".") as top:
    os.close(os.open(f"{top}/lock", os.O_CREAT | os.O_EXCL))
    os.mkdir(f"{top}/real")
    os.symlink("real", f"{top}/link")
    print(os.path.samefile(f"{top}/link", f"{top}/real"), os.path.samefile(f"{top}/link", top))
    print(os.stat(f"{top}/link").st_ino == os.stat(f"{top}/real").st_ino, sorted(os.listdir(top)))

logging.basicConfig(stream=sys.stdout, format="%(threadName)s %(message)s")
logging.warning("logged")  # noqa: LOG015
watchdog = threading.Timer(600, print, ["too late"])
watchdog.start()
time.sleep(0.01)
watchdog.cancel()
last = threading.Timer(0.05, print, ["after the end"])
last.start()
