"""Fits the standard library to the sandbox. Most modules are changed only once they are imported."""

import sys
import time
from collections.abc import Callable
from types import ModuleType

from . import keys, locales, modes, system, threads, wal, windows, zones

ADAPTERS: dict[str, Callable[[ModuleType], None]] = {
    "asyncio.selector_events": threads.adapt_event_loop,
    "concurrent.futures.thread": threads.adapt_pool,
    "hashlib": keys.adapt_hashlib,
    "importlib.metadata": system.adapt_metadata,
    "locale": locales.adapt_locale,
    "shutil": system.adapt_shutil,
    "socket": system.adapt_socket,
    "sqlite3.dbapi2": wal.adapt_sqlite,
    "subprocess": system.adapt_subprocess,
    "tarfile": windows.adapt_tarfile,
    "threading": threads.adapt_threading,
    "urllib.request": system.adapt_urllib,
    "zipfile": windows.adapt_zipfile,
    "zoneinfo": zones.adapt_zoneinfo,
}


def adapt(module: ModuleType) -> None:
    if adapter := ADAPTERS.get(module.__name__):
        adapter(module)


def adapt_imported() -> None:
    system.complete_os()
    modes.complete_os()
    vars(time).update(sleep=threads.sleep, strftime=locales.strftime)
    for name in ADAPTERS.keys() & sys.modules.keys():
        adapt(sys.modules[name])
