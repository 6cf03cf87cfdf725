"""The time zone database, carried in the component."""

import io
from pathlib import Path
from types import ModuleType

_zones: dict[str, bytes] = {}


def embed() -> None:
    # Many zones are other names of one, and then share its bytes.
    contents: dict[bytes, bytes] = {}
    folder = Path(__file__).with_name("zoneinfo")
    for path in sorted(folder.rglob("*")):
        if path.is_file() and (data := path.read_bytes()).startswith(b"TZif"):
            _zones[str(path.relative_to(folder))] = contents.setdefault(data, data)


def adapt_zoneinfo(zoneinfo: ModuleType) -> None:
    def load(key: str) -> io.BytesIO:
        if key not in _zones:
            raise zoneinfo.ZoneInfoNotFoundError(f"No time zone found with key {key}")
        return io.BytesIO(_zones[key])

    zoneinfo._common.load_tzdata = load
    vars(zoneinfo)["available_timezones"] = lambda: set(_zones)
