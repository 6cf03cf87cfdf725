"""The platforms that get packages, and what each package manager calls them."""

import platform
import sys
from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    triple: str
    system: str
    """As Node names it, like `processor`."""
    processor: str
    wheel_tag: str

    @property
    def program(self) -> str:
        return self.executable("toolyard")

    @property
    def platform(self) -> str:
        return f"{self.system}-{self.processor}"

    def executable(self, name: str) -> str:
        return f"{name}.exe" if self.system == "win32" else name


GLIBC = "2.17"
MACOS = "11.0"

TARGETS = {
    target.triple: target
    for target in (
        Target("x86_64-unknown-linux-gnu", "linux", "x64", "manylinux_2_17_x86_64"),
        Target("aarch64-unknown-linux-gnu", "linux", "arm64", "manylinux_2_17_aarch64"),
        Target("x86_64-pc-windows-gnu", "win32", "x64", "win_amd64"),
        Target("aarch64-apple-darwin", "darwin", "arm64", "macosx_11_0_arm64"),
        Target("x86_64-apple-darwin", "darwin", "x64", "macosx_11_0_x86_64"),
    )
}


def this_machine() -> Target:
    machine = platform.machine().lower()
    processor = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64"}.get(machine, machine)
    for target in TARGETS.values():
        if (target.system, target.processor) == (sys.platform, processor):
            return target
    sys.exit(f"there are no packages for {sys.platform} on {machine}")
