"""Lets one process at a time do some long work on a data folder. A turn ends with its process, even a killed one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from filelock import FileLock, Timeout

from okulo.common.errors import OperatorError

PATIENCE_SECONDS = 5


@dataclass(frozen=True)
class Turn:
    name: str
    # What is said to whoever comes second.
    busy: str

    @contextmanager
    def taken(self) -> Iterator[None]:
        try:
            held = self._lock().acquire(timeout=PATIENCE_SECONDS)
        except Timeout as error:
            raise OperatorError(f"{self.busy} Try again when it has finished.") from error
        with held:
            yield

    def is_taken(self) -> bool:
        try:
            with self._lock().acquire(blocking=False):
                return False
        except Timeout:
            return True

    def _lock(self) -> FileLock:
        return FileLock(Path(settings.DATA_FOLDER, f"{self.name}.lock"))
