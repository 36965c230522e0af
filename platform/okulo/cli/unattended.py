"""Runs a data folder's saved command for the system's service manager, with its output in the folder's log.

Usage: python -m okulo.cli.unattended DATA_FOLDER
"""

import io
import os
import sys
from contextlib import suppress
from pathlib import Path

from okulo.cli.main import main
from okulo.ops.boot.saved_command import LOG_NAME, SavedCommand

LARGEST_LOG = 5_000_000


def write_output_to(log: Path) -> None:
    os.umask(0o077)
    sys.stdin = io.StringIO()
    sys.stdout = log.open("a", buffering=1, encoding="utf-8", errors="backslashreplace")
    sys.stderr = sys.stdout


def run_saved_command(folder: Path) -> int:
    log = folder / LOG_NAME
    with suppress(OSError):
        if log.stat().st_size > LARGEST_LOG:
            log.replace(log.with_suffix(".old.log"))
    write_output_to(log)
    command = SavedCommand.read(folder)
    os.environ.update(command.settings)
    # The data folder is named in full, so Okulo can start even if the folder that it was installed from is gone.
    with suppress(OSError):
        os.chdir(command.working_folder)
    return main(command.arguments)


if __name__ == "__main__":
    sys.exit(run_saved_command(Path(sys.argv[1])))
elif __name__ == "__mp_main__":
    # Each child process imports this module under that name. On Windows it inherits no output, and can't do without.
    write_output_to(Path(sys.argv[1], LOG_NAME))
