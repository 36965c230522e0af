"""Lets embedded workers on one data folder tell that another has died, so that its job needn't wait out its lease.

Each worker locks a numbered slot for as long as it lives, and notes each lease beside it. The operating system drops
the lock however the worker ends. The lock is SQLite's, which works alike on every system.
"""

import sqlite3
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Self

from django.conf import settings

from okulo.analysis import job_queue


class Slot:
    """Stands for one worker's lock, and its note of the job that it holds."""

    def __init__(self, name: str) -> None:
        """Locks the slot, and frees its last worker's job. Raises `SlotTakenError` if that worker lives."""
        self.note = _folder() / f"{name}.lease"
        self._lock = sqlite3.connect(_folder() / f"{name}.lock", timeout=0, isolation_level=None)
        try:
            self._lock.executescript("PRAGMA journal_mode=OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            self.close()
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise SlotTakenError from error
            raise
        self._end_noted_lease()

    @classmethod
    def take_first_free(cls) -> Self:
        _folder().mkdir(exist_ok=True)
        numbers = count()
        while True:
            with suppress(SlotTakenError):
                return cls(str(next(numbers)))

    def note_lease(self, job_id: int, until: datetime, **_signal: object) -> None:
        self.note.write_text(f"{job_id} {until.isoformat()}")

    def close(self) -> None:
        self._lock.close()

    def _end_noted_lease(self) -> None:
        # A note that a power cut spoiled only means that the job waits out its lease.
        with suppress(FileNotFoundError, ValueError):
            job_id, until = self.note.read_text().split()
            job_queue.end_lease(int(job_id), datetime.fromisoformat(until))
        self.note.unlink(missing_ok=True)


class SlotTakenError(Exception):
    """Raised when a living worker holds the slot."""


def free_dead_workers_jobs(own: Slot) -> None:
    """Ends the lease noted beside each slot that no worker holds any longer."""
    for note in _folder().glob("*.lease"):
        if note != own.note:
            with suppress(SlotTakenError):
                Slot(note.stem).close()


def _folder() -> Path:
    return Path(settings.DATA_FOLDER, "workers")
