"""`python -m toolyard`, for when the command is not on the PATH."""

import sys
from importlib import metadata

from ._command import main

if __name__ == "__main__":
    # `toolyard connect` writes the command's path down, and this file cannot be started by its path.
    for file in metadata.files("toolyard") or ():
        if file.name in ("toolyard", "toolyard.exe"):
            sys.argv[0] = str(file.locate())
    main()
