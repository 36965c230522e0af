"""Decides which person, visit and capture a camera's file becomes. It is free of Django."""

import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from uuid import UUID, uuid5

from okulo.common.file_identity import FileIdentity
from okulo_vision.decode import check_readable, read_file
from okulo_vision.photo import UnreadableImageError

# More files than this at once are a backlog, and wait behind photographs of people who are still in the room.
MOST_LIVE_FILES = 8


@dataclass(frozen=True)
class CameraFile:
    """Holds a file as it came from a camera's folder or a browser."""

    name: str
    content: bytes
    modified_at: datetime

    @classmethod
    def read(cls, path: Path) -> CameraFile:
        content = read_file(path)
        name = path.name.encode(errors="replace").decode()
        return cls(name, content, datetime.fromtimestamp(path.stat().st_mtime, UTC))

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


@dataclass(frozen=True)
class Upload:
    """Holds all that the server needs to take one file."""

    person: UUID
    visit: UUID
    capture: UUID
    identity: dict[str, str]
    eye: str
    captured_at: datetime
    image: bytes
    camera: UUID | None = None


def plan_upload(
    file: CameraFile,
    campaign: UUID,
    person: str | None = None,
    eye: str | None = None,
    known: FileIdentity | None = None,
) -> Upload:
    """Checks a file, and gives it its ids. A `person` or an `eye` that is given overrules what is `known` of the file.

    The ids follow from the content, so the same file is the same capture whenever it is sent.
    """
    stated = check_readable(file.content)
    if eye and stated and eye != stated:
        raise UnreadableImageError(f"The file says that it is a {stated} eye, but it was given as {eye}.")
    known = known or FileIdentity(None, None, file.modified_at)
    person = person or known.reference
    if person:
        # The ids of files that were already sent depend on this wording, so it must not change.
        person_id = uuid5(campaign, f"participant {person}")
        visit = uuid5(person_id, f"visit {known.occasion}")
    else:
        person_id = _nobody(file, campaign)
        visit = uuid5(person_id, "visit")
    # With no record number, the file's name is all that could lead a referral back to a person.
    identity = {"name": person, "reference": person} if person else {"name": file.name}
    return Upload(
        person_id,
        visit,
        uuid5(person_id, file.digest),
        identity,
        eye or stated or known.eye or "unknown",
        known.taken_at,
        file.content,
    )


def unnamed_capture(file: CameraFile, campaign: UUID) -> UUID:
    """Gives the id that a file's capture has if it was sent with no record number."""
    return uuid5(_nobody(file, campaign), file.digest)


def _nobody(file: CameraFile, campaign: UUID) -> UUID:
    return uuid5(campaign, f"file {file.digest}")
