"""What programs do every day. The machine's Python and `run_python` must print the same."""

import asyncio
import getpass
import logging
import os
import queue
import shelve
import shutil
import sqlite3
import sys
import tempfile
import threading
import time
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

logging.basicConfig(stream=sys.stdout, format="%(threadName)s %(message)s")
logging.warning("logged")  # noqa: LOG015
watchdog = threading.Timer(600, print, ["too late"])
watchdog.start()
time.sleep(0.01)
watchdog.cancel()
last = threading.Timer(0.05, print, ["after the end"])
last.start()
