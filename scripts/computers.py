"""Knows which computers Okulo's libraries are built for, and says plainly why another can't run it."""

import platform
from typing import NamedTuple

OLDEST_MACOS = 14
OLDEST_GLIBC = "2.28"
OLDEST_WINDOWS = 10
# The kernel of macOS 14 is Darwin 23. An older Python reports the kernel's version truly, but not the system's.
OLDEST_DARWIN = 23
PROCESSORS = {"amd64": "x86_64", "arm64": "aarch64"}
ELSEWHERE = "This computer can still use Okulo in a browser, if another one runs it."


class SetupError(Exception):
    """Raised with a sentence that tells the user why Okulo can't be installed, and what to do."""


class Computer(NamedTuple):
    """Describes a computer. The version is that of Windows, of macOS's kernel, or of Linux's glibc if it has that."""

    system: str
    processor: str
    version: str


def this_computer() -> Computer:
    system = platform.system()
    processor = PROCESSORS.get(platform.machine().lower(), platform.machine().lower())
    if system == "Windows":
        return Computer(system, processor, platform.version())
    if system == "Darwin":
        # An Intel Python on Apple silicon is told that the processor is Intel's, but the kernel's name gives it away.
        return Computer(system, "aarch64" if "ARM64" in platform.version() else processor, platform.release())
    library, version = platform.libc_ver()
    return Computer(system, processor, version if library == "glibc" else "")


def python_build_for(computer: Computer) -> str:
    """Names the build of Python that has all of Okulo's libraries on a computer, such as `linux-x86_64-gnu`."""
    if problem := _why_unsupported(computer):
        raise SetupError(f"Okulo can't be installed here. {problem} {ELSEWHERE}")
    builds = {
        # The web server has no build for Windows on ARM, which runs Intel programs by itself.
        "Windows": "windows-x86_64-none",
        "Darwin": "macos-aarch64-none",
        "Linux": f"linux-{computer.processor}-gnu",
    }
    return builds[computer.system]


def _why_unsupported(computer: Computer) -> str:
    if computer.system not in ("Windows", "Darwin", "Linux"):
        return f"Its libraries are built for Windows, macOS and Linux, and this is {computer.system}."
    if computer.processor not in PROCESSORS.values():
        return f"Its libraries need a 64-bit system on an Intel, AMD or ARM chip, and this is {computer.processor}."
    version = numbers_in(computer.version)
    if computer.system == "Windows" and version < (OLDEST_WINDOWS,):
        return f"Its libraries need Windows {OLDEST_WINDOWS} or newer."
    if computer.system == "Darwin" and computer.processor != "aarch64":
        return "ONNX Runtime, which runs its models, is no longer built for Macs with an Intel processor."
    if computer.system == "Darwin" and version < (OLDEST_DARWIN,):
        return f"ONNX Runtime, which runs its models, needs macOS {OLDEST_MACOS} or newer. Update macOS."
    if computer.system == "Linux" and version < numbers_in(OLDEST_GLIBC):
        found = f"has {computer.version}" if computer.version else "has another C library, as Alpine does"
        return f"Its libraries need glibc {OLDEST_GLIBC} or newer, as in Debian 10, and this system {found}."
    return ""


def numbers_in(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.strip().lstrip("v").split(".") if part.isdecimal())
