"""The `toolyard` command, which is in the extension module."""

import os
import signal
import sys


def main() -> None:
    from toolyard import _native

    # Python has changed these from what an executable starts with.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform != "win32":
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)

    script = os.path.abspath(sys.argv[0])
    if sys.platform == "win32" and not script.endswith(".exe"):
        script += ".exe"

    os.environ.pop("TOOLYARD_STARTED_BY", None)
    if "connect" in sys.argv:
        from toolyard._fetched import tell_how_started

        tell_how_started()

    # `toolyard agent` has its CLI call back, from a sandbox with another home and environment.
    # So that goes through no virtual environment, and reads only the interpreter and this package.
    python = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
    this_file = os.path.realpath(__file__)
    libraries = os.path.dirname(os.path.dirname(os.path.realpath(os.__file__)))
    files = [python, libraries, os.path.dirname(this_file), os.path.realpath(_native.__file__)]
    _native.run_command(sys.argv[1:], script, [python, "-I", "-S", "-B", this_file], files)


if __name__ == "__main__":
    # The folder above the package may be unreadable, so the package is not searched for.
    package = type(sys)("toolyard")
    package.__path__ = [os.path.dirname(__file__)]
    sys.modules["toolyard"] = package
    main()
