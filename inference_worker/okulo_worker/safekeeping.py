"""Starts backups, their tests and changes of keys when they are due. Each is a command in a process of its own."""

import logging
import subprocess
import sys
import time

from okulo.backups import key_replacement, planning

# How long to leave a change of keys that failed, or that found an import running.
RETRY_SECONDS = 30

logger = logging.getLogger(__name__)


def back_up_when_due() -> None:
    if (plan := planning.due_plan()) and not planning.TURN.is_taken():
        planning.note_start(plan)
        _run("backup")
    if (backup := planning.untested_backup()) and not planning.TURN.is_taken():
        planning.note_start(backup)
        _run("backup", "--test")


def replace_keys_when_asked() -> None:
    if key_replacement.is_unfinished() and not key_replacement.TURN.is_taken():
        _run("rotate-key", "--resume")
        if key_replacement.is_unfinished():
            time.sleep(RETRY_SECONDS)


def _run(*arguments: str) -> None:
    command = [sys.executable, "-m", "okulo", *arguments]
    finished = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)  # noqa: S603
    if finished.returncode:
        logger.warning("okulo %s did not succeed: %s", " ".join(arguments), finished.stderr[-2000:])
