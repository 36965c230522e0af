"""Installs and removes the service of one data folder."""

import hashlib
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from okulo.common.errors import OperatorError
from okulo.ops.boot.saved_command import FILE_NAME, SavedCommand
from okulo.ops.boot.services import Command, Service, service_here
from okulo.vault.durable import write_durably

SECONDS_TO_STOP = 6


def service_for(folder: Path) -> Service:
    # Each data folder has a name of its own, so that a demo never takes the clinic's place.
    name = f"okulo-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:8]}"
    return service_here(name, [sys.executable, "-P", "-m", "okulo.cli.unattended", str(folder)])


def install_service(folder: Path, command: SavedCommand) -> Service:
    """Starts the service now and at each boot, in place of any that the folder had. A failure leaves none."""
    if remove_service(folder):
        # Only systemd waits for a service to end, and the new one needs its name and its port.
        time.sleep(SECONDS_TO_STOP)
    service = service_for(folder)
    try:
        command.write(folder)
        write_durably(service.path, service.definition)
        for step in service.start:
            _call(step)
    except (OSError, OperatorError) as error:
        with suppress(OSError):
            remove_service(folder)
        raise OperatorError(f"Okulo could not be set to start by itself. {error}") from error
    return service


def remove_service(folder: Path) -> bool:
    """Stops the service and takes it away. Returns whether there was one."""
    service = service_for(folder)
    was_installed = service.path.exists()
    if was_installed:
        for step in service.stop:
            # A step fails if the service wasn't running. Without its saved command it can't start again in any case.
            with suppress(OperatorError):
                _call(step)
        service.path.unlink()
    (folder / FILE_NAME).unlink(missing_ok=True)
    return was_installed


def _call(command: Command) -> None:
    try:
        subprocess.run(command, capture_output=True, text=True, errors="replace", check=True)  # noqa: S603
    except FileNotFoundError as error:
        raise OperatorError(f"This computer has no {command[0]}.") from error
    except subprocess.CalledProcessError as error:
        raise OperatorError(f"`{' '.join(command)}` failed: {(error.stderr or error.stdout).strip()}") from error
