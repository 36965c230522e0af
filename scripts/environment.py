"""Brings .venv up to date with the checkout. With "dev", adds what the tests and linters need."""

import hashlib
import os
import shutil
import sys
from collections.abc import Callable

from scripts.computers import SetupError, numbers_in, python_build_for, this_computer
from scripts.pythons import ROOT, is_suitable, make_environment, output_of, python_in, succeeds

VENV = ROOT / ".venv"
PYTHON = python_in(VENV)
PIP_INSTALL = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
# What the browser's files and the translations are built from.
BUILT_FROM = (
    "pyproject.toml",
    "package-lock.json",
    "scripts/*.js",
    "frontend/*/src/**/*",
    "mobile_client/*/src/**/*",
    "mobile_client/*/public/**/*",
    "mobile_client/*/templates/**/*",
    "platform/okulo/locale/*/LC_MESSAGES/*.po",
)
TRY_AGAIN = "The lines above say why. Check the internet connection and the free disk space, then run this again."


def set_up(*, for_development: bool = False) -> None:
    """Does each step of the installation that is not yet done. When all are, it needs no network."""
    build = python_build_for(this_computer())
    if not is_suitable([str(PYTHON)], build) or not any(VENV.glob("*/pip3*")):
        _check_node()
        print("Setting up .venv. This takes a few minutes, once.", file=sys.stderr)
        make_environment(VENV, build)
    if for_development:
        unless_done("requirements-dev", ("requirements-dev.txt",), _install_tools)
    unless_done("requirements", ("requirements.txt",), _install_libraries)
    unless_done("okulo", BUILT_FROM, _install_okulo)


def unless_done(name: str, patterns: tuple[str, ...], step: Callable[[], None]) -> None:
    """Does a step, unless it has already succeeded in this folder for the same content of these files."""
    digest = hashlib.sha256(os.fsencode(ROOT))
    for path in sorted(path for pattern in patterns for path in ROOT.glob(pattern) if path.is_file()):
        digest.update(os.fsencode(path) + path.read_bytes())
    stamp = VENV / f"{name}.stamp"
    if not stamp.exists() or stamp.read_text("ascii") != digest.hexdigest():
        stamp.unlink(missing_ok=True)
        step()
        stamp.write_text(digest.hexdigest(), "ascii")


def _check_node() -> None:
    needed = (ROOT / ".node-version").read_text("utf-8").strip()
    found = output_of(["node", "--version"])
    if numbers_in(found) < numbers_in(needed) or not shutil.which("npm"):
        raise SetupError(
            f"Installing Okulo needs Node.js {needed} or newer, with npm, and this computer has {found or 'none'}. "
            "Install it from https://nodejs.org/, open a new terminal, and run this again."
        )


def _install_tools() -> None:
    # pip takes minutes over torch. uv compiles no bytecode, so the tests keep that of what they import.
    with_uv = [str(PYTHON), "-m", "uv", "pip", "install", "--quiet", "--python=.venv", "-r", "requirements-dev.txt"]
    if not (succeeds([*PIP_INSTALL, "--constraint=requirements-dev.txt", "uv"]) and succeeds(with_uv)):
        raise SetupError(f"The tools for development could not be installed. {TRY_AGAIN}")


def _install_libraries() -> None:
    # A clinic's computer has no compiler, and a failed build explains nothing.
    if not succeeds([*PIP_INSTALL, "--only-binary=:all:", "--requirement=requirements.txt"]):
        raise SetupError(f"Okulo's libraries could not be installed. {TRY_AGAIN}")


def _install_okulo() -> None:
    _check_node()
    if not succeeds([*PIP_INSTALL, "--no-deps", "--editable", "."]):
        raise SetupError(f"Okulo could not be built. {TRY_AGAIN}")
    if not succeeds([str(PYTHON), "-I", "-c", "import okulo_vision.bundle"]):
        raise SetupError(
            "The libraries that run the models are installed, but don't load. On Windows they need Microsoft's "
            "Visual C++ Redistributable, from https://aka.ms/vs/17/release/vc_redist.x64.exe."
        )


if __name__ == "__main__":
    try:
        set_up(for_development=sys.argv[1:] == ["dev"])
    except SetupError as error:
        sys.exit(str(error))
