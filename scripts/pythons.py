"""Makes a virtual environment with the Python that Okulo needs, whichever Python the user started."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from scripts.computers import SetupError

ROOT = Path(__file__).resolve().parents[1]
# This is the newest version that ONNX Runtime has a build for.
VERSION = (ROOT / ".python-version").read_text("utf-8").strip()
# Prints a Python's kind, version and processor. One without pip fails, and one without the GIL adds a "t".
DESCRIBE = """
import importlib.util, platform, sys, sysconfig
assert importlib.util.find_spec("pip") or importlib.util.find_spec("ensurepip")
processor = sysconfig.get_platform() if sys.platform == "win32" else platform.machine()
processor = {"win-amd64": "x86_64", "arm64": "aarch64"}.get(processor, processor) if sys.maxsize > 2**32 else "32-bit"
version = sysconfig.get_python_version() + "t" * bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
print(sys.implementation.name, version, processor)
"""


def python_in(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def output_of(command: list[str]) -> str:
    """Gives what a program prints, or nothing if it is missing or fails."""
    try:
        finished = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, errors="replace", check=True)
    except (OSError, subprocess.CalledProcessError):
        return ""
    return finished.stdout.strip()


def succeeds(command: list[str], **variables: str) -> bool:
    """Runs a step of the installation. Its messages go to standard error, which leaves the output to Okulo."""
    return subprocess.call(command, cwd=ROOT, stdout=sys.stderr, env=os.environ | variables) == 0


def is_suitable(python: list[str], build: str) -> bool:
    processor = build.split("-")[1]
    return output_of([*python, "-I", "-c", DESCRIBE]) == f"cpython {VERSION} {processor}"


def make_environment(folder: Path, build: str) -> None:
    """Uses a suitable Python of this computer's, or else downloads one for Okulo's own use."""
    for python in ([sys.executable], [f"python{VERSION}"], ["py", f"-{VERSION}"]):
        if is_suitable(python, build) and succeeds([*python, "-m", "venv", "--clear", str(folder)]):
            return
    print(f"Okulo needs Python {VERSION}, so it is fetching a copy. Your own Python stays as it is.", file=sys.stderr)
    if not _make_with_uv(folder, build):
        raise SetupError(
            f"Python {VERSION} could not be fetched. Okulo's libraries are not all built for any other version. "
            f"Check the internet connection, or install the 64-bit Python {VERSION} from "
            "https://www.python.org/downloads/ beside the one that you have. Then run this again."
        )


def _make_with_uv(folder: Path, build: str) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        python = str(python_in(Path(scratch)))
        install_uv = [python, "-m", "pip", "install", "--quiet", "--constraint=requirements-dev.txt", "uv"]
        make = [python, "-m", "uv", "venv", "--seed", "--clear", f"--python=cpython-{VERSION}-{build}", str(folder)]
        return (
            succeeds([sys.executable, "-m", "venv", scratch])
            and succeeds(install_uv, PIP_DISABLE_PIP_VERSION_CHECK="1")
            and succeeds(make, UV_PYTHON_INSTALL_DIR=str(ROOT / ".python"))
        )
