"""The photographs that a station has taken in. Each file is kept, sealed, until the server gives a receipt."""

import logging
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any
from uuid import UUID

import msgspec

from okulo.common.file_uploads import Claim
from okulo.station.changes import Changes
from okulo.station.key import Key
from okulo.station.records import Records
from okulo.station.sealed_folder import SealedFolder
from okulo.vault.envelope import UnopenableError

logger = logging.getLogger(__name__)

FILES = "outbox"
PHOTOS = "photos"


@dataclass(frozen=True)
class Check:
    """What the station's models made of a file: a summary for each page, and the numbers that they are judged by."""

    pages: list[dict[str, Any]]
    thresholds: dict[str, float]
    threshold: float
    error: str = ""


@dataclass(frozen=True)
class Receipt:
    """Where the server put a file. `tray` is why it could not tell whose it is, if so."""

    capture: UUID | None = None
    visit: UUID | None = None
    participant: UUID | None = None
    tray: str | None = None
    # Whether the server had it already, under someone else than the file names.
    elsewhere: bool = False


@dataclass(frozen=True)
class Photo:
    """One file from a camera, and how far it has got."""

    id: UUID
    # Of the content alone, which may come again under another name.
    digest: str
    # What the file says of itself, by its header, its name and its folder.
    claim: Claim
    arrived_at: datetime
    camera: str = ""
    # False for an old file, which is sent without being checked or shown.
    is_live: bool = True
    # The station's visit, and the side. The nurse may correct both.
    visit: UUID | None = None
    eye: str = ""
    corrections: int = 0
    corrections_sent: int = 0
    check: Check | None = None
    checks_begun: int = 0
    thumbnail: bytes = field(default=b"", repr=False)
    receipt: Receipt | None = None
    refusal: str = ""

    @property
    def awaits_check(self) -> bool:
        return self.is_live and self.check is None

    @property
    def is_sent(self) -> bool:
        return self.receipt is not None and self.corrections == self.corrections_sent


class Outbox:
    """Holds each photograph's record, and its file for as long as that is needed."""

    def __init__(self, folder: Path, key: Key, changes: Changes) -> None:
        self.photos = Records(SealedFolder(folder / PHOTOS, key), Photo, changes)
        self._files = SealedFolder(folder / FILES, key)
        # Files that the disk had no room for. None is acknowledged until the server has it.
        self._in_memory: dict[UUID, bytes] = {}
        for name in self._files.names():
            if self.photos.get(name) is None:
                self._recover(name)

    def add(self, photo: Photo, content: bytes) -> None:
        """Makes a file durable, or raises OSError. It carries its own record, and so needs nothing else to survive."""
        self._files.put(str(photo.id), msgspec.json.encode(photo) + b"\n" + content)
        self.photos.put(photo.id, photo)

    def add_sent(self, photo: Photo, content: bytes) -> None:
        """Notes a file that went straight to the server, and holds it until it has been checked."""
        self._in_memory[photo.id] = content
        self.photos.put(photo.id, photo)
        self.release(photo.id)

    def has_safely(self, photo_id: UUID) -> bool:
        photo = self.photos.get(photo_id)
        return photo is not None and (photo.receipt is not None or not photo.refusal)

    def content(self, photo_id: UUID) -> bytes:
        return self._in_memory.get(photo_id) or self._files.get(str(photo_id)).partition(b"\n")[2]

    def release(self, photo_id: UUID) -> None:
        """Deletes a file that has been both sent and checked. The page needs only its record."""
        photo = self.photos.get(photo_id)
        if photo is None or photo.receipt is None or photo.awaits_check:
            return
        self._in_memory.pop(photo_id, None)
        # Windows deletes no file that another program has open, such as a virus scanner. It is tried again later.
        with suppress(PermissionError):
            if not photo.is_live:
                self.photos.delete(photo_id)
            self._files.delete(str(photo_id))

    def forget(self, photo_id: UUID) -> None:
        """Deletes all trace of a photograph that the server has."""
        self.photos.delete(photo_id)
        self._files.delete(str(photo_id))

    def _recover(self, name: str) -> None:
        try:
            self.photos.put(name, msgspec.json.decode(self._files.get(name).partition(b"\n")[0], type=Photo))
        except UnopenableError:
            logger.error("A file in the outbox is damaged, and can't be sent: %s", name)
