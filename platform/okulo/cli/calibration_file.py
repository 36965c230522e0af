"""Writes and reads the file in which `okulo calibrate` keeps a camera's threshold."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from okulo.clinical.calibration import HIGHEST_THRESHOLD, LOWEST_THRESHOLD, Performance
from okulo.common.errors import OperatorError

FORMAT = "okulo calibration 1"
LARGEST_FILE = 100_000


def describe(found: Performance, bundle: str, people: int) -> dict[str, Any]:
    """Gives the file's content: the models that it was made for, the threshold, and how that did."""
    return {"format": FORMAT, "bundle": bundle, "people": people} | asdict(found)


def check_writable(path: Path) -> None:
    """Refuses, before the slow work begins, a path with no folder or one that holds anything but a calibration."""
    if not path.parent.is_dir():
        raise OperatorError(f"{path} can't be written, since there is no folder {path.parent}.")
    if path.exists() and path.stat().st_size:
        try:
            _read(path)
        except OperatorError as error:
            raise OperatorError(f"{path} is not a calibration, so it won't be replaced. Name another file.") from error


def write(path: Path, content: dict[str, Any]) -> None:
    try:
        path.write_text(json.dumps(content, indent=2) + "\n", "utf-8")
    except OSError as error:
        raise OperatorError(f"{path} can't be written: {error.strerror}.") from error


def threshold_in(path: Path, bundle: str) -> float:
    """Reads a calibration's threshold, and refuses one that was made for other models than these."""
    content = _read(path)
    if content.get("bundle") != bundle:
        raise OperatorError(
            f"{path} was made for the models {content.get('bundle')!r}, and these are {bundle!r}. "
            "Their scores differ, so run okulo calibrate again."
        )
    threshold = content.get("threshold")
    if not isinstance(threshold, float) or not LOWEST_THRESHOLD <= threshold <= HIGHEST_THRESHOLD:
        raise OperatorError(f"The threshold in {path} must be from {LOWEST_THRESHOLD} to {HIGHEST_THRESHOLD}.")
    return threshold


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = json.loads(file.read(LARGEST_FILE))
    except OSError as error:
        raise OperatorError(f"{path} can't be read: {error.strerror}.") from error
    except ValueError, RecursionError:
        content = None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise OperatorError(f"{path} is not a calibration from okulo calibrate.")
    return content
