"""Makes the command behave in Windows' shells as it does in those of macOS and Linux."""

import glob
import io
import sys
from argparse import Namespace
from pathlib import Path

LISTS_OF_PATHS = ("paths", "files", "data_sets")


def use_utf8_in_files() -> None:
    """Windows would write redirected output in a code page that has no room for most names, or for a QR code."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


def expand_wildcards(options: Namespace) -> None:
    """Windows' shells hand on `*.jpg` as it was typed."""
    for name in LISTS_OF_PATHS:
        if given := getattr(options, name, None):
            setattr(options, name, [match for path in given for match in _matches(path)])


def _matches(path: Path) -> list[Path]:
    # On Windows, square brackets are ordinary parts of a name.
    found = glob.glob(str(path).replace("[", "[[]"))  # noqa: PTH207 - Path.glob takes no absolute pattern
    return [path] if str(path) in found else sorted(map(Path, found)) or [path]
