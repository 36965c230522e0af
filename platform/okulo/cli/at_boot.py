"""Carries out `okulo serve --at-boot on` and `off`."""

import argparse
import sys
import time
from pathlib import Path

from okulo.common.errors import OperatorError
from okulo.ops.boot.installing import install_service, remove_service
from okulo.ops.boot.saved_command import LOG_NAME, SavedCommand, secrets_left_out

PATIENCE_SECONDS = 180
ERROR_MARK = "okulo: "


def turn_off(folder: Path) -> None:
    if remove_service(folder):
        print(f"Okulo has stopped, and will no longer start by itself. Its data is still in {folder}.")
    else:
        print(f"Okulo was not set to start by itself with the data in {folder}.")


def turn_on(folder: Path) -> None:
    """Hands this very command line to the system, and shows how its first start went."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--at-boot")
    _, arguments = parser.parse_known_args()
    log = folder / LOG_NAME
    earlier = _text_of(log)
    service = install_service(folder, SavedCommand.as_run_here([*arguments, f"--data={folder}"]))
    print(f"Okulo will start whenever {service.starts_when}, and again if it ever stops. Its messages go to {log}.")
    for name in secrets_left_out():
        print(f"{name} was not saved, since a thief would find it beside the data.")
    sys.stdout.flush()
    said = _first_words(log, earlier)
    print(f"\n{said}")
    if ERROR_MARK in said or "://" not in said:
        raise OperatorError("It has not started yet, and will keep trying. To stop that, use --at-boot off.")


def _first_words(log: Path, earlier: str) -> str:
    """Waits until the service has given an address or an error, and has nothing to add."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    said = ""
    while time.monotonic() < deadline:
        time.sleep(1)
        before = said
        said = _text_of(log).removeprefix(earlier)
        if said == before and ("://" in said or ERROR_MARK in said):
            break
    return said


def _text_of(log: Path) -> str:
    return log.read_text("utf-8", "replace") if log.exists() else ""
