"""Where the C library would format wrongly, and say nothing."""

import re
import time
from types import ModuleType
from typing import Any

ALIASES = {"%k": "%_H", "%l": "%_I", "%-k": "%-H", "%-l": "%-I"}

_strftime = time.strftime


def strftime(layout: str, *moment: Any) -> str:
    """The C library prints nothing at all if it lacks one directive, and it lacks some of GNU's."""

    def expand(found: re.Match[str]) -> str:
        directive, plain = found[0], f"%{found[0][-1]}"
        if directive in ("%P", "%#p", "%#Z"):
            return _strftime(plain.replace("P", "p"), *moment).lower()
        if directive[1] in "^#":
            return _strftime(plain, *moment).upper()
        if text := _strftime(ALIASES.get(directive, directive), *moment):
            return text
        # These are empty for a time without a zone.
        return "" if plain in ("%z", "%Z") else directive

    return _strftime(layout, *moment) or re.sub(r"%[-_0^#]?\d*[EO]?.", expand, layout)


def adapt_locale(locale: ModuleType) -> None:
    """The C library accepts the name of any locale, and has only `C`."""
    accept = locale._setlocale

    def setlocale(category: int, name: str | None = None) -> Any:
        is_plain = not name or name.split(".")[0].split(";")[0] in ("C", "POSIX")
        if not is_plain and category != locale.LC_CTYPE:
            raise locale.Error("unsupported locale setting")
        return accept(category, name)

    vars(locale)["_setlocale"] = setlocale
