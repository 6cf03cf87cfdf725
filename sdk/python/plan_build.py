"""What `toolyard build` runs. A script, so that the project's folder is not yet on `sys.path`."""

import sys

if sys.version_info < (3, 10):  # noqa: UP036
    sys.exit("error: toolyard_sdk needs Python 3.10 or later")

from toolyard_build.plan import main

sys.exit(main())
