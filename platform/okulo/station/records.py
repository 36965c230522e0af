"""A set of small records that is held in memory and stored sealed. A full disk delays a write, and refuses none."""

import logging
from collections.abc import Callable
from dataclasses import replace
from threading import RLock
from typing import Any

import msgspec

from okulo.station.changes import Changes
from okulo.station.sealed_folder import SealedFolder
from okulo.vault.envelope import UnopenableError

logger = logging.getLogger(__name__)


class Records[Record: Any]:
    """Holds frozen dataclasses by name. Threads may share it."""

    def __init__(self, folder: SealedFolder, kind: type[Record], changes: Changes) -> None:
        self._folder = folder
        self._changes = changes
        self._lock = RLock()
        self._records: dict[str, Record] = {}
        self._unsaved: set[str] = set()
        for name in folder.names():
            try:
                self._records[name] = msgspec.json.decode(folder.get(name), type=kind)
            except UnopenableError, msgspec.DecodeError:
                logger.error("One of the station's records is damaged, and was left out: %s", name)

    @property
    def has_unsaved(self) -> bool:
        return bool(self._unsaved)

    def all(self) -> list[Record]:
        return list(self._records.copy().values())

    def get(self, name: object) -> Record | None:
        return self._records.get(str(name))

    def put(self, name: object, record: Record) -> Record:
        with self._lock:
            self._records[str(name)] = record
            self._save(str(name))
        self._changes.announce()
        return record

    def change(self, name: object, change: Callable[[Record], Record]) -> Record | None:
        """Changes a record as it now stands, whatever other threads have done to it. One that is gone stays gone."""
        with self._lock:
            record = self.get(name)
            return None if record is None else self.put(name, change(record))

    def update(self, name: object, **values: object) -> Record | None:
        return self.change(name, lambda record: replace(record, **values))

    def delete(self, name: object) -> None:
        with self._lock:
            self._folder.delete(str(name))
            self._records.pop(str(name), None)
            self._unsaved.discard(str(name))
        self._changes.announce()

    def save_again(self) -> None:
        """Stores what the disk had no room for."""
        with self._lock:
            for name in list(self._unsaved):
                self._save(name)

    def _save(self, name: str) -> None:
        try:
            self._folder.put(name, msgspec.json.encode(self._records[name]))
        except OSError:
            self._unsaved.add(name)
        else:
            self._unsaved.discard(name)
